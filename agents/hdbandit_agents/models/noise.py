"""Measure the size of rewards and of their noise, so that an agent need not be told either.

No reward is ever squared, as 10³⁰⁰ and 10⁻²⁰⁰ have no squares in floating point.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

MAX_STANDARD_UNITS = 1e6
"""The size in standard units beyond which rewards, or noise levels, are not told apart."""
NOISE_REPEATS = 32
"""Enough plays of one point to know the noise level within about 13%."""

_DECIMALS = 5  # Rounding to these drops the last bits, in which r and 1000·r + 50 differ.
_ENOUGH_FREEDOM = 60  # With these degrees of freedom, the noise level is known within about 9%.
_INFLATION = 3  # Over the degrees of freedom, it is the share by which a test's level is raised.


class RepeatedPlays(Protocol):
    """A policy that has played some points repeatedly, and has used `record_reward`."""

    @property
    def counts(self) -> Ints:
        """How often each point has been played."""

    @property
    def scatter(self) -> Floats:
        """The array of one number that `record_reward` has written to."""


@kernel
def record_reward(
    means: Floats, scatter: Floats, point: int, earlier_plays: int, reward: float
) -> None:
    """Add a reward to a point's mean and to the pooled scatter, by Welford's update.

    Parameters
    ----------
    means : ndarray of shape (n_points,)
        The mean reward of each point. One entry is written.
    scatter : ndarray of shape (1,)
        The root of the summed squared deviations from each point's mean. It is written too.
    point : int
        The point that was played.
    earlier_plays : int
        How many rewards it had before this one.
    reward : float
        What it earned.
    """
    deviation = reward - means[point]
    means[point] += deviation / (earlier_plays + 1)
    scatter[0] = math.hypot(scatter[0], deviation * math.sqrt(earlier_plays / (earlier_plays + 1)))


@dataclass
class NoiseMeter:
    """The noise level: as the problem states it, or else pooled from all repeated plays.

    Attributes
    ----------
    stated : float or None
        The problem's `noise_std`.
    scatter : float
        The root of the summed squared deviations of rewards from their points' means.
    degrees_of_freedom : int
        Those of that sum: the number of rewards less that of points.
    """

    stated: float | None
    scatter: float = 0.0
    degrees_of_freedom: int = 0

    def add(self, plays: RepeatedPlays) -> None:
        """Pool the repeats of a policy with those so far.

        Parameters
        ----------
        plays : RepeatedPlays
            A policy that has not been added before.
        """
        self.scatter = math.hypot(self.scatter, plays.scatter[0])
        self.degrees_of_freedom += int(plays.counts.sum() - np.count_nonzero(plays.counts))

    def including(self, plays: RepeatedPlays) -> "NoiseMeter":
        """Return a copy that has pooled the repeats of a policy too.

        Parameters
        ----------
        plays : RepeatedPlays
            A policy that has not been added, such as one that is still in play.
        """
        meter = replace(self)
        meter.add(plays)
        return meter

    @property
    def least_repeats(self) -> int:
        """How often to play a point: twice, until the level is well known."""
        if self.stated is None and self.degrees_of_freedom < _ENOUGH_FREEDOM:
            return 2
        return 1

    @property
    def estimate(self) -> float:
        """The best guess at the standard deviation. It is 0 if there is nothing to go by."""
        if self.stated is not None:
            return self.stated
        return self.scatter / math.sqrt(max(self.degrees_of_freedom, 1))

    @property
    def std(self) -> float:
        """The level to test with. From few repeats it is inflated, much as Student's t would be."""
        if self.stated is not None:
            return self.stated
        return self.estimate * (1 + _INFLATION / max(self.degrees_of_freedom, 1))


def std_at_any_scale(values: Floats) -> float:
    """Return the standard deviation, even of numbers whose squares would overflow or vanish.

    Parameters
    ----------
    values : ndarray
        At least one number.
    """
    span = float(np.ptp(values))
    if span == 0:
        return 0.0
    return span * float(np.std((values - values.min()) / span))


def signal_std(means: Floats, standard_error: float) -> float:
    """Return the standard deviation of the true values behind noisy means, or 0 if none shows.

    Parameters
    ----------
    means : ndarray
        At least two means.
    standard_error : float
        That of each mean.
    """
    total = std_at_any_scale(means) * math.sqrt(means.size / (means.size - 1))
    if total > standard_error:
        return total * math.sqrt(1 - (standard_error / total) ** 2)
    return 0.0


class RewardUnits(NamedTuple):
    """Standard units of reward, which make a search blind to an offset and a scale.

    Values in these units are clipped to ±10⁶, and rounded to five decimals.

    Attributes
    ----------
    offset : float
        The reward that becomes 0.
    scale : float
        The difference of rewards that becomes 1.
    """

    offset: float
    scale: float

    def standardize(self, rewards: Floats) -> Floats:
        """Return rewards in standard units.

        Parameters
        ----------
        rewards : ndarray
            Rewards in their own units.
        """
        with np.errstate(over="ignore"):
            standard: Floats = (rewards - self.offset) / self.scale
        return standard.clip(-MAX_STANDARD_UNITS, MAX_STANDARD_UNITS).round(_DECIMALS)

    @kernel
    def standardize_one(self, reward: float) -> float:
        """Return one reward in standard units. Kernels can call this.

        Parameters
        ----------
        reward : float
            A reward in its own units.
        """
        standard = (reward - self.offset) / self.scale
        clipped = min(max(standard, -MAX_STANDARD_UNITS), MAX_STANDARD_UNITS)
        return round(clipped, _DECIMALS)

    def noise_variance(self, noise_std: float) -> float:
        """Return the variance of the noise in standard units. It is at least that of the rounding.

        Parameters
        ----------
        noise_std : float
            The standard deviation, in the rewards' own units.
        """
        standard = min(noise_std / float(self.scale), MAX_STANDARD_UNITS)
        return max(round(standard, _DECIMALS), 10.0**-_DECIMALS) ** 2
