"""The laws of the features in the papers on sparse contextual bandits."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.envs.contextual.round import ComingRound
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_rows, assign, fill, norm, scale
from hdbandit_gym.support.arrays import Floats

LAWS = ("gaussian", "uniform", "elliptical")
_UNIFORM, _ELLIPTICAL = LAWS.index("uniform"), LAWS.index("elliptical")
_HARD_ARMS = np.array(
    [[[1, 0, 0], [0, 1, 0], [0.9, 0.5, 0]], [[0, 1, 0], [0, 0, 1], [0, 0.5, 0.9]]]
)


class Features(NamedTuple):
    law: int  # an index into LAWS
    between_arms: float  # the correlations of the underlying Gaussians
    between_neighbors: float
    factors: Floats  # an elliptical law's, with a row for each of its dimensions
    max_norm: float
    hard: bool

    @classmethod
    def of(
        cls,
        law: str,
        d: int,
        correlations: tuple[float, float],
        max_norm: float,
        hard: bool,
        rng: np.random.Generator,
    ) -> "Features":
        if law == "uniform":  # These give the uniform variables the correlations asked for.
            arms, neighbors = (2 * math.sin(math.pi * each / 6) for each in correlations)
            correlations = arms, neighbors
        factors = rng.random((max(d // 2, 1) if law == "elliptical" else 0, d))
        return cls(LAWS.index(law), *correlations, factors, max_norm, hard)

    @long_kernel
    def draw(self, coming: ComingRound) -> None:
        if self.law == _ELLIPTICAL:
            self._elliptical(coming)
        else:
            self._gaussian(coming)
        for arm in range(len(coming.context)):
            x = coming.context[arm]
            if self.law == _UNIFORM:
                for j in range(len(x)):
                    x[j] = math.erf(x[j] / math.sqrt(2))
            if self.max_norm < math.inf:
                scale(x, min(1.0, self.max_norm / norm(x)))
        if self.hard:
            arms = _HARD_ARMS[int(coming.stream.uniform() >= 0.3)]
            for arm in range(3):
                assign(coming.context[arm, :3], arms[arm])

    @kernel
    def _gaussian(self, coming: ComingRound) -> None:
        common, own = coming.scratch, math.sqrt(1 - self.between_arms)
        for j in range(len(common)):
            common[j] = math.sqrt(self.between_arms) * coming.stream.normal()
        memory, fresh = self.between_neighbors, math.sqrt(1 - self.between_neighbors**2)
        for arm in range(len(coming.context)):
            x = coming.context[arm]
            for j in range(len(x)):
                x[j] = common[j] + own * coming.stream.normal()
            for j in range(1, len(x) if memory else 0):
                x[j] = memory * x[j - 1] + fresh * x[j]

    @kernel
    def _elliptical(self, coming: ComingRound) -> None:
        direction = coming.scratch[: len(self.factors)]
        for arm in range(len(coming.context)):
            x = coming.context[arm]
            for j in range(len(direction)):
                direction[j] = coming.stream.normal()
            scale(direction, coming.stream.normal() / norm(direction))
            fill(x, 0.0)
            add_rows(x, direction, self.factors)
