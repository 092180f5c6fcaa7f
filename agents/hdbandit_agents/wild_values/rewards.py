"""Keep a wild reward from the policy of an agent that plays in phases.

`fences.py` says what makes a value wild.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdbandit_agents.wild_values.fences import Fences
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import norm
from hdbandit_gym.support.arrays import Floats

ONLY_COLUMN = 0
"""The column of the reward in a `reward_fence`."""

_MARGIN = 10.0
"""A reward is wild if it lies this many ranges outside the range of the others."""
_MOST_NOVELTY = 300.0
"""A linear reward may lie so many times farther out, if its action is unlike all others."""
_PLACEHOLDER_MARGIN = 200.0
"""The same reward over and over may be a fixed prize or fine, up to this many ranges out."""
_MOST_NORM_BOUNDS = 2.0
"""A linear reward may be as large as a θ of this many norm bounds would make it."""
_MOST_DEVIATIONS = 20.0
"""The noise may add this many of its standard deviations to that."""


def reward_fence(margin: float = _MARGIN, *, may_repeat: bool = True) -> Fences:
    """Return a fence with one column, for rewards.

    Parameters
    ----------
    margin : float, default 10
        How many ranges out it stands at first. If that is infinite, nothing is wild.
    may_repeat : bool, default True
        Whether a real reward can be the very same number twice. If so, one that keeps coming moves
        the fence out a limited way.
    """
    placeholder_doublings = 0.0
    if may_repeat:
        placeholder_doublings = math.log2(_PLACEHOLDER_MARGIN / min(margin, _MARGIN))
    return Fences.empty(
        columns=1,
        margin=margin,
        doublings_per_wild=1.0,
        placeholder_doublings=placeholder_doublings,
    )


class RewardScreen(NamedTuple):
    """Decides which rounds a policy may learn from. The others count as not played.

    Attributes
    ----------
    fence : Fences
        The fence of the rewards, from `reward_fence`.
    largest : ndarray of shape (d,) or (0,)
        The largest size that each coordinate of the actions has had. It is empty unless rewards
        grow with the actions, as linear ones do.
    next_largest : ndarray of shape (d,) or (0,)
        The second largest size of each.
    repeats : bool
        Whether the agent proposes the same action again, so that a second wild reward confirms it.
    most_per_length : float
        A reward is wild too if its size exceeds this times the action's norm, plus `most_noise`.
    most_noise : float
        The most that the noise may add to a reward.
    """

    fence: Fences
    largest: Floats = np.zeros(0)
    next_largest: Floats = np.zeros(0)
    repeats: bool = False
    most_per_length: float = math.inf
    most_noise: float = math.inf

    @classmethod
    def open(cls) -> "RewardScreen":
        """Return a screen that admits every round."""
        return cls(reward_fence(math.inf))

    @classmethod
    def for_search(cls, problem: Problem) -> "RewardScreen":
        """Return the screen of an agent that asks for a point until it has a reward to learn from.

        Parameters
        ----------
        problem : Problem
            If it has a `reward_range`, the screen is open, as `update` refuses what is wild.
        """
        if problem.reward_range is not None:
            return cls.open()
        return cls(reward_fence(), repeats=True)

    @classmethod
    def for_linear(
        cls, problem: Problem, norm_bound: float = math.inf, noise_std: float = math.inf
    ) -> "RewardScreen":
        """Return the screen of a linear reward.

        Parameters
        ----------
        problem : Problem
            It gives the shape of an action.
        norm_bound : float, default inf
            A bound on ‖θ‖₂. If it is positive and finite, the screen goes by what it allows.
            Otherwise the screen goes by the rewards so far.
        noise_std : float, default inf
            The standard deviation of the noise. Only without noise can a real reward repeat.
        """
        may_repeat = noise_std == 0
        if 0 < norm_bound < math.inf:
            return cls(
                reward_fence(math.inf, may_repeat=may_repeat),
                most_per_length=_MOST_NORM_BOUNDS * norm_bound,
                most_noise=_MOST_DEVIATIONS * noise_std,
            )
        fence = reward_fence(may_repeat=may_repeat)
        fence.believe(ONLY_COLUMN, 0.0)  # That is what the origin pays.
        size = math.prod(problem.action_shape)
        return cls(fence, largest=np.zeros(size), next_largest=np.zeros(size))

    @kernel
    def admits(self, flat_action: Floats, reward: float) -> bool:
        """Record a round, and say whether the policy may learn from it.

        It writes to `fence`, `largest` and `next_largest`, so call it once for each round.

        Parameters
        ----------
        flat_action : ndarray of shape (d,)
            The action played, as one vector.
        reward : float
            What it earned.
        """
        self.fence.next_round()
        for i in range(len(self.largest)):
            size = abs(flat_action[i])
            self.next_largest[i] = max(self.next_largest[i], min(self.largest[i], size))
            self.largest[i] = max(self.largest[i], size)
        if self.fence.is_usual(ONLY_COLUMN, reward):
            return True
        return self._judge_and_record(flat_action, reward)

    @long_kernel
    def admit_all(self, actions: Floats, rewards: Floats, out: NDArray[np.bool_]) -> None:
        """Call `admits` for each round of a log, oldest first.

        Parameters
        ----------
        actions : ndarray of shape (n, d)
            The actions played.
        rewards : ndarray of shape (n,)
            What they earned.
        out : ndarray of shape (n,)
            It gets each round's answer.
        """
        for t in range(len(rewards)):
            out[t] = self.admits(actions[t], rewards[t])

    @kernel
    def has_retracted(self) -> bool:
        """Say whether an admitted reward has proved wild, which spoils all that was learnt."""
        return bool(self.fence.retractions[0])

    @long_kernel
    def _judge_and_record(self, flat_action: Floats, reward: float) -> bool:
        """Write an unusual reward to the fence, as wild or as believed. True if it is believed."""
        fence = self.fence
        bound = self.most_per_length * norm(flat_action) + self.most_noise
        exceeds_bound = abs(reward) > fence.leniency(ONLY_COLUMN, reward) * bound
        margin = fence.margin_for(ONLY_COLUMN, reward) * self._novelty(flat_action)
        is_beyond_fence = fence.ranges_out(ONLY_COLUMN, reward) > margin
        is_confirmed = self.repeats and fence.was_wild_last_round(ONLY_COLUMN)
        if (exceeds_bound or is_beyond_fence) and not is_confirmed:
            fence.record_wild(ONLY_COLUMN, reward)
            return False

        fence.believe(ONLY_COLUMN, reward)
        # An early extreme may have come from any action, so allow for the most novel one.
        fence.retract_early_outlier(ONLY_COLUMN, _MARGIN * self._novelty(self.largest))
        return True

    @kernel
    def _novelty(self, flat_action: Floats) -> float:
        """Return how many times farther than all others an action goes along some coordinate."""
        novelty = 1.0
        for i in range(len(self.largest)):
            size = abs(flat_action[i])
            if size > novelty * self.next_largest[i]:
                novelty = size / self.next_largest[i]
        return min(novelty, _MOST_NOVELTY)
