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

SMALLEST_STEP, LARGEST_STEP = 1e-9, 1e3
LARGEST_CONDITION = 1e12


class CMAES(Peer):
    """CMA-ES from the default or the center, with a first step of `sigma` times the box's width.

    `diagonal` learns a step for each coordinate and no correlations. `popsize` is the size of a
    generation, by default 4 + 3 ln d. It recommends the mean of its distribution. When that
    distribution degenerates, as it does without noise, it restarts from the mean.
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
        self._options: dict[str, Any] = {"seed": math.nan, "verbose": -9}  # NaN: do not reseed.
        self._options["CMA_diagonal"] = checks.flag("diagonal", diagonal)
        limit = 100_000 if diagonal else 2_000
        self.require(problem.d <= limit, f"d up to {limit}, got {problem.d}", "SPSA has no limit")
        if popsize is not None:
            largest = checks.MAX_ENTRIES // max(problem.d, 1_000)
            self._options["popsize"] = checks.integer("popsize", popsize, low=3, high=largest)
        if isinstance(problem.action_set, Cube):
            self._options["bounds"] = [0, 1]
        else:
            self._sigma /= 2  # so that the first generation lies within the ball
        self._generation: list[Floats] = []
        self._losses: list[float] = []
        self._start(self.unit_start, self._sigma)

    def ask(self) -> ArrayLike:
        if not self._generation:
            with self.own_global_random_state():
                self._generation = self._strategy.ask()
        return self.from_unit(self._generation[len(self._losses)])

    def tell(self, reward: float) -> None:
        self._losses.append(-reward)
        if len(self._losses) < len(self._generation):
            return
        with self.own_global_random_state():
            self._strategy.tell(self._generation, self._losses)
        self._generation, self._losses = [], []
        steps = self._strategy.stds
        condition = max(self._strategy.sm.condition_number, (steps.max() / steps.min()) ** 2)
        if condition > LARGEST_CONDITION or not SMALLEST_STEP < steps.max() < LARGEST_STEP:
            mean = (self.recommend() - self.low) / (self.high - self.low)
            self._start(mean, min(1e3 * max(steps.min(), SMALLEST_STEP), self._sigma))

    def recommend(self) -> Floats:
        return self.from_unit(self._strategy.result.xfavorite)

    def _start(self, mean: Floats, sigma: float) -> None:
        # Its default, the global generator's method, would be pickled as a copy of that generator.
        options = self._options | {"randn": np.random.RandomState(self.rng.integers(2**32)).randn}
        cma = checks.extra("cma", "peers")
        with self.own_global_random_state():
            self._strategy = cma.CMAEvolutionStrategy(padded(mean), sigma, options)
