"""The running statistics that the contextual models share: the data's units, and its moments."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.ridge import NOISE_FLOOR
from hdbandit_agents.presets import is_paper
from hdbandit_agents.wild_values.fences import ROUNDING
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled
from hdbandit_gym.support.arrays import Floats

REWARD = -1
"""The place of the reward in `LeastSquaresMoments`, after the features."""

_LOW, _HIGH, _MEAN, _SQUARES = range(4)  # the rows of `RunningStatistics.table`
_LAST_REWARD, _SQUARED_ERROR = range(2)  # the slots of `ContextUnits.latest`

_FLOAT32_ROUNDING = 2e-7
"""Values that differ by this share of their size may be one number, rounded to float32."""
_REAL_SPREAD = 0.01
"""A spread of this share of the whole one is no rounding, however large the values are."""
_NOISE_PER_ERROR = 0.25
"""The noise counts as at least this share of the recent error, whatever the problem states."""
_RECENCY = 3
"""In the recent error, round t weighs about tᵖ⁻¹ for this p, so that early misses fade."""
_GROUP = 4
"""`add_scaled` is fastest on whole groups of this many numbers. It is a power of two."""


class RunningStatistics(NamedTuple):
    """The range, mean and variance of each entry of a vector, by Welford's method.

    Attributes
    ----------
    n : ndarray of shape (1,)
        How many vectors have been added.
    table : ndarray of shape (4, d)
        Each entry's lowest value, highest value, mean, and sum of squared deviations.
    """

    n: Floats
    table: Floats

    @classmethod
    def empty(cls, d: int) -> "RunningStatistics":
        """Return the statistics of no data.

        Parameters
        ----------
        d : int
            The length of the vectors.
        """
        table = np.zeros((_SQUARES + 1, d))
        table[_LOW] = np.inf
        table[_HIGH] = -np.inf
        return cls(n=np.zeros(1), table=table)

    @kernel
    def add(self, x: Floats) -> None:
        """Add a vector to `n` and `table`.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The new values.
        """
        self.n[0] += 1

        # Two short loops without branches, so that the compiler vectorizes both.
        low = self.table[_LOW]
        high = self.table[_HIGH]
        for j in range(len(x)):
            low[j] = x[j] if x[j] < low[j] else low[j]
            high[j] = x[j] if x[j] > high[j] else high[j]

        mean = self.table[_MEAN]
        squares = self.table[_SQUARES]
        share = 1 / self.n[0]
        for j in range(len(x)):
            deviation = x[j] - mean[j]
            mean[j] += share * deviation
            squares[j] += (1 - share) * deviation * deviation

    @kernel
    def mean(self, j: int) -> float:
        """Return an entry's mean, which is 0 without data.

        Parameters
        ----------
        j : int
            The entry.
        """
        return float(self.table[_MEAN, j])

    @kernel
    def lowest(self, j: int) -> float:
        """Return an entry's lowest value, which is ∞ without data.

        Parameters
        ----------
        j : int
            The entry.
        """
        return float(self.table[_LOW, j])

    @kernel
    def highest(self, j: int) -> float:
        """Return an entry's highest value, which is −∞ without data.

        Parameters
        ----------
        j : int
            The entry.
        """
        return float(self.table[_HIGH, j])

    @kernel
    def range(self, j: int) -> float:
        """Return an entry's highest value minus its lowest, which is 0 without data.

        Parameters
        ----------
        j : int
            The entry.
        """
        return float(max(self.table[_HIGH, j] - self.table[_LOW, j], 0.0))

    @kernel
    def std(self, j: int) -> float:
        """Return an entry's standard deviation, which is 0 without data.

        Parameters
        ----------
        j : int
            The entry.
        """
        return math.sqrt(self.table[_SQUARES, j] / max(self.n[0], 1))

    @kernel
    def farthest_from(self, j: int, origin: float) -> float:
        """Return the largest distance of an entry's values from a point, or 0 without data.

        Parameters
        ----------
        j : int
            The entry.
        origin : float
            The point.
        """
        return float(max(self.table[_HIGH, j] - origin, origin - self.table[_LOW, j], 0.0))

    @kernel
    def is_rounding(self, j: int, std: float, mean: float) -> bool:
        """Say whether some of an entry's values differ only by rounding.

        Parameters
        ----------
        j : int
            The entry.
        std, mean : float
            The standard deviation and the mean of those values.
        """
        whole_std = self.std(j)
        rounding = max(_FLOAT32_ROUNDING * abs(mean), ROUNDING * whole_std)
        return std <= min(rounding, _REAL_SPREAD * whole_std)

    def means(self) -> Floats:
        """Return each entry's mean, as a view of `table`."""
        means: Floats = self.table[_MEAN]
        return means

    def ranges(self) -> Floats:
        """Return each entry's highest value minus its lowest, as a new array."""
        ranges: Floats = self.table[_HIGH] - self.table[_LOW]
        return ranges

    def restart(self, j: int, low: float, high: float) -> None:
        """Keep nothing of an entry but a range, whose middle becomes its mean.

        Parameters
        ----------
        j : int
            The entry.
        low, high : float
            The range.
        """
        self.table[_LOW, j] = low
        self.table[_HIGH, j] = high
        self.table[_MEAN, j] = (low + high) / 2
        self.table[_SQUARES, j] = 0.0


