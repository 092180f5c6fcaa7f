"""Statistics as tables of text, which the terminal, HTML and LaTeX all show alike."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.intervals import Estimate, estimate_columns
from hdbandit_bench.report.names import bracketed, counted, number, plus_minus, short_text, spelled
from hdbandit_bench.report.ranking import Ranking
from hdbandit_bench.report.summaries import LeaderboardLayout, leaderboard_layout
from hdbandit_bench.report.tasks import Runs, TaskResults, names_of

_BLANK = "–"  # A cell with nothing to say. `number` writes NaN in the same way.
_MICROSECONDS_IN_A_SECOND = 1e6


class Best(str):
    """The cell of a task's best agent, which is set in bold."""


class Tied(str):
    """The cell of an agent that cannot be told from the best, which is underlined."""


def _mean_cell(ranking: Ranking, agent: str) -> str:
    mean = ranking.mean(agent)
    is_cut_off = mean.low == 0 < mean.value  # Then ± would reach below zero.
    return bracketed(mean) if is_cut_off else plus_minus(mean)


STATISTICS: dict[str, Callable[[Ranking, str], str]] = {
    "mean": _mean_cell,
    "median": lambda ranking, agent: number(ranking.median(agent)),
    "worst": lambda ranking, agent: number(ranking.worst(agent)),
}
"""What a leaderboard can show, each as a function that writes one agent's cell."""


def leaderboard_table(ranked: list[Ranking], statistic: str = "mean") -> tuple[str, pd.DataFrame]:
    """Write a leaderboard, with a row for each task and a column for each agent.

    Parameters
    ----------
    ranked : list of Ranking
        A ranking for each task.
    statistic : {"mean", "median", "worst"}, default "mean"
        What the cells show. Only means mark the best agent and its ties.

    Returns
    -------
    caption : str
        What all the tasks share, what the cells show, and the agents' settings.
    table : DataFrame
        The cells, indexed by what differs between the tasks.
    """
    layout = leaderboard_layout(ranked)
    tasks = [ranking.task for ranking in layout.rankings]
    subject, index = _subject_and_index(layout)
    names = names_of(tasks)
    cells = [
        [_leaderboard_cell(ranking, agent, statistic) for agent in layout.agents]
        for ranking in layout.rankings
    ]
    table = pd.DataFrame(
        cells,
        index=pd.MultiIndex.from_frame(index),
        columns=[names[agent] for agent in layout.agents],
        dtype=object,  # As plain strings, the cells would lose their marks.
    )
    caption = f"{subject}: {_describe_cells(layout.rankings, statistic)} {settings_note(tasks)}"
    return caption.strip(), table


def _subject_and_index(layout: LeaderboardLayout) -> tuple[str, pd.DataFrame]:
    """Split the tasks' descriptions into what they all share, and columns that tell them apart."""
    rows = []
    for ranking in layout.rankings:
        task = ranking.task
        values = [short_text(task.arguments.get(name, _BLANK)) for name in layout.arguments]
        rows.append([task.name, *values, ranking.quantity])
    descriptions = pd.DataFrame(rows, columns=["Environment", *layout.arguments, "Measure"])
    varies = (descriptions.nunique() > 1).to_numpy()

    argument_columns = slice(1, -1)
    first_arguments = descriptions.iloc[0, argument_columns]
    shared_arguments = first_arguments[~varies[argument_columns]].to_dict()
    subjects = [*descriptions["Environment"].unique(), spelled(shared_arguments)]
    subject = ", ".join(part for part in subjects if part)

    index = descriptions.loc[:, varies]
    if len(layout.rankings) == 1:
        index = pd.DataFrame({"Task": [layout.rankings[0].task.name]})
    elif index.empty or index.duplicated().any():
        index = pd.DataFrame({"Task": [ranking.task.label for ranking in layout.rankings]})
    return subject, index


