"""Curved surfaces. Each is the set of points x at which a gauge of x − center is 1."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.base import ActionSet, check_dimension, generic_vector
from hdbandit_gym.action_sets.gauges import EllipsoidGauge, EuclideanGauge, Gauge, LpGauge
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, scale
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

MAX_CONDITION = 1e8
"""The largest condition number of an ellipsoid's matrix, once its diagonal is scaled to 1."""
_CONDITION_MARGIN = 0.1
"""The least eigenvalue may fall to this share of its limit, so that a matrix at it passes."""
_MAX_ASYMMETRY = 1e-9
"""How far rounding may take such a scaled matrix from its transpose."""
_MAX_FINITE_P = 1000
_NAMES_OF_INFINITY = ("inf", "infinity", "∞")
_LEAST_DIRECTION = 1e-300
"""A vector with no entry larger than this counts as zero, since dividing by it may overflow."""


class Surface(NamedTuple):
    """The `Geometry` of a surface that each ray from its center meets once.

    Each kernel finds a direction, and follows it from the center to the surface.

    Attributes
    ----------
    gauge : Gauge
        Gives the surface its shape.
    center : ndarray of shape (d,)
        Where the rays start.
    generic_direction : ndarray of shape (d,)
        What is taken in place of a direction of zero. Its largest entry is ±1.
    scratch : ndarray of shape (d,)
        Room for a rescaled θ. `argmax` writes to it.
    """

    gauge: Gauge
    center: Floats
    generic_direction: Floats
    scratch: Floats

    @classmethod
    def around(cls, center: Floats, gauge: Gauge) -> "Surface":
        """Return the surface of a gauge around a center.

        Parameters
        ----------
        center : ndarray of shape (d,)
            Where the rays start.
        gauge : Gauge
            Gives the surface its shape.
        """
        d = len(center)
        generic = generic_vector(d)
        return cls(
            gauge=gauge,
            center=center,
            generic_direction=generic / np.abs(generic).max(),
            scratch=np.empty(d),
        )

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = x[i] - self.center[i]
        self._follow_to_surface(out)

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        assign(self.scratch, theta)
        self._rescale(self.scratch)
        self.gauge.best_direction(self.scratch, out)
        self._follow_to_surface(out)

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        # A vector of independent normal draws has a uniform direction.
        for i in range(len(out)):
            out[i] = stream.normal()
        self._follow_to_surface(out)

    @kernel
    def _follow_to_surface(self, direction: Floats) -> None:
        """Overwrite a direction with the point where it meets the surface."""
        self._rescale(direction)
        factor = 1 / self.gauge.length(direction)
        for i in range(len(direction)):
            direction[i] = self.center[i] + factor * direction[i]

    @kernel
    def _rescale(self, direction: Floats) -> None:
        """Make the largest entry ±1, in place, so that no power of it overflows or vanishes."""
        largest = 0.0
        for value in direction:
            largest = max(largest, abs(value))
        if largest > _LEAST_DIRECTION:
            scale(direction, 1 / largest)
        else:
            assign(direction, self.generic_direction)


class Sphere(ActionSet):
    """The points with ‖x‖₂ = 1. Unlike a `Ball`, it has no inside.

    Any other point is scaled onto it, and zero goes in one fixed direction. The best action for a
    linear reward is θ/‖θ‖.

    Parameters
    ----------
    d : int
        The number of coordinates, up to 1,000,000.

    Examples
    --------
    >>> from hdbandit_gym.action_sets import Sphere
    >>> circle = Sphere(2)
    >>> print(circle.argmax([3, -4]))
    [ 0.6 -0.8]
    >>> print(circle.project([0.1, 0]), circle.contains([0.1, 0]))
    [1. 0.] False
    """

    def __init__(self, d: int) -> None:
        center = np.zeros(check_dimension(d))
        surface = Surface.around(center, EuclideanGauge(radius=1.0))
        super().__init__(surface, center=center, low=center - 1, high=center + 1)


class LpSphere(ActionSet):
    """The points with ‖x‖ₚ = 1.

    Any other point is scaled onto it. The best action for a linear reward lies along
    sign(θ) · |θ|^(1/(p − 1)). For p = 1 and for p = ∞ it is a corner.

    Parameters
    ----------
    d : int
        The number of coordinates, up to 1,000,000.
    p : float or str
        The exponent, from 1 to 1,000, or `math.inf`, which may be written "inf".

    Attributes
    ----------
    p : float
        The exponent.

    Examples
    --------
    >>> from hdbandit_gym.action_sets import LpSphere
    >>> print(LpSphere(2, p=1).project([1, 3]))
    [0.25 0.75]
    >>> print(LpSphere(2, p="inf").argmax([1, -3]))
    [ 1. -1.]
    """

    def __init__(self, d: int, p: float | str) -> None:
        center = np.zeros(check_dimension(d))
        if str(p).lower() in _NAMES_OF_INFINITY:
            self.p = math.inf
        else:
            self.p = checks.real("p, unless it is inf,", p, at_least=1, at_most=_MAX_FINITE_P)
        surface = Surface.around(center, LpGauge(self.p))
        super().__init__(surface, center=center, low=center - 1, high=center + 1)


