"""An eigendecomposition that follows rank-one updates, without being computed afresh.

In the basis of its eigenvectors, adding x xᵀ to a matrix gives diag(values) + z zᵀ. An update sets
aside the eigenpairs that z leaves alone, solves that problem for the others, and turns the basis.

Measured against doing without it, this secular update is 2.6 to 10 times faster.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.oracle.secular import SecularEquation
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels._numba.intrinsics import matrix_product
from hdbandit_gym.kernels.arithmetic import assign, multiply, norm, scale
from hdbandit_gym.support.arrays import Floats, Ints

_NEGLIGIBLE = 1e-13  # relative to each eigenvalue, so that the small ones stay accurate too


class Spectrum(NamedTuple):
    """The eigenvalues and eigenvectors of a symmetric matrix, and room to update them.

    Attributes
    ----------
    values : ndarray of shape (d,)
        The eigenvalues, ascending.
    basis : ndarray of shape (d, d)
        The eigenvectors, as rows.
    z : ndarray of shape (d,)
        Room for the update, in that basis.
    moving : ndarray of int, of shape (d,)
        Room for the indices of the n eigenpairs that the update changes.
    equation : SecularEquation
        Room for their problem.
    rotation : ndarray of shape (d · d,)
        Room for its n × n eigenvectors. It is flat, so that they are contiguous for any n.
    before, after : ndarray of shape (d, d)
        Room for the n rows of `basis` that move, before and after the rotation.
    """

    values: Floats
    basis: Floats
    z: Floats
    moving: Ints
    equation: SecularEquation
    rotation: Floats
    before: Floats
    after: Floats

    @classmethod
    def of(cls, values: Floats, basis: Floats) -> "Spectrum":
        """Add the room that updates need.

        Parameters
        ----------
        values : ndarray of shape (d,)
            The eigenvalues, ascending. Updates write to this array.
        basis : ndarray of shape (d, d)
            The eigenvectors, as rows. They are copied.
        """
        d = len(values)
        return cls(
            values=values,
            basis=np.array(basis, order="C"),
            z=np.empty(d),
            moving=np.empty(d, np.int64),
            equation=SecularEquation.up_to(d),
            rotation=np.empty(d * d),
            before=np.empty((d, d)),
            after=np.empty((d, d)),
        )

    @long_kernel
    def add(self, x: Floats, weight: float) -> float:
        """Add weight · x xᵀ to the matrix. It writes the new `values` and `basis`.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The direction of the update.
        weight : float
            A factor of at least 0.

        Returns
        -------
        float
            The factor by which the determinant grows.
        """
        z = self.z
        values = self.values
        basis = self.basis
        multiply(z, basis, x)
        scale(z, math.sqrt(weight))
        growth = 1.0
        for i in range(len(z)):
            growth += z[i] * z[i] / values[i]

        n = _deflate(values, basis, z, self.moving)
        if n == 0:
            return growth

        equation = self.equation
        for i in range(n):
            pair = self.moving[i]
            equation.poles[i] = values[pair]
            equation.z[i] = z[pair]
            equation.weights[i] = z[pair] * z[pair]
            assign(self.before[i], basis[pair])
        rotation = self.rotation[: n * n].reshape((n, n))
        equation.find_roots(rotation, values, self.moving)
        equation.turn_into_eigenvectors(rotation)

        matrix_product(self.after[:n], rotation, self.before[:n])
        for i in range(n):
            assign(basis[self.moving[i]], self.after[i])
        _sort(values, basis)
        return growth


@long_kernel
def _deflate(values: Floats, basis: Floats, z: Floats, moving: Ints) -> int:
    """List in `moving` the eigenpairs that z moves, no two with one eigenvalue, and count them."""
    length = norm(z)
    count = 0
    for i in range(len(z)):
        negligible = _NEGLIGIBLE * abs(values[i])
        if abs(z[i]) * length <= negligible:
            continue
        if count == 0 or values[i] - values[moving[count - 1]] > negligible:
            moving[count] = i
            count += 1
            continue

        # Two eigenvectors of one eigenvalue can be turned so that z touches only the first.
        twin = moving[count - 1]
        both = math.hypot(z[twin], z[i])
        cosine = z[twin] / both
        sine = z[i] / both
        z[twin] = both
        z[i] = 0.0
        for j in range(len(z)):
            first = basis[twin, j]
            second = basis[i, j]
            basis[twin, j] = cosine * first + sine * second
            basis[i, j] = cosine * second - sine * first
    return count


@long_kernel
def _sort(values: Floats, basis: Floats) -> None:
    """Sort the eigenpairs by insertion, as one can only have passed those that stood still."""
    for start in range(1, len(values)):
        i = start
        while i > 0 and values[i] < values[i - 1]:
            values[i], values[i - 1] = values[i - 1], values[i]
            for j in range(len(values)):
                basis[i, j], basis[i - 1, j] = basis[i - 1, j], basis[i, j]
            i -= 1
