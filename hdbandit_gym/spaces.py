"""Action spaces, for single and vector environments alike."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from hdbandit_gym.action_sets import ActionSet, Ball, Cube
from hdbandit_gym.problem import Problem
from hdbandit_gym.support.arrays import Floats

FLOAT32_STEPS = 100_000
"""Actions are float32 if that tells so many points apart along each coordinate of the set."""


def action_space(problem: Problem) -> Any:
    return Discrete(problem.n_arms) if problem.n_arms else action_box(problem)


def action_box(problem: Problem) -> Box:
    """A plain box around the action set: float32, unless that cannot hold or resolve it."""
    actions = problem.action_set
    low, high = actions.low, actions.high
    if not isinstance(actions, Cube | Ball):
        # RL libraries want [−1, 1]. Rounding keeps a reach of 1 + 10⁻¹⁶ from widening the box.
        high = np.maximum(np.maximum(-low, high), 1.0).round(12)
        low = -high
    lower: NDArray[Any] = -_round_up(-low) + 0
    upper: NDArray[Any] = _round_up(high)
    if not _fits_float32(actions):
        lower, upper = low, high
    shape = problem.action_shape
    return Box(np.broadcast_to(lower, shape), np.broadcast_to(upper, shape), dtype=lower.dtype.type)


@np.errstate(over="ignore", invalid="ignore")
def _fits_float32(actions: ActionSet) -> bool:
    """Whether float32 has `FLOAT32_STEPS` values across the set, in each coordinate."""
    widths = actions.high - actions.low
    sizes = np.maximum(np.abs(actions.low), np.abs(actions.high)).astype(np.float32)
    is_resolved = (widths == 0) | (np.spacing(sizes) <= widths / FLOAT32_STEPS)
    return bool(np.all(np.isfinite(sizes) & is_resolved))


@np.errstate(over="ignore")
def _round_up(bound: Floats) -> NDArray[np.float32]:
    nearest = bound.astype(np.float32)
    return np.where(nearest < bound, np.nextafter(nearest, np.float32(np.inf)), nearest)
