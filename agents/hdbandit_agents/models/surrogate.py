"""A Gaussian process over a few coordinates, whose cost does not grow with the data."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.spatial.distance import cdist

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.support.arrays import Floats, Ints


class Data(NamedTuple):
    """Mean rewards at points, and the variances of those means."""

    points: Floats
    means: Floats
    variances: Floats


def spread_out(points: Floats, count: int) -> tuple[Ints, Ints]:
    """Pick up to `count` points far from each other, and give each point its nearest pick."""
    picks, nearest = np.zeros(count, np.int64), np.zeros(len(points), np.int64)
    found = _farthest_first(
        np.ascontiguousarray(points), picks, nearest, np.full(len(points), np.inf)
    )
    return picks[:found], nearest


@kernel
def _farthest_first(points: Floats, picks: Ints, nearest: Ints, distances: Floats) -> int:
    farthest = 0
    for pick in range(len(picks)):
        picks[pick], chosen = farthest, points[farthest]
        largest = 0.0
        for i in range(len(points)):
            distance = squared_distance(points[i], chosen)
            if distance < distances[i]:
                distances[i], nearest[i] = distance, pick
            if distances[i] > largest:
                farthest, largest = i, distances[i]
        if largest == 0:
            return pick + 1
    return len(picks)


def condense(data: Data, focus: Floats, count: int) -> tuple[Data, Floats]:
    """Merge neighbors into at most `count` points, keeping the most detail around `focus`.

    Also returns each group's mean squared distance from its center.
    """
    offsets = data.points - focus
    magnified = offsets / (np.sum(offsets**2, axis=1, keepdims=True) + 1e-12) ** 0.3
    _, group = spread_out(magnified, count)
    weights = 1 / data.variances
    totals = np.bincount(group, weights)

    def averaged(values: Floats) -> Floats:
        return np.bincount(group, weights * values) / totals

    centers = np.column_stack([averaged(column) for column in data.points.T])
    blur = averaged(np.sum((data.points - centers[group]) ** 2, axis=1))
    return Data(centers, averaged(data.means), 1 / totals), blur


class Matern(NamedTuple):
    """A Matérn covariance: order 3/2 for hills, plus some order 1/2 for cusps and ripples."""

    amplitude: float
    length: float
    roughness: float

    @property
    def variance(self) -> float:
        return self.amplitude**2 * (1 + self.roughness**2)

    def at(self, distances: Floats) -> Floats:
        scaled = distances * (math.sqrt(3) / self.length)
        return self.amplitude**2 * (1 + self.roughness**2 + scaled) * np.exp(-scaled)


# For the amplitude, the length and the roughness:
_PRIOR_WIDTHS = 0.2, 0.15, 1.0
_STEPS = 1 + np.diag([0.3, 0.2, 1.0])


class Surrogate:
    """The posterior of a Gaussian process with mean zero."""

    def __init__(self, data: Data, blur: Floats, covariance: Matern) -> None:
        self.data, self._blur, self.covariance = data, blur, covariance
        # A merged group's mean misses the value at its center by about curvature × blur.
        bias = 0.5 * covariance.amplitude * blur / covariance.length**2
        errors = data.variances + bias**2 + 1e-10 * covariance.amplitude**2
        prior = covariance.at(cdist(data.points, data.points)) + np.diag(errors)
        self._root = cholesky(prior, lower=True, check_finite=False)
        self._whitened = self._whiten(data.means)
        self.surprise = float(
            self._whitened @ self._whitened / 2 + np.log(self._root.diagonal()).sum()
        )

    def refined(self, typical: Matern) -> "Surrogate":
        """Step each parameter toward the value that explains the data best.

        Few data say little about them, so a log-normal prior holds them near `typical`.
        """

        def cost(surrogate: Surrogate) -> float:
            deviations = np.log(np.divide(surrogate.covariance, typical)) / _PRIOR_WIDTHS
            return surrogate.surprise + float(deviations @ deviations) / 2

        best = self
        for factors in _STEPS:
            for step in (np.multiply, np.divide):
                covariance = Matern(*step(best.covariance, factors))
                trial = Surrogate(self.data, self._blur, covariance)
                if cost(trial) < cost(best):
                    best = trial
                    break
        return best

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The means, and a factor F: the covariance is the prior's minus FᵀF."""
        explained = self._whiten(self.covariance.at(cdist(self.data.points, points)))
        return self._whitened @ explained, explained

    @cached_property
    def weights(self) -> Floats:
        """Those of the data's covariances in the posterior mean."""
        return self.solve(self.data.means)

    def solve(self, values: Floats) -> Floats:
        """`precision()` · values"""
        solved: Floats = cho_solve((self._root, True), values, check_finite=False)
        return solved

    def precision(self) -> Floats:
        """The inverse of the data's prior covariance, noise included."""
        lower: Floats = lapack.dpotri(self._root, lower=True)[0]
        return lower + lower.T - np.diag(lower.diagonal())

    def _whiten(self, values: Floats) -> Floats:
        whitened: Floats = solve_triangular(self._root, values, lower=True, check_finite=False)
        return whitened
