"""Regret curves with bands, and the diagnostics beside them."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdbandit_bench.play.diagnostics import TITLES
from hdbandit_bench.report.statistics import Curves, by_task, interval, resampled_means
from hdbandit_bench.roster import ROSTER
from hdbandit_bench.runs.specs import digest

# Paul Tol's muted colors, which color-blind readers can tell apart. A color returns only among
# agents that play different environments, and markers tell all agents apart in gray print too.
COLORS = (
    "#332288",
    "#CC6677",
    "#117733",
    "#88CCEE",
    "#882255",
    "#DDCC77",
    "#44AA99",
    "#999933",
    "#AA4499",
)
MARKERS = "osD^vP<>X"
_GUEST_COLORS = ("#EE7733", "#0077BB", "#EE3377", "#663333")
_LINES = ("-", "--", ":", "-.")

Styles = dict[str, dict[str, Any]]


def styles(results: pd.DataFrame) -> Styles:
    """A style for each agent. Other settings of one agent keep its color, with another line."""
    guests = zip(itertools.cycle(_GUEST_COLORS), itertools.cycle("*hpdH"))
    chosen = {}
    for name, labels in results.groupby("agent_name")["agent"].unique().items():
        record = ROSTER.get(name)
        color, marker = (record.color, record.marker) if record else next(guests)
        for i, label in enumerate([name, *sorted(set(labels) - {name})]):
            line, fill = _LINES[i % 4], color if i < 4 else "white"
            chosen[label] = {
                "color": color,
                "marker": marker,
                "linestyle": line,
                "markerfacecolor": fill,
            }
    return chosen


def task_figure(task: str, entrants: Sequence[Curves], looks: Styles) -> Figure:
    """A panel for regret, or for reward where that is unknown, and one for each diagnostic."""
    first = entrants[0]
    titles = {first.measure: _measure_title(first)} | {
        name: title
        for name, title in TITLES.items()
        if any(np.isfinite(curves.rows[name]).any() for curves in entrants)
    }
    columns = min(len(titles), 3)
    rows = -(-len(titles) // columns)
    size = (7.5, 5.2) if len(titles) == 1 else (4.2 * columns, 3.4 * rows + 1.2)
    figure = Figure(figsize=size, layout="constrained")
    for position, (column, title) in enumerate(titles.items(), 1):
        axes = figure.add_subplot(rows, columns, position)
        _draw_panel(axes, column, entrants, looks)
        axes.set(xlabel="Round", ylabel=title)

    # Names come from users: they are text, and never mathematics.
    figure.suptitle(textwrap.fill(task, 80), parse_math=False)
    labels = [textwrap.fill(curves["agent"], 45) for curves in entrants]
    per_row = max(1, min(len(labels), int(11 * size[0] / (min(45, max(map(len, labels))) + 8))))
    legend = figure.legend(
        figure.axes[0].lines,
        [" "] * len(labels),
        loc="outside lower center",
        ncols=per_row,
        frameon=False,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return figure


def _measure_title(curves: Curves) -> str:
    return {
        "optimum": "Cumulative regret",
        "reference": "Cumulative regret against the reference",
        "nothing": "Mean reward so far",
    }[curves["regret_against"]] + " (95% band)"


def _draw_panel(axes: Axes, column: str, entrants: Iterable[Curves], looks: Styles) -> None:
    shown = []
    for i, curves in enumerate(entrants):
        rounds, values = curves.rounds, curves.table(column)
        if column == "cumulative_reward":
            values = values / rounds
        late = rounds >= min(10, rounds[-1] / 10)  # The first few rounds are only noise.
        rounds, values = rounds[late], np.where(np.isfinite(values), values, np.nan)[:, late]
        style, mean = looks[curves["agent"]], values.mean(axis=0)
        every = (3 * i % 12, 12) if len(rounds) > 24 else 1
        axes.plot(rounds, mean, markevery=every, markersize=5, **style)
        band = interval(resampled_means(values))
        axes.fill_between(rounds, *band, color=style["color"], alpha=0.18, linewidth=0)
        shown.append(mean[np.isfinite(mean)])
    means = np.concatenate(shown)
    linear = column in ("cumulative_reward", "cluster_agreement")
    if not linear and (means >= 0).all() and means.any():
        axes.set_yscale("log", nonpositive="mask")
    elif not linear:
        axes.set_yscale("symlog", linthresh=max(np.abs(means).max(initial=0) / 1000, 1e-9))
    if column == "cluster_agreement":
        axes.set_ylim(means.min(initial=0) - 0.05, 1.05)
    axes.set_xscale("log")
    axes.grid(alpha=0.25)


def save_plots(results: pd.DataFrame, folder: Path) -> list[Path]:
    """A PNG for each task."""
    paths, looks = [], styles(results)
    for task, entrants in by_task(results):
        paths.append(folder / f"{file_stem(task)}.png")
        task_figure(task, entrants, looks).savefig(paths[-1], dpi=130)
    return paths


def file_stem(task: str) -> str:
    """A safe file name that is still readable."""
    return f"{re.sub('[^A-Za-z0-9]+', '-', task)[:80].strip('-')}-{digest(task, 6)}"
