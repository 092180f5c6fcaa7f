"""Linear bandits as awkward as users' own: any kind of action set, in uneven units.

The benchmark's `stress` suite plays them. They have no ID.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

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
from hdbandit_gym.envs.base import Common, action_set_rng
from hdbandit_gym.envs.random_sets import MAX_ELLIPSOID_DIMENSION, random_matrix, random_union
from hdbandit_gym.envs.synthetic import SyntheticEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import add_rows, assign, fill, multiply, scale
from hdbandit_gym.kernels.streams import Stream, orthonormal_rows, unit_vectors
from hdbandit_gym.rewards.linear import ClusteredInstance, LinearInstance
from hdbandit_gym.support.arrays import Floats

UNITS = ("even", "uneven", "lopsided", "oblique")

# The ratio of the longest unit to the shortest, along the coordinates and along random axes.
_UNIT_RATIO = 1e5
_OBLIQUE_UNIT_RATIO = 1e3

_CONDITION_NUMBER = 30  # of the narrow ellipsoid
_OFF_CENTER_DISTANCE = 10  # from the origin, in lengths of the longest half-axis
_ARMS_PER_DIMENSION = 4
_N_CLUSTERS = 2


class L1Ball(NamedTuple):
    """The `Geometry` of a ball in the ℓ₁ norm: a set of a kind that no agent knows.

    Attributes
    ----------
    radius : float
        The largest sum of an action's absolute values.
    """

    radius: float

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        length = 0.0
        for value in x:
            length += abs(value)
        assign(out, x)
        scale(out, self.radius / max(length, self.radius))

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        largest = 0
        for i in range(len(theta)):
            if abs(theta[i]) > abs(theta[largest]):
                largest = i
        fill(out, 0.0)
        out[largest] = self.radius if theta[largest] > 0 else -self.radius

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        sign = stream.sign()
        axis = stream.below(len(out))
        fill(out, 0.0)
        out[axis] = self.radius * sign


class Mapped(NamedTuple):
    """The `Geometry` of a set's image under a matrix. Agents know it by its kernels alone.

    Attributes
    ----------
    geometry : Geometry
        The original set.
    matrix, inverse : ndarray of shape (d, d)
        The map M from the original set to its image, and the map back.
    scratch : ndarray of shape (d,)
        Room for a point of the original set.
    """

    geometry: Geometry
    matrix: Floats
    inverse: Floats
    scratch: Floats

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        multiply(out, self.inverse, x)
        self.geometry.project(out, self.scratch)
        multiply(out, self.matrix, self.scratch)

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        # ⟨Mx, θ⟩ = ⟨x, Mᵀθ⟩, and `out` holds Mᵀθ until the last line.
        fill(out, 0.0)
        add_rows(out, theta, self.matrix)
        self.geometry.argmax(out, self.scratch)
        multiply(out, self.matrix, self.scratch)

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        self.geometry.sample(stream, self.scratch)
        multiply(out, self.matrix, self.scratch)


def _narrow_ellipsoid(rng: np.random.Generator, d: int) -> ActionSet:
    return Ellipsoid(random_matrix(rng, d, _CONDITION_NUMBER))


def _off_center_ellipsoid(rng: np.random.Generator, d: int) -> ActionSet:
    matrix = random_matrix(rng, d)
    center = _OFF_CENTER_DISTANCE * unit_vectors(rng, 1, d)[0]
    return Ellipsoid(matrix, center)


def _many_arms(rng: np.random.Generator, d: int) -> ActionSet:
    return FiniteSet(unit_vectors(rng, _ARMS_PER_DIMENSION * d, d))


def _few_arms(rng: np.random.Generator, d: int) -> ActionSet:
    """Draw too few arms to span the space, but at least two."""
    return FiniteSet(unit_vectors(rng, max(d - 2, 2), d))


def _l1_ball(rng: np.random.Generator, d: int) -> ActionSet:
    center = np.zeros(d)
    corner = np.ones(d)
    return ActionSet(L1Ball(radius=1.0), center, -corner, corner)


_SETS: dict[str, Callable[[np.random.Generator, int], ActionSet]] = {
    "sphere": lambda _, d: Sphere(d),
    "ball": lambda _, d: Ball(d),
    "ellipsoid": _narrow_ellipsoid,
    "off-center": _off_center_ellipsoid,
    "lch": random_union,
    "l1.1": lambda _, d: LpSphere(d, p=1.1),
    "l10": lambda _, d: LpSphere(d, p=10),
    "cube": lambda _, d: Cube(d),
    "arms": _many_arms,
    "few-arms": _few_arms,
    "l1-ball": _l1_ball,
}


def _image(actions: ActionSet, matrix: Floats) -> ActionSet:
    """Return the set in other coordinates, as a built-in kind where one can express it."""
    d = actions.d
    center = matrix @ actions.center
    low = np.array([row @ actions.argmax(-row) for row in matrix])
    high = np.array([row @ actions.argmax(row) for row in matrix])
    keeps_axes = np.count_nonzero(matrix) == d
    match actions:
        case Cube() if keeps_axes:
            return Cube(d, low, high)
        case FiniteSet():
            return FiniteSet(actions.points @ matrix.T)
        case Sphere():
            return Ellipsoid(matrix @ matrix.T)
        case Ellipsoid():
            return Ellipsoid(matrix @ actions.matrix @ matrix.T, center)
        case EllipsoidUnion():
            return EllipsoidUnion(matrix @ actions.matrices @ matrix.T)
    geometry = Mapped(
        geometry=actions.geometry,
        matrix=matrix,
        inverse=np.array(np.linalg.inv(matrix), float),
        scratch=np.empty(d),
    )
    return ActionSet(geometry, center, low, high)


def _change_of_units(rng: np.random.Generator, d: int, units: str) -> tuple[Floats, Floats]:
    """Return the matrix that maps the actions into uneven units, and the one that maps θ."""
    if units == "oblique":
        axes = orthonormal_rows(rng, d, d)
        ratio = _OBLIQUE_UNIT_RATIO
    else:
        axes = np.eye(d)
        ratio = _UNIT_RATIO
    lengths = np.geomspace(ratio**-0.5, ratio**0.5, d)
    to_actions = axes * lengths
    if units == "lopsided":
        return to_actions, axes / lengths.max()
    return to_actions, axes / lengths


class LinearStressEnv(SyntheticEnv):
    """A linear reward on an awkward set, in awkward units, with a loose bound on ‖θ‖.

    Parameters
    ----------
    action_set : str, default "sphere"
        One of "sphere", "ball", "ellipsoid" (a narrow one), "off-center" (an ellipsoid far from
        the origin), "lch" (a union of ellipsoids), "l1.1" and "l10" (ℓₚ spheres), "cube", "arms"
        (4d unit vectors), "few-arms" (d − 2 of them) and "l1-ball".
    d : int, default 5
        The number of an action's coordinates, at most 2,000.
    units : {"even", "uneven", "lopsided", "oblique"}, default "even"
        "even" leaves the set as it is. "uneven" gives the coordinates units that span a factor of
        10⁵, and θ makes up for that, so that every coordinate matters. "lopsided" has the same
        units, but θ does not make up for them. "oblique" units span 10³ along random axes, and θ
        makes up for them.
    noise_std : float, default 0.1
        The standard deviation of the Gaussian noise.
    slack : float, default 1.0
        The factor, at least 1, by which the norm bound that agents are told is too large.
    n_users : int, optional
        The number of users, who alternate between two clusters. By default there is one.
    **common
        The arguments that all environments share, which `BanditEnv` lists.
    """

    def __init__(
        self,
        action_set: str = "sphere",
        d: int = 5,
        units: str = "even",
        noise_std: float = 0.1,
        slack: float = 1.0,
        n_users: int | None = None,
        **common: Unpack[Common],
    ) -> None:
        d = checks.integer("d", d, high=MAX_ELLIPSOID_DIMENSION)
        rng = action_set_rng(common)
        build_set = _SETS[checks.choice("action_set", action_set, _SETS)]
        actions = build_set(rng, d)
        self._to_theta = np.eye(d)  # θ is this matrix times a random unit vector.
        if checks.choice("units", units, UNITS) != "even":
            to_actions, self._to_theta = _change_of_units(rng, d, units)
            actions = _image(actions, to_actions)

        slack = checks.real("slack", slack, at_least=1)
        largest_norm = np.linalg.norm(self._to_theta, 2)
        facts = {
            "structure": "linear",
            "noise_std": noise_std,
            "norm_bound": slack * largest_norm,
            "n_users": n_users,
        }
        super().__init__(actions, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> Any:
        actions = self.problem.action_set
        thetas = unit_vectors(rng, _N_CLUSTERS, actions.d) @ self._to_theta.T
        if self.problem.n_users is None:
            return LinearInstance.on(actions, thetas[0])
        clusters = np.arange(self.problem.n_users) % _N_CLUSTERS
        return ClusteredInstance.on(actions, thetas[clusters])
