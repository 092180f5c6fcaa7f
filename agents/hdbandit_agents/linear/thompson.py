"""Thompson sampling (Agrawal and Goyal, 2013), as in section 4 of Banerjee et al. (2023)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.base import LinearAgent
from hdbandit_agents.models.ridge import Evidence, Posterior, floored_noise
from hdbandit_agents.phases import FOREVER, Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.action_sets.shape import farthest
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class Sampling(NamedTuple):
    evidence: Evidence
    posterior: Posterior
    posterior_scale: float
    geometry: Geometry
    stream: Stream
    theta: Floats

    @kernel
    def act(self, out: Floats) -> None:
        assign(self.theta, self.posterior.estimate)
        for i in range(len(out)):
            add_scaled(
                self.theta, self.posterior_scale * self.stream.normal(), self.posterior.root[i]
            )
        self.geometry.argmax(self.theta, out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.evidence.add(action, reward, 1.0)
        self.posterior.add(action, reward, 1.0)
        return False


class LinearThompson(LinearAgent):
    """Plays the best action for a θ drawn from N(θ̂, v²V⁻¹), where v is `posterior_scale`.

    The paper's preset has v = λ = 1, which suits unit noise alone. The practical one has v = σ and
    λ = (σ / `norm_bound`)²: the exact posterior under a Gaussian prior. Its Bayesian regret is
    Õ(d√n); the worst-case bound is proved only for a v about √d times larger. Without a norm
    bound the prior is flat. Where there is next to no noise, v follows the size of the rewards.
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
        delta: float = 0.05,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        if is_paper(preset):
            regularization = default(regularization, 1.0)
            posterior_scale = default(posterior_scale, 1.0)
        self.assume(noise_std, norm_bound, regularization, delta, needs_bound=False)
        self.begin()
        self._rescales = posterior_scale is None and self.confidence.is_loose
        scale = default(posterior_scale, self._floored_noise())
        self.posterior_scale = checks.real("posterior_scale", scale, at_least=0)

    def next_phase(self) -> Phase:
        if self._rescales:
            self.posterior_scale = self._floored_noise()
        posterior = Posterior.of(self.fit(), self.rng)
        geometry, theta = self.problem.action_set.geometry, np.empty(self.problem.d)
        policy = Sampling(
            self.evidence, posterior, self.posterior_scale, geometry, self._new_stream(), theta
        )
        return Phase(policy, max(self.rounds, 1) if self._rescales else FOREVER)

    def _floored_noise(self) -> float:
        """The floor follows a generous guess of the rewards' size, as the bound may be loose."""
        unseen = math.sqrt(max(self.problem.d / max(self.rounds, 1), 1))
        theta = self.theta_hat
        guess = 4 * unseen * abs(float(farthest(self.problem.action_set, theta) @ theta))
        size = min(self.norm_bound * float(self.units.max()), guess)
        return floored_noise(self.confidence.noise_std, size)
