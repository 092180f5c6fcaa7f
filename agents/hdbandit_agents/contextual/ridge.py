"""What the contextual agents on a ridge model share."""

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.contextual.model_based import ModelAgent, checked_constant
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_agents.models.running_statistics import REWARD, ContextUnits
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats


class RidgeAgent(ModelAgent):
    """A contextual agent on an `ArmRidge`. A subclass builds its policy around `_model`.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int or None
        Fixes `rng`.
    preset : {"practical", "paper"}
        The practical preset centers the features and the rewards, and divides each feature by its
        range. It takes up the latest units after rounds 1, 4, 16 and so on.
    regularization : float
        The ridge penalty λ. The practical preset multiplies it by (2σ / the rewards' range)², where
        that is below 1.
    """

    _model: ArmRidge

    def __init__(
        self, problem: Problem, *, seed: int | None, preset: str, regularization: float
    ) -> None:
        super().__init__(problem, seed=seed)
        self._regularization = checked_constant("regularization", regularization, may_be_zero=False)
        n_models = self._count_models(matrices_each=2)  # the moments, and the root of V⁻¹
        self._model = ArmRidge.empty(
            problem,
            ContextUnits.of(problem, preset),
            n_models=n_models,
            regularization=self._regularization,
        )

    def scores(self, context: Floats) -> Floats:
        has_data = self._model.moments.n[:, 0] > 0  # An untried arm is never recommended.
        return np.where(has_data, super().scores(context), -np.inf)

    def predict(self, context: ArrayLike) -> Floats:
        has_data = self._model.moments.n[:, 0] > 0
        estimates = self._model.origin[REWARD] + self._estimates(context)
        return np.where(has_data, estimates, self._model.units.rewards.means())

    def _coefficients(self) -> Floats:
        return self._model.coefficients()

    def _refit(self) -> None:
        if self._model.units.measured:
            self._model.refit(self._regularization)
