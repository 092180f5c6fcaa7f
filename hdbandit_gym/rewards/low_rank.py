"""Smooth rewards g(Ax) on a ball, for a matrix A with k orthonormal rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import approx_fprime, brentq

from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import multiply
from hdbandit_gym.kernels.streams import Normals, orthonormal_rows
from hdbandit_gym.rewards import shapes
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.support.arrays import Floats


class LowRank(NamedTuple):
    shape: shapes.Shape
    directions: Floats
    peak: float
    scratch: Floats

    @kernel
    def mean(self, x: Floats, t: int) -> float:
        multiply(self.scratch, self.directions, x)
        return self.shape.value(self.scratch)

    @kernel
    def best(self, t: int) -> float:
        return self.peak


@dataclass(frozen=True, eq=False)
class LowRankInstance(Instance):
    reward: LowRank
    A: Floats

    def conditioning(self, samples: int = 20_000, seed: int = 0) -> float:
        """Estimate α of (11): the k-th eigenvalue of the mean of ∇r∇rᵀ over the unit sphere."""
        samples, (k, d) = checks.integer("samples", samples, high=10**7), self.A.shape
        rng = np.random.default_rng(seed)
        # Ax is the first k coordinates of a random unit vector; the others only add to its length.
        u = rng.standard_normal((samples, k))
        u /= np.sqrt(np.sum(u**2, axis=1) + rng.gamma((d - k) / 2, 2, samples))[:, None]
        gradients = np.array([approx_fprime(point, self.reward.shape.value) for point in u])
        return float(np.linalg.eigvalsh(gradients.T @ gradients / samples)[0])


def draw_shape(rng: Normals, name: str, k: int) -> tuple[shapes.Shape, Floats]:
    return SHAPES[name](orthonormal_rows(rng, min(k, 2), k))


def placed(shape: shapes.Shape, optimum: Floats, directions: Floats) -> LowRankInstance:
    peak = shape.value(optimum)
    reward = LowRank(shape, directions, peak, np.empty(len(directions)))
    return LowRankInstance(reward, optimum @ directions, peak, directions)


# Each function below places a shape in a random plane of ℝᵏ, and returns it with its maximizer.
# Every maximizer lies in the unit ball.


def _bump(plane: Floats) -> tuple[shapes.Shape, Floats]:
    center = 0.5 * plane[..., 0, :]
    return shapes.Gaussians(center[..., None, :], np.ones(1), np.full(1, 0.5), summed=True), center


def _quadratic(plane: Floats) -> tuple[shapes.Shape, Floats]:
    center = 0.5 * plane[..., 0, :]
    return shapes.Quadratic(center), center


def _decoy(plane: Floats) -> tuple[shapes.Shape, Floats]:
    """A high peak far out, and a lower one near the origin, 120° away (opposite, for k = 1)."""
    aside = -plane[0] if len(plane) == 1 else -plane[0] / 2 + math.sqrt(3) / 2 * plane[1]
    return _two_peaks(0.9 * plane[0], 0.3 * aside, 0.6, width=0.18)


def _saddle(plane: Floats) -> tuple[shapes.Shape, Floats]:
    """Twin peaks with a saddle at the origin: the class of Proposition 3."""
    return _two_peaks(0.7 * plane[0], -0.7 * plane[0], 1.0, width=0.32)


def _two_peaks(
    first: Floats, second: Floats, second_height: float, width: float
) -> tuple[shapes.Shape, Floats]:
    sharpness = math.dist(first, second) ** 2 / width

    def slope(s: float) -> float:
        pull = second_height * (1 - s) * math.exp(-sharpness * (1 - s) ** 2)
        return pull - s * math.exp(-sharpness * s**2)

    # The maximum lies on the line between the centers, drawn a little toward the second.
    optimum = first + brentq(slope, 0, 0.25, xtol=1e-15) * (second - first)
    heights = np.array([1.0, second_height])
    return shapes.Gaussians(np.array([first, second]), heights, np.full(2, width), True), optimum


SHAPES: dict[str, Callable[[Floats], tuple[shapes.Shape, Floats]]] = {
    "bump": _bump,
    "quadratic": _quadratic,
    "decoy": _decoy,
    "saddle": _saddle,
    "branin": lambda _: (shapes.Branin(-1.0), shapes.Branin(-1.0).optimum),
}
BROADCASTING = "bump", "quadratic"
"""These take a stack of planes too, and peak at exactly 1."""
