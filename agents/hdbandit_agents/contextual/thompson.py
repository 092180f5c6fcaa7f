"""Thompson sampling with contexts (Agrawal and Goyal, 2013, Algorithm 1)."""

import math
from dataclasses import replace
from typing import NamedTuple

from hdbandit_agents.contextual.compiled import best_arm
from hdbandit_agents.contextual.ridge import RidgeAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_agents.presets import default
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class PosteriorDraws(NamedTuple):
    model: ArmRidge
    scale: float  # NaN to follow the noise
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.model.predict(context)
        scale = self.model.units.noise_std() if math.isnan(self.scale) else self.scale
        self.model.perturb(scale, self.stream)
        return best_arm(self.model.scores, self.stream)

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.model.learn(context, arm, reward)


class ContextualThompson(RidgeAgent):
    """What plays for `LinTS` where there are contexts.

    It plays the best arm for a θ drawn from N(θ̂, v²V⁻¹), where v is `posterior_scale`: by default
    the noise, and 1 in the paper's preset.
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
        super().__init__(problem, seed, preset, default(regularization, 1.0))
        scale = math.nan if self.model.units.measured else 1.0
        if posterior_scale is not None:
            scale = checks.real("posterior_scale", posterior_scale, at_least=0)
        self._begin(PosteriorDraws(self.model, scale, self._new_stream()))
