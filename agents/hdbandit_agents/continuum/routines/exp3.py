"""Exp3 and Exp3.S, for rewards in [0, 1] that an adversary chooses."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.routines.trees import SumTree
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_RESCALE_ABOVE = 1e100  # A total weight that is still far from overflow.


class Exp3(NamedTuple):
    """Exponential weights over K arms, mixed with a share γ of uniform play. A round is O(log K).

    Exp3.S hands every arm e · `share` / K of the total weight in each round. All arms get the same,
    so it is kept once, as `common`: an arm's weight is its own part plus that.

    Attributes
    ----------
    gamma : float
        γ, the share of rounds that play an arm uniformly at random.
    share : float
        The α of Exp3.S. It is 0 for Exp3.
    stream : Stream
        The source of randomness.
    log_weights : ndarray of shape (K,)
        The logarithms of the own parts. They never underflow, so an arm far behind can come back.
    weights : SumTree
        The own parts themselves, for sampling.
    common : ndarray of shape (1,)
        The part of the weight that every arm has.

    References
    ----------
    Auer, Cesa-Bianchi, Freund and Schapire, The Nonstochastic Multiarmed Bandit Problem, SIAM
    Journal on Computing, 2002.
    """

    gamma: float
    share: float
    stream: Stream
    log_weights: Floats
    weights: SumTree
    common: Floats

    @classmethod
    def start(cls, n_arms: int, gamma: float, share: float, stream: Stream) -> "Exp3":
        """Return the routine with a weight of 1 on every arm.

        Parameters
        ----------
        n_arms : int
            K, the number of arms.
        gamma : float
            γ, the share of uniform play, from 0 to 1.
        share : float
            The α of Exp3.S, or 0 for Exp3.
        stream : Stream
            The source of randomness.
        """
        routine = cls(
            gamma=gamma,
            share=share,
            stream=stream,
            log_weights=np.zeros(n_arms),
            weights=SumTree.empty(n_arms),
            common=np.zeros(1),
        )
        routine._rescale(1.0)  # This fills the tree from the logarithms.
        return routine

    @classmethod
    def against_best_arm(cls, n_arms: int, horizon: int, stream: Stream) -> "Exp3":
        """Return Exp3, tuned as in Corollary 3.2 of Auer et al.

        Parameters
        ----------
        n_arms : int
            K, the number of arms.
        horizon : int
            The number of rounds that it will play.
        stream : Stream
            The source of randomness.
        """
        gamma = math.sqrt(n_arms * math.log(n_arms) / ((math.e - 1) * horizon))
        return cls.start(n_arms, gamma=min(1.0, gamma), share=0.0, stream=stream)

    @classmethod
    def against_switches(
        cls, n_arms: int, horizon: int, hardness: int | None, stream: Stream
    ) -> "Exp3":
        """Return Exp3.S, which competes with a sequence of arms that changes now and then.

        Parameters
        ----------
        n_arms : int
            K, the number of arms.
        horizon : int
            The number of rounds that it will play.
        hardness : int or None
            One more than the number of changes in that sequence, or None if that is unknown.
        stream : Stream
            The source of randomness.
        """
        log_choices = math.log(n_arms * horizon)
        if hardness is None:
            complexity = log_choices  # Corollary 8.2
        else:
            complexity = (hardness * log_choices + math.e) / (math.e - 1)  # Corollary 8.3
        gamma = math.sqrt(n_arms * complexity / horizon)
        return cls.start(n_arms, gamma=min(1.0, gamma), share=1 / horizon, stream=stream)

    @kernel
    def probability(self, arm: int) -> float:
        """Return the chance that `choose` gives an arm.

        Parameters
        ----------
        arm : int
            The number of the arm.
        """
        weight: float = self.weights.weight(arm) + self.common[0]
        return (1 - self.gamma) * weight / self._total() + self.gamma / len(self.log_weights)

    @kernel
    def choose(self) -> int:
        # Both γ and the common part are spread evenly over the arms.
        chance_of_own_parts = (1 - self.gamma) * self.weights.total() / self._total()
        if self.stream.uniform() >= chance_of_own_parts:
            return self.stream.below(len(self.log_weights))
        return self.weights.draw(self.stream.uniform())

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        n_arms = len(self.log_weights)
        total = self._total()
        log_growth = self.gamma * reward / (self.probability(arm) * n_arms)
        self.log_weights[arm] += log_growth
        weight = math.exp(self.log_weights[arm])
        if self.common[0] * log_growth > 0:  # The arm keeps what its part of `common` has earned.
            weight += self.common[0] * math.expm1(log_growth)
            self.log_weights[arm] = math.log(weight)
        self.common[0] += math.e * self.share * total / n_arms
        self.weights.set(arm, weight)
        if total > _RESCALE_ABOVE:
            self._rescale(total)

    @kernel
    def _total(self) -> float:
        """Return the sum of all weights, with their common parts."""
        return float(self.weights.total() + len(self.log_weights) * self.common[0])

    @long_kernel
    def _rescale(self, divisor: float) -> None:
        """Divide every weight alike, which changes no probability."""
        self.common[0] /= divisor
        for arm in range(len(self.log_weights)):
            self.log_weights[arm] -= math.log(divisor)
            self.weights.stage(arm, math.exp(self.log_weights[arm]))
        self.weights.rebuild()
