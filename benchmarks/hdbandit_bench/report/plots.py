"""Draw curves, sweeps and profiles, with 95% intervals, as Matplotlib figures.

The functions whose names end in `_figure` are for users. Those that start with `draw_` also take
the agents' styles, so that an agent looks the same in all the figures of a report.
"""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.report.aggregates import performance_profiles
from hdbandit_bench.report.canvas import (
    MOST_BANDS,
    add_legend,
    draw_line,
    fit_scales,
    label_panel,
    legend_label,
    panels,
    tick_at,
)
from hdbandit_bench.report.composed import remember, styles_in_figure
from hdbandit_bench.report.intervals import (
    Estimate,
    estimate_columns,
    fewest_seeds,
    jackknife_means,
)
from hdbandit_bench.report.names import agent_names, plus_minus
from hdbandit_bench.report.ranking import Ranking
from hdbandit_bench.report.styles import Styles, choose_styles
from hdbandit_bench.report.sweeps import Sweep, find_sweeps
from hdbandit_bench.report.tasks import Results, Runs, TaskResults, by_task, names_of
from hdbandit_bench.runs.identity.fingerprint import digest
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Ints

_ON_A_LINEAR_AXIS = (
    "cumulative_reward",
    "recommended_reward",
    "cluster_agreement",
    "false_positives",
    "false_negatives",
)
_NOT_DIAGNOSTICS = ("cumulative_regret", "cumulative_reward", "theorem_slope", "seconds_per_round")
_AXIS_LABELS = {
    # The arguments that are most often swept
    "horizon": "Horizon n",
    "d": "Dimension d",
    "noise_std": "Noise σ",
    # A task's main column, by what its regret is measured against
    "optimum": "Cumulative regret",
    "reference": "Cumulative regret against the reference",
    "nothing": "Mean reward a round",
}

_EXPONENT_TITLE = "Exponent (and that of its bound, up to logs)"

_FIRST_ROUND_SHOWN = 10  # The rounds before are only noise.
_MOST_SWEEPS_IN_A_MESSAGE = 8
_RATIO_FRAME_HEIGHT = 0.9  # in inches, for the title and the x axis
_RATIO_ROW_HEIGHT = 0.17
_LONGEST_STEM = 80
_DIGEST_LENGTH = 6


class _Panel(NamedTuple):
    """Where a user wants a plot, and on which scale. By default it gets a figure of its own."""

    axes: Axes | None = None
    is_log: bool = True

    @classmethod
    def checked(cls, ax: object, scale: str) -> "_Panel":
        if not (ax is None or isinstance(ax, Axes)):
            raise ValueError(f"ax must be one Matplotlib Axes or None, got {checks.brief(ax)}")
        return cls(ax, is_log=checks.choice("scale", scale, ("log", "linear")) == "log")

    def prepared(self, title: str, labels: list[tuple[str, str]]) -> tuple[Figure, list[Axes]]:
        """Return the figure and its labelled panels."""
        if self.axes is None:
            return panels(title, labels)
        label_panel(self.axes, *labels[0], title)
        figure: Any = self.axes.get_figure()
        return figure, [self.axes]


_OWN_FIGURE = _Panel()


def curve_figure(
    results: Results,
    task: str | None = None,
    column: str | None = None,
    ax: Axes | None = None,
    scale: str = "log",
) -> Figure:
    """Plot each agent's mean regret, or another column, against the round.

    The 95% intervals over seeds are bands, or bars if there are over three agents.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose agents, pass only their rows.
    task : str, optional
        A label from the `task` column. It is needed if there are several.
    column : str, optional
        What to plot, such as "simple_regret" or another diagnostic. By default it is the cumulative
        regret, or the mean reward a round where regret is unknown.
    ax : Axes, optional
        A panel of your own figure to draw on. It gets no legend, but its lines have the agents'
        names as labels, so that several panels can share one. An agent has one style in the whole
        figure. Set the panel's limits afterwards.
    scale : {"log", "linear"}, default "log"
        That of both axes. A logarithmic axis is linear all the same where the values need that.

    Returns
    -------
    Figure
        That of `ax`, or else a new one. That is 3.3 inches wide, for one column of a paper, and
        embeds TrueType fonts when saved.

    Raises
    ------
    ValueError
        If there is no such task, or the column has no curve on it. The message lists the choices.

    Examples
    --------
    >>> from hdbandit_bench import compare, curve_figure
    >>> agents = ["center", "uniform"]
    >>> results = compare("HDBandit-FewVars-v0", agents, horizon=100, seeds=3, jobs=1)
    >>> figure = curve_figure(results)
    >>> figure.get_suptitle(), figure.axes[0].get_ylabel(), len(figure.axes[0].lines)
    ('FewVars: 100 rounds', 'Cumulative regret', 2)
    """
    tasks = by_task(results)
    tasks_by_label = {each.label: each for each in tasks}
    if len(tasks) == 1 and not task:
        task = tasks[0].label
    chosen = tasks_by_label[checks.choice("task", task, tasks_by_label)]
    column = checks.choice("column", column or chosen.main_column, plotted_columns(chosen))
    panel = _Panel.checked(ax, scale)
    return draw_curves(chosen, [column], styles_of(tasks, ax), panel)


