"""The size of rewards and of their noise, neither of which these agents need to be told.

No reward is ever squared, as 10³⁰⁰ and 10⁻²⁰⁰ have no squares in floating point.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

DIGITS = 5
"""Rounding to these drops the last bits, in which r and 1000·r + 50 differ."""
FARTHEST = 1e6
"""Standard units beyond which nothing is told apart."""
NOISE_REPEATS = 32
"""Enough plays of one point to know the noise level within about 13%."""


class Repeated(Protocol):
    """A policy that has played each of some points `counts` times, and has used `record`."""

    @property
    def counts(self) -> Ints: ...
    @property
    def scatter(self) -> Floats: ...


@kernel
def record(means: Floats, scatter: Floats, point: int, earlier: int, reward: float) -> None:
    """Welford's update, for a point that has had `earlier` rewards.

    `scatter` holds the root of the summed squared deviations from each point's mean.
    """
    surprise = reward - means[point]
    means[point] += surprise / (earlier + 1)
    scatter[0] = math.hypot(scatter[0], surprise * math.sqrt(earlier / (earlier + 1)))


@dataclass
class NoiseMeter:
    """Pools the scatter of all repeated plays, unless the problem states the level."""

    stated: float | None
    scatter: float = 0.0
    freedom: int = 0

    def add(self, plays: Repeated) -> None:
        self.scatter = math.hypot(self.scatter, plays.scatter[0])
        self.freedom += int(plays.counts.sum() - np.count_nonzero(plays.counts))

    def including(self, plays: Repeated) -> "NoiseMeter":
        """A copy that has seen these plays too."""
        meter = replace(self)
        meter.add(plays)
        return meter

    @property
    def least_repeats(self) -> int:
        """How often to play a point: twice, until the level is well known."""
        return 2 if self.stated is None and self.freedom < 60 else 1

    @property
    def estimate(self) -> float:
        if self.stated is not None:
            return self.stated
        return self.scatter / math.sqrt(max(self.freedom, 1))

    @property
    def std(self) -> float:
        """The level to test with. From few repeats it is inflated, much as Student's t would be."""
        return self.estimate * (1 + 3 / max(self.freedom, 1) if self.stated is None else 1)


def deviation(values: Floats) -> float:
    """The standard deviation, at any scale."""
    span = float(np.ptp(values))
    return span and span * float(np.std((values - values.min()) / span))


def signal(means: Floats, error: float) -> float:
    """The standard deviation of the true values behind means that have this standard error."""
    total = deviation(means) * math.sqrt(means.size / (means.size - 1))
    return total * math.sqrt(1 - (error / total) ** 2) if total > error else 0.0


class RewardUnits(NamedTuple):
    """Standard units of reward, which make the search blind to an offset and a scale."""

    offset: float
    scale: float

    def of(self, rewards: Floats) -> Floats:
        with np.errstate(over="ignore"):
            standard: Floats = (rewards - self.offset) / self.scale
        return standard.clip(-FARTHEST, FARTHEST).round(DIGITS)

    @kernel
    def of_one(self, reward: float) -> float:
        return round(min(max((reward - self.offset) / self.scale, -FARTHEST), FARTHEST), DIGITS)

    def variance(self, std: float) -> float:
        return max(round(min(std / float(self.scale), FARTHEST), DIGITS), 10.0**-DIGITS) ** 2
