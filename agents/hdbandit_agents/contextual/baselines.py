"""What plays for `Uniform`, `Center` and `Default` where there are contexts.

`RandomArm` plays for the first, and `DefaultArm` for the other two. The one policy draws from a
range of arms, which for `DefaultArm` holds a single arm.
"""

from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.compiled import CompiledAgent
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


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
        arms = self._arms_to_play()
        policy = RandomArmPolicy(
            first_arm=arms.start,
            n_choices=len(arms),
            plays=self._plays,
            mean_rewards=self._mean_rewards,
            stream=self._new_stream(),
        )
        self._begin(policy)

    def scores(self, context: Floats) -> Floats:
        return np.where(self._plays > 0, self._mean_rewards, -np.inf)

    def _arms_to_play(self) -> range:
        return range(self.problem.n_arms)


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

    def _arms_to_play(self) -> range:
        default = int(self.problem.start)
        return range(default, default + 1)


class RandomArmPolicy(NamedTuple):
    """The policy that draws from a range of arms, whatever the context.

    Attributes
    ----------
    first_arm : int
        The lowest arm that it plays.
    n_choices : int
        How many arms it plays, from that one on.
    plays : ndarray of shape (n_arms,)
        How many rewards each arm has had.
    mean_rewards : ndarray of shape (n_arms,)
        The mean of those.
    stream : Stream
        The source of the draws.
    """

    first_arm: int
    n_choices: int
    plays: Floats
    mean_rewards: Floats
    stream: Stream

    @kernel
    def choose(self, context: Floats) -> int:
        return self.first_arm + self.stream.below(self.n_choices)

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.plays[arm] += 1
        self.mean_rewards[arm] += (reward - self.mean_rewards[arm]) / self.plays[arm]
