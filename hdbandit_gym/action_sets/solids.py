"""Sets with an interior: the cube and the ball."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.base import (
    MAX_EXTENT,
    MIN_EXTENT,
    ActionSet,
    check_dimension,
    check_extent,
)
from hdbandit_gym.action_sets.gauges import EuclideanGauge
from hdbandit_gym.action_sets.surfaces import Surface
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import in_order, names_of
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, norm, scale
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class CubeGeometry(NamedTuple):
    """The `Geometry` of a box.

    Attributes
    ----------
    low, high : ndarray of shape (d,)
        The bounds of each coordinate.
    """

    low: Floats
    high: Floats

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = min(max(x[i], self.low[i]), self.high[i])

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = self.high[i] if theta[i] > 0 else self.low[i]

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        for i in range(len(out)):
            width = self.high[i] - self.low[i]
            value = self.low[i] + stream.uniform() * width
            out[i] = min(value, self.high[i])  # Rounding may take it past the bound.


class Cube(ActionSet):
    """A box, in which each coordinate runs from its `low` to its `high`.

    A point outside is clipped. The best action for a linear reward is a corner.

    Parameters
    ----------
    d : int
        The number of coordinates, up to 1,000,000.
    low : float or array_like of shape (d,), default 0
        The lower bound of all coordinates, or of each. The index of a pandas series, or the fields
        of a named tuple, become the set's `names`.
    high : float or array_like of shape (d,), default 1
        The upper bound, which must be above `low`. If both have names, they are matched by them.

    Examples
    --------
    >>> from hdbandit_gym.action_sets import Cube
    >>> knobs = Cube(2, low=[0, -5], high=[1, 5])
    >>> print(knobs.project([0.5, 9]))
    [0.5 5. ]
    >>> print(knobs.argmax([1, -1]))
    [ 1. -5.]
    """

    def __init__(self, d: int, low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> None:
        d = check_dimension(d)
        self.names = names_of(low) or names_of(high)
        lower = _checked_bound("low", in_order("low", low, self.names), d)
        upper = _checked_bound("high", in_order("high", high, self.names), d)
        is_too_narrow = upper - lower < MIN_EXTENT
        if is_too_narrow.any():
            i = int(is_too_narrow.argmax())
            raise ValueError(
                f"low must be below high, by {MIN_EXTENT:g} or more, "
                f"got low={lower[i]} and high={upper[i]} in coordinate {i}"
            )
        center = (lower + upper) / 2
        super().__init__(CubeGeometry(lower, upper), center=center, low=lower, high=upper)


def _checked_bound(name: str, given: ArrayLike, d: int) -> Floats:
    """Return a bound for each coordinate, from one number or from d."""
    values = checks.array(name, given)
    shape = (d,) if values.ndim else ()
    values = checks.numbers(name, values, shape)
    check_extent(name, values)
    return np.full(d, values)


class BallGeometry(NamedTuple):
    """The `Geometry` of a ball around the origin.

    Attributes
    ----------
    radius : float
        The ball's radius.
    boundary : Surface
        The sphere of that radius.
    """

    radius: float
    boundary: Surface

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        if norm(x) <= self.radius:
            assign(out, x)
        else:
            self.boundary.project(x, out)

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        self.boundary.argmax(theta, out)

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        self.boundary.sample(stream, out)
        # A share sᵈ of the volume lies within a share s of the radius.
        d = len(out)
        scale(out, stream.uniform() ** (1 / d))


class Ball(ActionSet):
    """The points with ‖x‖₂ ≤ `radius`.

    A point outside is scaled back onto the boundary. The best action for a linear reward is
    radius · θ/‖θ‖.

    Parameters
    ----------
    d : int
        The number of coordinates, up to 1,000,000.
    radius : float, default 1
        The largest distance from the origin, from 10⁻¹⁵⁰ to 10¹⁵⁰.

    Attributes
    ----------
    radius : float
        The ball's radius.

    Examples
    --------
    >>> from hdbandit_gym.action_sets import Ball
    >>> ball = Ball(2, radius=5)
    >>> print(ball.project([1, 1]))
    [1. 1.]
    >>> print(ball.project([30, 40]))
    [3. 4.]
    """

    def __init__(self, d: int, radius: float = 1.0) -> None:
        center = np.zeros(check_dimension(d))
        self.radius = checks.real("radius", radius, at_least=MIN_EXTENT, at_most=MAX_EXTENT)
        boundary = Surface.around(center, EuclideanGauge(self.radius))
        super().__init__(
            BallGeometry(self.radius, boundary),
            center=center,
            low=center - self.radius,
            high=center + self.radius,
        )
