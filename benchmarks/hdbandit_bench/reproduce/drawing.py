"""Draw the figure of an experiment: its curves, with a bound's slope beside each."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hdbandit_bench.report.canvas import draw_line, fit_scales
from hdbandit_bench.report.intervals import Estimate, mean_of
from hdbandit_bench.report.styles import COLORS, MARKERS
from hdbandit_bench.report.tasks import Runs
from hdbandit_bench.reproduce.measure import REGRET
from hdbandit_gym.support.arrays import Floats

_BOUND_LABEL = "_bound"  # The underscore keeps a line out of Matplotlib's legend.
_BOUND_WIDTH = 0.7
_NOISY_CHECKPOINTS = 9  # Those before round 10
_HEIGHT_WITHOUT_LEGEND = 2.6  # in inches
_LEGEND_ROW_HEIGHT = 0.15


def draw(axes: Axes, x: ArrayLike, points: Sequence[Floats | Estimate], label: str) -> None:
    """Draw a line with its band, in the panel's next color.

    Parameters
    ----------
    axes : Axes
        The panel to draw on.
    x : array_like of shape (n_points,)
        Where the points lie.
    points : sequence of ndarray or Estimate
        For each point an estimate, or the seeds' values, whose mean is then drawn.
    label : str
        The line's text in the legend.
    """
    estimates = [point if isinstance(point, Estimate) else _mean(point) for point in points]
    values, lows, highs = np.transpose(estimates)
    _, earlier_labels = axes.get_legend_handles_labels()
    index = len(earlier_labels) % len(COLORS)
    style = {"color": COLORS[index], "marker": MARKERS[index], "label": label}
    draw_line(axes, x, Estimate(values, lows, highs), style, lines=1)


def _mean(values: Floats) -> Estimate:
    """Nothing that these experiments draw can be negative."""
    return mean_of(values).not_below_zero()


def draw_regret(axes: Axes, runs: Runs, label: str) -> None:
    """Draw an agent's mean regret against the round, from round 10 on.

    Parameters
    ----------
    axes : Axes
        The panel to draw on.
    runs : Runs
        What `Lab.play` returned.
    label : str
        The line's text in the legend.
    """
    by_checkpoint = list(runs.curves(REGRET).T)
    draw(axes, runs.rounds[_NOISY_CHECKPOINTS:], by_checkpoint[_NOISY_CHECKPOINTS:], label)


def draw_bound(axes: Axes, x: ArrayLike, power: float, log_power: float = 0.0) -> None:
    """Draw x^power · (log x)^log_power as a dashed line, scaled to start on the latest curve.

    Parameters
    ----------
    axes : Axes
        The panel on which that curve was drawn.
    x : array_like of shape (n_points,)
        The sizes to which the curve's exponent is fitted.
    power : float
        The bound's power of x.
    log_power : float, default 0
        Its power of log x.
    """
    x = np.asarray(x, float)
    curve = axes.lines[-1]
    curve_x, curve_y = np.transpose(curve.get_xydata())
    start = np.interp(x[0], curve_x, curve_y)
    bound = x**power * np.log(x) ** log_power
    scaled = start * bound / bound[0]
    axes.plot(x, scaled, "--", color=curve.get_color(), linewidth=_BOUND_WIDTH, label=_BOUND_LABEL)


def finish(figure: Figure, *, log_x: bool = True, log_y: bool = True) -> Figure:
    """Scale the panels, put a legend below each, and return the figure.

    Parameters
    ----------
    figure : Figure
        A figure whose lines have all been drawn.
    log_x : bool, default True
        False keeps all axes linear.
    log_y : bool, default True
        False keeps the y axes linear.
    """
    most_legend_rows = 0
    for axes in figure.axes:
        fit_scales(axes, log_x=log_x, log_y=log_x and log_y)
        if any(line.get_label() == _BOUND_LABEL for line in axes.lines):
            # One empty line stands for all the bounds in the legend.
            axes.plot(
                [], [], "--", color="black", linewidth=_BOUND_WIDTH, label="The bound's slope"
            )
        legend = axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.22), fontsize=7, frameon=False
        )
        most_legend_rows = max(most_legend_rows, len(legend.get_texts()))
    figure.set_figheight(_HEIGHT_WITHOUT_LEGEND + _LEGEND_ROW_HEIGHT * most_legend_rows)
    return figure
