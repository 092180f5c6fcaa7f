"""What an environment shows after each round. Only this file knows how a history is laid out."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from hdbandit_gym.problem import Problem
from hdbandit_gym.spaces import action_box
from hdbandit_gym.support.arrays import Floats

REWARD_LIMIT = 1e30
"""Observed numbers are bounded by this, since Gymnasium's checker warns of infinite bounds."""


class History(NamedTuple):
    """The parts of an observation with a history, in their order.

    Attributes
    ----------
    rewards : ndarray of shape (users,)
        Each user's last reward. Most problems have one user.
    action : ndarray
        The last action as played, flat. An arm is a one-hot vector.
    progress : float
        The share of the horizon that is gone.
    context : ndarray
        The context of the coming round, flat. It is empty if the problem has none.
    """

    rewards: Floats
    action: Floats
    progress: float
    context: Floats

    @property
    def is_blank(self) -> bool:
        """Whether it is the first of an episode, when no round has been played."""
        return not (self.progress or self.rewards.any() or self.action.any())


@dataclass(frozen=True)
class Observer:
    """Builds observations, and takes them apart again.

    A bandit has no state, so the observation is a constant 1. With many users it is each one's
    last reward, and with contexts the coming context. With `history` it is a flat `History`.

    Attributes
    ----------
    problem : Problem
        Gives the sizes.
    history : bool
        Whether observations show the last round.
    action_type : dtype, optional
        That of the action space, by default the problem's own.
    """

    problem: Problem
    history: bool
    action_type: Any = None

    def space(self) -> Box:
        """Return the box that holds every observation."""
        problem = self.problem
        if not (self.history or problem.n_arms or problem.n_users):
            return Box(0, 1, (1,), np.float32)
        most_rewards = np.full(problem.n_users or 1, REWARD_LIMIT)
        least_action, most_action = self._action_limits()
        least_context, most_context = self._context_limits()
        low = self.observe(-most_rewards, least_action, 0, least_context)
        high = self.observe(most_rewards, most_action, problem.horizon, most_context)
        return Box(low, high, dtype=low.dtype.type)

    def observe(
        self, rewards: Floats, played: Floats, rounds: Any, context: Floats | None = None
    ) -> NDArray[Any]:
        """Return a new observation. Every argument may have leading axes, as of sub-envs.

        Parameters
        ----------
        rewards : ndarray of shape (users,)
            Each user's last reward.
        played : ndarray
            The last action as played. An arm is a one-hot vector.
        rounds : int
            How many rounds have been played.
        context : ndarray of shape (rows, d), optional
            The context of the coming round, if the problem has contexts.
        """
        if self.history:
            return self._join(rewards, played, rounds, context)
        if context is not None:
            shape = rewards.shape[:-1] + (self.problem.context_shape or ())
            return context.reshape(shape).copy()
        if self.problem.n_users is None:
            return np.ones(rewards.shape, np.float32)
        return rewards.copy()

    def split(self, obs: object) -> History | None:
        """Take a history apart. Return None for anything else, such as a plain context.

        Parameters
        ----------
        obs : object
            One observation.
        """
        if not (isinstance(obs, np.ndarray) and obs.shape == self.history_shape):
            return None
        rewards_end, action_end = self._ends
        return History(
            rewards=obs[:rewards_end],
            action=obs[rewards_end:action_end],
            progress=obs[action_end],
            context=obs[action_end + 1 :],
        )

    @cached_property
    def history_shape(self) -> tuple[int]:
        """The shape that an observation with a history has."""
        _, action_end = self._ends
        context_size = math.prod(self.problem.context_shape or [0])
        return (action_end + 1 + context_size,)

    def _join(
        self, rewards: Floats, played: Floats, rounds: Any, context: Floats | None
    ) -> NDArray[Any]:
        batch = rewards.shape[:-1]
        parts = [
            np.minimum(np.maximum(rewards, -REWARD_LIMIT), REWARD_LIMIT),  # faster than np.clip
            played.reshape(*batch, -1),
            np.reshape(rounds / self.problem.horizon, (*batch, 1)),
        ]
        if context is not None:
            parts.append(context.reshape(*batch, -1))
        return np.concatenate(parts, axis=-1, dtype=self._history_type)

    @cached_property
    def _ends(self) -> tuple[int, int]:
        """Where a history's rewards end, and where its action does."""
        users = self.problem.n_users or 1
        action_size = self.problem.n_arms or math.prod(self.problem.action_shape)
        return users, users + action_size

    @cached_property
    def _history_type(self) -> Any:
        if self.problem.n_users or self.problem.n_arms:
            return np.float64
        if self.action_type is None:
            return action_box(self.problem).dtype
        return self.action_type

    def _action_limits(self) -> tuple[Floats, Floats]:
        if self.problem.n_arms:
            return np.zeros(self.problem.n_arms), np.ones(self.problem.n_arms)
        box = action_box(self.problem)
        # Before the first round, the last action is shown as zero.
        return np.minimum(box.low, 0), np.maximum(box.high, 0)

    def _context_limits(self) -> tuple[Floats | None, Floats | None]:
        problem = self.problem
        if not problem.n_arms:
            return None, None
        low, high = problem.context_range or (-REWARD_LIMIT, REWARD_LIMIT)
        shape = problem.context_rows, problem.d
        return np.full(shape, low), np.full(shape, high)
