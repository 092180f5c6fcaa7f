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

_BUDGET_WITHOUT_HORIZON = 300


class NGOpt(Peer):
    """Nevergrad's automatic choice of an optimizer, by the dimension and the budget.

    It starts from the problem's default, or else from the center, and recommends the point with the
    best mean reward. Whenever its budget runs out, it restarts from its recommendation with twice
    as much. Rewards are clipped at ±10²⁰.

    It is always told that rewards are noisy, as the noiseless optimizers of Nevergrad 1.0.12 fail
    under NumPy 2.4.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have a `Cube` or a `Ball`.
    seed : int, optional
        Fixes the draws.
    sigma : float, default 1/6
        The first step, as a share of the box's width, at most 1.
    budget : int, optional
        The number of rounds to plan for. By default it is the horizon, or 300 if that is hidden.

    Examples
    --------
    >>> from hdbandit_bench.peers import NGOpt
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = NGOpt(Problem(Cube(2), horizon=100), seed=0)
    >>> for _ in range(100):
    ...     x = agent.act()
    ...     agent.update(x, -((x[0] - 0.8) ** 2) - (x[1] - 0.3) ** 2)
    >>> print(abs(agent.recommend() - [0.8, 0.3]).max() < 0.1)
    True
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
        usual_budget = problem.horizon or _BUDGET_WITHOUT_HORIZON
        budget = checks.integer("budget", default(budget, usual_budget))
        self._start(padded(self.unit_start), budget)

    def ask(self) -> ArrayLike:
        if self._optimizer.num_tell >= self._optimizer.budget:
            self._start(self._best_point(), budget=2 * self._optimizer.budget)
        with self._without_side_effects():
            self._candidate = self._optimizer.ask()
        return self.from_unit(self._candidate.value)

    def tell(self, reward: float) -> None:
        with self._without_side_effects():
            self._optimizer.tell(self._candidate, -reward)  # It minimizes.

    def recommend(self) -> Floats:
        """Return the point with the best mean reward.

        Nevergrad's own choice is a lower confidence bound, by which any point that was tried twice
        beats all the others. That is often a corner.
        """
        return self.from_unit(self._best_point())

    def _best_point(self) -> Floats:
        return np.array(self._optimizer.current_bests["average"].parameter.value)

    def _start(self, point: Floats, budget: int) -> None:
        with self._without_side_effects():
            nevergrad = checks.extra("nevergrad", "peers")
            space = nevergrad.p.Array(init=point).set_mutation(sigma=self._sigma)
            space.set_bounds(0, 1, full_range_sampling=False)
            space.function.deterministic = False
            space.random_state.seed(self.rng.integers(2**32))
            self._optimizer = nevergrad.optimizers.NGOpt(space, budget)
            self._optimizer.suggest(point)

    @contextmanager
    def _without_side_effects(self) -> Iterator[None]:
        """Contain the optimizers that it chooses, which draw from `np.random` and warn freely."""
        with self.own_global_random_state(), warnings.catch_warnings(action="ignore"):
            yield
