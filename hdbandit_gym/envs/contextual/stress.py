"""HDBandit-Contextual-v0 in other units, to test that no scale or offset harms an agent."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.envs.contextual.linear import ContextualEnv
from hdbandit_gym.envs.contextual.round import ComingRound, ContextSource
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class Conversion(NamedTuple):
    """A change of units, in which a plain value v becomes (v + `offset`) · its unit.

    Attributes
    ----------
    first_feature_unit, last_feature_unit : float
        The units of the first and the last feature. Those between form a geometric sequence.
    reward_unit : float
        The unit of the rewards.
    offset : float
        What is added to every feature and reward first.
    """

    first_feature_unit: float = 1.0
    last_feature_unit: float = 1.0
    reward_unit: float = 1.0
    offset: float = 0.0


UNITS = {
    "plain": Conversion(),
    "tiny": Conversion(first_feature_unit=1e-60, last_feature_unit=1e-60, reward_unit=1e-60),
    "uneven": Conversion(first_feature_unit=1e-9, last_feature_unit=1e9, reward_unit=1e6),
    "offset": Conversion(first_feature_unit=1e-3, last_feature_unit=1e3, offset=1000.0),
    "costs": Conversion(reward_unit=1e-3, offset=-1000.0),
}


class ContextualInUnits(ContextualEnv):
    """A `ContextualEnv` whose features and rewards an agent sees in other units.

    Regret stays in the plain units, so that it can be compared across them.

    Parameters
    ----------
    units : {"plain", "tiny", "uneven", "offset", "costs"}, default "plain"
        The name of a conversion in `UNITS`.
    **arguments
        The arguments of `ContextualEnv`.
    """

    def __init__(self, units: str = "plain", **arguments: Any) -> None:
        super().__init__(**arguments)
        conversion = UNITS[units]
        feature_units = np.geomspace(
            conversion.first_feature_unit, conversion.last_feature_unit, self.problem.d
        )
        source = ConvertedSource(
            plain=self.rules.source,
            feature_units=feature_units,
            reward_unit=conversion.reward_unit,
            offset=conversion.offset,
        )
        self.rules = self.rules._replace(source=source)
        self._restate_problem(conversion)

    def _restate_problem(self, conversion: Conversion) -> None:
        """Put what an agent is told into the new units too."""
        unit = conversion.reward_unit
        reward_range = None
        if self.problem.reward_range is not None:  # The plain one is then from 0 to 1.
            reward_range = (conversion.offset * unit, (1 + conversion.offset) * unit)
        self.problem = replace(
            self.problem,
            noise_std=unit * (self.problem.noise_std or 0),
            reward_range=reward_range,
            context_range=None,
        )
        self.observer = replace(self.observer, problem=self.problem)
        self.observation_space = self.observer.space()


class ConvertedSource(NamedTuple):
    """A `ContextSource` that converts another's contexts and rewards, and not its means.

    Attributes
    ----------
    plain : ContextSource
        The source in the plain units.
    feature_units : ndarray of shape (d,)
        The factor of each feature.
    reward_unit : float
        The factor of the rewards.
    offset : float
        What is added to every feature and reward first.
    """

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
