"""An eigendecomposition that follows rank-one updates, without being computed afresh.

In the basis of its eigenvectors, adding x xᵀ to a matrix gives diag(values) + z zᵀ. An update sets
aside the eigenpairs that z leaves alone, solves that problem for the others, and turns the basis.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.oracle.secular import Secular
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels._numba.intrinsics import matrix_product
from hdbandit_gym.kernels.arithmetic import assign, multiply, norm, scale
from hdbandit_gym.support.arrays import Floats, Ints

_NEGLIGIBLE = 1e-13  # relative to each eigenvalue, so that the small ones stay accurate too


class Spectrum(NamedTuple):
    """The eigenvalues of a symmetric matrix, ascending, with eigenvectors as rows of `basis`."""

    values: Floats
    basis: Floats
    z: Floats  # the update, in the basis
    moving: Ints  # the eigenpairs that it changes,
    secular: Secular  # their problem,
    rotation: Floats  # its eigenvectors, flattened,
    before: Floats  # and their rows of the basis
    after: Floats

    @classmethod
    def of(cls, values: Floats, basis: Floats) -> "Spectrum":
        d = len(values)
        update = np.empty(d), np.empty(d, np.int64), Secular.up_to(d)
        matrices = np.empty(d * d), np.empty((d, d)), np.empty((d, d))
        return cls(values, np.array(basis, order="C"), *update, *matrices)

    @long_kernel
    def add(self, x: Floats, weight: float) -> float:
        """Add weight · x xᵀ to the matrix, and return the factor by which its determinant grows."""
        z, values, basis = self.z, self.values, self.basis
        multiply(z, basis, x)
        scale(z, math.sqrt(weight))
        growth = 1.0
        for i in range(len(z)):
            growth += z[i] * z[i] / values[i]

        n = _deflate(values, basis, z, self.moving)
        if n > 0:
            secular, rotation = self.secular, self.rotation[: n * n].reshape((n, n))
            for i in range(n):
                pair = self.moving[i]
                secular.poles[i], secular.z[i] = values[pair], z[pair]
                secular.weights[i] = z[pair] * z[pair]
                assign(self.before[i], basis[pair])
            secular.roots(rotation, values, self.moving)
            secular.eigenvectors(rotation)
            matrix_product(self.after[:n], rotation, self.before[:n])
            for i in range(n):
                assign(basis[self.moving[i]], self.after[i])
            _sort(values, basis)
        return growth


@long_kernel
def _deflate(values: Floats, basis: Floats, z: Floats, moving: Ints) -> int:
    """List the eigenpairs that z moves, no two with the same eigenvalue, and count them."""
    length, count = norm(z), 0
    for i in range(len(z)):
        negligible = _NEGLIGIBLE * abs(values[i])
        if abs(z[i]) * length <= negligible:
            continue
        twin = moving[max(count - 1, 0)]
        if count == 0 or values[i] - values[twin] > negligible:
            moving[count] = i
            count += 1
            continue
        # Two eigenvectors of one eigenvalue can be turned so that z touches only the first.
        both = math.hypot(z[twin], z[i])
        cosine, sine = z[twin] / both, z[i] / both
        z[twin], z[i] = both, 0.0
        for j in range(len(z)):
            first, second = basis[twin, j], basis[i, j]
            basis[twin, j] = cosine * first + sine * second
            basis[i, j] = cosine * second - sine * first
    return count


@long_kernel
def _sort(values: Floats, basis: Floats) -> None:
    """By insertion, as an eigenvalue can only have passed those that stood still."""
    for i in range(1, len(values)):
        while i > 0 and values[i] < values[i - 1]:
            values[i], values[i - 1] = values[i - 1], values[i]
            for j in range(len(values)):
                basis[i, j], basis[i - 1, j] = basis[i - 1, j], basis[i, j]
            i -= 1
