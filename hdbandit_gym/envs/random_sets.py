"""Random ellipsoids, and unions of them, as the action sets of linear environments."""

import numpy as np

from hdbandit_gym.action_sets import EllipsoidUnion
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.streams import orthonormal_rows
from hdbandit_gym.support.arrays import Floats

MAX_ELLIPSOID_DIMENSION = 2_000
"""The limit on d where the action set is made of d × d matrices."""
DEFAULT_CONDITION_NUMBER = 4.0
"""With it, an ellipsoid's longest axis is twice as long as its shortest."""


def random_matrix(
    rng: np.random.Generator, d: int, condition_number: float = DEFAULT_CONDITION_NUMBER
) -> Floats:
    """Draw the matrix of an ellipsoid that is turned at random, and whose longest half-axis is 1.

    Parameters
    ----------
    rng : Generator
        The source of the axes.
    d : int
        The dimension.
    condition_number : float, default 4.0
        The ratio of the largest eigenvalue to the smallest. The others are spaced geometrically.
    """
    checks.integer("d, on ellipsoids,", d, high=MAX_ELLIPSOID_DIMENSION)
    axes = orthonormal_rows(rng, d, d)
    eigenvalues = np.geomspace(1, 1 / condition_number, d)
    return (axes.T * eigenvalues) @ axes


def random_union(rng: np.random.Generator, d: int, n_pieces: int = 3) -> EllipsoidUnion:
    """Draw the boundary of a union of ellipsoids, each of them turned at random.

    Parameters
    ----------
    rng : Generator
        The source of the axes.
    d : int
        The dimension.
    n_pieces : int, default 3
        The number of ellipsoids.
    """
    entries = 2 * n_pieces * d * d  # Each piece keeps two d × d matrices.
    checks.size(f"n_pieces={n_pieces} with d={d}", entries, "lower either")
    return EllipsoidUnion([random_matrix(rng, d) for _ in range(n_pieces)])
