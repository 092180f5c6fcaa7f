"""How a parameter of a study lies in the unit cube."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

from optuna.distributions import CategoricalDistribution, IntDistribution

Bounds = tuple[list[float], list[float]]


class Number:
    """One coordinate, linear in the value or its logarithm. Each step of a grid has a cell."""

    size = 1

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        low, high, step = distribution.low, distribution.high, distribution.step or 0
        self._log = distribution.log and high > low * (1 + 1e-9)
        first, last = self._scale(low, -step / 2), self._scale(high, step / 2)
        self._middle, self._width = (first + last) / 2, last - first or 1.0

    def place(self, value: Any, shift: float = 0.0) -> float:
        return 0.5 + (self._scale(value, shift) - self._middle) / self._width

    def encode(self, value: Any) -> list[float]:
        return [self.place(value)]

    def cell(self, value: Any, asked: Any) -> Bounds:
        """All the proposals that end as this value, in a trial that `asked` for that range."""
        value, half = self._within(value), max((asked.step or 0) / 2, math.ulp(value))  # as stored
        low = 0.0 if value - half <= asked.low else self.place(value, -half)
        return [low], [1.0 if value + half >= asked.high else self.place(value, half)]

    def decode(self, point: Sequence[float]) -> Any:
        low, high = self.distribution.low, self.distribution.high
        if not 0 < point[0] < 1:
            return low if point[0] <= 0 else high
        scaled = self._middle + (point[0] - 0.5) * self._width
        if self._log:
            return self.nearest(math.exp(scaled))
        whole = isinstance(self.distribution, IntDistribution)
        return self.nearest(low + round(2 * scaled) if whole else low + scaled + scaled)

    def nearest(self, value: Any) -> Any:
        """What is not a number stands for the middle."""
        if not isinstance(value, Real) or math.isnan(value):
            return self.decode([0.5])
        low, step, value = self.distribution.low, self.distribution.step, self._within(value)
        if step:
            value = self._within(low + step * round((value - low) / step))
        return int(value) if isinstance(self.distribution, IntDistribution) else float(value)

    def _scale(self, value: Any, shift: float) -> float:
        """Large integers are subtracted first, to stay exact, and floats halved, to stay finite."""
        low = self.distribution.low
        if self._log:
            return math.log(value + shift)
        return float((value - low) / 2 if isinstance(low, int) else value / 2 - low / 2) + shift / 2

    def _within(self, value: Any) -> Any:
        return min(max(value, self.distribution.low), self.distribution.high)


class Category:
    """A coordinate for each choice, which is 1 for the one chosen. So they have no order."""

    def __init__(self, distribution: Any) -> None:
        self.distribution, self.size = distribution, len(distribution.choices)

    def encode(self, value: Any) -> list[float]:
        point = [0.0] * self.size
        point[int(self.distribution.to_internal_repr(value))] = 1.0
        return point

    def cell(self, value: Any, asked: Any) -> Bounds:
        point = self.encode(value)
        return point, point

    def decode(self, point: Sequence[float]) -> Any:
        return self.distribution.choices[point.index(max(point))]

    def nearest(self, value: Any) -> Any:
        """What is not a choice stands for the first."""
        return self.decode(self.encode(value) if allows(self.distribution, value) else [1.0])


def knob(distribution: Any) -> Number | Category:
    categorical = isinstance(distribution, CategoricalDistribution)
    return Category(distribution) if categorical else Number(distribution)


def allows(distribution: Any, value: Any) -> bool:
    if not isinstance(distribution, CategoricalDistribution) and not isinstance(value, Real):
        return False
    try:
        return bool(distribution._contains(distribution.to_internal_repr(value)))
    except ValueError:
        return False
