"""Vector arithmetic for kernels, which may not allocate.

An operation whose result is an array writes it into its first argument, `out`. Arrays should be
contiguous float64. No shape is checked.
"""

import math

from hdbandit_gym.kernels import kernel, lanes, long_kernel
from hdbandit_gym.kernels.lanes import LANES
from hdbandit_gym.support.arrays import Floats

__all__ = ["assign"]


@kernel
def dot(left: Floats, right: Floats) -> float:
    """Return the inner product of two vectors.

    Parameters
    ----------
    left, right : ndarray of shape (n,)
        The vectors.
    """
    groups = len(left) // LANES
    total = lanes.dot(left, right, groups)
    for i in range(groups * LANES, len(left)):
        total += left[i] * right[i]
    return total


@kernel
def norm(x: Floats) -> float:
    """Return the Euclidean length of a vector.

    Parameters
    ----------
    x : ndarray of shape (n,)
        The vector.
    """
    return math.sqrt(dot(x, x))


@kernel
def squared_distance(left: Floats, right: Floats) -> float:
    """Return ‖left − right‖².

    Parameters
    ----------
    left, right : ndarray of shape (n,)
        The two points.
    """
    # Neither sum waits for the other, so the processor runs them side by side.
    even = 0.0
    odd = 0.0
    for pair in range(len(left) // 2):
        even += (left[2 * pair] - right[2 * pair]) ** 2
        odd += (left[2 * pair + 1] - right[2 * pair + 1]) ** 2
    if len(left) % 2:
        even += (left[-1] - right[-1]) ** 2
    return even + odd


@kernel
def argmax(x: Floats) -> int:
    """Return the place of a vector's first largest entry.

    Parameters
    ----------
    x : ndarray of shape (n,)
        The vector.
    """
    best = 0
    for i in range(1, len(x)):
        if x[i] > x[best]:
            best = i
    return best


@kernel
def sigmoid(x: float) -> float:
    """Return 1 / (1 + exp(−x)), in a form that cannot overflow.

    Parameters
    ----------
    x : float
        The log odds.
    """
    return 0.5 + 0.5 * math.tanh(x / 2)


@kernel
def fill(out: Floats, value: float) -> None:
    """Set every entry of `out` to one value.

    Parameters
    ----------
    out : ndarray of shape (n,)
        The vector that is overwritten.
    value : float
        What each entry becomes.
    """
    for i in range(len(out)):
        out[i] = value


@kernel
def assign(out: Floats, x: Floats) -> None:
    """Copy x into `out`. It is `out[:] = x`, without the temporary array that numba would make.

    Parameters
    ----------
    out : ndarray of shape (n,)
        The vector that is overwritten.
    x : ndarray of shape (n,)
        The vector that is copied. Of a longer one, only the first n entries are.

    Examples
    --------
    >>> import numpy as np
    >>> from hdbandit_gym.kernels.arithmetic import assign
    >>> out = np.zeros(3)
    >>> assign(out, np.array([1.0, 2.0, 3.0]))
    >>> print(out)
    [1. 2. 3.]
    """
    for i in range(len(out)):
        out[i] = x[i]


@kernel
def scale(out: Floats, factor: float) -> None:
    """Multiply `out` by a number, in place.

    Parameters
    ----------
    out : ndarray of shape (n,)
        The vector that is scaled.
    factor : float
        The number.
    """
    for i in range(len(out)):
        out[i] *= factor


@kernel
def add_scaled(out: Floats, factor: float, x: Floats) -> None:
    """Add factor · x to `out`.

    Parameters
    ----------
    out : ndarray of shape (n,)
        The vector that is added to.
    factor : float
        The multiple of x.
    x : ndarray of shape (n,)
        The vector whose multiple is added.
    """
    groups = len(out) // LANES
    lanes.add_scaled(out, factor, x, groups)
    for i in range(groups * LANES, len(out)):
        out[i] += factor * x[i]


@long_kernel
def multiply(out: Floats, matrix: Floats, x: Floats) -> None:
    """Write matrix · x into `out`.

    Parameters
    ----------
    out : ndarray of shape (m,)
        Gets the product. It must not be x.
    matrix : ndarray of shape (m, n)
        The left factor.
    x : ndarray of shape (n,)
        The right factor.
    """
    for i in range(len(out)):
        out[i] = dot(matrix[i], x)


@long_kernel
def multiply_lower(out: Floats, matrix: Floats, x: Floats) -> None:
    """Write matrix · x into `out`, for a lower triangular matrix. It skips most of the zeros.

    Parameters
    ----------
    out : ndarray of shape (n,)
        Gets the product. It must not be x.
    matrix : ndarray of shape (n, n)
        The left factor. It must be zero above its diagonal.
    x : ndarray of shape (n,)
        The right factor.
    """
    groups = len(x) // LANES
    for group in range(groups):
        lanes.multiply_lower(out, matrix, x, group)
    for i in range(groups * LANES, len(x)):
        out[i] = dot(matrix[i], x)


@long_kernel
def add_rows(out: Floats, weights: Floats, matrix: Floats) -> None:
    """Add a weighted sum of a matrix's rows, matrixᵀ · weights, to `out`.

    Parameters
    ----------
    out : ndarray of shape (n,)
        The vector that is added to.
    weights : ndarray of shape (m,)
        The weight of each row.
    matrix : ndarray of shape (m, n)
        The rows.
    """
    for i in range(len(matrix)):
        add_scaled(out, weights[i], matrix[i])


@long_kernel
def add_outer(out: Floats, factor: float, left: Floats, right: Floats) -> None:
    """Add factor · left · rightᵀ to `out`.

    Parameters
    ----------
    out : ndarray of shape (m, n)
        The matrix that is added to.
    factor : float
        The multiple of the outer product.
    left : ndarray of shape (m,)
        The column vector.
    right : ndarray of shape (n,)
        The row vector.
    """
    for i in range(len(out)):
        add_scaled(out[i], factor * left[i], right)


@kernel
def all_finite(x: Floats) -> bool:
    """Return whether no entry is NaN or infinite.

    Parameters
    ----------
    x : ndarray
        An array of any shape.
    """
    finite = True
    for value in x.flat:
        finite &= math.isfinite(value)  # Without an early return, the loop can be vectorized.
    return finite
