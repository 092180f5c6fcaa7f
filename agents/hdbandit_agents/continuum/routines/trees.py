"""Trees over the arms, which make a round O(log K). Each lies in one array, level by level."""

from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

ROOT = 1
"""The number of a tree's root. There is no node 0."""

_FAN_OUT = 8  # The children of a node of a SumTree fill one cache line.


def first_arms(n_arms: int) -> Ints:
    """Lay out a binary tree with a leaf for each arm, and return the first arm below each node.

    Node n has the children 2n and 2n + 1, so the leaves are the second half of the array.

    Parameters
    ----------
    n_arms : int
        The number of arms. The leaves are padded to a power of two, with numbers from `n_arms` on.
    """
    n_leaves = 1 << (n_arms - 1).bit_length()
    levels = [np.zeros(1, np.int64)]  # This fills the place of node 0.
    leaves_per_node = n_leaves
    while leaves_per_node >= 1:
        levels.append(np.arange(0, n_leaves, leaves_per_node))
        leaves_per_node //= 2
    return np.concatenate(levels)


class SumTree(NamedTuple):
    """Draws arms in proportion to their weights.

    Attributes
    ----------
    sums : ndarray of shape (n_nodes,)
        The total weight below each node. Node n has the 8 children from 8n on.
    first_leaf : int
        The node that holds the weight of arm 0. The other arms follow it.
    """

    sums: Floats
    first_leaf: int

    @classmethod
    def empty(cls, n_arms: int) -> "SumTree":
        """Return a tree in which every weight is zero.

        Parameters
        ----------
        n_arms : int
            The number of arms.
        """
        first_leaf = _FAN_OUT
        while first_leaf < n_arms:
            first_leaf *= _FAN_OUT
        n_nodes = first_leaf + n_arms + _FAN_OUT  # The last arm has all its siblings too.
        return cls(sums=np.zeros(n_nodes), first_leaf=first_leaf)

    @kernel
    def total(self) -> float:
        """Return the sum of all weights."""
        return float(self.sums[ROOT])

    @kernel
    def weight(self, arm: int) -> float:
        """Return the weight of an arm.

        Parameters
        ----------
        arm : int
            The number of the arm.
        """
        return float(self.sums[self.first_leaf + arm])

    @kernel
    def draw(self, uniform: float) -> int:
        """Return an arm, with a chance in proportion to its weight.

        Parameters
        ----------
        uniform : float
            A uniform draw from [0, 1).
        """
        node = ROOT
        target = uniform * self.sums[ROOT]
        while node < self.first_leaf:
            # Descend to the last child that starts at or before the target. It must have some
            # weight, since rounding can put the target past the end.
            first_child = _FAN_OUT * node
            remainder = target
            for child in range(first_child, first_child + _FAN_OUT):
                if (remainder >= 0) & (self.sums[child] > 0):  # Unlike `and`, & needs no branch.
                    node = child
                    target = remainder
                remainder -= self.sums[child]
        return node - self.first_leaf

    @kernel
    def set(self, arm: int, weight: float) -> None:
        """Write an arm's weight, and the sums above it.

        Parameters
        ----------
        arm : int
            The number of the arm.
        weight : float
            Its new weight, at least 0.
        """
        node = self.first_leaf + arm
        self.sums[node] = weight
        while node > ROOT:
            node //= _FAN_OUT
            self._add_up_children(node)

    @kernel
    def stage(self, arm: int, weight: float) -> None:
        """Write one of many weights. The sums are out of date until `rebuild` is called.

        Parameters
        ----------
        arm : int
            The number of the arm.
        weight : float
            Its new weight, at least 0.
        """
        self.sums[self.first_leaf + arm] = weight

    @kernel
    def rebuild(self) -> None:
        """Write every sum afresh from the weights, in O(K)."""
        last_parent = len(self.sums) // _FAN_OUT - 1
        for node in range(last_parent, 0, -1):
            self._add_up_children(node)

    @kernel
    def _add_up_children(self, node: int) -> None:
        total = 0.0
        for child in range(_FAN_OUT):
            total += self.sums[_FAN_OUT * node + child]
        self.sums[node] = total