def _leaderboard_cell(ranking: Ranking, agent: str, statistic: str) -> str:
    if agent not in ranking.finals:
        return ""
    seeds = ranking.seeds(agent)
    failed = ranking.failed[agent]
    if not seeds:
        return "failed" if failed else "not played"
    text = STATISTICS[statistic](ranking, agent)
    if failed:
        text += f" ({failed} failed)"
    elif seeds < ranking.most_seeds:
        text += f" ({counted(seeds, 'seed')})"
    if statistic == "mean" and agent == ranking.best:
        return Best(text)
    if statistic == "mean" and agent in ranking.tied:
        return Tied(text)
    return text


def _describe_cells(ranked: list[Ranking], statistic: str) -> str:
    quantities = set()
    for ranking in ranked:
        direction = "higher" if ranking.higher_is_better else "lower"
        quantities.add(f"{ranking.quantity} ({direction} is better)")
    seed_counts = [ranking.most_seeds for ranking in ranked]
    seeds = counted(max(seed_counts), "seed")
    if min(seed_counts) < max(seed_counts):
        seeds = f"{min(seed_counts)} to {seeds}"
    description = f"{statistic} {' or '.join(sorted(quantities))} over {seeds}"
    if statistic != "mean":
        return f"{description}."
    return (
        f"{description}, ± half the 95% interval, or that interval in brackets. The best is bold, "
        "and those that cannot be told from it, with Holm's correction, are underlined."
    )


def summary_table(task: TaskResults, summary: pd.DataFrame) -> pd.DataFrame:
    """Write one task's summary, with a row for each agent. Columns that say nothing are left out.

    Parameters
    ----------
    task : TaskResults
        The task and its runs.
    summary : DataFrame
        Its rows of `summarize`, with the best agent first.
    """
    names = names_of([task])
    rows = []
    for rank, row in enumerate(summary.to_dict("records")):
        name = names[row["agent"]]
        loop = "compiled" if row["compiled"] else "step"
        rows.append(
            {
                "Agent": name,
                "Setting": _settings_not_in(name, task.agents[row["agent"]]) or _BLANK,
                "Seeds": str(row["seeds"]),
                "Failed": str(row["failed"] or _BLANK),
                "Gain a round over Default": _with_interval(row, "gain"),
                f"{row['measure'].capitalize()} [95%]": _with_interval(row, "mean"),
                "Median": number(row["median"]),
                "Worst": number(row["worst"]),
                "Paired gap to the first": _with_interval(row, "behind_best") if rank else _BLANK,
                "Simple regret": _with_interval(row, "simple_regret"),
                "Recommendation's reward": _with_interval(row, "recommended_reward"),
                "False positives": _with_interval(row, "false_positives"),
                "False negatives": _with_interval(row, "false_negatives"),
                "Log-log slope": _with_interval(row, "slope", digits=2),
                "µs a round": number(_MICROSECONDS_IN_A_SECOND * row["seconds_per_round"]),
                "Loop": loop if row["seeds"] else _BLANK,
            }
        )
    return _without_blank_columns(pd.DataFrame(rows))


def pivot_table(rows: pd.DataFrame, across: str, estimate: str, count: str) -> pd.DataFrame:
    """Write estimates over many tasks, with a row for each agent and a column for each group.

    A cell also has the agent's failed runs, and its number of tasks if other agents have more.

    Parameters
    ----------
    rows : DataFrame
        Rows of `scores` or `bbob_summary`.
    across : str
        The column that names the groups, such as "env".
    estimate : str
        The column to show with its interval, such as "score".
    count : str
        The column that counts the tasks behind it.
    """
    most_by_group = rows.groupby(across)[count].max()
    columns: dict[str, dict[str, str]] = {}
    for row in rows.to_dict("records"):
        most = most_by_group[row[across]]
        text = _with_interval(row, estimate)
        if row[count] < most:
            text += f" on {row[count]}"
        if row["failed"]:
            text += f", {row['failed']} failed"
        columns.setdefault(f"{row[across]} ({most})", {})[row["agent"]] = text
    table = pd.DataFrame(columns).reindex(rows["agent"].unique())
    return table.fillna("").rename_axis("Agent")


