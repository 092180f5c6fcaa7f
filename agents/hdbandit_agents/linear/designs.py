"""Random actions that tell much about every direction of θ: optimal designs."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym.action_sets import ActionSet, LpSphere
from hdbandit_gym.action_sets.shape import is_symmetric, outline
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_EFFORT = 1e9  # multiplications, which set the number of steps
_SHARPNESS = 100  # A mean of the eigenvalues' powers of −100 is close to the least one's.


class Draws(Protocol):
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


class Design(NamedTuple):
    """Its sizes count each coordinate in the unit that was given."""

    draws: Draws
    largest: float
    """The largest size of a coordinate."""
    longest: float
    least: float
    """C_min, the least eigenvalue of the second moment."""


def best_design(actions: ActionSet, units: Floats, e_optimal: bool) -> Design:
    """The design with the largest least eigenvalue, or else the largest determinant.

    It is optimal on centered cubes, balls and ℓ_p spheres. Elsewhere it is close to the best
    mixture of the set's `outline`.
    """
    if is_symmetric(actions) and not (isinstance(actions, LpSphere) and actions.p < 2):
        low, high = actions.argmax(-np.ones(actions.d)), actions.argmax(np.ones(actions.d))
        sizes = np.maximum(np.abs(low), np.abs(high)) / units
        least = float(np.min((high - low) / units)) ** 2 / 4
        return Design(Corners(low, high), sizes.max(), math.hypot(*sizes), least)
    checks.size(f"a design on {actions}", 10 * actions.d**2, "lower d")
    points = outline(actions, units).copy()
    scaled = points / units
    weights, least = _mixture(scaled, _SHARPNESS * e_optimal)
    longest = np.linalg.norm(scaled, axis=1).max()
    return Design(Lottery(points, weights.cumsum()), np.abs(scaled).max(), longest, least)


def _mixture(points: Floats, sharpness: float) -> tuple[Floats, float]:
    """The multiplicative algorithm for Kiefer's criteria, from the determinant's on."""
    count, d = points.shape
    if count < d:
        return np.full(count, 1 / count), 0.0
    # That is the optimum where the points lie along orthogonal axes.
    weights = np.sum(points**2, axis=1).clip(1e-300) ** -float(sharpness > 0) * points.any(axis=1)
    steps = int(np.clip(_EFFORT / (d * d * (count + 5 * d)), 2, 300))
    for power in np.linspace(sharpness / steps, sharpness, steps):
        used = weights / (weights.sum() or 1.0)
        values, vectors = np.linalg.eigh((points.T * used) @ points)
        if values[0] <= 1e-15 * values[-1]:
            return used, 0.0
        gains = (points @ vectors) ** 2 @ (values[0] / values) ** (1 + power)
        weights = used * np.maximum(gains / gains.max(), 1e-30) ** (1 / (1 + power))
    return used, float(values[0])
