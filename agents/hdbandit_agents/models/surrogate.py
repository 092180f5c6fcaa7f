"""A Gaussian process over a few coordinates, and a way to merge data so that it stays cheap."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.spatial.distance import cdist

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.support.arrays import Floats, Ints

_MAGNIFICATION = 0.3  # A point at the distance r from the focus is moved to r^(1 − 2 · this).
_LEAST_SQUARED_DISTANCE = 1e-12  # It keeps the focus itself from giving 0 / 0.
_JITTER = 1e-10  # Of the squared amplitude. It keeps a covariance matrix positive definite.

# For the amplitude, the length and the roughness of a Matern, in that order:
_PRIOR_WIDTHS = (0.2, 0.15, 1.0)  # The standard deviation of the prior on its logarithm.
_STEP_SHARES = (0.3, 0.2, 1.0)  # The share by which one step up raises it.


class Data(NamedTuple):
    """Mean rewards at some points.

    Attributes
    ----------
    points : ndarray of shape (n, k)
        Where the rewards were earned.
    means : ndarray of shape (n,)
        The mean reward at each point.
    variances : ndarray of shape (n,)
        The variance of each of those means.
    """

    points: Floats
    means: Floats
    variances: Floats


def spread_out(points: Floats, count: int) -> tuple[Ints, Ints]:
    """Pick points that are far from each other: the first, and then always the farthest one left.

    Parameters
    ----------
    points : ndarray of shape (n, k)
        The points to pick from.
    count : int
        How many to pick. It picks fewer if there are fewer distinct points.

    Returns
    -------
    picks : ndarray of shape (n_picks,)
        The rows that were picked.
    nearest : ndarray of shape (n,)
        The nearest pick to each point, as an index into `picks`.
    """
    picks = np.zeros(count, np.int64)
    nearest = np.zeros(len(points), np.int64)
    squared_distances = np.full(len(points), np.inf)
    n_picks = _farthest_first(np.ascontiguousarray(points), picks, nearest, squared_distances)
    return picks[:n_picks], nearest


@kernel
def _farthest_first(points: Floats, picks: Ints, nearest: Ints, squared_distances: Floats) -> int:
    """Write the picks, each point's nearest one and its distance. Return the number of picks."""
    farthest = 0
    for pick in range(len(picks)):
        picks[pick] = farthest
        picked_point = points[farthest]
        largest = 0.0
        for i in range(len(points)):
            to_pick = squared_distance(points[i], picked_point)
            if to_pick < squared_distances[i]:
                squared_distances[i] = to_pick
                nearest[i] = pick
            if squared_distances[i] > largest:
                farthest = i
                largest = squared_distances[i]
        if largest == 0:  # Every point coincides with a pick.
            return pick + 1
    return len(picks)


def magnified(offsets: Floats) -> Floats:
    """Stretch space around a focus, so that points spread evenly in it crowd around the focus.

    Parameters
    ----------
    offsets : ndarray of shape (n, d)
        The points less the focus.
    """
    squared_distances = np.sum(offsets**2, axis=1, keepdims=True) + _LEAST_SQUARED_DISTANCE
    stretched: Floats = offsets / squared_distances**_MAGNIFICATION
    return stretched


def condense(data: Data, focus: Floats, count: int) -> tuple[Data, Floats]:
    """Merge neighbors into groups, which are smallest around a focus.

    Parameters
    ----------
    data : Data
        The rows to merge.
    focus : ndarray of shape (k,)
        Where the most detail is kept.
    count : int
        The most groups that there may be.

    Returns
    -------
    groups : Data
        A row for each group. It averages the group's rows, weighted by their precision.
    blur : ndarray of shape (n_groups,)
        The mean squared distance of each group's points from their center.
    """
    _, group = spread_out(magnified(data.points - focus), count)

    precisions = 1 / data.variances
    group_precisions = np.bincount(group, precisions)

    def group_means(values: Floats) -> Floats:
        return np.bincount(group, precisions * values) / group_precisions

    centers = np.column_stack([group_means(column) for column in data.points.T])
    blur = group_means(np.sum((data.points - centers[group]) ** 2, axis=1))
    groups = Data(points=centers, means=group_means(data.means), variances=1 / group_precisions)
    return groups, blur


