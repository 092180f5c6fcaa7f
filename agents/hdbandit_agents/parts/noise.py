"""The size of rewards and of their noise, neither of which these agents need to be told."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdbandit_gym.support.arrays import Floats

DIGITS = 5
"""Rounding to these drops the last bits, in which r and 1000·r + 50 differ."""


@dataclass
class NoiseMeter:
    """Pools the scatter of all repeated plays, unless the problem states the level."""

    stated: float | None
    scatter: float = 0.0
    freedom: int = 0

    def add(self, scatter: float, rounds: int, points: int) -> None:
        self.scatter += scatter
        self.freedom += rounds - points

    @property
    def least_repeats(self) -> int:
        """How often to play a point: twice, until the level is well known."""
        return 2 if self.stated is None and self.freedom < 60 else 1

    @property
    def std(self) -> float:
        if self.stated is not None:
            return self.stated
        freedom = max(self.freedom, 1)
        # An estimate from few repeats is inflated, much as Student's t would be.
        return math.sqrt(self.scatter / freedom) * (1 + 3 / freedom)


class Units(NamedTuple):
    """Standard units of reward, which make the search blind to an offset and a scale."""

    offset: float
    scale: float

    def of(self, rewards: Floats) -> Floats:
        return np.round((rewards - self.offset) / self.scale, DIGITS)

    def variance(self, std: float) -> float:
        return max(round(std / self.scale, DIGITS), 10.0**-DIGITS) ** 2
