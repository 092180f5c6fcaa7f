"""Write the manual's tables from stored results: python benchmarks/figures/write_tables.py

It first takes the final values of what has been played into results/SUITE, and keeps them in
benchmarks/figures/stored/. tables.toml says what each table shows.
"""

import re
import shutil
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_bench import load, regret_ratios, sweep_figure
from hdbandit_bench.report.intervals import Estimate, mean_of
from hdbandit_bench.report.names import bracketed, natural_order, number, plus_minus, spelled
from hdbandit_bench.report.tasks import Runs, TaskResults, by_task, names_of
from hdbandit_bench.runs.expand import expand
from hdbandit_bench.runs.suite import BUILT_IN, opened

HERE = Path(__file__).parent
ROOT, STORED = HERE.parents[1], HERE / "stored"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TABLES = tomllib.loads((HERE / "tables.toml").read_text(encoding="utf-8"))
FEWEST_SEEDS = 10
_PLACE = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_NOT_KEPT = ["seconds_per_round", "dependencies", "diagnostic_code", "lambda_min", "error_bound"]


def store(suite: str) -> None:
    """Keep each run's last row, and that of a tenth of its rounds. Cells not played now stay."""
    path, rows = STORED / f"{suite}.parquet", load(ROOT / "results" / suite)
    rows = rows[(rows["round"] >= rows["horizon"] / 10) & (rows["seed"] < 1000)]
    runs = rows.drop(columns=_NOT_KEPT).groupby(["task", "agent", "seed"])
    new = pd.concat([runs.head(1), runs.tail(1)])
    old = pd.read_parquet(path) if path.exists() else new[:0]
    with opened(BUILT_IN.get(suite, HERE / "suites" / f"{suite}.toml")) as stated:
        cells = {(cell.task.label, cell.agent.label): cell for cell in expand(stated)}
    kept = dict(iter(old.groupby(["task", "agent"])))
    for key, own in new.groupby(["task", "agent"]):
        if key in cells and own["seed"].nunique() + own["failed"].iloc[0] >= len(cells[key].seeds):
            kept[key] = own.assign(unplayed=0)
    current = [kept[key].assign(title=cells[key].task.title or "") for key in cells if key in kept]
    pd.concat(current, ignore_index=True).to_parquet(path, compression="zstd")


def store_claims(path: Path) -> None:
    """Experiments not played now stay."""
    old, new = (pd.read_csv(each, dtype=str) for each in (STORED / path.name, path))
    kept = {
        name: rows for each in (old, new) for name, rows in each.groupby("Experiment", sort=False)
    }
    pd.concat(kept.values()).to_csv(STORED / path.name, index=False)
    for picture in (ROOT / "docs" / "pictures" / "claims").iterdir():
        if picture.stem in set(new["Experiment"]):
            shutil.copy(path.parent / "figures" / picture.name, picture)


def mean(task: TaskResults, runs: Runs, column: str | None = None) -> str:
    """Where regret is unknown, of the reward a round."""
    rounds = task["horizon"] if task.against != "optimum" and not column else 1
    default = "cumulative_regret" if task.against == "optimum" else "cumulative_reward"
    return plus_minus(mean_of(runs.finals(column or default) / rounds))


def gain(task: TaskResults, runs: Runs, other: str, column: str = "cumulative_reward") -> str:
    gaps = runs.finals(column) - task.agents[str(task.find(other))].finals(column)
    return plus_minus(mean_of(gaps / (task["horizon"] if column == "cumulative_reward" else 1)))


def setting(task: TaskResults, runs: Runs) -> str:
    return f"`{spelled({key: at for key, at in runs.settings.items() if at is not False})}`"


def worst(task: TaskResults, runs: Runs) -> str:
    return number(np.nanmax(runs.finals("cumulative_regret")))


def ratio(tasks: list[TaskResults], agent: str, other: str, measure: str = "regret") -> str:
    row = regret_ratios(tasks, other, measure).set_index("agent").loc[tasks[0].find(agent)]
    return bracketed(Estimate(row.ratio, row.ratio_low, row.ratio_high), 2)


