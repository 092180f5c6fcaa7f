"""One number over many tasks: scores, ratios of regret, and performance profiles.

The tasks are taken as fixed, so an interval says what other seeds could change. In each table,
agents with failed runs come last, and before them those that have played fewer of the tasks.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hdbandit_bench.report.intervals import (
    Estimate,
    estimate_columns,
    fewest_seeds,
    jackknife_means,
    paired,
    ratio_of,
)
from hdbandit_bench.report.names import natural_order, spelled
from hdbandit_bench.report.ranking import Ranking, rankings
from hdbandit_bench.report.tasks import Results, TaskResults, by_task
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

BBOB_GROUPS = {
    "all": range(1, 25),
    "separable": range(1, 6),
    "moderate conditioning": range(6, 10),
    "high conditioning": range(10, 15),
    "multimodal, global structure": range(15, 20),
    "multimodal, weak structure": range(20, 25),
}
"""The functions of each group, after Hansen, Finck, Ros and Auger (2009)."""

_DEFAULT_BBOB_FUNCTION = 1
_PROFILE_POINTS = 200
_PROFILE_OVERHANG = 1.2  # A profile goes on a little past its last step, so that the step shows.


class _TaskScore(NamedTuple):
    """An agent's score on one task.

    Attributes
    ----------
    replicates : ndarray of shape (1 + n_seeds, 2)
        Its jackknife replicates, computed in two ways. The interval covers those of both.
    seeds : int
        The number of seeds behind it.
    """

    replicates: Floats
    seeds: int


def scores(results: Results, measure: str = "regret", baseline: str | None = None) -> pd.DataFrame:
    """Score each agent over many tasks, where 0 is best and 1 is no better than a baseline.

    This is the report's `scores.csv`. A score is a mean over the tasks that the agent has played,
    so compare agents only on the same tasks. A task whose baseline has not played does not count.

    With a known optimum, the score on a task is the agent's mean regret over the baseline's.
    Otherwise it is 1 − gain / unit, for its gain over `default`. The unit is the best agent's mean
    gain, or the median size of the agents' gains and losses if that is larger. So those scores
    depend on who plays.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows.
    measure : {"regret", "simple_regret"}, default "regret"
        Regret judges all the rounds, and simple regret only the final `recommend()`.
    baseline : str, optional
        The name or label of the agent that scores 1 where the optimum is known. By default it is
        `uniform`, or `default` where only that has played.

    Returns
    -------
    DataFrame
        A row for each `env` and `agent`, and one with the `env` "all" for all the agent's tasks.
        It has the number of `tasks`, the `score` with its 95% interval from `score_low` to
        `score_high`, and the number of runs that `failed`.

    Examples
    --------
    >>> from hdbandit_bench import compare, scores
    >>> agents = ["center", "uniform"]
    >>> results = compare("HDBandit-FewVars-v0", agents, horizon=100, seeds=3, jobs=1)
    >>> print(scores(results).query("env == 'all'")[["agent", "tasks", "score"]].round(1))
         agent  tasks  score
    2   center      1    0.5
    3  uniform      1    1.0
    """
    tasks = by_task(results)
    _check_agent("baseline", baseline, tasks)
    ranked = rankings(tasks, measure)

    task_scores: dict[tuple[str, str], list[_TaskScore]] = {}
    rankings_by_env = {"all": list(ranked)}
    for ranking in ranked:
        env = ranking.task["env"]
        rankings_by_env.setdefault(env, []).append(ranking)
        for agent, score in _task_scores(ranking, baseline):
            task_scores.setdefault((env, agent), []).append(score)
            task_scores.setdefault(("all", agent), []).append(score)

    rows = []
    for env, of_env in rankings_by_env.items():
        agents = dict.fromkeys(agent for ranking in of_env for agent in ranking.finals)
        for agent in agents:
            own_scores = task_scores.get((env, agent), [])
            failed = _count_failed(agent, of_env)
            # An agent that only failed is listed too, unless nobody has a score.
            if own_scores or (failed and task_scores):
                rows.append((env, agent, len(own_scores), *_mean_score(own_scores), failed))
    table = _sorted_table(rows, keys=["env", "agent", "tasks"], estimate="score")
    return table.sort_values("env", kind="stable", ignore_index=True)


def _task_scores(ranking: Ranking, baseline: str | None) -> Iterator[tuple[str, _TaskScore]]:
    if ranking.is_gain:
        yield from _scores_from_gains(ranking)
    elif ranking.task.against == "optimum":
        yield from _scores_from_regrets(ranking, baseline)


def _scores_from_regrets(
    ranking: Ranking, baseline: str | None
) -> Iterator[tuple[str, _TaskScore]]:
    task = ranking.task
    usual_baseline = task.label_of("uniform") or task.label_of("default")
    label = task.find(baseline) if baseline else usual_baseline
    for agent, pair in _pairs_with(label, ranking):
        regret, baseline_regret = jackknife_means(pair).T
        if baseline_regret[0] > 0:
            ratio = regret / np.where(baseline_regret > 0, baseline_regret, np.nan)
            yield agent, _TaskScore(np.column_stack([ratio, ratio]), fewest_seeds(pair))


def _scores_from_gains(ranking: Ranking) -> Iterator[tuple[str, _TaskScore]]:
    gains = {
        agent: jackknife_means(finals)
        for agent, finals in ranking.finals.items()
        if ranking.seeds(agent)
    }
    table = np.column_stack(list(gains.values()))  # A row is a replicate, and a column an agent.
    differs_from_default = table[0] != 0
    if differs_from_default.any():
        # The best gain stands in for the optimum. Where there is none to speak of, losses count.
        nonzero = table[:, differs_from_default]
        unit = np.maximum(nonzero.max(axis=1), np.median(np.abs(nonzero), axis=1))
    else:
        unit = np.ones(len(table))
    # The best agent sets the unit, and would seem sure of its score unless that is held fixed.
    fixed_unit = np.full_like(unit, unit[0])
    units = np.column_stack([unit, fixed_unit])
    for agent, gain in gains.items():
        yield agent, _TaskScore(1 - gain[:, None] / units, ranking.seeds(agent))


def _mean_score(task_scores: list[_TaskScore]) -> Estimate:
    if not task_scores:
        return Estimate()
    replicates = np.mean([score.replicates for score in task_scores], axis=0)
    seeds = min(score.seeds for score in task_scores)
    values, lows, highs = Estimate.of(replicates, seeds)
    return Estimate(values[0], lows.min(), highs.max())


def regret_ratios(results: Results, over: str = "default", measure: str = "regret") -> pd.DataFrame:
    """Divide each agent's mean regret by another's, and take the geometric mean over tasks.

    A task counts if its optimum is known, no agent's mean regret on it is negative, and both agents
    have played it. They are compared on the seeds that they share. On each task the ratio counts as
    at most 10,000, either way, since one regret of zero would otherwise decide the mean.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows.
    over : str, default "default"
        The name or label of the agent whose regret is the denominator.
    measure : {"regret", "simple_regret"}, default "regret"
        Regret judges all the rounds, and simple regret only the final `recommend()`.

    Returns
    -------
    DataFrame
        A row for each `agent`, with the number of `tasks`, the `ratio` with its 95% interval from
        `ratio_low` to `ratio_high`, and the number of runs that `failed`. Lower is better.

    Examples
    --------
    >>> from hdbandit_bench import compare, regret_ratios
    >>> agents = ["center", "uniform"]
    >>> results = compare("HDBandit-FewVars-v0", agents, horizon=100, seeds=3, jobs=1)
    >>> print(regret_ratios(results, over="uniform")[["agent", "tasks", "ratio"]].round(1))
         agent  tasks  ratio
    0   center      1    0.5
    1  uniform      1    1.0
    """
    tasks = by_task(results)
    _check_agent("over", over, tasks)
    ranked = regret_rankings(tasks, measure)
    pairs_by_agent: dict[str, list[Floats]] = {}
    for ranking in ranked:
        for agent, pair in _pairs_with(ranking.task.find(over), ranking):
            pairs_by_agent.setdefault(agent, []).append(pair)
    rows = [
        (agent, len(pairs), *ratio_of(*pairs), _count_failed(agent, ranked))
        for agent, pairs in pairs_by_agent.items()
    ]
    return _sorted_table(rows, keys=["agent", "tasks"], estimate="ratio")


def performance_profiles(results: Results, measure: str = "regret") -> pd.DataFrame:
    """Find the share of an agent's tasks where its mean regret is within a factor of the best.

    A task counts if its optimum is known and no agent's mean regret on it is negative. An agent
    that fails on a task is within no factor there. `profile_figure` draws these numbers.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows.
    measure : {"regret", "simple_regret"}, default "regret"
        Regret judges all the rounds, and simple regret only the final `recommend()`.

    Returns
    -------
    DataFrame
        A row for each `agent` and each of 200 values of `factor` from 1 up, with the agent's number
        of `tasks` and the `share` of them. `share_low` and `share_high` put every task at one end
        of its 95% interval.

    References
    ----------
    Dolan and Moré, Benchmarking Optimization Software with Performance Profiles, Mathematical
    Programming 91, 2002.

    Examples
    --------
    At a factor of 1, the share is that of the tasks which the agent wins.

    >>> from hdbandit_bench import compare, performance_profiles
    >>> agents = ["center", "uniform"]
    >>> results = compare("HDBandit-FewVars-v0", agents, horizon=100, seeds=3, jobs=1)
    >>> profiles = performance_profiles(results)
    >>> print(profiles.groupby("agent")["share"].first().to_dict())
    {'center': 1.0, 'uniform': 0.0}
    """
    ratios_by_agent: dict[str, list[Estimate]] = {}
    finite_ratios = []
    for ranking in regret_rankings(results, measure):
        for agent, ratio in _ratios_to_the_best(ranking):
            ratios_by_agent.setdefault(agent, []).append(ratio)
            if ratio.value < np.inf:
                finite_ratios.append(ratio.value)
    factors = np.geomspace(1, _PROFILE_OVERHANG * max(finite_ratios, default=1), _PROFILE_POINTS)

    rows = []
    for agent, ratios in ratios_by_agent.items():
        ends = np.array(ratios)[..., None]  # The axes: task, (value, low, high), factor.
        is_within = np.where(np.isnan(ends), np.nan, ends <= factors)
        shares, highs, lows = is_within.mean(axis=0)  # Low ratios make for a high share.
        for point in zip(factors, shares, lows, highs, strict=True):
            rows.append((agent, len(ratios), *point))
    return pd.DataFrame(rows, columns=["agent", "tasks", "factor", *estimate_columns("share")])


def _ratios_to_the_best(ranking: Ranking) -> Iterator[tuple[str, Estimate]]:
    """Yield each agent's largest ratio of regret to any agent that never failed."""
    ratios: dict[str, list[Estimate]] = {agent: [] for agent in ranking.finals}
    rivals = [agent for agent, failed in ranking.failed.items() if not failed]
    for rival in rivals:
        for agent, pair in _pairs_with(rival, ranking):
            ratios[agent].append(ratio_of(pair))
    for agent, to_each_rival in ratios.items():
        if ranking.failed[agent]:
            yield agent, Estimate(np.inf, np.inf, np.inf)
        elif to_each_rival:
            yield agent, Estimate(*np.max(to_each_rival, axis=0))


