"""What all plots share: a figure for one column of a paper, its axes, bands and legend."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from hdbandit_bench.report.intervals import Estimate
from hdbandit_bench.report.names import power_of_ten
from hdbandit_gym.support.arrays import Floats

COLUMN_WIDTH = 3.3
"""The width of a panel in inches, which is that of one column of a paper."""

MOST_BANDS = 3
"""With more lines than this, the bands of their intervals would hide each other."""

_PANELS_IN_A_ROW = 3
_TRUETYPE = 42  # PostScript's number for that type of font

# Sizes in inches. Those of the legend are estimates, as no text is measured before it is drawn.
_PANEL_HEIGHT = 2.4
_LEGEND_CHARACTER_WIDTH = 0.05
_LEGEND_HANDLE_WIDTH = 0.29
_LEGEND_LINE_HEIGHT = 0.115

_LEGEND_FONT_SIZE = 6.5
_MOST_LEGEND_SHARE = 0.22  # of a figure's height

# Text is wrapped at so many characters, which fit one panel.
_TITLE_CHARACTERS = 52
_Y_LABEL_CHARACTERS = 32
_LEGEND_CHARACTERS = 56

_MARKERS_ON_A_LONG_LINE = 6  # A line of up to twice as many points has a marker on each.

_ROOM_BELOW_THE_LINES = 3  # A logarithmic y axis ends within this factor of the lowest point.
_WIDEST_Y_RANGE = 1e9  # Else a regret that is zero but for rounding would squash the rest.
_DECADES_WITH_EVEN_TICKS = 0.8
_DECADES_WITH_TICKS_AT_1_2_5 = 2.2
_LEAST_TICK_GAP = 0.12  # of the distance from the first tick to the last
_SMALLEST_PLAIN_TICK = 0.001
_PLAIN_TICKS_BELOW = 10_000


class PaperFigure(Figure):
    """A figure that embeds TrueType fonts, as publishers refuse Matplotlib's usual Type 3."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with mpl.rc_context({"pdf.fonttype": _TRUETYPE, "ps.fonttype": _TRUETYPE}):
            super().savefig(*args, **kwargs)


def panels(title: str, labels: Iterable[tuple[str, str]]) -> tuple[Figure, list[Axes]]:
    """Create a figure of empty panels, each a column wide, with up to three in a row.

    Parameters
    ----------
    title : str
        It stands above the panels, unless it is empty.
    labels : iterable of (str, str)
        For each panel, the labels of its x and y axes.

    Returns
    -------
    figure : Figure
        The figure, which pyplot does not know of.
    panels : list of Axes
        Its panels, in the order of `labels`.
    """
    labels = list(labels)
    columns = min(len(labels), _PANELS_IN_A_ROW)
    rows = math.ceil(len(labels) / _PANELS_IN_A_ROW)
    size = (COLUMN_WIDTH * columns, _PANEL_HEIGHT * rows)
    figure = PaperFigure(figsize=size, layout="constrained")
    # Names come from users: they are text, and never mathematics.
    if title:
        wrapped_title = textwrap.fill(title, _TITLE_CHARACTERS * columns)
        figure.suptitle(wrapped_title, fontsize=7.5, parse_math=False)
    for position, (x_label, y_label) in enumerate(labels, start=1):
        label_panel(figure.add_subplot(rows, columns, position), x_label, y_label)
    return figure, figure.axes


def label_panel(axes: Axes, x_label: str, y_label: str, title: str = "") -> None:
    """Give a panel its labels, and the look of all our plots.

    Parameters
    ----------
    axes : Axes
        The panel.
    x_label, y_label : str
        Those of its axes.
    title : str, optional
        It stands above the panel.
    """
    axes.set_xlabel(x_label, fontsize=8, parse_math=False)
    axes.set_ylabel(textwrap.fill(y_label, _Y_LABEL_CHARACTERS), fontsize=8, parse_math=False)
    if title:
        axes.set_title(textwrap.fill(title, _Y_LABEL_CHARACTERS), fontsize=7.5, parse_math=False)
    axes.tick_params(labelsize=7, length=2.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.5)


