"""One function of the concave process, and the way to its nearest peak."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats

_CLIMBING_STEPS = 6
_FASTER = 1.5  # The next step's factor after a step that rose,
_SLOWER = 0.35  # and after one that did not.


class Surface(NamedTuple):
    """A bowl, plus a Matérn bump at each inducing point.

    Attributes
    ----------
    slopes, curvatures : ndarray of shape (d,)
        The bowl is the sum of slope · u − curvature · u².
    heights : ndarray of shape (m,)
        The height of each bump.
    inducing : ndarray of shape (m, d)
        Where they lie.
    metric : ndarray of shape (d,)
        The weight of each coordinate in a squared distance.
    stiffness : ndarray of shape (d,)
        The typical size of each second derivative. It scales the steps of a climb.
    """

    slopes: Floats
    curvatures: Floats
    heights: Floats
    inducing: Floats
    metric: Floats
    stiffness: Floats

    def values(self, offsets: Floats) -> Floats:
        """Return the function at some points.

        Parameters
        ----------
        offsets : ndarray of shape (n, d)
            The points.
        """
        gradient = np.empty(len(self.slopes))
        return np.array([_evaluate(self, np.array(row), gradient) for row in offsets])

    def climb(self, start: Floats, low: Floats, high: Floats) -> Floats:
        """Return the end of a few damped Newton steps.

        Parameters
        ----------
        start : ndarray of shape (d,)
            Where they begin.
        low, high : ndarray of shape (d,)
            The box that they keep to.
        """
        point = start.copy()
        _climb(self, point, low, high, np.empty((3, len(start))))
        return point


@long_kernel
def _climb(surface: Surface, point: Floats, low: Floats, high: Floats, room: Floats) -> None:
    gradient = room[0]
    tried = room[1]
    its_gradient = room[2]
    value = _evaluate(surface, point, gradient)
    rate = 1.0
    for _ in range(_CLIMBING_STEPS):
        for i in range(len(point)):
            step = rate * gradient[i] / surface.stiffness[i] if gradient[i] else 0.0
            tried[i] = min(max(point[i] + step, low[i]), high[i])
        its_value = _evaluate(surface, tried, its_gradient)
        if its_value > value:
            value = its_value
            assign(point, tried)
            assign(gradient, its_gradient)
            rate *= _FASTER
        else:
            rate *= _SLOWER


@long_kernel
def _evaluate(surface: Surface, point: Floats, gradient: Floats) -> float:
    """Return the value at a point, and write the gradient there."""
    metric = surface.metric
    value = 0.0
    for i in range(len(point)):
        bend = surface.curvatures[i] * point[i]
        value += (surface.slopes[i] - bend) * point[i]
        gradient[i] = surface.slopes[i] - 2 * bend
    for j in range(len(surface.heights)):
        bump = surface.inducing[j]
        squared_distance = 0.0
        for i in range(len(point)):
            squared_distance += metric[i] * (point[i] - bump[i]) ** 2
        r = math.sqrt(5 * squared_distance)
        decayed = surface.heights[j] * math.exp(-r)
        value += (1 + r + r * r / 3) * decayed
        pull = 5 / 3 * (1 + r) * decayed
        for i in range(len(point)):
            gradient[i] += pull * metric[i] * (bump[i] - point[i])
    return value
