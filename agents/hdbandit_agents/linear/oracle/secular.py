"""The eigenpairs of diag(poles) + z zᵀ, for ascending, distinct poles and a z with no zeros.

The eigenvalues are the roots μ of the secular equation 1 + Σ z² / (pole − μ) = 0. One lies above
each pole and below the next (Bunch, Nielsen and Sorensen, 1978). The eigenvectors follow Gu and
Eisenstat (1994), which keeps them orthogonal through any number of updates.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.oracle.pole_sums import BELOW, OFFSET, ORIGIN, ROWS, TOTAL, pole_sums
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import norm, scale
from hdbandit_gym.kernels.lanes import LANES
from hdbandit_gym.support.arrays import Floats, Ints

_LAST_STEP = 1e-6  # The error that is left is its square.


class Secular(NamedTuple):
    """The problem, and room to solve it. Only the first n entries of each array are in use."""

    poles: Floats
    z: Floats
    weights: Floats  # z²
    exact_z: Floats
    table: Floats  # a column for each of the roots that are being refined together

    @classmethod
    def up_to(cls, d: int) -> "Secular":
        return cls(np.empty(d), np.empty(d), np.empty(d), np.empty(d), np.empty((len(ROWS), LANES)))

    @long_kernel
    def roots(self, gaps: Floats, values: Floats, places: Ints) -> None:
        """Write eigenvalue i to `values[places[i]]`, and each pole − μ into row i of `gaps`.

        μ is kept as an offset from the nearer of its two poles, so that tiny gaps are accurate.
        """
        n, poles, table = len(gaps), self.poles, self.table
        length = 0.0
        for j in range(n):
            length += self.weights[j]
        first = 0
        while first < n:
            for lane in range(LANES):
                i = min(first + lane, n - 1)
                guess = length if i == n - 1 else min(self.weights[i], self._width(i, n) / 2)
                table[ORIGIN, lane], table[OFFSET, lane] = poles[i], guess
            for _ in range(100):
                pole_sums(table, poles, self.weights, n)
                settled = True
                for lane in range(min(LANES, n - first)):
                    settled &= self._refine(lane, first + lane, n)
                if settled:
                    break
            for lane in range(min(LANES, n - first)):
                origin, offset, row = table[ORIGIN, lane], table[OFFSET, lane], gaps[first + lane]
                values[places[first + lane]] = origin + offset
                for j in range(n):
                    row[j] = (poles[j] - origin) - offset
            first += LANES

    @kernel
    def _refine(self, lane: int, i: int, n: int) -> bool:
        """Lump the poles on either side into one that has their slope, and solve
        level − near / distance + far / (width − distance) = 0. Return whether that was a last step.
        """
        table, width = self.table, self._width(i, n)
        side, distance = math.copysign(1.0, table[OFFSET, lane]), abs(table[OFFSET, lane])
        near_slope, far_slope = table[BELOW + (side < 0), lane], table[BELOW + (side > 0), lane]
        near, previous = near_slope * distance * distance, distance
        level = side * (1 + table[TOTAL, lane]) + near_slope * distance
        if i == n - 1:
            distance = near / level
        else:
            rest = width - distance
            far, level = far_slope * rest * rest, level - far_slope * rest
            if level * width / 2 + far < near:  # The other pole is the nearer one.
                table[ORIGIN, lane] = self.poles[i + (side > 0)]
                near, far, level, side, previous = far, near, -level, -side, rest
            distance = _between_two_poles(near, far, level, width)
        table[OFFSET, lane] = side * distance
        return bool(abs(distance - previous) <= _LAST_STEP * distance)

    @kernel
    def _width(self, i: int, n: int) -> float:
        return float(self.poles[min(i + 1, n - 1)] - self.poles[i])

    @long_kernel
    def eigenvectors(self, gaps: Floats) -> None:
        """Turn each root's row of gaps into its eigenvector, which is z / gaps, normalized.

        The z used is the one for which the computed roots are exact (Löwner's formula).
        """
        n, poles, exact_z = len(gaps), self.poles, self.exact_z
        for j in range(n):
            exact_z[j] = -gaps[j, j]
        for i in range(n):
            row, pole, own = gaps[i], poles[i], exact_z[i]
            for j in range(n):  # Overwriting entry i is faster than a test in this loop.
                exact_z[j] *= row[j] / (poles[j] - pole)
            exact_z[i] = own
        for j in range(n):
            exact_z[j] = math.copysign(math.sqrt(abs(exact_z[j])), self.z[j])
        for i in range(n):
            row = gaps[i]
            for j in range(n):
                row[j] = exact_z[j] / row[j]
            scale(row, 1 / norm(row))


@kernel
def _between_two_poles(near: float, far: float, level: float, width: float) -> float:
    """The root in (0, width) of the lumped equation, which is a quadratic."""
    linear = level * width + near + far
    root = math.sqrt(abs(linear * linear - 4 * level * near * width))
    # Two forms of one number. Each avoids subtracting nearly equal terms.
    return 2 * near * width / (linear + root) if linear > 0 else (linear - root) / (2 * level)
