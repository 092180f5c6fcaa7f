"""What plays for `Uniform`, `Center` and `Default` where there are contexts.

`RandomArm` plays for the first, and `DefaultArm` for the other two. The one policy plays its
favorite arm, and draws at random where it has none on offer.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.contextual.choosing import any_arm, even_among_best
from hdbandit_agents.contextual.compiled import CompiledAgent
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats

_NO_FAVORITE = -1


class RandomArm(CompiledAgent):
    """Play at random. An arm's score, by which `recommend` chooses, is its mean reward.

    Parameters
    ----------
    problem : Problem
        Any problem with contexts.
    seed : int, optional
        Fixes the draws.
    """

    _public_name = "Uniform"

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        # The policy updates these two in place.
        self._plays = np.zeros(problem.n_arms)
        self._mean_rewards = np.zeros(problem.n_arms)
        policy = RandomArmPolicy(
            favorite=self._favorite(),
            plays=self._plays,
            mean_rewards=self._mean_rewards,
            stream=self._new_stream(),
        )
        self._begin(policy)

    def scores(self, context: Floats) -> Floats:
        return np.where(self._plays > 0, self._mean_rewards, -np.inf)

    def predict(self, context: ArrayLike) -> Floats:
        self._read("context", context)
        overall_mean = self._plays @ self._mean_rewards / max(self._plays.sum(), 1)
        return np.where(self._plays > 0, self._mean_rewards, overall_mean)

    def _probabilities(self, context: Floats, available: Bools) -> Floats:
        is_favorite = np.arange(len(available)) == self._favorite()
        return even_among_best(is_favorite.astype(float), available)

    def _favorite(self) -> int:
        return _NO_FAVORITE


class DefaultArm(RandomArm):  # numpydoc ignore=PR02
    """Always play the problem's default arm, or else arm 0.

    Parameters
    ----------
    problem : Problem
        Any problem with contexts.
    seed : int, optional
        It changes nothing.
    """

    _public_name = "Default"

    def scores(self, context: Floats) -> Floats:
        scores = np.zeros(self.problem.n_arms)
        scores[int(self.problem.start)] = 1.0
        return scores

    def _favorite(self) -> int:
        return int(self.problem.start)


class RandomArmPolicy(NamedTuple):
    """The policy that plays one arm or any, whatever the context.

    Attributes
    ----------
    favorite : int
        The arm that it plays whenever that is on offer, or −1.
    plays : ndarray of shape (n_arms,)
        How many rewards each arm has had.
    mean_rewards : ndarray of shape (n_arms,)
        The mean of those.
    stream : Stream
        The source of the draws.
    """

    favorite: int
    plays: Floats
    mean_rewards: Floats
    stream: Stream

    @kernel
    def choose(self, context: Floats, available: Bools) -> int:
        if self.favorite != _NO_FAVORITE and available[self.favorite]:
            return self.favorite
        return any_arm(available, self.stream)

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.plays[arm] += 1
        self.mean_rewards[arm] += (reward - self.mean_rewards[arm]) / self.plays[arm]
