"""One figure over many tasks: scores, ratios of regret, and performance profiles.

The tasks are taken as fixed, so an interval says what other seeds could change.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hdbandit_bench.report.bootstrap import (
    MOST_DRAWS,
    RESAMPLES,
    Estimate,
    interval,
    resampled_means,
)
from hdbandit_bench.report.curves import Results, by_task
from hdbandit_bench.report.ranking import Ranking
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats

LARGEST_RATIO = 1e4
"""Either way. Otherwise one regret of zero would decide a geometric mean."""


def run_scores(ranking: Ranking, baselines: Sequence[str]) -> dict[str, Floats]:
    """A score for each run on a task: 1 is no better than the baseline, and lower is better."""
    finals = {agent: own[~np.isnan(own)] for agent, own in ranking.finals.items()}
    if ranking.is_gain:
        gains = np.array([own.mean() for own in finals.values()])
        # The best gain stands in for the optimum. Where there is none to speak of, losses count.
        unit = max(gains.max(), np.median(np.abs(gains[gains != 0]))) if gains.any() else 1.0
        return {agent: 1 - own / unit for agent, own in finals.items()}
    unit = next((finals[agent].mean() for agent in baselines if agent in finals), 0.0)
    if not ranking.is_regret or unit <= 0:
        return {}
    return {agent: own / unit for agent, own in finals.items()}


def interquartile_mean(tasks: Sequence[Floats]) -> Estimate:
    """Of all the runs. They are resampled within each task."""
    runs, rng = np.hstack(tasks), np.random.default_rng(0)
    value = stats.trim_mean(runs, 0.25)
    if len(runs) == len(tasks):
        return Estimate(value)
    # Of very many runs only a share is drawn, and the spread is scaled down to match.
    share = min(1, MOST_DRAWS / len(runs))
    resampled = np.hstack(
        [rng.choice(own, (RESAMPLES, math.ceil(share * len(own)))) for own in tasks]
    )
    errors = stats.trim_mean(resampled, 0.25, axis=1) - value
    return Estimate(value, *interval(value + errors * math.sqrt(resampled.shape[1] / len(runs))))


def ratio_of(top: Floats, bottom: Floats) -> Estimate:
    """Of two mean regrets over the same seeds."""
    return Estimate.of(_ratio(_means(top), _means(bottom)))


def regret_ratios(results: Results, over: str = "default", measure: str = "regret") -> pd.DataFrame:
    """Each agent's mean regret over that of agent `over`, as a geometric mean over tasks.

    A task counts if its optimum is known and both have played it, on the seeds that they share.
    """
    tasks = dict(by_task(results))
    checks.choice("over", over, sorted({each["agent"] for own in tasks.values() for each in own}))
    logs: dict[str, list[Floats]] = {}
    for ranking in comparable(tasks, measure):
        for agent, own in ranking.finals.items():
            pairs = np.column_stack([own, ranking.finals.get(over, own * math.nan)])
            if len(pairs := pairs[~np.isnan(pairs).any(axis=1)]):
                logs.setdefault(agent, []).append(np.log(_ratio(*_means(pairs).T)))
    rows = [
        (agent, len(each), *Estimate.of(np.exp(np.mean(each, axis=0))))
        for agent, each in logs.items()
    ]
    columns = ["agent", "tasks", "ratio", "ratio_low", "ratio_high"]
    return pd.DataFrame(rows, columns=columns).sort_values("ratio", ignore_index=True)


def performance_profiles(results: Results, measure: str = "regret") -> pd.DataFrame:
    """The share of an agent's tasks where its mean regret is within `factor` of the best agent's.

    These are the profiles of Dolan and Moré (2002), over the tasks whose optimum is known.
    """
    ratios: dict[str, list[Floats]] = {}
    for ranking in comparable(results, measure):
        means = np.array([_means(own[~np.isnan(own)]) for own in ranking.finals.values()])
        for agent, own in zip(ranking.finals, _ratio(means, means.min(axis=0)), strict=True):
            ratios.setdefault(agent, []).append(own)
    steps = [1.0, *(own[0] for tasks in ratios.values() for own in tasks)]
    factors = np.geomspace(1, 1.2 * max(steps), 200)
    rows = []
    for agent, tasks in ratios.items():
        # For each resample and factor, the share of tasks. A task with one seed has no resamples.
        shares = np.zeros((1 + RESAMPLES, len(factors)))
        for own in tasks:
            shares += np.where(np.isnan(own), own[0], own)[:, None] <= factors
        shares /= len(tasks)
        band = zip(factors, shares[0], *interval(shares[1:]), strict=True)
        rows += [(agent, len(tasks), *point) for point in band]
    columns = ["agent", "tasks", "factor", "share", "share_low", "share_high"]
    return pd.DataFrame(rows, columns=columns)


def comparable(results: Results, measure: str = "regret") -> list[Ranking]:
    """The tasks where a ratio of regrets makes sense. Against an adversary they can be negative."""
    rankings = [Ranking.of(entrants, measure) for _, entrants in by_task(results)]
    return [
        ranking
        for ranking in rankings
        if ranking.is_regret and np.nanmean(ranking.finals[ranking.best]) > -1e-9
    ]


def _means(values: Floats) -> Floats:
    """The mean, followed by its resamples."""
    return np.concatenate([values.mean(axis=0, keepdims=True), resampled_means(values)])


def _ratio(top: Floats, bottom: Floats) -> Any:
    floor = np.maximum(np.maximum(top, bottom) / LARGEST_RATIO, np.finfo(float).tiny)
    return np.maximum(top, floor) / np.maximum(bottom, floor)
