"""What one place has paid lately, and the difference between two places."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from hdbandit_gym.support.arrays import Floats


class Estimate(NamedTuple):
    mean: float
    error: float
    """Its standard error."""
    freedom: float


class Gain(NamedTuple):
    """How much more one place pays a round than another, with a 95% interval."""

    estimate: float
    low: float
    high: float


class Tally:
    """The last rewards at a place."""

    def __init__(self) -> None:
        self.rewards: deque[float] = deque(maxlen=256)
        self.plays = 0

    def add(self, reward: float) -> None:
        """NaN, a failure, counts only as a play."""
        self.plays += 1
        if not math.isnan(reward):
            self.rewards.append(reward)

    def __len__(self) -> int:
        return len(self.rewards)

    def last(self, count: float) -> Floats:
        return np.array(self.rewards)[-math.ceil(count) :]

    def estimate(self, count: float = 256) -> Estimate | None:
        if len(self) < 2:
            return None
        values = tamed(self.last(count))
        n, offsets = len(values), values - values[0]
        mean = float(np.sum(offsets / n))
        error = math.hypot(*offsets - mean) / math.sqrt(n * (n - 1))
        return Estimate(float(values[0]) + mean, error, n - 1)


def tamed(values: Floats) -> Floats:
    """The values without those that lie 20 times farther from the median than most do."""
    ordered = np.sort(values)
    distances = np.abs(values - ordered[len(values) // 2])
    usual = np.sort(distances)[max((len(values) - 1) * 4 // 5, 1)]
    return values[distances / 20 <= usual] if usual else values


def difference(better: Estimate, worse: Estimate) -> Gain:
    """Welch's interval, since the noise may differ between the two places."""
    gap, error = better.mean - worse.mean, math.hypot(better.error, worse.error)
    if error:
        freedom = 1 / sum((each.error / error) ** 4 / each.freedom for each in (better, worse))
        error *= float(stdtrit(freedom, 0.975))
    return Gain(gap, gap - error, gap + error)
