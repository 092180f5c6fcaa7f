"""What the Bayesian optimizers share: the model, the first points, and failed proposals."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.ask_and_tell import AskAndTell
from hdbandit_agents.models.gaussian_process import MIN_LENGTHSCALE, GaussianProcess
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

MAX_DIMENSION = 2_000
"""Past this, fitting a lengthscale for each coordinate takes too long."""


class BayesianOptimizer(AskAndTell):
    """An optimizer on a `Cube` that models the reward by a Gaussian process.

    A subclass writes `ask` and `tell`. Its `tell` gets NaN for a proposal that was skipped, and
    sets `_best_point`, the point of the unit cube to recommend.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have a `Cube` with d ≤ 2,000, and stochastic rewards.
    seed : int or None
        Fixes `rng`.
    n_initial : int
        How many points an initial design has.
    max_lengthscale : float
        The longest lengthscale that a fit may choose, as a share of the cube's side.
    """

    def __init__(
        self, problem: Problem, seed: int | None, *, n_initial: int, max_lengthscale: float
    ) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube)
        need = f"d ≤ {MAX_DIMENSION:,}, got d={problem.d:,}"
        self.require(problem.d <= MAX_DIMENSION, need, "Auto can play this problem")
        self._n_initial = checks.integer("n_initial", n_initial, high=10_000)
        self._max_lengthscale = checks.real(
            "max_lengthscale", max_lengthscale, above=MIN_LENGTHSCALE, at_most=1e4
        )
        self._best_point = self.unit_start

    def skip(self, action: ArrayLike | None = None) -> None:
        """Abandon a proposal that could not be evaluated.

        The model counts it as the worst reward. It is no round, and the recommendation stays.

        Parameters
        ----------
        action : array_like, optional
            The proposal. By default it is the latest.
        """
        if not self.abandon(action):
            return
        recommended = self._best_point
        self.tell(math.nan)
        self._best_point = recommended

    def recommend(self) -> Floats:
        """Return the point played that has the highest posterior mean."""
        return self.from_unit(self._best_point)

    def _new_model(self, d: int) -> GaussianProcess:
        return GaussianProcess(d, self._max_lengthscale, noisy=self.problem.noise_std != 0)

    def _initial_design(self, d: int, first: Floats | None) -> list[Floats]:
        """Draw a Latin hypercube, to be played from its end. `first` takes one point's place."""
        n = self._n_initial
        # Each axis is cut into n strata, and each of those gets exactly one point.
        strata_in_order = np.tile(np.arange(n), (d, 1))
        strata = self.rng.permuted(strata_in_order, axis=1).T
        points = list((strata + self.rng.random(strata.shape)) / n)
        if first is None:
            return points
        return [*points[1:], first]
