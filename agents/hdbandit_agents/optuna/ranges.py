"""Where to search for a parameter whose trials do not all ask for the same range."""

from typing import Any

from optuna.distributions import CategoricalDistribution

_TRIALS_TO_SETTLE = 3
"""A range has settled when this many trials in a row ask for it, times its changes squared."""


class SearchRange:
    """The range to search for one parameter, given what the trials have asked for.

    A user's edit changes a range for good, and one that depends on other parameters changes all
    the time. So this widens at once, and narrows only when a new range has settled.

    Parameters
    ----------
    asked : optuna.distributions.BaseDistribution
        What the first trial asked for.

    Attributes
    ----------
    searched : optuna.distributions.BaseDistribution
        The range to search.
    changes : int
        How often a trial has asked for another range than the trial before it.
    """

    def __init__(self, asked: Any) -> None:
        self.searched = asked
        self.changes = 0
        self._latest = asked
        self._trials_in_a_row = 0

    def note(self, asked: Any) -> None:
        """Take one more trial into account.

        Parameters
        ----------
        asked : optuna.distributions.BaseDistribution
            What the trial asked for.
        """
        if asked != self._latest:
            self.searched = _covering_both(self.searched, asked)
            self.changes += 1
            self._latest = asked
            self._trials_in_a_row = 0
        self._trials_in_a_row += 1
        if self._trials_in_a_row == _TRIALS_TO_SETTLE * self.changes**2:
            self.searched = asked


def single_valued(value: Any, asked: Any) -> Any:
    """Return a range that holds only one value.

    Parameters
    ----------
    value : object
        The value.
    asked : optuna.distributions.BaseDistribution
        A range whose kind and scale to keep.
    """
    if isinstance(asked, CategoricalDistribution):
        return CategoricalDistribution([value])
    return type(asked)(value, value, log=asked.log)


def are_on_one_scale(old: Any, new: Any) -> bool:
    """Return whether two ranges hold numbers of the same type, and both or neither are logarithmic.

    Parameters
    ----------
    old, new : optuna.distributions.BaseDistribution
        The ranges.
    """
    if isinstance(new, CategoricalDistribution):
        return False
    return type(old) is type(new) and old.log == new.log


def _covering_both(old: Any, new: Any) -> Any:
    """Return the least range that holds both, or the new one if they cannot be joined."""
    if not are_on_one_scale(old, new):
        return new
    return type(new)(min(old.low, new.low), max(old.high, new.high), log=new.log)
