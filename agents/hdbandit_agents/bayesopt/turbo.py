"""TuRBO (Eriksson, Pearce, Gardner, Turner and Poloczek, 2019)."""

import math

from hdbandit_agents.bayesopt.base import BayesianOptimizer
from hdbandit_agents.bayesopt.trust_region import LONGEST, SHORTEST, TrustRegion
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class TuRBO(BayesianOptimizer):
    """Thompson sampling of a Gaussian process within trust regions, in the form for noisy rewards.

    Each of the `regions` starts from `n_initial` points, with the side `length` in the unit cube.
    The round goes to the one with the highest draw. One that collapses starts again elsewhere.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        regions: int = 1,
        n_initial: int = 20,
        length: float = 0.8,
        max_lengthscale: float = 2.0,
    ) -> None:
        super().__init__(problem, seed, n_initial, max_lengthscale)
        self._length = checks.real("length", length, at_least=SHORTEST, at_most=LONGEST)
        others = checks.integer("regions", regions, high=100) - 1
        self.regions = [self._region(first) for first in [self.start, *[None] * others]]
        self._retired = -math.inf, self.start

    def propose(self) -> Floats:
        bids = [region.bid(self.rng) for region in self.regions]
        self._playing = bids.index(max(bids))
        return self.regions[self._playing].proposal

    def observe(self, reward: float) -> Floats:
        played = self.regions[self._playing]
        played.observe(reward)
        found = [(each.best_reward(), each.center) for each in self.regions if each.model.count]
        best = max([self._retired, *found], key=lambda pair: pair[0])
        if played.collapsed:
            self._retired, self.regions[self._playing] = best, self._region(None)
        return best[1]

    def _region(self, first: Floats | None) -> TrustRegion:
        d = self.problem.d
        return TrustRegion(self.new_model(d), self.design(d, first), self._length, max(d, 4))
