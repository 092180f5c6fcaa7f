"""The inner loops of `arithmetic`, written with vector instructions.

A vector instruction works on `LANES` numbers at once, and a *group* is that many neighboring
entries of an array. These operations take whole groups, and leave the rest to their callers. All
arrays must be contiguous float64. The instructions themselves are in `_numba/lanes.py`.

The compiler will not vectorize a sum unless it may reorder it, which could make the compiled loop
round differently from the step loop. And its own vector loops leave rows of up to about 30 entries
to scalar code. Measured against plain loops, these make a kernel up to 2 times as fast.
"""

from hdbandit_gym.kernels._numba.lanes import (
    LANES,
    VECTOR,
    add_scaled_emitter,
    broadcast,
    dot_emitter,
    multiply_lower_emitter,
)
from hdbandit_gym.kernels.decorators import emitted_by
from hdbandit_gym.support.arrays import Floats

# `VECTOR` and `broadcast` are for those who write an emitter of their own.
__all__ = ["LANES", "VECTOR", "add_scaled", "broadcast", "dot", "multiply_lower"]


@emitted_by(dot_emitter)
def dot(left: Floats, right: Floats, groups: int) -> float:
    """Return the inner product of the first groups of two vectors.

    Parameters
    ----------
    left, right : ndarray
        The vectors.
    groups : int
        How many groups count.
    """
    end = groups * LANES
    products = left[:end] * right[:end]
    sums = products.reshape(-1, LANES).sum(axis=0)
    total: float = (sums[0] + sums[2]) + (sums[1] + sums[3])
    return total


@emitted_by(add_scaled_emitter)
def add_scaled(out: Floats, factor: float, x: Floats, groups: int) -> None:
    """Add factor · x to the first groups of `out`.

    Parameters
    ----------
    out : ndarray
        The vector that is added to.
    factor : float
        The multiple of x.
    x : ndarray
        The vector whose multiple is added.
    groups : int
        How many groups change.
    """
    end = groups * LANES
    out[:end] += factor * x[:end]


@emitted_by(multiply_lower_emitter)
def multiply_lower(out: Floats, matrix: Floats, x: Floats, group: int) -> None:
    """Write one group of matrix · x into `out`, from the columns up to that group's end.

    Parameters
    ----------
    out : ndarray of shape (n,)
        Gets the group, in its place.
    matrix : ndarray of shape (n, n)
        It must be zero above its diagonal.
    x : ndarray of shape (n,)
        The vector that is multiplied.
    group : int
        Which group, from 0.
    """
    start = group * LANES
    end = start + LANES
    out[start:end] = matrix[start:end, :end] @ x[:end]
