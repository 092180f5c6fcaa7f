"""How a parameter of a study lies in the unit cube.

A *knob* converts between the values of one parameter and its coordinates of the search's cube.
"""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, Protocol

from optuna.distributions import CategoricalDistribution, IntDistribution

Bounds = tuple[list[float], list[float]]
"""The lowest and the highest value of each of a knob's coordinates."""
NO_VALUE = ...
"""Stands for a value that was not given. None will not do, as it may be one of a knob's choices."""

_LEAST_LOG_RANGE = 1e-9  # The logarithms of ends that are relatively closer may not differ.


class Knob(Protocol):
    """What numbers and categories have in common.

    Attributes
    ----------
    distribution : optuna.distributions.BaseDistribution
        The range that is searched.
    size : int
        How many coordinates of the cube the knob takes.
    """

    distribution: Any
    size: int

    def encode(self, value: Any) -> list[float]:
        """Return the coordinates of a value.

        Parameters
        ----------
        value : object
            A value that the distribution allows.
        """

    def decode(self, point: Sequence[float]) -> Any:
        """Return the allowed value that is nearest to some coordinates.

        Parameters
        ----------
        point : sequence of float
            This knob's coordinates alone.
        """

    def cell(self, value: Any, asked: Any) -> Bounds:
        """Return the bounds of all the proposals that a trial would have turned into a value.

        Parameters
        ----------
        value : object
            What the trial played.
        asked : optuna.distributions.BaseDistribution
            The range that the trial asked for, which may differ from the one that is searched.
        """

    def nearest(self, value: Any) -> Any:
        """Return the allowed value that is nearest to any other.

        Parameters
        ----------
        value : object
            Anything. What has no nearest value, such as `NO_VALUE`, stands for the middle of a
            number's range, or for the first choice.
        """


class NumericKnob:
    """A `Knob` of one coordinate, which is linear in the value or in its logarithm.

    If the values lie on a grid, each has a cell that reaches half a step to either side.

    Parameters
    ----------
    distribution : FloatDistribution or IntDistribution
        The range that is searched.
    """

    size = 1

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        low = distribution.low
        high = distribution.high
        step = distribution.step or 0
        self._is_integer = isinstance(distribution, IntDistribution)
        self._is_log = distribution.log and high > low * (1 + _LEAST_LOG_RANGE)
        scaled_low = self._scaled(low, -step / 2)
        scaled_high = self._scaled(high, step / 2)
        self._scaled_middle = (scaled_low + scaled_high) / 2
        self._scaled_width = (scaled_high - scaled_low) or 1.0

    def coordinate(self, value: Any, shift: float = 0.0) -> float:
        """Return where `value + shift` lies, from 0 at the range's low end to 1 at its high end.

        Parameters
        ----------
        value : int or float
            A value of the parameter.
        shift : float, default 0
            Added to the value, without rounding a large integer to a float first.
        """
        return 0.5 + (self._scaled(value, shift) - self._scaled_middle) / self._scaled_width

    def step_width(self, value: Any, step: float) -> float:
        """Return how far a step moves the coordinate. On a log scale that depends on the value.

        Parameters
        ----------
        value : int or float
            Where the step begins.
        step : float
            Its size, in the parameter's own units. NaN gives NaN.
        """
        return self.coordinate(value, step) - self.coordinate(value)

    def encode(self, value: Any) -> list[float]:
        return [self.coordinate(value)]

    def decode(self, point: Sequence[float]) -> Any:
        coordinate = point[0]
        low = self.distribution.low
        if not 0 < coordinate < 1:
            return low if coordinate <= 0 else self.distribution.high
        # This undoes `coordinate`, and then `_scaled`.
        scaled = self._scaled_middle + (coordinate - 0.5) * self._scaled_width
        if self._is_log:
            return self.nearest(math.exp(scaled))
        if self._is_integer:
            return self.nearest(low + round(2 * scaled))
        return self.nearest(low + scaled + scaled)  # 2 * scaled may overflow.

    def cell(self, value: Any, asked: Any) -> Bounds:
        # Without a grid, the cell still covers the rounding of the stored value.
        reach = max((asked.step or 0) / 2, math.ulp(value))
        value = self._clipped(value)
        # All that lies beyond an end of the trial's range was clipped to that end.
        low = 0.0 if value - reach <= asked.low else self.coordinate(value, -reach)
        high = 1.0 if value + reach >= asked.high else self.coordinate(value, reach)
        return [low], [high]

    def nearest(self, value: Any) -> Any:
        if not isinstance(value, Real) or math.isnan(value):
            return self.decode([0.5])
        low = self.distribution.low
        step = self.distribution.step
        value = self._clipped(value)
        if step:
            steps_from_low = round((value - low) / step)
            value = self._clipped(low + step * steps_from_low)
        return int(value) if self._is_integer else float(value)

    def _scaled(self, value: Any, shift: float) -> float:
        """Return the logarithm of `value + shift`, or else half its distance from the low end."""
        if self._is_log:
            return math.log(value + shift)
        low = self.distribution.low
        if isinstance(low, int):
            return float((value - low) / 2) + shift / 2  # Subtracted first, integers stay exact.
        return float(value / 2 - low / 2) + shift / 2  # Halved first, floats stay finite.

    def _clipped(self, value: Any) -> Any:
        return min(max(value, self.distribution.low), self.distribution.high)


class CategoricalKnob:
    """A `Knob` with a coordinate for each choice, which is 1 for the one chosen and otherwise 0.

    So the order of the choices means nothing.

    Parameters
    ----------
    distribution : CategoricalDistribution
        The choices.
    """

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution
        self.size = len(distribution.choices)

    def encode(self, value: Any) -> list[float]:
        choice = int(self.distribution.to_internal_repr(value))
        point = [0.0] * self.size
        point[choice] = 1.0
        return point

    def decode(self, point: Sequence[float]) -> Any:
        return self.distribution.choices[point.index(max(point))]

    def cell(self, value: Any, asked: Any) -> Bounds:
        point = self.encode(value)
        return point, point

    def nearest(self, value: Any) -> Any:
        if not allows(self.distribution, value):
            return self.distribution.choices[0]
        return self.decode(self.encode(value))  # the choice itself, and not one that equals it


def knob_for(distribution: Any) -> Knob:
    """Return the knob for a parameter.

    Parameters
    ----------
    distribution : optuna.distributions.BaseDistribution
        The parameter's range.
    """
    if isinstance(distribution, CategoricalDistribution):
        return CategoricalKnob(distribution)
    return NumericKnob(distribution)


def allows(distribution: Any, value: Any) -> bool:
    """Return whether a parameter can take a value.

    Parameters
    ----------
    distribution : optuna.distributions.BaseDistribution
        The parameter's range.
    value : object
        Anything. Text is no number here, though Optuna would convert it.
    """
    is_numeric = not isinstance(distribution, CategoricalDistribution)
    if is_numeric and not isinstance(value, Real):
        return False
    try:
        return bool(distribution._contains(distribution.to_internal_repr(value)))
    except ValueError:
        return False