class ContextUnits(NamedTuple):
    """The scales of the features, the rewards and the noise, in which constants are counted.

    The papers choose their constants for data of size about 1. The practical preset measures the
    data's own sizes as it goes, so that no scale or offset changes its play.

    Attributes
    ----------
    measured : bool
        Whether the units follow the data. If not, as in the papers' presets, each is 1.
    stated_noise : float
        The problem's `noise_std`, or NaN if it states none.
    features : RunningStatistics
        The statistics of the features of all arms, played or not. They are kept only if `measured`.
    rewards : RunningStatistics
        The statistics of the rewards, as vectors of one entry.
    latest : ndarray of shape (2,)
        The last reward, and the mean squared error of the recent predictions.
    """

    measured: bool
    stated_noise: float
    features: RunningStatistics
    rewards: RunningStatistics
    latest: Floats

    @classmethod
    def of(cls, problem: Problem, preset: str) -> "ContextUnits":
        """Return the units of an agent that has seen no round.

        Parameters
        ----------
        problem : Problem
            It gives the number of features, and perhaps the noise.
        preset : {"practical", "paper"}
            The user's argument, which is checked here.
        """
        return cls(
            measured=not is_paper(preset),
            stated_noise=math.nan if problem.noise_std is None else problem.noise_std,
            features=RunningStatistics.empty(problem.d),
            rewards=RunningStatistics.empty(1),
            latest=np.zeros(2),
        )

    @long_kernel
    def add_round(self, context: Floats, reward: float, predicted: float) -> None:
        """Add a round to `features`, `rewards` and `latest`.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The round's features.
        reward : float
            What the arm played has paid.
        predicted : float
            What the model had expected it to pay.
        """
        if self.measured:
            for i in range(len(context)):
                self.features.add(context[i])

        # A kernel cannot allocate, so the reward passes through a slot to become a vector.
        self.latest[_LAST_REWARD] = reward
        self.rewards.add(self.latest[_LAST_REWARD : _LAST_REWARD + 1])

        # The cap keeps an offset in the rewards from counting as error in the first rounds.
        error = min(abs(reward - predicted), self.rewards.farthest_from(0, reward))
        share = _RECENCY / (self.rounds() + (_RECENCY - 1))
        self.latest[_SQUARED_ERROR] += share * (error * error - self.latest[_SQUARED_ERROR])

    @kernel
    def rounds(self) -> float:
        """Return how many rounds have been added."""
        return float(self.rewards.n[0])

    @kernel
    def recent_error(self) -> float:
        """Return the root mean square of the recent errors of prediction."""
        return math.sqrt(self.latest[_SQUARED_ERROR])

    @kernel
    def noise_std(self) -> float:
        """Return σ, the standard deviation of the noise. It is always positive.

        It is the stated one, unless the model misses by far more, as it does while it has much to
        learn. If none is stated, it is the recent error of prediction.
        """
        error = self.recent_error()
        if math.isnan(self.stated_noise):
            noise = error
        elif self.measured:
            noise = max(self.stated_noise, _NOISE_PER_ERROR * error)
        else:
            noise = self.stated_noise
        return _one_if_zero(max(noise, NOISE_FLOOR * self.rewards.std(0)))

    @kernel
    def noise_unit(self) -> float:
        """Return the unit of bonuses and penalties: 2σ, which is 1 for rewards of 0 or 1."""
        if not self.measured:
            return 1.0
        return 2 * self.noise_std()

    @kernel
    def reward_unit(self) -> float:
        """Return the unit of the rewards: their standard deviation, or 1 until they have varied."""
        if not self.measured:
            return 1.0
        return _one_if_zero(self.rewards.std(0))

    @kernel
    def exploration_unit(self) -> float:
        """Return a unit for exploring, which keeps the rewards' size as the noise vanishes."""
        if not self.measured:
            return 1.0
        return max(self.noise_unit(), self.rewards.std(0))

    @kernel
    def clipped(self, reward: float, limit: float) -> float:
        """Return a reward, moved to within a limit of the mean reward.

        Parameters
        ----------
        reward : float
            A reward, or an estimate of one.
        limit : float
            In standard deviations of the rewards. Unless `measured`, it is a plain distance from 0.
        """
        center = 0.0
        distance = limit
        if self.measured:
            center = self.rewards.table[_MEAN, 0]
            distance = limit * self.rewards.std(0)
        return float(min(max(reward, center - distance), center + distance))


