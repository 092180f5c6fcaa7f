"""Keep a wild reward from the policy of an agent that plays in phases."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdbandit_agents.wild_values.fences import Fences
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import dot
from hdbandit_gym.support.arrays import Floats

MARGIN = 10.0
"""A reward is wild if it lies this many ranges outside the range of the others."""
MOST_NOVELTY = 300.0
"""A linear reward may lie so many times farther out, if its action is unlike all others."""
CODE_MARGIN = 200.0
"""The same reward over and over may be a fixed prize or fine, up to this many ranges out."""
MOST_NORMS, MOST_DEVIATIONS = 2.0, 20.0
"""A linear reward is wild if it takes this many norm bounds and noise levels to explain it."""


def reward_fence(margin: float = MARGIN, *, may_repeat: bool = True) -> Fences:
    """A fence for rewards alone.

    Parameters
    ----------
    margin : float
        How many ranges out it stands at first. If that is infinite, nothing is wild.
    may_repeat : bool
        Whether a real reward can be the very same number twice.
    """
    doublings = math.log2(CODE_MARGIN / min(margin, MARGIN)) if may_repeat else 0.0
    return Fences.empty(1, margin=margin, step=1.0, code_doublings=doublings)


class RewardScreen(NamedTuple):
    """Says which rounds a policy may learn from. The others are as if they had not been played."""

    fence: Fences
    reach: Floats = np.zeros(0)
    """The largest size of each coordinate so far. It is empty unless rewards grow with it."""
    next_reach: Floats = np.zeros(0)
    """The next largest."""
    repeats: bool = False
    """Whether the agent proposes the same again, so that a second wild reward confirms it."""
    most_per_length: float = math.inf
    most_noise: float = math.inf
    """A reward is wild too if its size exceeds `most_per_length` · ‖x‖ + `most_noise`."""

    @classmethod
    def open(cls) -> "RewardScreen":
        """One that admits every round."""
        return cls(reward_fence(math.inf))

    @classmethod
    def for_search(cls, problem: Problem) -> "RewardScreen":
        """For an agent that asks for the same point until it has a reward to learn from."""
        if problem.reward_range is not None:  # Then `update` refuses what is wild.
            return cls.open()
        return cls(reward_fence(), repeats=True)

    @classmethod
    def for_linear(
        cls, problem: Problem, norm_bound: float = math.inf, noise_std: float = math.inf
    ) -> "RewardScreen":
        """For a linear reward. It goes by the norm bound, or else by the rewards so far."""
        may_repeat = noise_std == 0
        if 0 < norm_bound < math.inf:
            return cls(
                reward_fence(math.inf, may_repeat=may_repeat),
                most_per_length=MOST_NORMS * norm_bound,
                most_noise=MOST_DEVIATIONS * noise_std,
            )
        fence = reward_fence(may_repeat=may_repeat)
        fence.believe(0, 0.0)  # what the origin pays
        size = math.prod(problem.action_shape)
        return cls(fence, reach=np.zeros(size), next_reach=np.zeros(size))

    @kernel
    def admits(self, flat_action: Floats, reward: float) -> bool:
        self.fence.next_round()
        for i in range(len(self.reach)):
            size = abs(flat_action[i])
            self.next_reach[i] = max(self.next_reach[i], min(self.reach[i], size))
            self.reach[i] = max(self.reach[i], size)
        return self.fence.is_usual(0, reward) or self._judge(flat_action, reward)

    @kernel
    def has_retracted(self) -> bool:
        """Whether a reward that it admitted has proved wild, which spoils all that was learnt."""
        return bool(self.fence.retractions[0])

    @long_kernel
    def admit_all(self, actions: Floats, rewards: Floats, out: NDArray[np.bool_]) -> None:
        """`admits` for each row of a log."""
        for t in range(len(rewards)):
            out[t] = self.admits(actions[t], rewards[t])

    @long_kernel
    def _judge(self, flat_action: Floats, reward: float) -> bool:
        fence = self.fence
        length = math.sqrt(dot(flat_action, flat_action))
        possible = fence.leniency(0, reward) * (self.most_per_length * length + self.most_noise)
        likely = fence.margin_for(0, reward) * self._novelty(flat_action)
        is_wild = abs(reward) > possible or fence.ranges_out(0, reward) > likely
        if is_wild and not (self.repeats and fence.struck_last_round(0)):
            fence.strike(0, reward)
            return False
        fence.believe(0, reward)
        fence.review(0, MARGIN * self._novelty(self.reach))
        return True

    @kernel
    def _novelty(self, flat_action: Floats) -> float:
        """How many times farther than all others an action goes along some coordinate."""
        novelty = 1.0
        for i in range(len(self.reach)):
            if abs(flat_action[i]) > novelty * self.next_reach[i]:
                novelty = abs(flat_action[i]) / self.next_reach[i]
        return min(novelty, MOST_NOVELTY)
