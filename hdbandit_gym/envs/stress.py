"""Linear bandits as awkward as users' own: any kind of action set, in uneven units."""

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
from hdbandit_gym.envs.base import Common, SyntheticEnv, action_set_rng
from hdbandit_gym.envs.linear import MAX_LINEAR_DIMENSION, random_matrix, random_union
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import add_rows, assign, fill, multiply, scale
from hdbandit_gym.kernels.streams import Stream, orthonormal_rows, unit_vectors
from hdbandit_gym.rewards.linear import ClusteredInstance, LinearInstance
from hdbandit_gym.support.arrays import Floats


class L1Ball(NamedTuple):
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
        best = 0
        for i in range(len(theta)):
            best = i if abs(theta[i]) > abs(theta[best]) else best
        fill(out, 0.0)
        out[best] = self.radius if theta[best] > 0 else -self.radius

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        fill(out, 0.0)
        out[stream.below(len(out))] = self.radius * stream.sign()


class Mapped(NamedTuple):
    """The image of a set under a matrix. Agents know it by its kernels alone."""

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
        fill(out, 0.0)
        add_rows(out, theta, self.matrix)
        self.geometry.argmax(out, self.scratch)
        multiply(out, self.matrix, self.scratch)

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        self.geometry.sample(stream, self.scratch)
        multiply(out, self.matrix, self.scratch)


SETS: dict[str, Callable[[np.random.Generator, int], ActionSet]] = {
    "sphere": lambda _, d: Sphere(d),
    "ball": lambda _, d: Ball(d),
    "ellipsoid": lambda rng, d: Ellipsoid(random_matrix(rng, d, 30)),
    "off-center": lambda rng, d: Ellipsoid(random_matrix(rng, d), 10 * unit_vectors(rng, 1, d)[0]),
    "lch": random_union,
    "l1.1": lambda _, d: LpSphere(d, 1.1),
    "l10": lambda _, d: LpSphere(d, 10),
    "cube": lambda _, d: Cube(d),
    "arms": lambda rng, d: FiniteSet(unit_vectors(rng, 4 * d, d)),
    "few-arms": lambda rng, d: FiniteSet(unit_vectors(rng, max(d - 2, 2), d)),
    "l1-ball": lambda _, d: ActionSet(L1Ball(1.0), np.zeros(d), -np.ones(d), np.ones(d)),
}
UNITS = ("even", "uneven", "lopsided", "oblique")


def mapped(actions: ActionSet, matrix: Floats) -> ActionSet:
    """The set in other coordinates, as a built-in kind where one can express it."""
    center, d = matrix @ actions.center, actions.d
    low, high = (np.array([row @ actions.argmax(sign * row) for row in matrix]) for sign in (-1, 1))
    match actions:
        case Cube() if np.count_nonzero(matrix) == d:
            return Cube(d, low, high)
        case FiniteSet():
            return FiniteSet(actions.points @ matrix.T)
        case Sphere():
            return Ellipsoid(matrix @ matrix.T)
        case Ellipsoid():
            return Ellipsoid(matrix @ actions.matrix @ matrix.T, center)
        case EllipsoidUnion():
            return EllipsoidUnion(matrix @ actions.matrices @ matrix.T)
    geometry = Mapped(actions.geometry, matrix, np.array(np.linalg.inv(matrix), float), np.empty(d))
    return ActionSet(geometry, center, low, high)


class LinearStressEnv(SyntheticEnv):
    """A linear reward on one of `SETS`, with a norm bound that is `slack` times too large.

    `units` other than "even" change the coordinates. "uneven" and "lopsided" ones span a factor of
    10⁵. With the first, θ makes up for that, so that every coordinate matters. "oblique" ones span
    10³ along random axes, and θ makes up for it. With `n_users`, users fall into two clusters.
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
        d = checks.integer("d", d, high=MAX_LINEAR_DIMENSION)
        rng = action_set_rng(common)
        actions = SETS[checks.choice("action_set", action_set, SETS)](rng, d)
        self._to_theta = np.eye(d)
        if checks.choice("units", units, UNITS) != "even":
            axes, ratio = np.eye(d), 1e5
            if units == "oblique":
                axes, ratio = orthonormal_rows(rng, d, d), 1e3
            lengths = np.geomspace(ratio**-0.5, ratio**0.5, d)
            actions = mapped(actions, axes * lengths)
            self._to_theta = axes / (lengths.max() if units == "lopsided" else lengths)
        bound = checks.real("slack", slack, at_least=1) * np.linalg.norm(self._to_theta, 2)
        facts = {
            "structure": "linear",
            "noise_std": noise_std,
            "norm_bound": bound,
            "n_users": n_users,
        }
        super().__init__(actions, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> Any:
        actions, users = self.problem.action_set, self.problem.n_users
        thetas = unit_vectors(rng, 2, actions.d) @ self._to_theta.T
        if users is None:
            return LinearInstance.on(actions, thetas[0])
        return ClusteredInstance.on(actions, thetas[np.arange(users) % 2])
