"""Whether a chosen setting lies at the end of its grid, so that a wider one may do better."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

_NUMERIC_OPTION = re.compile(r"(-[\w-]+)[ =](\d*\.?\d+(?:e-?\d+)?)(?!\S)")
"""An option and its number in a command line, as in Vowpal Wabbit's "-l 0.5"."""


def ends_of_grid(chosen: Mapping[str, Any], tried: Sequence[Mapping[str, Any]]) -> str:
    """Name each number of a setting that is the lowest or the highest of those that were tried.

    Parameters
    ----------
    chosen : dict
        The setting that tuning chose.
    tried : list of dict
        All the settings that it tried.

    Returns
    -------
    str
        It is empty if each number that varied has a neighbor on both sides.

    Examples
    --------
    >>> ends_of_grid({"alpha": 0.03}, [{"alpha": 0.03}, {"alpha": 0.1}])
    'alpha=0.03 is the lowest tried'
    """
    tried_numbers = [_numbers(setting) for setting in tried]
    ends = []
    for name, value in _numbers(chosen).items():
        values = {numbers[name] for numbers in tried_numbers if name in numbers}
        if len(values) <= 1:
            continue
        if value == max(values):
            ends.append(f"{name}={value:g} is the highest tried")
        elif value == min(values) and value != 0:  # Below 0 there is seldom more to try.
            ends.append(f"{name}={value:g} is the lowest tried")
    return "; ".join(ends)


def ends_in_rows(settings: Sequence[str], chosen: Sequence[bool]) -> list[str]:
    """Return the column `at_grid_end` of `load_tuning`, for the rows of one task and agent.

    Parameters
    ----------
    settings : list of str
        Each row's setting, as JSON.
    chosen : list of bool
        Whether each row was chosen. The others get an empty text.
    """
    tried = [json.loads(setting) for setting in settings]
    return [
        ends_of_grid(setting, tried) if is_chosen else ""
        for setting, is_chosen in zip(tried, chosen, strict=True)
    ]


def _numbers(setting: Mapping[str, Any]) -> dict[str, float]:
    """Gather a setting's numbers by name, with those inside a command line."""
    numbers = {}
    for name, value in setting.items():
        if isinstance(value, str):
            for option, number in _NUMERIC_OPTION.findall(value):
                numbers[option] = float(number)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            numbers[name] = float(value)
    return numbers