def sweep_figure(
    results: Results, argument: str | None = None, ax: Axes | None = None, scale: str = "log"
) -> Figure:
    """Plot each agent's final regret against a swept argument.

    A new figure's legend has the exponents of `sweep_exponents`, and those of the regret bounds.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows.
    argument : str, optional
        An argument of the environment, "horizon", or an agent's setting. It is needed if several
        were swept.
    ax : Axes, optional
        A panel of your own figure to draw on. It gets no legend, but its lines have the agents'
        names as labels, so that several panels can share one. An agent has one style in the whole
        figure. Set the panel's limits afterwards.
    scale : {"log", "linear"}, default "log"
        That of both axes. A logarithmic axis is linear all the same where the values need that.

    Returns
    -------
    Figure
        That of `ax`, or else a new one. That is 3.3 inches wide, for one column of a paper, and
        embeds TrueType fonts when saved.

    Raises
    ------
    ValueError
        Unless the results hold exactly one such sweep.

    Examples
    --------
    >>> import pandas as pd
    >>> from hdbandit_bench import compare, sweep_figure
    >>> results = pd.concat(
    ...     compare("HDBandit-FewVars-v0", ["uniform"], horizon=n, seeds=3, jobs=1)
    ...     for n in (100, 1000)
    ... )
    >>> (axes,) = sweep_figure(results, "horizon").axes
    >>> axes.get_xlabel(), axes.get_xticks().tolist()
    ('Horizon n', [100, 1000])
    """
    tasks = by_task(results)
    sweeps = find_sweeps(tasks)
    if argument is not None and sweeps:
        checks.choice("argument", argument, sorted({sweep.argument for sweep in sweeps}))
        sweeps = [sweep for sweep in sweeps if sweep.argument == argument]
    if len(sweeps) != 1:
        found = "; ".join(sweep.title for sweep in sweeps[:_MOST_SWEEPS_IN_A_MESSAGE]) or "none"
        raise ValueError(f"results must hold one sweep, so pass only its rows; they hold: {found}")
    panel = _Panel.checked(ax, scale)
    return draw_sweep(sweeps[0], styles_of(tasks, ax), panel)


def profile_figure(results: Results, measure: str = "regret") -> Figure:
    """Plot the `performance_profiles`, where higher is better. Up to three agents have bands.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows.
    measure : {"regret", "simple_regret"}, default "regret"
        Regret judges all the rounds, and simple regret only the final `recommend()`.

    Returns
    -------
    Figure
        It is 3.3 inches wide, for one column of a paper, and embeds TrueType fonts when saved.

    Raises
    ------
    ValueError
        If no task has a known optimum and regrets that are not negative.

    Examples
    --------
    >>> from hdbandit_bench import compare, profile_figure
    >>> agents = ["center", "uniform"]
    >>> sweep = {"d": [5, 20]}
    >>> results = compare("HDBandit-FewVars-v0", agents, sweep=sweep, horizon=100, seeds=3, jobs=1)
    >>> profile_figure(results).get_suptitle()
    'FewVars: 2 tasks'
    """
    tasks = by_task(results)
    return draw_profiles(tasks, measure, styles_of(tasks))


def styles_of(tasks: list[TaskResults], ax: Axes | None = None) -> Styles:
    """Choose a style for each agent.

    Parameters
    ----------
    tasks : list of TaskResults
        All the tasks in whose figures an agent should look the same.
    ax : Axes, optional
        A panel of the user's figure. The agents that it already shows count too.
    """
    agents = [runs for task in tasks for runs in task.agents.values()]
    return choose_styles(agents) if ax is None else styles_in_figure(ax, agents)


