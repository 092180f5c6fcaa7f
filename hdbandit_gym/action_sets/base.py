"""The Python face of an action set. The mathematics is in its `geometry`."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import Names
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen

MIN_EXTENT = 1e-150
"""The least width of a set. The squares of smaller lengths would vanish."""
MAX_EXTENT = 1e150
"""The largest size of a coordinate. The squares of larger ones would overflow."""

# `contains` allows each coordinate these shares of the center's size and of the set's width.
# Together they cover the rounding of a point to float32.
_CENTER_SLACK = 2e-7
_WIDTH_SLACK = 5e-7


class Geometry(Protocol):
    """The kernels of an action set, as the methods of a NamedTuple.

    Each writes a point of the set into `out`, which must not be the input. They check nothing.
    `ActionSet` has an example.
    """

    def project(self, x: Floats, out: Floats) -> None:
        """Find the point of the set that is played for x. A point of the set stays where it is.

        Parameters
        ----------
        x : ndarray of shape (d,)
            Any finite point.
        out : ndarray of shape (d,)
            Gets the result.
        """

    def argmax(self, theta: Floats, out: Floats) -> None:
        """Find a point of the set that maximizes ⟨x, θ⟩.

        Parameters
        ----------
        theta : ndarray of shape (d,)
            Any finite vector, even zero.
        out : ndarray of shape (d,)
            Gets the result.
        """

    def sample(self, stream: Stream, out: Floats) -> None:
        """Draw a random point of the set.

        Parameters
        ----------
        stream : Stream
            The source of the draws, which it advances.
        out : ndarray of shape (d,)
            Gets the result.
        """


class ActionSet(Frozen):
    """A compact subset of ℝᵈ, from which an agent picks its actions.

    This is the base of `Cube`, `Sphere` and the others. Its methods check their arguments, and
    then call the kernels of its `geometry`.

    A set is read-only. It must lie within ±10¹⁵⁰, and be at least 10⁻¹⁵⁰ wide unless it is one
    point. It may have scratch space, so use processes to go parallel, and not threads.

    Parameters
    ----------
    geometry : Geometry
        The set's kernels.
    center : ndarray of shape (d,)
        The middle of the set. It need not be one of its points.
    low, high : ndarray of shape (d,)
        The least and the largest value of each coordinate.

    Attributes
    ----------
    geometry, center, low, high
        They are as given.
    d : int
        The number of coordinates.
    names : tuple or None
        The names of the coordinates, if the set was built from a data frame or a named row.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> import numpy as np
    >>> from hdbandit_gym.action_sets import ActionSet
    >>> from hdbandit_gym.kernels import kernel
    >>> class Signs(NamedTuple):
    ...     size: float
    ...
    ...     @kernel
    ...     def project(self, x, out):
    ...         out[0] = self.size if x[0] > 0 else -self.size
    ...
    ...     @kernel
    ...     def argmax(self, theta, out):
    ...         self.project(theta, out)
    ...
    ...     @kernel
    ...     def sample(self, stream, out):
    ...         out[0] = self.size * stream.sign()
    >>> signs = ActionSet(Signs(1.0), center=np.zeros(1), low=-np.ones(1), high=np.ones(1))
    >>> print(signs.project([0.3]), signs.contains([0.3]))
    [1.] False
    """

    names: Names | None = None

    def __init__(self, geometry: Geometry, center: Floats, low: Floats, high: Floats) -> None:
        kind = type(self).__name__
        check_extent(f"the points of a {kind}", np.array([low, high]))
        width = np.max(high - low)
        if 0 < width < MIN_EXTENT:
            raise ValueError(f"a {kind} must be at least {MIN_EXTENT:g} wide, got {width:g}")
        self.geometry = geometry
        self.center = center
        self.low = low
        self.high = high
        self.d = len(center)

    def project(self, x: ArrayLike) -> Floats:
        """Return the point of the set that an environment plays when it is given x.

        A cube clips x, and a finite set takes its nearest point. The other sets move x along the
        ray from their center, which need not give the nearest point.

        Parameters
        ----------
        x : array_like of shape (d,)
            Any finite point.
        """
        out = np.empty(self.d)
        self.geometry.project(checks.array("x", x, (self.d,)), out)
        return out

    def contains(self, x: ArrayLike) -> bool:
        """Return whether x lies in the set, up to the rounding of float32.

        Parameters
        ----------
        x : array_like
            Real numbers. The answer is False unless they are finite, and have shape (d,).
        """
        point = checks.numbers("x", x, shape=None)
        if point.shape != (self.d,) or not np.isfinite(point).all():
            return False
        slack = _CENTER_SLACK * np.abs(self.center) + _WIDTH_SLACK * (self.high - self.low)
        distances = np.abs(self.project(point) - point)
        return bool((distances <= slack).all())

    def sample(self, rng: np.random.Generator) -> Floats:
        """Draw a uniform point of the set. On a surface, it is the direction that is uniform.

        Parameters
        ----------
        rng : Generator
            The source of the draw.
        """
        out = np.empty(self.d)
        self.geometry.sample(Stream.drawn_from(rng), out)
        return out

    def argmax(self, theta: ArrayLike) -> Floats:
        """Return a point of the set that maximizes ⟨x, θ⟩.

        Parameters
        ----------
        theta : array_like of shape (d,)
            Any finite vector.
        """
        out = np.empty(self.d)
        self.geometry.argmax(checks.array("theta", theta, (self.d,)), out)
        return out

    def __repr__(self) -> str:
        return f"{type(self).__name__}(d={self.d})"

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return False
        # The geometry follows from the other attributes, and names do not change the points.
        compared = [name for name in vars(self) if name not in ("geometry", "names")]
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in compared)

    def __hash__(self) -> int:
        return hash(repr(self))


def check_dimension(d: object) -> int:
    """Return the number of a set's coordinates as an int, or raise a ValueError.

    Parameters
    ----------
    d : object
        What the user gave. It must be a whole number from 1 to 1,000,000.
    """
    return checks.integer("d", d, high=checks.MAX_DIMENSION)


def check_extent(name: str, values: Floats) -> None:
    """Raise a ValueError unless all values lie within ±`MAX_EXTENT`.

    Parameters
    ----------
    name : str
        What to call the values in the error.
    values : ndarray
        Coordinates of a set's points.
    """
    farthest = values.flat[np.abs(values).argmax()]
    if not abs(farthest) <= MAX_EXTENT:  # NaN fails this too.
        raise ValueError(f"{name} must lie within ±{MAX_EXTENT:g}, got {farthest:g}")


def generic_vector(d: int) -> Floats:
    """Return a fixed vector to use in place of zero, where a direction is needed.

    It is not along an axis or a diagonal, where users like to put θ. Otherwise an agent that
    always plays zero could be optimal.

    Parameters
    ----------
    d : int
        The number of coordinates.
    """
    return np.sin(np.arange(1.0, d + 1) ** 2)
