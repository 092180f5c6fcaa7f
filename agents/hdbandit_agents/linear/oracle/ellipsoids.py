"""The exact optimistic θ on spheres, ellipsoids and their unions.

On an ellipsoid with matrix A and center m, the best action for θ earns ⟨m, θ⟩ + √(θᵀAθ). In a basis
that makes A the identity and V diagonal, the confidence set's rim is p = estimate + axes · u over
unit vectors u, and the task is to maximize ⟨m, p⟩ + ‖p‖ there.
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


@long_kernel
def maximize_on_sphere(gaps: Floats, pull: Floats, stream: Stream, u: Floats) -> None:
    """The unit vector u that maximizes 2⟨pull, u⟩ − Σ gaps · u², where `gaps` ascends from 0.

    This trust-region problem has u = pull / (s + gaps) for one s > 0. A floor on pull[0] covers
    the hard case, in which it is zero and either sign of u[0] is optimal.
    """
    floor = 1e-30 * gaps[len(gaps) - 1] + 1e-150
    if abs(pull[0]) < floor:
        pull[0] = floor * stream.sign()
    s = 0.0
    for i in range(len(u)):
        s = max(s, abs(pull[i]) - gaps[i])
    for _ in range(100):  # Newton's method on 1/‖u‖ climbs to the root from below.
        squares = slope = 0.0
        for i in range(len(u)):
            inverse = 1 / (s + gaps[i])
            u[i] = pull[i] * inverse
            squares += u[i] ** 2
            slope += u[i] ** 2 * inverse
        length = math.sqrt(squares)
        if length < 1 + 1e-14:
            break
        s += (length - 1) * squares / slope
    scale(u, 1 / length)


class Rim(NamedTuple):
    """The rim of the confidence ellipsoid in its own basis, with its longest axis first."""

    estimate: Floats
    axes: Floats
    point: Floats  # the last solution
    gaps: Floats
    pull: Floats
    u: Floats

    @long_kernel
    def farthest(self, stream: Stream) -> float:
        """Maximize ‖p‖."""
        for i in range(len(self.u)):
            self.gaps[i] = self.axes[0] ** 2 - self.axes[i] ** 2
            self.pull[i] = self.axes[i] * self.estimate[i]
        maximize_on_sphere(self.gaps, self.pull, stream, self.u)
        return self.place(self.u)

    @long_kernel
    def place(self, u: Floats) -> float:
        for i in range(len(u)):
            self.point[i] = self.estimate[i] + self.axes[i] * u[i]
        return norm(self.point)


class Offset(NamedTuple):
    """Maximizes ⟨m, p⟩ + ‖p‖ over a rim, for an ellipsoid whose center m is not the origin.

    Some p beats a value t ≥ max ⟨m, p⟩ exactly when ‖p‖² − (t − ⟨m, p⟩)² is positive there.
    Maximizing that is a trust-region problem, and its solution gives a better t. The steps converge
    quadratically, and they share one Hessian.
    """

    center: Floats
    hessian: Spectrum
    m: Floats
    lever: Floats  # axes · m
    scratch: Floats

    @long_kernel
    def best(self, rim: Rim, basis: Floats, stream: Stream) -> float:
        multiply(self.m, basis, self.center)
        for i in range(len(self.m)):
            self.lever[i] = rim.axes[i] * self.m[i]
            self.hessian.values[i] = -(rim.axes[i] ** 2)
            fill(self.hessian.basis[i], 0.0)
            self.hessian.basis[i, i] = 1.0
        self.hessian.add(self.lever, 1.0)
        for i in range(len(self.m)):
            rim.gaps[i] = self.hessian.values[i] - self.hessian.values[0]

        assign(self.scratch, self.lever)
        scale(self.scratch, 1 / max(norm(self.lever), 1e-300))
        value = rim.place(self.scratch) + dot(self.m, rim.point)
        for _ in range(50):
            previous, value = value, self._improve(rim, value, stream)
            if value - previous <= 1e-14 * norm(rim.point):
                break
        return value

    @long_kernel
    def _improve(self, rim: Rim, value: float, stream: Stream) -> float:
        margin = value - dot(self.m, rim.estimate)
        for i in range(len(self.m)):
            self.scratch[i] = rim.axes[i] * rim.estimate[i] + margin * self.lever[i]
        multiply(rim.pull, self.hessian.basis, self.scratch)
        maximize_on_sphere(rim.gaps, rim.pull, stream, rim.u)
        fill(self.scratch, 0.0)
        add_rows(self.scratch, rim.u, self.hessian.basis)
        return rim.place(self.scratch) + dot(self.m, rim.point)


class EllipsoidOracle(NamedTuple):
    """Keeps V's spectrum relative to each ellipsoid, and takes the best of one solve for each."""

    spectra: Spectrum  # a stack
    rim: Rim
    offset: Offset | None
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
        d, units = len(center), np.sqrt(matrices.diagonal(axis1=1, axis2=2).max(axis=0))
        turn = orthonormal_rows(rng, d, d) / units  # Equal eigenvalues get random eigenvectors.
        design, spectra = turn @ evidence.design(regularization) @ turn.T, []
        floor = np.min(regularization / units**2) / d  # Rounding must not make one negative.
        for matrix in matrices:
            values, vectors = scipy.linalg.eigh(design, turn @ matrix @ turn.T)
            spectra.append(Spectrum.of(np.maximum(values, floor), vectors.T @ turn))
        offset = None
        if center.any():
            offset = Offset(center, Spectrum.of(np.empty(d), np.eye(d)), *map(np.empty, [d] * 3))
        information = np.array([evidence.fit(regularization).information])
        rim = Rim(*map(np.empty, [d] * 6))
        return cls(stack(spectra), rim, offset, evidence.moment.copy(), information)

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        growth = 1.0
        for piece in range(len(self.spectra.values)):
            growth = row(self.spectra, piece).add(x, count)
        self.information[0] += math.log(growth)
        for i in range(len(x)):
            self.moment[i] += count * reward * x[i]

    @long_kernel
    def best(self, radius: float, stream: Stream, theta: Floats) -> float:
        """Write the θ of the confidence set whose best action earns most, and return that much."""
        rim, best = self.rim, -math.inf
        for piece in range(len(self.spectra.values)):
            values, basis = self.spectra.values[piece], self.spectra.basis[piece]
            multiply(rim.estimate, basis, self.moment)
            unit = radius / math.sqrt(values[0])
            for i in range(len(values)):
                rim.estimate[i] /= values[i]
                unit = max(unit, abs(rim.estimate[i]))
            unit = unit or 1.0  # In this unit no square overflows, whatever the size of θ.
            for i in range(len(values)):
                rim.estimate[i] /= unit
                rim.axes[i] = radius / unit / math.sqrt(values[i])
            value = unit * _solve(self.offset, rim, basis, stream)
            if value > best:
                best = value
                fill(theta, 0.0)
                add_rows(theta, rim.point, basis)
                scale(theta, unit)
        return best


@long_kernel
def _solve(offset: Offset | None, rim: Rim, basis: Floats, stream: Stream) -> float:
    # As an argument, None is known when this compiles, and the other branch is left out.
    if offset is None:
        return rim.farthest(stream)
    return offset.best(rim, basis, stream)
