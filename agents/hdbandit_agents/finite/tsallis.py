"""INF (Audibert and Bubeck, 2009) in its Tsallis form (Zimmert and Seldin, 2021)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import dot
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints


class TsallisINF(NamedTuple):
    """Plays arm i with probability t / (Lᵢ − x)², where x makes these sum to 1. A round is O(K).

    L is the importance-weighted loss of rewards in [0, 1]. The regret is at most 4√(KT) + 1.
    """

    stream: Stream
    losses: Floats
    probabilities: Floats
    roots: Floats  # their square roots
    normalizer: Floats
    rounds: Ints

    @classmethod
    def start(cls, n_arms: int, stream: Stream) -> "TsallisINF":
        losses, probabilities, roots = (np.zeros(n_arms) for _ in range(3))
        return cls(stream, losses, probabilities, roots, np.zeros(1), np.zeros(1, np.int64))

    @kernel
    def choose(self) -> int:
        self._normalize()
        target = self.stream.uniform()
        for arm in range(len(self.losses)):
            target -= self.probabilities[arm]
            if target < 0:
                return arm
        return len(self.losses) - 1

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        self.rounds[0] += 1
        self.losses[arm] += (1 - reward) / self.probabilities[arm]

    @long_kernel
    def _normalize(self) -> None:
        """Newton's method on the sum to the power −½, from the last round's x."""
        root_t = math.sqrt(self.rounds[0] + 1)
        ceiling = min(self.losses) - root_t  # No probability may pass 1.
        x = self.normalizer[0]
        for _ in range(50):
            x = min(x, ceiling)
            for arm in range(len(self.losses)):
                self.roots[arm] = root_t / (self.losses[arm] - x)
                self.probabilities[arm] = self.roots[arm] ** 2
            total = dot(self.roots, self.roots)
            if abs(total - 1) < 1e-10:
                break
            x -= root_t * total * (math.sqrt(total) - 1) / dot(self.roots, self.probabilities)
        self.normalizer[0] = x
