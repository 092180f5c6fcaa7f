"""An eigendecomposition that follows rank-one updates, without being computed afresh.

The new eigenvalues are the roots of the secular equation (Bunch, Nielsen and Sorensen, 1978). The
new eigenvectors follow Gu and Eisenstat (1994), which keeps them orthogonal for good.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import assign, dot, multiply, norm, scale
from hdbandit_gym.kernels.intrinsics import matrix_product
from hdbandit_gym.support.arrays import Floats, Ints

_NEGLIGIBLE = 1e-13  # relative to each eigenvalue, so that the small ones stay accurate too


class Spectrum(NamedTuple):
    """The eigenvalues of a symmetric matrix, ascending, with eigenvectors as rows of `basis`."""

    values: Floats
    basis: Floats
    z: Floats  # the update, in the basis
    moving: Ints  # the eigenpairs that it changes
    vector_scratch: Floats
    matrix_scratch: Floats

    @classmethod
    def of(cls, values: Floats, basis: Floats) -> "Spectrum":
        d = len(values)
        scratch = np.empty(d), np.empty(d, np.int64), np.empty((5, d)), np.empty((3, d * d))
        return cls(values, np.array(basis, order="C"), *scratch)

    @long_kernel
    def add(self, x: Floats, weight: float) -> float:
        """Add weight · x xᵀ to the matrix, and return the factor by which its determinant grows."""
        multiply(self.z, self.basis, x)
        scale(self.z, math.sqrt(weight))
        growth = 1.0
        for i in range(len(x)):
            growth += self.z[i] ** 2 / self.values[i]
        count = self._deflate()
        if count > 0:
            self._rotate(count)
        for i in range(1, len(x)):
            while i > 0 and self.values[i] < self.values[i - 1]:
                self._swap(i, i - 1)
                i -= 1
        return growth

    @long_kernel
    def _deflate(self) -> int:
        """List the eigenpairs that the update moves, and count them."""
        z, values = self.z, self.values
        length, count = norm(z), 0
        for i in range(len(z)):
            negligible = _NEGLIGIBLE * abs(values[i])
            if abs(z[i]) * length <= negligible:
                continue
            if count and values[i] - values[self.moving[count - 1]] <= negligible:
                self._merge(self.moving[count - 1], i)
            else:
                self.moving[count] = i
                count += 1
        return count

    @long_kernel
    def _merge(self, kept: int, other: int) -> None:
        """Turn two eigenvectors of one eigenvalue so that the update touches only the first."""
        length = math.hypot(self.z[kept], self.z[other])
        cosine, sine = self.z[kept] / length, self.z[other] / length
        self.z[kept], self.z[other] = length, 0.0
        first, second = self.basis[kept], self.basis[other]
        for j in range(len(first)):
            a, b = first[j], second[j]
            first[j], second[j] = cosine * a + sine * b, cosine * b - sine * a

    @long_kernel
    def _swap(self, i: int, j: int) -> None:
        self.values[i], self.values[j] = self.values[j], self.values[i]
        first, second = self.basis[i], self.basis[j]
        for column in range(len(first)):
            first[column], second[column] = second[column], first[column]

    @long_kernel
    def _rotate(self, n: int) -> None:
        """Update the n moving eigenpairs, whose eigenvalues are distinct."""
        vectors, matrices, d = self.vector_scratch, self.matrix_scratch, len(self.values)
        poles, z, weights = vectors[0][:n], vectors[1][:n], vectors[2][:n]
        rotation = matrices[0][: n * n].reshape((n, n))
        before, after = matrices[1][: n * d].reshape((n, d)), matrices[2][: n * d].reshape((n, d))
        for j, pair in enumerate(self.moving[:n]):
            poles[j], z[j], weights[j] = self.values[pair], self.z[pair], self.z[pair] ** 2
            assign(before[j], self.basis[pair])
        for i, pair in enumerate(self.moving[:n]):
            origin, offset = _secular_root(poles, weights, i, vectors[3][:n], vectors[4][:n])
            self.values[pair], gaps = origin + offset, rotation[i]
            for j in range(n):
                gaps[j] = (poles[j] - origin) - offset  # In this order, it is accurate when tiny.
        _eigenvectors(rotation, poles, z, weights)
        matrix_product(after, rotation, before)
        for j, pair in enumerate(self.moving[:n]):
            assign(self.basis[pair], after[j])


@long_kernel
def _secular_root(
    poles: Floats, weights: Floats, i: int, terms: Floats, inverses: Floats
) -> tuple[float, float]:
    """The root of 1 + Σ weight / (pole − μ) above pole i, as the nearer pole and an offset from it.

    Each step replaces the poles on either side by one that has their sum's slope, and solves that.
    """
    last, origin, side = i == len(poles) - 1, poles[i], 1.0
    gap = math.inf if last else poles[i + 1] - poles[i]
    offset = weights.sum() if last else min(weights[i], gap / 2)
    for _ in range(100):
        for j in range(len(poles)):
            inverses[j] = 1 / ((poles[j] - origin) - side * offset)
            terms[j] = weights[j] * inverses[j]
        below = dot(terms[: i + 1], inverses[: i + 1])
        above = dot(terms[i + 1 :], inverses[i + 1 :])
        near, far = (below, above) if side > 0 else (above, below)
        # The model is c − a/τ + b/(gap − τ) in the offset τ.
        a = near * offset**2
        c = side * (1 + dot(weights, inverses)) + near * offset
        previous = offset
        if last:
            offset = a / c
        else:
            b, c = far * (gap - offset) ** 2, c - far * (gap - offset)
            if c * gap / 2 + b < a:  # The root is nearer to the other pole.
                origin = poles[i + 1] if side > 0 else poles[i]
                a, b, c, side, previous = b, a, -c, -side, gap - previous
            offset = _model_root(a, b, c, gap)
        if abs(offset - previous) <= 1e-6 * offset:  # The error is the square of the last step.
            break
    return origin, side * offset


@kernel
def _model_root(a: float, b: float, c: float, gap: float) -> float:
    linear = c * gap + a + b
    root = math.sqrt(abs(linear**2 - 4 * c * a * gap))
    # Two forms of one number. Each avoids subtracting nearly equal terms.
    return 2 * a * gap / (linear + root) if linear > 0 else (linear - root) / (2 * c)


@long_kernel
def _eigenvectors(gaps: Floats, poles: Floats, z: Floats, exact_z: Floats) -> None:
    """Turn each row of pole − root into that root's eigenvector.

    They come from the update for which the computed roots are exact, and so are orthogonal.
    """
    n = len(poles)
    for j in range(n):
        exact_z[j] = -gaps[j, j]
    for i in range(n):
        row, pole, own = gaps[i], poles[i], exact_z[i]
        for j in range(n):
            exact_z[j] *= row[j] / (poles[j] - pole)
        exact_z[i] = own
    for j in range(n):
        exact_z[j] = math.copysign(math.sqrt(abs(exact_z[j])), z[j])
    for i in range(n):
        row = gaps[i]
        for j in range(n):
            row[j] = exact_z[j] / row[j]
        scale(row, 1 / norm(row))
