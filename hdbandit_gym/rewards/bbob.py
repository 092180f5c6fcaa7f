"""COCO's BBOB functions (Hansen, Finck, Ros and Auger, 2009), hidden in the unit cube.

An action x lies in [0, 1]ᵈ. An `Embedding` maps it to a point u of ℝᵏ, at which COCO's function
is evaluated. COCO minimizes, so the reward is the negated gap to COCO's optimum.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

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
"""No more fit, as COCO seeds a 32-bit generator with 10,000 times an instance's number."""
LEAST_K = 2
"""In one dimension, COCO returns NaN."""
LARGEST_K = 40
"""This is the end of COCO's own range. Well past it, COCO crashes."""

_SIDE = 10.0  # of COCO's domain, [−5, 5]ᵏ
_SCALE_SAMPLES = 400  # the random points whose median gap is the unit of the reward


@dataclass(frozen=True)
class CocoFunction:
    """One of COCO's problems. Unlike COCO's own object, it can be pickled.

    Attributes
    ----------
    number : int
        Which of the 24 functions it is, counted from 1.
    k : int
        The number of its variables.
    instance : int
        COCO's number, counted from 1, of the way in which the function is shifted and turned.
    """

    number: int
    k: int
    instance: int

    @cached_property
    def bare(self) -> Any:
        """COCO's own object, which is built when it is first needed."""
        cocoex = checks.extra("cocoex", "coco")
        return cocoex.BareProblem("bbob", self.number, self.k, self.instance)

    @cached_property
    def best_value(self) -> float:
        """The function's minimum, which COCO calls f_opt."""
        return float(self.bare.best_value())

    def gap(self, u: Floats) -> float:
        """Return f(u) − f_opt, which is never negative.

        Parameters
        ----------
        u : ndarray of shape (k,)
            A point in COCO's coordinates.
        """
        gap: float = self.bare(u) - self.best_value
        return max(gap, 0.0)  # Rounding can dip below the optimum.

    def __reduce__(self) -> tuple[Any, ...]:
        return CocoFunction, (self.number, self.k, self.instance)


class Embedding(NamedTuple):
    """The map u = A(10x − 5) from the unit cube to COCO's coordinates.

    It is computed as u* + 10·A(x − x*), so that the best action maps to COCO's optimum without
    rounding.

    Attributes
    ----------
    directions : ndarray of shape (k, d)
        A, whose rows are orthonormal.
    best_x : ndarray of shape (d,)
        x*, the best action.
    best_u : ndarray of shape (k,)
        u*, the optimum of COCO's function.
    scratch : ndarray of shape (d,)
        Room for x − x*.
    """

    directions: Floats
    best_x: Floats
    best_u: Floats
    scratch: Floats

    @classmethod
    def reaching(cls, best_u: Floats, directions: Floats) -> "Embedding":
        """Build the embedding in which a point of the cube maps to COCO's optimum.

        Where A(10x − 5) reaches that optimum from no point of the cube, u is shifted by the
        shortest vector that lets it.

        Parameters
        ----------
        best_u : ndarray of shape (k,)
            The optimum of COCO's function.
        directions : ndarray of shape (k, d)
            A, whose rows are orthonormal.
        """
        target = best_u / _SIDE
        offset = target @ directions  # of the best action, from the cube's center
        if np.abs(offset).max() > 0.5:
            offset = lsq_linear(directions, target, bounds=(-0.5, 0.5), method="bvls", tol=1e-14).x
        return cls(
            directions=directions,
            best_x=np.clip(0.5 + offset, 0, 1),
            best_u=best_u,
            scratch=np.empty(len(offset)),
        )

    @kernel
    def apply(self, x: Floats, u: Floats) -> None:
        """Map an action to COCO's coordinates. It writes to `u` and to `scratch`.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The action.
        u : ndarray of shape (k,)
            Receives the result.
        """
        for i in range(len(x)):
            self.scratch[i] = x[i] - self.best_x[i]
        for i in range(len(u)):
            u[i] = self.best_u[i] + _SIDE * dot(self.directions[i], self.scratch)


@dataclass(frozen=True, eq=False)
class BBOBInstance(Frozen):
    """A BBOB function in k hidden directions. The mean reward is −(f − f_opt) / `scale`.

    Attributes
    ----------
    function : CocoFunction
        COCO's function f.
    embedding : Embedding
        The map from actions to the variables of f.
    scale : float
        The median of f − f_opt at random actions, so that a typical action earns −1.
    optimal_value : float
        The mean reward at COCO's optimum, which is 0.
    """

    function: CocoFunction
    embedding: Embedding
    scale: float
    optimal_value: float = 0.0

    @classmethod
    def of(cls, rng: np.random.Generator, function: CocoFunction, directions: Floats) -> Self:
        """Embed a function, and measure its scale.

        Parameters
        ----------
        rng : Generator
            The source of the actions at which the scale is measured.
        function : CocoFunction
            The function to hide.
        directions : ndarray of shape (k, d)
            The orthonormal directions along which it varies.
        """
        best_u = np.array(function.bare.best_parameter())
        embedding = Embedding.reaching(best_u, directions)
        gaps = []
        for _ in range(_SCALE_SAMPLES):
            x = rng.random(embedding.best_x.shape)
            gaps.append(_gap_at(function, embedding, x))
        return cls(function, embedding, scale=float(np.median(gaps)))

    @property
    def A(self) -> Floats:
        """The k × d matrix whose orthonormal rows are the directions that matter."""
        return self.embedding.directions

    @property
    def optimal_action(self) -> Floats:
        """A point of the cube that maps to COCO's optimum."""
        return self.embedding.best_x

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        """Return the expected reward at x itself, which is not projected onto the cube.

        Parameters
        ----------
        x : array_like of shape (d,)
            The point.
        t : int, default 0
            The round, which makes no difference.
        """
        point = checks.array("x", x, self.optimal_action.shape)
        regret = _gap_at(self.function, self.embedding, point) / self.scale
        return 0.0 - regret  # A plain minus would give −0.0 at the optimum.


@dataclass(frozen=True, eq=False)
class BBOBCoordinatesInstance(BBOBInstance):
    """A `BBOBInstance` whose directions are k of the coordinates."""

    @property
    def active(self) -> Ints:
        """The coordinates that matter, in ascending order."""
        active: Ints = self.A.argmax(axis=1)
        return active


def _gap_at(function: CocoFunction, embedding: Embedding, x: Floats) -> float:
    u = np.empty(function.k)
    embedding.apply(x, u)
    return function.gap(u)
