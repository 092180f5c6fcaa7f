"""HDBandit-Wheel-v0: the wheel of Riquelme, Tucker and Snoek (2018), where greedy play fails."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Arms
from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.contextual.base import ContextInstance, ContextualBanditEnv
from hdbandit_gym.envs.contextual.round import ComingRound
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import fill
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

SAFE, USUAL, PRIZE = 1.2, 1.0, 50.0
NOISE_STD, PRIZE_STD = 0.05, 0.01


class Wheel(NamedTuple):
    delta: float

    @kernel
    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        radius, angle = math.sqrt(coming.stream.uniform()), 2 * math.pi * coming.stream.uniform()
        coming.context[0, 0], coming.context[0, 1] = (
            radius * math.cos(angle),
            radius * math.sin(angle),
        )
        self.score(coming.context[0], coming.means)

    @kernel
    def score(self, x: Floats, means: Floats) -> None:
        fill(means, USUAL)
        means[0] = SAFE
        if math.hypot(x[0], x[1]) > self.delta:
            means[1 + 2 * int(x[0] < 0) + int(x[1] < 0)] = PRIZE

    @kernel
    def pay(self, mean: float, stream: Stream) -> float:
        return mean + (PRIZE_STD if mean == PRIZE else NOISE_STD) * stream.normal()


@dataclass(frozen=True, eq=False)
class WheelInstance(ContextInstance):
    delta: float

    def mean_rewards(self, context: ArrayLike) -> Floats:
        """Each arm's."""
        Wheel(self.delta).score(checks.array("context", context, (2,)), means := np.empty(5))
        return means


class WheelEnv(ContextualBanditEnv):
    """The context is uniform in the unit disc. Beyond the radius `delta`, one arm pays 50."""

    default_horizon: int = 2000

    def __init__(self, delta: float = 0.95, **common: Unpack[Common]) -> None:
        self._wheel = Wheel(checks.real("delta", delta, at_least=0, below=1))
        facts = {"context_shape": (2,), "context_range": (-1, 1), "noise_std": NOISE_STD}
        super().__init__(Arms(5), facts, self._wheel, 0, self.default_horizon, **common)

    def draw_instance(self, rng: np.random.Generator) -> WheelInstance:
        return WheelInstance(self._wheel.delta)
