"""What a linear agent needs to know of an action set's shape, even if a user wrote the set.

Coordinates may have very different scales. So sizes are measured in each coordinate's *unit*,
which is the largest size that it takes in the set.
"""

import numpy as np

from hdbandit_gym.action_sets import (
    ActionSet,
    Ball,
    Cube,
    Ellipsoid,
    EllipsoidUnion,
    FiniteSet,
    Geometry,
    LpSphere,
    Sphere,
)
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.support.arrays import Floats

MAX_MATRIX_DIMENSION = 2_236
"""The largest d at which a d × d matrix is worked with. It then has 5 million entries."""
ROUNDING = 1e-7
"""A direction in which a set has less than this share of its size is not in its span."""

_ROUND_THICKNESS = 0.25
"""A set is round if it is thicker than this along every principal axis, in units."""
_LEAST_POINT_WEIGHT = 1e-2
"""Each point of an outline counts this much at least, so that a few are not lost among many."""
_CURVATURE_TRIALS = 8
"""A set is curved if the best action moves for each of this many random θ."""
_CURVATURE_NUDGE = 1e-4
"""The share by which each entry of such a θ is changed. It is too small to leave a corner."""


def reach(actions: ActionSet) -> Floats:
    """Return the unit of each coordinate: the largest size that it takes.

    A coordinate that is always 0 gets the largest of the other units, or else 1.

    Parameters
    ----------
    actions : ActionSet
        The set.
    """
    sizes = np.maximum(np.abs(actions.low), np.abs(actions.high))
    fallback = sizes.max() or 1.0
    return np.where(sizes > 0, sizes, fallback)


def best_actions(actions: ActionSet, thetas: Floats) -> Floats:
    """Return `actions.argmax(theta)` for many θ, in one compiled loop.

    Parameters
    ----------
    actions : ActionSet
        The set.
    thetas : ndarray of shape (n, d)
        A θ in each row. The result has a point in each.
    """
    out = np.empty(thetas.shape)
    _fill_best_actions(actions.geometry, np.ascontiguousarray(thetas), out)
    return out


@long_kernel
def _fill_best_actions(geometry: Geometry, thetas: Floats, out: Floats) -> None:
    for i in range(len(thetas)):
        geometry.argmax(thetas[i], out[i])


def farthest(actions: ActionSet, direction: Floats) -> Floats:
    """Return the point of a set with the largest |⟨x, direction⟩|.

    Parameters
    ----------
    actions : ActionSet
        The set.
    direction : ndarray of shape (d,)
        Any vector. If the set reaches as far against it as along it, the point lies along it.
    """
    ahead = actions.argmax(direction)
    behind = actions.argmax(-direction)
    if ahead @ direction >= -behind @ direction:
        return ahead
    return behind


def outline(actions: ActionSet, units: Floats) -> Floats:
    """Return points of a set that span all that it spans, however thin it is in some direction.

    Parameters
    ----------
    actions : ActionSet
        The set.
    units : ndarray of shape (d,)
        The unit of each coordinate, as `reach` gives it.

    Returns
    -------
    ndarray of shape (points, d)
        The points, in the set's own coordinates.
    """
    if isinstance(actions, FiniteSet):
        return actions.points
    if isinstance(actions, Ellipsoid | EllipsoidUnion):
        return _ends_of_principal_axes(actions, units)
    return _extremes_of_new_directions(actions, units)


def _ends_of_principal_axes(actions: Ellipsoid | EllipsoidUnion, units: Floats) -> Floats:
    """Return both ends of each principal axis of each piece."""
    eigenvalues, eigenvectors = np.linalg.eigh(actions.matrices / np.outer(units, units))
    lengths = np.sqrt(eigenvalues.clip(0))
    axes_in_columns = eigenvectors * lengths[:, None]
    axes = axes_in_columns.transpose(0, 2, 1) * units  # (pieces, axes, d)
    ends: Floats = actions.center + np.vstack(list(axes) + list(-axes))
    if len(actions.matrices) == 1:
        return ends
    # The end of one piece's axis may lie inside another piece.
    return np.array([actions.project(end) for end in ends])


