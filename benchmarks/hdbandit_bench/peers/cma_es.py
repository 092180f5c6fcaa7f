"""CMA-ES, from `cma`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_bench.peers.base import Peer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class CMAES(Peer):
    """CMA-ES from the center, with a first step of `sigma` times the box's width (a quarter)."""

    distribution = "cma"

    def __init__(self, problem: Problem, *, seed: int | None = None, sigma: float = 0.25) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube, Ball, stochastic=False)
        self.require(
            2 <= problem.d <= 2_000, f"d from 2 to 2000, got {problem.d}", "SPSA has no limit"
        )
        sigma = checks.real("sigma", sigma, above=0)
        options: dict[str, Any] = {"seed": math.nan, "verbose": -9}  # NaN: do not reseed.
        if isinstance(problem.action_set, Cube):
            options["bounds"] = [0, 1]
        else:
            sigma /= 2  # so that the first generation lies within the ball
        with self.own_global_random_state():
            cma = checks.extra("cma", "peers")
            self._strategy = cma.CMAEvolutionStrategy(np.full(problem.d, 0.5), sigma, options)
        self._generation: list[Floats] = []
        self._losses: list[float] = []

    def ask(self) -> ArrayLike:
        if not self._generation:
            with self.own_global_random_state():
                self._generation = self._strategy.ask()
        return self.low + self._generation[len(self._losses)] * (self.high - self.low)

    def tell(self, reward: float) -> None:
        self._losses.append(-reward)
        if len(self._losses) == len(self._generation):
            with self.own_global_random_state():
                self._strategy.tell(self._generation, self._losses)
            self._generation, self._losses = [], []

    def recommend(self) -> Floats:
        mean = self._strategy.result.xfavorite
        return self.problem.action_set.project(self.low + mean * (self.high - self.low))
