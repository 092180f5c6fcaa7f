"""What the Bayesian optimizers share: the unit cube, the first points, and failed proposals."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent
from hdbandit_agents.models.gaussian_process import GaussianProcess
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

MAX_DIMENSION = 2_000


class BayesianOptimizer(BaseAgent):
    """A subclass writes `propose` and `observe`, for points of the unit cube."""

    learns_from_any_action = False

    def __init__(
        self, problem: Problem, seed: int | None, n_initial: int, max_lengthscale: float
    ) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(Cube)
        need = f"d ≤ {MAX_DIMENSION:,}, got d={problem.d:,}"
        self.require(problem.d <= MAX_DIMENSION, need, "Auto can play this problem")
        self.n_initial = checks.integer("n_initial", n_initial, high=10_000)
        self._longest = checks.real("max_lengthscale", max_lengthscale, above=0.005, at_most=1e4)
        self._low, self._high = problem.action_set.low, problem.action_set.high
        self.start = (problem.start - self._low) / (self._high - self._low)
        self._recommended = self.start

    def propose(self) -> Floats:
        raise NotImplementedError

    def observe(self, reward: float) -> Floats:
        """Learn the proposal's reward, which is NaN if it failed. Return the best point."""
        raise NotImplementedError

    def act(self, obs: object = None) -> Floats:
        if self.pending is None:
            self.pending = self._action(self.propose())
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        self._recommended = self.observe(self.checked(action, reward)[1])
        self.pending = None
        self.rounds += 1

    def skip(self, action: ArrayLike | None = None) -> None:
        """Abandon a proposal that could not be evaluated. It counts as the worst reward."""
        if self.abandon(action):
            self.observe(math.nan)

    def recommend(self) -> Floats:
        """The point played that has the highest posterior mean."""
        return self._action(self._recommended)

    def new_model(self, d: int) -> GaussianProcess:
        return GaussianProcess(d, self._longest, noisy=self.problem.noise_std != 0)

    def design(self, d: int, first: Floats | None = None) -> list[Floats]:
        """A Latin hypercube of `n_initial` points, to be popped. `first` replaces one."""
        strata = self.rng.permuted(np.tile(np.arange(self.n_initial), (d, 1)), axis=1).T
        points = list((strata + self.rng.random(strata.shape)) / self.n_initial)
        return points if first is None else [*points[1:], first]

    def _action(self, point: Floats) -> Floats:
        return self.problem.action_set.project(self._low + point * (self._high - self._low))
