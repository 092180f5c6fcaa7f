"""Curved surfaces. Each is the level set gauge(x − center) = 1 of a homogeneous function."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.base import ActionSet, dimension
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, dot, multiply, norm, scale
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class Gauge(Protocol):
    def length(self, v: Floats) -> float:
        """The factor by which v reaches past the surface."""

    def aim(self, theta: Floats, out: Floats) -> None:
        """Write the direction of the surface's point that maximizes ⟨x, θ⟩."""


class EuclideanGauge(NamedTuple):
    radius: float

    @kernel
    def length(self, v: Floats) -> float:
        return norm(v) / self.radius

    @kernel
    def aim(self, theta: Floats, out: Floats) -> None:
        assign(out, theta)


class LpGauge(NamedTuple):
    p: float

    @kernel
    def length(self, v: Floats) -> float:
        total = 0.0
        for value in v:
            total = max(total, abs(value)) if self.p == math.inf else total + abs(value) ** self.p
        return total if self.p == math.inf else math.pow(total, 1 / self.p)

    @kernel
    def aim(self, theta: Floats, out: Floats) -> None:
        largest = 0
        for i in range(len(out)):
            largest = i if abs(theta[i]) > abs(theta[largest]) else largest
        for i in range(len(out)):
            size = 1.0 * (i == largest) if self.p == 1 else abs(theta[i]) ** (1 / (self.p - 1))
            out[i] = math.copysign(size, theta[i])


class EllipsoidGauge(NamedTuple):
    """The least √(vᵀA⁻¹v) over a stack of matrices A."""

    matrices: Floats
    inverses: Floats

    @kernel
    def length(self, v: Floats) -> float:
        least = math.inf
        for piece in range(len(self.inverses)):
            least = min(least, _quadratic_form(self.inverses[piece], v))
        return math.sqrt(least)

    @kernel
    def aim(self, theta: Floats, out: Floats) -> None:
        best, best_reach = 0, -1.0
        for piece in range(len(self.matrices)):
            reach = _quadratic_form(self.matrices[piece], theta)
            if reach > best_reach:
                best, best_reach = piece, reach
        multiply(out, self.matrices[best], theta)


@kernel
def _quadratic_form(matrix: Floats, v: Floats) -> float:
    total = 0.0
    for i in range(len(v)):
        total += v[i] * dot(matrix[i], v)
    return total


class Surface(NamedTuple):
    gauge: Gauge
    center: Floats
    generic_direction: Floats
    scratch: Floats

    @classmethod
    def around(cls, center: Floats, gauge: Gauge) -> "Surface":
        # Not an axis or a diagonal, where users like to put θ: a zero action must not be optimal.
        generic = np.sin(np.arange(1.0, len(center) + 1) ** 2)
        return cls(gauge, center, generic / np.abs(generic).max(), np.empty(len(center)))

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = x[i] - self.center[i]
        self._land(out)

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        assign(self.scratch, theta)
        self._rescale(self.scratch)
        self.gauge.aim(self.scratch, out)
        self._land(out)

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = stream.normal()
        self._land(out)

    @kernel
    def _land(self, direction: Floats) -> None:
        """Replace a direction by the point where it meets the surface."""
        self._rescale(direction)
        factor = 1 / self.gauge.length(direction)
        for i in range(len(direction)):
            direction[i] = self.center[i] + factor * direction[i]

    @kernel
    def _rescale(self, direction: Floats) -> None:
        """Make the largest entry ±1, so that no power of it overflows or vanishes."""
        largest = 0.0
        for value in direction:
            largest = max(largest, abs(value))
        if largest > 1e-300:
            scale(direction, 1 / largest)
        else:
            assign(direction, self.generic_direction)


class Sphere(ActionSet):
    """The unit sphere."""

    def __init__(self, d: int) -> None:
        center = np.zeros(dimension(d))
        surface = Surface.around(center, EuclideanGauge(1.0))
        super().__init__(surface, center, center - 1, center + 1)


class LpSphere(ActionSet):
    """The points with ‖x‖_p = 1, for p from 1 to 1,000, or ∞. That may be given as "inf"."""

    def __init__(self, d: int, p: float | str) -> None:
        center = np.zeros(dimension(d))
        self.p = (
            math.inf
            if str(p).lower() in ("inf", "infinity", "∞")
            else checks.real("p, unless it is inf,", p, at_least=1, at_most=1000)
        )
        super().__init__(Surface.around(center, LpGauge(self.p)), center, center - 1, center + 1)


class _Ellipsoids(ActionSet):
    def __init__(self, matrices: Floats, center: Floats) -> None:
        self.matrices = matrices
        reach = np.sqrt(matrices.diagonal(axis1=1, axis2=2).max(axis=0))
        units = np.outer(reach, reach)
        inverses = np.ascontiguousarray(np.linalg.inv(matrices / units) / units, float)
        surface = Surface.around(center, EllipsoidGauge(matrices, inverses))
        super().__init__(surface, center, center - reach, center + reach)


class Ellipsoid(_Ellipsoids):
    """The points with (x − center)ᵀ matrix⁻¹ (x − center) = 1."""

    def __init__(self, matrix: ArrayLike, center: ArrayLike | None = None) -> None:
        self.matrix = _positive_definite("matrix", checks.array("matrix", matrix, (None, None)))
        d = len(self.matrix)
        middle = np.zeros(d) if center is None else checks.array("center", center, (d,))
        super().__init__(np.array([self.matrix]), middle)


class EllipsoidUnion(_Ellipsoids):
    """The boundary of a union of centered ellipsoids: the least xᵀA⁻¹x over `matrices` is 1.

    Its Hessian is constant on each piece and differs between pieces: an LCH surface
    (Banerjee et al., Definition 2.1) that is no ellipsoid.
    """

    def __init__(self, matrices: ArrayLike) -> None:
        given = checks.array("matrices", matrices, (None, None, None))
        pieces = [_positive_definite(f"matrices[{i}]", piece) for i, piece in enumerate(given)]
        super().__init__(np.array(pieces), np.zeros(given.shape[1]))


MAX_CONDITION = 1e8


def _positive_definite(name: str, matrix: Floats) -> Floats:
    rule = f"{name} must be symmetric positive definite"
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{rule}, got shape {matrix.shape}")
    if (least := matrix.diagonal().min()) <= 0:
        raise ValueError(f"{rule}, but its diagonal holds {least:g}")
    lengths = np.sqrt(matrix.diagonal())
    unitless = matrix / np.outer(lengths, lengths)  # Each coordinate may have a unit of its own.
    if np.abs(unitless - unitless.T).max() > 1e-9:
        asymmetry = np.abs(matrix - matrix.T).max()
        raise ValueError(f"{rule}, but it differs from its transpose by {asymmetry:g}")
    least, largest = np.linalg.eigvalsh(unitless)[[0, -1]]
    if least <= 0.1 * largest / MAX_CONDITION:
        raise ValueError(
            f"{rule}, with a condition number up to {MAX_CONDITION:.0e} once its diagonal is "
            f"scaled to 1, but its eigenvalues then run from {least:g} to {largest:g}"
        )
    return (matrix + matrix.T) / 2
