"""The support of a reward: the coordinates that matter, in truth or as an agent believes."""

from typing import Any

import numpy as np

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats, Ints

_WEIGHT_ATTRIBUTES = "theta", "thetas", "A"
"""Where an instance may keep its weights, with a column for each coordinate."""


def coordinates(name: str, active: Any, d: int) -> Ints:
    """Return the sorted indices that an `active` attribute stands for.

    Parameters
    ----------
    name : str
        What an error calls the attribute.
    active : array_like or set
        Indices, or a mask of length d. If there are several masks, as one for each arm, a
        coordinate counts if any holds it.
    d : int
        The number of coordinates.

    Raises
    ------
    ValueError
        If it is neither indices nor a mask.
    """
    is_set = isinstance(active, set | frozenset)
    values = np.asarray(sorted(active) if is_set else active)
    numbers = checks.numbers(name, values, None)
    is_boolean = values.dtype == bool
    # With over two entries, zeros and ones repeat, which indices would not.
    is_zeros_and_ones = numbers.size > 2 and np.isin(numbers, (0, 1)).all()
    if _has_columns(numbers, d) and (is_boolean or is_zeros_and_ones):
        masks = numbers.reshape(-1, d)
        return np.flatnonzero(masks.any(axis=0))

    indices = np.unique(numbers)
    nearest_indices = indices.round().clip(0, d - 1)
    if is_boolean or (indices != nearest_indices).any():
        raise ValueError(
            f"{name} must hold indices from 0 to {d - 1}, or be a mask of length {d}; "
            f"got {checks.brief(active)}"
        )
    return indices.astype(np.int64)


def true_support(instance: Any, d: int) -> Ints | None:
    """Return the coordinates that an instance's reward depends on, or None if it does not say.

    Parameters
    ----------
    instance : object
        An environment's hidden truth. Its `active` is read, or else its `theta`, `thetas` or `A`.
    d : int
        The number of coordinates.
    """
    active = getattr(instance, "active", None)
    if active is not None:
        return coordinates("the instance's active", active, d)
    for name in _WEIGHT_ATTRIBUTES:
        weights = np.asarray(getattr(instance, name, None))
        if _has_columns(weights, d):
            return np.flatnonzero(np.atleast_2d(weights).any(axis=0))
    return None


def _has_columns(array: Floats, d: int) -> bool:
    return array.shape[-1:] == (d,)
