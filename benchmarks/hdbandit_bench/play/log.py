"""The record of every round of an episode, as one array that a kernel can fill."""

import math
from typing import NamedTuple

from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats


class Log(NamedTuple):
    """The columns of a log, which has a row for each round.

    Attributes
    ----------
    actions : ndarray
        Each action as the agent proposed it.
    rewards : ndarray
        Each round's reward.
    regrets : ndarray
        Each round's regret.
    user_rewards : ndarray
        Each user's reward. It has no columns unless there are many users.
    """

    actions: Floats
    rewards: Floats
    regrets: Floats
    user_rewards: Floats

    @staticmethod
    def width(problem: Problem) -> int:
        """Return how many numbers a row holds.

        Parameters
        ----------
        problem : Problem
            The problem that is played.
        """
        reward_and_regret = 2
        return math.prod(problem.action_shape) + reward_and_regret + (problem.n_users or 0)

    @classmethod
    def split(cls, log: Floats, problem: Problem) -> "Log":
        """Return views of the columns.

        Parameters
        ----------
        log : ndarray of shape (..., width)
            The rows of one episode, or of many.
        problem : Problem
            The problem that was played.
        """
        size = math.prod(problem.action_shape)
        return cls(
            actions=log[..., :size].reshape(*log.shape[:-1], *problem.action_shape),
            rewards=log[..., size],
            regrets=log[..., size + 1],
            user_rewards=log[..., size + 2 :],
        )
