"""Tell a wild value, such as a placeholder of 9999, from the values that came before it.

A value is wild if it lies many ranges outside the range of the believed ones. Real extremes differ
from one another, so each new wild value moves the fence farther out, and they are soon believed.
A placeholder is the very same number each time. Such a *code* moves the fence little or not at all.

A wild value among the very first cannot be known at once. It is retracted when later ones have
shown it up.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.support.arrays import Floats, Ints

ROUNDING = 1e-12
"""Until a column has varied, values that differ by this share of their size are the same."""
FALSE_ALARM = 1e-8
"""About the chance that an ordinary value passes for a wild one, while there are only few."""
SETTLED = 18
"""After this many changes of value, a column's range is known, and nothing is retracted."""
MOST_RETRACTED_SHARE = 0.25
"""A value that makes up more of the first ones than this is no placeholder."""
LONGEST_OUTAGE = 20
"""A code may fill half of all rounds, and this many more."""
RARE, LASTING_DOUBLINGS = 0.05, 8.0
"""Past this many doublings, a fence comes back in by `RARE` of a doubling in each round."""

# The rows of `Fences.table`. Those in pairs are for the low side, and one row on for the high side.
_LOW, _HIGH = range(2)
_EXTREME = 0  # the lowest and the highest believed value
_NEXT_EXTREME = 2  # the next different ones
_EXTREME_COUNT = 4  # how often the column has changed to each extreme
_LAST_WILD = 6  # the latest wild value on each side
_USUAL = 8  # Between these two, a value changes nothing in the table.
_PREVIOUS, _CHANGES = 10, 11  # the last believed value, and how often that has changed
_DOUBLINGS, _LAST_STRIKE = 12, 13  # how far the fence has moved, and in which round last
_STRIKES = 14  # the rounds that had a wild value
_RETRACTED = 15  # 1 from a retraction until the agent has dealt with it


