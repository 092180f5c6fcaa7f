"""Fit the hyperparameters of the concave process: the mode of their posterior, given all rows.

The likelihood is that of the sparse process of Snelson and Ghahramani, Sparse Gaussian Processes
using Pseudo-inputs, NIPS 2005. Its cost is linear in the rows, so hundreds of them can take part in
telling which knobs matter.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy  # It loads `optimize`, which takes a while, on first use.
from scipy.linalg import lapack
from scipy.special import logsumexp, softmax

from hdbandit_agents.models.concave.basis import Basis, Frame, Rows, Scales
from hdbandit_gym.support.arrays import Floats

_N_SCALES = len(Scales._fields)
_NOISE = Scales._fields.index("noise") - _N_SCALES  # its place, from the end of the parameters
_IN_UNITS_OF_SCORES = [Scales._fields.index(name) - _N_SCALES for name in ("curvature", "misfit")]
_LARGEST_LOG = 14.0  # No scale leaves the range that this gives.
_IMPOSSIBLE = 1e9  # The cost of hyperparameters whose matrix cannot be factored

_DEGREES = 8  # of Student's prior on the relevances
_LEAP_SHARE = 0.4  # A leap gives one knob this much relevance, over that of all knobs before.
_GRID = 2.0**-10  # Results are rounded to it, so that the last bits of BLAS do not add up.


class Prior(NamedTuple):
    """The prior of the hyperparameters.

    Attributes
    ----------
    medians : Scales
        Each scale is log-normal around these.
    log_stds : Scales
        The standard deviations of their logarithms.
    relevance_std : float
        The width of Student's prior on a knob's *relevance*: the logarithm of its share, up to a
        constant. Its heavy tails let a few knobs matter far more than the others.
    """

    medians: Scales
    log_stds: Scales
    relevance_std: float

    def mode(self, d: int) -> Floats:
        """Return the likeliest parameters: d relevances, and then the logarithms of the scales.

        Parameters
        ----------
        d : int
            The number of coordinates.
        """
        return np.append(np.zeros(d), np.log(self.medians))


def shares_of(parameters: Floats) -> Floats:
    """Return each coordinate's share of the curvature and of the metric.

    Parameters
    ----------
    parameters : ndarray
        As from `Prior.mode`.
    """
    shares: Floats = softmax(parameters[:-_N_SCALES])
    return shares


def basis_of(parameters: Floats, frame: Frame) -> Basis:
    """Return the features for some parameters.

    Parameters
    ----------
    parameters : ndarray
        As from `Prior.mode`.
    frame : Frame
        The inducing points, and the like.
    """
    log_scales = parameters[-_N_SCALES:].clip(-_LARGEST_LOG, _LARGEST_LOG)
    return Basis(shares_of(parameters), Scales(*np.exp(log_scales).tolist()), frame)


def rescaled(parameters: Floats, factor: float) -> Floats:
    """Return the parameters that say the same, once all scores are multiplied by a factor.

    Parameters
    ----------
    parameters : ndarray
        As from `Prior.mode`.
    factor : float
        It must be positive.
    """
    moved = parameters.copy()
    moved[[*_IN_UNITS_OF_SCORES, _NOISE]] += math.log(factor)
    return moved


def fit(start: Floats, rows: Rows, frame: Frame, prior: Prior, steps: int, leaps: int) -> Floats:
    """Return parameters that explain the rows better.

    Parameters
    ----------
    start : ndarray
        The parameters so far, as from `Prior.mode`.
    rows : Rows
        What to explain.
    frame : Frame
        The inducing points, and the like.
    prior : Prior
        That of the parameters.
    steps : int
        How many steps of L-BFGS to take.
    leaps : int
        How many knobs may then leap to a large share. Among many knobs, one's share is so small
        that its gradient is too weak to lift it.
    """
    # The noise is known far better than the rest. In these units, all are about as sure.
    units = np.ones(len(start))
    units[-_N_SCALES:] = np.minimum(2 * np.array(prior.log_stds), 1)
    units[_NOISE] = 2 / math.sqrt(len(rows.scores))
    latest: list[Likelihood] = []

    def cost_and_gradient(scaled: Floats) -> tuple[float, Floats]:
        parameters = scaled * units
        latest[:] = [Likelihood(basis_of(parameters, frame), rows)]
        prior_cost, by_prior = _penalty(parameters, prior)
        return latest[0].cost + prior_cost, (latest[0].gradient() + by_prior) * units

    options = {"maxiter": steps, "maxfun": steps + 2}
    result = scipy.optimize.minimize(
        cost_and_gradient, start / units, jac=True, method="L-BFGS-B", options=options
    )
    best: Floats = result.x * units
    least_cost = result.fun

    for knob in latest[0].most_promising()[:leaps]:
        leapt = best.copy()
        leapt[knob] = logsumexp(best[:-_N_SCALES]) + math.log(_LEAP_SHARE)
        its_cost = cost(leapt, rows, frame, prior)
        if its_cost >= least_cost:
            break
        best = leapt
        least_cost = its_cost
    return np.round(best / _GRID) * _GRID


def cost(parameters: Floats, rows: Rows, frame: Frame, prior: Prior) -> float:
    """Return what `fit` lowers: minus the logarithm of the posterior density, less a constant.

    Parameters
    ----------
    parameters : ndarray
        As from `Prior.mode`.
    rows, frame, prior : Rows, Frame, Prior
        As for `fit`.
    """
    return Likelihood(basis_of(parameters, frame), rows).cost + _penalty(parameters, prior)[0]


def promise(columns: Floats, residuals: Floats) -> Floats:
    """Return how much each column goes with some residuals, as a cheap guide to what to fit.

    It compares their changes from row to row, in which a drift cancels.

    Parameters
    ----------
    columns : ndarray of shape (n, d)
        Inputs that a model lacks, oldest row first.
    residuals : ndarray of shape (n,)
        What that model leaves unexplained.
    """
    changes = np.diff(columns, axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", changes, changes))
    projections: Floats = np.abs(np.diff(residuals) @ changes) / np.where(lengths > 0, lengths, 1)
    return projections


def _penalty(parameters: Floats, prior: Prior) -> tuple[float, Floats]:
    """Return minus the logarithm of the prior density, and its gradient."""
    relevances = parameters[:-_N_SCALES]
    width = _DEGREES * prior.relevance_std**2
    deviations = (parameters[-_N_SCALES:] - np.log(prior.medians)) / prior.log_stds
    doubled = (_DEGREES + 1) * np.log1p(relevances**2 / width).sum() + deviations @ deviations
    by_relevances = (_DEGREES + 1) * relevances / (width + relevances**2)
    return doubled / 2, np.append(by_relevances, deviations / prior.log_stds)


class Likelihood:
    """The marginal likelihood of some rows.

    Each `by_…` below is the derivative of the cost by that thing, or for a hyperparameter by its
    logarithm.

    Parameters
    ----------
    basis : Basis
        The features.
    rows : Rows
        The observations.

    Attributes
    ----------
    cost : float
        Minus the logarithm of the likelihood, less a constant.
    """

    def __init__(self, basis: Basis, rows: Rows) -> None:
        self._basis = basis
        self._rows = rows
        self._expansion = basis.expand(rows.offsets, rows.times)
        self._noise, self._misfit = basis.noise_variances(rows)
        self._stds = np.sqrt(self._noise + self._misfit + self._expansion.left_out)
        self._by_shares = np.zeros(len(basis.shares))

        # With each row divided by its noise, this is ridge regression with a penalty of 1.
        self._design = self._expansion.features / self._stds[:, None]
        targets = (rows.scores - self._expansion.prior_means) / self._stds
        precision = self._design.T @ self._design + np.eye(self._design.shape[1])
        self._root, self._is_singular = lapack.dpotrf(precision, lower=True, clean=True)
        if self._is_singular:
            self.cost = _IMPOSSIBLE
            return
        self._weights, _ = lapack.dpotrs(self._root, targets @ self._design, lower=True)
        self._residuals = targets - self._design @ self._weights
        squares = self._residuals @ self._residuals + self._weights @ self._weights
        half_log_determinant = np.log(self._root.diagonal()).sum() + np.log(self._stds).sum()
        self.cost = float(squares / 2 + half_log_determinant)

    def gradient(self) -> Floats:
        """Return the gradient of the cost by the parameters of `basis_of`."""
        basis = self._basis
        if self._is_singular:
            return np.zeros(len(basis.shares) + _N_SCALES)
        lower_triangle, _ = lapack.dpotri(self._root, lower=True)
        covariance = lower_triangle + np.tril(lower_triangle, -1).T
        gains = self._design @ covariance
        leverages = np.einsum("ij,ij->i", gains, self._design)
        by_variances = (1 - leverages - self._residuals**2) / (2 * self._stds**2)
        by_feature_scales = 1 - covariance.diagonal() - self._weights**2

        by_slope_stds = by_feature_scales[basis.slopes]
        by_bowl = (self._residuals / self._stds) @ self._rows.offsets**2 * basis.curvatures
        by_curvatures = by_bowl + by_slope_stds
        by_metric = self._by_metric(gains[:, basis.matern], by_variances)
        by_left_out = 2 * by_variances @ self._expansion.left_out
        by_amplitude = by_feature_scales[basis.matern].sum() + by_left_out
        by_drift = by_feature_scales[basis.level][1:].sum()
        by_scales = Scales(
            curvature=by_curvatures.sum() + by_amplitude,
            distance=by_slope_stds.sum(),
            roughness=by_amplitude,
            sharpness=by_metric.sum(),
            noise=float(2 * by_variances @ self._noise + by_drift),
            drift=by_drift,
            misfit=float(2 * by_variances @ self._misfit),
        )
        self._by_shares = by_curvatures + by_metric
        by_relevances = self._by_shares - basis.shares * self._by_shares.sum()
        return np.append(by_relevances, by_scales)

    def most_promising(self) -> list[int]:
        """After `gradient`, return the knobs of small share, those first that most want more."""
        shares = self._basis.shares
        order = np.argsort(self._by_shares / np.maximum(shares, np.finfo(float).eps))
        return [knob for knob in order.tolist() if shares[knob] < _LEAP_SHARE / 2]

    def _by_metric(self, gains: Floats, by_variances: Floats) -> Floats:
        """Follow the chain from the Matérn features, through the distances, to each coordinate."""
        basis = self._basis
        features = self._expansion.features[:, basis.matern]
        by_features = gains - np.outer(self._residuals, self._weights[basis.matern])
        by_features /= self._stds[:, None]
        by_features -= 2 * by_variances[:, None] * features  # What they explain is not left out.

        by_correlations = by_features @ (basis.amplitude * basis.whitener)
        by_inducing = basis.whitener.T @ (features.T @ by_features) @ basis.whitener / -2
        points = self._rows.offsets * basis.stretch
        by_distances = by_correlations * self._expansion.kernel_slopes
        of_rows = _weighted_squares(by_distances, points, basis.stretched)
        by_distances = by_inducing * basis.inducing_slopes
        return of_rows + _weighted_squares(by_distances, basis.stretched, basis.stretched)


def _weighted_squares(weights: Floats, points: Floats, others: Floats) -> Floats:
    """Return the sum of weights[i, j] · (points[i] − others[j])², for each coordinate."""
    squares = weights.sum(axis=1) @ points**2 + weights.sum(axis=0) @ others**2
    sums: Floats = squares - 2 * np.sum((weights.T @ points) * others, axis=0)
    return sums
