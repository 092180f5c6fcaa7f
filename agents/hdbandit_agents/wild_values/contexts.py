"""Stand between a contextual policy and its rounds, and tame the wild values in them.

`fences.py` says what makes a value wild. To tame one is to replace it by the nearest believed one.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_agents.wild_values.fences import Fences
from hdbandit_agents.wild_values.recurring import RecurringValues
from hdbandit_agents.wild_values.rewards import ONLY_COLUMN, reward_fence
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Bools, Floats

_MARGIN = 3.0
"""A feature or a reward is wild if it lies this many ranges outside the range of the others."""
_PRIZE_MARGIN = 300.0
"""A high reward may be a rare prize until it lies this many ranges out."""
_PRIZE_WORTH = 20.0
"""Until it has recurred, a prize counts as this many ranges, which draws the policy back to it."""
_FEATURE_DOUBLINGS = 4.0
"""Doublings of a feature's fence for each new wild value, so that a heavy tail is soon believed."""
_FEATURE_RETRACTION_MARGIN = 10.0
"""One of a feature's first values is retracted if it lies this many ranges from the others."""

_ARM, _REWARD = range(2)  # the slots of `Screened.best_outcome`
_BELIEVED, _HAS_A_PLACEHOLDER, _HAS_A_NEW_WILD_VALUE = range(3)  # verdicts on a row, the worst last


class ContextPolicy(Protocol):
    """The rule of a compiled contextual agent: a NamedTuple of arrays with two kernels."""

    def choose(self, context: Floats, available: Bools) -> int:
        """Return the arm to play. It may draw random numbers and write to scratch arrays.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features, in one row for all arms or in a row for each.
        available : ndarray of bool, of shape (n_arms,)
            The arms that it may return. There is at least one.
        """

    def learn(self, context: Floats, arm: int, reward: float) -> None:
        """Write a round into the policy's state. `choose` need not have seen it.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The round's features.
        arm : int
            The arm played.
        reward : float
            What it paid.
        """


