"""The search space that a study's trials have revealed."""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution

from hdbandit_agents.auto.search.points import Box, Layout, Relabeling
from hdbandit_agents.optuna.knobs import Number, knob
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.support.arrays import Floats

SETTLED = 3
"""A range has settled when this many trials in a row ask for it, times its changes squared."""


class Range:
    """Where to search for one parameter, given what the trials have asked for.

    A user's edit changes a range for good, and one that depends on other parameters changes all
    the time. So this widens at once, and narrows only when a new range has settled.
    """

    def __init__(self, asked: Any) -> None:
        self.searched = self._latest = asked
        self.changes = self._repeats = 0

    def note(self, asked: Any) -> None:
        if asked != self._latest:
            self.searched, self._latest = _hull(self.searched, asked), asked
            self.changes, self._repeats = self.changes + 1, 0
        self._repeats += 1
        if self._repeats == SETTLED * self.changes**2:
            self.searched = asked


def only(value: Any, asked: Any) -> Any:
    if isinstance(asked, CategoricalDistribution):
        return CategoricalDistribution([value])
    return type(asked)(value, value, log=asked.log)


def _hull(old: Any, new: Any) -> Any:
    if not _alike(old, new):
        return new
    return type(new)(min(old.low, new.low), max(old.high, new.high), log=new.log)


def _alike(old: Any, new: Any) -> bool:
    numeric = not isinstance(new, CategoricalDistribution)
    return numeric and type(old) is type(new) and old.log == new.log


class Space:
    """The parameters that can vary, side by side: the numbers, and then the categories."""

    def __init__(
        self,
        distributions: Mapping[str, Any],
        defaults: Mapping[str, Any],
        steps: Mapping[str, float],
    ) -> None:
        self.distributions = distributions
        knobs = {name: knob(each) for name, each in sorted(distributions.items())}
        self.start = {name: each.nearest(defaults.get(name, ...)) for name, each in knobs.items()}
        self.varying = {name: each for name, each in distributions.items() if not each.single()}
        numbers = {n: k for n, k in knobs.items() if isinstance(k, Number) and n in self.varying}
        categories = {n: k for n, k in knobs.items() if n not in numbers and n in self.varying}
        self._knobs = numbers | categories
        first = 0 if numbers else 1  # A cube needs a coordinate, even if no number can vary.
        ends = list(accumulate((each.size for each in self._knobs.values()), initial=first))
        self.slices = dict(zip(self._knobs, map(slice, ends, ends[1:]), strict=True))
        self._origin = [0.5] * first
        for name, each in self._knobs.items():
            self._origin += each.encode(self.start[name])
        sizes = [
            each.place(self.start[name], steps.get(name, math.nan)) - each.place(self.start[name])
            for name, each in numbers.items()
        ] or [math.nan]
        choices = [each.size for each in categories.values()]
        self.layout = Layout(Cube(len(sizes)), np.array(self._origin), np.array(sizes), choices)

    def decode(self, point: Floats) -> dict[str, Any]:
        """A knob that has not moved is at its start exactly."""
        at = point.tolist()
        return self.start | {
            name: self._knobs[name].decode(at[where])
            for name, where in self.slices.items()
            if at[where] != self._origin[where]
        }

    def box(self, trial: Any) -> Box:
        """A parameter that the trial did not ask for might have had any value."""
        low, high, params = [0.0] * len(self._origin), [1.0] * len(self._origin), trial.params
        for name, asked in trial.distributions.items():
            if where := self.slices.get(name):
                low[where], high[where] = self._knobs[name].cell(params[name], asked)
        return Box(np.array(low), np.array(high))

    def relabeling(self, old: "Space") -> Relabeling:
        """How the points of an older space lie in this one. New knobs are at their start."""
        source, slopes = np.zeros(len(self._origin), int), np.zeros(len(self._origin))
        offsets = np.array(self._origin)
        for name in self._knobs.keys() & old._knobs.keys():
            new, was, where = self._knobs[name], old._knobs[name], self.slices[name]
            if new.distribution == was.distribution:
                slopes[where], offsets[where] = 1, 0
            elif (
                isinstance(new, Number)
                and isinstance(was, Number)
                and _alike(was.distribution, new.distribution)
            ):
                ends = was.distribution.low, was.distribution.high
                (a, b), (x, y) = ([each.place(end) for end in ends] for each in (new, was))
                slopes[where], offsets[where] = (b - a) / (y - x), a - x * (b - a) / (y - x)
            else:
                continue
            source[where] = range(old.slices[name].start, old.slices[name].stop)
        return Relabeling(source, slopes, offsets)
