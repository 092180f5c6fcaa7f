"""A box around the best point, which grows with success (Eriksson et al., 2019, appendix D)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.gaussian_process import GaussianProcess
from hdbandit_gym.support.arrays import Floats

MIN_LENGTH = 2.0**-7
"""A region whose side is shorter than this has collapsed."""
MAX_LENGTH = 1.6
"""A region's side grows no further than this."""

_SUCCESSES_TO_GROW = 3
_MIN_IMPROVEMENT = 1e-3  # for a success, in standard deviations of the rewards
_CANDIDATES_PER_DIMENSION = 100
_MAX_CANDIDATES = 5_000
_MOVED_COORDINATES = 20  # In more dimensions, a candidate leaves the center in about this many.


class Incumbent(NamedTuple):
    """The best point of a search.

    Attributes
    ----------
    reward : float
        Its posterior mean, in the rewards' units. It is −∞ while nothing has earned a reward.
    point : ndarray of shape (d,)
        Where it lies in the unit cube.
    """

    reward: float
    point: Floats


class TrustRegion:
    """A local search by Thompson sampling, within a box around the best point.

    A round is a success if its point takes the lead in posterior mean. Three successes in a row
    double the box's side, and `patience` failures in a row halve it.

    Parameters
    ----------
    model : GaussianProcess
        Gets every reward. It may hold rows already.
    design : list of ndarray
        Points of the unit cube to play before the search begins, from the last to the first.
    length : float
        The box's first side, as a share of the cube's.
    patience : int
        How many failures in a row halve the side.

    Attributes
    ----------
    model : GaussianProcess
        As given.
    length : float
        The geometric mean of the box's sides. Each is in proportion to its lengthscale.
    proposal : ndarray of shape (d,)
        The point that `propose` chose last.
    """

    def __init__(
        self, model: GaussianProcess, *, design: list[Floats], length: float, patience: int
    ) -> None:
        self.model = model
        self.length = length
        self.proposal = np.empty(model.d)
        self._design = design
        self._patience = patience
        self._successes = 0
        self._failures = 0

    @property
    def center(self) -> Floats:
        """The best point. Under noise, it is the one with the highest posterior mean."""
        return self.model.best_point

    @property
    def collapsed(self) -> bool:
        """Whether the box has become too small to be worth searching."""
        return self.length < MIN_LENGTH

    def incumbent(self) -> Incumbent:
        """Return the center, with the estimate of its reward."""
        model = self.model
        if not model.has_rewards:
            return Incumbent(-math.inf, self.center)
        return Incumbent(model.in_reward_units(model.means[model.best_row]), self.center)

    def propose(self, rng: np.random.Generator) -> float:
        """Set `proposal` to the best candidate under a function drawn from the posterior.

        Parameters
        ----------
        rng : numpy.random.Generator
            Draws the candidates and the function.

        Returns
        -------
        float
            The reward that was drawn for the proposal. It is infinite until the search has begun,
            so that a new region goes before all others.
        """
        if self._design:
            self.proposal = self._design[-1]
            return math.inf
        if not self.model.has_rewards:
            self.proposal = rng.random(self.model.d)
            return math.inf
        candidates = self._draw_candidates(rng)
        scores = self.model.draw(candidates, rng)
        self.proposal = candidates[scores.argmax()].copy()
        return self.model.in_reward_units(scores.max())

    def tell(self, reward: float) -> None:
        """Learn what `proposal` earned, and resize the box.

        Parameters
        ----------
        reward : float
            It is NaN if the proposal could not be evaluated.
        """
        self.model.add(self.proposal, reward)
        if self._design:
            self._design.pop()
            return
        means = self.model.means
        takes_the_lead = means[-1] > means[:-1].max() + _MIN_IMPROVEMENT
        if takes_the_lead:
            self._count_success()
        else:
            self._count_failure()

    def _draw_candidates(self, rng: np.random.Generator) -> Floats:
        """Draw uniform points of the box, one to a row."""
        d = self.model.d
        center = self.center
        lengthscales = self.model.lengthscales
        geometric_mean = np.exp(np.log(lengthscales).mean())
        half_sides = self.length / 2 * lengthscales / geometric_mean
        low = np.maximum(center - half_sides, 0)
        high = np.minimum(center + half_sides, 1)

        count = min(_CANDIDATES_PER_DIMENSION * d, _MAX_CANDIDATES)
        candidates: Floats = low + (high - low) * rng.random((count, d))
        if d > _MOVED_COORDINATES:
            stays_at_center = rng.random((count, d)) * d > _MOVED_COORDINATES
            np.copyto(candidates, center, where=stays_at_center)
        return candidates

    def _count_success(self) -> None:
        self._failures = 0
        self._successes += 1
        if self._successes == _SUCCESSES_TO_GROW:
            self.length = min(2 * self.length, MAX_LENGTH)
            self._successes = 0

    def _count_failure(self) -> None:
        self._successes = 0
        self._failures += 1
        if self._failures == self._patience:
            self.length /= 2
            self._failures = 0


def usual_patience(d: int) -> int:
    """Return how many failures in a row halve a region of TuRBO's.

    Parameters
    ----------
    d : int
        The region's dimension. With more directions to try, it takes longer to find a good one.
    """
    least_patience = 4
    return max(d, least_patience)
