"""A measured figure, in the words in which the manual shows it."""

import math
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from hdbandit_bench.report.names import number

Timer = Callable[[], float]
"""Does some work, and returns the seconds that one unit of it took."""

_TIME_UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6}
_NOISE = 0.05  # A ratio this close to 1 shows no difference.


class Figure(NamedTuple):
    """One row of the manual's tables of speed.

    Attributes
    ----------
    what : str
        What was measured.
    measured : str
        Its time or size, with the unit.
    comparison : str
        How that compares with something measured in the same run. It may be empty.
    value : float
        The number that the target is for: the ratio if there is one, or else the amount.
    at_least, at_most : float
        The target.
    """

    what: str
    measured: str
    comparison: str
    value: float
    at_least: float = -math.inf
    at_most: float = math.inf


def speedup(
    what: str, ours: Timer, rival: str, theirs: Timer, *, at_least: float, repeats: int = 7
) -> Figure:
    """Measure how many times as fast as a rival something is.

    Parameters
    ----------
    what : str
        What is ours.
    ours : Timer
        Times that.
    rival : str
        What it is compared with.
    theirs : Timer
        Times that.
    at_least : float
        The target for the ratio.
    repeats : int, default 7
        How often each is timed.
    """
    their_seconds, our_seconds = _in_turns(theirs, ours, repeats)
    ratio = their_seconds / our_seconds
    comparison = f"{_times(ratio)} as fast as {rival} ({duration(their_seconds)})"
    return Figure(what, duration(our_seconds), comparison, ratio, at_least=at_least)


def slowdown(
    what: str, harder: Timer, usual: str, easier: Timer, *, at_most: float, repeats: int = 7
) -> Figure:
    """Measure how many times as long a harder case takes.

    Parameters
    ----------
    what : str
        The harder case.
    harder : Timer
        Times that.
    usual : str
        The case that it is compared with.
    easier : Timer
        Times that.
    at_most : float
        The target for the ratio.
    repeats : int, default 7
        How often each is timed.
    """
    hard_seconds, easy_seconds = _in_turns(harder, easier, repeats)
    ratio = hard_seconds / easy_seconds
    comparison = f"{_times(ratio)} as long as {usual} ({duration(easy_seconds)})"
    return Figure(what, duration(hard_seconds), comparison, ratio, at_most=at_most)


def memory_growth(what: str, large: float, usual: str, small: float, *, at_most: float) -> Figure:
    """Say how many times as much memory a larger case takes.

    Parameters
    ----------
    what : str
        The larger case.
    large : float
        Its megabytes.
    usual : str
        The case that it is compared with.
    small : float
        Its megabytes.
    at_most : float
        The target for the ratio.
    """
    comparison = f"{_times(large / small)} as much as {usual}"
    return Figure(what, f"{_rounded(large)} MB", comparison, large / small, at_most=at_most)


def time_taken(what: str, seconds: float, *, at_most: float = math.inf) -> Figure:
    """State a time that is compared with nothing.

    Parameters
    ----------
    what : str
        What was timed.
    seconds : float
        What it took.
    at_most : float, optional
        The target, in seconds.
    """
    return Figure(what, duration(seconds), "", seconds, at_most=at_most)


def amount(what: str, value: float, unit: str = "", *, at_most: float) -> Figure:
    """State any other number.

    Parameters
    ----------
    what : str
        What was measured.
    value : float
        The number.
    unit : str, optional
        Its unit.
    at_most : float
        The target.
    """
    return Figure(what, f"{number(value)} {unit}".strip(), "", value, at_most=at_most)


def duration(seconds: float) -> str:
    """Write a time in the unit that suits it.

    Parameters
    ----------
    seconds : float
        The time.
    """
    unit = next((name for name, size in _TIME_UNITS.items() if seconds >= size), "µs")
    return f"{_rounded(seconds / _TIME_UNITS[unit])} {unit}"


def _times(ratio: float) -> str:
    return "about" if abs(ratio - 1) < _NOISE else f"{_rounded(ratio)} times"


def _rounded(value: float) -> str:
    """Timings vary by several percent, so a third digit would be noise."""
    return number(float(f"{value:.2g}"))


def _in_turns(first: Timer, second: Timer, repeats: int) -> tuple[float, float]:
    """The two take turns, so that a busy spell of the machine slows both."""
    pairs = [(first(), second()) for _ in range(repeats)]
    firsts, seconds = zip(*pairs, strict=True)
    return median(firsts), median(seconds)
