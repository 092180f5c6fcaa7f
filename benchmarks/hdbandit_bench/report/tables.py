"""Statistics as tables of text, which the terminal, HTML and LaTeX all show alike."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.intervals import Estimate, mean_of
from hdbandit_bench.report.names import bracketed, counted, number, plus_minus, shown, spelled
from hdbandit_bench.report.ranking import Ranking
from hdbandit_bench.report.summaries import in_board_order
from hdbandit_bench.report.tasks import Runs, TaskResults, names_of


class Best(str):
    """A cell that is set in bold."""


class Tied(str):
    """A cell that is underlined."""


STATISTICS: dict[str, Callable[[Ranking, str], str]] = {
    "mean": lambda ranking, agent: plus_minus(mean_of(ranking.finals[agent])),
    "median": lambda ranking, agent: number(ranking.median(agent)),
    "worst": lambda ranking, agent: number(ranking.worst(agent)),
}


def board(found: list[Ranking], statistic: str = "mean") -> tuple[str, pd.DataFrame]:
    """A caption, and a table of tasks by agents. It is indexed by what differs between tasks."""
    found, arguments, agents = in_board_order(found)
    tasks = [ranking.task for ranking in found]
    keys = pd.DataFrame(
        [task.name, *(shown(task.arguments.get(name, "–")) for name in arguments), each.quantity]
        for task, each in zip(tasks, found, strict=True)
    ).set_axis(["Environment", *arguments, "Measure"], axis=1)
    varies = (keys.nunique() > 1).to_numpy()
    fixed = spelled(keys.iloc[0, 1:-1][~varies[1:-1]].to_dict())
    index = keys.loc[:, varies]
    if index.empty or index.duplicated().any():
        index = pd.DataFrame({"Task": [task.label if tasks[1:] else task.name for task in tasks]})
    cells = [[_board_cell(ranking, agent, statistic) for agent in agents] for ranking in found]
    names = names_of(tasks)
    table = pd.DataFrame(cells, pd.MultiIndex.from_frame(index), map(names.get, agents), object)
    subject = ", ".join(filter(None, [*keys["Environment"].unique(), fixed]))
    return f"{subject}: {_method(found, statistic)} {settings_note(tasks)}".strip(), table


def summary_table(task: TaskResults, summary: pd.DataFrame) -> pd.DataFrame:
    """One task's rows of `summarize`. A column that says nothing on this task is left out."""
    names = names_of([task])
    table = pd.DataFrame(
        {
            "Agent": names[row["agent"]],
            "Setting": _hidden_settings(task.agents[row["agent"]], names[row["agent"]]) or "–",
            "Seeds": str(row["seeds"]),
            "Failed": str(row["failed"] or "–"),
            "Gain a round over Default": with_interval(row, "gain"),
            f"{row['measure'].capitalize()} [95%]": with_interval(row, "mean"),
            "Median": number(row["median"]),
            "Worst": number(row["worst"]),
            "Paired gap to the first": with_interval(row, "behind_best") if rank else "–",
            "Simple regret": with_interval(row, "simple_regret"),
            "Recommendation's reward": with_interval(row, "recommended_reward"),
            "False positives": with_interval(row, "false_positives"),
            "False negatives": with_interval(row, "false_negatives"),
            "Log-log slope": with_interval(row, "slope", 2),
            "µs a round": number(1e6 * row["seconds_per_round"]),
            "Loop": ("compiled" if row["compiled"] else "step") if row["seeds"] else "–",
        }
        for rank, row in enumerate(summary.to_dict("records"))
    )
    return table.loc[:, (table != "–").any()]


def crossed(table: pd.DataFrame, across: str, name: str, count: str) -> pd.DataFrame:
    """A row for each agent and a column for each value of `across`, with the estimate `name`.

    Beside it stand the agent's failed runs, and its `count` of tasks if others have more.
    """
    most = table.groupby(across)[count].max()
    cells: dict[str, dict[str, str]] = {}
    for row in table.to_dict("records"):
        text = with_interval(row, name) + f" on {row[count]}" * int(row[count] < most[row[across]])
        column = cells.setdefault(f"{row[across]} ({most[row[across]]})", {})
        column[row["agent"]] = text + f", {row['failed']} failed" * bool(row["failed"])
    order = table["agent"].unique()
    return pd.DataFrame(cells).reindex(order).fillna("").rename_axis("Agent")


