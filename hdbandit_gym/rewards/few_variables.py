"""Rewards on [0, 1]ᵈ that depend on k hidden coordinates.

The built-in ones lie in [0, 1] and reach 1. To add one, write its shape in `shapes.py`, and enter
it in `FAMILIES`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel, row
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.kernels.generators import Rng, as_generators
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.rewards import shapes
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.support.arrays import Floats, Ints

# The range of each coordinate of a shape's center, which keeps the optimum off the boundary.
_CENTER_LOW = 0.2
_CENTER_HIGH = 0.8

# The highest bump is also the narrowest, so that the others are found first.
_BUMP_HEIGHTS = (1.0, 0.8, 0.7)
_BUMP_WIDTHS = (0.045, 0.08, 0.08)
_BUMP_SPACING = 0.35  # the least distance between two centers
_BUMP_SPACING_ON_A_LINE = 0.2  # for k = 1, where three centers have less room


class FewVariables(NamedTuple):
    """A `Reward` that is a function of k of an action's coordinates.

    Attributes
    ----------
    shape : Shape
        The function of k variables.
    active : ndarray of shape (k,)
        The coordinates that it is given, in ascending order.
    peak : float
        Its largest value.
    scratch : ndarray of shape (k,)
        Room for the values of those coordinates.
    """

    shape: shapes.Shape
    active: Ints
    peak: float
    scratch: Floats

    @kernel
    def mean(self, x: Floats, t: int) -> float:
        for i in range(len(self.active)):
            self.scratch[i] = x[self.active[i]]
        return self.shape.value(self.scratch)

    @kernel
    def best(self, t: int) -> float:
        return self.peak


@dataclass(frozen=True, eq=False)
class FewVarsInstance(Instance):
    """The hidden truth of a reward that depends on few coordinates.

    Attributes
    ----------
    active : ndarray of shape (k,)
        The coordinates that matter, in ascending order. In all others, `optimal_action` is ½.
    """

    active: Ints

    @classmethod
    def of(cls, reward: FewVariables, optimum: Floats, d: int) -> "FewVarsInstance":
        """Build the instance around a reward.

        Parameters
        ----------
        reward : FewVariables
            The reward.
        optimum : ndarray of shape (k,)
            The maximizer of its shape.
        d : int
            The number of an action's coordinates.
        """
        return cls(
            reward=reward,
            optimal_action=optimal_action(reward, optimum, d),
            optimal_value=reward.peak,
            active=reward.active,
        )


def optimal_action(reward: FewVariables, optimum: Floats, d: int) -> Floats:
    """Return the best action whose idle coordinates are ½, or a row for each of a stack.

    Parameters
    ----------
    reward : FewVariables
        The reward, or a stack of them.
    optimum : ndarray of shape (k,) or (rewards, k)
        The maximizer of its shape.
    d : int
        The number of an action's coordinates.
    """
    action = np.full((*reward.active.shape[:-1], d), 0.5)
    np.put_along_axis(action, reward.active, optimum, axis=-1)
    return action


class Family(NamedTuple):
    """A kind of reward: how to draw its shape, and what it fixes of k and α.

    Attributes
    ----------
    draw : callable
        Takes a generator, k and α. Returns a shape and its maximizer. With `Generators`, it draws
        one for each at once.
    k : int or None
        The number of variables, or None if the user may choose it.
    alpha : float or None
        The Hölder exponent, or None if the user may choose it.
    peak : float
        The largest value of every shape that is drawn.
    """

    draw: Callable[[Any, int, float], tuple[shapes.Shape, Floats]]
    k: int | None = None
    alpha: float | None = 1.0
    peak: float = 1.0


def fixed_family(
    shape: shapes.Shape, optimum: Floats, alpha: float | None = 1.0, peak: float = 1.0
) -> Family:
    """Return the family of a single shape. Its instances differ only in their coordinates.

    Parameters
    ----------
    shape : Shape
        The function of k variables.
    optimum : ndarray of shape (k,)
        Its maximizer.
    alpha : float or None, default 1.0
        Its Hölder exponent, or None if the user states it.
    peak : float, default 1.0
        Its largest value.
    """
    return Family(draw=partial(_as_given, shape, optimum), k=len(optimum), alpha=alpha, peak=peak)


def draw_reward(
    rng: Rng, family: Family, *, d: int, k: int, alpha: float
) -> tuple[FewVariables, Floats]:
    """Draw a shape, and hide it in k random coordinates.

    Parameters
    ----------
    rng : Generator or Generators
        The source of the draws. `Generators` give a stack of rewards.
    family : Family
        The kind of shape.
    d : int
        The number of an action's coordinates.
    k : int
        The number of coordinates that matter.
    alpha : float
        The Hölder exponent, for a family that lets it be chosen.

    Returns
    -------
    reward : FewVariables
        The reward.
    optimum : ndarray of shape (k,)
        The maximizer of its shape.
    """
    # The shape comes first, so that a seed gives the same shape in every dimension.
    shape, optimum = family.draw(rng, k, alpha)
    active = np.sort(rng.choice(d, k, replace=False))
    reward = FewVariables(shape=shape, active=active, peak=family.peak, scratch=np.empty(k))
    return reward, optimum


def _as_given(shape: shapes.Shape, optimum: Floats, *_: object) -> tuple[shapes.Shape, Floats]:
    return shape, optimum


def _draw_center(rng: Rng, k: int) -> Floats:
    # This is `rng.uniform`, which `Generators` do not have.
    return _CENTER_LOW + (_CENTER_HIGH - _CENTER_LOW) * rng.random(k)


def _draw_cone(rng: Rng, k: int, alpha: float) -> tuple[shapes.Shape, Floats]:
    center = _draw_center(rng, k)
    return shapes.Cone(center, alpha), center


def _draw_centered(
    shape_around: Callable[[Floats], shapes.Shape], rng: Rng, k: int, alpha: float
) -> tuple[shapes.Shape, Floats]:
    """Draw a shape whose only parameter is the point at which it peaks."""
    center = _draw_center(rng, k)
    return shape_around(center), center


def _draw_bumps(rng: Rng, k: int, alpha: float) -> tuple[shapes.Shape, Floats]:
    spacing = _BUMP_SPACING if k > 1 else _BUMP_SPACING_ON_A_LINE
    with as_generators(rng) as rngs:
        centers = np.empty((len(rngs.spares), len(_BUMP_HEIGHTS), k))
        _fill_spaced_centers(rngs.streams, spacing, centers)
    if rngs is not rng:
        centers = centers[0]
    shape = shapes.Gaussians(
        centers=centers,
        heights=np.array(_BUMP_HEIGHTS),
        widths=np.array(_BUMP_WIDTHS),
        summed=False,
    )
    return shape, centers[..., 0, :]


@long_kernel
def _fill_spaced_centers(streams: Stream, spacing: float, out: Floats) -> None:
    """Draw each row's centers from its own stream, again and again until no two are too close."""
    for i in range(len(out)):
        centers = out[i]
        is_spaced = False
        while not is_spaced:
            for center in centers:
                for j in range(len(center)):
                    share = row(streams, i).uniform()
                    center[j] = _CENTER_LOW + (_CENTER_HIGH - _CENTER_LOW) * share
            is_spaced = _least_distance(centers) >= spacing


@kernel
def _least_distance(points: Floats) -> float:
    least_square = math.inf
    for i in range(len(points)):
        for earlier in range(i):
            least_square = min(least_square, squared_distance(points[i], points[earlier]))
    return math.sqrt(least_square)


_BRANIN = shapes.Branin(low=0.0)
_HARTMANN6 = shapes.Hartmann6()
_GARLAND = shapes.Garland()

FAMILIES = {
    "cone": Family(_draw_cone, alpha=None),
    "bumps": Family(_draw_bumps),
    "interaction": Family(partial(_draw_centered, shapes.Interaction)),
    "branin": fixed_family(_BRANIN, _BRANIN.optimum),
    "hartmann6": fixed_family(_HARTMANN6, _HARTMANN6.optimum),
    "levy": Family(partial(_draw_centered, shapes.Levy)),
    "ackley": Family(partial(_draw_centered, shapes.Ackley)),
    "garland": fixed_family(_GARLAND, _GARLAND.optimum, alpha=0.5),
}
"""The family of each built-in `reward`."""