class Screened(NamedTuple):
    """A `ContextPolicy` that hands its rounds on to another, with the wild values tamed.

    A round is passed over if the row played has a wild feature that is no known placeholder. That
    may be a real extreme, and its reward would then not fit the tamed row.

    Attributes
    ----------
    policy : ContextPolicy
        The policy that is protected.
    available : ndarray of bool, of shape (n_arms,)
        The arms on offer. These are all, except during an `act` that names fewer.
    features : Fences
        A fence for each feature. There are none if the screen is not active.
    rewards : Fences
        The fence of the rewards.
    recurring : RecurringValues
        The rounds that were learnt with a placeholder in the row played.
    overshoot : float
        A feature that is often wild is put this many ranges outside the believed values. Above 0,
        a nonlinear model can tell it from those, and learn any effect of its own.
    tamed : ndarray of shape (rows, d)
        The context as the policy last got it.
    best_context : ndarray of shape (rows, d)
        The tamed context of the round with the highest believed reward. If that reward is
        retracted, the agent starts afresh, and learns this round again as a possible prize.
    best_outcome : ndarray of shape (2,)
        The arm and the reward of that round.
    """

    policy: ContextPolicy
    available: Bools
    features: Fences
    rewards: Fences
    recurring: RecurringValues
    overshoot: float
    tamed: Floats
    best_context: Floats
    best_outcome: Floats

    @classmethod
    def around(
        cls, policy: ContextPolicy, problem: Problem, *, active: bool, overshoot: float
    ) -> "Screened":
        """Put a screen that has seen no round around a policy.

        Parameters
        ----------
        policy : ContextPolicy
            The policy to protect.
        problem : Problem
            If it has a `reward_range`, all rewards pass, as `update` refuses any outside that.
        active : bool
            If not, all values pass.
        overshoot : float
            As for the class.
        """
        features = Fences.empty(
            columns=problem.d if active else 0,
            margin=_MARGIN,
            doublings_per_wild=_FEATURE_DOUBLINGS,
            placeholder_doublings=0.0,
            values_per_round=problem.context_rows,
            most_retracted_share=0.5,  # If the value is real, `recurring` will show that.
        )
        doubts_rewards = active and problem.reward_range is None
        context_shape = (problem.context_rows, problem.d)
        return cls(
            policy=policy,
            available=np.ones(problem.n_arms, bool),
            features=features,
            rewards=reward_fence(_MARGIN if doubts_rewards else math.inf),
            recurring=RecurringValues.empty(problem.d if active else 0),
            overshoot=overshoot,
            tamed=np.zeros(context_shape),
            best_context=np.zeros(context_shape),
            best_outcome=np.array([0, -math.inf]),
        )

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.write_tamed(context)
        return self.policy.choose(self.tamed, self.available)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.features.next_round()
        self.rewards.next_round()
        row_played = arm % len(context)
        verdict = _BELIEVED if self._copy_and_check(context) else self._admit_features(row_played)
        reward = self._admit_reward(reward)

        is_highest_believed = reward == self.rewards.highest(ONLY_COLUMN)
        if is_highest_believed and reward > self.best_outcome[_REWARD]:
            self._keep_as_best(arm, reward)
        if verdict == _HAS_A_PLACEHOLDER:
            self.recurring.add(context[row_played], arm, reward)
        if verdict != _HAS_A_NEW_WILD_VALUE:
            self.policy.learn(self.tamed, arm, reward)

    @long_kernel
    def write_tamed(self, context: Floats) -> None:
        """Write a context to `tamed`, without what lies too far out to predict from.

        The fences do not change.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features as they were given.
        """
        if self._copy_and_check(context):
            return
        for i in range(len(context)):
            for j in range(context.shape[1]):
                if self.features.ranges_out(j, context[i, j]) > _MARGIN:
                    self.tamed[i, j] = self._stand_in(j, context[i, j])

    @kernel
    def needs_review(self) -> bool:
        """Say whether a value that was learnt has proved wild, or a tamed one may prove real."""
        has_retracted = bool(self.features.retractions[0] + self.rewards.retractions[0])
        return has_retracted or self.recurring.is_full()

    def take_retracted_prize(self) -> tuple[Floats, int, float] | None:
        """Hand over the best round and forget it, if its reward has been retracted.

        Returns
        -------
        tuple or None
            Its context, arm and reward. None if that reward is still believed.
        """
        arm, reward = self.best_outcome.tolist()
        if reward <= self.rewards.highest(ONLY_COLUMN):
            return None
        self.best_outcome[_REWARD] = -math.inf
        return self.best_context, int(arm), reward

    @long_kernel
    def _copy_and_check(self, context: Floats) -> bool:
        """Copy a context into `tamed`, and say whether all of its features are usual."""
        usual = True
        for i in range(len(context)):
            assign(self.tamed[i], context[i])
            usual &= self.features.are_usual(context[i])
        return usual

    @kernel
    def _stand_in(self, j: int, wild_value: float) -> float:
        nearest = self.features.nearest(j, wild_value)
        if not self.features.is_often_wild(j):
            return nearest
        return nearest + math.copysign(
            self.overshoot * self.features.width(j), wild_value - nearest
        )

    @kernel
    def _keep_as_best(self, arm: int, reward: float) -> None:
        for i in range(len(self.tamed)):
            assign(self.best_context[i], self.tamed[i])
        self.best_outcome[_ARM] = arm
        self.best_outcome[_REWARD] = reward

    @kernel
    def _admit_features(self, row_played: int) -> int:
        """Show `tamed` to the fences, and tame it. Return the verdict on the row played."""
        fences = self.features
        verdict = _BELIEVED
        for i in range(len(self.tamed)):
            x = self.tamed[i]
            for j in range(len(x)):
                if fences.is_usual(j, x[j]):
                    continue
                if fences.is_wild(j, x[j]):
                    if i == row_played:
                        is_known = fences.is_placeholder(j, x[j])
                        verdict = max(
                            verdict, _HAS_A_PLACEHOLDER if is_known else _HAS_A_NEW_WILD_VALUE
                        )
                    fences.record_wild(j, x[j])
                    x[j] = self._stand_in(j, x[j])
                else:
                    x[j] = fences.believe(j, x[j])
                    fences.retract_early_outlier(j, _FEATURE_RETRACTION_MARGIN)
        return verdict

    @kernel
    def _admit_reward(self, reward: float) -> float:
        """Show a reward to its fence, and return the value that the policy should learn from."""
        fence = self.rewards
        if fence.is_usual(ONLY_COLUMN, reward):
            return reward
        if not fence.is_wild(ONLY_COLUMN, reward):
            reward = fence.believe(ONLY_COLUMN, reward)
            fence.retract_early_outlier(ONLY_COLUMN, _PRIZE_WORTH)
            return reward

        # The reward is judged before it moves the fence.
        nearest = fence.nearest(ONLY_COLUMN, reward)
        leniency = fence.leniency(ONLY_COLUMN, reward)
        prize_margin = _PRIZE_MARGIN
        if not fence.is_placeholder(ONLY_COLUMN, reward):
            prize_margin *= leniency
        may_be_a_prize = reward > nearest and fence.ranges_out(ONLY_COLUMN, reward) <= prize_margin
        fence.record_wild(ONLY_COLUMN, reward)
        if may_be_a_prize:
            return min(reward, nearest + _PRIZE_WORTH * leniency * fence.width(ONLY_COLUMN))
        return nearest