def bbob_summary(results: Results, measure: str = "regret") -> pd.DataFrame:
    """Compute `regret_ratios` over `default` on BBOB, for all functions and for each group of them.

    This is the report's `bbob.csv`. The groups are COCO's five. Each *shape* is summarized apart:
    that is all the arguments of a task but its function.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. Only the BBOB tasks that `default` has played count.
    measure : {"regret", "simple_regret"}, default "regret"
        Regret judges all the rounds, and simple regret only the final `recommend()`.

    Returns
    -------
    DataFrame
        A row for each `shape`, `group` and `agent`, with the number of `functions`, the `ratio`
        with its 95% interval from `ratio_low` to `ratio_high`, and the runs that `failed`.

    Examples
    --------
    Playing BBOB needs the `coco` extra. The one function here is the sphere.

    >>> from hdbandit_bench import bbob_summary, compare
    >>> agents = ["default", "uniform"]
    >>> results = compare("HDBandit-BBOB-v0", agents, horizon=20, seeds=2, jobs=1)
    >>> print(bbob_summary(results)[["group", "agent", "functions", "ratio"]].round(1))
           group    agent  functions  ratio
    0        all  default          1    1.0
    1        all  uniform          1    1.4
    2  separable  default          1    1.0
    3  separable  uniform          1    1.4
    """
    rows = []
    for shape, tasks in bbob_shapes(results).items():
        for group, functions in BBOB_GROUPS.items():
            in_group = [task for task in tasks if _bbob_function(task) in functions]
            if in_group:
                ratios = regret_ratios(in_group, "default", measure)
                rows += [(shape, group, *row) for row in ratios.itertuples(index=False)]
    keys = ["shape", "group", "agent", "functions"]
    return pd.DataFrame(rows, columns=[*keys, *estimate_columns("ratio"), "failed"])