def legend_label(name: str) -> str:
    """Return a line's label that Matplotlib's own legend shows as plain text.

    Parameters
    ----------
    name : str
        The user's text. Dollar signs would be mathematics, and a leading underscore would hide it.
    """
    label = name.replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def draw_line(
    axes: Axes, x: ArrayLike, y: Estimate, style: Mapping[str, Any], lines: int
) -> tuple[Line2D, Collection]:
    """Draw a line with its interval: as a band, or among many lines as bars at its markers.

    The last point always has a marker.

    Parameters
    ----------
    axes : Axes
        The panel to draw on.
    x : array_like of shape (n_points,)
        Where the points lie.
    y : Estimate
        Their heights and intervals, as three arrays of that shape.
    style : mapping
        Keyword arguments of Matplotlib's `plot`, with a "color". A "drawstyle" means steps.
    lines : int
        How many lines the panel will have in the end.

    Returns
    -------
    line : Line2D
        The line.
    interval : Collection
        Its band or its bars.
    """
    x = np.asarray(x)
    color = style["color"]
    stride = 1
    if len(x) > 2 * _MARKERS_ON_A_LONG_LINE:
        stride = len(x) // _MARKERS_ON_A_LONG_LINE
    first_marked = (len(axes.lines) * stride // lines) % stride  # The lines take turns.
    last = len(x) - 1
    marked = [*range(first_marked, last - stride // 2, stride), last] if len(x) else []
    (line,) = axes.plot(
        x, y.value, markevery=marked, linewidth=1.1, markersize=3.5, markeredgewidth=0.7, **style
    )

    if lines <= MOST_BANDS:
        step: Any = "post" if "drawstyle" in style else None
        band = axes.fill_between(x, y.low, y.high, step=step, color=color, alpha=0.15, linewidth=0)
        return line, band
    return line, axes.vlines(x[marked], y.low[marked], y.high[marked], color=color, linewidth=0.6)


def fit_scales(axes: Axes, *, log_x: bool = True, log_y: bool = True) -> None:
    """Make the axes logarithmic, as far as the lines allow, and let them show every line.

    Parameters
    ----------
    axes : Axes
        A panel whose lines have all been drawn. Those of panels that share an axis count too.
    log_x, log_y : bool, default True
        False makes that axis linear.
    """
    xs = _coordinates(axes.get_shared_x_axes().get_siblings(axes), column=0)
    if log_x and xs and all((x > 0).all() for x in xs):
        axes.set_xscale("log")
        _set_log_ticks(axes.xaxis)
    elif axes.get_xscale() != "linear":
        axes.set_xscale("linear")

    ys = _coordinates(axes.get_shared_y_axes().get_siblings(axes), column=1)
    lowest_shown = max((y.max() for y in ys), default=0) / _WIDEST_Y_RANGE
    if log_y and ys and all(y.min() >= 0 and y.max() > lowest_shown for y in ys):
        axes.set_yscale("log")
        axes.autoscale(axis="y")  # An earlier call has fixed the limits.
        automatic_bottom, _ = axes.get_ylim()
        below_the_lines = min(y[y > 0].min() for y in ys) / _ROOM_BELOW_THE_LINES
        axes.set_ylim(bottom=max(automatic_bottom, below_the_lines, lowest_shown))
        _set_log_ticks(axes.yaxis)
    elif axes.get_yscale() != "linear":
        axes.set_yscale("linear")
        axes.autoscale(axis="y")


def tick_at(axes: Axes, values: Sequence[float]) -> None:
    """Put the x ticks at some values, unless their labels would run into each other.

    Parameters
    ----------
    axes : Axes
        A panel whose scales have been fitted.
    values : sequence of float
        They ascend.
    """
    places = axes.xaxis.get_transform().transform(np.array(values))
    if (np.diff(places) >= _LEAST_TICK_GAP * np.ptp(places)).all():
        axes.set_xticks(values)


def _coordinates(row: Iterable[Axes], column: int) -> list[Floats]:
    """Return the x or the y of each line's finite points. A rule across a panel is no such line."""
    found = []
    for axes in row:
        for line in axes.lines:
            points = np.asarray(line.get_xydata())
            points = points[np.isfinite(points).all(axis=1)]
            if len(points) and line.get_transform() is axes.transData:
                found.append(points[:, column])
    return found


def _set_log_ticks(axis: Axis) -> None:
    """Give a logarithmic axis a handful of ticks, however few decades it spans."""
    decades = np.ptp(np.log10(axis.get_view_interval()))
    if decades < _DECADES_WITH_EVEN_TICKS:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    elif decades < _DECADES_WITH_TICKS_AT_1_2_5:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5), numticks=9))
    else:
        axis.set_major_locator(ticker.LogLocator(subs=(1,), numticks=9))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: _tick_label(value))


def _tick_label(value: float) -> str:
    if value <= 0 or _SMALLEST_PLAIN_TICK <= value < _PLAIN_TICKS_BELOW:
        return f"{value:g}"
    return power_of_ten(value, digits=5)


def add_legend(figure: Figure, labels: Iterable[str], title: str | None = None) -> None:
    """Put a legend below the panels. The figure grows to make room.

    Parameters
    ----------
    figure : Figure
        A figure whose lines have all been drawn.
    labels : iterable of str
        The text for each line of its first panel, in the order of drawing.
    title : str, optional
        It stands above the entries.
    """
    width, height = figure.get_size_inches()
    texts = [textwrap.fill(label, _LEGEND_CHARACTERS) for label in labels]
    text_lines = [line for text in texts for line in text.split("\n")]
    longest = max(map(len, text_lines), default=0)
    entry_width = _LEGEND_CHARACTER_WIDTH * longest + _LEGEND_HANDLE_WIDTH
    columns = max(1, min(len(texts), int(width / entry_width)))
    legend = figure.legend(
        figure.axes[0].lines[: len(texts)],
        [" "] * len(texts),  # Matplotlib would pass over a label that starts with an underscore.
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=_LEGEND_FONT_SIZE,
        title=title,
        title_fontsize=_LEGEND_FONT_SIZE,
        columnspacing=0.8,
        handlelength=2,
        handletextpad=0.4,
        labelspacing=0.2,
        borderpad=0,
    )
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set(text=text, parse_math=False)
    legend_height = _LEGEND_LINE_HEIGHT * (np.ceil(len(text_lines) / columns) + bool(title))
    figure.set_size_inches(width, max(height + legend_height, legend_height / _MOST_LEGEND_SHARE))
