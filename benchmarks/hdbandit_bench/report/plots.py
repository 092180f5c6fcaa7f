"""Curves, sweeps and profiles, with 95% bands. Each function returns a Matplotlib figure."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.report.aggregates import performance_profiles
from hdbandit_bench.report.bootstrap import interval, mean_of, resampled_means
from hdbandit_bench.report.canvas import add_legend, draw_band, fit_scales, panels
from hdbandit_bench.report.curves import Curves, Results, by_task
from hdbandit_bench.report.names import env_names, natural_order, proper_names
from hdbandit_bench.report.sweeps import Sweep, find_sweeps
from hdbandit_bench.report.tables import bracketed
from hdbandit_bench.roster import ROSTER
from hdbandit_bench.runs.fingerprint import digest
from hdbandit_gym.support import checks

# Paul Tol's colors, which color-blind readers can tell apart. Markers do that in gray print.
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
MARKERS = "osD^vP<>X*"
_GUEST_COLORS = ("#EE7733", "#0077BB", "#EE3377", "#663333", "#009988")
_LINES = ("--", ":", "-.", "-")
_UNSIGNED = ("cumulative_reward", "recommended_reward", "cluster_agreement")
_NOT_DIAGNOSTICS = ("cumulative_regret", "cumulative_reward", "theorem_slope", "seconds_per_round")
_AXES = {
    "horizon": "Horizon n",
    "d": "Dimension d",
    "noise_std": "Noise σ",
    "optimum": "Cumulative regret",
    "reference": "Cumulative regret against the reference",
    "nothing": "Mean reward a round",
}

Styles = dict[str, dict[str, Any]]


def styles(results: pd.DataFrame) -> Styles:
    """A style for each agent, whoever else plays. Its other settings have hollow markers.

    A few of those keep its color, and more run through a scale of colors in their order.
    """
    guests = zip(itertools.cycle(_GUEST_COLORS), itertools.cycle("*hpdH8"))
    chosen: Styles = {}
    for name, labels in results.groupby("agent_name")["agent"].unique().items():
        record = ROSTER.get(name)
        color, marker = (record.color, record.marker) if record else next(guests)
        plain = {"color": color, "marker": marker, "linestyle": "-", "markerfacecolor": color}
        others = sorted(set(labels) - {name}, key=natural_order) if len(labels) > 1 else []
        chosen |= dict.fromkeys([name, *labels], plain)
        for i, label in enumerate(others):
            shade = mpl.colormaps["viridis"](0.9 * i / len(others))
            chosen[label] = {
                "color": color if len(others) < 3 else shade,
                "marker": marker if len(others) < 3 else MARKERS[i % len(MARKERS)],
                "linestyle": _LINES[i % len(_LINES)],
                "markerfacecolor": "white",
            }
    return chosen


def curve_figure(results: Results, task: str | None = None, column: str | None = None) -> Figure:
    """Regret against the round, or another `column`. `task` is needed if there are several."""
    tasks = dict(by_task(results))
    task = checks.choice("task", next(iter(tasks)) if len(tasks) == 1 and not task else task, tasks)
    titles = plotted_columns(tasks[task])
    column = checks.choice("column", column or next(iter(titles)), titles)
    return draw_curves(task, tasks[task], column, _styles_of(tasks.values()))


def draw_curves(task: str, entrants: Sequence[Curves], column: str, looks: Styles) -> Figure:
    measured = [curves for curves in entrants if np.isfinite(curves.table(column)).any()]
    return _curves(task, measured or entrants, {column: _title(entrants[0], column)}, looks)


def task_figure(task: str, entrants: Sequence[Curves], looks: Styles) -> Figure:
    """An overview: a panel for regret, or for reward where that is unknown, and each diagnostic."""
    return _curves(task, entrants, plotted_columns(entrants), looks)


def sweep_figure(results: Results, argument: str | None = None) -> Figure:
    """Final regret against a swept argument, with the fitted exponents beside the theorems'."""
    sweeps = find_sweeps(results)
    if argument is not None and sweeps:
        checks.choice("argument", argument, sorted({sweep.argument for sweep in sweeps}))
        sweeps = [sweep for sweep in sweeps if sweep.argument == argument]
    if len(sweeps) != 1:
        found = "; ".join(sweep.title for sweep in sweeps[:8]) or "none"
        raise ValueError(f"results must hold one sweep, so pass only its rows; they hold: {found}")
    return draw_sweep(sweeps[0])


def draw_sweep(sweep: Sweep) -> Figure:
    lines = {agent: sorted(line.items()) for agent, line in sweep.lines.items()}
    firsts = {agent: line[0][1] for agent, line in lines.items()}
    against = next(iter(firsts.values()))["regret_against"]
    axis_names = _AXES.get(sweep.argument, sweep.argument), _AXES[against]
    figure, (axes,) = panels(sweep.fixed, [axis_names])
    names = [curves["agent_name"] for curves in firsts.values()]
    looks, labels = styles(pd.DataFrame({"agent": list(lines), "agent_name": names})), []
    for agent, name in proper_names(lines).items():
        x, points = zip(*lines[agent], strict=True)
        scales = [curves["horizon"] if against == "nothing" else 1 for curves in points]
        means = [mean_of(each.finals / scale) for each, scale in zip(points, scales, strict=True)]
        mean, low, high = np.transpose(means)
        draw_band(axes, x, mean, (low, high), looks[agent])
        exponent, theorem = sweep.exponent(agent), sweep.theorem(agent)
        fitted = "" if math.isnan(exponent.value) else f": exponent {bracketed(exponent, 2)}"
        stated = "" if math.isnan(theorem) else f", theorem {theorem:.2g}"
        labels.append(name + fitted + stated)
    fit_scales(axes, log_y=against == "optimum")
    if len(values := sorted({x for line in sweep.lines.values() for x in line})) <= 6:
        axes.set_xticks(values)
    add_legend(figure, labels)
    return figure


