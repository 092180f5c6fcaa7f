"""HDBandit-LowRank-v0."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Ball
from hdbandit_gym.envs.base import Common, SyntheticEnv
from hdbandit_gym.kernels.streams import orthonormal_rows
from hdbandit_gym.rewards.low_rank import SHAPES, LowRankInstance, draw_instance
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class LowRankEnv(SyntheticEnv):
    """Actions in the ball of radius 1 + ν, and a reward that depends on k hidden directions.

    Unless `A` or `reward` implies them, d is 20 and k is 2. A given `A` is replaced by the nearest
    matrix with orthonormal rows, which spans the same subspace.
    """

    instance: LowRankInstance

    def __init__(
        self,
        d: int | None = None,
        k: int | None = None,
        nu: float = 0.5,
        reward: str = "bump",
        noise_std: float = 0.1,
        A: ArrayLike | None = None,
        **common: Unpack[Common],
    ) -> None:
        self.reward_name = checks.choice("reward", reward, SHAPES)
        self._directions = None if A is None else _orthonormalized(A)
        if self._directions is not None:
            k = checks.implied("k", k, self._directions.shape[0], "A")
            d = checks.implied("d", d, self._directions.shape[1], "A")
        if reward == "branin":
            k = checks.implied("k", k, 2, "reward='branin'")
        ball = Ball(20 if d is None else d, 1 + checks.real("nu", nu, above=0, at_most=1e6))
        self._k = checks.integer("k", min(2, ball.d) if k is None else k, high=ball.d)
        checks.size(f"k={self._k} with d={ball.d}", self._k * ball.d, "lower either")
        facts = {"structure": "low_rank", "k": self._k, "alpha": 1.0, "noise_std": noise_std}
        super().__init__(ball, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> LowRankInstance:
        directions = self._directions
        if directions is None:
            directions = orthonormal_rows(rng, self._k, self.problem.d)
        return draw_instance(rng, self.reward_name, directions)


def _orthonormalized(given: ArrayLike) -> Floats:
    matrix = checks.array("A", given, (None, None))
    if (rank := np.linalg.matrix_rank(matrix)) < len(matrix):
        raise ValueError(f"A must have full row rank, got shape {matrix.shape} and rank {rank}")
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return np.array(left @ right)
