"""The running statistics that the models share: the units of the data, and their moments."""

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

_LOW, _HIGH, _MEAN, _SQUARES = range(4)
_FLOAT32_ROUNDING = 2e-7
_SLIGHT = 0.01  # A spread of this share of the whole one is real, however large the values are.


class Spread(NamedTuple):
    """The range, mean and variance of each entry of a vector, by Welford's method."""

    n: Floats
    table: Floats

    @classmethod
    def empty(cls, d: int) -> "Spread":
        return cls(np.zeros(1), np.repeat([[np.inf], [-np.inf], [0], [0]], d, axis=1))

    @kernel
    def add(self, x: Floats) -> None:
        self.n[0] += 1
        low, high, mean = self.table[_LOW], self.table[_HIGH], self.table[_MEAN]
        squares, share = self.table[_SQUARES], 1 / self.n[0]
        for j in range(len(x)):
            low[j] = x[j] if x[j] < low[j] else low[j]
            high[j] = x[j] if x[j] > high[j] else high[j]
        for j in range(len(x)):
            deviation = x[j] - mean[j]
            mean[j] += share * deviation
            squares[j] += (1 - share) * deviation * deviation

    @kernel
    def std(self, j: int) -> float:
        return math.sqrt(self.table[_SQUARES, j] / max(self.n[0], 1))

    @kernel
    def reach(self, j: int, origin: float) -> float:
        """How far the values have come from an origin."""
        return float(max(self.table[_HIGH, j] - origin, origin - self.table[_LOW, j], 0.0))

    @kernel
    def is_rounding(self, j: int, std: float, mean: float) -> bool:
        """Whether some of an entry's values, with this spread and mean, differ only by rounding."""
        whole = self.std(j)
        return std <= min(max(_FLOAT32_ROUNDING * abs(mean), ROUNDING * whole), _SLIGHT * whole)

    def restart(self, j: int, low: float, high: float) -> None:
        """Keep nothing of entry j but this range."""
        self.table[[_LOW, _HIGH, _MEAN, _SQUARES], j] = low, high, (low + high) / 2, 0.0

    def mean_and_range(self) -> tuple[Floats, Floats]:
        return self.table[_MEAN], self.table[_HIGH] - self.table[_LOW]


class ContextUnits(NamedTuple):
    """What the papers' constants are multiples of. Unless they are `measured`, all are 1."""

    measured: bool
    stated_noise: float  # NaN if it is unknown
    features: Spread
    rewards: Spread
    latest: Floats  # the last reward, and the mean squared error of the recent predictions

    @classmethod
    def of(cls, problem: Problem, preset: str) -> "ContextUnits":
        stated = math.nan if problem.noise_std is None else problem.noise_std
        spreads = Spread.empty(problem.d), Spread.empty(1)
        return cls(not is_paper(preset), stated, *spreads, np.zeros(2))

    @long_kernel
    def observe(self, context: Floats, reward: float, predicted: float) -> None:
        for i in range(len(context) if self.measured else 0):
            self.features.add(context[i])
        self.latest[0] = reward
        self.rewards.add(self.latest[:1])
        # The cap keeps an offset in the rewards from counting as error in the first rounds.
        error = min(abs(reward - predicted), self.rewards.reach(0, reward))
        self.latest[1] += 3 / (self.rounds() + 2) * (error * error - self.latest[1])

    @kernel
    def rounds(self) -> float:
        return float(self.rewards.n[0])

    @kernel
    def noise_std(self) -> float:
        """The stated one, unless the model misses by far more, as where it is not yet learnt."""
        error = math.sqrt(self.latest[1])
        if math.isnan(self.stated_noise):
            noise = error
        else:
            noise = max(self.stated_noise, error / 4 if self.measured else 0.0)
        return max(noise, NOISE_FLOOR * self.rewards.std(0)) or 1.0

    @kernel
    def noise(self) -> float:
        """Twice the noise, which is 1 for rewards of 0 or 1."""
        return 2 * self.noise_std() if self.measured else 1.0

    @kernel
    def reward(self) -> float:
        return (self.rewards.std(0) or 1.0) if self.measured else 1.0

    @kernel
    def spread(self) -> float:
        """A unit for exploring, which stays positive as the noise vanishes."""
        return max(self.noise(), self.rewards.std(0)) if self.measured else 1.0

    @kernel
    def clipped(self, reward: float, limit: float) -> float:
        """To within `limit` units of the mean reward."""
        center = self.rewards.table[_MEAN, 0] if self.measured else 0.0
        reach = limit * (self.rewards.std(0) if self.measured else 1.0)
        return float(min(max(reward, center - reach), center + reach))


class LeastSquaresMoments(NamedTuple):
    """A stack of them has all that least squares needs, in memory that does not grow.

    Each is of the features with the reward as one more, and `products` is taken about the `mean`.
    """

    n: Floats
    mean: Floats
    products: Floats
    deviation: Floats

    @classmethod
    def empty(cls, models: int, d: int) -> "LeastSquaresMoments":
        shapes = (1,), (d + 1,), (d + 1, d + 1), (d + 1,)
        return cls(*(np.zeros((models, *shape)) for shape in shapes))

    def make_constant(self, j: int, value: float) -> None:
        """In a stack, as if feature j had had this value in every row."""
        self.mean[:, j] = value
        self.products[:, j, :] = self.products[:, :, j] = 0.0

    @long_kernel
    def add(self, x: Floats, reward: float, weight: float, centered: bool, lower: bool) -> None:
        """Unless they are `centered`, the mean stays 0. `lower` fills only that triangle."""
        for j in range(len(x)):
            self.deviation[j] = x[j] - self.mean[j]
        self.deviation[-1] = reward - self.mean[-1]
        self.n[0] += weight
        share = weight / self.n[0] if centered else 0.0
        add_scaled(self.mean, share, self.deviation)
        for j in range(len(self.mean)):
            if self.deviation[j]:
                factor = weight * (1 - share) * self.deviation[j]
                end = (j | 3) + 1 if lower else len(self.mean)  # Whole groups of four are faster.
                add_scaled(self.products[j, :end], factor, self.deviation)
