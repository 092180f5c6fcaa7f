"""The figure of an experiment: its curves, with a bound's slope beside each."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hdbandit_bench.report.canvas import draw_line, fit_scales
from hdbandit_bench.report.intervals import Estimate, mean_of
from hdbandit_bench.report.styles import COLORS, MARKERS
from hdbandit_gym.support.arrays import Floats

_BOUND = "_bound"


def draw(axes: Axes, x: ArrayLike, points: Sequence[Floats | Estimate], label: str) -> None:
    """A line with its band, through estimates or through the means of samples."""
    y = Estimate(*np.transpose([p if isinstance(p, Estimate) else mean_of(p) for p in points]))
    i = len(axes.get_legend_handles_labels()[1]) % len(COLORS)
    draw_line(axes, x, y, {"color": COLORS[i], "marker": MARKERS[i], "label": label}, lines=1)


def draw_bound(axes: Axes, x: ArrayLike, power: float, log_power: float = 0.0) -> None:
    """x^power · (log x)^log_power, from the latest curve's point at the first x."""
    curve, x = axes.lines[-1], np.asarray(x, float)
    shape = x**power * np.log(x) ** log_power
    start = np.interp(x[0], *np.transpose(curve.get_xydata()))
    axes.plot(x, start * shape / shape[0], "--", color=curve.get_color(), lw=0.7, label=_BOUND)


def finish(figure: Figure, *, log_y: bool = True) -> Figure:
    """Scale the panels, and name the lines below each."""
    rows = 0
    for axes in figure.axes:
        fit_scales(axes, log_y=log_y)
        if any(line.get_label() == _BOUND for line in axes.lines):
            axes.plot([], [], "--", color="black", lw=0.7, label="The bound's slope")
        legend = axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.22), fontsize=7, frameon=False
        )
        rows = max(rows, len(legend.get_texts()))
    figure.set_figheight(2.6 + 0.15 * rows)
    return figure
