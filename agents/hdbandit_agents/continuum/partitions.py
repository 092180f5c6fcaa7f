"""Families of partitions that satisfy the partition assumption (Definition 3).

A family is a table with a row for each partition, which gives each coordinate's block, 0 to k − 1.
The assumption holds if every k coordinates fall into k different blocks in some row.
"""

import math
from functools import cache
from itertools import combinations
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Ints

Family: TypeAlias = NDArray[np.uint8]

FAMILIES = ("smallest", "random", "paper")
MAX_K = 64
_GREEDY_EFFORT = 5e7


def partition_family(
    kind: str, d: int, k: int, failure_probability: float, rng: np.random.Generator
) -> Family:
    """Build a family.

    `"paper"` draws k·eᵏ·ln d partitions. `"random"` draws just enough that the assumption fails
    with at most the given probability. `"smallest"` never fails where a sure family is cheap to
    build, and is `"random"` elsewhere.
    """
    if kind == "paper":
        return _random_family(max(1, math.ceil(k * math.exp(k) * math.log(d))), d, k, rng)
    count = random_family_size(d, k, failure_probability)
    if kind == "smallest":
        if k in (1, d):
            return (np.arange(d) % k).astype(np.uint8)[None]
        if k == 2:  # Two numbers differ in some binary digit.
            digits = np.arange((d - 1).bit_length())[:, None]
            return (rng.permutation(d) >> digits & 1).astype(np.uint8)
        if math.comb(d, k) * k * count <= _GREEDY_EFFORT:
            return np.ascontiguousarray(_greedy_family(d, k)[:, rng.permutation(d)])
    return _random_family(count, d, k, rng)


def random_family_size(d: int, k: int, failure_probability: float) -> int:
    """A union bound over the k-tuples, each of which a partition splits with chance k!/kᵏ."""
    if k == 1:
        return 1
    needed = math.log(math.comb(d, k)) - math.log(failure_probability)
    return math.ceil(needed / -math.log1p(-math.factorial(k) / k**k))


def _random_family(count: int, d: int, k: int, rng: np.random.Generator) -> Family:
    what = f"CAB's grid needs {count:.3g} partitions of d={d} coordinates for k={k}, which"
    checks.size(what, count * d, "lower k, or use SparseZoom")
    return rng.integers(k, size=(count, d), dtype=np.uint8)


@cache
def _greedy_family(d: int, k: int) -> Family:
    """Add partitions that split many of the remaining tuples, until none remains."""
    rng = np.random.default_rng(0)
    remaining = np.array(list(combinations(range(d), k)))
    family = []
    while len(remaining):
        blocks = rng.integers(k, size=d)
        blocks[remaining[0]] = np.arange(k)  # One tuple is split, and no move below splits fewer.
        _improve(blocks, remaining, k)
        remaining = remaining[_blocks_met(blocks, remaining) != 2**k - 1]
        family.append(blocks)
    return np.array(family, np.uint8)


def _improve(blocks: Ints, tuples: Ints, k: int) -> None:
    """Move each coordinate in turn to the block where it splits the most tuples."""
    order = np.argsort(tuples.ravel(), kind="stable")
    starts = np.searchsorted(tuples.ravel()[order], np.arange(1, len(blocks)))
    containing = [tuples[positions // k] for positions in np.split(order, starts)]
    for coordinate in 3 * list(range(len(blocks))):
        blocks[coordinate] = k  # Out of every real block, to see which one its partners lack.
        lacking = ~_blocks_met(blocks, containing[coordinate]) & (2**k - 1)
        blocks[coordinate] = np.argmax([np.sum(lacking == 1 << block) for block in range(k)])


def _blocks_met(blocks: Ints, tuples: Ints) -> Ints:
    """For each tuple, the set of blocks that its coordinates lie in, as bits."""
    met: Ints = np.bitwise_or.reduce(1 << blocks[tuples.T], axis=0)
    return met
