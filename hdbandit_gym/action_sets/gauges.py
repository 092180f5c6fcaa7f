"""Gauges: the functions that give each curved surface its shape.

A gauge measures vectors as a norm does, so a vector twice as long has twice the gauge. A surface
around the origin is the set of points whose gauge is 1.
"""

import math
from typing import NamedTuple, Protocol

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, dot, multiply, norm
from hdbandit_gym.support.arrays import Floats


class Gauge(Protocol):
    """The two kernels from which a `Surface` works out its projection, argmax and samples."""

    def length(self, v: Floats) -> float:
        """Return the gauge of v, so that v divided by it lies on the surface.

        Parameters
        ----------
        v : ndarray of shape (d,)
            A vector from the surface's center.
        """

    def best_direction(self, theta: Floats, out: Floats) -> None:
        """Find the direction from the center to the surface's point that maximizes ⟨x, θ⟩.

        Parameters
        ----------
        theta : ndarray of shape (d,)
            A vector whose largest entry is ±1.
        out : ndarray of shape (d,)
            Gets the direction, at any length.
        """


class EuclideanGauge(NamedTuple):
    """The `Gauge` of a sphere, ‖v‖₂ / radius.

    Attributes
    ----------
    radius : float
        The sphere's radius.
    """

    radius: float

    @kernel
    def length(self, v: Floats) -> float:
        return norm(v) / self.radius

    @kernel
    def best_direction(self, theta: Floats, out: Floats) -> None:
        assign(out, theta)


class LpGauge(NamedTuple):
    """The `Gauge` of an ℓₚ sphere, ‖v‖ₚ.

    Attributes
    ----------
    p : float
        The exponent. It is at least 1, and may be infinite.
    """

    p: float

    @kernel
    def length(self, v: Floats) -> float:
        if self.p == math.inf:
            largest = 0.0
            for value in v:
                largest = max(largest, abs(value))
            return largest
        total = 0.0
        for value in v:
            total += abs(value) ** self.p
        return math.pow(total, 1 / self.p)

    @kernel
    def best_direction(self, theta: Floats, out: Floats) -> None:
        if self.p == 1:
            # The best point is the corner on the axis of θ's largest entry.
            axis = 0
            for i in range(len(out)):
                if abs(theta[i]) > abs(theta[axis]):
                    axis = i
            for i in range(len(out)):
                size = 1.0 if i == axis else 0.0
                out[i] = math.copysign(size, theta[i])
        else:
            # This makes Hölder's inequality tight. For p = ∞ it leaves the signs of θ.
            exponent = 1 / (self.p - 1)
            for i in range(len(out)):
                out[i] = math.copysign(abs(theta[i]) ** exponent, theta[i])


class EllipsoidGauge(NamedTuple):
    """The `Gauge` of a union of ellipsoids: the least √(vᵀA⁻¹v) over the matrices A of its pieces.

    Attributes
    ----------
    matrices : ndarray of shape (pieces, d, d)
        The matrix A of each piece. A single ellipsoid has one piece.
    inverses : ndarray of shape (pieces, d, d)
        Their inverses.
    """

    matrices: Floats
    inverses: Floats

    @kernel
    def length(self, v: Floats) -> float:
        least = math.inf
        for piece in range(len(self.inverses)):
            least = min(least, _quadratic_form(self.inverses[piece], v))
        return math.sqrt(least)

    @kernel
    def best_direction(self, theta: Floats, out: Floats) -> None:
        # The best point of a piece lies along Aθ, and earns √(θᵀAθ).
        best = 0
        best_square = -1.0
        for piece in range(len(self.matrices)):
            square = _quadratic_form(self.matrices[piece], theta)
            if square > best_square:
                best = piece
                best_square = square
        multiply(out, self.matrices[best], theta)


@kernel
def _quadratic_form(matrix: Floats, v: Floats) -> float:
    """Return vᵀ · matrix · v."""
    total = 0.0
    for i in range(len(v)):
        total += v[i] * dot(matrix[i], v)
    return total
