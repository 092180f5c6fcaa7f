"""Exp3 and Exp3.S (Auer, Cesa-Bianchi, Freund and Schapire, 2002), for rewards in [0, 1]."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_RESCALE_ABOVE = 1e100
_FAN = 8  # A node's children fill one cache line.


class Exp3(NamedTuple):
    """Exponential weights, mixed with a share γ of uniform play. A round is O(log K).

    Exp3.S hands every arm e · `share` / K of the total weight in each round. All arms get the same,
    so it is kept once, as `common`: an arm's weight is its own part plus that. The own parts sit
    in a sum tree for sampling, and as logarithms, so that an arm far behind can still come back.
    """

    gamma: float
    share: float
    stream: Stream
    log_weights: Floats
    sums: Floats  # The root is node 1, and node n has the children from n · _FAN on.
    first_leaf: int
    common: Floats

    @classmethod
    def start(cls, n_arms: int, gamma: float, share: float, stream: Stream) -> "Exp3":
        first_leaf = _FAN
        while first_leaf < n_arms:
            first_leaf *= _FAN
        sums = np.zeros(first_leaf + n_arms + _FAN)
        routine = cls(gamma, share, stream, np.zeros(n_arms), sums, first_leaf, np.zeros(1))
        routine._rescale(1.0)
        return routine

    @classmethod
    def against_best_arm(cls, n_arms: int, horizon: int, stream: Stream) -> "Exp3":
        """Exp3, tuned as in Corollary 3.2."""
        gamma = math.sqrt(n_arms * math.log(n_arms) / ((math.e - 1) * horizon))
        return cls.start(n_arms, min(1.0, gamma), 0.0, stream)

    @classmethod
    def against_switches(
        cls, n_arms: int, horizon: int, hardness: int | None, stream: Stream
    ) -> "Exp3":
        """Exp3.S, tuned as in Corollary 8.3, or as in 8.2 where the hardness is unknown."""
        spread = math.log(n_arms * horizon)
        cost = spread if hardness is None else (hardness * spread + math.e) / (math.e - 1)
        return cls.start(n_arms, min(1.0, math.sqrt(n_arms * cost / horizon)), 1 / horizon, stream)

    @kernel
    def probability(self, arm: int) -> float:
        weight: float = self.sums[self.first_leaf + arm] + self.common[0]
        return (1 - self.gamma) * weight / self._total() + self.gamma / len(self.log_weights)

    @kernel
    def choose(self) -> int:
        if self.stream.uniform() >= (1 - self.gamma) * self.sums[1] / self._total():
            return self.stream.below(len(self.log_weights))
        node, target = 1, self.stream.uniform() * self.sums[1]
        while node < self.first_leaf:
            first, remainder = _FAN * node, target
            for child in range(first, first + _FAN):
                if (remainder >= 0) & (self.sums[child] > 0):
                    node, target = child, remainder
                remainder -= self.sums[child]
        return node - self.first_leaf

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        n_arms, total = len(self.log_weights), self._total()
        boost = self.gamma * reward / (self.probability(arm) * n_arms)
        self.log_weights[arm] += boost
        weight = math.exp(self.log_weights[arm])
        if self.common[0] * boost > 0:  # The arm keeps what its part of `common` has earned.
            weight += self.common[0] * math.expm1(boost)
            self.log_weights[arm] = math.log(weight)
        self.common[0] += math.e * self.share * total / n_arms

        node = self.first_leaf + arm
        self.sums[node] = weight
        while node > 1:
            node //= _FAN
            self._add_up(node)
        if total > _RESCALE_ABOVE:
            self._rescale(total)

    @kernel
    def _total(self) -> float:
        return float(self.sums[1] + len(self.log_weights) * self.common[0])

    @long_kernel
    def _rescale(self, divisor: float) -> None:
        self.common[0] /= divisor
        for arm in range(len(self.log_weights)):
            self.log_weights[arm] -= math.log(divisor)
            self.sums[self.first_leaf + arm] = math.exp(self.log_weights[arm])
        for node in range(len(self.sums) // _FAN - 1, 0, -1):
            self._add_up(node)

    @kernel
    def _add_up(self, node: int) -> None:
        total = 0.0
        for child in range(_FAN):
            total += self.sums[_FAN * node + child]
        self.sums[node] = total
