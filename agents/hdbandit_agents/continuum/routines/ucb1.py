"""UCB-1, an index policy for stochastic rewards."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.routines.trees import ROOT, first_arms
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

# The columns of `UCB1.nodes`.
_MEAN, _WIDTH, _ARM, _EXPIRY = range(4)

_NO_NODE = 0
_ROUNDING = 1e-15  # The share of its size by which an index may be off.
_LEAST_LEAD = 1e-300  # It keeps a tie from giving 0 / 0.


class UCB1(NamedTuple):
    """Plays each of K arms once, then the largest mean + scale · √(2 ln t / pulls).

    An index is a line, mean + bonus · width, in a bonus that all arms share and that only grows.
    So a kinetic tournament finds the largest exactly, in about O(log K) on average. Node n of the
    tree has the parent n // 2 and the sibling n ^ 1, and the leaves come last.

    Attributes
    ----------
    scale : float
        The factor on the bonus, in the rewards' units.
    pulls : ndarray of shape (K,)
        How often each arm has been played.
    nodes : ndarray of shape (n_nodes, 4)
        The mean, the width 1 / √pulls and the number of the arm that wins below each node. The last
        column is the node's expiry: the least bonus at which a match there or below may turn.
    rounds : ndarray of shape (1,)
        t, the number of rounds so far.

    References
    ----------
    Auer, Cesa-Bianchi and Fischer, Finite-time Analysis of the Multiarmed Bandit Problem, Machine
    Learning, 2002.

    Basch, Guibas and Hershberger, Data Structures for Mobile Data, Journal of Algorithms, 1999.
    """

    scale: float
    pulls: Floats
    nodes: Floats
    rounds: Ints

    @classmethod
    def start(cls, n_arms: int, scale: float) -> "UCB1":
        """Return the routine before its first round.

        Parameters
        ----------
        n_arms : int
            K, the number of arms.
        scale : float
            The factor on the bonus: 1 suits rewards in [0, 1], and 2σ suits σ-sub-Gaussian noise.
        """
        winners = first_arms(n_arms)
        nodes = np.zeros((len(winners), 4))
        # An arm that is yet to be played beats all others. A leaf that only pads the tree loses.
        nodes[:, _MEAN] = np.where(winners < n_arms, np.inf, -np.inf)
        nodes[:, _ARM] = winners
        nodes[:, _EXPIRY] = np.inf
        return cls(scale=scale, pulls=np.zeros(n_arms), nodes=nodes, rounds=np.zeros(1, np.int64))

    @kernel
    def choose(self) -> int:
        return int(self.nodes[ROOT, _ARM])

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        nodes = self.nodes
        self.rounds[0] += 1
        bonus = self.scale * math.sqrt(2 * math.log(self.rounds[0]))

        node = len(nodes) // 2 + arm
        pulls = self.pulls[arm] + 1
        self.pulls[arm] = pulls
        mean = nodes[node, _MEAN] if pulls > 1 else 0.0  # The leaf held ∞ until its first pull.
        nodes[node, _MEAN] = mean + (reward - mean) / pulls
        nodes[node, _WIDTH] = 1 / math.sqrt(pulls)

        # Replay the arm's own matches, and then those that the larger bonus may have turned.
        while node != _NO_NODE:
            self._replay_above(node, bonus)
            node = self._below_expired_match(bonus)

    @kernel
    def _replay_above(self, node: int, bonus: float) -> None:
        """Replay every match from a node up to the root, and write the results to `nodes`."""
        nodes = self.nodes
        mean = nodes[node, _MEAN]
        width = nodes[node, _WIDTH]
        expiry = nodes[node, _EXPIRY]
        index = mean + bonus * width
        while node > ROOT:
            sibling = node ^ 1
            rival_width = nodes[sibling, _WIDTH]
            rival_index = nodes[sibling, _MEAN] + bonus * rival_width
            # A match is replayed a little early, so that rounding never decides one unseen.
            lead = abs(index - rival_index) - _ROUNDING * (abs(mean) + bonus)

            # The outcome is a coin toss, which a processor cannot predict. So these lines compute
            # with the boolean, and do not branch on it. A tie goes to the left child.
            is_right_child = node & 1 == 1
            lost = (rival_index > index) | ((rival_index == index) & is_right_child)
            winner = node ^ lost
            sign = 1 - 2 * lost

            # The loser gains this much for each unit of bonus. If it gains nothing, the turn is ∞.
            gain = (rival_width - width) * sign
            turning_bonus = bonus + np.divide(max(_LEAST_LEAD, lead), max(0.0, gain))
            expiry = min(expiry, nodes[sibling, _EXPIRY], turning_bonus)

            mean = nodes[winner, _MEAN]
            width = nodes[winner, _WIDTH]
            arm = nodes[winner, _ARM]
            index = max(index, rival_index)
            node >>= 1
            nodes[node, _MEAN] = mean
            nodes[node, _WIDTH] = width
            nodes[node, _ARM] = arm
            nodes[node, _EXPIRY] = expiry

    @kernel
    def _below_expired_match(self, bonus: float) -> int:
        """Return a child of a lowest node whose winner may be out of date, or else `_NO_NODE`."""
        left_child = _NO_NODE
        node = ROOT
        while self.nodes[node, _EXPIRY] < bonus:
            left_child = 2 * node
            left_is_current = self.nodes[left_child, _EXPIRY] >= bonus
            node = left_child + left_is_current  # Then go right, again without a branch.
        return left_child