def plotted_columns(task: TaskResults) -> dict[str, str]:
    """Return the columns that have a curve, with their axis labels. The main one comes first.

    Parameters
    ----------
    task : TaskResults
        The task and its runs.
    """
    titles = {task.main_column: _AXIS_LABELS[task.against]}
    rows = next(iter(task.agents.values())).rows
    diagnostics = rows.select_dtypes(float).columns.difference(_NOT_DIAGNOSTICS, sort=False)
    for column in diagnostics:
        # What is measured only at the end of a run makes no curve.
        before_the_end = (runs.curves(column)[:, :-1] for runs in task.agents.values())
        if any(np.isfinite(values).any() for values in before_the_end):
            titles[column] = DIAGNOSTICS[column].title if column in DIAGNOSTICS else column
    return titles


def draw_curves(
    task: TaskResults, columns: list[str], styles: Styles, panel: _Panel = _OWN_FIGURE
) -> Figure:
    """Draw some columns against the round, each in a panel of its own.

    Parameters
    ----------
    task : TaskResults
        The task and its runs.
    columns : list of str
        Some of its `plotted_columns`.
    styles : dict
        Each agent's style, from `styles_of`.
    panel : _Panel, optional
        A user's own panel and scale.
    """
    titles = plotted_columns(task)
    ranking = Ranking.of(task)
    names = names_of([task])
    agents = [agent for agent in styles if agent in ranking.finals]
    agents = [agent for agent in agents if _has_values(task.agents[agent], columns)]
    figure, row = panel.prepared(task.title(), [("Round", titles[column]) for column in columns])
    for axes, column in zip(row, columns, strict=True):
        for agent in agents:
            rounds, curve = _mean_curve(task.agents[agent], column)
            style = styles[agent] | {"label": legend_label(names[agent])}
            artists = draw_line(axes, rounds, curve, style, lines=len(agents))
            remember(artists, task.agents[agent], styles)
        log_y = panel.is_log and column not in _ON_A_LINEAR_AXIS
        fit_scales(axes, log_x=panel.is_log, log_y=log_y)
    if panel.axes is None:
        add_legend(figure, [_with_failures(names[each], ranking.failed[each]) for each in agents])
    return figure


def _has_values(runs: Runs, columns: list[str]) -> bool:
    return any(np.isfinite(runs.curves(column)).any() for column in columns)


def _mean_curve(runs: Runs, column: str) -> tuple[Ints, Estimate]:
    """Return the rounds to show, and the column's mean at each. Rewards are those of one round."""
    rounds = runs.rounds
    values = runs.curves(column)
    if column == "cumulative_reward":
        values = values / rounds
    first_round = min(_FIRST_ROUND_SHOWN, rounds[-1] / 10)  # A short run still shows a decade.
    is_known = np.isfinite(values)
    is_shown = (rounds >= first_round) & is_known.any(axis=0)
    values = values[is_known.any(axis=1)][:, is_shown]
    seeds = fewest_seeds(values) if is_shown.any() else 0
    return rounds[is_shown], runs.bounded(column, Estimate.of(jackknife_means(values), seeds))


def draw_sweep(sweep: Sweep, styles: Styles, panel: _Panel = _OWN_FIGURE) -> Figure:
    """Draw final regret, or reward a round, against a sweep's argument.

    Parameters
    ----------
    sweep : Sweep
        One of `find_sweeps`.
    styles : dict
        Each agent's style, from `styles_of`.
    panel : _Panel, optional
        A user's own panel and scale.
    """
    task = sweep.task
    x_label = _AXIS_LABELS.get(sweep.argument, sweep.argument)
    figure, (axes,) = panel.prepared(sweep.fixed, [(x_label, _AXIS_LABELS[task.against])])
    first_points = {agent: next(iter(line.values())) for agent, line in sweep.lines.items()}
    names = agent_names({agent: runs["agent_name"] for agent, runs in first_points.items()})

    labels = []
    places = {label: place for place, label in enumerate(styles)}
    for agent in sorted(sweep.lines, key=lambda agent: places[first_points[agent]["agent"]]):
        line = sweep.lines[agent]
        values = sorted(line)
        means = [_final_mean(task, line[value]) for value in values]
        style = styles[first_points[agent]["agent"]] | {"label": legend_label(names[agent])}
        artists = draw_line(axes, values, Estimate(*np.transpose(means)), style, len(sweep.lines))
        remember(artists, first_points[agent], styles)
        labels.append(_sweep_label(sweep, agent, names[agent]))
    fit_scales(axes, log_x=panel.is_log, log_y=panel.is_log and task.against == "optimum")
    all_values = sorted({value for line in sweep.lines.values() for value in line})
    tick_at(axes, all_values)
    if panel.axes is None:
        has_exponents = any(math.isfinite(sweep.exponent(agent).value) for agent in sweep.lines)
        add_legend(figure, labels, _EXPONENT_TITLE if has_exponents else None)
    return figure


