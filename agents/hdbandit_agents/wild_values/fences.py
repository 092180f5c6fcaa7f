"""Tell a wild value, such as a placeholder of 9999, from the values that came before it.

The *believed* values of a column are those that have been accepted so far, and distances are
counted in their range. A value is *wild* if it lies beyond the *fence*, many ranges outside them.

Real extremes differ from one another, so each new wild value moves the fence farther out, and they
are soon believed. A *placeholder* is the very same number each time. It moves the fence little or
not at all.

A wild value among the very first cannot be known at once. It is *retracted* when later ones have
shown it up, and the agent must then undo what it has learnt from it.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.support.arrays import Floats, Ints

ROUNDING = 1e-12
"""Until a column has varied, values that differ by this share of their size are the same."""

_FALSE_ALARM = 1e-8
"""About the chance that an ordinary value passes for a wild one, while there are only few."""
_CHANGES_TO_SETTLE = 18
"""After this many changes of value, a column's range is known, and nothing is retracted."""
_LONGEST_OUTAGE = 20
"""A placeholder may make up half of all values, and those of this many more rounds."""
_OFTEN = 40
"""A column is often wild once it has been so in this many rounds, and in `_OFTEN_SHARE` of all."""
_OFTEN_SHARE = 0.01
_LASTING_DOUBLINGS = 8.0
"""A fence keeps this many doublings for good. Further ones fade."""
_FADING_PER_ROUND = 0.05
"""So much of a doubling fades in each round, which cancels one wild value in twenty rounds."""

# The rows of `Fences.table`. The first five names stand for two rows each: add a side to them.
_LOW, _HIGH = range(2)  # the sides
_EXTREME = 0  # the lowest and the highest believed value
_NEXT_EXTREME = 2  # the next different ones
_EXTREME_COUNT = 4  # how often the column has changed to each extreme
_LAST_WILD = 6  # the latest wild value on each side
_USUAL = 8  # Between these two, a value needs no second look.
_PREVIOUS = 10  # the last believed value
_CHANGES = 11  # how often that has changed
_DOUBLINGS = 12  # how often the fence's distance has doubled
_LAST_WILD_ROUND = 13  # the latest round that had a wild value
_WILD_ROUNDS = 14  # how many rounds have had one
_WILD_VALUES = 15  # how many wild values there have been, over `values_per_round`
_RETRACTED = 16  # 1 from a retraction until the agent has dealt with it
_N_ROWS = 17


