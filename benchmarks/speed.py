"""Speed and memory, as ratios within one run: python benchmarks/speed.py [GROUP…]

It prints each figure beside its target, and stores it for `figures.py`.
"""

import math
import sys
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from hdbandit_bench.report.names import number
from hdbandit_gym.inputs import checks
from timings import auto, contextual, continuum, envs, linear, optuna, suites

STORED = Path(__file__).parent / "figures" / "stored" / "speed.csv"
MODULES = envs, continuum, linear, contextual, auto, optuna, suites
GROUPS = {group.__name__: group for module in MODULES for group in module.SPEED}


def measure(name: str) -> None:
    rows = []
    for what, value, low, high in GROUPS[name]():
        limits = (("≥", low), ("≤", high))
        target = ", ".join(f"{sign} {number(at)}" for sign, at in limits if math.isfinite(at))
        verdict = "" if low <= value <= high else " (missed)"
        print(f"| {what} | {number(value)} | {target}{verdict} |", flush=True)
        rows.append({"Group": name, "What": what, "Measured": number(value)})
    others = pd.read_csv(STORED, dtype=str).query("Group != @name")
    pd.concat([others, pd.DataFrame(rows)]).to_csv(STORED, index=False)


if __name__ == "__main__":
    names = [checks.choice("group", name, GROUPS) for name in sys.argv[1:] or GROUPS]
    print("| What | Measured | Target |\n|---|---|---|")
    with threadpool_limits(1):
        for name in names:
            measure(name)
