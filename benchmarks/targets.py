"""Print measured figures beside their targets, as a Markdown table."""

import math
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hdbandit_bench.report.tables import number
from hdbandit_gym.support import checks


class Figure(NamedTuple):
    what: str
    value: float
    at_least: float = -math.inf
    at_most: float = math.inf


def main(*groups: Callable[[], Iterator[Figure]]) -> None:
    """Measure the groups that the command line names, or all of them."""
    by_name = {group.__name__: group for group in groups}
    names = [checks.choice("group", name, by_name) for name in sys.argv[1:] or by_name]
    print("| What | Measured | Target |\n|---|---|---|")
    for name in names:
        for what, value, low, high in by_name[name]():
            limits = [
                f"{sign} {number(at)}"
                for sign, at in (("≥", low), ("≤", high))
                if math.isfinite(at)
            ]
            verdict = "" if low <= value <= high else " (missed)"
            print(f"| {what} | {number(value)} | {', '.join(limits)}{verdict} |", flush=True)
