"""Choose an agent's setting for a task, on seeds that are not reported."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hdbandit_bench.runs.arguments import as_stored
from hdbandit_bench.runs.cell import Cell


class _Outcome(NamedTuple):
    """What the candidates gave on one task. A mean is NaN unless every seed has finished."""

    measure: str
    means: list[float]
    seeds: list[int]

    @classmethod
    def of(cls, results: list[pd.DataFrame], n_seeds: int) -> "_Outcome":
        last_rounds = [rows.drop_duplicates("seed", keep="last") for rows in results]
        regret_is_known = any(rows["cumulative_regret"].notna().any() for rows in last_rounds)
        measure = "regret" if regret_is_known else "reward"
        totals = [rows[f"cumulative_{measure}"].dropna() for rows in last_rounds]
        means = [float(each.mean()) if len(each) == n_seeds else math.nan for each in totals]
        return cls(measure, means, seeds=[len(each) for each in totals])

    @property
    def losses(self) -> list[float]:
        return self.means if self.measure == "regret" else [-mean for mean in self.means]


def choose(cell: Cell, results: list[pd.DataFrame]) -> tuple[Cell | None, list[dict[str, Any]]]:
    """Pick the setting with the least mean regret, or where that is unknown the most reward.

    A setting that did not finish on every tuning seed is out, and of equals the first wins. Over
    several tasks, the least geometric mean of the regrets wins, or the best mean rank if they are
    not all positive regrets.

    Parameters
    ----------
    cell : Cell
        A cell whose agent has candidates.
    results : list of pandas.DataFrame
        The runs of each of its `trials`, in their order.

    Returns
    -------
    best : Cell or None
        The cell with that setting and no candidates, or None if every setting is out.
    tried : list of dict
        A row of `load_tuning` for each candidate, or none if every setting is out.
    """
    agent = cell.agent
    n = len(agent.candidates)
    outcomes = {
        cell.trials[first].task.label: _Outcome.of(
            results[first : first + n], len(cell.tuning_seeds)
        )
        for first in range(0, len(results), n)
    }
    own = outcomes[cell.task.label]
    best = _best_candidate(list(outcomes.values()))
    if best is None or math.isnan(own.means[best]):
        return None, []

    tried = []
    for index, candidate in enumerate(agent.candidates):
        setting = {key: value for key, value in candidate.settings.items() if key in agent.tuned}
        row = {
            "task": cell.task.label,
            "agent": agent.label,
            "setting": as_stored(setting),
            "measure": own.measure,
            "mean": own.means[index],
            "seeds": own.seeds[index],
            "chosen": index == best,
        }
        tried.append(row)
    winner = replace(agent, settings=agent.candidates[best].settings, candidates=())
    return replace(cell, agent=winner), tried


def _best_candidate(outcomes: list[_Outcome]) -> int | None:
    losses = pd.DataFrame([outcome.losses for outcome in outcomes])  # task by candidate
    # A task that no setting could play counts against none of them.
    losses = losses.dropna(how="all").dropna(axis="columns")
    if losses.empty:
        return None
    are_regrets = all(outcome.measure == "regret" for outcome in outcomes)
    if are_regrets and (losses > 0).all(axis=None):
        return int(losses.apply(np.log).mean().idxmin())
    return int(losses.rank(axis="columns").mean().idxmin())
