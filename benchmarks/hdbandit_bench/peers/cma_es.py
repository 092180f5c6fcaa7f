"""CMA-ES, from `cma`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_bench.peers.base import Peer, padded
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_MAX_DIMENSION = 2_000  # The covariance is a dense d × d matrix.
_MAX_DIAGONAL_DIMENSION = 100_000
_LEAST_ENTRIES_PER_MEMBER = 1_000  # what a member of a generation is taken to cost in memory

# Past these limits the distribution has degenerated. Steps are shares of the box's width.
_SMALLEST_STEP = 1e-9
_LARGEST_STEP = 1e3
_LARGEST_CONDITION = 1e12
_RESTART_GROWTH = 1e3  # A restart takes this many times the smallest step, at most `sigma`.


class CMAES(Peer):
    """The covariance matrix adaptation evolution strategy, from the package `cma`.

    It draws a generation of points from a Gaussian, and moves the Gaussian toward the best of them.
    It uses only the ranks of the rewards, so their scale does not matter.

    It starts from the problem's default, or else from the center, and recommends the mean of its
    distribution. When its steps vanish, explode or degenerate, which happens without noise and on
    plateaus, it restarts from the mean.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have a `Cube` or a `Ball`, with d ≤ 2,000, or with
        d ≤ 100,000 if `diagonal` is set.
    seed : int, optional
        Fixes the draws.
    sigma : float, default 0.25
        The first step, as a share of the box's width. It is halved on a ball. It can change the
        regret several times over, so it is worth tuning.
    diagonal : bool, default False
        Whether to learn only a step for each coordinate, and no correlations.
    popsize : int, optional
        The size of a generation, at least 3. By default it is 4 + 3 ln d. Long noisy runs do better
        with more.

    References
    ----------
    Hansen, The CMA Evolution Strategy: A Tutorial, arXiv:1604.00772, 2016.

    Examples
    --------
    >>> from hdbandit_bench.peers import CMAES
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = CMAES(Problem(Cube(2)), seed=0)
    >>> for _ in range(200):
    ...     x = agent.act()
    ...     agent.update(x, -((x[0] - 0.8) ** 2) - (x[1] - 0.3) ** 2)
    >>> agent.recommend().round(1).tolist()
    [0.8, 0.3]
    """

    distribution = "cma"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        sigma: float = 0.25,
        diagonal: bool = False,
        popsize: int | None = None,
    ) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube, Ball, stochastic=False)
        self._sigma = checks.real("sigma", sigma, above=0)
        diagonal = checks.flag("diagonal", diagonal)
        limit = _MAX_DIAGONAL_DIMENSION if diagonal else _MAX_DIMENSION
        self.require(problem.d <= limit, f"d up to {limit}, got {problem.d}", "SPSA has no limit")

        self._options: dict[str, Any] = {
            "seed": math.nan,  # Do not reseed the global generator.
            "verbose": -9,  # Print nothing, and write no files.
            "CMA_diagonal": diagonal,
        }
        if popsize is not None:
            largest = checks.MAX_ENTRIES // max(problem.d, _LEAST_ENTRIES_PER_MEMBER)
            self._options["popsize"] = checks.integer("popsize", popsize, low=3, high=largest)
        if isinstance(problem.action_set, Cube):
            self._options["bounds"] = [0, 1]
        else:
            self._sigma /= 2  # so that the first generation lies within the ball

        self._generation: list[Floats] = []
        self._losses: list[float] = []  # of the members of the generation that have been played
        self._start(self.unit_start, self._sigma)

    def ask(self) -> ArrayLike:
        if not self._generation:
            with self.own_global_random_state():
                self._generation = self._strategy.ask()
        next_member = self._generation[len(self._losses)]
        return self.from_unit(next_member)

    def tell(self, reward: float) -> None:
        self._losses.append(-reward)
        if len(self._losses) < len(self._generation):
            return
        with self.own_global_random_state():
            self._strategy.tell(self._generation, self._losses)
        self._generation = []
        self._losses = []
        self._restart_if_degenerate()

    def recommend(self) -> Floats:
        """Return the mean of the distribution."""
        return self.from_unit(self._strategy.result.xfavorite)

    def _restart_if_degenerate(self) -> None:
        steps = self._strategy.stds
        smallest = steps.min()
        largest = steps.max()
        condition = max(self._strategy.sm.condition_number, (largest / smallest) ** 2)
        has_usable_steps = _SMALLEST_STEP < largest < _LARGEST_STEP
        if condition > _LARGEST_CONDITION or not has_usable_steps:
            sigma = min(_RESTART_GROWTH * max(smallest, _SMALLEST_STEP), self._sigma)
            self._start(self.to_unit(self.recommend()), sigma)

    def _start(self, mean: Floats, sigma: float) -> None:
        # By default `randn` is the global generator's, and would be pickled as a copy of that.
        generator = np.random.RandomState(self.rng.integers(2**32))
        options = self._options | {"randn": generator.randn}
        cma = checks.extra("cma", "peers")
        with self.own_global_random_state():
            self._strategy = cma.CMAEvolutionStrategy(padded(mean), sigma, options)
