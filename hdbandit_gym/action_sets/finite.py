"""A finite list of arms, each of which is a vector."""

import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.base import ActionSet, check_extent
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import names_of
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, dot, squared_distance
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class FiniteGeometry(NamedTuple):
    """The `Geometry` of a list of points. It searches them all, and the first wins a tie.

    Attributes
    ----------
    points : ndarray of shape (arms, d)
        A row for each arm.
    """

    points: Floats

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        nearest = 0
        least_distance = math.inf
        for arm in range(len(self.points)):
            distance = squared_distance(self.points[arm], x)
            if distance < least_distance:
                nearest = arm
                least_distance = distance
        assign(out, self.points[nearest])

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        best = 0
        best_value = -math.inf
        for arm in range(len(self.points)):
            value = dot(self.points[arm], theta)
            if value > best_value:
                best = arm
                best_value = value
        assign(out, self.points[best])

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        arm = stream.below(len(self.points))
        assign(out, self.points[arm])


class FiniteSet(ActionSet):
    """Finitely many arms, each of which is a vector. An action is such a vector, and not an index.

    Any other point plays the nearest arm. The set's center is the mean of the arms. For a linear
    reward on a polytope, list its vertices.

    Parameters
    ----------
    points : array_like of shape (arms, d)
        A row for each arm. The columns of a data frame become the set's `names`.

    Attributes
    ----------
    points : ndarray of shape (arms, d)
        A read-only copy of the arms.

    Examples
    --------
    >>> from hdbandit_gym.action_sets import FiniteSet
    >>> triangle = FiniteSet([[0, 0], [1, 0], [0, 1]])
    >>> print(triangle.project([0.9, 0.3]))
    [1. 0.]
    >>> print(triangle.argmax([1, 2]))
    [0. 1.]
    """

    def __init__(self, points: ArrayLike) -> None:
        arms = checks.array("points", points, shape=(None, None))
        check_extent("points", arms)
        self.points = arms
        self.names = names_of(points)
        super().__init__(
            FiniteGeometry(arms),
            center=arms.mean(axis=0),
            low=arms.min(axis=0),
            high=arms.max(axis=0),
        )
