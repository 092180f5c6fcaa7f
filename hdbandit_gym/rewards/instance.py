"""The hidden truth of a problem: its mean reward, and its best action."""

from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen


class Reward(Protocol):
    """A mean reward that compiled loops can call: a NamedTuple whose two methods are kernels.

    The environment adds the noise. The regret of playing x in round t is `best(t) - mean(x, t)`.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import numpy as np
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-LinearSphere-v0", theta=[3, 4])
    >>> reward = env.unwrapped.instance.reward
    >>> reward.mean(np.array([1.0, 0.0]), 0), round(reward.best(0), 6)
    (3.0, 5.0)
    """

    def mean(self, x: Floats, t: int) -> float:
        """Return the expected reward of an action.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The action, in float64.
        t : int
            The round, counted from 0.
        """

    def best(self, t: int) -> float:
        """Return what the optimal action earns, which is what regret is measured against.

        Parameters
        ----------
        t : int
            The round, counted from 0.
        """


@dataclass(frozen=True, eq=False)
class Instance(Frozen):
    """What an environment hides. It is for measuring agents, who must never see it.

    Its arrays are read-only: copy one to change it.

    Attributes
    ----------
    reward : Reward
        The kernels of the mean reward.
    optimal_action : ndarray
        An action with the largest mean reward.
    optimal_value : float
        The mean reward of that action.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> instance = gym.make("HDBandit-LinearSphere-v0", theta=[3, 4]).unwrapped.instance
    >>> instance.optimal_action.round(6).tolist()
    [0.6, 0.8]
    >>> instance.mean_reward([1, 0])
    3.0
    """

    reward: Reward
    optimal_action: Floats
    optimal_value: float

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        """Return the expected reward at x itself, which is not projected onto the action set.

        Parameters
        ----------
        x : array_like
            A point with the shape of an action.
        t : int, default 0
            The round, counted from 0. It matters only where an adversary changes the reward.
        """
        point = checks.array("x", x, self.optimal_action.shape)
        t = checks.integer("t", t, low=0)
        return self.reward.mean(point, t)
