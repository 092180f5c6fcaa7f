"""SquareCB (Foster and Rakhlin, 2020, Algorithm 1), with ridge regression as its oracle."""

import math
from typing import NamedTuple

from hdbandit_agents.contextual.compiled import best_arm
from hdbandit_agents.contextual.model_based import constant
from hdbandit_agents.contextual.ridge import RidgeAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class InverseGaps(NamedTuple):
    model: ArmRidge
    gamma_scale: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.model.predict(context)
        scores, units = self.model.scores, self.model.units
        best, left = best_arm(scores, self.stream), self.stream.uniform()
        gamma = self.gamma_scale * math.sqrt(units.rounds() + 1) / units.spread()
        for arm in range(len(scores)):
            if arm != best:
                left -= 1 / (len(scores) + gamma * (scores[best] - scores[arm]))
                if left < 0:
                    return arm
        return best

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.model.learn(context, arm, reward)


class SquareCB(RidgeAgent):
    """Plays each arm but the best with probability 1 / (K + γ · its estimated gap).

    γ is `gamma_scale` · √t, as in Vowpal Wabbit. The paper fixes it for the horizon.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        gamma_scale: float = 10.0,
        regularization: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed, preset, regularization)
        scale = constant("gamma_scale", gamma_scale)
        self._begin(InverseGaps(self.model, scale, self._new_stream()))
