"""Smooth rewards g(Ax) on a ball, for a matrix A with k orthonormal rows.

To add one, write its shape g in `shapes.py`, and enter a function that places it in `SHAPES`.
Numbers of equations and propositions are those of Tyagi, Stich and Gärtner (2016).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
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

_MAX_SAMPLES = 10**7

# A radius is a center's distance from the origin. A width is the w in exp(−‖u − c‖² / w).
_SINGLE_PEAK_RADIUS = 0.5
_BUMP_WIDTH = 0.5
_HIGH_PEAK_RADIUS = 0.9
_DECOY_RADIUS = 0.3
_DECOY_HEIGHT = 0.6
_DECOY_WIDTH = 0.18
_SADDLE_RADIUS = 0.7
_SADDLE_WIDTH = 0.32
# Of two summed peaks, the higher lies within this share of the way from its center to the other's.
_LARGEST_PEAK_SHIFT = 0.25


class LowRank(NamedTuple):
    """The `Reward` g(Ax).

    Attributes
    ----------
    shape : Shape
        The function g of k variables.
    directions : ndarray of shape (k, d)
        A, whose rows are orthonormal.
    peak : float
        The largest value of g.
    scratch : ndarray of shape (k,)
        Room for Ax.
    """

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
    """The hidden truth of a reward that depends on few directions.

    Attributes
    ----------
    reward : LowRank
        The kernels of the mean reward g(Ax).
    A : ndarray of shape (k, d)
        The directions that matter, as orthonormal rows. `optimal_action` lies in their span.
    """

    reward: LowRank
    A: Floats

    @classmethod
    def of(
        cls, shape: shapes.Shape, optimum: Floats, directions: Floats, peak: float
    ) -> "LowRankInstance":
        """Build the instance that hides a shape along some directions.

        Parameters
        ----------
        shape : Shape
            The function g of k variables.
        optimum : ndarray of shape (k,)
            Its maximizer.
        directions : ndarray of shape (k, d)
            A, whose rows are orthonormal.
        peak : float
            The shape's value at its maximizer.
        """
        scratch = np.empty(len(directions))
        reward = LowRank(shape=shape, directions=directions, peak=peak, scratch=scratch)
        return cls(
            reward=reward,
            optimal_action=along(directions, optimum),
            optimal_value=peak,
            A=directions,
        )

    def conditioning(self, samples: int = 20_000, seed: int = 0) -> float:
        """Estimate how clearly the reward's gradients show all k directions.

        This is α in equation (11) of Tyagi, Stich and Gärtner (2016): the k-th eigenvalue of the
        mean of ∇r∇rᵀ over the unit sphere. The smaller it is, the harder A is to recover.

        Parameters
        ----------
        samples : int, default 20,000
            The number of random points of the sphere, at most 10⁷.
        seed : int, default 0
            Fixes those points.
        """
        samples = checks.integer("samples", samples, high=_MAX_SAMPLES)
        k, d = self.A.shape
        rng = np.random.default_rng(seed)
        # Ax has the law of the first k coordinates of a random unit vector. The other d − k only
        # add to its squared length before it is normalized, and their sum has a χ² law.
        u = rng.standard_normal((samples, k))
        other_squares = rng.gamma(shape=(d - k) / 2, scale=2, size=samples)
        lengths = np.sqrt(np.sum(u**2, axis=1) + other_squares)
        u /= lengths[:, None]
        gradients = np.array([approx_fprime(point, self.reward.shape.value) for point in u])
        second_moment = gradients.T @ gradients / samples
        return float(np.linalg.eigvalsh(second_moment)[0])


def draw_shape(rng: Normals, name: str, k: int) -> tuple[shapes.Shape, Floats]:
    """Place a built-in shape in a random plane of ℝᵏ.

    Parameters
    ----------
    rng : Generator or Generators
        The source of the plane. `Generators` give a stack of shapes.
    name : str
        One of `SHAPES`.
    k : int
        The number of the shape's variables.

    Returns
    -------
    shape : Shape
        The function g.
    optimum : ndarray of shape (k,)
        Its maximizer, which lies in the unit ball.
    """
    plane = orthonormal_rows(rng, min(k, 2), k)
    return SHAPES[name](plane)


@cache
def peak_of(name: str, k: int) -> float:
    """Return the largest value of a built-in shape, which is the same in every plane.

    Parameters
    ----------
    name : str
        One of `SHAPES`.
    k : int
        The number of the shape's variables.
    """
    shape, optimum = SHAPES[name](np.eye(min(k, 2), k))
    return shape.value(optimum)


def along(directions: Floats, point: Floats) -> Floats:
    """Return the action Aᵀu, which A maps to u. Both may have a leading axis.

    Parameters
    ----------
    directions : ndarray of shape (k, d)
        A, whose rows are orthonormal.
    point : ndarray of shape (k,)
        The point u.
    """
    action: Floats = np.einsum("...k,...kd->...d", point, directions)
    return action


# Each of the next five functions takes a plane, as two orthonormal rows (one for k = 1), or a stack
# of planes. It returns a shape whose peaks lie in that plane, and the shape's maximizer.


def _bump(plane: Floats) -> tuple[shapes.Shape, Floats]:
    center = _SINGLE_PEAK_RADIUS * plane[..., 0, :]
    shape = shapes.Gaussians(
        centers=center[..., None, :],
        heights=np.ones(1),
        widths=np.full(1, _BUMP_WIDTH),
        summed=True,
    )
    return shape, center


def _quadratic(plane: Floats) -> tuple[shapes.Shape, Floats]:
    center = _SINGLE_PEAK_RADIUS * plane[..., 0, :]
    return shapes.Quadratic(center), center


def _decoy(plane: Floats) -> tuple[shapes.Shape, Floats]:
    """Place a high peak far out, and a lower one near the origin, 120° away from it."""
    ahead = plane[..., 0, :]
    if plane.shape[-2] == 1:
        cosine = -1.0  # A line has only the opposite side.
        aside = -ahead
    else:
        cosine = -0.5
        sine = math.sqrt(3) / 2
        aside = cosine * ahead + sine * plane[..., 1, :]
    cross_term = 2 * cosine * _HIGH_PEAK_RADIUS * _DECOY_RADIUS
    return _two_peaks(
        first=_HIGH_PEAK_RADIUS * ahead,
        second=_DECOY_RADIUS * aside,
        squared_gap=_HIGH_PEAK_RADIUS**2 + _DECOY_RADIUS**2 - cross_term,
        second_height=_DECOY_HEIGHT,
        width=_DECOY_WIDTH,
    )


def _saddle(plane: Floats) -> tuple[shapes.Shape, Floats]:
    """Place twin peaks with a saddle at the origin, which is in the class of Proposition 3."""
    center = _SADDLE_RADIUS * plane[..., 0, :]
    return _two_peaks(
        first=center,
        second=-center,
        squared_gap=(2 * _SADDLE_RADIUS) ** 2,
        second_height=1.0,
        width=_SADDLE_WIDTH,
    )


def _branin(plane: Floats) -> tuple[shapes.Shape, Floats]:
    """Take Branin's function on [−1, 1]² as it is, whatever the plane."""
    shape = shapes.Branin(low=-1.0)
    return shape, shape.optimum


def _two_peaks(
    first: Floats, second: Floats, squared_gap: float, second_height: float, width: float
) -> tuple[shapes.Shape, Floats]:
    """Return the sum of two bumps, of which the first has height 1, and its maximizer."""
    sharpness = squared_gap / width

    def slope(share: float) -> float:
        # Up to a factor, at this share of the way from the first center to the second.
        toward_second = second_height * (1 - share) * math.exp(-sharpness * (1 - share) ** 2)
        toward_first = share * math.exp(-sharpness * share**2)
        return toward_second - toward_first

    # The maximum lies on the line between the centers, drawn a little toward the second.
    shift = brentq(slope, 0, _LARGEST_PEAK_SHIFT, xtol=1e-15)
    optimum = first + shift * (second - first)
    shape = shapes.Gaussians(
        centers=np.stack([first, second], axis=-2),
        heights=np.array([1.0, second_height]),
        widths=np.full(2, width),
        summed=True,
    )
    return shape, optimum


SHAPES: dict[str, Callable[[Floats], tuple[shapes.Shape, Floats]]] = {
    "bump": _bump,
    "quadratic": _quadratic,
    "decoy": _decoy,
    "saddle": _saddle,
    "branin": _branin,
}
"""The function that places each built-in `reward`."""
