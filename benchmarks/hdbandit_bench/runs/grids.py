"""Whether a chosen setting lies at the end of its grid, so that a wider one may do better."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

_OPTION = re.compile(r"(-[\w-]+)[ =](\d*\.?\d+(?:e-?\d+)?)(?!\S)")
"""A number in a command line, as in Vowpal Wabbit's "-l 0.5"."""


def ends_of_grid(chosen: Mapping[str, Any], tried: Sequence[Mapping[str, Any]]) -> str:
    """Such as "alpha=0.03 is the lowest tried". It is empty if each number has both neighbors."""
    others, ends = [_numbers(setting) for setting in tried], []
    for name, value in _numbers(chosen).items():
        values = {each[name] for each in others if name in each}
        if len(values) > 1 and value == max(values):
            ends.append(f"{name}={value:g} is the highest tried")
        elif len(values) > 1 and value == min(values) != 0:  # Below 0 there is seldom more.
            ends.append(f"{name}={value:g} is the lowest tried")
    return "; ".join(ends)


def ends_in_rows(settings: Sequence[str], chosen: Sequence[bool]) -> list[str]:
    """`ends_of_grid` for the rows of one task and agent in `load_tuning`."""
    tried = [json.loads(setting) for setting in settings]
    return [
        ends_of_grid(setting, tried) if is_chosen else ""
        for setting, is_chosen in zip(tried, chosen, strict=True)
    ]


def _numbers(setting: Mapping[str, Any]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, value in setting.items():
        if isinstance(value, str):
            found |= {option: float(number) for option, number in _OPTION.findall(value)}
        elif isinstance(value, int | float) and not isinstance(value, bool):
            found[name] = float(value)
    return found
