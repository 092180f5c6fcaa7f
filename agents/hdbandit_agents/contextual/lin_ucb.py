"""LinUCB (Li, Chu, Langford and Schapire, 2010, Algorithm 1)."""

from typing import NamedTuple

from hdbandit_agents.contextual.compiled import best_arm
from hdbandit_agents.contextual.model_based import constant
from hdbandit_agents.contextual.ridge import RidgeAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class UpperBounds(NamedTuple):
    model: ArmRidge
    alpha: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.model.predict(context)
        bonus = self.alpha * self.model.units.noise()
        for arm in range(len(self.model.scores) if bonus else 0):
            self.model.scores[arm] += bonus * self.model.width(arm)
        return best_arm(self.model.scores, self.stream)

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.model.learn(context, arm, reward)


class LinUCB(RidgeAgent):
    """Plays the arm with the highest ⟨x, θ̂⟩ + α√(xᵀV⁻¹x).

    The practical preset counts α in units of twice the noise. A constant α has no regret bound.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        alpha: float = 1.0,
        regularization: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed, preset, regularization)
        alpha = constant("alpha", alpha)
        self._begin(UpperBounds(self.model, alpha, self._new_stream()))
