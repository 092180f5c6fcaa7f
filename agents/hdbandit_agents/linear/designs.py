"""Random actions whose second moment has the largest least eigenvalue: E-optimal designs."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import softmax

from hdbandit_gym.action_sets import ActionSet, Ellipsoid, EllipsoidUnion, FiniteSet, LpSphere
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats

_STEPS = 300


class Design(Protocol):
    def draw(self, stream: Stream, out: Floats) -> None: ...


class Corners(NamedTuple):
    """Each coordinate takes one of two values, by a fair coin."""

    low: Floats
    high: Floats

    @long_kernel
    def draw(self, stream: Stream, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = self.high[i] if stream.below(2) else self.low[i]


class Lottery(NamedTuple):
    points: Floats
    cumulative: Floats

    @long_kernel
    def draw(self, stream: Stream, out: Floats) -> None:
        ticket, point = stream.uniform(), 0
        while point < len(self.points) - 1 and self.cumulative[point] < ticket:
            point += 1
        assign(out, self.points[point])


def best_design(actions: ActionSet) -> tuple[Design, float, float, float]:
    """The design, its largest coordinate, its longest action, and that least eigenvalue.

    It is optimal on centered cubes, balls and ℓ_p spheres. Elsewhere it is close to the best
    mixture of the arms, or of the ends of the principal axes.
    """
    points = _candidates(actions)
    if points is None:
        low, high = actions.argmax(-np.ones(actions.d)), actions.argmax(np.ones(actions.d))
        sizes = np.maximum(np.abs(low), np.abs(high))
        return Corners(low, high), sizes.max(), math.hypot(*sizes), (high - low).min() ** 2 / 4
    weights, least = _mixture(points)
    longest = np.linalg.norm(points, axis=1).max()
    return Lottery(points, weights.cumsum()), np.abs(points).max(), longest, least


def _candidates(actions: ActionSet) -> Floats | None:
    """The points to mix, or None where corners are best."""
    if isinstance(actions, FiniteSet):
        return actions.points.copy()
    if isinstance(actions, Ellipsoid | EllipsoidUnion):
        axes = np.linalg.eigh(actions.matrices)[1].transpose(0, 2, 1).reshape(-1, actions.d)
    elif isinstance(actions, LpSphere) and actions.p < 2:
        checks.size(f"the axes of {actions}", 10 * actions.d**2, "lower d")
        axes = np.eye(actions.d)
    else:
        return None
    return np.array([actions.argmax(sign * axis) for axis in axes for sign in (1, -1)])


def _mixture(points: Floats) -> tuple[Floats, float]:
    """Exponentiated gradient ascent on a softened least eigenvalue. It keeps the best step."""
    count, d = points.shape
    scores, best = np.zeros(count), (np.full(count, 1 / count), 0.0)
    for step in range(1, 1 + _STEPS * (count >= d)):
        weights = softmax(scores)
        values, vectors = np.linalg.eigh((points.T * weights) @ points)
        if values[0] <= 1e-14 * values[-1]:
            break
        best = max(best, (weights, float(values[0])), key=lambda each: each[1])
        gains = (points @ vectors) ** 2 @ softmax(-math.sqrt(step) * 3 * values / values[0])
        scores += gains / gains.max() / math.sqrt(step)
    return best
