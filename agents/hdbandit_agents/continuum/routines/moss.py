"""MOSS, an index policy for stochastic rewards and a known horizon."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.routines.trees import ROOT, first_arms
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints


class MOSS(NamedTuple):
    """Plays each of K arms once, then the largest mean + scale · √(ln⁺(T / (K · pulls)) / pulls).

    A round changes one arm's index alone, so a tournament tree finds the largest in O(log K).
    Node n of the tree has the parent n // 2 and the sibling n ^ 1, and the leaves come last.

    Attributes
    ----------
    scale : float
        The factor on the bonus, in the rewards' units.
    fair_share : float
        T / K. An arm that has had this many pulls gets no bonus.
    means : ndarray of shape (K,)
        The mean reward of each arm.
    pulls : ndarray of shape (K,)
        How often each arm has been played.
    indices : ndarray of shape (n_nodes,)
        The largest index below each node.
    winners : ndarray of shape (n_nodes,)
        The first arm that has that index.

    References
    ----------
    Audibert and Bubeck, Minimax Policies for Adversarial and Stochastic Bandits, COLT 2009.
    """

    scale: float
    fair_share: float
    means: Floats
    pulls: Floats
    indices: Floats
    winners: Ints

    @classmethod
    def start(cls, n_arms: int, horizon: int, scale: float) -> "MOSS":
        """Return the routine before its first round.

        Parameters
        ----------
        n_arms : int
            K, the number of arms.
        horizon : int
            T, the number of rounds that it will play.
        scale : float
            The factor on the bonus: 1 suits rewards in [0, 1], and 2σ suits σ-sub-Gaussian noise.
        """
        winners = first_arms(n_arms)
        # An arm that is yet to be played beats all others. A leaf that only pads the tree loses.
        indices = np.where(winners < n_arms, np.inf, -np.inf)
        return cls(
            scale=scale,
            fair_share=horizon / n_arms,
            means=np.zeros(n_arms),
            pulls=np.zeros(n_arms),
            indices=indices,
            winners=winners,
        )

    @kernel
    def choose(self) -> int:
        return int(self.winners[ROOT])

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        pulls = self.pulls[arm] + 1
        mean = self.means[arm] + (reward - self.means[arm]) / pulls
        self.pulls[arm] = pulls
        self.means[arm] = mean
        index = mean
        if pulls < self.fair_share:
            index += self.scale * math.sqrt(math.log(self.fair_share / pulls) / pulls)

        # Replay the matches from the arm's leaf up to the root.
        node = len(self.indices) // 2 + arm
        winner = arm
        self.indices[node] = index
        while node > ROOT:
            sibling = node ^ 1
            rival_index = self.indices[sibling]
            # A tie goes to the left child, whose number is even.
            if rival_index > index or (rival_index == index and node & 1):
                index = rival_index
                winner = self.winners[sibling]
            node >>= 1
            self.indices[node] = index
            self.winners[node] = winner
