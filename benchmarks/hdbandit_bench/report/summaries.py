"""Statistics of each task, with 95% intervals over seeds."""

from itertools import permutations

import numpy as np
import pandas as pd

from hdbandit_bench.report.intervals import Estimate, exponent_of, mean_of
from hdbandit_bench.report.names import natural_order, shown, spelled
from hdbandit_bench.report.ranking import Ranking, rankings
from hdbandit_bench.report.tasks import Results, Runs, by_task

_OWN_COLUMNS = ("task", "env", "measure", "best", "tied_with_best", "failed", "unplayed")


def summarize(results: Results) -> pd.DataFrame:
    """A row for each task and agent, the best first: the final regret (or reward), and the time.

    `seeds` counts the runs behind the mean, and `failed` those that raised or gave no number.
    Where the optimum is unknown, `gain` is the mean reward a round beyond that of `default`.
    """
    rows = []
    for ranking in rankings(results):
        task = ranking.task
        first = task.agents[next(iter(ranking.finals))].finals(task.measure)
        against = " against the reference" * (task.against == "reference")
        for agent in ranking.finals:
            runs = task.agents[agent]
            finals = pd.Series(runs.finals(task.measure))
            rows.append(
                {
                    "task": task.label,
                    "agent": agent,
                    "seeds": finals.count(),
                    "failed": ranking.failed[agent],
                    "measure": task.measure.removeprefix("cumulative_") + against,
                    **mean_of(finals).columns("mean"),
                    "median": finals.dropna().median(),
                    "worst": finals.min() if task.against == "nothing" else finals.max(),
                    **_slope(runs).columns("slope"),
                    "theorem_slope": runs["theorem_slope"] or np.nan,
                    **mean_of(finals - first).columns("behind_best"),
                    "seconds_per_round": runs.rows["seconds_per_round"].dropna().median(),
                    "compiled": bool(runs["compiled"]),
                    **mean_of(ranking.finals[agent] if ranking.is_gain else []).columns("gain"),
                    **mean_of(runs.finals("simple_regret")).columns("simple_regret"),
                    **mean_of(runs.finals("recommended_reward")).columns("recommended_reward"),
                    **mean_of(runs.finals("false_positives")).columns("false_positives"),
                    **mean_of(runs.finals("false_negatives")).columns("false_negatives"),
                    "setting": spelled(runs.played_with),
                }
            )
    return pd.DataFrame(rows)


def paired_differences(results: Results) -> pd.DataFrame:
    """For every two agents on a task, the first's final regret (or reward) minus the second's.

    They are compared on the seeds, and so the instances, that both have played.
    """
    rows = []
    for task in by_task(results):
        finals = {agent: runs.finals(task.measure) for agent, runs in task.agents.items()}
        for first, second in permutations(finals, 2):
            gaps = finals[first] - finals[second]
            rows.append((task.label, first, second, np.isfinite(gaps).sum(), *mean_of(gaps)))
    columns = ["task", "agent", "other", "seeds", *Estimate().columns("difference")]
    return pd.DataFrame(rows, columns=columns)


def leaderboard(results: Results, measure: str = "regret") -> pd.DataFrame:
    """A row for each task: its arguments, each agent's mean, the best, its ties and who failed."""
    found, arguments, agents = in_board_order(rankings(results, measure))
    heads = {agent: agent + " (agent)" * (agent in _OWN_COLUMNS) for agent in agents}
    keys = {name: name + " (argument)" * (name in (*_OWN_COLUMNS, *agents)) for name in arguments}
    rows = [
        {
            "task": ranking.task.label,
            "env": ranking.task["env"],
            **{keys[name]: value for name, value in ranking.task.arguments.items()},
            "measure": ranking.quantity,
            **{heads[agent]: mean_of(own).value for agent, own in ranking.finals.items()},
            "best": ranking.best or "",
            "tied_with_best": "; ".join(ranking.tied),
            "failed": "; ".join(agent for agent, count in ranking.failed.items() if count),
            "unplayed": ranking.task["unplayed"] or 0,
        }
        for ranking in found
    ]
    columns = [*_OWN_COLUMNS[:2], *keys.values(), "measure", *heads.values(), *_OWN_COLUMNS[3:]]
    return pd.DataFrame(rows, columns=columns)


def in_board_order(found: list[Ranking]) -> tuple[list[Ranking], list[str], list[str]]:
    """The tasks, their arguments and the agents.

    The argument with the most values comes last, so that neighboring rows differ in it.
    """
    values = pd.DataFrame(ranking.task.arguments for ranking in found).map(str).nunique()
    arguments = sorted(values.index, key=lambda name: (values[name], name))

    def place(ranking: Ranking) -> list[object]:
        own = (shown(ranking.task.arguments.get(name, "")) for name in arguments)
        return [ranking.task["env"], *map(natural_order, own)]

    agents = {agent for ranking in found for agent in ranking.finals}
    in_order = sorted(agents, key=lambda agent: (natural_order(agent.lower()), agent))
    return sorted(found, key=place), arguments, in_order


def _slope(runs: Runs) -> Estimate:
    """The log-log slope of the mean curve over the last tenfold of rounds."""
    late, curves = runs.rounds >= runs.rounds[-1] / 10, runs.curves("cumulative_regret")
    return exponent_of(runs.rounds[late], curves[np.isfinite(curves[:, -1])][:, late])