class _Ellipsoids(ActionSet):
    """The boundary of a union of one or more ellipsoids that share a center."""

    def __init__(self, matrices: Floats, center: Floats) -> None:
        self.matrices = matrices
        # An ellipsoid with the matrix A reaches √Aᵢᵢ from its center along coordinate i.
        diagonals = matrices.diagonal(axis1=1, axis2=2)
        half_widths = np.sqrt(diagonals.max(axis=0))

        # Coordinates may have very different units, which are taken out for an accurate inverse.
        units = np.outer(half_widths, half_widths)
        inverses = np.linalg.inv(matrices / units) / units
        gauge = EllipsoidGauge(matrices, np.ascontiguousarray(inverses, float))
        super().__init__(
            Surface.around(center, gauge),
            center=center,
            low=center - half_widths,
            high=center + half_widths,
        )


class Ellipsoid(_Ellipsoids):
    """The points with (x − c)ᵀA⁻¹(x − c) = 1. It is a surface, and has no inside.

    Any other point is moved onto it along the ray from c. The best action for a linear reward is
    c + Aθ/√(θᵀAθ).

    Parameters
    ----------
    matrix : array_like of shape (d, d)
        A, whose eigenvalues are the squares of the semi-axes. It must be symmetric and positive
        definite, with a condition number of up to 10⁸ once its diagonal is scaled to 1.
    center : array_like of shape (d,), optional
        c, by default the origin.

    Attributes
    ----------
    matrix : ndarray of shape (d, d)
        A read-only copy of A.
    matrices : ndarray of shape (1, d, d)
        The same, in the form that an `EllipsoidUnion` has.

    Examples
    --------
    >>> from hdbandit_gym.action_sets import Ellipsoid
    >>> ellipse = Ellipsoid([[4, 0], [0, 1]], center=[10, 0])
    >>> print(ellipse.low, ellipse.high)
    [ 8. -1.] [12.  1.]
    >>> print(ellipse.argmax([2, 3]))
    [11.6  0.6]
    """

    def __init__(self, matrix: ArrayLike, center: ArrayLike | None = None) -> None:
        given = checks.array("matrix", matrix, shape=(None, None))
        self.matrix = _checked_positive_definite("matrix", given)
        d = len(self.matrix)
        if center is None:
            center = np.zeros(d)
        super().__init__(np.array([self.matrix]), checks.array("center", center, shape=(d,)))


class EllipsoidUnion(_Ellipsoids):
    """The boundary of a union of ellipsoids around the origin: the points with minⱼ xᵀAⱼ⁻¹x = 1.

    Its Hessian is constant on each piece and differs between pieces. So it has a locally constant
    Hessian (LCH), and is no ellipsoid. Any other point is scaled onto it. The best action for a
    linear reward is that of the piece with the largest θᵀAⱼθ.

    Parameters
    ----------
    matrices : array_like of shape (pieces, d, d)
        The matrix Aⱼ of each piece, under the rules of an `Ellipsoid`'s.

    Attributes
    ----------
    matrices : ndarray of shape (pieces, d, d)
        A read-only copy of the matrices.

    References
    ----------
    Banerjee, Ghosh, Ray Chowdhury and Gopalan, Exploration in Linear Bandits with Rich Action Sets
    and its Implications for Inference, AISTATS 2023, Definition 2.1.

    Examples
    --------
    >>> import numpy as np
    >>> from hdbandit_gym.action_sets import EllipsoidUnion
    >>> cross = EllipsoidUnion([np.diag([4, 1]), np.diag([1, 9])])
    >>> print(cross.argmax([1, 0]), cross.argmax([0, 1]))
    [2. 0.] [0. 3.]
    """

    def __init__(self, matrices: ArrayLike) -> None:
        given = checks.array("matrices", matrices, shape=(None, None, None))
        pieces = [
            _checked_positive_definite(f"matrices[{i}]", piece) for i, piece in enumerate(given)
        ]
        d = given.shape[1]
        super().__init__(np.array(pieces), center=np.zeros(d))


def _checked_positive_definite(name: str, matrix: Floats) -> Floats:
    """Return an exactly symmetric copy of an ellipsoid's matrix, or raise a ValueError."""
    rule = f"{name} must be symmetric positive definite"
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{rule}, got shape {matrix.shape}")
    least_diagonal = matrix.diagonal().min()
    if least_diagonal <= 0:
        raise ValueError(f"{rule}, but its diagonal holds {least_diagonal:g}")

    # Each coordinate may have a unit of its own, which must not count against the matrix.
    half_widths = np.sqrt(matrix.diagonal())
    unitless = matrix / np.outer(half_widths, half_widths)
    if np.abs(unitless - unitless.T).max() > _MAX_ASYMMETRY:
        asymmetry = np.abs(matrix - matrix.T).max()
        raise ValueError(f"{rule}, but it differs from its transpose by {asymmetry:g}")

    eigenvalues = np.linalg.eigvalsh(unitless)
    least = eigenvalues[0]
    largest = eigenvalues[-1]
    if least <= _CONDITION_MARGIN * largest / MAX_CONDITION:
        raise ValueError(
            f"{rule}, with a condition number up to {MAX_CONDITION:.0e} once its diagonal is "
            f"scaled to 1, but its eigenvalues then run from {least:g} to {largest:g}"
        )
    return (matrix + matrix.T) / 2
