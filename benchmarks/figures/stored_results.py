"""The final values of each suite's runs, which are kept in the repository."""

import shutil
from functools import cache
from pathlib import Path

import pandas as pd

from hdbandit_bench import load
from hdbandit_bench.report.tasks import TaskResults, by_task, names_of
from hdbandit_bench.reproduce import EXPERIMENTS
from hdbandit_bench.runs.expand import expand
from hdbandit_bench.runs.suite import BUILT_IN, opened

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
STORED = HERE / "stored"
PICTURES = ROOT / "docs" / "pictures"
EVERY_ROW = "index == index"
"""The query that leaves nothing out."""

_FIRST_TUNING_SEED = 1000
_NOT_KEPT = ["seconds_per_round", "dependencies", "diagnostic_code", "lambda_min", "error_bound"]


def store(suite: str) -> None:
    """Keep each run's last row, and the one at a tenth of its rounds.

    Where an agent has not been played on all seeds of a task, its earlier rows stay.

    Parameters
    ----------
    suite : str
        Its name. Its runs are read from results/SUITE.
    """
    rows = load(ROOT / "results" / suite)
    rows = rows[(rows["round"] >= rows["horizon"] / 10) & (rows["seed"] < _FIRST_TUNING_SEED)]
    runs = rows.drop(columns=_NOT_KEPT).groupby(["task", "agent", "seed"])
    played = pd.concat([runs.head(1), runs.tail(1)])

    with opened(BUILT_IN.get(suite, HERE / "suites" / f"{suite}.toml")) as stated:
        cells = {(cell.task.label, cell.agent.label): cell for cell in expand(stated)}
    path = STORED / f"{suite}.parquet"
    kept = dict(iter(pd.read_parquet(path).groupby(["task", "agent"]))) if path.exists() else {}
    for key, own in played.groupby(["task", "agent"]):
        finished = own["seed"].nunique() + own["failed"].iloc[0]
        if key in cells and finished >= len(cells[key].seeds):
            kept[key] = own.assign(unplayed=0)
    current = [kept[key].assign(title=cells[key].task.title or "") for key in cells if key in kept]
    pd.concat(current, ignore_index=True).to_parquet(path, compression="zstd")


def store_claims(path: Path) -> None:
    """Keep the verdicts and the pictures of the experiments that were played. The others stay.

    Parameters
    ----------
    path : Path
        The claims.csv that `hdbandit reproduce` wrote.
    """
    earlier = pd.read_csv(STORED / path.name, dtype=str)
    played = pd.read_csv(path, dtype=str)
    kept = dict(iter(earlier.groupby("Experiment", sort=False)))
    kept.update(iter(played.groupby("Experiment", sort=False)))
    pd.concat(kept[name] for name in EXPERIMENTS if name in kept).to_csv(
        STORED / path.name, index=False
    )
    for picture in (PICTURES / "claims").iterdir():
        if picture.stem in set(played["Experiment"]):
            shutil.copy(path.parent / "figures" / picture.name, picture)


def select(suite: str, where: str = EVERY_ROW) -> pd.DataFrame:
    """Return a row for each agent on each task of a stored suite.

    Parameters
    ----------
    suite : str
        Its name.
    where : str, optional
        A pandas query over the columns: the task's arguments, `title`, `subject` (its label without
        the horizon), `hide`, the `agent`'s label and its `name` for a reader. The column `of` holds
        the task's results.
    """
    tasks = _stored_tasks(suite)
    names = names_of(tasks)
    rows = []
    for task in tasks:
        words = [word for word in task.label.split() if not word.startswith(("n=", "hide="))]
        facts = {"of": task, "title": task.name, "subject": " ".join(words), "hide": task["hide"]}
        for agent in task.agents:
            rows.append(task.arguments | facts | {"agent": agent, "name": names[agent]})
    return pd.DataFrame(rows).query(where)


@cache
def _stored_tasks(suite: str) -> list[TaskResults]:
    return by_task(pd.read_parquet(STORED / f"{suite}.parquet"))
