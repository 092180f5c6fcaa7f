"""The search space that a study's trials have revealed."""

from collections import deque
from collections.abc import Mapping
from itertools import accumulate
from statistics import mode
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution

from hdbandit_agents.optuna.knobs import knob
from hdbandit_gym.support.arrays import Floats

SETTLED = 3
"""A range has settled when this many trials in a row ask for it, times its changes squared."""

Points = Mapping[str, list[float]]
"""A point of the cube, split into the coordinates of each parameter."""


class Range:
    """Where to search for one parameter, given what the trials have asked for.

    A user's edit changes a range for good, and one that depends on other parameters changes all
    the time. So this widens at once, and narrows only when a new range has settled.
    """

    def __init__(self, asked: Any) -> None:
        self.searched = asked
        self._recent = deque([asked], maxlen=15)
        self._changes = self._repeats = 0

    def note(self, asked: Any) -> None:
        if asked != self._recent[-1]:
            self.searched = _hull(self.searched, asked)
            self._changes, self._repeats = self._changes + 1, 0
        self._recent.append(asked)
        self._repeats += 1
        if self._repeats == SETTLED * self._changes**2:
            self.searched = asked

    def fit(self, value: Any) -> Any:
        """The nearest value in the latest range, or in the usual one if it keeps changing."""
        asked = mode(reversed(self._recent)) if self._changes > 3 else self._recent[-1]
        if asked.single() and not isinstance(asked, CategoricalDistribution):
            return asked.low
        return knob(asked).nearest(value)


def _hull(old: Any, new: Any) -> Any:
    if type(old) is not type(new) or isinstance(new, CategoricalDistribution) or old.log != new.log:
        return new
    return type(new)(min(old.low, new.low), max(old.high, new.high), log=new.log)


class Space:
    """The parameters that can vary, side by side in a cube, and the point to start from."""

    def __init__(self, distributions: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        self.distributions = distributions
        self.knobs = {
            name: knob(each) for name, each in sorted(distributions.items()) if not each.single()
        }
        ends = list(accumulate((each.size for each in self.knobs.values()), initial=0))
        self.slices = dict(zip(self.knobs, map(slice, ends, ends[1:]), strict=True))
        self.start = {
            name: each.encode(defaults.get(name, ...)) for name, each in self.knobs.items()
        }

    def split(self, point: Floats) -> Points:
        coordinates = point.tolist()
        return {name: coordinates[where] for name, where in self.slices.items()}

    def join(self, points: Points) -> Floats:
        """What is missing is at the start. A cube needs a coordinate, even if nothing can vary."""
        row = [at for name, start in self.start.items() for at in points.get(name, start)]
        return np.array(row or [0.5])

    def decode(self, points: Points) -> dict[str, Any]:
        return {name: each.decode(points[name]) for name, each in self.knobs.items()}

    def carried(self, points: Points, old: "Space") -> Points:
        """A point of an older space, in this one."""
        return {
            name: points[name]
            if each.distribution == old.distributions[name]
            else each.encode(old.knobs[name].decode(points[name]))
            for name, each in self.knobs.items()
            if name in points
        }

    def row(self, trial: Any, proposed: Points) -> Floats:
        """A trial's point. Where it used what was `proposed`, that is the point before rounding.

        The rounded value would hide in which direction a step or a category was probed.
        """
        points = {}
        for name, each in self.knobs.items():
            point, used = proposed.get(name, []), name in trial.params
            if len(point) == each.size and not (used and self._overruled(trial, name, point)):
                points[name] = point
            elif used:
                points[name] = each.encode(trial.params[name])
        return self.join(points)

    def _overruled(self, trial: Any, name: str, point: list[float]) -> bool:
        value, asked = self.knobs[name].decode(point), trial.distributions[name]
        if value == trial.params[name] or asked.single():
            return False
        return bool(knob(asked).nearest(value) != trial.params[name])
