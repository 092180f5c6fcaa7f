"""The HDBandit-Linear…-v0 environments: reward ⟨x, θ⟩ plus Gaussian noise."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import (
    ActionSet,
    Ball,
    Cube,
    Ellipsoid,
    EllipsoidUnion,
    FiniteSet,
    LpSphere,
    Sphere,
)
from hdbandit_gym.action_sets.own import OwnSet, as_action_set
from hdbandit_gym.action_sets.surfaces import MAX_CONDITION
from hdbandit_gym.action_sets.tables import from_table
from hdbandit_gym.envs.base import Common, SyntheticEnv, action_set_rng, refuse_resampling
from hdbandit_gym.envs.round import Guard
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.generators import Generators, Rng
from hdbandit_gym.kernels.streams import orthonormal_rows, unit_vectors
from hdbandit_gym.rewards.linear import LinearInstance, linear_rewards
from hdbandit_gym.support.arrays import Floats

MAX_LINEAR_DIMENSION = 2_000
"""The limit on d where the action set is made of d × d matrices."""
MAX_NORM = 1e12


class LinearArguments(Common, total=False):
    """The arguments of every linear environment. `LinearRewardEnv` has their defaults."""

    d: int | None
    theta: ArrayLike | None
    theta_norm: float | None
    norm_bound: float | None
    noise_std: float
    k: int | None


class LinearRewardEnv(SyntheticEnv):
    """θ is given, or is a random direction of length `theta_norm`.

    Unless `theta` implies them, d is 5 and `theta_norm` is 1. `norm_bound` is what agents are
    told of ‖θ‖, by default the truth. With `k`, θ is a random direction on k random coordinates,
    and `problem.k` says so. A given `theta` may then have at most k nonzero entries.
    """

    instance: LinearInstance

    def __init__(
        self,
        build_set: Callable[[np.random.Generator, int], ActionSet],
        /,
        d: int | None = None,
        theta: ArrayLike | None = None,
        theta_norm: float | None = None,
        norm_bound: float | None = None,
        noise_std: float = 1.0,
        k: int | None = None,
        **common: Unpack[Common],
    ) -> None:
        self._theta = None
        if theta is not None:
            self._theta = checks.array("theta", theta, (None if d is None else dimension(d),))
            d = len(self._theta)
            theta_norm = checks.implied("theta_norm", theta_norm, math.hypot(*self._theta), "theta")
            refuse_resampling(common, "theta")
        self._theta_norm, bound = norm_and_bound(theta_norm, norm_bound)
        if self._theta_norm == 0:
            refuse_resampling(common, "theta_norm=0")
        k = sparsity(k, dimension(d), "theta", self._theta)
        facts = {"structure": "linear", "norm_bound": bound, "noise_std": noise_std, "k": k}
        actions = build_set(action_set_rng(common), dimension(d))
        if isinstance(actions, OwnSet):
            size = self._theta_norm * float(np.abs([actions.low, actions.high]).max())
            self.guard = Guard.of(f"what the argmax of {actions} gave", 1e-6 * size)
        super().__init__(actions, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> LinearInstance:
        theta = self._draw_theta(rng) if self._theta is None else self._theta
        return LinearInstance.on(self.problem.action_set, theta)

    def draw_rewards(self, rngs: Generators) -> Any:
        return linear_rewards(self.problem.action_set, self._draw_theta(rngs))

    def _draw_theta(self, rng: Rng) -> Floats:
        d, k = self.problem.d, self.problem.k
        return scatter(rng, self._theta_norm * unit_vectors(rng, 1, k or d), d)[..., 0, :]


class LinearEnv(LinearRewardEnv):
    """A linear reward on any `action_set`.

    That is one of `hdbandit_gym.action_sets`, a table with a row for each arm, your own object with
    `project`, `argmax` and `sample`, or "module:name" of any of these. "cube" is [−1, 1]ᵈ, and
    "ball" the unit ball.
    """

    def __init__(self, action_set: Any = "cube", **shared: Unpack[LinearArguments]) -> None:
        if isinstance(action_set, str) and ":" not in action_set:
            build = _NAMED_SETS[checks.choice("action_set", action_set, _NAMED_SETS)]
            super().__init__(lambda _, d: build(d), **shared)
            return
        actions = _given_set(action_set)
        shared["d"] = checks.implied("d", shared.get("d"), actions.d, "action_set")
        super().__init__(lambda *_: actions, **shared)


_NAMED_SETS: dict[str, Callable[[int], ActionSet]] = {"cube": partial(Cube, low=-1), "ball": Ball}


def _given_set(given: Any) -> ActionSet:
    if isinstance(given, str):
        found = checks.imported("action_set", given)
        given = found() if isinstance(found, type) else found
    if isinstance(given, Mapping):
        return from_table(given)
    if isinstance(given, list | tuple) or hasattr(given, "__array__"):
        checks.array("action_set, as arms,", given, (None, None))
        return FiniteSet(given)
    return as_action_set(given)


class LinearSphereEnv(LinearRewardEnv):
    """A linear reward on the unit sphere."""

    def __init__(self, **shared: Unpack[LinearArguments]) -> None:
        super().__init__(lambda _, d: Sphere(d), **shared)


class LinearEllipsoidEnv(LinearRewardEnv):
    """A linear reward on an ellipsoid, centered or not.

    Without `matrix`, it is turned at random, its longest half-axis is 1, and the condition number
    of its matrix is `condition_number`, or 4.
    """

    def __init__(
        self,
        matrix: ArrayLike | None = None,
        condition_number: float | None = None,
        center: ArrayLike | None = None,
        **shared: Unpack[LinearArguments],
    ) -> None:
        if matrix is not None:
            given = Ellipsoid(matrix, center)
            shared["d"] = checks.implied("d", shared.get("d"), given.d, "matrix")
            checks.implied(
                "condition_number", condition_number, np.linalg.cond(given.matrix), "matrix"
            )
            super().__init__(lambda *_: given, **shared)
            return
        if center is not None:
            d = len(checks.array("center", center, (None,)))
            shared["d"] = checks.implied("d", shared.get("d"), d, "center")
        condition = 4.0 if condition_number is None else condition_number
        condition = checks.real("condition_number", condition, at_least=1, at_most=MAX_CONDITION)
        super().__init__(
            lambda rng, d: Ellipsoid(random_matrix(rng, d, condition), center), **shared
        )


class LinearLCHEnv(LinearRewardEnv):
    """A linear reward on the boundary of a union of randomly turned ellipsoids."""

    def __init__(self, n_pieces: int = 3, **shared: Unpack[LinearArguments]) -> None:
        n_pieces = checks.integer("n_pieces", n_pieces, high=1000)
        super().__init__(lambda rng, d: random_union(rng, d, n_pieces), **shared)


class LinearLpEnv(LinearRewardEnv):
    """A linear reward on the unit sphere of the ℓ_p norm."""

    def __init__(self, p: float | str = 4.0, **shared: Unpack[LinearArguments]) -> None:
        super().__init__(lambda _, d: LpSphere(d, p), **shared)


class LinearFiniteEnv(LinearRewardEnv):
    """A linear reward on `n_arms` random unit vectors."""

    def __init__(self, n_arms: int = 20, **shared: Unpack[LinearArguments]) -> None:
        count = checks.integer("n_arms", n_arms)

        def arms(rng: np.random.Generator, d: int) -> FiniteSet:
            checks.size(f"n_arms={count} with d={d}", count * d, "lower either")
            return FiniteSet(unit_vectors(rng, count, d))

        super().__init__(arms, **shared)


def dimension(d: int | None) -> int:
    return checks.integer("d", 5 if d is None else d, high=checks.MAX_DIMENSION)


def sparsity(k: int | None, d: int, name: str, given: Floats | None) -> int | None:
    """Check k against d, and against the parameters if they are given."""
    if k is None:
        return None
    k = checks.integer(f"k, with d={d},", k, high=d)
    if given is not None and (used := np.atleast_2d(given).any(axis=0).sum()) > k:
        raise ValueError(f"k={k} conflicts with {name}, which is nonzero in {used} coordinates")
    return k


def scatter(rng: Rng, rows: Floats, d: int) -> Floats:
    """Lay short rows on the same random coordinates of ℝᵈ. Rows of length d stay as they are."""
    *leading, k = rows.shape
    if k == d:
        return rows
    wide = np.zeros((*leading, d))
    chosen = np.expand_dims(rng.choice(d, k, replace=False), -2)
    np.put_along_axis(wide, chosen, rows, axis=-1)
    return wide


def norm_and_bound(norm: float | None, bound: float | None) -> tuple[float, float]:
    norm = checks.real("theta_norm", 1.0 if norm is None else norm, at_least=0, at_most=MAX_NORM)
    bound = checks.real("norm_bound", norm if bound is None else bound, at_most=MAX_NORM)
    if bound < norm * (1 - 1e-12):
        raise ValueError(f"norm_bound must be at least the norm of theta, {norm:g}, got {bound:g}")
    return norm, bound


def random_matrix(rng: np.random.Generator, d: int, condition_number: float = 4.0) -> Floats:
    checks.integer("d, on ellipsoids,", d, high=MAX_LINEAR_DIMENSION)
    axes = orthonormal_rows(rng, d, d)
    return (axes.T * np.geomspace(1, 1 / condition_number, d)) @ axes


def random_union(rng: np.random.Generator, d: int, n_pieces: int = 3) -> EllipsoidUnion:
    checks.size(f"n_pieces={n_pieces} with d={d}", 2 * n_pieces * d * d, "lower either")
    return EllipsoidUnion([random_matrix(rng, d) for _ in range(n_pieces)])