def profile_figure(results: Results, measure: str = "regret") -> Figure:
    """`performance_profiles`: higher is better."""
    tasks = dict(by_task(results))
    profiles, looks = performance_profiles(tasks, measure), _styles_of(tasks.values())
    if profiles.empty:
        raise ValueError(f"a profile needs a task with a known optimum and a positive {measure}")
    most, regret = profiles["tasks"].max(), measure.replace("_", " ").capitalize()
    axis_names = f"{regret} within this factor of the best", "Share of tasks"
    figure, (axes,) = panels(f"{env_names(tasks)}: {most} tasks", [axis_names])
    order, labels = profiles.groupby("agent")["share"].mean().sort_values(ascending=False), []
    for i, (agent, name) in enumerate(proper_names(order.index).items()):
        own = profiles[profiles["agent"] == agent]
        style = looks[agent] | {"drawstyle": "steps-post", "markevery": (0.03 * i % 0.2, 0.2)}
        draw_band(axes, own["factor"], own["share"], (own["share_low"], own["share_high"]), style)
        played = own["tasks"].iloc[0]
        labels.append(name if played == most else f"{name}, on {played}")
    fit_scales(axes, log_y=False)
    add_legend(figure, labels)
    return figure


def ratio_figure(title: str, ratios: pd.DataFrame, looks: Styles) -> Figure:
    """The rows of `regret_ratios` over `default`, as points with their intervals."""
    figure, (axes,) = panels(title, [("Regret over Default's, geometric mean", "")])
    figure.set_figheight(0.9 + 0.17 * len(ratios))
    for place, row in enumerate(ratios.itertuples()):
        axes.plot(row.ratio, place, markersize=4, **looks[row.agent])
        axes.hlines(place, row.ratio_low, row.ratio_high, color=looks[row.agent]["color"])
    axes.set_yticks(
        range(len(ratios)), list(proper_names(ratios["agent"]).values()), parse_math=False
    )
    axes.set_ylim(len(ratios) - 0.5, -0.5)
    fit_scales(axes, log_y=False)
    return figure


def plotted_columns(entrants: Sequence[Curves]) -> dict[str, str]:
    """The columns that have a curve on this task, with their titles."""
    first = entrants[0]
    diagnostics = [
        column
        for column in first.rows.select_dtypes(float).columns
        if column not in _NOT_DIAGNOSTICS
        and any(np.isfinite(curves.table(column)[:, :-1]).any() for curves in entrants)
    ]
    return {column: _title(first, column) for column in [first.measure, *diagnostics]}


def _title(curves: Curves, column: str) -> str:
    if column == curves.measure:
        return _AXES[curves["regret_against"]]
    return DIAGNOSTICS[column].title if column in DIAGNOSTICS else column


def _styles_of(tasks: Iterable[Sequence[Curves]]) -> Styles:
    agents = [(curves["agent"], curves["agent_name"]) for entrants in tasks for curves in entrants]
    return styles(pd.DataFrame(agents, columns=["agent", "agent_name"]))


def _curves(task: str, entrants: Sequence[Curves], titles: dict[str, str], looks: Styles) -> Figure:
    figure, row = panels(task, [("Round", title) for title in titles.values()])
    for axes, column in zip(row, titles, strict=True):
        for position, curves in enumerate(entrants):
            _draw_curve(axes, curves, column, looks[curves["agent"]], position)
        fit_scales(axes, log_y=column not in _UNSIGNED)
    add_legend(figure, proper_names(curves["agent"] for curves in entrants).values())
    return figure


def _draw_curve(axes: Axes, curves: Curves, column: str, style: Any, position: int) -> None:
    rounds, values = curves.rounds, curves.table(column)
    if column == "cumulative_reward":
        values = values / rounds
    late = rounds >= min(10, rounds[-1] / 10)  # The first few rounds are only noise.
    values = np.where(np.isfinite(values), values, np.nan)[:, late]
    measured = ~np.isnan(values).all(axis=0)
    rounds, values = rounds[late][measured], values[:, measured]
    every = (3 * position % 12, 12) if len(rounds) > 24 else 1
    band = interval(resampled_means(values))
    draw_band(axes, rounds, values.mean(axis=0), band, style | {"markevery": every})


def save_plots(results: pd.DataFrame, folder: Path) -> list[Path]:
    """An overview of each task, as a PNG."""
    paths, looks = [], styles(results)
    for task, entrants in by_task(results):
        paths.append(folder / f"{file_stem(task)}.png")
        task_figure(task, entrants, looks).savefig(paths[-1], dpi=200)
    return paths


def file_stem(task: str) -> str:
    """A safe file name that is still readable."""
    return f"{re.sub('[^A-Za-z0-9]+', '-', task)[:80].strip('-')}-{digest(task, 6)}"
