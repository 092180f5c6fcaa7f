"""Thompson sampling with contexts (Agrawal and Goyal, 2013, Algorithm 1)."""

import math
from dataclasses import replace
from typing import NamedTuple

from hdbandit_agents.contextual.choosing import best_arm
from hdbandit_agents.contextual.ridge import RidgeAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_agents.presets import default
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats


class ContextualThompson(RidgeAgent):
    """What plays for `LinTS` where there are contexts.

    It plays the best arm for a θ drawn from N(θ̂, v²V⁻¹), where θ̂ is the ridge estimate and
    V = Σxxᵀ + λI.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes the draws.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the data as they are. The practical one measures their units, as
        `RidgeAgent` describes.
    regularization : float, optional
        λ, by default 1. The practical preset scales it as `RidgeAgent` describes.
    posterior_scale : float, optional
        v, in the rewards' units. By default it follows the noise σ, and is 1 in the paper's preset.
    noise_std : float, optional
        σ, by default the problem's. If neither is known, it is the recent error of prediction.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,) or (n_arms, d)
        The estimate of θ, without the intercept. It has a row for each arm where each has a model.
    """

    _public_name = "LinTS"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        preset: str = "practical",
        regularization: float | None = None,
        posterior_scale: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        problem = replace(problem, noise_std=default(noise_std, problem.noise_std))
        regularization = default(regularization, 1.0)
        super().__init__(problem, seed=seed, preset=preset, regularization=regularization)
        if posterior_scale is not None:
            scale = checks.real("posterior_scale", posterior_scale, at_least=0)
        elif self._model.units.measured:
            scale = math.nan  # The policy then follows the noise.
        else:
            scale = 1.0
        policy = ContextualThompsonPolicy(model=self._model, scale=scale, stream=self._new_stream())
        self._begin(policy)


class ContextualThompsonPolicy(NamedTuple):
    """The policy that plays the best arm for a draw from the posterior.

    Attributes
    ----------
    model : ArmRidge
        The estimates, and their uncertainty.
    scale : float
        v, the factor of the posterior's standard deviations. NaN stands for the current σ.
    stream : Stream
        The source of the draws.
    """

    model: ArmRidge
    scale: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats, available: Bools) -> int:
        self.model.fill_scores(context)
        scale = self.model.units.noise_std() if math.isnan(self.scale) else self.scale
        self.model.perturb_scores(scale, self.stream)
        return best_arm(self.model.scores, available, self.stream)

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.model.learn(context, arm, reward)
