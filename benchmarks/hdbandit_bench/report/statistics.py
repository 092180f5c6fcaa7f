"""Means, slopes, paired differences and scores, each with a 95% bootstrap interval over seeds."""

import math
from itertools import permutations

import numpy as np
import pandas as pd

from hdbandit_bench.report.aggregates import interquartile_mean, run_scores
from hdbandit_bench.report.bootstrap import (
    RESAMPLES,
    Estimate,
    exponent_of,
    interval,
    mean_of,
    resampled_means,
)
from hdbandit_bench.report.curves import Curves, Results, by_task
from hdbandit_bench.report.names import spelled
from hdbandit_bench.report.ranking import Ranking, aligned
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats, Ints

__all__ = [
    "RESAMPLES",
    "Curves",
    "by_task",
    "interval",
    "paired_differences",
    "resampled_means",
    "scores",
    "slope",
    "summarize",
]


def slope(rounds: Ints, curves: Floats) -> Estimate:
    """The log-log slope of the mean curve over the last tenfold of rounds."""
    late = rounds >= rounds[-1] / 10
    return exponent_of(rounds[late], list(curves[:, late].T))


def summarize(results: Results) -> pd.DataFrame:
    """A row for each task and agent, the best first: the final regret (or reward), and the time.

    Where the optimum is unknown, `gain` is the mean reward a round beyond that of `default`.
    """
    rows = []
    for task, entrants in by_task(results):
        ranking, finals = Ranking.of(entrants), aligned(entrants, entrants[0].measure)
        gains = ranking.finals if ranking.is_gain else {}
        ranks = {agent: rank for rank, agent in enumerate(ranking.finals)}
        ordered = sorted(entrants, key=lambda curves: ranks.get(curves["agent"], math.inf))
        for curves in ordered:
            agent = curves["agent"]
            against = "" if curves["regret_against"] != "reference" else " against the reference"
            rows.append(
                {
                    "task": task,
                    "agent": agent,
                    "seeds": len(curves.seeds),
                    "measure": curves.measure.removeprefix("cumulative_") + against,
                    **mean_of(curves.finals).columns("mean"),
                    **slope(curves.rounds, curves.table("cumulative_regret")).columns("slope"),
                    "theorem_slope": curves["theorem_slope"],
                    **mean_of(finals[agent] - finals[ordered[0]["agent"]]).columns("behind_best"),
                    "seconds_per_round": np.median(curves.last("seconds_per_round")),
                    "compiled": curves["compiled"],
                    **mean_of(gains.get(agent, np.empty(0))).columns("gain"),
                    **mean_of(curves.last("simple_regret")).columns("simple_regret"),
                    **mean_of(curves.last("recommended_reward")).columns("recommended_reward"),
                    "setting": spelled(curves.settings),
                }
            )
    return pd.DataFrame(rows)


def paired_differences(results: Results) -> pd.DataFrame:
    """For every two agents on a task, the first's final regret (or reward) minus the second's.

    They are compared on the seeds, and so the instances, that both have played.
    """
    rows = []
    for task, entrants in by_task(results):
        finals = aligned(entrants, entrants[0].measure)
        for first, second in permutations(finals, 2):
            gaps = finals[first] - finals[second]
            rows.append((task, first, second, np.sum(~np.isnan(gaps)), *mean_of(gaps)))
    columns = ["task", "agent", "other", "seeds", *Estimate().columns("difference")]
    return pd.DataFrame(rows, columns=columns)


def scores(results: Results, measure: str = "regret", baseline: str | None = None) -> pd.DataFrame:
    """The interquartile mean of an agent's runs, where 1 is no better than a baseline, and 0 best.

    There is a row for each agent and environment, and one for "all" the tasks that it played.
    With a known optimum, a run scores its regret over the mean regret of `baseline`: by default
    `uniform`, or `default` where only that has played. Otherwise it scores by its gain over
    `default`. A task whose baseline has not played does not count.
    """
    tasks = dict(by_task(results))
    if baseline is not None:
        agents = {curves["agent"] for entrants in tasks.values() for curves in entrants}
        checks.choice("baseline", baseline, sorted(agents))
    baselines = ["uniform", "default"] if baseline is None else [baseline]
    runs: dict[tuple[str, str], list[Floats]] = {}
    for entrants in tasks.values():
        for agent, own in run_scores(Ranking.of(entrants, measure), baselines).items():
            for env in (entrants[0]["env"], "all"):
                runs.setdefault((env, agent), []).append(own)
    rows = [(*key, len(own), *interquartile_mean(own)) for key, own in runs.items()]
    columns = ["env", "agent", "tasks", *Estimate().columns("score")]
    return pd.DataFrame(rows, columns=columns).sort_values(["env", "score"], ignore_index=True)
