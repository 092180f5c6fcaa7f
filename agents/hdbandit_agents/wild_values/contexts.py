"""Stand between a contextual policy and its rounds, and tame the wild values in them."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_agents.wild_values.fences import Fences
from hdbandit_agents.wild_values.rewards import reward_fence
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
FEATURE_STEP = 4.0
"""Doublings of a feature's fence for each new wild value, so that a heavy tail is soon believed."""
FEATURE_REVIEW_MARGIN = 10.0
"""One of a feature's first values is retracted if it lies this many ranges from the others."""
_ARM, _REWARD = range(2)


class ContextPolicy(Protocol):
    """A NamedTuple of arrays with two kernels."""

    def choose(self, context: Floats) -> int: ...

    def learn(self, context: Floats, arm: int, reward: float) -> None: ...


class Screened(NamedTuple):
    """A policy to which a wild feature or reward is the nearest of the believed ones.

    A round is passed over if the row played has a wild feature that is no known code. That may
    be a real extreme, and its reward would then not fit the tamed row.
    """

    policy: ContextPolicy
    features: Fences
    rewards: Fences
    tamed: Floats
    """The context as the policy last got it."""
    best_context: Floats
    best_outcome: Floats
    """The arm and the reward of the round with the highest believed reward."""

    @classmethod
    def around(cls, policy: ContextPolicy, problem: Problem, *, active: bool) -> "Screened":
        """Unless it is `active`, all values pass. So do rewards that have a stated range."""
        features = Fences.empty(
            problem.d if active else 0, margin=MARGIN, step=FEATURE_STEP, code_doublings=0.0
        )
        doubts_rewards = active and problem.reward_range is None
        rewards = reward_fence(MARGIN if doubts_rewards else math.inf)
        tamed = np.zeros((problem.context_rows, problem.d))
        return cls(policy, features, rewards, tamed, tamed.copy(), np.array([0, -math.inf]))

    def take_retracted_prize(self) -> tuple[Floats, int, float] | None:
        """The context, arm and reward of the best round, if that reward is no longer believed."""
        arm, reward = self.best_outcome.tolist()
        if reward <= self.rewards.highest(0):
            return None
        self.best_outcome[_REWARD] = -math.inf
        return self.best_context, int(arm), reward

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.tame(context)
        return self.policy.choose(self.tamed)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.features.next_round()
        self.rewards.next_round()
        is_sound = self._copy_and_check(context) or self._admit_features(arm)
        reward = self._admit_reward(reward)
        if reward > self.best_outcome[_REWARD] and reward == self.rewards.highest(0):
            for i in range(len(context)):
                assign(self.best_context[i], self.tamed[i])
            self.best_outcome[_ARM] = arm
            self.best_outcome[_REWARD] = reward
        if is_sound:
            self.policy.learn(self.tamed, arm, reward)

    @long_kernel
    def tame(self, context: Floats) -> None:
        """Write a context into `tamed`, without what lies too far out to predict from."""
        if self._copy_and_check(context):
            return
        for i in range(len(context)):
            for j in range(context.shape[1]):
                if self.features.ranges_out(j, context[i, j]) > MARGIN:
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
    def _admit_features(self, arm: int) -> bool:
        """Tame the wild features. False if the row played had one that is no known code."""
        fences, is_sound = self.features, True
        for i in range(len(self.tamed)):
            x = self.tamed[i]
            for j in range(len(x)):
                if fences.is_usual(j, x[j]):
                    continue
                if fences.is_wild(j, x[j]):
                    is_sound &= fences.is_code(j, x[j]) or i != arm % len(self.tamed)
                    fences.strike(j, x[j])
                    x[j] = fences.nearest(j, x[j])
                else:
                    x[j] = fences.believe(j, x[j])
                    fences.review(j, FEATURE_REVIEW_MARGIN)
        return is_sound

    @kernel
    def _admit_reward(self, reward: float) -> float:
        fence = self.rewards
        if fence.is_usual(0, reward):
            return reward
        if not fence.is_wild(0, reward):
            reward = fence.believe(0, reward)
            fence.review(0, PRIZE_WORTH)
            return reward
        nearest, leniency = fence.nearest(0, reward), fence.leniency(0, reward)
        farthest_prize = PRIZE_MARGIN if fence.is_code(0, reward) else PRIZE_MARGIN * leniency
        may_be_a_prize = reward > nearest and fence.ranges_out(0, reward) <= farthest_prize
        fence.strike(0, reward)
        if may_be_a_prize:
            return min(reward, nearest + PRIZE_WORTH * leniency * fence.width(0))
        return nearest