class Fences(NamedTuple):
    """A fence for each column of a stream of numbers: the features, or the reward alone.

    In each round, call `next_round`. A value that `is_usual` needs nothing more. Pass any other to
    `record_wild` if it `is_wild`, and otherwise to `believe` and `retract_early_outlier`.

    Attributes
    ----------
    margin : float
        How many ranges outside the believed range a fence stands at first.
    doublings_per_wild : float
        How many times a new wild value doubles that distance.
    placeholder_doublings : float
        The most doublings that a placeholder can cause, or benefit from.
    values_per_round : int
        How many values a column gets in a round.
    most_retracted_share : float
        A value that makes up more of the first ones than this is no placeholder.
    table : ndarray of shape (17, columns)
        What is known of each column, in the rows that this module names.
    rounds : ndarray of shape (1,)
        The number of the current round.
    retractions : ndarray of shape (1,)
        How many retractions there have been since `take_retractions`.
    """

    margin: float
    doublings_per_wild: float
    placeholder_doublings: float
    values_per_round: int
    most_retracted_share: float
    table: Floats
    rounds: Floats
    retractions: Floats

    @classmethod
    def empty(
        cls,
        columns: int,
        *,
        margin: float,
        doublings_per_wild: float,
        placeholder_doublings: float,
        values_per_round: int = 1,
        most_retracted_share: float = 0.25,
    ) -> "Fences":
        """Return fences that have seen no value.

        Parameters
        ----------
        columns : int
            The number of columns.
        margin, doublings_per_wild, placeholder_doublings : float
            The fields of these names.
        values_per_round : int, default 1
            That field.
        most_retracted_share : float, default 0.25
            That field.
        """
        return cls(
            margin=margin,
            doublings_per_wild=doublings_per_wild,
            placeholder_doublings=placeholder_doublings,
            values_per_round=values_per_round,
            most_retracted_share=most_retracted_share,
            table=_blank_column().repeat(columns, axis=1),
            rounds=np.zeros(1),
            retractions=np.zeros(1),
        )

    # The believed range

    @kernel
    def lowest(self, j: int) -> float:
        """Return the lowest believed value, or ∞ if there is none.

        Parameters
        ----------
        j : int
            The column.
        """
        return float(self.table[_EXTREME + _LOW, j])

    @kernel
    def highest(self, j: int) -> float:
        """Return the highest believed value, or −∞ if there is none.

        Parameters
        ----------
        j : int
            The column.
        """
        return float(self.table[_EXTREME + _HIGH, j])

    @kernel
    def width(self, j: int) -> float:
        """Return the width of the believed range, which is the unit of all margins.

        Parameters
        ----------
        j : int
            The column.
        """
        return self.highest(j) - self.lowest(j)

    @kernel
    def nearest(self, j: int, value: float) -> float:
        """Return the point of the believed range that is nearest to a value.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value.
        """
        return min(max(value, self.lowest(j)), self.highest(j))

    @kernel
    def ranges_out(self, j: int, value: float) -> float:
        """Return how many ranges a value lies outside, or 0 until the range has a width.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value.
        """
        if self.width(j) > 0:
            return abs(value - self.nearest(j, value)) / self.width(j)
        return 0.0

    # Judging a value. None of these writes anything.

    @kernel
    def is_usual(self, j: int, value: float) -> bool:
        """Say whether a value needs no second look. This fast path takes nearly all.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value.
        """
        low = self.table[_USUAL + _LOW, j]
        high = self.table[_USUAL + _HIGH, j]
        return bool((low <= value) & (value <= high))

    @kernel
    def are_usual(self, values: Floats) -> bool:
        """Say whether `is_usual` holds in every column.

        Parameters
        ----------
        values : ndarray of shape (columns,)
            A value for each.
        """
        low = self.table[_USUAL + _LOW]
        high = self.table[_USUAL + _HIGH]
        usual = True
        for j in range(len(low)):  # Without a branch, the compiler vectorizes this.
            usual &= (low[j] <= values[j]) & (values[j] <= high[j])
        return usual

    @kernel
    def is_wild(self, j: int, value: float) -> bool:
        """Say whether a value lies beyond the fence.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value.
        """
        return self.ranges_out(j, value) > self.margin_for(j, value)

    @kernel
    def is_placeholder(self, j: int, value: float) -> bool:
        """Say whether this very number was the latest wild one on its side.

        Zero is too common to be a placeholder, and so is what has filled most of a long run.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value.
        """
        if value == 0 or self.table[_WILD_VALUES, j] > _LONGEST_OUTAGE + self.rounds[0] / 2:
            return False
        low = self.table[_LAST_WILD + _LOW, j]
        high = self.table[_LAST_WILD + _HIGH, j]
        return bool((value == low) | (value == high))

    def placeholders_in(self, values: Floats) -> list[int]:
        """Return the columns in which a value is wild, and a known placeholder.

        Parameters
        ----------
        values : ndarray of shape (columns,)
            A value for each.
        """
        repeats = (values == self.table[_LAST_WILD : _LAST_WILD + 2]).any(axis=0)
        return [j for j in np.flatnonzero(repeats).tolist() if self.is_wild(j, values[j])]

    @kernel
    def is_often_wild(self, j: int) -> bool:
        """Say whether a column's wild values are too many to be accidents.

        Parameters
        ----------
        j : int
            The column.
        """
        return bool(self.table[_WILD_ROUNDS, j] >= max(_OFTEN, _OFTEN_SHARE * self.rounds[0]))

    @long_kernel
    def leniency(self, j: int, value: float) -> float:
        """Return the factor by which earlier wild values have moved the fence out.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value to be judged. For a placeholder the factor is limited.
        """
        doublings = self._doublings(j)
        if self.is_placeholder(j, value):
            doublings = min(doublings, self.placeholder_doublings)
        return math.exp2(doublings)

    @long_kernel
    def margin_for(self, j: int, value: float) -> float:
        """Return how many ranges out the fence stands.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value to be judged. For a placeholder the fence stands nearer.
        """
        unmoved = max(self.margin, _early_margin(self.table[_CHANGES, j]))
        return unmoved * self.leniency(j, value)

    @kernel
    def was_wild_last_round(self, j: int) -> bool:
        """Say whether the round before this one had a wild value.

        Parameters
        ----------
        j : int
            The column.
        """
        return bool(self.table[_LAST_WILD_ROUND, j] == self.rounds[0] - 1)

    # Taking in a value

    @kernel
    def next_round(self) -> None:
        """Add one to `rounds`."""
        self.rounds[0] += 1

    @long_kernel
    def record_wild(self, j: int, value: float) -> None:
        """Write a wild value to `table`, and move the fence out, at most once in a round.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value.
        """
        table = self.table
        if table[_LAST_WILD_ROUND, j] < self.rounds[0]:
            doublings = self._doublings(j)
            if self.is_placeholder(j, value):
                earned = min(doublings + 1, self.placeholder_doublings)
                table[_DOUBLINGS, j] = max(doublings, earned)
            else:
                table[_DOUBLINGS, j] = doublings + self.doublings_per_wild
            table[_LAST_WILD_ROUND, j] = self.rounds[0]
            table[_WILD_ROUNDS, j] += 1
        table[_WILD_VALUES, j] += 1 / self.values_per_round
        side = _HIGH if value > self.highest(j) else _LOW
        table[_LAST_WILD + side, j] = value

    @long_kernel
    def believe(self, j: int, value: float) -> float:
        """Add a value to the believed ones in `table`.

        Parameters
        ----------
        j : int
            The column.
        value : float
            The value.

        Returns
        -------
        float
            The value to learn from. It is the column's constant, if only rounding differs.
        """
        table = self.table
        previous = table[_PREVIOUS, j]
        is_rounding = self.width(j) == 0 and abs(value - previous) <= ROUNDING * abs(previous)
        if value == previous or is_rounding:
            return float(previous)

        table[_PREVIOUS, j] = value
        table[_CHANGES, j] += 1
        # Until the column has settled, every change must be counted, so only a repeat is usual.
        is_settled = table[_CHANGES, j] >= _CHANGES_TO_SETTLE
        for side in (_LOW, _HIGH):
            self._update_extremes(j, side, value)
            table[_USUAL + side, j] = table[_EXTREME + side, j] if is_settled else value
        return value

    @long_kernel
    def retract_early_outlier(self, j: int, margin: float) -> None:
        """Until a column has settled, retract a rare extreme that stands far from all others.

        It writes to `table` and `retractions`.

        Parameters
        ----------
        j : int
            The column.
        margin : float
            The extreme must lie at least this many of the others' ranges from them.
        """
        table = self.table
        changes = table[_CHANGES, j]
        if changes >= _CHANGES_TO_SETTLE:
            return
        for side in (_LOW, _HIGH):
            opposite = _HIGH if side == _LOW else _LOW
            extreme = table[_EXTREME + side, j]
            next_extreme = table[_NEXT_EXTREME + side, j]
            count = table[_EXTREME_COUNT + side, j]

            gap = abs(extreme - next_extreme)
            range_of_others = abs(next_extreme - table[_EXTREME + opposite, j])
            needed = max(margin, self.margin, _early_margin(changes - count))
            stands_apart = 0 < range_of_others < gap / needed
            may_be_placeholder = extreme != 0 and count <= self.most_retracted_share * changes
            if stands_apart and (count == 1 or may_be_placeholder):
                self._retract(j, side)
                return

    def take_retractions(self) -> Ints:
        """Return the columns that have had a retraction since the last call, and unmark them."""
        columns = np.flatnonzero(self.table[_RETRACTED])
        self.table[_RETRACTED] = 0
        self.retractions[0] = 0
        return columns

    @kernel
    def _doublings(self, j: int) -> float:
        """Return the fence's doublings, less those that have faded since the last wild value."""
        doublings = float(self.table[_DOUBLINGS, j])
        calm_rounds = float(self.rounds[0] - self.table[_LAST_WILD_ROUND, j])
        lasting = min(doublings, _LASTING_DOUBLINGS)
        return max(doublings - _FADING_PER_ROUND * calm_rounds, lasting)

    @kernel
    def _update_extremes(self, j: int, side: int, value: float) -> None:
        """Let the two most extreme values on one side take account of a new one."""
        table = self.table
        outward = 1.0 if side == _HIGH else -1.0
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
        """Turn the extreme on one side into a wild value, and let the next take its place."""
        table = self.table
        table[_LAST_WILD + side, j] = table[_EXTREME + side, j]
        table[_EXTREME + side, j] = table[_NEXT_EXTREME + side, j]
        # The retracted value may be the previous one, which would pass as usual.
        table[_PREVIOUS, j] = math.nan
        table[_USUAL + _LOW, j] = math.inf
        table[_RETRACTED, j] = 1
        self.retractions[0] += 1


@cache
def _blank_column() -> Floats:
    """Return the `table` of one column that has had no value."""
    table = np.zeros((_N_ROWS, 1))
    for pair in _EXTREME, _NEXT_EXTREME, _USUAL:  # Each begins as an empty interval.
        table[pair + _LOW] = math.inf
        table[pair + _HIGH] = -math.inf
    table[_LAST_WILD + _LOW] = math.nan  # NaN equals no value.
    table[_LAST_WILD + _HIGH] = math.nan
    table[_PREVIOUS] = math.nan
    table[_LAST_WILD_ROUND] = -math.inf
    table[_CHANGES] = -1  # The first value is no change.
    return table


@kernel
def _early_margin(changes: float) -> float:
    """Return the margin that keeps false alarms rare while a column has had few values.

    The range of m + 1 values is r times too narrow for the next with a chance of about r⁻ᵐ.
    """
    return math.pow(_FALSE_ALARM, -1 / max(changes, 1.0))
