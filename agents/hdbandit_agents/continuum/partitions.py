"""Families of partitions, as in Definition 3 of Tyagi, Stich and Gärtner (2016).

A family is a table with a row for each partition, which gives each coordinate's block, 0 to k − 1.
A partition splits k coordinates if it puts them into k different blocks. The partition assumption
holds if every k coordinates are split by some row.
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
"""The kinds of family that `partition_family` builds."""
MAX_K = 64
"""The most blocks that a partition may have."""

_MOST_GREEDY_WORK = 5e7  # Entries of tuples times partitions. Past this, the search is too slow.
_GREEDY_SWEEPS = 3  # How often each coordinate of a new partition may move to a better block.


def partition_family(
    kind: str, d: int, k: int, failure_probability: float, rng: np.random.Generator
) -> Family:
    """Build a family of partitions.

    Parameters
    ----------
    kind : {"smallest", "random", "paper"}
        `"paper"` draws ⌈k·eᵏ·ln d⌉ partitions. `"random"` draws just enough for
        `failure_probability`. `"smallest"` never fails where a sure family is cheap to build, and
        is `"random"` elsewhere.
    d : int
        The number of coordinates.
    k : int
        The number of blocks.
    failure_probability : float
        The most that the chance may be that a `"random"` family fails the assumption.
    rng : numpy.random.Generator
        The source of randomness. It shuffles the coordinates of a sure family too.

    Returns
    -------
    ndarray of shape (n_partitions, d)
        The block of each coordinate in each partition.
    """
    if kind == "paper":
        n_partitions = max(1, math.ceil(k * math.exp(k) * math.log(d)))  # section 3.1
        return _random_family(n_partitions, d, k, rng)

    n_partitions = random_family_size(d, k, failure_probability)
    if kind == "smallest":
        if k in (1, d):
            return _single_partition(d, k)
        if k == 2:
            return _binary_digit_family(d, rng)
        if math.comb(d, k) * k * n_partitions <= _MOST_GREEDY_WORK:
            shuffled = _greedy_family(d, k)[:, rng.permutation(d)]
            return np.ascontiguousarray(shuffled)
    return _random_family(n_partitions, d, k, rng)


def random_family_size(d: int, k: int, failure_probability: float) -> int:
    """Return how many random partitions suffice, by a union bound over all k-tuples.

    Parameters
    ----------
    d : int
        The number of coordinates.
    k : int
        The number of blocks.
    failure_probability : float
        The most that the chance may be that some tuple is split by none of them.
    """
    if k == 1:
        return 1
    chance_to_split = math.factorial(k) / k**k
    # C(d, k) · (1 − chance)^size must be at most the failure probability.
    log_ratio = math.log(math.comb(d, k)) - math.log(failure_probability)
    return math.ceil(log_ratio / -math.log1p(-chance_to_split))


def _random_family(n_partitions: int, d: int, k: int, rng: np.random.Generator) -> Family:
    what = f"CAB's grid needs {n_partitions:.3g} partitions of d={d} coordinates for k={k}, which"
    checks.size(what, n_partitions * d, "lower k, or use SparseZoom")
    return rng.integers(k, size=(n_partitions, d), dtype=np.uint8)


def _single_partition(d: int, k: int) -> Family:
    """Put all coordinates into one block for k = 1, or each into its own for k = d."""
    blocks = np.arange(d) % k
    return blocks.astype(np.uint8)[None]


def _binary_digit_family(d: int, rng: np.random.Generator) -> Family:
    """Split every pair with a partition for each binary digit, as two numbers differ in one."""
    numbers = rng.permutation(d)
    places = np.arange((d - 1).bit_length())[:, None]
    return ((numbers >> places) & 1).astype(np.uint8)


@cache
def _greedy_family(d: int, k: int) -> Family:
    """Add partitions that split many of the remaining tuples, until none remains."""
    rng = np.random.default_rng(0)  # The result is cached, and so must depend on d and k alone.
    all_blocks = 2**k - 1
    remaining = np.array(list(combinations(range(d), k)))
    family = []
    while len(remaining):
        blocks = rng.integers(k, size=d)
        blocks[remaining[0]] = np.arange(k)  # One tuple is split, and no move below splits fewer.
        _improve(blocks, remaining, k)
        is_split = _blocks_met(blocks, remaining) == all_blocks
        remaining = remaining[~is_split]
        family.append(blocks)
    return np.array(family, np.uint8)


def _improve(blocks: Ints, tuples: Ints, k: int) -> None:
    """Move each coordinate in turn to the block where it splits the most tuples, in place."""
    all_blocks = 2**k - 1
    tuples_of = _tuples_by_coordinate(tuples, d=len(blocks))
    for _ in range(_GREEDY_SWEEPS):
        for coordinate in range(len(blocks)):
            blocks[coordinate] = k  # Out of every real block, to see which one its partners lack.
            lacking = all_blocks & ~_blocks_met(blocks, tuples_of[coordinate])
            splits = [np.sum(lacking == 1 << block) for block in range(k)]
            blocks[coordinate] = np.argmax(splits)


def _tuples_by_coordinate(tuples: Ints, d: int) -> list[Ints]:
    """Return, for each of the d coordinates, the tuples that contain it."""
    k = tuples.shape[1]
    entries = tuples.ravel()
    order = np.argsort(entries, kind="stable")
    starts = np.searchsorted(entries[order], np.arange(1, d))
    return [tuples[positions // k] for positions in np.split(order, starts)]


def _blocks_met(blocks: Ints, tuples: Ints) -> Ints:
    """Return, for each tuple, the set of blocks that its coordinates lie in, as bits."""
    met: Ints = np.bitwise_or.reduce(1 << blocks[tuples.T], axis=0)
    return met
