"""Exp3 and Exp3.S (Auer, Cesa-Bianchi, Freund and Schapire, 2002), for rewards in [0, 1]."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.routines.trees import SumTree
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_RESCALE_ABOVE = 1e100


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
    weights: SumTree
    common: Floats

    @classmethod
    def start(cls, n_arms: int, gamma: float, share: float, stream: Stream) -> "Exp3":
        routine = cls(gamma, share, stream, np.zeros(n_arms), SumTree.empty(n_arms), np.zeros(1))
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
        weight: float = self.weights.weight(arm) + self.common[0]
        return (1 - self.gamma) * weight / self._total() + self.gamma / len(self.log_weights)

    @kernel
    def choose(self) -> int:
        if self.stream.uniform() >= (1 - self.gamma) * self.weights.total() / self._total():
            return self.stream.below(len(self.log_weights))
        return self.weights.draw(self.stream.uniform())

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
        self.weights.set(arm, weight)
        if total > _RESCALE_ABOVE:
            self._rescale(total)

    @kernel
    def _total(self) -> float:
        return float(self.weights.total() + len(self.log_weights) * self.common[0])

    @long_kernel
    def _rescale(self, divisor: float) -> None:
        self.common[0] /= divisor
        for arm in range(len(self.log_weights)):
            self.log_weights[arm] -= math.log(divisor)
            self.weights.stage(arm, math.exp(self.log_weights[arm]))
        self.weights.rebuild()
