"""Statistics of each task, with 95% intervals over seeds."""

from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hdbandit_bench.report.intervals import Estimate, estimate_columns, exponent_of, mean_of
from hdbandit_bench.report.names import natural_order, short_text, spelled
from hdbandit_bench.report.ranking import Ranking, rankings
from hdbandit_bench.report.tasks import Results, Runs, by_task

# The leaderboard's own columns. Arguments and agents get theirs between these.
_TASK_COLUMNS = ("task", "env")
_OUTCOME_COLUMNS = ("best", "tied_with_best", "failed", "unplayed")
_OWN_COLUMNS = (*_TASK_COLUMNS, "measure", *_OUTCOME_COLUMNS)


def summarize(results: Results) -> pd.DataFrame:
    """Summarize how each agent did on each task: its final regret (or reward), and its time.

    This is the report's `summary.csv`. Intervals are 95% t-intervals over seeds, and one seed gets
    none. Rare huge regrets make them too narrow, so look at the worst run too.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows. Unlike the
        report, this keeps runs on tuning seeds, and knows nothing of an agent that has no row
        because all its runs failed.

    Returns
    -------
    DataFrame
        A row for each task and agent, with each task's best first. A column marked ± has its
        interval in two more, whose names end in `_low` and `_high`. What is unknown is NaN.

        - `task`, `agent`: their labels.
        - `seeds`: the runs behind the mean.
        - `failed`: the runs that raised, died, passed the time limit, refused only some instances
          or gave no number. An agent that has any ranks last.
        - `measure`: "regret", "regret against the reference" or "reward", summed over the rounds.
        - `mean` ±, `median`, `worst`: of that measure, at the end of a run.
        - `slope` ±: the log-log slope of mean regret over the last tenfold of rounds. An agent that
          knows its horizon explores early and has a flat curve, so compare theorems with
          `sweep_exponents` instead.
        - `theorem_slope`: the power of the horizon in the agent's regret bound.
        - `behind_best` ±: the measure minus that of the first agent, seed by seed.
        - `seconds_per_round`: the median time of a round, without compilation.
        - `compiled`: whether the compiled loop played the runs.
        - `gain` ±: where the optimum is unknown, the mean reward a round beyond that of `default`.
        - `simple_regret` ±, `recommended_reward` ±: of the last recommendation.
        - `false_positives` ±, `false_negatives` ±: the errors in the estimated support.
        - `setting`: the agent's arguments, its preset included.

    Examples
    --------
    >>> from hdbandit_bench import compare, summarize
    >>> agents = ["center", "uniform"]
    >>> results = compare("HDBandit-FewVars-v0", agents, horizon=100, seeds=10, jobs=1)
    >>> print(summarize(results)[["agent", "seeds", "mean", "mean_low", "mean_high"]].round())
         agent  seeds  mean  mean_low  mean_high
    0   center     10  19.0      15.0       23.0
    1  uniform     10  32.0      31.0       34.0
    """
    rows = []
    for ranking in rankings(results):
        rows += [_summary_row(ranking, agent) for agent in ranking.finals]
    return pd.DataFrame(rows)


def _summary_row(ranking: Ranking, agent: str) -> dict[str, Any]:
    task = ranking.task
    runs = task.agents[agent]
    finals = pd.Series(runs.finals(task.main_column))
    first_agent = next(iter(ranking.finals))
    finals_of_first = task.agents[first_agent].finals(task.main_column)
    gains = ranking.finals[agent] if ranking.is_gain else np.empty(0)
    measure = task.main_column.removeprefix("cumulative_")
    if task.against == "reference":
        measure += " against the reference"
    return {
        "task": task.label,
        "agent": agent,
        "seeds": finals.count(),
        "failed": ranking.failed[agent],
        "measure": measure,
        **runs.final_mean(task.main_column).columns("mean"),
        "median": finals.dropna().median(),
        "worst": finals.min() if measure == "reward" else finals.max(),
        **_late_slope(runs).columns("slope"),
        "theorem_slope": runs["theorem_slope"] or np.nan,
        **mean_of(finals - finals_of_first).columns("behind_best"),
        "seconds_per_round": runs.rows["seconds_per_round"].dropna().median(),
        "compiled": bool(runs["compiled"]),
        **mean_of(gains).columns("gain"),
        **runs.final_mean("simple_regret").columns("simple_regret"),
        **runs.final_mean("recommended_reward").columns("recommended_reward"),
        **runs.final_mean("false_positives").columns("false_positives"),
        **runs.final_mean("false_negatives").columns("false_negatives"),
        "setting": spelled(runs.settings_with_preset),
    }


def _late_slope(runs: Runs) -> Estimate:
    """Fit the log-log slope of mean regret over the last tenfold of rounds."""
    is_late = runs.rounds >= runs.rounds[-1] / 10
    curves = runs.curves("cumulative_regret")
    finished = curves[np.isfinite(curves[:, -1])]
    return exponent_of(runs.rounds[is_late], finished[:, is_late])