def exponent_table(exponents: pd.DataFrame) -> pd.DataFrame:
    """Write the fitted exponents of sweeps beside those of the theorems.

    Parameters
    ----------
    exponents : DataFrame
        Rows of `sweep_exponents`.
    """
    return pd.DataFrame(
        {
            "Sweep": f"{row['argument']} on {row['fixed']}",
            "Agent": row["agent"],
            "Exponent [95%]": _with_interval(row, "exponent", digits=2),
            "Its bound in theory": number(round(row["theorem"], 2)),
        }
        for row in exponents.to_dict("records")
    )


def tuning_table(tuning: pd.DataFrame) -> pd.DataFrame:
    """Write how often tuning chose each setting, and for a single task also that setting's mean.

    Parameters
    ----------
    tuning : DataFrame
        Rows of `load_tuning`.
    """
    is_one_task = tuning["task"].nunique() == 1
    rows = []
    for (agent, setting), tried in tuning.groupby(["agent", "setting"]):
        grid_ends = {end for ends in tried["at_grid_end"] for end in ends.split("; ") if end}
        row = {
            "Agent": agent,
            "Setting": spelled(json.loads(setting)),
            "Chosen": f"on {tried['chosen'].sum()} of {counted(len(tried), 'task')}",
            "At the end of its grid": "; ".join(sorted(grid_ends)) or _BLANK,
        }
        if is_one_task:
            row[f"Mean {tried['measure'].iloc[0]} in tuning"] = number(tried["mean"].iloc[0])
        rows.append(row)
    return _without_blank_columns(pd.DataFrame(rows))


def grid_end_note(tuning: pd.DataFrame) -> str:
    """Write a caution if any choice of tuning lay at the end of its grid, and else nothing.

    Parameters
    ----------
    tuning : DataFrame
        Rows of `load_tuning`.
    """
    counts = tuning[tuning["at_grid_end"] != ""].groupby("agent").size()
    if counts.empty:
        return ""
    agents = "; ".join(f"{agent} on {counted(count, 'task')}" for agent, count in counts.items())
    return f"Caution: tuning chose the end of its grid for {agents}. A wider grid may do better."


def settings_note(tasks: list[TaskResults]) -> str:
    """Write the settings that the agents' display names do not show.

    It also lists the peers, the agents of other libraries, that play with their default settings.

    Parameters
    ----------
    tasks : list of TaskResults
        The tasks of the table that the note goes with.
    """
    notes = []
    peers_with_defaults = []
    for label, name in sorted(names_of(tasks).items()):
        entered = [task.agents[label] for task in tasks if label in task.agents]
        played = [runs for runs in entered if runs.played.any()]
        if not played:
            continue
        kinds = sorted({runs["agent_name"] for runs in played})
        if len(kinds) > 1:
            notes.append(f"{name} is {' or '.join(kinds)}, by task.")
        tasks_by_setting = Counter(_settings_not_in(name, runs) for runs in played)
        if any(tasks_by_setting):
            verb = "is tuned, and plays with" if played[0]["tuned"] else "plays with"
            notes.append(f"{name} {verb} {_list_settings(tasks_by_setting)}.")
        elif _is_peer(played[0]) and not any(runs.settings_with_preset for runs in played):
            peers_with_defaults.append(name)
    if peers_with_defaults:
        notes.append(f"With default settings: {', '.join(peers_with_defaults)}.")
    return " ".join(notes)


def _list_settings(tasks_by_setting: Counter[str]) -> str:
    if len(tasks_by_setting) == 1:
        return next(iter(tasks_by_setting))
    uses = tasks_by_setting.most_common()
    return "; ".join(f"{setting} on {counted(count, 'task')}" for setting, count in uses)


def _is_peer(runs: Runs) -> bool:
    name = runs["agent_name"]
    return name in AGENTS and bool(AGENTS[name].peer)


def _settings_not_in(name: str, runs: Runs) -> str:
    """Spell out the settings that an agent's display name does not show."""
    settings = runs.settings_with_preset
    return spelled({key: value for key, value in settings.items() if f"{key}=" not in name})


def _with_interval(row: Mapping[str, Any], name: str, digits: int | None = None) -> str:
    value, low, high = (row[column] for column in estimate_columns(name))
    return bracketed(Estimate(value, low, high), digits)


def _without_blank_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table != _BLANK).any()]
