"""The doubly robust Lasso bandit (Kim and Paik, 2019, Algorithm 1)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.model_based import constant
from hdbandit_agents.contextual.sparse import SparseAgent, best_scored_arm
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, fill
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

UNIFORM_ROUNDS, CLIP = 9, 3.0


class DoublyRobust(NamedTuple):
    model: SparseModel
    penalty: float
    exploration: float
    mean_features: Floats
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        if self.stream.uniform() < self._chance_to_explore():
            return self.stream.below(len(context))
        self.model.predict(context)
        return best_scored_arm(self.model, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model, units, n_arms = self.model, self.model.units, len(context)
        model.predict(context)
        fill(self.mean_features, 0.0)
        mean, highest, ties = 0.0, max(model.scores), 0
        for each in range(n_arms):
            add_scaled(self.mean_features, 1 / n_arms, context[each])
            mean += model.scores[each] / n_arms
            ties += model.scores[each] == highest
        exploring, rate = self._chance_to_explore(), self._rate()
        chance = exploring / n_arms + (1 - exploring) * (model.scores[arm] == highest) / ties
        units.observe(context, reward, model.scores[arm])
        target = mean + (reward - model.scores[arm]) / (n_arms * chance)
        model.add(0, self.mean_features, units.clipped(target, CLIP))
        model.lasso(0, model.theta[0], self.penalty * rate * units.noise())

    @kernel
    def _rate(self) -> float:
        t = self.model.units.rounds() + 1
        return math.sqrt((math.log(t) + math.log(len(self.mean_features))) / t)

    @kernel
    def _chance_to_explore(self) -> float:
        early = self.model.units.rounds() < UNIFORM_ROUNDS
        return 1.0 if early else min(self.exploration * self._rate(), 1.0)


class DRLasso(SparseAgent):
    """Regresses a doubly robust estimate of the arms' mean reward on their mean features.

    With r = √((ln t + ln d) / t), it plays at random with probability `exploration` · r, and its
    Lasso has λ = `penalty` · r. A round that it did not choose is weighted as if it had.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        penalty: float = 0.5,
        exploration: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        need = "a row of features for each arm"
        self.require(problem.context_rows > 1, need, "LassoBandit can play this problem")
        self.model = self.new_model(preset)
        rates = constant("penalty", penalty), checks.real("exploration", exploration, above=0)
        self._begin(DoublyRobust(self.model, *rates, np.zeros(problem.d), self._new_stream()))
