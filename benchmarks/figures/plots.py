"""Draw the plots that the pages of results begin with, from stored results."""

from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from figures.stored_results import PICTURES, STORED, select
from hdbandit_bench import regret_ratios, sweep_figure
from hdbandit_bench.registry import AGENTS

OURS, THEIRS = "#CC3311", "#332288"
_INCHES_PER_ROW = 0.26
_PEERS = {name for name, record in AGENTS.items() if record.peer} | {"TPE", "GP"}


class Panel(NamedTuple):
    """One comparison: every agent that has played all of some tasks, against doing nothing.

    Attributes
    ----------
    title : str
        What the tasks are.
    suite, where : str
        Where they are stored, and the query that picks them.
    """

    title: str
    suite: str
    where: str


PLOTS = {
    "tuning": [
        Panel("COCO, 72 tasks of 2,000 rounds", "outside", "title == 'BBOB' and horizon == 2000"),
        Panel("COCO, 15 tasks of 300 rounds", "outside", "title == 'BBOB' and horizon == 300"),
    ],
    "optuna": [
        Panel("Six objectives, 400 trials", "optuna", "title == 'Six made-up objectives'"),
        Panel("Three, 100 trials", "optuna", "title == 'The three smallest, 100 trials'"),
    ],
    "continuum": [
        Panel("FewVars, eight rewards", "standard", "title == 'FewVars' and d == 100"),
        Panel("LowRank, four rewards", "standard", "title == 'LowRank'"),
    ],
    "linear": [
        Panel("Dense θ on a sphere, d = 20", "standard", "title == 'LinearSphere' and d == 20"),
        Panel("Sparse θ, d = 100 and 1,000", "sparse", "hide.isna()"),
    ],
    "contextual": [
        Panel("Sparse θ, the setting of Oh et al.", "contextual", "preset == 'oh'"),
        Panel("Five real data sets", "contextual", "dataset.notna()"),
    ],
}


def draw_all() -> None:
    """Write every plot into the manual's pictures."""
    figures = {name: _comparisons(panels) for name, panels in PLOTS.items()}
    figures["speed"] = _speedups()
    figures["regret_by_dimension"] = sweep_figure(pd.read_parquet(STORED / "dimensions.parquet"))
    for name, figure in figures.items():
        figure.savefig(PICTURES / "results" / f"{name}.png", dpi=150)


def _comparisons(panels: list[Panel]) -> Figure:
    tables = [_ratios(panel) for panel in panels]
    height = 1.2 + _INCHES_PER_ROW * max(map(len, tables))
    figure = Figure(figsize=(10, height), layout="constrained")
    for axes, panel, table in zip(figure.subplots(1, len(panels)), panels, tables, strict=True):
        for row in table.itertuples():
            color = THEIRS if row.agent.split()[0] in _PEERS else OURS
            axes.plot([row.ratio_low, row.ratio_high], [row.name] * 2, color=color)
            axes.plot(row.ratio, row.name, "o", color=color)
        _finish(axes, rows=len(table))
        axes.set_title(panel.title)
    figure.supxlabel(
        "Regret as a share of that of doing nothing; lower is better. Blue marks other libraries.",
        fontsize="medium",
    )
    return figure


def _ratios(panel: Panel) -> pd.DataFrame:
    chosen = select(panel.suite, panel.where)
    tasks = list(dict.fromkeys(chosen["of"]))
    ratios = regret_ratios(tasks, over="default")
    ratios = ratios[(ratios["tasks"] == len(tasks)) & (ratios["agent"] != "default")]
    names = dict(zip(chosen["agent"], chosen["name"], strict=True))
    return ratios.assign(name=ratios["agent"].map(names))


def _speedups() -> Figure:
    rows = pd.read_csv(STORED / "speed.csv").dropna(subset="That is")
    rows["rival"] = rows["That is"].str.extract(r"times as fast as (.*) \(")
    rows = rows.dropna(subset="rival")
    rows = rows[rows["Group"].isin(["loop", "auto", "optuna_trial", "zoom", "lin_ucb", "linear"])]
    rows = rows.astype({"Value": float}).sort_values("Value", ascending=False)
    labels = (rows["What"] + ", against " + rows["rival"]).str.replace("`", "")
    figure = Figure(figsize=(10, 0.8 + _INCHES_PER_ROW * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.plot(rows["Value"], labels, "o", color=OURS)
    _finish(axes, rows=len(rows))
    axes.set_xlabel("Times as fast")
    return figure


def _finish(axes: Axes, rows: int) -> None:
    axes.axvline(1, color="gray", linestyle="--", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=[1, 2, 5]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_ylim(rows - 0.5, -0.5)  # The first row goes on top.
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