def bbob_shapes(results: Results) -> dict[str, list[TaskResults]]:
    """Group the BBOB tasks that `default` has played by all their arguments but the function.

    Parameters
    ----------
    results : DataFrame or list of TaskResults
        Rows of `load` or `compare`, or those grouped by task.
    """
    shapes: dict[str, list[TaskResults]] = {}
    for task in by_task(results):
        if task["env"].startswith("HDBandit-BBOB-") and task.label_of("default"):
            shape = {key: value for key, value in task.arguments.items() if key != "function"}
            shapes.setdefault(spelled(shape), []).append(task)
    return {shape: shapes[shape] for shape in sorted(shapes, key=natural_order)}


def regret_rankings(results: Results, measure: str = "regret") -> list[Ranking]:
    """Rank the agents on those tasks where ratios of regret make sense.

    Parameters
    ----------
    results : DataFrame or list of TaskResults
        Rows of `load` or `compare`, or those grouped by task.
    measure : {"regret", "simple_regret"}, default "regret"
        What to rank by.
    """
    return [ranking for ranking in rankings(results, measure) if ranking.is_regret]


def _bbob_function(task: TaskResults) -> Any:
    return task.arguments.get("function", _DEFAULT_BBOB_FUNCTION)


def _pairs_with(other: str | None, ranking: Ranking) -> Iterator[tuple[str, Floats]]:
    """Yield each agent's values beside the other's, if the two share any seed."""
    if other not in ranking.finals:
        return
    for agent, finals in ranking.finals.items():
        pair = paired(finals, ranking.finals[other])
        if fewest_seeds(pair):
            yield agent, pair


def _count_failed(agent: str, ranked: list[Ranking]) -> int:
    return sum(ranking.failed.get(agent, 0) for ranking in ranked)


def _sorted_table(rows: list[Any], keys: list[str], estimate: str) -> pd.DataFrame:
    """Sort rows of keys, an estimate and a count of failures, so that the best agent is first."""
    table = pd.DataFrame(rows, columns=[*keys, *estimate_columns(estimate), "failed"])
    table = table.sort_values(["failed", "tasks", estimate], ascending=[True, False, True])
    return table.reset_index(drop=True)


def _check_agent(argument: str, name: str | None, tasks: list[TaskResults]) -> None:
    """Raise a ValueError that lists the agents, if a name was given and none of them has it."""
    if name is None or any(task.find(name) for task in tasks):
        return
    labels = {agent for task in tasks for agent in task.agents}
    checks.choice(argument, name, sorted(labels))
