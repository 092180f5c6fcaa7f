"""Random unit vectors whose least distance is exactly a given one: the clusters' parameters."""

import math

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.spatial.distance import pdist, squareform

from hdbandit_gym.kernels.streams import unit_vectors
from hdbandit_gym.support.arrays import Floats

_ATTEMPTS = 5  # Pushing can end in a local minimum, so it starts afresh a few times.
_OVERSHOOT = 1.02  # Points are pushed a little too far apart, so that they can be drawn back.
_PUSH_OPTIONS = {"maxiter": 300, "ftol": 0, "gtol": 1e-12}
_BOUND_TOLERANCE = 1e-9  # the share by which rounding may lift a distance above the bound
_PACKING_TOLERANCE = 1e-6  # the share by which the tightest packing may fall short


def widest_separation(count: int, d: int) -> float:
    """Return Rankin's upper bound on the least distance among unit vectors.

    Parameters
    ----------
    count : int
        The number of vectors, at least 2.
    d : int
        Their dimension.
    """
    if count <= d + 1:
        return math.sqrt(2 * count / (count - 1))  # the edge of a regular simplex
    if d == 1:
        return 0.0  # A line has only two unit vectors.
    return math.sqrt(2)  # Some two are at most a right angle apart.


def separated_points(rng: np.random.Generator, count: int, d: int, least: float) -> Floats | None:
    """Draw unit vectors, push them apart, and draw them together until two are `least` apart.

    Parameters
    ----------
    rng : Generator
        The source of the draws.
    count : int
        The number of vectors.
    d : int
        Their dimension.
    least : float
        The distance between the closest two.

    Returns
    -------
    ndarray of shape (count, d) or None
        The vectors, or None if no arrangement is found.
    """
    if count == 1:
        return unit_vectors(rng, 1, d)
    if least > widest_separation(count, d) * (1 + _BOUND_TOLERANCE):
        return None
    if d == 1:
        if not math.isclose(least, 2):
            return None
        return rng.permutation([[-1.0], [1.0]])

    for _ in range(_ATTEMPTS):
        points = _push_apart(unit_vectors(rng, count, d), _OVERSHOOT * least)
        reached = pdist(points).min()
        if reached > least:
            pole = unit_vectors(rng, 1, d)
            return _draw_together(points, pole, least)
        if reached > least * (1 - _PACKING_TOLERANCE):  # No packing has room to overshoot.
            return points
    return None


def _push_apart(points: Floats, distance: float) -> Floats:
    """Move unit vectors until no two are within `distance`, or as near to that as it can."""

    def overlap_and_gradient(flat: Floats) -> tuple[float, Floats]:
        # The optimizer moves free vectors, and the overlap is that of their directions.
        free = flat.reshape(points.shape)
        lengths = np.linalg.norm(free, axis=1, keepdims=True)
        directions = free / lengths
        shortfalls = np.maximum(distance**2 - pdist(directions, "sqeuclidean"), 0)
        overlap = float(shortfalls @ shortfalls)

        # Only the part of the gradient that is tangent to the sphere changes a direction.
        pull = 4 * squareform(shortfalls) @ directions
        radial_pull = directions * np.sum(pull * directions, axis=1, keepdims=True)
        gradient = (pull - radial_pull) / lengths
        return overlap, gradient.ravel()

    found = minimize(
        overlap_and_gradient, points.ravel(), jac=True, method="L-BFGS-B", options=_PUSH_OPTIONS
    )
    return _normalized(found.x.reshape(points.shape))


def _draw_together(points: Floats, pole: Floats, least: float) -> Floats:
    """Move unit vectors toward a pole until the closest two are exactly `least` apart."""

    def excess_distance(pull: float) -> float:
        moved = _normalized(points + pull * pole)
        return float(pdist(moved).min() - least)

    if excess_distance(0) < 0:  # They lay farther apart only by rounding.
        return points
    enough_pull = 2 + 4 / least  # It brings all the points within `least` of each other.
    pull = brentq(excess_distance, 0, enough_pull, xtol=1e-14, maxiter=500)
    return _normalized(points + pull * pole)


def _normalized(points: Floats) -> Floats:
    unit: Floats = points / np.linalg.norm(points, axis=1, keepdims=True)
    return unit
