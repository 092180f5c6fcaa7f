"""The coordinates that matter, as an instance has them and as an agent believes."""

from typing import Any

import numpy as np

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Ints


def coordinates(name: str, active: Any, d: int) -> Ints:
    """The sorted indices that `active` stands for. It holds indices, or is a mask of length d."""
    values = np.asarray(sorted(active) if isinstance(active, set | frozenset) else active)
    numbers = checks.numbers(name, values, None)
    # With over two entries, zeros and ones repeat, which indices would not.
    zeros_and_ones = numbers.size > 2 and np.isin(numbers, (0, 1)).all()
    if numbers.shape[-1:] == (d,) and (values.dtype == bool or zeros_and_ones):
        return np.flatnonzero(numbers.reshape(-1, d).any(axis=0))
    indices = np.unique(numbers)
    if values.dtype == bool or (indices != indices.round().clip(0, d - 1)).any():
        raise ValueError(
            f"{name} must hold indices from 0 to {d - 1}, or be a mask of length {d}; "
            f"got {checks.brief(active)}"
        )
    return indices.astype(np.int64)


def true_support(instance: Any, d: int) -> Ints | None:
    """The coordinates that an instance's reward depends on. None if it does not say."""
    if (active := getattr(instance, "active", None)) is not None:
        return coordinates("the instance's active", active, d)
    for name in ("theta", "thetas", "A"):
        weights = np.asarray(getattr(instance, name, None))
        if weights.shape[-1:] == (d,):
            return np.flatnonzero(np.atleast_2d(weights).any(axis=0))
    return None
