"""The strategy's arithmetic on vectors, compiled: NumPy's overhead would be a third of a round."""

import math

from hdbandit_agents.auto.search.points import LEAST_STEP, MOST_STEP
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats


@kernel
def shift(out: Floats, center: Floats, steps: Floats, z: Floats, by: float, most: float) -> None:
    for i in range(len(out)):
        out[i] = center[i] + by * steps[i] * min(max(z[i], -most), most)


@kernel
def standardize(z: Floats, point: Floats, center: Floats, steps: Floats, most: float) -> float:
    """Return the mean of z², or ∞ if a coordinate passes the `most`."""
    total = 0.0
    for i in range(len(z)):
        z[i] = (point[i] - center[i]) / steps[i]
        total += z[i] ** 2 if abs(z[i]) < most else math.inf
    return total / len(z)


@kernel
def extend(path: Floats, kept: float, move: Floats, steps: Floats, rate: float) -> float:
    """Add a move to a running sum of constant variance, and return its squared length."""
    total, share = 0.0, math.sqrt(1 - kept**2)
    for i in range(len(path)):
        length = move[i] / (rate * steps[i])
        path[i] = kept * path[i] + share * length
        total += length**2
    return total


@kernel
def adapt(steps: Floats, z: Floats, own: float, common: float) -> None:
    for i in range(len(steps)):
        steps[i] = min(max(steps[i] * math.exp(own * z[i] ** 2 + common), LEAST_STEP), MOST_STEP)
