"""GP-UCB (Srinivas, Krause, Kakade and Seeger, 2010)."""

import math

import numpy as np
import scipy  # It loads `optimize`, which takes a while, on first use.

from hdbandit_agents.bayesopt.base import BayesianOptimizer
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_CANDIDATES, _ASCENTS, _ASCENT_STEPS, _DELTA = 512, 4, 25, 0.1


class GPUCB(BayesianOptimizer):
    """Plays the point with the highest posterior mean plus √β standard deviations.

    β is `exploration` times Theorem 1's 2 log(|D| t² π² / 6δ), for |D| = 512 candidates and
    δ = 0.1. The paper's experiments take a fifth. Gradient ascent improves the best candidates.
    The paper knows its kernel, which is fitted here, so its guarantee does not apply.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        exploration: float = 0.2,
        n_initial: int = 10,
        max_lengthscale: float = 100.0,
    ) -> None:
        super().__init__(problem, seed, n_initial, max_lengthscale)
        self.exploration = checks.real("exploration", exploration, at_least=0, at_most=1e6)
        self.model, self._design = self.new_model(problem.d), self.design(problem.d, self.start)

    @property
    def beta(self) -> float:
        t = self.rounds + 1
        return self.exploration * 2 * math.log(_CANDIDATES * (t * math.pi) ** 2 / (6 * _DELTA))

    def propose(self) -> Floats:
        self._point = self._design.pop() if self._design else self._most_promising()
        return self._point

    def observe(self, reward: float) -> Floats:
        self.model.add(self._point, reward)
        return np.array(self.model.points[self.model.best])

    def _most_promising(self) -> Floats:
        model, width, d = self.model, math.sqrt(self.beta), self.problem.d
        if not self.rounds:
            return self.rng.random(d)
        # Far from all data the bound is flat, so half of the candidates lie around the best point.
        half = _CANDIDATES // 2
        steps = np.geomspace(0.003, 0.3, half)[:, None] * self.rng.standard_normal((half, d))
        near = np.clip(model.points[model.best] + steps, 0, 1)
        points = np.vstack([self.rng.random((half, d)), near])
        starts = points[np.argsort(-model.upper_bounds(points, width)[0])[:_ASCENTS]]

        def cost(flat: Floats) -> tuple[float, Floats]:
            values, gradients = model.upper_bounds(flat.reshape(-1, d), width)
            return -values.sum(), -gradients.ravel()

        limits = {"bounds": scipy.optimize.Bounds(0, 1), "options": {"maxiter": _ASCENT_STEPS}}
        ends = scipy.optimize.minimize(cost, starts.ravel(), jac=True, **limits).x
        points = np.vstack([starts, ends.reshape(-1, d)])
        return np.array(points[model.upper_bounds(points, width)[0].argmax()])
