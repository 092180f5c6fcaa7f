"""The Lasso bandit (Bastani and Bayati, 2020)."""

import math
from typing import NamedTuple

from hdbandit_agents.contextual.model_based import constant
from hdbandit_agents.contextual.sparse import SparseAgent, best_scored_arm
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_agents.models.running_statistics import ContextUnits
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class ForcedSampling(NamedTuple):
    model: SparseModel
    forced: SparseModel  # of the forced rounds alone
    penalty: float
    forced_penalty: float
    q: int
    h: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        if self._forced_arm() >= 0:
            return self._forced_arm()
        self.model.predict(context)
        self.forced.predict(context)
        lowest = max(self.forced.scores) - self.h / 2 * self.model.units.reward()
        for arm in range(len(self.model.scores)):
            if -math.inf < self.forced.scores[arm] < lowest:  # A log may have filled its turns.
                self.model.scores[arm] = -math.inf
        return best_scored_arm(self.model, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        was_forced, units = arm == self._forced_arm(), self.model.units
        self.model.record(context, arm, reward)
        rate = math.sqrt((math.log(units.rounds()) + math.log(context.shape[1])) / units.rounds())
        self.model.lasso(arm, self.model.theta[arm], self.penalty * rate * units.noise())
        if was_forced:
            self.forced.add(arm, context[arm % len(context)], reward)
            self.forced.lasso(arm, self.forced.theta[arm], self.forced_penalty * units.noise())

    @kernel
    def _forced_arm(self) -> int:
        """Block 2ⁿ − 1 of Kq rounds gives each arm q turns. Outside those blocks this is −1."""
        block, place = divmod(int(self.model.units.rounds()), len(self.model.scores) * self.q)
        return -1 if block & (block + 1) else place // self.q


class LassoBandit(SparseAgent):
    """Has two Lassos for each arm: one on its forced rounds, and one on all of its rounds.

    Of the arms that the first puts within h/2 of the best, it plays the best by the second, whose
    λ is `penalty` · √((ln t + ln d) / t). Where each arm has features, its models read its own.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        penalty: float = 0.05,
        forced_penalty: float = 0.05,
        q: int = 1,
        h: float = 5.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        penalties = constant("penalty", penalty), constant("forced_penalty", forced_penalty)
        forcing = checks.integer("q", q, high=10**9), constant("h", h)
        units, models = ContextUnits.of(problem, preset), self.models(matrices=2, for_each_arm=True)
        self.model, self._forced = (SparseModel.empty(units, models, models) for _ in range(2))
        self._begin(
            ForcedSampling(self.model, self._forced, *penalties, *forcing, self._new_stream())
        )

    def _forget_feature(self, j: int) -> None:
        super()._forget_feature(j)
        fences = self._screened.features
        self._forced.forget_feature(j, fences.lowest(j), fences.highest(j))
