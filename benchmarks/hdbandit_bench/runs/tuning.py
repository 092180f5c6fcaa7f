"""Choose an agent's setting for a task, on seeds that are not reported."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from hdbandit_bench.runs.arguments import as_json
from hdbandit_bench.runs.specs import Match


class Choice(NamedTuple):
    match: Match
    """With the best setting."""
    tried: list[dict[str, Any]]
    """The rows of `load_tuning`."""


def trials(match: Match) -> list[Match]:
    return [
        Match(match.task, candidate, match.tuning_seeds, optional=True)
        for candidate in match.entrant.candidates
    ]


def choose(match: Match, results: Sequence[pd.DataFrame]) -> Choice | None:
    """From each trial's results, the least mean regret, or where that is unknown the most reward.

    A setting that did not finish on every seed is out, and of equals the first wins.
    """
    entrant = match.entrant
    finals = [rows.drop_duplicates("seed", keep="last") for rows in results]
    unknown = any((rows["regret_against"] == "nothing").any() for rows in finals)
    measure, sign = ("reward", -1) if unknown else ("regret", 1)
    means = [
        rows[f"cumulative_{measure}"].mean() if len(rows) == len(match.tuning_seeds) else math.nan
        for rows in finals
    ]
    if not (finished := [i for i, mean in enumerate(means) if not math.isnan(mean)]):
        return None
    best = min(finished, key=lambda i: sign * means[i])
    tried = [
        {
            "task": match.task.label,
            "agent": entrant.label,
            "setting": as_json(
                {key: each.settings[key] for key in entrant.tuned if key in each.settings}
            ),
            "measure": measure,
            "mean": means[i],
            "seeds": len(finals[i]),
            "chosen": i == best,
        }
        for i, each in enumerate(entrant.candidates)
    ]
    winner = replace(entrant.candidates[best], own_label=entrant.label, tuned=entrant.tuned)
    return Choice(replace(match, entrant=winner), tried)
