"""The eigenpairs of diag(poles) + z zᵀ, for ascending, distinct poles and a z with no zeros.

The eigenvalues are the roots μ of the secular equation 1 + Σ z² / (pole − μ) = 0. One lies above
each pole and below the next (Bunch, Nielsen and Sorensen, 1978). The eigenvectors follow Gu and
Eisenstat (1994), which keeps them orthogonal through any number of updates.

This code pays for itself: measured against doing without it, the update is 2.6 to 10 times faster.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.oracle.pole_sums import (
    N_ROWS,
    OFFSET,
    ORIGIN,
    SLOPE_ABOVE,
    SLOPE_BELOW,
    TOTAL,
    pole_sums,
)
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import norm, scale
from hdbandit_gym.kernels.lanes import LANES
from hdbandit_gym.support.arrays import Floats, Ints

_LAST_STEP = 1e-6  # A relative step this small is the last. The error that is left is its square.
_MAX_STEPS = 100  # only a safeguard


class SecularEquation(NamedTuple):
    """The problem, and room to solve it. Only the first n entries of each vector are in use.

    Attributes
    ----------
    poles : ndarray of shape (d,)
        The diagonal, ascending.
    z : ndarray of shape (d,)
        The update.
    weights : ndarray of shape (d,)
        z².
    exact_z : ndarray of shape (d,)
        Room for the z whose exact roots are those that were computed.
    table : ndarray of shape (N_ROWS, LANES)
        A column for each of the roots that are being refined together. See `pole_sums`.
    """

    poles: Floats
    z: Floats
    weights: Floats
    exact_z: Floats
    table: Floats

    @classmethod
    def up_to(cls, d: int) -> "SecularEquation":
        """Make room for a problem.

        Parameters
        ----------
        d : int
            The most poles that it may have.
        """
        return cls(
            poles=np.empty(d),
            z=np.empty(d),
            weights=np.empty(d),
            exact_z=np.empty(d),
            table=np.empty((N_ROWS, LANES)),
        )

    @long_kernel
    def find_roots(self, gaps: Floats, values: Floats, places: Ints) -> None:
        """Find the eigenvalues, `LANES` of them at a time.

        Each μ is kept as an offset from the nearer of its two poles, so that tiny gaps are
        accurate.

        Parameters
        ----------
        gaps : ndarray of shape (n, n)
            Row i gets pole − μ for root i and each pole. Its size gives n.
        values : ndarray
            Gets root i at `places[i]`.
        places : ndarray of int
            Where in `values` each root belongs.
        """
        n = len(gaps)
        poles = self.poles
        table = self.table
        squared_length = 0.0
        for j in range(n):
            squared_length += self.weights[j]

        first = 0
        while first < n:
            for lane in range(LANES):
                i = min(first + lane, n - 1)  # Spare lanes repeat the last root.
                table[ORIGIN, lane] = poles[i]
                if i == n - 1:  # The last root lies at most ‖z‖² above its pole.
                    table[OFFSET, lane] = squared_length
                else:
                    table[OFFSET, lane] = min(self.weights[i], self._width(i, n) / 2)

            used_lanes = min(LANES, n - first)
            for _ in range(_MAX_STEPS):
                pole_sums(table, poles, self.weights, n)
                settled = True
                for lane in range(used_lanes):
                    settled &= self._refine(lane, first + lane, n)
                if settled:
                    break

            for lane in range(used_lanes):
                origin = table[ORIGIN, lane]
                offset = table[OFFSET, lane]
                values[places[first + lane]] = origin + offset
                row = gaps[first + lane]
                for j in range(n):
                    row[j] = (poles[j] - origin) - offset
            first += LANES

    @kernel
    def _refine(self, lane: int, i: int, n: int) -> bool:
        """Write a better guess of root i to its lane, and return whether that was a last step.

        The poles on either side of μ are lumped into one that has their slope. With μ at
        `distance` from its origin, the equation becomes

            level − near / distance + far / (width − distance) = 0.
        """
        table = self.table
        width = self._width(i, n)
        side = math.copysign(1.0, table[OFFSET, lane])  # 1 if μ lies above its origin
        distance = abs(table[OFFSET, lane])
        if side > 0:
            near_slope = table[SLOPE_BELOW, lane]
            far_slope = table[SLOPE_ABOVE, lane]
        else:
            near_slope = table[SLOPE_ABOVE, lane]
            far_slope = table[SLOPE_BELOW, lane]
        near = near_slope * distance * distance
        level = side * (1 + table[TOTAL, lane]) + near_slope * distance

        previous = distance
        if i == n - 1:  # The last root has no pole above it.
            distance = near / level
        else:
            far_distance = width - distance
            far = far_slope * far_distance * far_distance
            level -= far_slope * far_distance
            if level * width / 2 + far < near:  # The other pole is nearer, and becomes the origin.
                other = i + 1 if side > 0 else i
                table[ORIGIN, lane] = self.poles[other]
                near, far = far, near
                level = -level
                side = -side
                previous = far_distance
            distance = _root_between_two_poles(near, far, level, width)
        table[OFFSET, lane] = side * distance
        return bool(abs(distance - previous) <= _LAST_STEP * distance)

    @kernel
    def _width(self, i: int, n: int) -> float:
        """Return the distance from pole i to the next, or 0 for the last."""
        return float(self.poles[min(i + 1, n - 1)] - self.poles[i])

    @long_kernel
    def turn_into_eigenvectors(self, gaps: Floats) -> None:
        """Overwrite each root's gaps with its eigenvector, which is z / gaps, normalized.

        The z used is the one for which the computed roots are exact (Löwner's formula).

        Parameters
        ----------
        gaps : ndarray of shape (n, n)
            What `find_roots` has written.
        """
        n = len(gaps)
        poles = self.poles
        exact_z = self.exact_z

        # z[j]² = (μ[j] − pole[j]) · Π (pole[j] − μ[i]) / (pole[j] − pole[i]), over all i but j.
        for j in range(n):
            exact_z[j] = -gaps[j, j]
        for i in range(n):
            row = gaps[i]
            pole = poles[i]
            own = exact_z[i]
            for j in range(n):  # Restoring entry i afterwards is faster than a test in this loop.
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
def _root_between_two_poles(near: float, far: float, level: float, width: float) -> float:
    """Return the root in (0, width) of the lumped equation, which is a quadratic."""
    linear = level * width + near + far
    root = math.sqrt(abs(linear * linear - 4 * level * near * width))
    # These are two forms of one number. Each avoids subtracting nearly equal terms.
    if linear > 0:
        return 2 * near * width / (linear + root)
    return (linear - root) / (2 * level)
