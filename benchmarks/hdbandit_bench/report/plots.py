"""Curves, sweeps and profiles, with 95% intervals. Each function returns a Matplotlib figure."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.report.aggregates import performance_profiles
from hdbandit_bench.report.canvas import MOST_BANDS, add_legend, draw_line, fit_scales, panels
from hdbandit_bench.report.intervals import Estimate, fewest_seeds, mean_of, means
from hdbandit_bench.report.names import agent_names, bracketed
from hdbandit_bench.report.ranking import Ranking
from hdbandit_bench.report.styles import Styles, styles
from hdbandit_bench.report.sweeps import Sweep, find_sweeps
from hdbandit_bench.report.tasks import Results, Runs, TaskResults, by_task, names_of
from hdbandit_bench.runs.identity.fingerprint import digest
from hdbandit_gym.inputs import checks

_ON_A_LINEAR_AXIS = (
    "cumulative_reward",
    "recommended_reward",
    "cluster_agreement",
    "false_positives",
    "false_negatives",
)
_NOT_DIAGNOSTICS = ("cumulative_regret", "cumulative_reward", "theorem_slope", "seconds_per_round")
_AXES = {
    "horizon": "Horizon n",
    "d": "Dimension d",
    "noise_std": "Noise σ",
    "optimum": "Cumulative regret",
    "reference": "Cumulative regret against the reference",
    "nothing": "Mean reward a round",
}


def curve_figure(results: Results, task: str | None = None, column: str | None = None) -> Figure:
    """Regret against the round, or another `column`. `task` is needed if there are several."""
    tasks = {each.label: each for each in by_task(results)}
    label = next(iter(tasks)) if len(tasks) == 1 and not task else task
    chosen = tasks[checks.choice("task", label, tasks)]
    column = checks.choice("column", column or chosen.measure, plotted_columns(chosen))
    return draw_curves(chosen, [column], styles_of(list(tasks.values())))


def sweep_figure(results: Results, argument: str | None = None) -> Figure:
    """Final regret against a swept argument, with the fitted exponents and their bounds."""
    tasks = by_task(results)
    sweeps = find_sweeps(tasks)
    if argument is not None and sweeps:
        checks.choice("argument", argument, sorted({sweep.argument for sweep in sweeps}))
        sweeps = [sweep for sweep in sweeps if sweep.argument == argument]
    if len(sweeps) != 1:
        found = "; ".join(sweep.title for sweep in sweeps[:8]) or "none"
        raise ValueError(f"results must hold one sweep, so pass only its rows; they hold: {found}")
    return draw_sweep(sweeps[0], styles_of(tasks))


def profile_figure(results: Results, measure: str = "regret") -> Figure:
    """`performance_profiles`: higher is better."""
    tasks = by_task(results)
    return draw_profiles(tasks, measure, styles_of(tasks))


def styles_of(tasks: list[TaskResults]) -> Styles:
    return styles(runs for task in tasks for runs in task.agents.values())


def plotted_columns(task: TaskResults) -> dict[str, str]:
    """The columns that have a curve on this task, with their titles."""
    rows = next(iter(task.agents.values())).rows
    return {task.measure: _AXES[task.against]} | {
        column: DIAGNOSTICS[column].title if column in DIAGNOSTICS else column
        for column in rows.select_dtypes(float).columns.difference(_NOT_DIAGNOSTICS, sort=False)
        if any(np.isfinite(runs.curves(column)[:, :-1]).any() for runs in task.agents.values())
    }


def draw_curves(task: TaskResults, columns: list[str], style_of: Styles) -> Figure:
    """A panel for each column."""
    titles, ranking, names = plotted_columns(task), Ranking.of(task), names_of([task])
    drawn = [
        agent
        for agent in ranking.finals
        if any(np.isfinite(task.agents[agent].curves(column)).any() for column in columns)
    ]
    figure, row = panels(task.title(), [("Round", titles[column]) for column in columns])
    for axes, column in zip(row, columns, strict=True):
        for agent in drawn:
            draw_line(axes, *_curve(task.agents[agent], column), style_of[agent], len(drawn))
        fit_scales(axes, log_y=column not in _ON_A_LINEAR_AXIS)
    add_legend(figure, [names[agent] + _failures(ranking.failed[agent]) for agent in drawn])
    return figure


def draw_sweep(sweep: Sweep, style_of: Styles) -> Figure:
    task, labels = sweep.task, []
    axis_names = _AXES.get(sweep.argument, sweep.argument), _AXES[task.against]
    figure, (axes,) = panels(sweep.fixed, [axis_names])
    firsts = {agent: next(iter(line.values())) for agent, line in sweep.lines.items()}
    names = agent_names({agent: runs["agent_name"] for agent, runs in firsts.items()})
    for agent, line in sweep.lines.items():
        x, points = zip(*sorted(line.items()), strict=True)
        rounds = [runs["horizon"] if task.against == "nothing" else 1 for runs in points]
        found = [mean_of(at.finals(task.measure) / n) for at, n in zip(points, rounds, strict=True)]
        style = style_of[firsts[agent]["agent"]]
        draw_line(axes, x, Estimate(*np.transpose(found)), style, len(sweep.lines))
        exponent, theorem = sweep.exponent(agent), sweep.theorem(agent)
        fitted = "" if math.isnan(exponent.value) else f": exponent {bracketed(exponent, 2)}"
        stated = "" if math.isnan(theorem) else f"; bound {theorem:.2g}, up to logs"
        failed = sum(runs["failed"] or 0 for runs in points)
        labels.append(names[agent] + _failures(failed) + fitted + stated * bool(fitted))
    fit_scales(axes, log_y=task.against == "optimum")
    if len(values := sorted({x for line in sweep.lines.values() for x in line})) <= 6:
        axes.set_xticks(values)
    add_legend(figure, labels)
    return figure


def draw_profiles(tasks: list[TaskResults], measure: str, style_of: Styles) -> Figure:
    profiles, names, labels = performance_profiles(tasks, measure), names_of(tasks), []
    if profiles.empty:
        raise ValueError(f"a profile needs a task with a known optimum and a positive {measure}")
    most, regret = profiles["tasks"].max(), measure.replace("_", " ").capitalize()
    title = f"{', '.join(sorted({task.name for task in tasks}))}: {most} tasks"
    axis_names = f"{regret} within this factor of the best", "Share of tasks"
    figure, (axes,) = panels(title, [axis_names])
    order = profiles.groupby("agent")["share"].mean().sort_values(ascending=False).index
    for agent in order:
        own = profiles[profiles["agent"] == agent]
        share, *band = own[["share", "share_low", "share_high"]].to_numpy().T
        # Bars would read as steps.
        shares = Estimate(share, *(band if len(order) <= MOST_BANDS else [share, share]))
        style = style_of[agent] | {"drawstyle": "steps-post"}
        draw_line(axes, own["factor"], shares, style, len(order))
        played = own["tasks"].iloc[0]
        labels.append(names[agent] + f", on {played}" * int(played < most))
    fit_scales(axes, log_y=False)
    add_legend(figure, labels)
    return figure


def draw_ratios(
    title: str, ratios: pd.DataFrame, names: dict[str, str], style_of: Styles
) -> Figure:
    """The rows of `regret_ratios` over `default`, as points with their intervals."""
    figure, (axes,) = panels(title, [("Regret over Default's, geometric mean", "")])
    figure.set_figheight(0.9 + 0.17 * len(ratios))
    for place, row in enumerate(ratios.itertuples()):
        axes.plot(row.ratio, place, markersize=4, **style_of[row.agent])
        axes.hlines(place, row.ratio_low, row.ratio_high, color=style_of[row.agent]["color"])
    labels = [names[row.agent] + _failures(row.failed) for row in ratios.itertuples()]
    axes.set_yticks(range(len(ratios)), labels, parse_math=False)
    axes.set_ylim(len(ratios) - 0.5, -0.5)
    fit_scales(axes, log_y=False)
    return figure


def save_plots(results: pd.DataFrame, folder: Path) -> list[Path]:
    """An overview of each task, as a PNG."""
    tasks = by_task(results)
    paths, style_of = [folder / f"{file_stem(task.label)}.png" for task in tasks], styles_of(tasks)
    for task, path in zip(tasks, paths, strict=True):
        draw_curves(task, list(plotted_columns(task)), style_of).savefig(path, dpi=200)
    return paths


def file_stem(task: str) -> str:
    """A safe file name that is still readable."""
    return f"{re.sub('[^A-Za-z0-9]+', '-', task)[:80].strip('-')}-{digest(task, 6)}"


def _curve(runs: Runs, column: str) -> tuple[np.ndarray, Estimate]:
    rounds, values = runs.rounds, runs.curves(column)
    values = values / rounds if column == "cumulative_reward" else values
    # The first few rounds are only noise.
    shown = (rounds >= min(10, rounds[-1] / 10)) & np.isfinite(values).any(axis=0)
    values = values[np.isfinite(values).any(axis=1)][:, shown]
    return rounds[shown], Estimate.of(means(values), fewest_seeds(values) if shown.any() else 0)


def _failures(count: int) -> str:
    return f" ({count} failed)" if count else ""