class Matern(NamedTuple):
    """A Matérn covariance: order 3/2 for hills, plus some order 1/2 for cusps and ripples.

    Attributes
    ----------
    amplitude : float
        The standard deviation of the part of order 3/2.
    length : float
        The length scale, in the points' units.
    roughness : float
        The standard deviation of the part of order 1/2, as a share of the amplitude.
    """

    amplitude: float
    length: float
    roughness: float

    @property
    def variance(self) -> float:
        """The prior variance at any point."""
        return self.amplitude**2 * (1 + self.roughness**2)

    def at(self, distances: Floats) -> Floats:
        """Return the covariances of pairs of points.

        Parameters
        ----------
        distances : ndarray
            The distance within each pair.
        """
        scaled = distances * (math.sqrt(3) / self.length)
        return self.amplitude**2 * (1 + self.roughness**2 + scaled) * np.exp(-scaled)


class Surrogate:
    """The posterior of a Gaussian process with mean zero.

    Parameters
    ----------
    data : Data
        The n rows that it is conditioned on.
    blur : ndarray of shape (n,)
        What `condense` returns with merged rows. It is zero for a row that is a single point.
    covariance : Matern
        The prior.

    Attributes
    ----------
    data : Data
        As given.
    covariance : Matern
        As given.
    negative_log_likelihood : float
        The negative log marginal likelihood of the data, less a constant. A better prior has less.
    """

    def __init__(self, data: Data, blur: Floats, covariance: Matern) -> None:
        self.data = data
        self.covariance = covariance
        self._blur = blur

        # A merged group's mean misses the value at its center by about curvature × blur.
        bias = 0.5 * covariance.amplitude * blur / covariance.length**2
        error_variances = data.variances + bias**2 + _JITTER * covariance.amplitude**2
        prior = covariance.at(cdist(data.points, data.points)) + np.diag(error_variances)
        self._cholesky = cholesky(prior, lower=True, check_finite=False)
        self._whitened_means = self._whiten(data.means)

        half_log_determinant = np.log(self._cholesky.diagonal()).sum()
        misfit = self._whitened_means @ self._whitened_means / 2
        self.negative_log_likelihood = float(misfit + half_log_determinant)

    def refined(self, typical: Matern) -> "Surrogate":
        """Return a posterior for which each parameter of the prior has taken a step, if that helps.

        Parameters
        ----------
        typical : Matern
            Few data say little about the parameters, so a log-normal prior holds them near these.
        """

        def cost(surrogate: Surrogate) -> float:
            deviations = np.log(np.divide(surrogate.covariance, typical)) / _PRIOR_WIDTHS
            return surrogate.negative_log_likelihood + float(deviations @ deviations) / 2

        best = self
        for factors in 1 + np.diag(_STEP_SHARES):  # Each row changes one parameter.
            stepped_up = np.multiply(best.covariance, factors)
            stepped_down = np.divide(best.covariance, factors)
            for parameters in (stepped_up, stepped_down):
                candidate = Surrogate(self.data, self._blur, Matern._make(parameters))
                if cost(candidate) < cost(best):
                    best = candidate
                    break
        return best

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the joint posterior at some points.

        Parameters
        ----------
        points : ndarray of shape (m, k)
            Where to predict.

        Returns
        -------
        means : ndarray of shape (m,)
            The posterior means.
        explained : ndarray of shape (n, m)
            A factor F, such that the posterior covariance is the prior's minus FᵀF.
        """
        shared = self.covariance.at(cdist(self.data.points, points))
        explained = self._whiten(shared)
        return self._whitened_means @ explained, explained

    @cached_property
    def weights(self) -> Floats:
        """The posterior mean at a point is these times its covariances with the data's points."""
        return self.solve(self.data.means)

    def solve(self, values: Floats) -> Floats:
        """Return `precision() @ values`, without forming the inverse.

        Parameters
        ----------
        values : ndarray of shape (n,) or (n, m)
            It has a row for each row of the data.
        """
        solved: Floats = cho_solve((self._cholesky, True), values, check_finite=False)
        return solved

    def precision(self) -> Floats:
        """Return the inverse of the data's prior covariance, noise included."""
        lower_triangle: Floats = lapack.dpotri(self._cholesky, lower=True)[0]
        return lower_triangle + lower_triangle.T - np.diag(lower_triangle.diagonal())

    def _whiten(self, values: Floats) -> Floats:
        whitened: Floats = solve_triangular(self._cholesky, values, lower=True, check_finite=False)
        return whitened
