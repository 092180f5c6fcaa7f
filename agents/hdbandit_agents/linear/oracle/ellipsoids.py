"""The exact optimistic θ on spheres, ellipsoids and their unions.

On an ellipsoid of actions with matrix A and center m, the best action for θ earns
⟨m, θ⟩ + √(θᵀAθ). Take the basis that makes A the identity and V diagonal. There the surface of the
confidence ellipsoid is p = estimate + axes · u over unit vectors u, and the task is to maximize
⟨m, p⟩ + ‖p‖ on it. For m = 0 that is one trust-region problem, and otherwise a short series.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from hdbandit_agents.linear.oracle.spectrum import Spectrum
from hdbandit_agents.models.ridge import Evidence
from hdbandit_gym.kernels import long_kernel, row, stack
from hdbandit_gym.kernels.arithmetic import add_rows, assign, dot, fill, multiply, norm, scale
from hdbandit_gym.kernels.streams import Stream, orthonormal_rows
from hdbandit_gym.support.arrays import Floats

# Both iterations converge quadratically, so their limits are only safeguards.
_MAX_NEWTON_STEPS = 100
_MAX_OFF_CENTER_STEPS = 50
_PRECISION = 1e-14  # relative, and close to that of float64
_HARD_CASE_SHARE = 1e-30  # of the largest gap: far too little to change the value
_HARD_CASE_FLOOR = 1e-150  # for when all gaps are 0. Its square does not underflow.
_TINY = 1e-300  # It keeps a divisor above zero.


class EllipsoidOracle(NamedTuple):
    """The exact oracle on a union of ellipsoids, its pieces. It takes the best of a solve on each.

    Attributes
    ----------
    spectra : Spectrum
        A stack with a row for each piece: V, in the basis that makes that piece's A the identity.
    confidence_set : ConfidenceEllipsoid
        Room for the confidence ellipsoid in one such basis.
    off_center : OffCenterSearch or None
        The search for a set whose center is not the origin, and None for one whose center is.
    moment : ndarray of shape (d,)
        Σ reward · x.
    information : ndarray of shape (1,)
        log det V − log det Λ.
    """

    spectra: Spectrum
    confidence_set: "ConfidenceEllipsoid"
    off_center: "OffCenterSearch | None"
    moment: Floats
    information: Floats

    @classmethod
    def of(
        cls,
        matrices: Floats,
        center: Floats,
        evidence: Evidence,
        regularization: Floats,
        rng: np.random.Generator,
    ) -> "EllipsoidOracle":
        """Decompose V afresh for each piece.

        Parameters
        ----------
        matrices : ndarray of shape (pieces, d, d)
            The matrix A of each piece.
        center : ndarray of shape (d,)
            The center m that they share.
        evidence : Evidence
            The data so far, which are copied.
        regularization : ndarray of shape (d,)
            The diagonal of Λ.
        rng : numpy.random.Generator
            Draws the eigenvectors of equal eigenvalues, so that ties favor no axis.
        """
        d = len(center)
        units = np.sqrt(matrices.diagonal(axis1=1, axis2=2).max(axis=0))
        random_basis = orthonormal_rows(rng, d, d) / units
        gram = random_basis @ evidence.regularized_gram(regularization) @ random_basis.T
        floor = np.min(regularization / units**2) / d  # Rounding must not make a value negative.
        spectra = []
        for matrix in matrices:
            values, vectors = scipy.linalg.eigh(gram, random_basis @ matrix @ random_basis.T)
            spectra.append(Spectrum.of(np.maximum(values, floor), vectors.T @ random_basis))
        return cls(
            spectra=stack(spectra),
            confidence_set=ConfidenceEllipsoid.of(estimate=np.empty(d), axes=np.empty(d)),
            off_center=OffCenterSearch.of(center) if center.any() else None,
            moment=evidence.moment.copy(),
            information=np.array([evidence.fit(regularization).information]),
        )

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        growth = 1.0  # of det V, which is the same in every basis
        for piece in range(len(self.spectra.values)):
            growth = row(self.spectra, piece).add(x, count)
        self.information[0] += math.log(growth)
        for i in range(len(x)):
            self.moment[i] += count * reward * x[i]

    @long_kernel
    def best(self, radius: float, stream: Stream, theta: Floats) -> float:
        ellipsoid = self.confidence_set
        best_value = -math.inf
        for piece in range(len(self.spectra.values)):
            values = self.spectra.values[piece]
            basis = self.spectra.basis[piece]

            # V is diagonal in this basis, so θ̂ = V⁻¹ · moment takes only a division.
            multiply(ellipsoid.estimate, basis, self.moment)
            unit = radius / math.sqrt(values[0])
            for i in range(len(values)):
                ellipsoid.estimate[i] /= values[i]
                unit = max(unit, abs(ellipsoid.estimate[i]))

            unit = unit or 1.0  # In this unit no square overflows, whatever the size of θ.
            for i in range(len(values)):
                ellipsoid.estimate[i] /= unit
                ellipsoid.axes[i] = radius / unit / math.sqrt(values[i])

            value = unit * _maximize(ellipsoid, self.off_center, basis, stream)
            if value > best_value:
                best_value = value
                fill(theta, 0.0)
                add_rows(theta, ellipsoid.point, basis)
                scale(theta, unit)
        return best_value


class ConfidenceEllipsoid(NamedTuple):
    """The confidence ellipsoid in the basis of its own axes, and room to maximize over it.

    Attributes
    ----------
    estimate : ndarray of shape (d,)
        Its center, θ̂.
    axes : ndarray of shape (d,)
        The lengths of its semi-axes, the longest first.
    point : ndarray of shape (d,)
        The latest solution, p = estimate + axes · u.
    gaps, linear, u : ndarray of shape (d,)
        Room for the arguments of `_solve_trust_region`.
    """

    estimate: Floats
    axes: Floats
    point: Floats
    gaps: Floats
    linear: Floats
    u: Floats

    @classmethod
    def of(cls, estimate: Floats, axes: Floats) -> "ConfidenceEllipsoid":
        """Add the room that the searches need.

        Parameters
        ----------
        estimate : ndarray of shape (d,)
            The center, in the basis of the axes.
        axes : ndarray of shape (d,)
            The lengths of the semi-axes, the longest first.
        """
        d = len(axes)
        return cls(
            estimate, axes, point=np.empty(d), gaps=np.empty(d), linear=np.empty(d), u=np.empty(d)
        )

    @long_kernel
    def maximize_norm(self, stream: Stream) -> float:
        """Write the point that lies farthest from the origin to `point`, and return its norm.

        Parameters
        ----------
        stream : Stream
            Breaks a tie.
        """
        # Up to a constant, ‖p‖² = 2⟨axes · estimate, u⟩ − Σ (axes[0]² − axes²) · u².
        for i in range(len(self.u)):
            self.gaps[i] = self.axes[0] ** 2 - self.axes[i] ** 2
            self.linear[i] = self.axes[i] * self.estimate[i]
        _solve_trust_region(self.gaps, self.linear, stream, self.u)
        return self.set_point(self.u)

    @long_kernel
    def set_point(self, u: Floats) -> float:
        """Write estimate + axes · u to `point`, and return its norm.

        Parameters
        ----------
        u : ndarray of shape (d,)
            A unit vector.
        """
        for i in range(len(u)):
            self.point[i] = self.estimate[i] + self.axes[i] * u[i]
        return norm(self.point)


class OffCenterSearch(NamedTuple):
    """Maximizes ⟨m, p⟩ + ‖p‖ over a confidence ellipsoid, for a set whose center m is not 0.

    Some p beats a value t ≥ max ⟨m, p⟩ exactly when ‖p‖² − (t − ⟨m, p⟩)² is positive there.
    Maximizing that is a trust-region problem, and its solution gives a better t. The steps converge
    quadratically, and they share one Hessian.

    Attributes
    ----------
    center : ndarray of shape (d,)
        The center of the action set.
    hessian : Spectrum
        Room for minus half that Hessian in u, which is scaled_m · scaled_mᵀ − diag(axes²).
    m : ndarray of shape (d,)
        Room for the center in the confidence ellipsoid's basis.
    scaled_m : ndarray of shape (d,)
        Room for axes · m, the gradient of ⟨m, p⟩ in u.
    scratch : ndarray of shape (d,)
        Room for one more vector in that basis.
    """

    center: Floats
    hessian: Spectrum
    m: Floats
    scaled_m: Floats
    scratch: Floats

    @classmethod
    def of(cls, center: Floats) -> "OffCenterSearch":
        """Add the room that the search needs.

        Parameters
        ----------
        center : ndarray of shape (d,)
            The center of the action set.
        """
        d = len(center)
        hessian = Spectrum.of(np.empty(d), np.eye(d))
        return cls(center, hessian, m=np.empty(d), scaled_m=np.empty(d), scratch=np.empty(d))

    @long_kernel
    def maximize(self, ellipsoid: ConfidenceEllipsoid, basis: Floats, stream: Stream) -> float:
        """Write the best p to `ellipsoid.point`, and return its value.

        Parameters
        ----------
        ellipsoid : ConfidenceEllipsoid
            Where p may lie.
        basis : ndarray of shape (d, d)
            The ellipsoid's basis, as rows.
        stream : Stream
            Breaks ties.
        """
        # The Hessian is a diagonal matrix plus one of rank one, which a Spectrum decomposes.
        multiply(self.m, basis, self.center)
        for i in range(len(self.m)):
            self.scaled_m[i] = ellipsoid.axes[i] * self.m[i]
            self.hessian.values[i] = -(ellipsoid.axes[i] ** 2)
            fill(self.hessian.basis[i], 0.0)
            self.hessian.basis[i, i] = 1.0
        self.hessian.add(self.scaled_m, 1.0)
        for i in range(len(self.m)):
            ellipsoid.gaps[i] = self.hessian.values[i] - self.hessian.values[0]

        # Start from the p with the largest ⟨m, p⟩.
        assign(self.scratch, self.scaled_m)
        scale(self.scratch, 1 / max(norm(self.scaled_m), _TINY))
        length = ellipsoid.set_point(self.scratch)
        value = length + dot(self.m, ellipsoid.point)

        for _ in range(_MAX_OFF_CENTER_STEPS):
            previous = value
            value = self._improve(ellipsoid, value, stream)
            if value - previous <= _PRECISION * norm(ellipsoid.point):
                break
        return value

    @long_kernel
    def _improve(self, ellipsoid: ConfidenceEllipsoid, value: float, stream: Stream) -> float:
        """Write the p that maximizes ‖p‖² − (value − ⟨m, p⟩)², and return its own value."""
        margin = value - dot(self.m, ellipsoid.estimate)
        for i in range(len(self.m)):
            self.scratch[i] = ellipsoid.axes[i] * ellipsoid.estimate[i] + margin * self.scaled_m[i]

        # Solve in the Hessian's basis, and come back.
        multiply(ellipsoid.linear, self.hessian.basis, self.scratch)
        _solve_trust_region(ellipsoid.gaps, ellipsoid.linear, stream, ellipsoid.u)
        fill(self.scratch, 0.0)
        add_rows(self.scratch, ellipsoid.u, self.hessian.basis)

        length = ellipsoid.set_point(self.scratch)
        return length + dot(self.m, ellipsoid.point)


@long_kernel
def _maximize(
    ellipsoid: ConfidenceEllipsoid,
    off_center: OffCenterSearch | None,
    basis: Floats,
    stream: Stream,
) -> float:
    # As an argument, None is known when this compiles, and the other branch is left out.
    if off_center is None:
        return ellipsoid.maximize_norm(stream)
    return off_center.maximize(ellipsoid, basis, stream)


@long_kernel
def _solve_trust_region(gaps: Floats, linear: Floats, stream: Stream, u: Floats) -> None:
    """Write the unit vector u that maximizes 2⟨linear, u⟩ − Σ gaps · u². `gaps` ascends from 0.

    The solution is u = linear / (multiplier + gaps), for one positive multiplier. A floor on
    `linear[0]` covers the hard case, in which that is zero and either sign of u[0] is optimal.
    """
    floor = _HARD_CASE_SHARE * gaps[len(gaps) - 1] + _HARD_CASE_FLOOR
    if abs(linear[0]) < floor:
        linear[0] = floor * stream.sign()

    # No entry of u exceeds 1, which bounds the multiplier from below.
    multiplier = 0.0
    for i in range(len(u)):
        multiplier = max(multiplier, abs(linear[i]) - gaps[i])

    # Newton's method on 1/‖u‖ climbs from there to the root.
    for _ in range(_MAX_NEWTON_STEPS):
        squares = 0.0
        slope = 0.0
        for i in range(len(u)):
            inverse = 1 / (multiplier + gaps[i])
            u[i] = linear[i] * inverse
            squares += u[i] ** 2
            slope += u[i] ** 2 * inverse
        length = math.sqrt(squares)
        if length < 1 + _PRECISION:
            break
        multiplier += (length - 1) * squares / slope
    scale(u, 1 / length)