def exponent_table(exponents: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Sweep": f"{row['argument']} on {row['fixed']}",
            "Agent": row["agent"],
            "Exponent [95%]": with_interval(row, "exponent", 2),
            "Its bound in theory": number(round(row["theorem"], 2)),
        }
        for row in exponents.to_dict("records")
    )


def tuning_table(tuning: pd.DataFrame) -> pd.DataFrame:
    """Rows of `load_tuning`: how often each setting was chosen, and for one task its mean."""
    rows = []
    for (agent, setting), own in tuning.groupby(["agent", "setting"]):
        chosen = f"on {own['chosen'].sum()} of {counted(len(own), 'task')}"
        rows.append({"Agent": agent, "Setting": spelled(json.loads(setting)), "Chosen": chosen})
        ends = sorted({end for ends in own["at_grid_end"] for end in ends.split("; ") if end})
        rows[-1]["At the end of its grid"] = "; ".join(ends) or "–"
        if tuning["task"].nunique() == 1:
            rows[-1][f"Mean {own['measure'].iloc[0]} in tuning"] = number(own["mean"].iloc[0])
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "–").any()]


def grid_end_note(tuning: pd.DataFrame) -> str:
    """A caution, if in these rows of `load_tuning` any choice lay at the end of its grid."""
    counts = tuning[tuning["at_grid_end"] != ""].groupby("agent").size()
    agents = "; ".join(f"{agent} on {counted(count, 'task')}" for agent, count in counts.items())
    return agents and (
        f"Caution: tuning chose the end of its grid for {agents}. A wider grid may do better."
    )


def settings_note(tasks: list[TaskResults]) -> str:
    """The settings of every peer, and of any other agent whose name does not show them."""
    notes, untouched = [], []
    for label, name in sorted(names_of(tasks).items()):
        played = [runs for task in tasks if (runs := task.agents.get(label)) and runs.played.any()]
        used = Counter(_hidden_settings(runs, name) for runs in played)
        is_untouched = bool(played) and not any(runs.played_with for runs in played)
        if len(kinds := sorted({runs["agent_name"] for runs in played})) > 1:
            notes.append(f"{name} is {' or '.join(kinds)}, by task.")
        if any(used):
            verb = "is tuned to" if played[0]["tuned"] else "plays with"
            each = [f"{setting} on {counted(n, 'task')}" for setting, n in used.most_common()]
            notes.append(f"{name} {verb} {'; '.join(each if len(used) > 1 else used)}.")
        elif is_untouched and (record := AGENTS.get(played[0]["agent_name"])) and record.peer:
            untouched.append(name)
    return " ".join(notes + [f"With default settings: {', '.join(untouched)}."] * bool(untouched))


def with_interval(row: Mapping[str, Any], name: str, digits: int | None = None) -> str:
    return bracketed(Estimate(row[name], row[f"{name}_low"], row[f"{name}_high"]), digits)


def _hidden_settings(runs: Runs, name: str) -> str:
    """Those that an agent's name does not show."""
    return spelled({key: at for key, at in runs.played_with.items() if f"{key}=" not in name})


def _method(found: list[Ranking], statistic: str) -> str:
    quantities = {
        f"{each.quantity} ({'higher' if each.higher_is_better else 'lower'} is better)"
        for each in found
    }
    seeds = sorted(max(map(each.seeds, each.finals)) for each in found)
    counts = f"{seeds[0]} to " * (seeds[0] < seeds[-1]) + counted(seeds[-1], "seed")
    method = f"{statistic} {' or '.join(sorted(quantities))} over {counts}"
    if statistic != "mean":
        return f"{method}."
    return (
        f"{method}, ± half the 95% interval. The best is bold, and those that cannot be told from "
        "it are underlined."
    )


def _board_cell(ranking: Ranking, agent: str, statistic: str) -> str:
    if agent not in ranking.finals:
        return ""
    seeds, failed = ranking.seeds(agent), ranking.failed[agent]
    if not seeds:
        return "failed" if failed else "not played"
    text = STATISTICS[statistic](ranking, agent)
    if failed:
        text += f" ({failed} failed)"
    elif seeds < max(map(ranking.seeds, ranking.finals)):
        text += f" ({counted(seeds, 'seed')})"
    if statistic == "mean" and agent == ranking.best:
        return Best(text)
    return Tied(text) if statistic == "mean" and agent in ranking.tied else text
