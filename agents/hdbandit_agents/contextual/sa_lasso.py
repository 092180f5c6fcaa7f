"""The sparsity-agnostic Lasso bandit (Oh, Iyengar and Zeevi, 2021, Algorithm 1)."""

import math
from typing import NamedTuple

from hdbandit_agents.contextual.model_based import constant
from hdbandit_agents.contextual.sparse import SparseAgent, best_scored_arm
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_gym import Problem
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class GreedyLasso(NamedTuple):
    model: SparseModel
    penalty: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.model.predict(context)
        return best_scored_arm(self.model, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model = self.model
        i = model.record(context, arm, reward)
        t, d = model.moments.n[i, 0], context.shape[1]
        rate = math.sqrt((4 * math.log(t) + 2 * math.log(d)) / t)
        model.lasso(i, model.theta[i], self.penalty * rate * model.units.noise())


class SALasso(SparseAgent):
    """Plays greedily on a Lasso with λ = `penalty` · √((4 ln t + 2 ln d) / t).

    Its bound needs one model for all arms, and contexts that are symmetric about 0.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        penalty: float = 0.4,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        self.model = self.new_model(preset)
        self._begin(GreedyLasso(self.model, constant("penalty", penalty), self._new_stream()))