def paired_differences(results: Results) -> pd.DataFrame:
    """Compare every two agents on a task, on the seeds, and so the instances, that both played.

    This is the report's `differences.csv`. Pairing takes out what the instances add to the spread,
    so these intervals can exclude 0 where the agents' own intervals overlap.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows.

    Returns
    -------
    DataFrame
        A row for each `task`, `agent` and `other` agent, with the number of `seeds` that they
        share. `difference` is the mean of the agent's final regret (or reward) minus the other's.
        `difference_low` and `difference_high` are its 95% interval.

    Examples
    --------
    >>> from hdbandit_bench import compare, paired_differences
    >>> agents = ["center", "uniform"]
    >>> results = compare("HDBandit-FewVars-v0", agents, horizon=100, seeds=3, jobs=1)
    >>> print(paired_differences(results)[["agent", "other", "difference"]].round())
         agent    other  difference
    0   center  uniform       -16.0
    1  uniform   center        16.0
    """
    rows = []
    for task in by_task(results):
        finals = {agent: runs.finals(task.main_column) for agent, runs in task.agents.items()}
        for agent, other in permutations(finals, 2):
            differences = finals[agent] - finals[other]
            shared_seeds = np.isfinite(differences).sum()
            rows.append((task.label, agent, other, shared_seeds, *mean_of(differences)))
    columns = ["task", "agent", "other", "seeds", *estimate_columns("difference")]
    return pd.DataFrame(rows, columns=columns)


def leaderboard(results: Results, measure: str = "regret") -> pd.DataFrame:
    """Tabulate each agent's mean on each task, with the best agent, its ties and who failed.

    This is the report's `leaderboard.csv`. Where the optimum is unknown, agents rank by their gain
    over `default`: the mean reward a round beyond its own, or for simple regret the gain of the
    last recommendation. If `default` has not played, they rank by reward, or by regret against the
    environment's reference.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows.
    measure : {"regret", "simple_regret"}, default "regret"
        Regret judges all the rounds, and simple regret only the final `recommend()`.

    Returns
    -------
    DataFrame
        A row for each task, with these columns. Lists of agents are joined by "; ".

        - `task`, `env`, and a column for each argument of the tasks.
        - `measure`: what the means are, in words.
        - A column for each agent, with its mean over the runs that did not fail.
        - `best`: empty while runs are still to be played, or if every agent has failed.
        - `tied_with_best`: the agents that a paired t-test at 5% cannot tell from the best, with
          Holm's correction for their number. With one seed, all tie.
        - `failed`: the agents with a failed run. They are neither best nor tied.
        - `unplayed`: the number of runs that are still to be played.

    Examples
    --------
    >>> from hdbandit_bench import compare, leaderboard
    >>> agents = ["center", "uniform"]
    >>> results = compare("HDBandit-FewVars-v0", agents, horizon=100, seeds=3, jobs=1)
    >>> print(leaderboard(results)[["horizon", "measure", "center", "uniform", "best"]].round())
       horizon measure  center  uniform    best
    0      100  regret    16.0     31.0  center
    """
    layout = leaderboard_layout(rankings(results, measure))
    agent_columns = _column_names(layout.agents, taken=_OWN_COLUMNS, suffix=" (agent)")
    argument_columns = _column_names(
        layout.arguments, taken=(*_OWN_COLUMNS, *layout.agents), suffix=" (argument)"
    )
    rows = []
    for ranking in layout.rankings:
        task = ranking.task
        row = {
            "task": task.label,
            "env": task["env"],
            "measure": ranking.quantity,
            "best": ranking.best or "",
            "tied_with_best": "; ".join(ranking.tied),
            "failed": "; ".join(agent for agent, count in ranking.failed.items() if count),
            "unplayed": task["unplayed"] or 0,
        }
        for name, value in task.arguments.items():
            row[argument_columns[name]] = value
        for agent, finals in ranking.finals.items():
            row[agent_columns[agent]] = mean_of(finals).value
        rows.append(row)
    columns = [
        *_TASK_COLUMNS,
        *argument_columns.values(),
        "measure",
        *agent_columns.values(),
        *_OUTCOME_COLUMNS,
    ]
    return pd.DataFrame(rows, columns=columns)


def _column_names(names: list[str], taken: tuple[str, ...], suffix: str) -> dict[str, str]:
    """Map each name to its column, which has the suffix if the name is already taken."""
    return {name: name + suffix if name in taken else name for name in names}


class LeaderboardLayout(NamedTuple):
    """The order of a leaderboard's rows and columns.

    Attributes
    ----------
    rankings : list of Ranking
        The rows, sorted by environment and then by the values of `arguments`.
    arguments : list of str
        The arguments of the tasks. The one with the most values comes last, so that neighboring
        rows differ in it.
    agents : list of str
        The labels of the agents, in alphabetical order.
    """

    rankings: list[Ranking]
    arguments: list[str]
    agents: list[str]


def leaderboard_layout(ranked: list[Ranking]) -> LeaderboardLayout:
    """Put the rows and columns of a leaderboard in order.

    Parameters
    ----------
    ranked : list of Ranking
        A ranking for each task.
    """
    values = pd.DataFrame(ranking.task.arguments for ranking in ranked)
    value_counts = values.map(str).nunique()
    arguments = sorted(value_counts.index, key=lambda name: (value_counts[name], name))

    def row_key(ranking: Ranking) -> list[object]:
        texts = [short_text(ranking.task.arguments.get(name, "")) for name in arguments]
        return [ranking.task["env"], *map(natural_order, texts)]

    agents = {agent for ranking in ranked for agent in ranking.finals}
    return LeaderboardLayout(
        rankings=sorted(ranked, key=row_key),
        arguments=arguments,
        agents=sorted(agents, key=lambda agent: (natural_order(agent.lower()), agent)),
    )
