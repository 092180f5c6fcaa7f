"""Stand between a contextual policy and its rounds, and tame the wild values in them."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_agents.fences import Fences
from hdbandit_agents.screens import reward_fence
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats

MARGIN = 3.0
"""A feature or a reward is wild if it lies this many ranges outside the range of the others."""
PRIZE_MARGIN = 300.0
"""A high reward may be a rare prize until it lies this many ranges out."""
PRIZE_WORTH = 20.0
"""Until it has recurred, a prize counts as this many ranges, which draws the policy back to it."""
FEATURE_REVIEW_MARGIN = 10.0
"""One of a feature's first values is retracted if it lies this many ranges from the others."""


class ContextPolicy(Protocol):
    """A NamedTuple of arrays with two kernels."""

    def choose(self, context: Floats) -> int: ...

    def learn(self, context: Floats, arm: int, reward: float) -> None: ...


class Screened(NamedTuple):
    """A policy to which a wild feature or reward is the nearest of the believed ones."""

    policy: ContextPolicy
    features: Fences
    rewards: Fences
    tamed: Floats
    """The context as the policy last got it."""

    @classmethod
    def around(cls, policy: ContextPolicy, problem: Problem, *, active: bool) -> "Screened":
        """Unless it is `active`, all values pass. So do rewards that have a stated range."""
        # To cut off a rare extreme costs a model little, so only frequent ones move a fence.
        features = Fences.empty(problem.d if active else 0, margin=MARGIN, lasting_strikes=0.0)
        doubts_rewards = active and problem.reward_range is None
        rewards = reward_fence(MARGIN if doubts_rewards else math.inf)
        return cls(policy, features, rewards, np.zeros((problem.context_rows, problem.d)))

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.tame(context)
        return self.policy.choose(self.tamed)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.features.next_round()
        self.rewards.next_round()
        if not self._copy_and_check(context):
            self._admit_features()
        self.policy.learn(self.tamed, arm, self._admit_reward(reward))

    @long_kernel
    def tame(self, context: Floats) -> None:
        """Write a context into `tamed`, without what lies too far out to predict from."""
        if self._copy_and_check(context):
            return
        for i in range(len(context)):
            for j in range(context.shape[1]):
                if self.features.is_far(j, context[i, j]):
                    self.tamed[i, j] = self.features.nearest(j, context[i, j])

    @kernel
    def has_retracted(self) -> bool:
        """Whether a value that the policy has learnt from has proved wild."""
        return bool(self.features.retractions[0] + self.rewards.retractions[0])

    @long_kernel
    def _copy_and_check(self, context: Floats) -> bool:
        """Copy a context into `tamed`, and say whether all of its features are usual."""
        usual = True
        for i in range(len(context)):
            assign(self.tamed[i], context[i])
            usual &= self.features.are_usual(context[i])
        return usual

    @kernel
    def _admit_features(self) -> None:
        fences = self.features
        for i in range(len(self.tamed)):
            x = self.tamed[i]
            for j in range(len(x)):
                if fences.is_usual(j, x[j]):
                    continue
                if fences.is_wild(j, x[j]):
                    fences.strike(j)
                    x[j] = fences.nearest(j, x[j])
                else:
                    x[j] = fences.believe(j, x[j])
                    fences.review(j, FEATURE_REVIEW_MARGIN)

    @kernel
    def _admit_reward(self, reward: float) -> float:
        fence = self.rewards
        if fence.is_usual(0, reward):
            return reward
        if not fence.is_wild(0, reward):
            reward = fence.believe(0, reward)
            fence.review(0, PRIZE_MARGIN)  # A restart would forget a prize.
            return reward
        nearest = fence.nearest(0, reward)
        step = fence.leniency(0) * fence.width(0)
        fence.strike(0)
        if nearest < reward <= nearest + PRIZE_MARGIN * step:
            return min(reward, nearest + PRIZE_WORTH * step)
        return nearest
