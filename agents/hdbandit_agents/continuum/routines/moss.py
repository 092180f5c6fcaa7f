"""MOSS (Audibert and Bubeck, 2009)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.routines.trees import first_arms
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints


class MOSS(NamedTuple):
    """Plays the largest mean + scale · √(ln⁺(T / (K · pulls)) / pulls).

    A round changes one arm's index alone, so a tournament tree finds the largest in O(log K).
    """

    scale: float
    fair_share: float  # T / K
    means: Floats
    pulls: Floats
    indices: Floats  # the tournament: each node holds the largest index below it,
    winners: Ints  # and the first arm that has it

    @classmethod
    def start(cls, n_arms: int, horizon: int, scale: float) -> "MOSS":
        winners = first_arms(n_arms)
        indices = np.where(winners < n_arms, np.inf, -np.inf)
        return cls(scale, horizon / n_arms, np.zeros(n_arms), np.zeros(n_arms), indices, winners)

    @kernel
    def choose(self) -> int:
        return int(self.winners[1])

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        pulls = self.pulls[arm] = self.pulls[arm] + 1
        index = self.means[arm] = self.means[arm] + (reward - self.means[arm]) / pulls
        if pulls < self.fair_share:
            index += self.scale * math.sqrt(math.log(self.fair_share / pulls) / pulls)
        node, winner = len(self.indices) // 2 + arm, arm
        self.indices[node] = index
        while node > 1:
            rival = self.indices[node ^ 1]
            if rival > index or (rival == index and node & 1):
                index, winner = rival, self.winners[node ^ 1]
            node >>= 1
            self.indices[node], self.winners[node] = index, winner
