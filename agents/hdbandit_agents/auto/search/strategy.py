"""An evolution strategy that learns from one row at a time, at O(d) and in no units of reward."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from hdbandit_agents.auto.search import vectors
from hdbandit_agents.auto.search.categories import Categories
from hdbandit_agents.auto.search.constants import Constants
from hdbandit_agents.auto.search.points import LEAST_STEP, MOST_STEP, Box, Layout, Relabeling
from hdbandit_agents.auto.search.statistics import Recent, clip
from hdbandit_gym.kernels import Bound
from hdbandit_gym.support.arrays import Floats

_LONGEST_PROBE, _FAR = 3.0, 5.0  # in steps, for one knob
_DISASTER = 10.0  # A loss of so many spreads counts as a failure.
_FAILURE_PENALTY = 8.0  # in spreads, times the rate of failures: rare ones are likely flukes


class Strategy:
    """A center, and a step size for each number.

    A row at x = center + steps·z with advantage u moves the center along u·z, and widens the steps
    unless u·z² shows a cost. Both rates fall as 1/√τ. The effective iteration count τ counts rows,
    and is cut whenever the reward changes, be it through progress or because the optimum has moved.
    """

    def __init__(self, layout: Layout, constants: Constants) -> None:
        self._constants, self.tau = constants, constants.first_iterations
        self.flukes = 0.0  # the rate of the failures that strike anywhere alike
        self._lay_out(layout)
        self.restart(layout.default)

    def _lay_out(self, layout: Layout) -> None:
        constants, d = self._constants, layout.numbers.d
        self.numbers, self._project = layout.numbers, Bound(layout.numbers.geometry, "project")
        self.categories = Categories(layout.categories, layout.default[d:])
        full = constants.full_step * (20 / min(max(d, 10), 60)) ** 0.18
        self.steps = np.nan_to_num(layout.steps, nan=full / constants.first_caution)
        self._held_back = np.where(np.isnan(layout.steps), constants.first_caution, 1.0)
        self.caution, self._path = float(self._held_back.max()), np.zeros(d)

    def restart(self, point: Floats) -> None:
        """Go on from another place, with a small τ, but with what the steps have learnt."""
        tau = min(self.tau, 4 * self._constants.first_iterations)
        self._resize((self.tau / tau) ** self._constants.shrinking)
        self.center = self._average = point[: self.numbers.d]
        self.categories.prefer(point[self.numbers.d :])
        self.rewards, self._violations = Recent(), Recent()
        self.tau, self._tries, self.failing, self.level = tau, 0, 0.0, math.nan
        self.shift = 0  # how many rows on end lay far above the usual level, or minus those below
        self._path[:], self._path_noise, self._mean_size = 0, 0.0, 1.0

    def reshape(self, layout: Layout, carried: Relabeling) -> None:
        center = carried(np.append(self.center, self.categories.best())).clip(0, 1)
        steps, held_back, categories = self.steps, self._held_back, self.categories
        self._lay_out(layout)
        self.center = self._average = center[: self.numbers.d]
        for new in np.flatnonzero(carried.slopes):
            if (old := carried.source[new]) >= len(steps):
                known = categories.table[:, old - len(steps)]
                self.categories.table[:, new - len(self.steps)] = known
            else:
                self.steps[new] = min(steps[old] * carried.slopes[new], MOST_STEP)
                self._held_back[new] = held_back[old]

    def rescale(self, factor: float) -> None:
        """Narrow the steps, or widen them as far as they were held back. That is the `caution`."""
        factors = np.minimum(factor, self._held_back)
        self._resize(factors)
        self._held_back = np.minimum(self._held_back / factors, 1 / LEAST_STEP)
        self.caution = float(self._held_back.max())

    @property
    def lost(self) -> bool:
        """Whether nearly every recent try has failed, with no violation to show a way out."""
        return self.failing > 0.85 and self._tries >= 4 and not self._violations.spread

    def candidate(self) -> Floats:
        """Polyak's average of the recent centers, away from where probes have failed."""
        return self.snapped(np.append(self._average, self.categories.best()))

    def snapped(self, point: Floats) -> Floats:
        d = self.numbers.d
        return np.append(self._projected(point[:d]), self.categories.highest(point[d:]))

    def probe(self, normals: Floats, length: float, rng: np.random.Generator) -> Floats:
        x = self._moved(normals, math.sqrt(0.3 + 1.4 * length), _LONGEST_PROBE)
        return np.append(x, self.categories.draw(rng)) if self.categories else x

    def likely_point(self, box: Box) -> Floats:
        """The median of the probes that would have been rounded to this row."""
        if box.low is box.high:
            return box.low
        d, center, steps = self.numbers.d, self.center, self.steps
        low, high = box.low[:d], box.high[:d]
        below = ndtr((low - center) / steps) * (low > 0)
        above = ndtr((center - high) / steps) * (high < 1)
        median = center + steps * ndtri((1 + below - above) / 2).clip(-3, 3)
        margin = np.minimum((high - low) / 10, 1e-3)  # An edge belongs to two cells.
        inside = median.clip(low + margin * (low > 0), high - margin * (high < 1))
        return np.append(inside, box.low[d:])

    def locate(self, point: Floats) -> tuple[Floats, float]:
        """z, and its size: the mean of z², about 1 for a probe, or ∞ if no probe goes so far."""
        z = np.empty(len(self.steps))
        size = vectors.standardize(z, point, self.center, self.steps, _FAR)
        return z, size if size < 2.7 + 14 / len(z) else math.inf

    def learn(self, z: Floats, chosen: Floats, reward: float, violation: float) -> None:
        constants, failed, before = self._constants, math.isnan(reward), self.tau
        surprise = self._violations.advantage(-violation) if violation else 0.0
        if not failed:
            effect = self.categories.effect(chosen) if self.categories else 0.0
            surprise = self.rewards.advantage(reward - effect)
            gap, spread = reward - effect - self.level, self.rewards.spread
            side = (gap > 3 * spread) - (gap < -spread)  # Progress is seldom so fast.
            self.shift = side + self.shift * (side * self.shift > 0)
        if self.categories:
            self.categories.learn(chosen, surprise, failed, self.rewards.spread, before)
        failed = failed or surprise < -_DISASTER
        # Measured from the usual rate, failures that strike anywhere alike push nowhere.
        penalty = min(_FAILURE_PENALTY * max(self.failing - self.flukes + 0.02, 0), 3.0)
        advantage = clip(surprise, constants.largest_advantage) + penalty * (self.failing - failed)
        self._tries += 1
        self.failing += (failed - self.failing) / min(self._tries, 16)
        if not (surprise or failed):
            return  # τ counts the rows that say something, such as the clicks.
        if not failed:
            self._count()
        start, size = self.center, float(z.dot(z)) / len(z)
        rate = constants.learning_rate / math.sqrt(self.tau + constants.inertia * len(z))
        self.center = self._moved(z, rate * advantage / math.sqrt(max(size, 1)), _FAR)
        growth = self._saving(advantage, size) + self._widening(self.center - start, rate)
        growth -= constants.shrinking * math.log(self.tau / before)
        safer = self.center - self.steps * z if failed else self.center
        weight = min(constants.memory / self.tau, 0.5)
        self._average = self._average + weight * (safer - self._average)
        # Each knob also gives step size to the others, or takes it, by whether it costs more.
        own = constants.knob_rate / math.sqrt(self.tau) * advantage
        vectors.adapt(self.steps, z, own, growth - own * size)

    def _count(self) -> None:
        constants, baseline = self._constants, self.rewards.baseline
        if self._tries < 4 or math.isnan(self.level):
            self.level = baseline
        if abs(baseline - self.level) > constants.change * self.rewards.spread:
            self.tau -= constants.cut * (self.tau - constants.first_iterations)
        self.tau += 1
        self.level += (baseline - self.level) * 1.3 / self.tau

    def _saving(self, advantage: float, size: float) -> float:
        """Steps grow while probes cost less than is fair: regress the loss on their size."""
        constants, rate = self._constants, 1 / math.sqrt(self.tau)
        excess = min(size, 4.0) - self._mean_size
        self._mean_size += excess / (min(self._tries, 30) + 3)
        cost = -advantage * excess / (0.25 + 2.4 / len(self.steps))  # over the variance of the size
        return constants.cost_rate * rate * (constants.fair_cost * rate - cost)

    def _widening(self, move: Floats, rate: float) -> float:
        """And while the evolution path, a running sum of the moves, is longer than by chance."""
        forgetting = min(self._constants.memory / self.tau, 0.3)
        length = vectors.extend(self._path, 1 - forgetting, move, self.steps, rate)
        chance = self._path_noise = length + (1 - forgetting) ** 2 * (self._path_noise - length)
        slope = (float(self._path.dot(self._path)) - chance) / max(chance, 0.05 * len(move))
        return self._constants.widening * forgetting * min(slope, 2.0)

    def _resize(self, factors: Floats | float) -> None:
        self.steps = np.minimum(np.maximum(self.steps * factors, LEAST_STEP), MOST_STEP)

    def _moved(self, z: Floats, by: float, most: float) -> Floats:
        vectors.shift(x := np.empty(len(z)), self.center, self.steps, z, by, most)
        return self._projected(x)

    def _projected(self, x: Floats) -> Floats:
        self._project(x, out := np.empty(len(x)))
        return out
