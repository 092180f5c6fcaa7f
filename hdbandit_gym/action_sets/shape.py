"""What a linear agent needs to know of an action set's shape, even if a user wrote the set."""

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
ROUNDING = 1e-7
"""A direction in which a set has less than this share of its size is not in its span."""


def reach(actions: ActionSet) -> Floats:
    """The unit of each coordinate: the largest size that it takes."""
    sizes = np.maximum(np.abs(actions.low), np.abs(actions.high))
    return np.where(sizes > 0, sizes, sizes.max() or 1.0)


def best_actions(actions: ActionSet, thetas: Floats) -> Floats:
    """`argmax` for each row."""
    out = np.empty(thetas.shape)
    _best_actions(actions.geometry, np.ascontiguousarray(thetas), out)
    return out


@long_kernel
def _best_actions(geometry: Geometry, thetas: Floats, out: Floats) -> None:
    for i in range(len(thetas)):
        geometry.argmax(thetas[i], out[i])


def farthest(actions: ActionSet, direction: Floats) -> Floats:
    """The point with the largest |⟨x, direction⟩|."""
    ahead, behind = actions.argmax(direction), actions.argmax(-direction)
    return ahead if ahead @ direction >= -behind @ direction else behind


def outline(actions: ActionSet, units: Floats) -> Floats:
    """Points of the set that span all that it spans, however thin it is in some direction."""
    if isinstance(actions, FiniteSet):
        return actions.points
    if isinstance(actions, Ellipsoid | EllipsoidUnion):  # the ends of the principal axes
        values, vectors = np.linalg.eigh(actions.matrices / np.outer(units, units))
        axes = (vectors * np.sqrt(values.clip(0))[:, None]).transpose(0, 2, 1) * units
        ends = actions.center + np.vstack([*axes, *-axes])
        return np.array([actions.project(end) for end in ends]) if len(axes) > 1 else ends
    # Each direction is blind to the points before it (Kumar and Yıldırım, 2005).
    points, basis, rank = [], np.zeros((actions.d, actions.d)), 0
    for axis in np.eye(actions.d):
        while np.linalg.norm(direction := _remainder(axis, basis[:rank])) > ROUNDING:
            points += [actions.argmax(sign * direction / units) for sign in (1, -1)]
            new = _remainder(farthest(actions, direction / units) / units, basis[:rank])
            if abs(new @ direction) <= ROUNDING * np.linalg.norm(direction):
                break
            basis[rank], rank = new / np.linalg.norm(new), rank + 1
    return np.array(points)


def thicknesses(actions: ActionSet) -> Floats:
    """The set's size along each principal axis, with its coordinates' units as the measure."""
    units, widths = reach(actions), actions.high - actions.low
    off_center = np.min(widths / (2 * units), where=widths > 0, initial=1)
    if is_symmetric(actions) or actions.d > MAX_MATRIX_DIMENSION:
        return np.full(actions.d, off_center)
    points = outline(actions, units) / units
    sizes = np.linalg.svd(points, compute_uv=False) * np.sqrt(max(actions.d / len(points), 1e-2))
    sizes[sizes <= ROUNDING * sizes[0]] = 0
    return np.pad(np.minimum(sizes, off_center), (0, actions.d - len(sizes)))


def obliqueness(actions: ActionSet) -> float:
    """How many times thinner the set is, within its span, than its coordinates suggest."""
    sizes = thicknesses(actions)
    return float(1 / sizes.min(where=sizes > 0, initial=1))


def is_round(actions: ActionSet) -> bool:
    """Whether it is thick in every direction, so that its coordinates vary apart."""
    return bool(thicknesses(actions).min() > 0.25)


def is_symmetric(actions: ActionSet) -> bool:
    """Whether it is known to look alike along every coordinate, in that coordinate's unit."""
    return isinstance(actions, Cube | Ball | Sphere | LpSphere)


def is_curved(actions: ActionSet) -> bool:
    """Whether a slight change in θ moves each coordinate of the best action. Not so at a corner."""
    rng, units = np.random.default_rng(0), reach(actions)
    for _ in range(8):
        theta = rng.choice([-1, 1], actions.d) * rng.uniform(1, 2, actions.d) / units
        nudged = theta * (1 + 1e-4 * rng.normal(size=actions.d))
        if np.any((actions.argmax(theta) == actions.argmax(nudged)) & (actions.low < actions.high)):
            return False
    return True


def _remainder(vector: Floats, basis: Floats) -> Floats:
    """The part at right angles to orthonormal rows. A second pass removes the rounding."""
    for _ in range(2):
        vector = vector - (basis @ vector) @ basis
    return vector
