"""A color and a marker for each agent."""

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
    *("#0077BB", "#EE7733", "#117733", "#AA4499", "#33BBEE", "#774422", "#EE3377"),
    *("#99BB22", "#332288", "#DDAA33", "#44AA99", "#CC3311"),
)
MARKERS = "dv<>soD^PXph"
_LINES = ("--", ":", "-.", "-")

Styles = dict[str, dict[str, Any]]


def styles(agents: Iterable[Runs]) -> Styles:
    """By label. An agent with a record has its style, and any other the one least like the rest.

    An agent's other settings have hollow markers. A few keep its color, and more run through a
    scale of colors in their order. A color that a suite gives comes first.
    """
    labels: dict[str, set[str]] = {}
    given: dict[str, str] = {}
    for runs in agents:
        labels.setdefault(runs["agent_name"], set()).add(runs["agent"])
        given |= {runs["agent"]: runs["color"]} if runs["color"] else {}
    records = {name: AGENTS[name] for name in labels if name in AGENTS}
    colors = {name: record.color for name, record in records.items() if record.color}
    markers = {name: record.marker for name, record in records.items() if record.marker}
    unused = itertools.cycle(sorted(MARKERS, key=lambda marker: marker in markers.values()))

    chosen: Styles = {}
    for name, own in sorted(labels.items()):
        if name not in colors:
            colors[name] = _least_like([*colors.values(), *given.values()])
        color, marker = colors[name], markers.get(name) or next(unused)
        others = sorted(own - {name}, key=natural_order) if len(own) > 1 else []
        for label in own:
            chosen[label] = {"color": color, "marker": marker, "linestyle": "-"}
        for i, label in enumerate(others):
            chosen[label] |= {"linestyle": _LINES[i % len(_LINES)], "markerfacecolor": "white"}
            if len(others) > 2:
                shade = mpl.colormaps["viridis"](0.9 * i / len(others))
                chosen[label] |= {"color": shade, "marker": MARKERS[i % len(MARKERS)]}
    for label, color in given.items():
        chosen[label]["color"] = color
    return chosen


def _least_like(taken: list[str]) -> str:
    """Grays do not count, as any color stands out from them."""

    def distance(color: str) -> float:
        gaps = (np.subtract(to_rgb(color), rgb) for rgb in map(to_rgb, taken) if np.ptp(rgb))
        return min((float(gap**2 @ [3, 4, 2]) for gap in gaps), default=1)  # The eye's weights

    return max(COLORS, key=lambda color: min(distance(color), 0.6))
