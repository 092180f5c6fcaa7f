"""The search space that a study's trials have revealed, laid out as one cube."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hdbandit_agents.auto.search.constants import FIRST_STEP
from hdbandit_agents.auto.search.layout import Box, Layout, Relabeling
from hdbandit_agents.optuna.knobs import NO_VALUE, Knob, NumericKnob, knob_for
from hdbandit_agents.optuna.ranges import are_on_one_scale
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.support.arrays import Floats

_LEAST_CELLS = 0.6  # The first probes of a knob on a coarse grid are so many of its steps wide.


class Space:
    """The parameters that can vary, side by side: first the numbers, and then the categories.

    Each group is sorted by name, so the order in which trials ask for them does not matter.

    Parameters
    ----------
    distributions : mapping
        The range to search, for each parameter by name.
    defaults : mapping
        The start of some parameters. The others start in the middle, or at their first choice.
    steps : mapping
        The size of some numbers' first probes, in their own units.

    Attributes
    ----------
    distributions : mapping
        As given.
    varying : dict
        Those of the distributions that hold more than one value. Only these have coordinates.
    start : dict
        The first value of every parameter.
    slices : dict of slice
        Which coordinates of a point belong to each parameter that varies.
    layout : Layout
        All of this, as the search takes it.
    """

    def __init__(
        self,
        distributions: Mapping[str, Any],
        defaults: Mapping[str, Any],
        steps: Mapping[str, float],
    ) -> None:
        self.distributions = distributions
        self.varying = {name: each for name, each in distributions.items() if not each.single()}
        self.start: dict[str, Any] = {}
        numbers: dict[str, NumericKnob] = {}
        categories: dict[str, Knob] = {}
        for name in sorted(distributions):
            knob = knob_for(distributions[name])
            self.start[name] = knob.nearest(defaults.get(name, NO_VALUE))
            if name not in self.varying:
                continue
            if isinstance(knob, NumericKnob):
                numbers[name] = knob
            else:
                categories[name] = knob
        self._knobs: dict[str, Knob] = {**numbers, **categories}

        self._start_point: list[float] = []
        first_steps = [
            _first_step(knob, self.start[name], steps.get(name)) for name, knob in numbers.items()
        ]
        if not numbers:  # A cube needs a coordinate, so it gets an idle one.
            self._start_point.append(0.5)
            first_steps.append(FIRST_STEP)

        self.slices: dict[str, slice] = {}
        for name, knob in self._knobs.items():
            offset = len(self._start_point)
            self.slices[name] = slice(offset, offset + knob.size)
            self._start_point += knob.encode(self.start[name])

        self.layout = Layout(
            numbers=Cube(len(first_steps)),
            default=np.array(self._start_point),
            steps=np.array(first_steps),
            nearest=self._nearest,
            categories=[self.slices[name] for name in categories],
        )

    def decode(self, point: Floats) -> dict[str, Any]:
        """Return the value of every parameter at a point. One that has not moved is its start.

        Parameters
        ----------
        point : ndarray
            A point of the search.
        """
        coordinates = point.tolist()
        params = self.start.copy()
        for name, where in self.slices.items():
            # Decoding the start's own coordinates might change its last digits.
            if coordinates[where] != self._start_point[where]:
                params[name] = self._knobs[name].decode(coordinates[where])
        return params

    def point(self, params: Mapping[str, Any]) -> Floats:
        """Return the point for some values. A parameter that they leave out is at its start.

        Parameters
        ----------
        params : mapping
            Values by name.
        """
        coordinates = self._start_point.copy()
        for name in params.keys() & self.slices.keys():
            knob = self._knobs[name]
            coordinates[self.slices[name]] = knob.encode(knob.nearest(params[name]))
        return np.array(coordinates)

    def _nearest(self, point: Floats) -> Floats:
        return self.point(self.decode(point))

    def box(self, trial: Any) -> Box:
        """Return all the points that a trial may stand for.

        A rounded value stands for its whole cell. A parameter that the trial did not ask for might
        have had any value.

        Parameters
        ----------
        trial : optuna.trial.FrozenTrial
            A finished trial.
        """
        size = len(self._start_point)
        low = [0.0] * size
        high = [1.0] * size
        params = trial.params
        for name, asked in trial.distributions.items():
            if name in self.slices:
                where = self.slices[name]
                low[where], high[where] = self._knobs[name].cell(params[name], asked)
        return Box(np.array(low), np.array(high))

    def relabeling(self, old: "Space") -> Relabeling:
        """Return the affine map that carries the points of an older space into this one.

        A parameter that is new, or whose old values do not carry over, is put at its start.

        Parameters
        ----------
        old : Space
            The space that was searched so far.
        """
        size = len(self._start_point)
        source = np.zeros(size, int)
        slopes = np.zeros(size)
        offsets = np.array(self._start_point)
        for name in self._knobs.keys() & old._knobs.keys():
            line = _slope_and_offset(old._knobs[name], self._knobs[name])
            if line is None:
                continue
            where = self.slices[name]
            slopes[where], offsets[where] = line
            source[where] = range(old.slices[name].start, old.slices[name].stop)
        return Relabeling(source, slopes, offsets)


def _first_step(knob: NumericKnob, start: Any, stated: float | None) -> float:
    if stated is not None:
        return knob.step_width(start, stated)
    cell = knob.step_width(start, knob.distribution.step or 0)
    return max(FIRST_STEP, _LEAST_CELLS * cell)


def _slope_and_offset(old: Knob, new: Knob) -> tuple[float, float] | None:
    """Return the line from a value's old coordinates to its new ones, or None if there is none."""
    if new.distribution == old.distribution:
        return 1.0, 0.0
    if not (isinstance(old, NumericKnob) and isinstance(new, NumericKnob)):
        return None
    if not are_on_one_scale(old.distribution, new.distribution):
        return None
    # The line passes through both ends of the old range.
    low = old.distribution.low
    high = old.distribution.high
    old_width = old.coordinate(high) - old.coordinate(low)
    new_width = new.coordinate(high) - new.coordinate(low)
    offset = new.coordinate(low) - old.coordinate(low) * new_width / old_width
    return new_width / old_width, offset
