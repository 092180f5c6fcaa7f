"""What all plots share: a figure for one column of a paper, its axes, bands and legend."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hdbandit_bench.report.intervals import Estimate
from hdbandit_bench.report.names import power_of_ten

COLUMN_WIDTH = 3.3
"""In inches."""
MOST_BANDS = 3


class PaperFigure(Figure):
    """It embeds TrueType fonts wherever it is saved, as publishers refuse Matplotlib's Type 3."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)


def panels(title: str, labels: Iterable[tuple[str, str]]) -> tuple[Figure, list[Axes]]:
    """A panel of a column's width for each pair of axis labels, three in a row."""
    pairs = list(labels)
    columns, rows = min(len(pairs), 3), (len(pairs) + 2) // 3
    figure = PaperFigure(figsize=(COLUMN_WIDTH * columns, 2.4 * rows), layout="constrained")
    # Names come from users: they are text, and never mathematics.
    if title:
        figure.suptitle(textwrap.fill(title, 52 * columns), fontsize=7.5, parse_math=False)
    for position, (x, y) in enumerate(pairs, 1):
        axes = figure.add_subplot(rows, columns, position)
        axes.set_xlabel(x, fontsize=8, parse_math=False)
        axes.set_ylabel(textwrap.fill(y, 32), fontsize=8, parse_math=False)
        axes.tick_params(labelsize=7, length=2.5)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25, linewidth=0.5)
    return figure, figure.axes


def draw_line(axes: Axes, x: ArrayLike, y: Estimate, style: Mapping[str, Any], lines: int) -> None:
    """With a band. Among many `lines`, with bars instead, as bands would hide each other."""
    x, color = np.asarray(x), style["color"]
    every = max(1, len(x) // 6) if len(x) > 12 else 1
    marked = slice(len(axes.lines) * every // lines % every, None, every)
    sizes: dict[str, Any] = {"linewidth": 1.1, "markersize": 3.5, "markeredgewidth": 0.7}
    axes.plot(x, y.value, markevery=marked, **sizes, **style)
    if lines > MOST_BANDS:
        if every == 1 and len(x) and x.min() > 0:  # All lines have these x, so bars step aside.
            x = x * (x.max() / x.min()) ** (0.006 * (len(axes.lines) - lines / 2))
        axes.vlines(x[marked], y.low[marked], y.high[marked], color=color, linewidth=0.6)
    else:
        step: Any = "post" if "drawstyle" in style else None
        axes.fill_between(x, y.low, y.high, step=step, color=color, alpha=0.15, linewidth=0)


def fit_scales(axes: Axes, *, log_x: bool = True, log_y: bool = True) -> None:
    """Logarithmic axes, as far as the signs of the lines allow. Call it after drawing them."""
    points = np.vstack([np.empty((0, 2)), *(line.get_xydata() for line in axes.lines)])
    x, y = points[np.isfinite(points).all(axis=1)].T
    if log_x and len(x) and (x > 0).all():
        axes.set_xscale("log")
        _tick_logarithms(axes.xaxis)
    if log_y and (y >= 0).all() and y.any():
        axes.set_yscale("log")
        axes.set_ylim(bottom=max(axes.get_ylim()[0], y[y > 0].min() / 3, y.max() / 1e9))
        _tick_logarithms(axes.yaxis)


def _tick_logarithms(axis: Axis) -> None:
    decades = np.ptp(np.log10(axis.get_view_interval()))
    if decades < 0.8:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if decades < 2.2 else (1,), numticks=9)
        )
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: _tick_label(value))


def _tick_label(value: float) -> str:
    return f"{value:g}" if value <= 0 or 0.001 <= value < 10_000 else power_of_ten(value, 5)


def add_legend(figure: Figure, labels: Iterable[str]) -> None:
    """Below the panels, for the lines of the first. The figure grows to make room."""
    width, height = figure.get_size_inches()
    texts = [textwrap.fill(label, 56) for label in labels]
    longest = max((len(line) for text in texts for line in text.split("\n")), default=0)
    columns = max(1, min(len(texts), int(width / (0.055 * longest + 0.45))))
    legend = figure.legend(
        figure.axes[0].lines[: len(texts)],
        [" "] * len(texts),  # Matplotlib would pass over a label that starts with an underscore.
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=7,
        columnspacing=1,
        handlelength=2.6,
        labelspacing=0.3,
    )
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set(text=text, parse_math=False)
    lines = sum(text.count("\n") + 1 for text in texts)
    figure.set_size_inches(width, height + 0.135 * np.ceil(lines / columns))
