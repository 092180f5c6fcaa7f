"""Rewards on [0, 1]ᵈ that depend on k hidden coordinates. Each lies in [0, 1] and reaches 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.rewards import shapes
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.support.arrays import Floats, Ints


class FewVariables(NamedTuple):
    shape: shapes.Shape
    active: Ints
    scratch: Floats

    @kernel
    def mean(self, x: Floats, t: int) -> float:
        for i in range(len(self.active)):
            self.scratch[i] = x[self.active[i]]
        return self.shape.value(self.scratch)

    @kernel
    def best(self, t: int) -> float:
        return 1.0


@dataclass(frozen=True, eq=False)
class FewVarsInstance(Instance):
    active: Ints
    """The coordinates that matter, in ascending order."""


class Family(NamedTuple):
    """A named reward: how to draw a shape and its maximizer, and what it fixes of k and α."""

    draw: Callable[[np.random.Generator, int, float], tuple[shapes.Shape, Floats]]
    k: int | None = None
    alpha: float | None = 1.0


def draw_instance(
    rng: np.random.Generator, family: Family, d: int, k: int, alpha: float
) -> FewVarsInstance:
    # The shape comes first, so that a seed gives the same shape in every dimension.
    shape, optimum = family.draw(rng, k, alpha)
    active = np.sort(rng.choice(d, k, replace=False))
    optimal_action = np.full(d, 0.5)
    optimal_action[active] = optimum
    return FewVarsInstance(FewVariables(shape, active, np.empty(k)), optimal_action, 1.0, active)


def _cone(rng: np.random.Generator, k: int, alpha: float) -> tuple[shapes.Shape, Floats]:
    center = rng.uniform(0.2, 0.8, k)
    return shapes.Cone(center, alpha), center


def _bumps(rng: np.random.Generator, k: int, alpha: float) -> tuple[shapes.Shape, Floats]:
    heights, widths = np.array([1.0, 0.8, 0.7]), np.array([0.045, 0.08, 0.08])
    while True:
        centers = rng.uniform(0.2, 0.8, (3, k))
        if min(math.dist(*pair) for pair in combinations(centers, 2)) >= (0.35 if k > 1 else 0.2):
            return shapes.Gaussians(centers, heights, widths, summed=False), centers[0]


def _shifted(shape: Callable[[Floats], shapes.Shape]) -> Family:
    def draw(rng: np.random.Generator, k: int, alpha: float) -> tuple[shapes.Shape, Floats]:
        center = rng.uniform(0.2, 0.8, k)
        return shape(center), center

    return Family(draw)


def _fixed(shape: shapes.Shape, optimum: Floats, alpha: float = 1.0) -> Family:
    return Family(lambda *_: (shape, optimum), len(optimum), alpha)


FAMILIES = {
    "cone": Family(_cone, alpha=None),
    "bumps": Family(_bumps),
    "interaction": _shifted(shapes.Interaction),
    "branin": _fixed(shapes.Branin(0.0), shapes.Branin(0.0).optimum),
    "hartmann6": _fixed(shapes.Hartmann6(), shapes.Hartmann6().optimum),
    "levy": _shifted(shapes.Levy),
    "ackley": _shifted(shapes.Ackley),
    "garland": _fixed(shapes.Garland(), np.array([shapes.Garland().cusp]), alpha=0.5),
}
