"""Choose a color, a marker and a line style for each agent."""

import itertools
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_rgb

from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.names import natural_order
from hdbandit_bench.report.tasks import Runs

COLORS = (
    "#0077BB",  # blue
    "#EE7733",  # orange
    "#117733",  # green
    "#AA4499",  # purple
    "#33BBEE",  # cyan
    "#774422",  # brown
    "#EE3377",  # magenta
    "#99BB22",  # lime
    "#332288",  # indigo
    "#DDAA33",  # yellow
    "#44AA99",  # teal
    "#CC3311",  # red
)
MARKERS = "dv<>soD^PXph"

_VARIANT_LINES = ("--", ":", "-.", "-")
_MOST_VARIANTS_IN_ONE_COLOR = 2
_USABLE_COLOR_SCALE = 0.9  # The end of viridis is too pale on white.
_EYE_WEIGHTS = (3, 4, 2)  # How much a difference in red, green and blue shows.
_DISTINCT_ENOUGH = 0.6  # Of the colors that are this far from all others, the first is taken.

Styles = dict[str, dict[str, Any]]
"""By each agent's label, the keyword arguments with which Matplotlib plots its line.

Their order is that of the agents in every legend.
"""


def choose_styles(agents: Iterable[Runs]) -> Styles:
    """Give each agent a style that tells it from the others.

    A registered agent has the color and marker of its record, and any other those least like the
    rest. An agent's variants, with other settings, have hollow markers. A few keep its color, and
    more run through a scale of colors in their order. A color that a suite gives comes first.

    Parameters
    ----------
    agents : iterable of Runs
        The runs of all the agents that may share a figure, on any number of tasks.
    """
    labels_by_name: dict[str, set[str]] = {}
    suite_colors: dict[str, str] = {}
    for runs in agents:
        labels_by_name.setdefault(runs["agent_name"], set()).add(runs["agent"])
        if runs["color"]:
            suite_colors[runs["agent"]] = runs["color"]

    records = {name: AGENTS[name] for name in labels_by_name if name in AGENTS}
    colors = {name: record.color for name, record in records.items() if record.color}
    markers = {name: record.marker for name, record in records.items() if record.marker}
    unused_first = sorted(MARKERS, key=lambda marker: marker in markers.values())
    spare_markers = itertools.cycle(unused_first)

    styles: Styles = {}
    for name, labels in sorted(labels_by_name.items()):
        if name not in colors:
            colors[name] = _color_least_like([*colors.values(), *suite_colors.values()])
        marker = markers.get(name) or next(spare_markers)
        for label in sorted(labels, key=natural_order):
            styles[label] = {"color": colors[name], "marker": marker, "linestyle": "-"}
        if len(labels) > 1:
            variants = sorted(labels - {name}, key=natural_order)
            for index, label in enumerate(variants):
                styles[label] |= _variant_style(index, len(variants))
    for label, color in suite_colors.items():
        styles[label]["color"] = color
    return styles


def _variant_style(index: int, count: int) -> dict[str, Any]:
    """Return what sets one of an agent's `count` variants apart."""
    style: dict[str, Any] = {
        "linestyle": _VARIANT_LINES[index % len(_VARIANT_LINES)],
        "markerfacecolor": "white",
    }
    if count > _MOST_VARIANTS_IN_ONE_COLOR:
        style["color"] = mpl.colormaps["viridis"](_USABLE_COLOR_SCALE * index / count)
        style["marker"] = MARKERS[index % len(MARKERS)]
    return style


def _color_least_like(taken: list[str]) -> str:
    # Grays do not count, as any color stands out from them.
    colorful = [rgb for rgb in map(to_rgb, taken) if np.ptp(rgb) > 0]

    def distinctness(color: str) -> float:
        distances = [float(np.subtract(to_rgb(color), rgb) ** 2 @ _EYE_WEIGHTS) for rgb in colorful]
        return min([*distances, _DISTINCT_ENOUGH])

    return max(COLORS, key=distinctness)
