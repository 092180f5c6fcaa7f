"""Random unit vectors whose least distance is exactly a given one."""

import math

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.spatial.distance import pdist, squareform

from hdbandit_gym.kernels.streams import unit_vectors
from hdbandit_gym.support.arrays import Floats

_ATTEMPTS = 5


def widest_separation(count: int, d: int) -> float:
    """Rankin's upper bound on the least distance among `count` unit vectors."""
    if count <= d + 1:
        return math.sqrt(2 * count / (count - 1))
    return 0.0 if d == 1 else math.sqrt(2)


def separated_points(rng: np.random.Generator, count: int, d: int, least: float) -> Floats | None:
    """Push random points apart, then draw them together until two are `least` apart.

    Returns None if no arrangement is found.
    """
    if count == 1:
        return unit_vectors(rng, 1, d)
    if least > widest_separation(count, d) * (1 + 1e-9):
        return None
    if d == 1:
        return rng.permutation([[-1.0], [1.0]]) if math.isclose(least, 2) else None
    for _ in range(_ATTEMPTS):
        points = _push_apart(unit_vectors(rng, count, d), 1.02 * least)
        if pdist(points).min() > least:
            return _draw_together(points, unit_vectors(rng, 1, d), least)
        if pdist(points).min() > least * (1 - 1e-6):  # The tightest packing there is.
            return points
    return None


def _push_apart(points: Floats, distance: float) -> Floats:
    def overlap(flat: Floats) -> tuple[float, Floats]:
        raw = flat.reshape(points.shape)
        lengths = np.linalg.norm(raw, axis=1, keepdims=True)
        unit = raw / lengths
        excess = np.maximum(distance**2 - pdist(unit, "sqeuclidean"), 0)
        pull = 4 * squareform(excess) @ unit
        gradient = (pull - unit * np.sum(pull * unit, axis=1, keepdims=True)) / lengths
        return float(excess @ excess), gradient.ravel()

    options = {"maxiter": 300, "ftol": 0, "gtol": 1e-12}
    found = minimize(overlap, points.ravel(), jac=True, method="L-BFGS-B", options=options)
    return _normalized(found.x.reshape(points.shape))


def _draw_together(points: Floats, pole: Floats, least: float) -> Floats:
    def slack(pull: float) -> float:
        return float(pdist(_normalized(points + pull * pole)).min() - least)

    return _normalized(points + brentq(slack, 0, 2 + 4 / least, xtol=1e-14, maxiter=500) * pole)


def _normalized(points: Floats) -> Floats:
    unit: Floats = points / np.linalg.norm(points, axis=1, keepdims=True)
    return unit
