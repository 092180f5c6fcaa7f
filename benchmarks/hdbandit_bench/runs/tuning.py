"""Choose an agent's setting for a task, on seeds that are not reported."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from hdbandit_bench.runs.arguments import as_stored
from hdbandit_bench.runs.specs import Cell


def choose(cell: Cell, results: list[pd.DataFrame]) -> tuple[Cell | None, list[dict[str, Any]]]:
    """The cell with its best setting, and the rows of `load_tuning`, from each trial's results.

    The best has the least mean regret, or where that is unknown the most reward. A setting that did
    not finish on every seed is out, and of equals the first wins.
    """
    agent = cell.agent
    finals = [rows.drop_duplicates("seed", keep="last") for rows in results]
    known = any(rows["cumulative_regret"].notna().any() for rows in finals)
    measure, sign = ("regret", 1) if known else ("reward", -1)
    values = [rows[f"cumulative_{measure}"].dropna() for rows in finals]
    means = [own.mean() if len(own) == len(cell.tuning_seeds) else math.nan for own in values]
    if not (finished := [i for i, mean in enumerate(means) if not math.isnan(mean)]):
        return None, []
    best = min(finished, key=lambda i: sign * means[i])
    tried = [
        {
            "task": cell.task.label,
            "agent": agent.label,
            "setting": as_stored(
                {key: each.settings[key] for key in agent.tuned if key in each.settings}
            ),
            "measure": measure,
            "mean": means[i],
            "seeds": len(values[i]),
            "chosen": i == best,
        }
        for i, each in enumerate(agent.candidates)
    ]
    winner = replace(agent, settings=agent.candidates[best].settings, candidates=())
    return replace(cell, agent=winner), tried
