"""How the search sees a setting: numbers of unit range, and then a coordinate for each choice."""

from collections.abc import Sequence
from typing import NamedTuple

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.support.arrays import Floats, Ints

SAME_PLACE = 1e-5  # It allows for actions that were rounded to float32.
LEAST_STEP, MOST_STEP = 5 * SAME_PLACE, 0.4


class Layout(NamedTuple):
    numbers: ActionSet
    default: Floats
    steps: Floats  # of the first probes, or NaN
    categories: Sequence[int] = ()  # how many choices each has


class Box(NamedTuple):
    """The points that a row may stand for: more than one, if it was rounded or left knobs out."""

    low: Floats
    high: Floats

    def holds(self, point: Floats) -> bool:
        low, high = self
        return bool(
            low[0] - SAME_PLACE < point[0] < high[0] + SAME_PLACE  # This settles most rows.
            and max((low - point).max(), (point - high).max()) < SAME_PLACE
        )


class Row(NamedTuple):
    number: int
    point: Floats
    reward: float  # NaN for a failure


class Relabeling(NamedTuple):
    """From one layout to another. A coordinate that is new has a slope of 0."""

    source: Ints
    slopes: Floats
    offsets: Floats

    def __call__(self, point: Floats) -> Floats:
        return self.offsets + self.slopes * point[self.source]
