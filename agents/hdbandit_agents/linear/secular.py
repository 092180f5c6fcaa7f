"""The eigenpairs of diag(poles) + z zᵀ, for ascending, distinct poles and a z with no zeros.

The eigenvalues are the roots μ of the secular equation 1 + Σ z² / (pole − μ) = 0. One lies above
each pole and below the next (Bunch, Nielsen and Sorensen, 1978). The eigenvectors follow Gu and
Eisenstat (1994), which keeps them orthogonal through any number of updates.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import dot, norm, scale
from hdbandit_gym.support.arrays import Floats

_LAST_STEP = 1e-6  # The error that is left is its square.


class Secular(NamedTuple):
    """The problem, and room to solve it. Only the first n entries of each array are in use."""

    poles: Floats
    z: Floats
    weights: Floats  # z²
    inverses: Floats  # 1 / (pole − μ)
    terms: Floats  # z² / (pole − μ)
    exact_z: Floats

    @classmethod
    def up_to(cls, d: int) -> "Secular":
        return cls(*(np.empty(d) for _ in cls._fields))

    @long_kernel
    def root(self, i: int, gaps: Floats) -> float:
        """Return eigenvalue i, and write each pole − μ into `gaps`.

        μ is kept as a distance from the nearer of its two poles, so that tiny gaps are accurate.
        Each step lumps the poles on either side into one that has their slope, and solves
        level − near / distance + far / (width − distance) = 0.
        """
        n = len(gaps)
        poles, weights, inverses, terms = self.poles, self.weights[:n], self.inverses, self.terms
        is_last, origin, side = i == n - 1, poles[i], 1.0
        width = math.inf if is_last else poles[i + 1] - poles[i]
        distance = dot(self.z[:n], self.z) if is_last else min(weights[i], width / 2)
        for _ in range(100):
            for j in range(n):
                inverses[j] = 1 / ((poles[j] - origin) - side * distance)
                terms[j] = weights[j] * inverses[j]
            below, above = dot(terms[: i + 1], inverses), dot(terms[i + 1 : n], inverses[i + 1 :])
            near_slope, far_slope = (below, above) if side > 0 else (above, below)
            near = near_slope * distance * distance
            level = side * (1 + dot(weights, inverses)) + near_slope * distance
            previous = distance
            if is_last:
                distance = near / level
            else:
                rest = width - distance
                far, level = far_slope * rest * rest, level - far_slope * rest
                if level * width / 2 + far < near:  # The other pole is the nearer one.
                    origin = poles[i + 1] if side > 0 else poles[i]
                    near, far, level, side, previous = far, near, -level, -side, rest
                distance = _between_two_poles(near, far, level, width)
            if abs(distance - previous) <= _LAST_STEP * distance:
                break
        for j in range(n):
            gaps[j] = (poles[j] - origin) - side * distance
        return float(origin + side * distance)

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
