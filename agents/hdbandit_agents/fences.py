"""Tell a wild value, such as a placeholder of 9999, from the values that came before it.

A value is wild if it lies many ranges outside the range of the believed ones. Each wild value
moves the fence farther out, so values that keep coming are believed in the end. A wild value among
the very first cannot be known at once. It is retracted when later ones have shown it up.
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
RARE = 0.05
"""Wild values that come in a smaller share of the rounds do not add up past `lasting_strikes`."""

# The rows of `Fences.table`.
_LOWEST, _NEXT_LOWEST, _HIGHEST, _NEXT_HIGHEST = range(4)  # of the believed values
_PREVIOUS, _CHANGES = range(4, 6)  # the last believed value, and how often that has changed
_STRIKES, _LAST_STRIKE = range(6, 8)  # how often the fence has doubled, and in which round last
_USUAL_LOW, _USUAL_HIGH = range(8, 10)  # Between these, a value changes nothing in the table.
_RETRACTED = 10  # 1 from a retraction until the agent has dealt with it


class Fences(NamedTuple):
    """A fence for each column of a stream of numbers: the features, or the reward alone."""

    margin: float
    """How many ranges outside the believed range a fence stands at first."""
    lasting_strikes: float
    """How many doublings of a fence are never undone."""
    table: Floats
    rounds: Floats
    """The number of the current round."""
    retractions: Floats
    """How many columns are marked as retracted."""

    @classmethod
    def empty(cls, columns: int, *, margin: float, lasting_strikes: float) -> "Fences":
        """Fences that have seen no value. The parameters are the fields above."""
        table = np.zeros((_RETRACTED + 1, columns))
        table[[_LOWEST, _NEXT_LOWEST, _USUAL_LOW]] = math.inf
        table[[_HIGHEST, _NEXT_HIGHEST, _USUAL_HIGH, _LAST_STRIKE]] = -math.inf
        table[_PREVIOUS] = math.nan
        table[_CHANGES] = -1  # The first value is no change.
        return cls(margin, lasting_strikes, table, np.zeros(1), np.zeros(1))

    @kernel
    def next_round(self) -> None:
        self.rounds[0] += 1

    @kernel
    def lowest(self, j: int) -> float:
        return float(self.table[_LOWEST, j])

    @kernel
    def highest(self, j: int) -> float:
        return float(self.table[_HIGHEST, j])

    @kernel
    def width(self, j: int) -> float:
        return self.highest(j) - self.lowest(j)

    @kernel
    def is_usual(self, j: int, value: float) -> bool:
        """Whether a value needs no second look. Nearly all are, so this is the fast path."""
        return bool((self.table[_USUAL_LOW, j] <= value) & (value <= self.table[_USUAL_HIGH, j]))

    @kernel
    def are_usual(self, values: Floats) -> bool:
        """`is_usual` for every column at once, in a loop that the compiler vectorizes."""
        low, high = self.table[_USUAL_LOW], self.table[_USUAL_HIGH]
        usual = True
        for j in range(len(low)):
            usual &= (low[j] <= values[j]) & (values[j] <= high[j])
        return usual

    @kernel
    def nearest(self, j: int, value: float) -> float:
        """The point of the believed range that is nearest to a value."""
        return min(max(value, self.lowest(j)), self.highest(j))

    @kernel
    def is_far(self, j: int, value: float) -> bool:
        """Whether a value is over `margin` ranges away, so that no model can be trusted there."""
        width = self.width(j)
        return (width > 0) & (abs(value - self.nearest(j, value)) > self.margin * width)

    @kernel
    def leniency(self, j: int) -> float:
        """The factor by which earlier wild values have moved the fence out."""
        return math.exp2(self._strikes(j))

    @long_kernel
    def distance(self, j: int) -> float:
        """How far outside the believed range the fence stands."""
        if not self.width(j) > 0:  # Nothing is known of the scale yet.
            return math.inf
        margin = max(self.margin, _margin_after(self.table[_CHANGES, j]))
        return self.leniency(j) * margin * self.width(j)

    @kernel
    def is_wild(self, j: int, value: float) -> bool:
        return abs(value - self.nearest(j, value)) > self.distance(j)

    @kernel
    def struck_last_round(self, j: int) -> bool:
        return bool(self.table[_LAST_STRIKE, j] == self.rounds[0] - 1)

    @long_kernel
    def strike(self, j: int) -> None:
        """Take note of a wild value. Those of one round count once."""
        if self.table[_LAST_STRIKE, j] < self.rounds[0]:
            self.table[_STRIKES, j] = self._strikes(j) + 1
            self.table[_LAST_STRIKE, j] = self.rounds[0]

    @long_kernel
    def believe(self, j: int, value: float) -> float:
        """Add a value to the believed ones. It is returned, without a difference of rounding."""
        table, previous = self.table, self.table[_PREVIOUS, j]
        is_constant = self.width(j) == 0
        if value == previous or (is_constant and abs(value - previous) <= ROUNDING * abs(previous)):
            return float(previous)
        table[_PREVIOUS, j] = value
        table[_CHANGES, j] += 1
        table[_NEXT_LOWEST, j] = min(table[_NEXT_LOWEST, j], max(self.lowest(j), value))
        table[_NEXT_HIGHEST, j] = max(table[_NEXT_HIGHEST, j], min(self.highest(j), value))
        table[_LOWEST, j] = min(self.lowest(j), value)
        table[_HIGHEST, j] = max(self.highest(j), value)
        if table[_CHANGES, j] < SETTLED:
            table[_USUAL_LOW, j] = table[_USUAL_HIGH, j] = value
        else:
            table[_USUAL_LOW, j] = self.lowest(j)
            table[_USUAL_HIGH, j] = self.highest(j)
        return value

    @long_kernel
    def review(self, j: int, margin: float) -> None:
        """Early on, retract an extreme that stands `margin` ranges from all other values."""
        table = self.table
        if table[_CHANGES, j] >= SETTLED:
            return
        next_lowest, next_highest = table[_NEXT_LOWEST, j], table[_NEXT_HIGHEST, j]
        margin = max(margin, self.margin, _margin_after(table[_CHANGES, j] - 1))
        if 0 < self.highest(j) - next_lowest < (next_lowest - self.lowest(j)) / margin:
            table[_LOWEST, j] = next_lowest
        elif 0 < next_highest - self.lowest(j) < (self.highest(j) - next_highest) / margin:
            table[_HIGHEST, j] = next_highest
        else:
            return
        table[_USUAL_LOW, j], table[_USUAL_HIGH, j] = math.inf, -math.inf
        table[_RETRACTED, j] = 1
        self.retractions[0] += 1

    def take_retractions(self) -> Ints:
        """The columns with a value that was believed, and has proved wild since the last call."""
        columns = np.flatnonzero(self.table[_RETRACTED])
        self.table[_RETRACTED] = self.retractions[0] = 0
        return columns

    @kernel
    def _strikes(self, j: int) -> float:
        strikes = float(self.table[_STRIKES, j])
        forgiven = RARE * float(self.rounds[0] - self.table[_LAST_STRIKE, j])
        return max(strikes - forgiven, min(strikes, self.lasting_strikes))


@kernel
def _margin_after(changes: float) -> float:
    """The range of m + 1 values is r times too narrow for the next with a chance of about r⁻ᵐ."""
    return math.pow(FALSE_ALARM, -1 / max(changes, 1.0))
