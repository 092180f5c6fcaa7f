"""The thresholded Lasso bandit (Ariu, Abe and Proutiere, 2022, Algorithm 1)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.model_based import constant
from hdbandit_agents.contextual.sparse import SparseAgent, best_scored_arm
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_agents.presets import is_paper
from hdbandit_gym import Problem
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class Thresholding(NamedTuple):
    model: SparseModel
    lassos: Floats
    penalty: float
    threshold: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.model.predict(context)
        return best_scored_arm(self.model, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model, units = self.model, self.model.units
        i = model.record(context, arm, reward)
        t, d, lasso = model.moments.n[i, 0], context.shape[1], self.lassos[i]
        rate = math.sqrt(2 * math.log(t) * math.log(d) / t) * units.noise()
        model.lasso(i, lasso, self.penalty * rate)
        first = 0  # the size of S₀
        for j in range(d):
            first += abs(lasso[j]) * model.unit(i, j) > self.threshold * rate
        threshold = self.threshold * rate * math.sqrt(max(first, 1))
        for j in range(d):  # Least squares on S₁ is a Lasso that penalizes only the rest.
            model.penalties[j] = 0.0 if abs(lasso[j]) * model.unit(i, j) > threshold else math.inf
        model.descend(i, model.theta[i])


class ThresholdedLasso(SparseAgent):
    """Plays greedily on least squares, fitted to the features that pass two thresholds.

    With λ = `penalty` · √(2 ln t ln d / t), the paper fits a Lasso at λ, with no intercept. S₀ is
    its coefficients above 4λ, and S₁ those above 4λ√|S₀|. That Lasso fits so much noise that S₁
    is often empty, so the practical preset fits at 4λ and has 1.5λ in the thresholds.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        penalty: float = 0.02,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed)
        self.model = self.new_model(preset, centered=not is_paper(preset))
        penalty = constant("penalty", penalty)
        rates = (penalty, 4 * penalty) if is_paper(preset) else (4 * penalty, 1.5 * penalty)
        self._begin(
            Thresholding(self.model, np.zeros_like(self.model.theta), *rates, self._new_stream())
        )