def _final_mean(task: TaskResults, runs: Runs) -> Estimate:
    rounds = runs["horizon"] if task.against == "nothing" else 1
    return Estimate(*np.divide(runs.final_mean(task.main_column), rounds))


def _sweep_label(sweep: Sweep, agent: str, name: str) -> str:
    failed = sum(runs["failed"] or 0 for runs in sweep.lines[agent].values())
    label = _with_failures(name, failed)
    exponent = sweep.exponent(agent)
    if math.isnan(exponent.value):
        return label
    label += f": {plus_minus(exponent)}"
    theorem = sweep.theorem_exponent(agent)
    if not math.isnan(theorem):
        label += f" ({theorem:.2g})"
    return label


def draw_profiles(tasks: list[TaskResults], measure: str, styles: Styles) -> Figure:
    """Draw each agent's performance profile.

    Parameters
    ----------
    tasks : list of TaskResults
        The tasks to take shares of.
    measure : {"regret", "simple_regret"}
        What the agents are compared by.
    styles : dict
        Each agent's style, from `styles_of`.
    """
    profiles = performance_profiles(tasks, measure)
    if profiles.empty:
        raise ValueError(f"a profile needs a task with a known optimum and a positive {measure}")
    most_tasks = profiles["tasks"].max()
    task_names = sorted({task.name for task in tasks})
    title = f"{', '.join(task_names)}: {most_tasks} tasks"
    x_label = f"{measure.replace('_', ' ').capitalize()} within this factor of the best"
    figure, (axes,) = panels(title, [(x_label, "Share of tasks")])

    names = names_of(tasks)
    agents = [agent for agent in styles if agent in set(profiles["agent"])]
    labels = []
    for agent in agents:
        profile = profiles[profiles["agent"] == agent]
        share, low, high = profile[estimate_columns("share")].to_numpy().T
        if len(agents) > MOST_BANDS:  # Bars would read as steps, so they get no height.
            low = high = share
        style = styles[agent] | {"drawstyle": "steps-post"}
        draw_line(axes, profile["factor"], Estimate(share, low, high), style, lines=len(agents))
        played = profile["tasks"].iloc[0]
        labels.append(f"{names[agent]}, on {played}" if played < most_tasks else names[agent])
    fit_scales(axes, log_y=False)
    add_legend(figure, labels)
    return figure


def draw_ratios(title: str, ratios: pd.DataFrame, names: dict[str, str], styles: Styles) -> Figure:
    """Draw ratios of regret as points with their intervals, one agent below another.

    Parameters
    ----------
    title : str
        It stands above the figure.
    ratios : DataFrame
        Rows of `regret_ratios` over `default`.
    names : dict of str to str
        Each agent's display name, by its label.
    styles : dict
        Each agent's style, from `styles_of`.
    """
    figure, (axes,) = panels(title, [("Regret over Default's, geometric mean", "")])
    figure.set_figheight(_RATIO_FRAME_HEIGHT + _RATIO_ROW_HEIGHT * len(ratios))
    labels = []
    for position, row in enumerate(ratios.itertuples()):
        style = styles[row.agent]
        axes.plot(row.ratio, position, markersize=4, **style)
        axes.hlines(position, row.ratio_low, row.ratio_high, color=style["color"])
        labels.append(_with_failures(names[row.agent], row.failed))
    axes.set_yticks(range(len(ratios)), labels, parse_math=False)
    axes.set_ylim(len(ratios) - 0.5, -0.5)  # The first row is at the top.
    fit_scales(axes, log_y=False)
    return figure


def save_plots(results: pd.DataFrame, folder: Path) -> list[Path]:
    """Save an overview of each task as a PNG, and return the paths.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`.
    folder : Path
        An existing folder to write into.
    """
    tasks = by_task(results)
    styles = styles_of(tasks)
    paths = []
    for task in tasks:
        path = folder / f"{file_stem(task.label)}.png"
        figure = draw_curves(task, list(plotted_columns(task)), styles)
        figure.savefig(path, dpi=200)
        paths.append(path)
    return paths


def file_stem(text: str) -> str:
    """Make a safe file name that is still readable. A digest keeps similar texts apart.

    Parameters
    ----------
    text : str
        What the file shows, such as a task's label.
    """
    readable = re.sub("[^A-Za-z0-9]+", "-", text)[:_LONGEST_STEM].strip("-")
    return f"{readable}-{digest(text, _DIGEST_LENGTH)}"


def _with_failures(name: str, failed: int) -> str:
    return f"{name} ({failed} failed)" if failed else name
