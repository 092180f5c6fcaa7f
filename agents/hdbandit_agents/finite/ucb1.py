"""UCB-1 (Auer, Cesa-Bianchi and Fischer, 2002)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints


class UCB1(NamedTuple):
    """Plays each arm once, then the largest mean + scale · √(2 ln t / pulls). A round is O(K).

    A `scale` of 1 suits rewards in [0, 1], and 2σ suits σ-sub-Gaussian noise.
    """

    scale: float
    means: Floats
    pulls: Floats
    widths: Floats  # 1 / √pulls
    rounds: Ints

    @classmethod
    def start(cls, n_arms: int, scale: float) -> "UCB1":
        return cls(
            scale, np.zeros(n_arms), np.zeros(n_arms), np.zeros(n_arms), np.zeros(1, np.int64)
        )

    @kernel
    def choose(self) -> int:
        t: int = self.rounds[0]
        if t < len(self.means):
            return t
        bonus = self.scale * math.sqrt(2 * math.log(t))
        best, best_index = 0, -math.inf
        for arm in range(len(self.means)):
            index = self.means[arm] + bonus * self.widths[arm]
            if index > best_index:
                best, best_index = arm, index
        return best

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        self.rounds[0] += 1
        self.pulls[arm] += 1
        self.means[arm] += (reward - self.means[arm]) / self.pulls[arm]
        self.widths[arm] = 1 / math.sqrt(self.pulls[arm])
