"""Sets with an interior: the cube and the ball."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.base import (
    LARGEST_EXTENT,
    LEAST_EXTENT,
    ActionSet,
    dimension,
    within_reach,
)
from hdbandit_gym.action_sets.surfaces import EuclideanGauge, Surface
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import in_order, names_of
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, norm, scale
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class CubeGeometry(NamedTuple):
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
            out[i] = min(self.low[i] + stream.uniform() * width, self.high[i])


class Cube(ActionSet):
    """The box from `low` to `high`. Each is one number, or one for each coordinate."""

    def __init__(self, d: int, low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> None:
        d = dimension(d)
        self.names = names_of(low) or names_of(high)
        lower, upper = _bound("low", low, d), _bound("high", in_order("high", high, self.names), d)
        if (narrow := upper - lower < LEAST_EXTENT).any():
            i = int(narrow.argmax())
            raise ValueError(
                f"low must be below high, by {LEAST_EXTENT:g} or more, "
                f"got low={lower[i]} and high={upper[i]} in coordinate {i}"
            )
        super().__init__(CubeGeometry(lower, upper), (lower + upper) / 2, lower, upper)


def _bound(name: str, given: ArrayLike, d: int) -> Floats:
    values = checks.array(name, given)
    return np.full(d, within_reach(name, checks.numbers(name, values, (d,) if values.ndim else ())))


class BallGeometry(NamedTuple):
    radius: float
    rim: Surface

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        if norm(x) <= self.radius:
            assign(out, x)
        else:
            self.rim.project(x, out)

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        self.rim.argmax(theta, out)

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        self.rim.sample(stream, out)
        scale(out, stream.uniform() ** (1 / len(out)))


class Ball(ActionSet):
    """The points within `radius` of the origin."""

    def __init__(self, d: int, radius: float = 1.0) -> None:
        center = np.zeros(dimension(d))
        self.radius = checks.real("radius", radius, at_least=LEAST_EXTENT, at_most=LARGEST_EXTENT)
        geometry = BallGeometry(self.radius, Surface.around(center, EuclideanGauge(self.radius)))
        super().__init__(geometry, center, center - self.radius, center + self.radius)
