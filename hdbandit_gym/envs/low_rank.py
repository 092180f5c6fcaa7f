"""HDBandit-LowRank-v0."""

from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Ball
from hdbandit_gym.envs.base import Common, SyntheticEnv, refuse_resampling
from hdbandit_gym.envs.round import Guard
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.generators import Generators
from hdbandit_gym.kernels.streams import Normals, orthonormal_rows
from hdbandit_gym.rewards.low_rank import (
    BROADCASTING,
    SHAPES,
    LowRank,
    LowRankInstance,
    draw_shape,
    placed,
)
from hdbandit_gym.rewards.own import Function, own_reward
from hdbandit_gym.support.arrays import Floats


class LowRankEnv(SyntheticEnv):
    """Actions in the ball of radius 1 + ν, and a reward that depends on k hidden directions.

    `reward` may be your own function of those, or "module:name", with its maximizer as `best`.
    Unless `A` or `reward` implies them, d is 20 and k is 2. A given `A` is replaced by the nearest
    matrix with orthonormal rows, which spans the same subspace.
    """

    instance: LowRankInstance

    def __init__(
        self,
        d: int | None = None,
        k: int | None = None,
        nu: float = 0.5,
        reward: str | Function = "bump",
        noise_std: float = 0.1,
        A: ArrayLike | None = None,
        best: ArrayLike | None = None,
        **common: Unpack[Common],
    ) -> None:
        radius = 1 + checks.real("nu", nu, above=0, at_most=1e6)
        self._directions = None if A is None else _orthonormalized(A)
        if self._directions is not None:
            k = checks.implied("k", k, self._directions.shape[0], "A")
            d = checks.implied("d", d, self._directions.shape[1], "A")
        self._own = own = own_reward(reward, best, k, partial(Ball, radius=radius))
        if own:
            k = len(own.best)
            self.guard = Guard.of(f"best={own.best.tolist()}", own.slack)
        else:
            self._name = checks.choice("reward", reward, SHAPES)
        if reward == "branin":
            k = checks.implied("k", k, 2, "reward='branin'")
            if A is not None:
                refuse_resampling(common, "reward='branin' and A")
        ball = Ball(20 if d is None else d, radius)
        self._k = checks.integer("k", min(2, ball.d) if k is None else k, high=ball.d)
        checks.size(f"k={self._k} with d={ball.d}", self._k * ball.d, "lower either")
        facts = {"structure": "low_rank", "k": self._k, "alpha": 1.0, "noise_std": noise_std}
        super().__init__(ball, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> LowRankInstance:
        directions, own = self._draw_directions(rng), self._own
        shape, best = (own.shape, own.best) if own else draw_shape(rng, self._name, self._k)
        return placed(shape, best, directions)

    def draw_rewards(self, rngs: Generators) -> Any:
        if self._own or self._name not in BROADCASTING:
            return super().draw_rewards(rngs)
        directions = self._draw_directions(rngs)
        return LowRank(draw_shape(rngs, self._name, self._k)[0], directions, 1.0, np.empty(self._k))

    def _draw_directions(self, rng: Normals) -> Floats:
        given = self._directions
        return orthonormal_rows(rng, self._k, self.problem.d) if given is None else given


def _orthonormalized(given: ArrayLike) -> Floats:
    matrix = checks.array("A", given, (None, None))
    if (rank := np.linalg.matrix_rank(matrix)) < len(matrix):
        raise ValueError(f"A must have full row rank, got shape {matrix.shape} and rank {rank}")
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return np.array(left @ right)
