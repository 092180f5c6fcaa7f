"""Gymnasium's action spaces for a problem, for single and vector environments alike."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from hdbandit_gym.action_sets import ActionSet, Ball, Cube
from hdbandit_gym.problem import Problem
from hdbandit_gym.support.arrays import Floats

_FLOAT32_STEPS = 100_000
"""Actions are float32 if that tells so many points apart along each coordinate of the set."""
_BOUND_DECIMALS = 12
"""Rounding to these keeps a set that reaches 1 + 10⁻¹⁶ from widening its box."""


def action_space(problem: Problem) -> Any:
    """Return `Discrete(n_arms)` for a problem with contexts, and otherwise its `action_box`.

    Parameters
    ----------
    problem : Problem
        Gives the action set.
    """
    if problem.n_arms:
        return Discrete(problem.n_arms)
    return action_box(problem)


def action_box(problem: Problem) -> Box:
    """Return a box around the action set, with a row for each user if there are many.

    It is a plain `Box`, since batching and wrappers would reduce a subclass to one anyway. So it
    may hold points outside the set, and `step` projects those. Its type is float32, unless that
    cannot hold the set, or has fewer than 100,000 values across one of its coordinates.

    Parameters
    ----------
    problem : Problem
        Gives the action set and the shape of an action.
    """
    low, high = _bounds(problem.action_set)
    if _fits_float32(problem.action_set):
        # Rounding outwards keeps the whole set inside.
        low = _round_down(low)
        high = _round_up(high)
    return Box(
        low=np.broadcast_to(low, problem.action_shape),
        high=np.broadcast_to(high, problem.action_shape),
        dtype=low.dtype.type,
    )


def _bounds(actions: ActionSet) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the bounds of a cube or a ball, and a box around the origin for any other set."""
    if isinstance(actions, Cube | Ball):
        return actions.low, actions.high
    sizes = np.maximum(-actions.low, actions.high)
    # RL libraries want [−1, 1], so a smaller set gets that.
    high = np.maximum(sizes, 1.0).round(_BOUND_DECIMALS)
    return -high, high


@np.errstate(over="ignore", invalid="ignore")
def _fits_float32(actions: ActionSet) -> bool:
    """Return whether float32 has `_FLOAT32_STEPS` values across the set, in each coordinate."""
    widths = actions.high - actions.low
    sizes = np.maximum(np.abs(actions.low), np.abs(actions.high)).astype(np.float32)
    is_resolved = (widths == 0) | (np.spacing(sizes) <= widths / _FLOAT32_STEPS)
    return bool(np.all(np.isfinite(sizes) & is_resolved))


@np.errstate(over="ignore")
def _round_up(bound: Floats) -> NDArray[np.float32]:
    """Return the least float32 that is not below each entry."""
    nearest = bound.astype(np.float32)
    next_up = np.nextafter(nearest, np.float32(np.inf))
    return np.where(nearest < bound, next_up, nearest)


def _round_down(bound: Floats) -> NDArray[np.float32]:
    """Return the largest float32 that is not above each entry."""
    return -_round_up(-bound) + 0  # Adding 0 turns −0 into 0.