class LeastSquaresMoments(NamedTuple):
    """All that least squares needs of the rounds so far, in memory that does not grow.

    A round is a vector of d + 1 entries: the features, and then the reward. An agent holds a stack
    of these moments, so every array below has one more leading axis, with a row for each model.
    In a kernel, `row` picks one.

    Attributes
    ----------
    n : ndarray of shape (1,)
        The total weight of the rounds, which is their number if each weighs 1.
    mean : ndarray of shape (d + 1,)
        The mean of the vectors.
    products : ndarray of shape (d + 1, d + 1)
        The sum of their outer products about that mean. It holds XᵀX, Xᵀy and yᵀy.
    deviation : ndarray of shape (d + 1,)
        Scratch space.
    """

    n: Floats
    mean: Floats
    products: Floats
    deviation: Floats

    @classmethod
    def empty(cls, n_models: int, d: int) -> "LeastSquaresMoments":
        """Return a stack that has no data.

        Parameters
        ----------
        n_models : int
            The height of the stack.
        d : int
            The number of features.
        """
        return cls(
            n=np.zeros((n_models, 1)),
            mean=np.zeros((n_models, d + 1)),
            products=np.zeros((n_models, d + 1, d + 1)),
            deviation=np.zeros((n_models, d + 1)),
        )

    def discount(self, share: float) -> None:
        """Let every round of a whole stack count for less.

        Parameters
        ----------
        share : float
            The share of its weight that each keeps.
        """
        self.n[:] *= share
        self.products[:] *= share

    def make_constant(self, j: int, value: float) -> None:
        """Change a whole stack as if a feature had had one value in every round.

        Parameters
        ----------
        j : int
            The feature.
        value : float
            That value.
        """
        self.mean[:, j] = value
        self.products[:, j, :] = 0.0
        self.products[:, :, j] = 0.0

    @long_kernel
    def add(
        self, x: Floats, reward: float, weight: float, centered: bool, lower_only: bool
    ) -> None:
        """Add a round to one model's `n`, `mean` and `products`.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The features of the arm played.
        reward : float
            The value to regress on them.
        weight : float
            How many rounds it counts as.
        centered : bool
            If not, `mean` stays 0, as a fit without an intercept needs.
        lower_only : bool
            Whether only the lower triangle of `products` is kept right, for half the work.
        """
        for j in range(len(x)):
            self.deviation[j] = x[j] - self.mean[j]
        self.deviation[REWARD] = reward - self.mean[REWARD]

        self.n[0] += weight
        share = weight / self.n[0] if centered else 0.0
        add_scaled(self.mean, share, self.deviation)

        for j in range(len(self.mean)):
            if self.deviation[j] != 0:
                factor = weight * (1 - share) * self.deviation[j]
                end = _end_of_group(j) if lower_only else len(self.mean)
                add_scaled(self.products[j, :end], factor, self.deviation)


@kernel
def _one_if_zero(unit: float) -> float:
    return 1.0 if unit == 0 else unit


@kernel
def _end_of_group(j: int) -> int:
    """Return the least multiple of `_GROUP` above j."""
    return (j | (_GROUP - 1)) + 1
