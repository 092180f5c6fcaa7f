"""COCO's functions summed up: one figure for each shape of the problem, and for each group."""

import pandas as pd

from hdbandit_bench.report.aggregates import regret_ratios
from hdbandit_bench.report.curves import Results, Tasks, by_task
from hdbandit_bench.report.names import natural_order, spelled

GROUPS = {
    "all": range(1, 25),
    "separable": range(1, 6),
    "moderate conditioning": range(6, 10),
    "high conditioning": range(10, 15),
    "multimodal, global structure": range(15, 20),
    "multimodal, weak structure": range(20, 25),
}
"""The functions of each group, after Hansen, Finck, Ros and Auger (2009)."""


def shapes(results: Results) -> dict[str, Tasks]:
    """The BBOB tasks that `default` has played, by all their arguments but the function."""
    found: dict[str, Tasks] = {}
    for task, entrants in by_task(results):
        first, agents = entrants[0], [curves["agent"] for curves in entrants]
        if first["env"].startswith("HDBandit-BBOB-") and "default" in agents:
            shape = {key: value for key, value in first.arguments.items() if key != "function"}
            found.setdefault(spelled(shape), {})[task] = entrants
    return {shape: found[shape] for shape in sorted(found, key=natural_order)}


def bbob_summary(results: Results, measure: str = "regret") -> pd.DataFrame:
    """`regret_ratios` over `default` for each shape: of all its functions, and of each group."""
    rows = []
    for shape, tasks in shapes(results).items():
        for group, functions in GROUPS.items():
            chosen = {
                task: entrants
                for task, entrants in tasks.items()
                if entrants[0].arguments.get("function", 1) in functions
            }
            if chosen:
                ratios = regret_ratios(chosen, "default", measure)
                rows += [(shape, group, *row) for row in ratios.itertuples(index=False)]
    columns = ["shape", "group", "agent", "functions", "ratio", "ratio_low", "ratio_high"]
    return pd.DataFrame(rows, columns=columns)