class Fences(NamedTuple):
    """A fence for each column of a stream of numbers: the features, or the reward alone."""

    margin: float
    """How many ranges outside the believed range a fence stands at first."""
    step: float
    """How many times a new wild value doubles that distance."""
    code_doublings: float
    """How many doublings a code can earn, and benefit from."""
    table: Floats
    rounds: Floats
    """The number of the current round."""
    retractions: Floats
    """How many columns are marked as retracted."""

    @classmethod
    def empty(cls, columns: int, *, margin: float, step: float, code_doublings: float) -> "Fences":
        """Fences that have seen no value. The parameters are the fields above."""
        table = np.zeros((_RETRACTED + 1, columns))
        for pair in _EXTREME, _NEXT_EXTREME, _USUAL:
            table[pair + _LOW] = math.inf
            table[pair + _HIGH] = -math.inf
        table[[_PREVIOUS, _LAST_WILD + _LOW, _LAST_WILD + _HIGH]] = math.nan
        table[_LAST_STRIKE] = -math.inf
        table[_CHANGES] = -1  # The first value is no change.
        return cls(margin, step, code_doublings, table, np.zeros(1), np.zeros(1))

    @kernel
    def next_round(self) -> None:
        self.rounds[0] += 1

    @kernel
    def lowest(self, j: int) -> float:
        return float(self.table[_EXTREME + _LOW, j])

    @kernel
    def highest(self, j: int) -> float:
        return float(self.table[_EXTREME + _HIGH, j])

    @kernel
    def width(self, j: int) -> float:
        return self.highest(j) - self.lowest(j)

    @kernel
    def is_usual(self, j: int, value: float) -> bool:
        """Whether a value needs no second look. Nearly all are, so this is the fast path."""
        low, high = self.table[_USUAL + _LOW, j], self.table[_USUAL + _HIGH, j]
        return bool((low <= value) & (value <= high))

    @kernel
    def are_usual(self, values: Floats) -> bool:
        """`is_usual` for every column at once, in a loop that the compiler vectorizes."""
        low, high = self.table[_USUAL + _LOW], self.table[_USUAL + _HIGH]
        usual = True
        for j in range(len(low)):
            usual &= (low[j] <= values[j]) & (values[j] <= high[j])
        return usual

    @kernel
    def nearest(self, j: int, value: float) -> float:
        """The point of the believed range that is nearest to a value."""
        return min(max(value, self.lowest(j)), self.highest(j))

    @kernel
    def ranges_out(self, j: int, value: float) -> float:
        """How far a value lies outside the believed range. It is 0 until that has a width."""
        if not self.width(j) > 0:
            return 0.0
        return abs(value - self.nearest(j, value)) / self.width(j)

    @kernel
    def is_code(self, j: int, value: float) -> bool:
        """Whether this very number has been wild before.

        Zero is too common to be a code, and so is what has filled most of a long run.
        """
        if value == 0 or self.table[_STRIKES, j] > LONGEST_OUTAGE + self.rounds[0] / 2:
            return False
        low, high = self.table[_LAST_WILD + _LOW, j], self.table[_LAST_WILD + _HIGH, j]
        return bool((value == low) | (value == high))

    @long_kernel
    def leniency(self, j: int, value: float) -> float:
        """The factor by which earlier wild values have moved the fence out, for this value."""
        if self.is_code(j, value):
            return math.exp2(min(self._doublings(j), self.code_doublings))
        return math.exp2(self._doublings(j))

    @long_kernel
    def margin_for(self, j: int, value: float) -> float:
        """How many ranges out the fence stands, for this value."""
        first = max(self.margin, _margin_after(self.table[_CHANGES, j]))
        return first * self.leniency(j, value)

    @kernel
    def is_wild(self, j: int, value: float) -> bool:
        return self.ranges_out(j, value) > self.margin_for(j, value)

    @kernel
    def struck_last_round(self, j: int) -> bool:
        return bool(self.table[_LAST_STRIKE, j] == self.rounds[0] - 1)

    @long_kernel
    def strike(self, j: int, value: float) -> None:
        """Take note of a wild value. Those of one round move the fence once."""
        table, doublings = self.table, self._doublings(j)
        if table[_LAST_STRIKE, j] < self.rounds[0]:
            if self.is_code(j, value):
                table[_DOUBLINGS, j] = max(doublings, min(doublings + 1, self.code_doublings))
            else:
                table[_DOUBLINGS, j] = doublings + self.step
            table[_LAST_STRIKE, j] = self.rounds[0]
            table[_STRIKES, j] += 1
        side = _HIGH if value > self.highest(j) else _LOW
        table[_LAST_WILD + side, j] = value

    @long_kernel
    def believe(self, j: int, value: float) -> float:
        """Add a value to the believed ones. It is returned, without a difference of rounding."""
        table, previous = self.table, self.table[_PREVIOUS, j]
        is_constant = self.width(j) == 0
        if value == previous or (is_constant and abs(value - previous) <= ROUNDING * abs(previous)):
            return float(previous)
        table[_PREVIOUS, j] = value
        table[_CHANGES, j] += 1
        for side in (_LOW, _HIGH):
            self._stretch(j, side, value)
            is_settled = table[_CHANGES, j] >= SETTLED
            table[_USUAL + side, j] = table[_EXTREME + side, j] if is_settled else value
        return value

    @long_kernel
    def review(self, j: int, margin: float) -> None:
        """Early on, retract an extreme that stands `margin` ranges from all other values."""
        table, changes = self.table, self.table[_CHANGES, j]
        if changes >= SETTLED:
            return
        for side in (_LOW, _HIGH):
            extreme, count = table[_EXTREME + side, j], table[_EXTREME_COUNT + side, j]
            inner, far_end = table[_NEXT_EXTREME + side, j], table[_EXTREME + 1 - side, j]
            needed = max(margin, self.margin, _margin_after(changes - count))
            stands_apart = 0 < abs(inner - far_end) < abs(extreme - inner) / needed
            is_seldom = count == 1 or (extreme != 0 and count <= MOST_RETRACTED_SHARE * changes)
            if stands_apart and is_seldom:
                self._retract(j, side)
                return

    def take_retractions(self) -> Ints:
        """The columns with a value that was believed, and has proved wild since the last call."""
        columns = np.flatnonzero(self.table[_RETRACTED])
        self.table[_RETRACTED] = self.retractions[0] = 0
        return columns

    @kernel
    def _doublings(self, j: int) -> float:
        doublings = float(self.table[_DOUBLINGS, j])
        forgiven = RARE * float(self.rounds[0] - self.table[_LAST_STRIKE, j])
        return max(doublings - forgiven, min(doublings, LASTING_DOUBLINGS))

    @kernel
    def _stretch(self, j: int, side: int, value: float) -> None:
        """Let the two most extreme values on one side take account of a new one."""
        table, outward = self.table, 1.0 if side == _HIGH else -1.0
        extreme = table[_EXTREME + side, j]
        if value == extreme:
            table[_EXTREME_COUNT + side, j] += 1
        elif outward * value > outward * extreme:
            table[_NEXT_EXTREME + side, j] = extreme
            table[_EXTREME + side, j] = value
            table[_EXTREME_COUNT + side, j] = 1
        elif outward * value > outward * table[_NEXT_EXTREME + side, j]:
            table[_NEXT_EXTREME + side, j] = value

    @kernel
    def _retract(self, j: int, side: int) -> None:
        table = self.table
        table[_LAST_WILD + side, j] = table[_EXTREME + side, j]
        table[_EXTREME + side, j] = table[_NEXT_EXTREME + side, j]
        table[_PREVIOUS, j] = math.nan  # It may be the retracted value.
        table[_USUAL + _LOW, j] = math.inf
        table[_RETRACTED, j] = 1
        self.retractions[0] += 1


@kernel
def _margin_after(changes: float) -> float:
    """The range of m + 1 values is r times too narrow for the next with a chance of about r⁻ᵐ."""
    return math.pow(FALSE_ALARM, -1 / max(changes, 1.0))
