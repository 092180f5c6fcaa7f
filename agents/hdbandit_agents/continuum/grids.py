"""CAB's grids on the cube. Each is a `Grid`, which computes an action from an arm's number.

Equation numbers are those of Tyagi, Stich and Gärtner (2016).
"""

from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.partitions import Family
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

_NARROWEST_WINDOW = 0.25  # The share of the cube's side that a sampled arm is drawn from, at least.


class PartitionGrid(NamedTuple):
    """The set P_M of (15): an arm is a partition, and one of M levels for each of its k blocks.

    The levels of an arm are the digits of a number in base M, its code. Arms are numbered by
    partition, and then by code.

    Attributes
    ----------
    family : ndarray of shape (n_partitions, d)
        The block of each coordinate in each partition.
    resolution : int
        M, the number of levels.
    centered : bool
        If False, the levels are the paper's j/M for j = 1, …, M. If True, they are (j − ½)/M, and
        the M points of the diagonal, which every partition contains, are listed once, first.
    low, high : ndarray of shape (d,)
        The corners of the cube, which stand for the levels 0 and 1.
    levels : ndarray of shape (k,)
        Scratch space for the levels of one arm.
    """

    family: Family
    resolution: int
    centered: bool
    low: Floats
    high: Floats
    levels: Floats

    @property
    def n_arms(self) -> int:
        n_codes = int(self.resolution ** len(self.levels))
        if not self.centered:
            return len(self.family) * n_codes
        n_diagonal = self.resolution
        return n_diagonal + len(self.family) * (n_codes - n_diagonal)

    @kernel
    def decode(self, arm: int, out: Floats) -> None:
        partition, code = self._locate(arm)
        offset = 0.5 if self.centered else 1.0
        for block in range(len(self.levels)):
            code, digit = divmod(code, self.resolution)
            self.levels[block] = (digit + offset) / self.resolution  # λⱼ/M in (15)
        self.spread(partition, self.levels, out)

    @kernel
    def spread(self, partition: int, levels: Floats, out: Floats) -> None:
        """Give each coordinate the level of its block. This is the sum in (15).

        Parameters
        ----------
        partition : int
            A row of `family`.
        levels : ndarray of shape (k,)
            The level of each block, from 0 to 1.
        out : ndarray of shape (d,)
            Gets the action.
        """
        blocks = self.family[partition]
        for i in range(len(out)):
            low = self.low[i]
            high = self.high[i]
            out[i] = min(low + (high - low) * levels[blocks[i]], high)  # It may round up.

    @kernel
    def _locate(self, arm: int) -> tuple[int, int]:
        """Return an arm's partition and its code."""
        n_codes = 1
        all_ones = 0  # The code 11…1. Its multiples are the points of the diagonal.
        for _ in range(len(self.levels)):
            all_ones += n_codes
            n_codes *= self.resolution
        if not self.centered:
            return divmod(arm, n_codes)

        n_diagonal = self.resolution
        if arm < n_diagonal:
            return 0, arm * all_ones
        partition, rank = divmod(arm - n_diagonal, n_codes - n_diagonal)
        diagonal_codes_passed = rank // (all_ones - 1) + 1
        return partition, rank + diagonal_codes_passed


class SampledGrid(NamedTuple):
    """The center of the cube, and arms drawn from a grid that has too many to play them all.

    Attributes
    ----------
    grid : PartitionGrid
        The grid that the arms come from.
    partitions : ndarray of shape (n_arms,)
        The partition of each arm, as a row of the grid's family.
    levels : ndarray of shape (n_arms, k)
        The level of each block for each arm. Arm 0 is the center.
    """

    grid: PartitionGrid
    partitions: Ints
    levels: Floats

    @classmethod
    def draw(cls, grid: PartitionGrid, n_arms: int, rng: np.random.Generator) -> "SampledGrid":
        """Draw a sample of a grid.

        Parameters
        ----------
        grid : PartitionGrid
            The grid to draw from.
        n_arms : int
            The size of the sample, with the center.
        rng : numpy.random.Generator
            The source of randomness.
        """
        k = len(grid.levels)
        # With many blocks, uniform draws all lie far out. So each has a window around the center.
        windows = rng.uniform(_NARROWEST_WINDOW, 1, (n_arms, 1))
        from_center = windows * (rng.random((n_arms, k)) - 0.5)
        digits = np.floor(grid.resolution * (0.5 + from_center))
        offset = 0.5 if grid.centered else 1.0
        levels = (digits + offset) / grid.resolution
        levels[0] = 0.5
        partitions = rng.integers(len(grid.family), size=n_arms)
        return cls(grid=grid, partitions=partitions, levels=levels)

    @property
    def n_arms(self) -> int:
        return len(self.levels)

    @kernel
    def decode(self, arm: int, out: Floats) -> None:
        self.grid.spread(self.partitions[arm], self.levels[arm], out)
