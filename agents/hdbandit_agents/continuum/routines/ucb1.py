"""UCB-1 (Auer, Cesa-Bianchi and Fischer, 2002)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.routines.trees import first_arms
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

_MEAN, _WIDTH, _ARM, _EXPIRY = range(4)
_ROUNDING = 1e-15


class UCB1(NamedTuple):
    """Plays each arm once, then the largest mean + scale · √(2 ln t / pulls).

    A `scale` of 1 suits rewards in [0, 1], and 2σ suits σ-sub-Gaussian noise.

    An index is a line, mean + bonus · width, in a bonus that all arms share and that only grows.
    So a kinetic tournament (Basch, Guibas and Hershberger, 1999) finds the largest in about
    O(log K): each node holds the winner below it, and the bonus at which a match there may turn.
    """

    scale: float
    pulls: Floats
    nodes: Floats  # a row for each; the root is node 1, and the leaves come last
    rounds: Ints

    @classmethod
    def start(cls, n_arms: int, scale: float) -> "UCB1":
        firsts = first_arms(n_arms)
        nodes = np.zeros((len(firsts), 4))
        nodes[:, _MEAN] = np.where(firsts < n_arms, np.inf, -np.inf)
        nodes[:, _ARM], nodes[:, _EXPIRY] = firsts, np.inf
        return cls(scale, np.zeros(n_arms), nodes, np.zeros(1, np.int64))

    @kernel
    def choose(self) -> int:
        return int(self.nodes[1, _ARM])

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        nodes, first_leaf = self.nodes, len(self.nodes) // 2
        self.rounds[0] += 1
        bonus = self.scale * math.sqrt(2 * math.log(self.rounds[0]))
        node = first_leaf + arm
        pulls = self.pulls[arm] = self.pulls[arm] + 1
        mean = nodes[node, _MEAN] if pulls > 1 else 0.0
        nodes[node, _MEAN] = mean + (reward - mean) / pulls
        nodes[node, _WIDTH] = 1 / math.sqrt(pulls)
        while node:
            self._replay_above(node, bonus)
            node = self._below_expired_match(bonus)

    @kernel
    def _replay_above(self, node: int, bonus: float) -> None:
        nodes = self.nodes
        mean, width = nodes[node, _MEAN], nodes[node, _WIDTH]
        arm, expiry, index = nodes[node, _ARM], nodes[node, _EXPIRY], mean + bonus * width
        while node > 1:
            their_mean, their_width = nodes[node ^ 1, _MEAN], nodes[node ^ 1, _WIDTH]
            theirs = their_mean + bonus * their_width
            # A match is replayed a little early, so that rounding never decides one unseen.
            lead = abs(index - theirs) - _ROUNDING * (abs(mean) + bonus)
            # Nothing below branches, since the outcome of a match is a coin toss.
            lost = (theirs > index) | ((theirs == index) & (node & 1 == 1))
            gaining = (their_width - width) * (1 - 2 * lost)
            turn = bonus + np.divide(max(1e-300, lead), max(0.0, gaining))  # ∞ unless it gains
            expiry = min(expiry, nodes[node ^ 1, _EXPIRY], turn)
            winner = node ^ lost
            mean, width, arm = nodes[winner, _MEAN], nodes[winner, _WIDTH], nodes[winner, _ARM]
            index = max(index, theirs)
            node >>= 1
            nodes[node, _MEAN], nodes[node, _WIDTH] = mean, width
            nodes[node, _ARM], nodes[node, _EXPIRY] = arm, expiry

    @kernel
    def _below_expired_match(self, bonus: float) -> int:
        """A child of a lowest node whose winner may be out of date, or 0 if there is none."""
        found, node = 0, 1
        while self.nodes[node, _EXPIRY] < bonus:
            found = 2 * node
            node = found + (self.nodes[found, _EXPIRY] >= bonus)
        return found
