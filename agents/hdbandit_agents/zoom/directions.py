"""Fit a ridge function g(Bx) to all the data, and decide how many directions B needs.

The basis B has k orthonormal rows, and u = Bx are a point's coordinates within the subspace. For a
given B, the profile g is a linear least-squares fit. B itself is turned by Gauss–Newton steps.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial.distance import cdist

from hdbandit_agents.models.surrogate import Data, spread_out
from hdbandit_agents.zoom.constants import subspace as tuned
from hdbandit_gym.support.arrays import Floats

# The last two features of a profile. Its bumps come first, and then the k entries of u.
_CONSTANT = -2
_SQUARED_DISTANCE = -1

# The most Gauss–Newton steps, by what the fit is for.
_STEPS_TO_REFIT = 3
_STEPS_TO_ADJUST = 1  # after rows were held out, or a direction was dropped
_STEPS_TO_TRY_DIRECTION = 2
_STEPS_TO_SETTLE_DIRECTION = 6

_STEP_LENGTHS = (1.0, 0.3)  # A step that does not help is tried again, shorter.
_CG_TOLERANCE = 0.05  # A rough step will do, as the next one corrects it.
_MOST_CG_ITERATIONS = 15

_LEAST_BUMPS = 2
_LEAST_WIDTH = 1e-9  # It keeps the bumps defined where every point is a center.
_JITTER = 1e-12  # Of the trace. It keeps the normal equations positive definite.
_LEAST_FREE_SHARE = 0.25  # Of the rows, that count as degrees of freedom of the residuals.
_LEAST_HELD_OUT_GAIN = 1e-9  # Less is rounding.
_TINY = 1e-300  # It keeps a divisor from being zero.


class Profile(NamedTuple):
    """The features of g: Gaussian bumps, a plane, and the squared distance from the subspace.

    It may be crude, since its errors do not depend on the random moves from which B is learned.

    Attributes
    ----------
    centers : ndarray of shape (n_bumps, k)
        The centers of the bumps, within the subspace.
    width : float
        The standard deviation of every bump.
    """

    centers: Floats
    width: float

    @classmethod
    def covering(cls, u: Floats) -> "Profile":
        """Return a profile whose bumps are spread over the data.

        Parameters
        ----------
        u : ndarray of shape (n, k)
            The data's coordinates within the subspace.
        """
        n, k = u.shape
        if k == 0:
            return cls(centers=u[:0], width=1.0)
        wanted = tuned.BUMPS * 2 ** (k - 1)
        supported_by_data = _LEAST_BUMPS + n // tuned.ROWS_PER_BUMP
        picks, nearest = spread_out(u, min(wanted, tuned.MOST_BUMPS, supported_by_data))
        centers = u[picks]
        spacing = np.linalg.norm(u - centers[nearest], axis=1).max()
        return cls(centers=centers, width=tuned.BUMP_WIDTH * spacing + _LEAST_WIDTH)

    def features(self, u: Floats, squared_distances: Floats) -> Floats:
        """Return the features of some points, in an array of shape (n, n_bumps + k + 2).

        Parameters
        ----------
        u : ndarray of shape (n, k)
            Their coordinates within the subspace.
        squared_distances : ndarray of shape (n,)
            Their squared distances from it.
        """
        bumps = np.exp(cdist(u, self.centers, "sqeuclidean") / (-2 * self.width**2))
        return np.column_stack([bumps, u, np.ones(len(u)), squared_distances])

    def gradients(self, u: Floats, features: Floats, coefficients: Floats) -> Floats:
        """Return the derivative of g by u at some points, in an array of shape (n, k).

        Parameters
        ----------
        u : ndarray of shape (n, k)
            Their coordinates within the subspace.
        features : ndarray of shape (n, n_bumps + k + 2)
            What `features` gives for them.
        coefficients : ndarray of shape (n_bumps + k + 2,)
            The weight of each feature in g.
        """
        n_bumps = len(self.centers)
        bumps = features[:, :n_bumps] * coefficients[:n_bumps]
        toward_centers = bumps @ self.centers - u * bumps.sum(axis=1, keepdims=True)
        plane = coefficients[n_bumps:_CONSTANT]
        # The squared distance is ‖x‖² − ‖u‖², and so depends on u too.
        from_other_features = plane - 2 * coefficients[_SQUARED_DISTANCE] * u
        return np.asarray(toward_centers / self.width**2 + from_other_features)


class RidgeFunctionFit:
    """The weighted least-squares g for a given B. Its methods return fits with other bases.

    Parameters
    ----------
    data : Data
        The n points with all d coordinates, and their rewards in standard units.
    weights : ndarray of shape (n,)
        The weight of each row. A row of weight 0 is only predicted.
    basis : ndarray of shape (k, d)
        B, with orthonormal rows. It may have none.
    profile : Profile, optional
        The features of g. By default they are spread over the data.

    Attributes
    ----------
    data : Data
        As given.
    basis : ndarray of shape (k, d)
        As given.
    residuals : ndarray of shape (n,)
        Each row's mean reward, less the fitted one.
    loss : float
        The weighted sum of the squared residuals.
    """

    def __init__(
        self, data: Data, weights: Floats, basis: Floats, profile: Profile | None = None
    ) -> None:
        self.data = data
        self.basis = basis
        self._weights = weights
        self._u = data.points @ basis.T
        self._profile = Profile.covering(self._u) if profile is None else profile
        squared_norms = np.einsum("ij,ij->i", data.points, data.points)
        self._squared_distances = squared_norms - np.sum(self._u**2, axis=1)
        self._features = self._profile.features(self._u, self._squared_distances)

        weighted_features = self._features.T * weights
        gram = weighted_features @ self._features
        shrinkage = tuned.SHRINKAGE + _JITTER * np.trace(gram)
        self._cholesky = cho_factor(gram + shrinkage * np.eye(len(gram)))
        self._coefficients = cho_solve(self._cholesky, weighted_features @ data.means)
        self.residuals = data.means - self._features @ self._coefficients
        self.loss = float(weights @ self.residuals**2)

    @property
    def move_costs(self) -> Floats:
        """What each row is estimated to have lost by leaving the subspace."""
        return np.asarray(-self._coefficients[_SQUARED_DISTANCE] * self._squared_distances)

    @property
    def misfit(self) -> float:
        """The variance of the residuals beyond their noise."""
        n_parameters = self.basis.size + len(self._profile.centers)
        free_share = max(1 - n_parameters / len(self.residuals), _LEAST_FREE_SHARE)
        unbiased_squares = self.residuals**2 / free_share
        excess = np.average(unbiased_squares - self.data.variances, weights=self._weights)
        return max(float(excess), 0.0)

    def improved(self, steps: int) -> "RidgeFunctionFit":
        """Return the fit after B has been turned by Gauss–Newton steps, for as long as they help.

        Parameters
        ----------
        steps : int
            The most steps to take.
        """
        k, d = self.basis.shape
        if k in (0, d):  # There is only one such subspace.
            return self
        least_gain = 1 + tuned.LEAST_GAIN * self.basis.size
        fit = self
        for _ in range(steps):
            loss_before = fit.loss
            fit = fit._after_step()
            if loss_before - fit.loss < least_gain:
                break
        return fit

    def extended(self) -> "RidgeFunctionFit":
        """Return a fit with one more direction: that in which the residuals slope or curve most."""
        outside = self._outside(self.data.points)
        weighted_residuals = self._weights * self.residuals
        steepest = weighted_residuals @ outside

        # The principal Hessian direction, less the curvature that all directions share.
        curvature = (outside.T * weighted_residuals) @ outside
        projector = self._outside(np.eye(len(curvature)))
        shared_curvature = projector * np.trace(curvature) / np.trace(projector)
        values, vectors = eigh(curvature - shared_curvature)
        most_curved = vectors[:, np.argmax(np.abs(values))]

        fits = []
        for direction in (steepest, most_curved):
            columns, _ = np.linalg.qr(np.vstack([self.basis, direction]).T)
            fit = RidgeFunctionFit(self.data, self._weights, columns.T)
            fits.append(fit.improved(_STEPS_TO_TRY_DIRECTION))
        better = min(fits, key=lambda fit: fit.loss)
        return better.improved(_STEPS_TO_SETTLE_DIRECTION)

    def without_weakest(self) -> tuple["RidgeFunctionFit", float]:
        """Drop the direction along which g changes least.

        Returns
        -------
        fit : RidgeFunctionFit
            The fit without that direction.
        strength : float
            Its mean squared slope, as a share of the strongest direction's.
        """
        gradients = self._gradients()
        strengths, axes = np.linalg.eigh((gradients.T * self._weights) @ gradients)  # weakest first
        fit = RidgeFunctionFit(self.data, self._weights, axes[:, 1:].T @ self.basis)
        return fit.improved(_STEPS_TO_ADJUST), strengths[0] / (strengths[-1] + _TINY)

    def _after_step(self) -> "RidgeFunctionFit":
        """Return the fit after one Gauss–Newton step, or this one if no length of it helps."""
        step = self._gauss_newton_step()
        for length in _STEP_LENGTHS:
            left, _, right = np.linalg.svd(self.basis + length * step, full_matrices=False)
            nearest_orthonormal = left @ right
            fit = RidgeFunctionFit(self.data, self._weights, nearest_orthonormal, self._profile)
            if fit.loss < self.loss:
                return fit
        return self

    def _gauss_newton_step(self) -> Floats:
        """Return a change of B. Conjugate gradients need no Jacobian, so this is linear in d."""
        k, d = self.basis.shape
        points = self.data.points
        gradients = self._gradients()
        weighted_gradients = gradients.T * self._weights
        damping = d  # the precision of a random unit vector's entries

        def times_hessian(flat_step: Floats) -> Floats:
            step = flat_step.reshape(k, d)
            change = np.sum(gradients * (points @ step.T), axis=1)  # of each fitted reward
            # g is refitted after the step, and absorbs what it can of the change.
            absorbed = cho_solve(self._cholesky, (self._weights * change) @ self._features)
            change -= self._features @ absorbed
            product = self._outside((weighted_gradients * change) @ points)
            return np.ravel(product + damping * step)

        # The Hessian is this for each of the d columns, if the moves go all ways alike.
        rough_hessian = (weighted_gradients * self._squared_distances / (d - k)) @ gradients
        rough_inverse = np.linalg.inv(rough_hessian + damping * np.eye(k))

        def precondition(flat_step: Floats) -> Floats:
            return np.ravel(rough_inverse @ flat_step.reshape(k, d))

        descent = self._outside((weighted_gradients * self.residuals) @ points)
        shape = (k * d, k * d)
        solution, _ = cg(
            LinearOperator(shape, times_hessian, dtype=float),
            descent.ravel(),
            M=LinearOperator(shape, precondition, dtype=float),
            rtol=_CG_TOLERANCE,
            maxiter=_MOST_CG_ITERATIONS,
        )
        return np.reshape(solution, (k, d))

    def _gradients(self) -> Floats:
        return self._profile.gradients(self._u, self._features, self._coefficients)

    def _outside(self, rows: Floats) -> Floats:
        """Return the part of each row that is at right angles to the subspace."""
        return rows - rows @ self.basis.T @ self.basis


def fit_ridge_function(
    data: Data, basis: Floats, *, misfit: float, most_directions: int
) -> RidgeFunctionFit:
    """Refit g(Bx), and add, drop or exchange directions as held-out rows call for it.

    Parameters
    ----------
    data : Data
        The points with all d coordinates, and their rewards in standard units.
    basis : ndarray of shape (k, d)
        The B to start from.
    misfit : float
        That of the last fit. It keeps the most precise rows from dominating.
    most_directions : int
        The most rows that B may have.
    """
    weights = 1 / (data.variances + misfit + tuned.LEAST_MISFIT)
    fit = RidgeFunctionFit(data, weights, basis).improved(_STEPS_TO_REFIT)

    is_held_out = np.arange(len(weights)) % tuned.HELD_OUT_EVERY == 1
    held_out_weights = np.where(is_held_out, weights, 0.0)
    training_weights = np.where(is_held_out, 0.0, weights)
    training_fit = RidgeFunctionFit(data, training_weights, fit.basis).improved(_STEPS_TO_ADJUST)
    revised = _revise_directions(training_fit, held_out_weights, most_directions)
    if revised is training_fit:
        return fit
    return RidgeFunctionFit(data, weights, revised.basis).improved(_STEPS_TO_REFIT)


def _revise_directions(
    fit: RidgeFunctionFit, held_out_weights: Floats, most_directions: int
) -> RidgeFunctionFit:
    """Return a fit with other directions that predicts the held-out rows better, or else this one.

    A missing direction costs far more than a spurious one, so little evidence admits one.
    """

    def beats(new: RidgeFunctionFit, old: RidgeFunctionFit, standard_errors: float) -> bool:
        all_gains = held_out_weights * (old.residuals**2 - new.residuals**2)
        gains = all_gains[held_out_weights > 0]
        needed = standard_errors * gains.std() / math.sqrt(len(gains)) + _LEAST_HELD_OUT_GAIN
        return bool(gains.mean() > needed)

    k, d = fit.basis.shape
    if k > 0:
        reduced, strength = fit.without_weakest()
        if k == most_directions and k < d:
            exchanged = reduced.extended()
            if beats(exchanged, fit, tuned.EVIDENCE_TO_EXCHANGE):
                return exchanged
        # Held-out rows crowd around the leader, and there they cannot show a direction's worth.
        may_drop = k == 1 or strength < tuned.WEAK_DIRECTION
        if may_drop and beats(reduced, fit, standard_errors=0):
            return reduced

    while len(fit.basis) < most_directions:
        extended = fit.extended()
        evidence = tuned.EVIDENCE_TO_ADD if len(fit.basis) > 0 else 0
        if not beats(extended, fit, evidence):
            break
        fit = extended
    return fit
