"""A finite list of arms."""

import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.base import ActionSet, within_reach
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import names_of
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, dot, squared_distance
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class FiniteGeometry(NamedTuple):
    points: Floats

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        nearest, least = 0, math.inf
        for arm in range(len(self.points)):
            distance = squared_distance(self.points[arm], x)
            if distance < least:
                nearest, least = arm, distance
        assign(out, self.points[nearest])

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        best, best_value = 0, -math.inf
        for arm in range(len(self.points)):
            value = dot(self.points[arm], theta)
            if value > best_value:
                best, best_value = arm, value
        assign(out, self.points[best])

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        assign(out, self.points[stream.below(len(self.points))])


class FiniteSet(ActionSet):
    """The rows of `points`. Its center is their mean."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = arms = within_reach("points", checks.array("points", points, (None, None)))
        self.names = names_of(points)
        super().__init__(FiniteGeometry(arms), arms.mean(0), arms.min(0), arms.max(0))
