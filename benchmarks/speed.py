"""Speed and memory, as ratios within one run: python benchmarks/speed.py [GROUP…]

It prints each figure beside its target, and stores it for the manual's tables.
"""

import math
import sys
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from hdbandit_bench.report.names import number
from hdbandit_gym.inputs import checks
from timings import (
    auto,
    contextual,
    continuum,
    envs,
    linear,
    optuna,
    outside,
    processes,
    suites,
    training,
)
from timings.figures import Figure

STORED = Path(__file__).parent / "figures" / "stored" / "speed.csv"
MODULES = processes, envs, training, outside, continuum, linear, contextual, auto, optuna, suites
GROUPS = {group.__name__: group for module in MODULES for group in module.GROUPS}


def _measure(group: str) -> None:
    rows = []
    for figure in GROUPS[group]():
        cells = figure.what, figure.measured, figure.comparison, _verdict(figure)
        print(f"| {' | '.join(cells)} |", flush=True)
        rows.append(
            {
                "Group": group,
                "What": figure.what,
                "Takes": figure.measured,
                "That is": figure.comparison,
                "Value": f"{figure.value:.3g}",
            }
        )
    others = pd.read_csv(STORED, dtype=str).query("Group != @group")
    pd.concat([others, pd.DataFrame(rows)]).to_csv(STORED, index=False)


def _verdict(figure: Figure) -> str:
    if math.isfinite(figure.at_least):
        target = f"≥ {number(figure.at_least)}"
    elif math.isfinite(figure.at_most):
        target = f"≤ {number(figure.at_most)}"
    else:
        return ""
    is_met = figure.at_least <= figure.value <= figure.at_most
    return target if is_met else f"{target} (missed)"


if __name__ == "__main__":
    names = [checks.choice("group", name, GROUPS) for name in sys.argv[1:] or GROUPS]
    print("| What | Takes | That is | Target |\n|---|---|---|---|")
    with threadpool_limits(1):
        for name in names:
            _measure(name)
