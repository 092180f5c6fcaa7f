"""Keep a wild reward, such as a code of −10³⁰ for a crash, out of an agent's estimates."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.base import Phase, Policy
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats

_SETTLED = 40  # Rounds, before which the range may be that of the noise at one point.
_EARLY_RANGES, _RANGES = 1e20, 1e3
_LARGEST = 1e303  # Sums of such rewards are still finite.


class Fence(NamedTuple):
    """A reward that lies a thousand ranges below all before it counts as the lowest of them.

    High rewards pass as they are: they are what the agent is looking for.
    """

    seen: Floats  # the lowest reward admitted, the highest, and their number

    @classmethod
    def start(cls) -> "Fence":
        return cls(np.array([math.inf, -math.inf, 0.0]))

    def around(self, phase: Phase) -> Phase:
        return Phase(Fenced(self, phase.policy), phase.rounds)

    @kernel
    def admit(self, reward: float) -> float:
        low, high, count = self.seen[0], self.seen[1], self.seen[2]
        ranges = _RANGES if count >= _SETTLED else _EARLY_RANGES
        if low < high and reward < low - ranges * (high - low):
            reward = low
        reward = min(max(reward, -_LARGEST), _LARGEST)
        self.seen[0], self.seen[1], self.seen[2] = min(low, reward), max(high, reward), count + 1
        return reward


class Fenced(NamedTuple):
    fence: Fence
    policy: Policy

    @kernel
    def act(self, out: Floats) -> None:
        self.policy.act(out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        return self.policy.update(action, self.fence.admit(reward))
