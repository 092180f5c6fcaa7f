"""One figure over many tasks: scores, ratios of regret, and performance profiles.

The tasks are taken as fixed, so an interval says what other seeds could change. In each table,
agents with failed runs come last, and before them those that have played fewer of the tasks.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_bench.report.intervals import Estimate, fewest_seeds, means, paired, ratio_of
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


def scores(results: Results, measure: str = "regret", baseline: str | None = None) -> pd.DataFrame:
    """The mean over tasks of an agent's score, where 1 is no better than a baseline, and 0 best.

    There is a row for each agent and environment, and one for "all" the tasks that it played.
    With a known optimum, the score is its mean regret over that of `baseline`: by default
    `uniform`, or `default` where only that has played. Otherwise it comes from its gain over
    `default`. A task whose baseline has not played does not count.
    """
    tasks, found = by_task(results), dict[tuple[str, str], list[tuple[Floats, int]]]()
    _check_agent("baseline", baseline, tasks)
    ranked = rankings(tasks, measure)
    for ranking in ranked:
        for agent, score, seeds in _task_scores(ranking, baseline):
            for env in (ranking.task["env"], "all"):
                found.setdefault((env, agent), []).append((score, seeds))
    rows = []
    for env in ("all", *dict.fromkeys(each.task["env"] for each in ranked)):
        within = [each for each in ranked if env in ("all", each.task["env"])]
        for agent in dict.fromkeys(agent for each in within for agent in each.finals):
            own, failed = found.get((env, agent), []), _failed(agent, within)
            if own or (failed and found):
                rows.append((env, agent, len(own), *_mean_score(own), failed))
    table = _ranked(rows, ["env", "agent", "tasks"], "score")
    return table.sort_values("env", kind="stable", ignore_index=True)


def regret_ratios(results: Results, over: str = "default", measure: str = "regret") -> pd.DataFrame:
    """Each agent's mean regret over that of agent `over`, as a geometric mean over tasks.

    A task counts if its optimum is known and both have played it, on the seeds that they share.
    """
    tasks, pairs = by_task(results), dict[str, list[Floats]]()
    _check_agent("over", over, tasks)
    for ranking in (ranked := comparable(tasks, measure)):
        for agent, pair in _pairs(ranking, ranking.task.find(over)):
            pairs.setdefault(agent, []).append(pair)
    rows = [(at, len(own), *ratio_of(*own), _failed(at, ranked)) for at, own in pairs.items()]
    return _ranked(rows, ["agent", "tasks"], "ratio")


def performance_profiles(results: Results, measure: str = "regret") -> pd.DataFrame:
    """The share of an agent's tasks where its mean regret is within `factor` of the best agent's.

    These are the profiles of Dolan and Moré (2002), over the tasks whose optimum is known. An agent
    that fails on a task is within no factor there. The band puts each task at its interval's end.
    """
    ratios: dict[str, list[Any]] = {}
    for ranking in comparable(results, measure):
        over: dict[str, list[Any]] = {agent: [] for agent in ranking.finals}
        for rival in (agent for agent, count in ranking.failed.items() if not count):
            for agent, pair in _pairs(ranking, rival):
                over[agent].append(ratio_of(pair))
        for agent, own in over.items():
            if own or ranking.failed[agent]:
                largest = np.full(3, np.inf) if ranking.failed[agent] else np.max(own, axis=0)
                ratios.setdefault(agent, []).append(largest)
    steps = [ratio for own in ratios.values() for ratio, _, _ in own if ratio < np.inf]
    factors, rows = np.geomspace(1, 1.2 * max(steps, default=1), 200), []
    for agent, own in ratios.items():
        within = np.where(np.isnan(own)[..., None], np.nan, np.array(own)[..., None] <= factors)
        share, high, low = within.mean(axis=0)
        rows += [(agent, len(own), *point) for point in zip(factors, share, low, high, strict=True)]
    return pd.DataFrame(rows, columns=["agent", "tasks", "factor", *Estimate().columns("share")])


def bbob_summary(results: Results, measure: str = "regret") -> pd.DataFrame:
    """`regret_ratios` over `default` for each shape: of all its functions, and of each group."""
    rows = []
    for shape, tasks in bbob_shapes(results).items():
        for group, functions in BBOB_GROUPS.items():
            if chosen := [task for task in tasks if task.arguments.get("function", 1) in functions]:
                ratios = regret_ratios(chosen, "default", measure)
                rows += [(shape, group, *row) for row in ratios.itertuples(index=False)]
    keys = ["shape", "group", "agent", "functions"]
    return pd.DataFrame(rows, columns=[*keys, *Estimate().columns("ratio"), "failed"])


def bbob_shapes(results: Results) -> dict[str, list[TaskResults]]:
    """The BBOB tasks that `default` has played, by all their arguments but the function."""
    found: dict[str, list[TaskResults]] = {}
    for task in by_task(results):
        if task["env"].startswith("HDBandit-BBOB-") and task.playing("default"):
            shape = {key: value for key, value in task.arguments.items() if key != "function"}
            found.setdefault(spelled(shape), []).append(task)
    return {shape: found[shape] for shape in sorted(found, key=natural_order)}


def comparable(results: Results, measure: str = "regret") -> list[Ranking]:
    return [ranking for ranking in rankings(results, measure) if ranking.is_regret]


def _task_scores(ranking: Ranking, baseline: str | None) -> Iterator[tuple[str, Floats, int]]:
    """Each agent's replicates in two columns, whose intervals may differ, and their seeds."""
    task = ranking.task
    if ranking.is_gain:
        gains = {agent: means(own) for agent, own in ranking.finals.items() if ranking.seeds(agent)}
        table = np.column_stack(list(gains.values()))
        # The best gain stands in for the optimum. Where there is none to speak of, losses count.
        moved = table[:, table[0] != 0] if table[0].any() else np.ones_like(table)
        unit = np.maximum(moved.max(axis=1), np.median(np.abs(moved), axis=1))
        # The best agent sets the unit, and would seem sure of its score unless that is held fixed.
        units = np.column_stack([unit, np.full_like(unit, unit[0])])
        for agent, own in gains.items():
            yield agent, 1 - own[:, None] / units, ranking.seeds(agent)
    elif task.against == "optimum":
        usual = task.playing("uniform") or task.playing("default")
        for agent, pair in _pairs(ranking, task.find(baseline) if baseline else usual):
            top, bottom = means(pair).T
            if bottom[0] > 0:
                ratio = top / np.where(bottom > 0, bottom, np.nan)
                yield agent, np.column_stack([ratio, ratio]), fewest_seeds(pair)


def _mean_score(tasks: list[tuple[Floats, int]]) -> Estimate:
    if not tasks:
        return Estimate()
    replicates, seeds = zip(*tasks, strict=True)
    values, lows, highs = Estimate.of(np.mean(replicates, axis=0), min(seeds))
    return Estimate(values[0], lows.min(), highs.max())


def _pairs(ranking: Ranking, other: str | None) -> Iterator[tuple[str, Floats]]:
    """Each agent's values beside another's, where they share a seed."""
    if other in ranking.finals:
        for agent, own in ranking.finals.items():
            if fewest_seeds(pair := paired(own, ranking.finals[other])):
                yield agent, pair


def _failed(agent: str, ranked: list[Ranking]) -> int:
    return sum(ranking.failed.get(agent, 0) for ranking in ranked)


def _ranked(rows: list[Any], keys: list[str], name: str) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*keys, *Estimate().columns(name), "failed"])
    return table.sort_values(["failed", "tasks", name], ascending=[True, False, True]).reset_index(
        drop=True
    )


def _check_agent(argument: str, name: str | None, tasks: list[TaskResults]) -> None:
    if name is not None and not any(task.find(name) for task in tasks):
        checks.choice(argument, name, sorted({agent for task in tasks for agent in task.agents}))
