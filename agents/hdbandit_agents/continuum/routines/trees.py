"""Trees over the arms, which make a round O(log K)."""

from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

_FAN = 8  # A node's children fill one cache line.


def first_arms(n_arms: int) -> Ints:
    """The first arm below each node of a binary tree. The root is node 1; the leaves come last."""
    leaves = 1 << (n_arms - 1).bit_length()
    strides = [leaves >> level for level in range(leaves.bit_length())]
    return np.concatenate([[0], *(np.arange(0, leaves, stride) for stride in strides)])


class SumTree(NamedTuple):
    """Draws arms in proportion to their weights."""

    sums: Floats  # The root is node 1, and node n has the children from n · _FAN on.
    first_leaf: int

    @classmethod
    def empty(cls, n_arms: int) -> "SumTree":
        first_leaf = _FAN
        while first_leaf < n_arms:
            first_leaf *= _FAN
        return cls(np.zeros(first_leaf + n_arms + _FAN), first_leaf)

    @kernel
    def total(self) -> float:
        return float(self.sums[1])

    @kernel
    def weight(self, arm: int) -> float:
        return float(self.sums[self.first_leaf + arm])

    @kernel
    def draw(self, uniform: float) -> int:
        node, target = 1, uniform * self.sums[1]
        while node < self.first_leaf:
            first, remainder = _FAN * node, target
            for child in range(first, first + _FAN):
                if (remainder >= 0) & (self.sums[child] > 0):
                    node, target = child, remainder
                remainder -= self.sums[child]
        return node - self.first_leaf

    @kernel
    def set(self, arm: int, weight: float) -> None:
        node = self.first_leaf + arm
        self.sums[node] = weight
        while node > 1:
            node //= _FAN
            self._add_up(node)

    @kernel
    def stage(self, arm: int, weight: float) -> None:
        """Set one of many weights, which count after `rebuild`."""
        self.sums[self.first_leaf + arm] = weight

    @kernel
    def rebuild(self) -> None:
        for node in range(len(self.sums) // _FAN - 1, 0, -1):
            self._add_up(node)

    @kernel
    def _add_up(self, node: int) -> None:
        total = 0.0
        for child in range(_FAN):
            total += self.sums[_FAN * node + child]
        self.sums[node] = total
