"""HDBandit-Contextual-v0 as an agent would see it in other units. Regret keeps the plain ones."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.envs.contextual.linear import ContextualEnv
from hdbandit_gym.envs.contextual.round import ComingRound, ContextSource
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

UNITS = {  # the least and the largest unit of a feature, the rewards', and the offset in units
    "plain": (1, 1, 1, 0),
    "tiny": (1e-60, 1e-60, 1e-60, 0),
    "uneven": (1e-9, 1e9, 1e6, 0),
    "offset": (1e-3, 1e3, 1, 1000),
    "costs": (1, 1, 1e-3, -1000),
}


class Converted(NamedTuple):
    plain: ContextSource
    feature_units: Floats
    reward_unit: float
    offset: float

    @kernel
    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        self.plain.draw(weights, coming, t)
        for i in range(len(coming.context)):
            for j in range(len(self.feature_units)):
                coming.context[i, j] = (coming.context[i, j] + self.offset) * self.feature_units[j]

    @kernel
    def pay(self, mean: float, stream: Stream) -> float:
        return (self.plain.pay(mean, stream) + self.offset) * self.reward_unit


class ContextualInUnits(ContextualEnv):
    def __init__(self, units: str = "plain", **arguments: Any) -> None:
        super().__init__(**arguments)
        least, largest, unit, offset = map(float, UNITS[units])
        problem = self.problem
        source = Converted(self.rules.source, np.geomspace(least, largest, problem.d), unit, offset)
        self.rules = self.rules._replace(source=source)
        limits = problem.reward_range and (offset * unit, (1 + offset) * unit)
        self.problem = replace(
            problem,
            noise_std=unit * (problem.noise_std or 0),
            reward_range=limits,
            context_range=None,
        )
        self.observer = replace(self.observer, problem=self.problem)
        self.observation_space = self.observer.space()
