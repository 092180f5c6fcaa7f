"""Fit a ridge function g(Bx) to all the data, and decide how many directions B needs."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial.distance import cdist

from hdbandit_agents.models.surrogate import Data, spread_out
from hdbandit_agents.zoom.constants import subspace as tuned
from hdbandit_gym.support.arrays import Floats


class Profile(NamedTuple):
    """g: Gaussian bumps and a plane, and a term in the squared distance from the subspace.

    It may be crude, since its errors do not depend on the random moves from which B is learned.
    """

    centers: Floats
    width: float

    @classmethod
    def covering(cls, u: Floats) -> "Profile":
        k = u.shape[1]
        if k == 0:
            return cls(u[:0], 1.0)
        count = min(tuned.BUMPS * 2 ** (k - 1), tuned.MOST_BUMPS, len(u) // tuned.ROWS_PER_BUMP + 2)
        picks, nearest = spread_out(u, count)
        reach = np.linalg.norm(u - u[picks][nearest], axis=1).max()
        return cls(u[picks], tuned.BUMP_WIDTH * reach + 1e-9)

    def features(self, u: Floats, away: Floats) -> Floats:
        bumps = np.exp(cdist(u, self.centers, "sqeuclidean") / (-2 * self.width**2))
        return np.column_stack([bumps, u, np.ones(len(u)), away])

    def gradients(self, u: Floats, features: Floats, coefficients: Floats) -> Floats:
        count = len(self.centers)
        bumps = features[:, :count] * coefficients[:count]
        pull = bumps @ self.centers - u * bumps.sum(axis=1, keepdims=True)
        plane = coefficients[count:-2] - 2 * coefficients[-1] * u
        return np.asarray(pull / self.width**2 + plane)


class Ridge:
    """The weighted least-squares g for a given B. Rows of weight 0 are only predicted."""

    def __init__(
        self, data: Data, weights: Floats, basis: Floats, profile: Profile | None = None
    ) -> None:
        self.data, self.weights, self.basis = data, weights, basis
        self.u = data.points @ basis.T
        self.profile = profile or Profile.covering(self.u)
        self.away = np.einsum("ij,ij->i", data.points, data.points) - np.sum(self.u**2, axis=1)
        self._features = self.profile.features(self.u, self.away)
        weighted = self._features.T * weights
        normal = weighted @ self._features
        shrinkage = tuned.SHRINKAGE + 1e-12 * np.trace(normal)
        self._normal = cho_factor(normal + shrinkage * np.eye(len(normal)))
        self._coefficients = cho_solve(self._normal, weighted @ data.means)
        self.residuals = data.means - self._features @ self._coefficients
        self.loss = float(weights @ self.residuals**2)

    @property
    def costs(self) -> Floats:
        """What each row is estimated to have lost by leaving the subspace."""
        return np.asarray(-self._coefficients[-1] * self.away)

    @property
    def misfit(self) -> float:
        """The variance of the residuals beyond their noise."""
        fitted = self.basis.size + len(self.profile.centers)
        squares = self.residuals**2 / max(1 - fitted / len(self.residuals), 0.25)
        return max(float(np.average(squares - self.data.variances, weights=self.weights)), 0.0)

    def improved(self, steps: int) -> "Ridge":
        """Turn B by Gauss–Newton steps, for as long as they help."""
        best = self
        for _ in range(steps if 0 < len(self.basis) < self.basis.shape[1] else 0):
            turn, before = best._gauss_newton_step(), best
            for length in (1.0, 0.3):
                left, _, right = np.linalg.svd(before.basis + length * turn, full_matrices=False)
                trial = Ridge(self.data, self.weights, left @ right, self.profile)
                if trial.loss < best.loss:
                    best = trial
                    break
            if before.loss - best.loss < 1 + tuned.LEAST_GAIN * self.basis.size:
                break
        return best

    def extended(self) -> "Ridge":
        """Add the direction in which the residuals slope or curve most, whichever fits better."""
        outside = self._outside(self.data.points)
        pull = self.weights * self.residuals
        curvature = (outside.T * pull) @ outside
        free = self._outside(np.eye(len(curvature)))
        values, vectors = eigh(curvature - free * np.trace(curvature) / np.trace(free))
        fits = []
        for direction in (pull @ outside, vectors[:, np.argmax(np.abs(values))]):
            basis = np.linalg.qr(np.vstack([self.basis, direction]).T)[0].T
            fits.append(Ridge(self.data, self.weights, basis).improved(2))
        return min(fits, key=lambda fit: fit.loss).improved(6)

    def without_weakest(self) -> tuple["Ridge", float]:
        """Also returns that direction's mean squared slope, over the strongest's."""
        gradients = self._gradients()
        strengths, axes = np.linalg.eigh((gradients.T * self.weights) @ gradients)
        fewer = Ridge(self.data, self.weights, axes[:, 1:].T @ self.basis)
        return fewer.improved(1), strengths[0] / (strengths[-1] + 1e-300)

    def _gauss_newton_step(self) -> Floats:
        """Conjugate gradients find it without a Jacobian, so a step is linear in d."""
        points, gradients, (k, d) = self.data.points, self._gradients(), self.basis.shape
        weighted = gradients.T * self.weights
        damping = d  # the precision of a random unit vector's entries

        def curvature(flat: Floats) -> Floats:
            change = np.sum(gradients * (points @ flat.reshape(k, d).T), axis=1)
            # g is refitted after the step, and absorbs what it can of the change.
            change -= self._features @ cho_solve(
                self._normal, (self.weights * change) @ self._features
            )
            return np.ravel(
                self._outside((weighted * change) @ points) + damping * flat.reshape(k, d)
            )

        rough = np.linalg.inv((weighted * self.away / (d - k)) @ gradients + damping * np.eye(k))
        shape = k * d, k * d
        step, _ = cg(
            LinearOperator(shape, curvature, dtype=float),
            self._outside((weighted * self.residuals) @ points).ravel(),
            M=LinearOperator(shape, lambda flat: (rough @ flat.reshape(k, d)).ravel(), dtype=float),
            rtol=0.05,
            maxiter=15,
        )
        return np.reshape(step, (k, d))

    def _gradients(self) -> Floats:
        return self.profile.gradients(self.u, self._features, self._coefficients)

    def _outside(self, rows: Floats) -> Floats:
        return rows - rows @ self.basis.T @ self.basis


def fit_ridge(data: Data, basis: Floats, slack: float, most: int) -> Ridge:
    """Refit from `basis`, and add, drop or exchange directions as held-out rows call for it.

    `slack` is the misfit that the last fit left. It keeps the most precise rows from dominating.
    """
    weights = 1 / (data.variances + slack + tuned.LEAST_MISFIT)
    ridge = Ridge(data, weights, basis).improved(3)
    held_out = weights * (np.arange(len(weights)) % tuned.HELD_OUT == 1)
    current = Ridge(data, weights - held_out, ridge.basis).improved(1)
    revised = _revised(current, held_out, most)
    return ridge if revised is current else Ridge(data, weights, revised.basis).improved(3)


def _revised(fit: Ridge, held_out: Floats, most: int) -> Ridge:
    """A missing direction costs far more than a spurious one, so little evidence admits one."""

    def beats(new: Ridge, old: Ridge, standard_errors: float) -> bool:
        gains = (held_out * (old.residuals**2 - new.residuals**2))[held_out > 0]
        return bool(gains.mean() > standard_errors * gains.std() / math.sqrt(len(gains)) + 1e-9)

    k, d = fit.basis.shape
    if k > 0:
        fewer, strength = fit.without_weakest()
        if k == most < d and beats(exchanged := fewer.extended(), fit, tuned.EVIDENCE_TO_EXCHANGE):
            return exchanged
        # Held-out rows crowd around the leader, and there they cannot show a direction's worth.
        if (k == 1 or strength < tuned.WEAK_DIRECTION) and beats(fewer, fit, 0):
            return fewer
    while len(fit.basis) < most:
        if not beats(more := fit.extended(), fit, tuned.EVIDENCE_TO_ADD if len(fit.basis) else 0):
            break
        fit = more
    return fit
