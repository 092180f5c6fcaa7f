"""GP-UCB (Srinivas, Krause, Kakade and Seeger, 2010)."""

import math

import numpy as np
import scipy  # It loads `optimize`, which takes a while, on first use.

from hdbandit_agents.bayesopt.base import BayesianOptimizer
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_CANDIDATES = 512  # |D| in Theorem 1
_DELTA = 0.1  # δ in Theorem 1
_ASCENTS = 4  # Gradient ascent improves this many of the best candidates.
_ASCENT_STEPS = 25
# Candidates around the best point lie at all scales between these shares of the cube's side.
_SMALLEST_STEP = 0.003
_LARGEST_STEP = 0.3


class GPUCB(BayesianOptimizer):
    """Play the point with the highest posterior mean plus √β standard deviations.

    In round t, β is `exploration` times Theorem 1's 2 log(|D| t² π² / 6δ), with δ = 0.1. The
    decision set D is taken to be the round's 512 random candidates, the best of which gradient
    ascent then improves. The paper knows its kernel, which is fitted here, so its guarantee does
    not apply.

    It plays the problem's default first, and recommends the point played that has the highest
    posterior mean. A skipped proposal counts as the worst reward. A round takes a millisecond or
    more, so it suits a few hundred rounds.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have a `Cube` with d ≤ 2,000, and stochastic rewards.
    seed : int, optional
        Fixes the design and the candidates.
    exploration : float, default 0.2
        The factor on the theorem's β. The default is that of the paper's experiments, and 0 plays
        the highest posterior mean.
    n_initial : int, default 10
        How many points of a Latin hypercube it plays before it searches.
    max_lengthscale : float, default 100
        The longest lengthscale that a fit may choose, as a share of the cube's side.

    Notes
    -----
    The Matérn-5/2 kernel and the noise are fitted whenever the data have grown by a tenth. The
    noise may explain all of the variance, unless the problem states `noise_std=0`. The model keeps
    1,000 rows: the best, and the latest.

    References
    ----------
    Srinivas, Krause, Kakade and Seeger, Gaussian Process Optimization in the Bandit Setting: No
    Regret and Experimental Design, ICML 2010.

    Examples
    --------
    >>> from hdbandit_agents import GPUCB
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = GPUCB(Problem(Cube(2), noise_std=0), seed=0)
    >>> for _ in range(20):
    ...     x = agent.act()
    ...     agent.update(x, -((x[0] - 0.8) ** 2) - (x[1] - 0.3) ** 2)
    >>> agent.recommend().round(1).tolist()
    [0.8, 0.3]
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
        super().__init__(problem, seed, n_initial=n_initial, max_lengthscale=max_lengthscale)
        self._exploration = checks.real("exploration", exploration, at_least=0, at_most=1e6)
        self._model = self._new_model(problem.d)
        self._design = self._initial_design(problem.d, first=self.unit_start)
        self._asked_point = self.unit_start

    def ask(self) -> Floats:
        if self._design:
            self._asked_point = self._design.pop()
        elif self.rounds == 0:  # The whole design has failed, so the model knows nothing.
            self._asked_point = self.rng.random(self.problem.d)
        else:
            self._asked_point = self._maximize_bound()
        return self.from_unit(self._asked_point)

    def tell(self, reward: float) -> None:
        self._model.add(self._asked_point, reward)
        self._best_point = self._model.best_point

    def _beta(self) -> float:
        t = self.rounds + 1
        return self._exploration * 2 * math.log(_CANDIDATES * (t * math.pi) ** 2 / (6 * _DELTA))

    def _maximize_bound(self) -> Floats:
        """Return the point of the unit cube with the highest upper confidence bound found."""
        width = math.sqrt(self._beta())
        candidates = self._draw_candidates()
        bounds, _ = self._model.upper_bounds(candidates, width)
        starts = candidates[np.argsort(-bounds)[:_ASCENTS]]

        # The ascent raises the sum of the bounds, so one of them may fall: the starts compete too.
        finalists = np.vstack([starts, self._ascend(starts, width)])
        bounds, _ = self._model.upper_bounds(finalists, width)
        return np.array(finalists[bounds.argmax()])

    def _draw_candidates(self) -> Floats:
        # Far from all data the bound is flat, so half of the candidates lie around the best point.
        half = _CANDIDATES // 2
        shape = half, self.problem.d
        step_sizes = np.geomspace(_SMALLEST_STEP, _LARGEST_STEP, half)
        steps = step_sizes[:, None] * self.rng.standard_normal(shape)
        nearby = np.clip(self._model.best_point + steps, 0, 1)
        anywhere = self.rng.random(shape)
        return np.vstack([anywhere, nearby])

    def _ascend(self, starts: Floats, width: float) -> Floats:
        """Climb the bound from each row of `starts`, all in one call of the optimizer."""

        def cost(flat_points: Floats) -> tuple[float, Floats]:
            bounds, gradients = self._model.upper_bounds(flat_points.reshape(starts.shape), width)
            return -bounds.sum(), -gradients.ravel()

        result = scipy.optimize.minimize(
            cost,
            starts.ravel(),
            jac=True,
            bounds=scipy.optimize.Bounds(0, 1),
            options={"maxiter": _ASCENT_STEPS},
        )
        ends: Floats = result.x.reshape(starts.shape)
        return ends