def _extremes_of_new_directions(actions: ActionSet, units: Floats) -> Floats:
    """Return the set's two extremes along directions at right angles to the points found so far.

    This is how Kumar and Yıldırım (2005) start their search for the least enclosing ellipsoid.
    """
    points = []
    basis = np.zeros((actions.d, actions.d))  # Its first `rank` rows span the points, in units.
    rank = 0
    for axis in np.eye(actions.d):
        direction = _orthogonal_part(axis, basis[:rank])
        while np.linalg.norm(direction) > ROUNDING:
            theta = direction / units
            points.append(actions.argmax(theta))
            points.append(actions.argmax(-theta))

            new_part = _orthogonal_part(farthest(actions, theta) / units, basis[:rank])
            is_flat = abs(new_part @ direction) <= ROUNDING * np.linalg.norm(direction)
            if is_flat:
                break
            basis[rank] = new_part / np.linalg.norm(new_part)
            rank += 1
            direction = _orthogonal_part(axis, basis[:rank])
    return np.array(points)


def _orthogonal_part(vector: Floats, basis: Floats) -> Floats:
    """Return the part of a vector that is at right angles to some orthonormal rows."""
    for _ in range(2):  # The second pass removes what rounding has left of the first.
        vector = vector - (basis @ vector) @ basis
    return vector


def _thicknesses(actions: ActionSet) -> Floats:
    """Return the set's size along each of d principal axes, in units. It is 0 outside its span."""
    units = reach(actions)
    widths = actions.high - actions.low
    # This is 1 for a set around the origin. One that is far from it is thin for its units.
    least_half_width = np.min(widths / (2 * units), where=widths > 0, initial=1)
    if is_symmetric(actions) or actions.d > MAX_MATRIX_DIMENSION:
        return np.full(actions.d, least_half_width)

    points = outline(actions, units) / units
    # With this weight, points that are spread over the unit sphere have sizes of 1.
    point_weight = max(actions.d / len(points), _LEAST_POINT_WEIGHT)
    sizes = np.linalg.svd(points, compute_uv=False) * np.sqrt(point_weight)
    sizes[sizes <= ROUNDING * sizes[0]] = 0
    sizes = np.minimum(sizes, least_half_width)
    return np.pad(sizes, (0, actions.d - len(sizes)))  # There may be fewer than d points.


def obliqueness(actions: ActionSet) -> float:
    """Return how many times thinner a set is, within its span, than its units suggest.

    It is 1 for a ball, and large for a needle along a diagonal or a box far from the origin.

    Parameters
    ----------
    actions : ActionSet
        The set.
    """
    sizes = _thicknesses(actions)
    thinnest = sizes.min(where=sizes > 0, initial=1)
    return float(1 / thinnest)


def is_round(actions: ActionSet) -> bool:
    """Return whether a set is thick in every direction, so that its coordinates vary apart.

    Parameters
    ----------
    actions : ActionSet
        The set.
    """
    return bool(_thicknesses(actions).min() > _ROUND_THICKNESS)


def is_symmetric(actions: ActionSet) -> bool:
    """Return whether a set is known to look alike along every coordinate, in its unit.

    Parameters
    ----------
    actions : ActionSet
        The set. Only its class is looked at.
    """
    return isinstance(actions, Cube | Ball | Sphere | LpSphere)


def is_curved(actions: ActionSet) -> bool:
    """Return whether a slight change in θ moves each coordinate of the best action.

    That is not so at a corner. Coordinates that never vary do not count.

    Parameters
    ----------
    actions : ActionSet
        The set. It is tried with a few random θ, which are the same at each call.
    """
    rng = np.random.default_rng(0)
    units = reach(actions)
    can_vary = actions.low < actions.high
    for _ in range(_CURVATURE_TRIALS):
        # No entry of θ is near 0, where a change by a share of it would be lost in rounding.
        signs = rng.choice([-1, 1], actions.d)
        sizes = rng.uniform(1, 2, actions.d)
        theta = signs * sizes / units
        nudged = theta * (1 + _CURVATURE_NUDGE * rng.normal(size=actions.d))
        has_stayed = actions.argmax(theta) == actions.argmax(nudged)
        if np.any(has_stayed & can_vary):
            return False
    return True
