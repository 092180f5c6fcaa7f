"""Simultaneous perturbation stochastic approximation (Spall, 1992)."""

from hdbandit_agents.base import Agent, Phase, default
from hdbandit_agents.parts.ascent import Climb
from hdbandit_agents.parts.probes import Probes
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class SPSA(Agent):
    """Gradient ascent from the center, with two rounds for each estimate of the gradient.

    It is hard to beat on one smooth peak, and it stays on the first peak that it meets. It assumes
    no structure, and that mean rewards vary by about `reward_scale` over the action set.
    """

    def __init__(
        self, problem: Problem, *, seed: int | None = None, reward_scale: float = 1.0
    ) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(Ball, Cube)
        self._reward_scale = checks.real("reward_scale", reward_scale, above=0)
        self._noise_probes = Probes.for_noise(problem)
        self._climb: Climb | None = None

    def next_phase(self) -> Phase:
        actions = self.problem.action_set
        if self.problem.noise_std is None and not self.rounds:
            return self._noise_probes.phase
        noise_std = default(self.problem.noise_std, self._noise_probes.noise_std)
        self._climb = Climb.start(
            actions, actions.center, noise_std, self._reward_scale, self.new_stream()
        )
        return Phase(self._climb)

    def recommend(self) -> Floats:
        return (self._climb.position if self._climb else self.problem.action_set.center).copy()
