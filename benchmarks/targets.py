"""Print measured figures beside their targets, as a Markdown table."""

import math
import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from hdbandit_bench.report.tables import number
from hdbandit_gym.support import checks


class Figure(NamedTuple):
    what: str
    value: float
    at_least: float = -math.inf
    at_most: float = math.inf


def main(kind: str) -> None:
    """Measure the groups that the command line names, or all in measurements/`kind`_*.py."""
    files = sorted(Path(__file__).parent.glob(f"measurements/{kind}_*.py"))
    modules = [import_module(f"measurements.{file.stem}") for file in files]
    by_name = {group.__name__: group for each in modules for group in getattr(each, kind.upper())}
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
