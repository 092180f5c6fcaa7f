"""COCO's BBOB functions (Hansen, Finck, Ros and Auger, 2009), hidden in the unit cube."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import lsq_linear

from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import dot
from hdbandit_gym.support.arrays import Floats, Ints
from hdbandit_gym.support.frozen import Frozen

N_FUNCTIONS = 24
N_INSTANCES = 200_000
"""COCO seeds a 32-bit generator with 10,000 times an instance's number."""
LEAST_K, LARGEST_K = 2, 40
"""COCO's own range. In one dimension it returns NaN, and well past 40 it crashes."""
SIDE = 10.0
"""Of COCO's domain, [−5, 5]ᵏ."""
_SCALE_SAMPLES = 400


@dataclass(frozen=True)
class CocoFunction:
    """One of COCO's problems. Unlike COCO's own object, it can be pickled."""

    number: int
    k: int
    instance: int

    @cached_property
    def bare(self) -> Any:
        return checks.extra("cocoex", "coco").BareProblem(
            "bbob", self.number, self.k, self.instance
        )

    @cached_property
    def best_value(self) -> float:
        return float(self.bare.best_value())

    def gap(self, u: Floats) -> float:
        """f(u) − f_opt"""
        gap: float = self.bare(u) - self.best_value
        return max(gap, 0.0)  # Rounding can dip below the optimum.

    def __reduce__(self) -> tuple[Any, ...]:
        return CocoFunction, (self.number, self.k, self.instance)


class Embedding(NamedTuple):
    """u = A(10x − 5), written around the optimum so that x* maps to u* without rounding."""

    directions: Floats
    best_x: Floats
    best_u: Floats
    scratch: Floats

    @classmethod
    def through(cls, best_u: Floats, directions: Floats) -> "Embedding":
        """Where no point of the cube maps to `best_u`, u shifts by the least that lets one."""
        offset = best_u / SIDE @ directions
        if np.abs(offset).max() > 0.5:
            offset = lsq_linear(directions, best_u / SIDE, (-0.5, 0.5), "bvls", tol=1e-14).x
        return cls(directions, np.clip(0.5 + offset, 0, 1), best_u, np.empty(len(offset)))

    @kernel
    def locate(self, x: Floats, u: Floats) -> None:
        for i in range(len(x)):
            self.scratch[i] = x[i] - self.best_x[i]
        for i in range(len(u)):
            u[i] = self.best_u[i] + SIDE * dot(self.directions[i], self.scratch)


@dataclass(frozen=True, eq=False)
class BBOBInstance(Frozen):
    """The mean reward is −(f − f_opt) / `scale`, so a typical point of the cube earns −1."""

    function: CocoFunction
    embedding: Embedding
    scale: float
    optimal_value: float = 0.0

    @property
    def A(self) -> Floats:
        return self.embedding.directions

    @property
    def optimal_action(self) -> Floats:
        return self.embedding.best_x

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        """The expected reward at x itself, which is not projected first."""
        point = checks.array("x", x, self.optimal_action.shape)
        return 0.0 - _gap(self.function, self.embedding, point) / self.scale


@dataclass(frozen=True, eq=False)
class BBOBCoordinatesInstance(BBOBInstance):
    @property
    def active(self) -> Ints:
        """The coordinates that matter, in ascending order."""
        active: Ints = self.A.argmax(axis=1)
        return active


def embedded(
    rng: np.random.Generator, function: CocoFunction, directions: Floats
) -> tuple[CocoFunction, Embedding, float]:
    """The fields of an instance. Its scale is the median gap at random points."""
    embedding = Embedding.through(np.array(function.bare.best_parameter()), directions)
    points = (rng.random(embedding.best_x.shape) for _ in range(_SCALE_SAMPLES))
    return function, embedding, float(np.median([_gap(function, embedding, x) for x in points]))


def _gap(function: CocoFunction, embedding: Embedding, x: Floats) -> float:
    u = np.empty(function.k)
    embedding.locate(x, u)
    return function.gap(u)
