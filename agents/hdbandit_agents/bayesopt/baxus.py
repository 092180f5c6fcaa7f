"""BAxUS (Papenmeier, Nardi and Poloczek, 2022)."""

import math

import numpy as np

from hdbandit_agents.bayesopt.base import BayesianOptimizer
from hdbandit_agents.bayesopt.trust_region import LONGEST, SHORTEST, TrustRegion
from hdbandit_agents.presets import default
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_PARTS = 4  # into which a bin splits: the paper's b + 1


class BAxUS(BayesianOptimizer):
    """TuRBO in a random subspace, which grows whenever the trust region collapses.

    Each coordinate follows one target dimension, its bin, with a random sign. A split keeps all
    data, and the full dimension is reached after about `budget` rounds: the horizon, or 1,000. With
    a fixed `target_dimension` this is HeSBO's embedding. The subspace is bent at its center so
    that it passes through the problem's default.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        target_dimension: int | None = None,
        budget: int | None = None,
        n_initial: int = 10,
        length: float = 0.8,
        max_lengthscale: float = 5.0,
    ) -> None:
        super().__init__(problem, seed, n_initial, max_lengthscale)
        d = problem.d
        self._length = checks.real("length", length, at_least=SHORTEST, at_most=LONGEST)
        self._budget = checks.integer("budget", default(budget, problem.horizon or 1_000))
        if target_dimension is None:
            plans = [(i, round(math.log(d / i, _PARTS))) for i in range(1, min(_PARTS, d + 1))]
            first, splits = min(plans, key=lambda plan: abs(plan[0] * _PARTS ** plan[1] - d))
            self._all_dimensions = first * (_PARTS ** (splits + 1) - 1) / (_PARTS - 1)
        else:
            first = checks.integer("target_dimension", target_dimension, high=d)
        self._last = default(target_dimension, d)
        self._retired = -math.inf, self.start
        self._begin(first, np.full(first, 0.5))

    @property
    def target_dimension(self) -> int:
        return int(self.bins.max()) + 1

    def propose(self) -> Floats:
        self.region.bid(self.rng)
        return self._lifted(self.region.proposal)

    def observe(self, reward: float) -> Floats:
        self.region.observe(reward)
        found = self.region.best_reward(), self._lifted(self.region.center)
        best = max(self._retired, found, key=lambda pair: pair[0])
        if self.region.collapsed and self.target_dimension < self._last:
            self._split()
        elif self.region.collapsed:
            self._retired = best
            self._begin(self._last, None)
        return best[1]

    def _begin(self, count: int, first: Floats | None) -> None:
        self.bins = self.rng.permutation(np.arange(self.problem.d) % count)
        self._signs = self.rng.choice([-1.0, 1.0], self.problem.d)
        model, design = self.new_model(count), self.design(count, first)
        self.region = TrustRegion(model, design, self._length, self._patience())

    def _split(self) -> None:
        """Algorithm 2. New bins copy their parent's column, so each row stays the point it was."""
        parents = list(range(self.target_dimension))
        for parent in parents.copy():
            members = self.rng.permutation(np.flatnonzero(self.bins == parent))
            for part in np.array_split(members, min(_PARTS, len(members)))[1:]:
                self.bins[part] = len(parents)
                parents.append(parent)
        model = self.region.model
        model.set_rows(model.points[:, parents], model.rewards)
        self.region = TrustRegion(model, [], self._length, self._patience())

    def _patience(self) -> int:
        """Section 3.4: a subspace gets a share of the budget that grows with its dimension."""
        count = self.target_dimension
        if count == self._last:
            return max(count, 4)
        halvings = max(math.floor(math.log2(self._length / SHORTEST)), 1)
        return max(1, min(int(self._budget * count / self._all_dimensions / halvings), count))

    def _lifted(self, point: Floats) -> Floats:
        moves = self._signs * (2 * point[self.bins] - 1)
        lifted: Floats = self.start + moves * np.where(moves > 0, 1 - self.start, self.start)
        return lifted
