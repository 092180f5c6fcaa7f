"""Thompson sampling on an action set, which plays for `LinTS` where there are no contexts."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.base.gram_agent import GramAgent
from hdbandit_agents.models.ridge import Evidence, Fit, Posterior, floored_noise
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.action_sets.shape import farthest
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_LEAST_D_TO_REUSE = 30  # the policy's own posterior, in place of a new fit, for what it shows
_REWARD_MARGIN = 4  # A guess of the rewards' size errs on the large side, so as to explore enough.


class LinearThompson(GramAgent):
    """Plays the best action for a θ drawn from N(θ̂, v²V⁻¹). Users build it through `LinTS`.

    Parameters
    ----------
    problem : Problem
        What the agent may know. The reward must be linear.
    seed : int, optional
        Fixes the draws.
    preset : {"practical", "paper"}, default "practical"
        The practical preset has v = σ and λ = (σ / `norm_bound`)², the exact posterior under a
        Gaussian prior. The paper's has v = λ = 1, as in section 4 of Banerjee et al. (AISTATS
        2023), which suits unit noise alone.
    regularization : float, optional
        λ, by default the preset's.
    posterior_scale : float, optional
        v, in the rewards' units, by default the preset's. Where there is next to no noise, the
        practical one stays above 10⁻⁴ of the rewards' size.
    delta : float, default 0.05
        The chance that `error_bound()` fails. It does not change the play.
    norm_bound : float, optional
        An upper bound on ‖θ‖₂, by default the problem's. Without one the prior is flat.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it.

    References
    ----------
    Agrawal and Goyal, Thompson Sampling for Contextual Bandits with Linear Payoffs, ICML 2013.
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
        self._set_assumptions(
            noise_std=noise_std,
            norm_bound=norm_bound,
            regularization=regularization,
            delta=delta,
            needs_bound=False,
        )
        self._reset_evidence()
        self._scale_follows_rewards = posterior_scale is None and self._confidence.is_loose
        posterior_scale = default(posterior_scale, self._floored_noise())
        self._posterior_scale = checks.real("posterior_scale", posterior_scale, at_least=0)

    def next_phase(self) -> Phase:
        if self._scale_follows_rewards:
            self._posterior_scale = self._floored_noise()
        policy = PosteriorSampling(
            evidence=self._evidence,
            posterior=Posterior.of(self._fit(), self.rng),
            posterior_scale=self._posterior_scale,
            geometry=self.problem.action_set.geometry,
            stream=self._new_stream(),
            theta=np.empty(self.problem.d),
        )
        if self._scale_follows_rewards:  # Look at their size again once the rounds have doubled.
            return Phase(policy, rounds=max(self.rounds, 1))
        return Phase(policy)

    def _fit_to_show(self) -> Fit:
        # With a flat prior the updates lose too many digits, and at small d a fit costs little.
        is_worth_it = self.problem.d >= _LEAST_D_TO_REUSE and not self._confidence.is_loose
        if not (is_worth_it and isinstance(self._policy, PosteriorSampling)):
            return self._fit()
        posterior = self._policy.posterior
        return Fit(posterior.estimate, posterior.root, float(posterior.information[0]))

    def _floored_noise(self) -> float:
        """Return σ, kept above zero by a guess of the rewards' size. The bound may be loose."""
        theta = self._fit().estimate
        if not theta.any():
            return floored_noise(self._confidence.noise_std, 0.0)
        estimated_size = abs(float(farthest(self.problem.action_set, theta) @ theta))
        # After t < d rounds, θ̂ shows only about √(t/d) of the length of θ.
        unseen = math.sqrt(max(self.problem.d / max(self.rounds, 1), 1))
        size = min(self._reward_bound(), _REWARD_MARGIN * unseen * estimated_size)
        return floored_noise(self._confidence.noise_std, size)


class PosteriorSampling(NamedTuple):
    """The policy of Thompson sampling. A round takes O(d²).

    Attributes
    ----------
    evidence : Evidence
        The agent's data, to which `update` adds.
    posterior : Posterior
        θ̂ and the root of V⁻¹, which `update` keeps up to date.
    posterior_scale : float
        v, in the rewards' units.
    geometry : Geometry
        The action set, as kernels see it.
    stream : Stream
        The source of the draws.
    theta : ndarray of shape (d,)
        The latest draw, which `act` writes.
    """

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
            factor = self.posterior_scale * self.stream.normal()
            add_scaled(self.theta, factor, self.posterior.root[i])
        self.geometry.argmax(self.theta, out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.evidence.add(action, reward, 1.0)
        self.posterior.add(action, reward, 1.0)
        return False
