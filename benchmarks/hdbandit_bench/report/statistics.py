"""Means, slopes, paired differences and scores, each with a 95% bootstrap interval over seeds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_gym.support.arrays import Floats, Ints

RESAMPLES = 2_000


@dataclass(frozen=True)
class Curves:
    """One agent's runs on one task."""

    rows: pd.DataFrame

    def __getitem__(self, column: str) -> Any:
        """A value that all the runs share."""
        return self.rows[column].iloc[0]

    @property
    def rounds(self) -> Ints:
        return np.unique(self.rows["round"])

    @property
    def seeds(self) -> Ints:
        return np.unique(self.rows["seed"])

    @property
    def measure(self) -> str:
        """What agents are ranked by: regret, or reward where that is unknown."""
        return "cumulative_reward" if self["regret_against"] == "nothing" else "cumulative_regret"

    def table(self, column: str) -> Floats:
        """A row for each seed, and a column for each checkpoint."""
        return np.reshape(self.rows[column].to_numpy(float), (len(self.seeds), -1))

    @property
    def finals(self) -> Floats:
        return self.table(self.measure)[:, -1]

    @property
    def loss(self) -> float:
        return float(self.finals.mean()) * (-1 if self.measure == "cumulative_reward" else 1)


def by_task(results: pd.DataFrame) -> Iterator[tuple[str, list[Curves]]]:
    """Each task with its agents' curves, the best agent first."""
    ordered = results.sort_values(["seed", "round"]).drop_duplicates(
        ["task", "agent", "seed", "round"]
    )
    for task, rows in ordered.groupby("task"):
        yield task, sorted((Curves(own) for _, own in rows.groupby("agent")), key=lambda c: c.loss)


@lru_cache(maxsize=8)
def _resampling_weights(count: int) -> Floats:
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES) / count


def resampled_means(values: Floats) -> Floats:
    """Bootstrap means over the first axis. One seed says nothing of the spread, and gives NaN."""
    means = _resampling_weights(len(values)) @ values
    return means if len(values) > 1 else means * math.nan


def interval(resampled: Floats) -> tuple[Any, Any]:
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return low, high


def slope(rounds: Ints, curves: Floats) -> tuple[float, float, float]:
    """The log-log slope of the mean curve over the last tenfold of rounds, and its interval."""
    late = rounds >= rounds[-1] / 10
    mean = curves[:, late].mean(axis=0)
    if late.sum() < 2 or not (mean > 0).all():
        return math.nan, math.nan, math.nan
    offsets = np.log(rounds[late]) - np.log(rounds[late]).mean()
    weights, resampled = offsets / (offsets @ offsets), resampled_means(curves[:, late])
    slopes = np.log(np.where(resampled > 0, resampled, np.nan)) @ weights
    return float(np.log(mean) @ weights), *interval(slopes)


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each task and agent: the final regret (or reward), its slope, and the time."""
    rows = []
    for task, entrants in by_task(results):
        for curves in entrants:
            slopes = slope(curves.rounds, curves.table("cumulative_regret"))
            against = "" if curves["regret_against"] != "reference" else " against the reference"
            rows.append(
                {
                    "task": task,
                    "agent": curves["agent"],
                    "seeds": len(curves.seeds),
                    "measure": curves.measure.removeprefix("cumulative_") + against,
                    **_estimate("mean", curves.finals),
                    **dict(zip(("slope", "slope_low", "slope_high"), slopes, strict=True)),
                    "theorem_slope": curves["theorem_slope"],
                    **_estimate("behind_best", _differences(curves, entrants[0])),
                    "seconds_per_round": np.median(curves.table("seconds_per_round")[:, -1]),
                    "compiled": curves["compiled"],
                }
            )
    return pd.DataFrame(rows)


def paired_differences(results: pd.DataFrame) -> pd.DataFrame:
    """For every two agents on a task, the first's final regret (or reward) minus the second's."""
    return pd.DataFrame(
        {
            "task": task,
            "agent": first["agent"],
            "other": second["agent"],
            "seeds": len(gaps),
            **_estimate("difference", gaps),
        }
        for task, entrants in by_task(results)
        for first, second in permutations(entrants, 2)
        for gaps in [_differences(first, second)]
    )


def scores(results: pd.DataFrame) -> pd.DataFrame:
    """The interquartile mean, over runs, of regret divided by `Uniform`'s mean regret on the task.

    There is a row for each agent and environment, and one for "all" the tasks that it played. A
    task counts if its optimum is known, and `Uniform` has played it and has positive regret.
    """
    ratios: dict[tuple[str, str], list[Floats]] = {}
    for _, entrants in by_task(results[results["regret_against"] == "optimum"]):
        uniform = [curves.loss for curves in entrants if curves["agent"] == "uniform"]
        for curves in entrants if uniform and uniform[0] > 0 else ():
            for env in (curves["env"], "all"):
                ratios.setdefault((env, curves["agent"]), []).append(curves.finals / uniform[0])

    rows = []
    for (env, agent), tasks in ratios.items():
        rng = np.random.default_rng(0)
        resampled = np.hstack([rng.choice(task, (RESAMPLES, len(task))) for task in tasks])
        spread = (
            interval(_interquartile_mean(resampled))
            if max(map(len, tasks)) > 1
            else (math.nan,) * 2
        )
        rows.append((env, agent, len(tasks), _interquartile_mean(np.hstack(tasks)), *spread))
    columns = ["env", "agent", "tasks", "score", "score_low", "score_high"]
    return pd.DataFrame(rows, columns=columns).sort_values(["env", "score"], ignore_index=True)


def _interquartile_mean(values: Floats) -> Any:
    cut = values.shape[-1] // 4
    return np.sort(values)[..., cut : values.shape[-1] - cut].mean(axis=-1)


def _differences(first: Curves, second: Curves) -> Floats:
    """On the seeds, and so the instances, that both have played."""
    _, ours, theirs = np.intersect1d(first.seeds, second.seeds, return_indices=True)
    return first.finals[ours] - second.finals[theirs]


def _estimate(name: str, values: Floats) -> dict[str, float]:
    found = (values.mean(), *interval(resampled_means(values))) if len(values) else (math.nan,) * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), found, strict=True))
