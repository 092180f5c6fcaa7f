"""An eigendecomposition that follows rank-one updates, without being computed afresh.

The new eigenvalues are the roots of the secular equation (Bunch, Nielsen and Sorensen, 1978). The
new eigenvectors follow Gu and Eisenstat (1994), which keeps them orthogonal over millions of updates.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import Floats, kernel, matrix_product
from hdbandit_gym.vectors import assign, dot, multiply, norm, scale

_EPSILON = 2.0**-51


class Spectrum(NamedTuple):
    """The eigenvalues of a symmetric matrix, ascending, with the eigenvectors as rows of `basis`."""

    values: Floats
    basis: Floats
    z: Floats  # the update, in the basis
    vector_scratch: Floats
    matrix_scratch: Floats

    @classmethod
    def of(cls, values: Floats, basis: Floats) -> "Spectrum":
        d = len(values)
        return cls(
            values, np.array(basis, order="C"), np.empty(d), np.empty((4, d)), np.empty((2, d * d))
        )

    @kernel
    def add(self, x: Floats, weight: float) -> float:
        """Add weight · x xᵀ to the matrix, and return the factor by which its determinant grows."""
        multiply(self.z, self.basis, x)
        scale(self.z, math.sqrt(weight))
        growth = 1.0
        for i in range(len(x)):
            growth += self.z[i] ** 2 / self.values[i]
        moving = self._deflate()
        if moving > 0:
            self._rotate(moving)
        for i in range(1, len(x)):
            while i > 0 and self.values[i] < self.values[i - 1]:
                self._swap(i, i - 1)
                i -= 1
        return growth

    @kernel
    def _deflate(self) -> int:
        """Bring the eigenpairs that the update moves to the front, and count them."""
        z, values = self.z, self.values
        length, moving = norm(z), 0
        for i in range(len(z)):
            negligible = _EPSILON * abs(values[i])
            if abs(z[i]) * length <= negligible:
                continue
            if moving and values[i] - values[moving - 1] <= negligible:
                self._merge(moving - 1, i)
                continue
            if i != moving:
                self._swap(i, moving)
            moving += 1
        return moving

    @kernel
    def _merge(self, kept: int, other: int) -> None:
        """Turn two eigenvectors of one eigenvalue so that the update touches only the first."""
        length = math.hypot(self.z[kept], self.z[other])
        cosine, sine = self.z[kept] / length, self.z[other] / length
        self.z[kept], self.z[other] = length, 0.0
        first, second = self.basis[kept], self.basis[other]
        for j in range(len(first)):
            a, b = first[j], second[j]
            first[j], second[j] = cosine * a + sine * b, cosine * b - sine * a

    @kernel
    def _swap(self, i: int, j: int) -> None:
        self.values[i], self.values[j] = self.values[j], self.values[i]
        self.z[i], self.z[j] = self.z[j], self.z[i]
        first, second = self.basis[i], self.basis[j]
        for column in range(len(first)):
            first[column], second[column] = second[column], first[column]

    @kernel
    def _rotate(self, n: int) -> None:
        """Update the first n eigenpairs, whose eigenvalues are distinct."""
        poles, basis, d = self.values[:n], self.basis[:n], len(self.values)
        weights, roots = self.vector_scratch[0][:n], self.vector_scratch[1][:n]
        terms, inverses = self.vector_scratch[2][:n], self.vector_scratch[3][:n]
        rotation = self.matrix_scratch[0][: n * n].reshape((n, n))
        rotated = self.matrix_scratch[1][: n * d].reshape((n, d))
        for j in range(n):
            weights[j] = self.z[j] ** 2
        for i in range(n):
            origin, offset = _secular_root(poles, weights, i, terms, inverses)
            roots[i] = origin + offset
            gaps = rotation[i]
            for j in range(n):
                gaps[j] = (poles[j] - origin) - offset  # In this order, it is accurate when tiny.
        _eigenvectors(rotation, poles, self.z[:n], weights)
        matrix_product(rotated, rotation, basis)
        assign(poles, roots)
        assign(basis.reshape(n * d), rotated.reshape(n * d))


@kernel
def _secular_root(
    poles: Floats, weights: Floats, i: int, terms: Floats, inverses: Floats
) -> tuple[float, float]:
    """The root of 1 + Σ weight / (pole − μ) above pole i, as the nearer pole and an offset from it.

    Each step replaces the poles on either side by one that has their sum's slope, and solves that.
    """
    last, origin, side = i == len(poles) - 1, poles[i], 1.0
    gap = math.inf if last else poles[i + 1] - poles[i]
    offset = weights.sum() if last else gap / 2
    for step in range(100):
        for j in range(len(poles)):
            inverses[j] = 1 / ((poles[j] - origin) - side * offset)
            terms[j] = weights[j] * inverses[j]
        value = 1 + dot(weights, inverses)
        if step == 0 and value < 0 and not last:
            origin, side = poles[i + 1], -1.0
        below, above = (
            dot(terms[: i + 1], inverses[: i + 1]),
            dot(terms[i + 1 :], inverses[i + 1 :]),
        )
        near, far = (below, above) if side > 0 else (above, below)
        previous, offset = offset, _two_pole_root(side * value, near, far, offset, gap)
        if abs(offset - previous) <= 1e-8 * offset:  # The next step would be of the order 10⁻¹⁶.
            break
    return origin, side * offset


@kernel
def _two_pole_root(value: float, near: float, far: float, at: float, gap: float) -> float:
    """The root in (0, gap) of c − a/τ + b/(gap − τ), from its value and two slopes at τ = `at`."""
    a = near * at**2
    if gap == math.inf:
        return a / (value + near * at)
    b = far * (gap - at) ** 2
    c = value + near * at - far * (gap - at)
    linear = c * gap + a + b
    root = math.sqrt(abs(linear**2 - 4 * c * a * gap))
    return 2 * a * gap / (linear + root) if linear > 0 else (linear - root) / (2 * c)


@kernel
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
