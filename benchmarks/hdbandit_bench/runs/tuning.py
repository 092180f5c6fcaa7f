"""Choose an agent's setting for a task, on seeds that are not reported."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from hdbandit_bench.runs.arguments import as_stored
from hdbandit_bench.runs.cell import Cell


def choose(cell: Cell, results: list[pd.DataFrame]) -> tuple[Cell | None, list[dict[str, Any]]]:
    """Pick the setting with the least mean regret, or where that is unknown the most reward.

    A setting that did not finish on every tuning seed is out, and of equals the first wins.

    Parameters
    ----------
    cell : Cell
        A cell whose agent has candidates.
    results : list of pandas.DataFrame
        The tuning runs of each candidate, in their order.

    Returns
    -------
    best : Cell or None
        The cell with that setting and no candidates, or None if every setting is out.
    tried : list of dict
        A row of `load_tuning` for each candidate, or none if every setting is out.
    """
    last_rounds = [rows.drop_duplicates("seed", keep="last") for rows in results]
    regret_is_known = any(rows["cumulative_regret"].notna().any() for rows in last_rounds)
    measure = "regret" if regret_is_known else "reward"
    totals = [rows[f"cumulative_{measure}"].dropna() for rows in last_rounds]
    means = [_mean_if_complete(values, len(cell.tuning_seeds)) for values in totals]

    complete = [index for index, mean in enumerate(means) if not math.isnan(mean)]
    if not complete:
        return None, []
    if regret_is_known:
        best = min(complete, key=lambda index: means[index])
    else:
        best = max(complete, key=lambda index: means[index])

    agent = cell.agent
    tried = []
    for index, candidate in enumerate(agent.candidates):
        setting = {key: value for key, value in candidate.settings.items() if key in agent.tuned}
        row = {
            "task": cell.task.label,
            "agent": agent.label,
            "setting": as_stored(setting),
            "measure": measure,
            "mean": means[index],
            "seeds": len(totals[index]),
            "chosen": index == best,
        }
        tried.append(row)
    winner = replace(agent, settings=agent.candidates[best].settings, candidates=())
    return replace(cell, agent=winner), tried


def _mean_if_complete(totals: pd.Series, n_seeds: int) -> float:
    return float(totals.mean()) if len(totals) == n_seeds else math.nan
