"""Numbered arms, whose rewards depend on a context."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.base import ActionSet
from hdbandit_gym.action_sets.finite import FiniteGeometry
from hdbandit_gym.inputs import checks

MAX_ARMS = 10_000


class Arms(ActionSet):
    """The integers from 0 to n − 1. A `Problem` with these has a `context_shape`."""

    def __init__(self, n: int) -> None:
        self.n = checks.integer("the number of arms", n, low=2, high=MAX_ARMS)
        points = np.arange(float(self.n))[:, None]
        super().__init__(FiniteGeometry(points), points[0], points[0], points[-1])

    def checked(self, name: str, value: Any) -> int:
        if type(value) in (int, np.int64) and 0 <= value < self.n:  # The full check is slow.
            return int(value)
        return checks.integer(name, value, low=0, high=self.n - 1)

    def project(self, x: ArrayLike) -> Any:
        """The nearest arm."""
        return int(super().project(np.ravel(x))[0])

    def contains(self, x: ArrayLike) -> bool:
        try:
            self.checked("x", x)
        except ValueError:
            return False
        return True

    def sample(self, rng: np.random.Generator) -> Any:
        return int(rng.integers(self.n))

    def __repr__(self) -> str:
        return f"Arms({self.n})"
