"""Action spaces and observations, for single and vector environments alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from hdbandit_gym.action_sets import ActionSet, Ball, Cube
from hdbandit_gym.problem import Problem
from hdbandit_gym.support.arrays import Floats

REWARD_LIMIT = 1e30
"""Observed rewards are bounded by this, since Gymnasium's checker warns of infinite bounds."""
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


@dataclass(frozen=True)
class Observer:
    """Builds observations. Every argument of `observe` may have a leading axis of sub-envs.

    A bandit has no state, so the observation is a constant 1, or each user's last reward. With
    `history` it is the last rewards, the last action as played, and the share of the horizon gone.
    """

    problem: Problem
    history: bool
    action_type: Any = None
    """That of the action space, unless it is given."""

    def space(self) -> Box:
        wide = np.full(self.problem.n_users or 1, REWARD_LIMIT)
        box = action_box(self.problem)
        if self.history:
            # Before the first round the last action is shown as zero.
            low = self.observe(-wide, np.minimum(box.low, 0), 0)
            high = self.observe(wide, np.maximum(box.high, 0), self.problem.horizon)
            return Box(low, high, dtype=low.dtype.type)
        if self.problem.n_users is None:
            return Box(0, 1, (1,), np.float32)
        return Box(-wide, wide, dtype=np.float64)

    def observe(self, user_rewards: Floats, played: Floats, rounds: Any) -> NDArray[Any]:
        single = self.problem.n_users is None
        if self.history:
            batch, progress = user_rewards.shape[:-1], rounds / self.problem.horizon
            rewards = np.minimum(np.maximum(user_rewards, -REWARD_LIMIT), REWARD_LIMIT)
            parts = rewards, played.reshape(*batch, -1), np.reshape(progress, (*batch, 1))
            return np.concatenate(parts, axis=-1, dtype=self._history_type)
        return np.ones(user_rewards.shape, np.float32) if single else user_rewards.copy()

    @cached_property
    def _history_type(self) -> Any:
        if self.problem.n_users:
            return np.float64
        return action_box(self.problem).dtype if self.action_type is None else self.action_type


@dataclass(frozen=True)
class ContextObserver:
    """The observation is the context. With `history` it is flat, and follows the last reward, the
    last arm as a one-hot vector, and the share of the horizon gone."""

    problem: Problem
    history: bool

    def space(self) -> Box:
        problem, limit = self.problem, np.array([REWARD_LIMIT])
        bounds = problem.context_range or (-REWARD_LIMIT, REWARD_LIMIT)
        low, high = (np.full((problem.context_rows, problem.d), bound) for bound in bounds)
        return Box(
            self.observe(-limit, np.zeros(problem.n_arms), 0, low),
            self.observe(limit, np.ones(problem.n_arms), problem.horizon, high),
            dtype=np.float64,
        )

    def observe(self, rewards: Floats, arms: Floats, rounds: Any, context: Floats) -> Floats:
        batch = rewards.shape[:-1]
        if not self.history:
            return context.reshape(batch + (self.problem.context_shape or ())).copy()
        progress = np.reshape(rounds / self.problem.horizon, (*batch, 1))
        return np.concatenate([rewards, arms, progress, context.reshape(*batch, -1)], axis=-1)
