"""NGOpt, from Nevergrad."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.presets import default
from hdbandit_bench.peers.base import Peer, padded
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

FIRST_BUDGET = 300


class NGOpt(Peer):
    """Nevergrad's automatic choice of optimizer, with a first step of `sigma` times the box.

    It is told that rewards are noisy, and its `budget`: the horizon, or 300 if that is hidden.
    Whenever the budget runs out, it restarts from its recommendation with twice the budget.
    """

    distribution = "nevergrad"
    largest_reward = 1e20

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        sigma: float = 1 / 6,
        budget: int | None = None,
    ) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube, Ball, stochastic=False)
        self._sigma = checks.real("sigma", sigma, above=0, at_most=1)
        budget = checks.integer("budget", default(budget, problem.horizon or FIRST_BUDGET))
        self._start(padded(self.unit_start), budget)

    def ask(self) -> ArrayLike:
        if self._optimizer.num_tell >= self._optimizer.budget:
            self._start(self._best_point(), 2 * self._optimizer.budget)
        with self._contained():
            self._candidate = self._optimizer.ask()
        return self.from_unit(self._candidate.value)

    def tell(self, reward: float) -> None:
        with self._contained():
            self._optimizer.tell(self._candidate, -reward)

    def recommend(self) -> Floats:
        """The point with the best mean reward.

        Nevergrad's own choice is a lower confidence bound, by which any point that was tried twice
        beats all the others. That is often a corner.
        """
        return self.from_unit(self._best_point())

    def _best_point(self) -> Floats:
        return np.array(self._optimizer.current_bests["average"].parameter.value)

    def _start(self, point: Floats, budget: int) -> None:
        with self._contained():
            nevergrad = checks.extra("nevergrad", "peers")
            space = nevergrad.p.Array(init=point).set_mutation(sigma=self._sigma)
            space.set_bounds(0, 1, full_range_sampling=False)
            space.function.deterministic = False
            space.random_state.seed(self.rng.integers(2**32))
            self._optimizer = nevergrad.optimizers.NGOpt(space, budget)
            self._optimizer.suggest(point)

    @contextmanager
    def _contained(self) -> Iterator[None]:
        """The optimizers that it delegates to draw from `np.random`, and warn of their state."""
        with self.own_global_random_state(), warnings.catch_warnings(action="ignore"):
            yield
