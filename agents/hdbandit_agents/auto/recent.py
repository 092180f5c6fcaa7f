"""The baseline and the spread of the last few rewards, whatever their units and outliers."""

from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.support.arrays import Floats, Ints

_GAUSSIAN_SPREAD = 1.55
"""A standard deviation, over the mean absolute deviation without its largest eighth."""


class Recent(NamedTuple):
    """The baseline is so short that it takes progress and slow noise out of the rewards too."""

    rewards: Floats
    deviations: Floats
    counts: Ints  # of each, ever written
    baseline: Floats
    spread: Floats
    scratch: Floats

    @classmethod
    def empty(cls) -> "Recent":
        rings = np.zeros(10), np.zeros(24), np.zeros(2, np.int64)
        return cls(*rings, np.zeros(1), np.zeros(1), np.zeros(24))

    @kernel
    def advantage(self, reward: float) -> float:
        """Take note of a reward, and return by how many spreads it beats the baseline."""
        n = min(self.counts[0], len(self.rewards))
        trimmed = (n + 2) // 5
        self.baseline[0] = self._mean(self.rewards, n, trimmed, trimmed) if n else reward
        self.rewards[self.counts[0] % len(self.rewards)] = reward
        self.counts[0] += 1
        if n == 0:
            return 0.0
        deviation: float = reward - self.baseline[0]
        self.deviations[self.counts[1] % len(self.deviations)] = abs(deviation)
        self.counts[1] += 1
        n = min(self.counts[1], len(self.deviations))
        self.spread[0] = _GAUSSIAN_SPREAD * self._mean(self.deviations, n, 0, n // 8)
        if deviation == 0:
            return 0.0
        # On a plateau the spread is 0, and the first other reward is all that there is to go by.
        spread: float = self.spread[0] if self.spread[0] > 0 else abs(deviation) / 2
        return deviation / spread

    @long_kernel
    def _mean(self, values: Floats, n: int, lowest: int, highest: int) -> float:
        """The mean of the first n values, without some of the lowest and of the highest."""
        ordered = self.scratch
        for i in range(n):
            place = i
            while place and ordered[place - 1] > values[i]:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place] = values[i]
        excess = 0.0  # Summing these keeps the mean of equal values exact.
        for i in range(lowest, n - highest):
            excess += (ordered[i] - ordered[lowest]) / (n - lowest - highest)
        return float(ordered[lowest] + excess)
