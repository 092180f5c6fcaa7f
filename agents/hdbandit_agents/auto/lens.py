"""Which few knobs, or which few directions, explain the rewards far from the center."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from hdbandit_agents.parts.surrogate import Data, Matern, Surrogate
from hdbandit_gym.support.arrays import Floats, Ints

_KNOB_COUNTS = 1, 2, 3, 4, 6, 12, 64
_DIRECTION_COUNTS = 1, 2, 3
_LENGTHS = 0.08, 0.14, 0.25, 0.45, 0.8, 1.4
_USUAL_LENGTH = 0.25
_MISFITS = 0.02, 0.15, 0.4, 0.8
_ROUGHNESS = 0.2
_CHARGE = 0.25  # in nats. A wrong view only misleads scouts, so this is far below Akaike's 1.


class Rows(NamedTuple):
    """Scores at points, with the variance of their noise, and the rounds behind each."""

    points: Floats
    scores: Floats
    variances: Floats
    counts: Floats


class Lens(NamedTuple):
    """The hyperparameters of a Gaussian process on scores of unit spread."""

    knobs: Ints
    directions: Floats | None = None
    """Orthonormal rows that combine the knobs, or None to take each as it is."""
    length: float = _USUAL_LENGTH
    """For each √dimension of the view."""
    misfit: float = 0.15
    """The spread that the view leaves unexplained."""

    def view(self, points: Floats) -> Floats:
        seen = points[:, self.knobs]
        return seen if self.directions is None else seen @ self.directions.T

    def fitted(self, rows: Rows) -> Surrogate:
        seen = self.view(rows.points)
        data = Data(seen, rows.scores, rows.variances + self.misfit**2 / rows.counts)
        covariance = Matern(1.0, self.length * math.sqrt(seen.shape[1]), _ROUGHNESS)
        return Surrogate(data, np.zeros(len(seen)), covariance)

    def refocused(self, rows: Rows, ranking: Ints) -> "Lens":
        """Choose the view, the length and the misfit in turn. `ranking` has likely knobs first."""

        def cost(lens: Lens) -> float:
            # Directions were fitted to these very rows, so each entry is charged for.
            entries = 0 if lens.directions is None else lens.directions.size
            prior = 1.5 * math.log(lens.length / _USUAL_LENGTH) ** 2
            return lens.fitted(rows).surprise + prior + _CHARGE * entries

        counts = sorted({min(count, len(ranking)) for count in _KNOB_COUNTS})
        views = [self._replace(knobs=ranking[:count], directions=None) for count in counts]
        widest = views[-1]
        if len(rows.scores) > len(widest.knobs) > max(_DIRECTION_COUNTS):
            axes = _steepest_directions(widest.view(rows.points), rows)
            views += [widest._replace(directions=axes[:count]) for count in _DIRECTION_COUNTS]
        best = min(views, key=cost)
        best = min((best._replace(length=length) for length in _LENGTHS), key=cost)
        return min((best._replace(misfit=misfit) for misfit in _MISFITS), key=cost)


def _steepest_directions(points: Floats, rows: Rows) -> Floats:
    """The principal axes of a kernel fit's gradients, steepest first.

    Each fit measures distance by the gradients of the one before, which sharpens the axes.
    """
    metric = np.eye(points.shape[1])
    for _ in range(4):
        seen = points @ metric.T
        distances = cdist(seen, seen)
        distances *= 2 / (distances.mean() or 1)
        covariance = (1 + distances) * np.exp(-distances) + np.diag(rows.variances + 0.05)
        pulls = np.exp(-distances) * solve(covariance, rows.scores, assume_a="pos")
        gradients = (pulls @ seen - pulls.sum(axis=1, keepdims=True) * seen) @ metric
        _, slopes, axes = np.linalg.svd(gradients, full_matrices=False)
        metric = axes * (slopes[:, None] / (slopes[0] or 1)) ** 0.75
    return np.asarray(axes)
