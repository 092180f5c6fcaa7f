"""How a parameter of a study lies in the unit cube."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

from optuna.distributions import CategoricalDistribution, IntDistribution

WIDEST_CELL = 0.15
"""The most room that one step of a grid takes. Coarser grids are squeezed into the middle of their
coordinate, so that a local search soon reaches the next step."""
HEAD_START = 0.03
"""By how much the score of a category exceeds the others', where it is the one chosen."""


class Number:
    """One coordinate, linear in the value or its logarithm. Each step of a grid has a cell."""

    size = 1

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        self._scale = math.log if distribution.log else float
        margin = (distribution.step or 0) / 2
        low, high = self._scale(distribution.low - margin), self._scale(distribution.high + margin)
        self._middle, self._half = low / 2 + high / 2, high / 2 - low / 2
        if distribution.step:
            cells = (distribution.high - distribution.low) / distribution.step + 1
            self._half /= min(1, cells * WIDEST_CELL)

    def encode(self, value: Any) -> list[float]:
        """What is not a number stands for the middle."""
        if not isinstance(value, Real) or math.isnan(value):
            value = self.decode([0.5])
        return [0.5 + (self._scale(self._within(value)) - self._middle) / self._half / 2]

    def decode(self, point: Sequence[float]) -> Any:
        if not 0 < point[0] < 1:
            return self.distribution.low if point[0] <= 0 else self.distribution.high
        scaled = self._middle + (2 * point[0] - 1) * self._half
        return self.nearest(math.exp(scaled) if self.distribution.log else scaled)

    def nearest(self, value: Any) -> Any:
        low, step, value = self.distribution.low, self.distribution.step, self._within(value)
        if step:
            value = self._within(low + step * round((value - low) / step))
        return int(value) if isinstance(self.distribution, IntDistribution) else float(value)

    def _within(self, value: Any) -> Any:
        return min(max(value, self.distribution.low), self.distribution.high)


class Category:
    """A score for each choice, and the highest wins. So the choices have no order."""

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        self.size = len(distribution.choices)

    def encode(self, value: Any) -> list[float]:
        """What is not a choice leaves them all level."""
        if not allows(self.distribution, value):
            return [0.5] * self.size
        chosen = self.distribution.to_internal_repr(value)
        return [0.5 + HEAD_START * ((i == chosen) - 0.5) for i in range(self.size)]

    def decode(self, point: Sequence[float]) -> Any:
        return self.distribution.choices[max(range(self.size), key=point.__getitem__)]

    def nearest(self, value: Any) -> Any:
        return self.decode(self.encode(value))


Knob = Number | Category


def knob(distribution: Any) -> Knob:
    categorical = isinstance(distribution, CategoricalDistribution)
    return Category(distribution) if categorical else Number(distribution)


def allows(distribution: Any, value: Any) -> bool:
    if not isinstance(distribution, CategoricalDistribution) and not isinstance(value, Real):
        return False
    try:
        return bool(distribution._contains(distribution.to_internal_repr(value)))
    except ValueError:
        return False