def growth(tasks: list[TaskResults], agent: str) -> str:
    """The largest exponent of the worst run's regret over the last tenfold, in any task."""
    played = [task.agents[agent] for task in tasks]
    ends = [np.nanmax(runs.curves("cumulative_regret"), axis=0) for runs in played]
    return f"{max(np.log10(late / early) for early, late in ends if early > 0):.2f}"


def worst_share(tasks: list[TaskResults], agent: str) -> str:
    """The worst run's regret over the worst of `default`, in the task where that is highest."""
    pairs = (
        [task.agents[each].finals("cumulative_regret") for each in (agent, "default")]
        for task in tasks
    )
    return f"{max(np.nanmax(own) / np.nanmax(other) for own, other in pairs):.2f}"


OF_ONE_TASK: dict[str, Callable[..., str]] = {
    each.__name__: each for each in (mean, gain, setting, worst)
}
OF_MANY_TASKS: dict[str, Callable[..., str]] = {
    each.__name__: each for each in (ratio, growth, worst_share)
}


def cell(tasks: list[TaskResults], statistic: str, agent: str, *more: str) -> str:
    played = {task: task.agents[label] for task in tasks if (label := task.find(agent))}
    rivals = more[:1] if statistic in ("ratio", "gain") else ()
    if not played or not all(task.find(rival) for task in played for rival in rivals):
        return ""
    if any(runs["failed"] or runs.played.sum() < FEWEST_SEEDS for runs in played.values()):
        raise ValueError(f"{agent} has failed runs or too few seeds, near {tasks[0].label}")
    if statistic in OF_MANY_TASKS:
        return OF_MANY_TASKS[statistic](list(played), agent, *more)
    ((task, runs),) = played.items()
    return OF_ONE_TASK[statistic](task, runs, *more)


@cache
def stored_tasks(suite: str) -> list[TaskResults]:
    return by_task(pd.read_parquet(STORED / f"{suite}.parquet"))


def table(
    columns: Any, source: str, by: Any = None, where: str = "index == index", across: str = ""
) -> pd.DataFrame:
    if source.endswith(".csv"):
        return pd.read_csv(STORED / source, dtype=str).query(where)[columns].fillna("")
    tasks = stored_tasks(source)
    names = names_of(tasks)
    keys = pd.DataFrame(
        task.arguments
        | {"of": task, "title": task.name, "subject": _subject(task), "hide": task["hide"]}
        | {"agent": agent, "name": names[agent]}
        for task in tasks
        for agent in task.agents
    ).query(where)
    rows = []
    for heads, own in keys.groupby([keys[name].map(_heading) for name in by]):
        tasks, agent = list(dict.fromkeys(own["of"])), own["agent"].iloc[0]
        asked = ([agent if word == "*" else word for word in each] for each in columns.values())
        rows.append([*heads, *(cell(tasks, *words) for words in asked)])
    rows.sort(key=lambda row: [natural_order(name.replace(",", "")) for name in row[: len(by)]])
    frame = pd.DataFrame(rows, columns=[*by.values(), *columns])
    if not across:
        return frame
    down, value = frame.columns.drop(by[across])
    wide = frame.pivot(index=down, columns=by[across], values=value)
    return wide.reindex(frame[down].unique()).fillna("").reset_index()


def filled(page: str) -> str:
    def written(place: re.Match[str]) -> str:
        frame = table(**TABLES[place[2]])
        rows = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
        lines = (re.sub(r"(?<![\w=])-(?=\d)", "−", f"| {' | '.join(row)} |\n") for row in rows)
        return f"{place[1]}\n{''.join(lines)}\n{place[3]}"

    return _PLACE.sub(written, page)


def _subject(task: TaskResults) -> str:
    return " ".join(word for word in task.label.split() if not word.startswith(("n=", "hide=")))


def _heading(value: Any) -> str:
    return value if isinstance(value, str) else "" if pd.isna(value) else number(value)


if __name__ == "__main__":
    for source in sorted({each["source"] for each in TABLES.values()}):
        if (ROOT / "results" / source / "runs").is_dir():
            store(source)
    if (claims := ROOT / "results" / "claims" / "claims.csv").exists():
        store_claims(claims)
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
    figure = sweep_figure(pd.read_parquet(STORED / "dimensions.parquet"))
    figure.savefig(ROOT / "docs" / "pictures" / "regret_by_dimension.png", dpi=200)
