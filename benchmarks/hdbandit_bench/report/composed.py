"""Keep one style for each agent in a user's figure, whose panels come from separate calls."""

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hdbandit_bench.report.styles import Styles, choose_styles
from hdbandit_bench.report.tasks import Runs

_DECIDES_THE_STYLE = ("agent_name", "agent", "color")

_agents_drawn: WeakKeyDictionary[Artist, tuple[Any, dict[str, Any]]] = WeakKeyDictionary()
"""The agent behind each line and interval, and the style that it was given."""


def remember(artists: Iterable[Artist], runs: Runs, styles: Styles) -> None:
    """Note whose line and interval these are.

    Parameters
    ----------
    artists : iterable of Artist
        What was drawn.
    runs : Runs
        Any runs of that agent.
    styles : Styles
        Those that it was drawn with.
    """
    agent = {column: runs[column] for column in _DECIDES_THE_STYLE}
    for artist in artists:
        _agents_drawn[artist] = agent, styles[agent["agent"]]


def styles_in_figure(axes: Axes, agents: Iterable[Runs]) -> Styles:
    """Choose styles for new agents and those of the figure, and restyle lines that must give way.

    Parameters
    ----------
    axes : Axes
        A panel of the figure.
    agents : iterable of Runs
        The runs of the agents that may be drawn next.
    """
    figure: Any = axes.figure.figure  # The first may be a subfigure.
    drawn = {artist: _agents_drawn[artist] for artist in figure.findobj(_agents_drawn.__contains__)}
    styles = choose_styles([*agents, *(agent for agent, _ in drawn.values())])
    for artist, (agent, earlier_style) in drawn.items():
        style = styles[agent["agent"]]
        if style == earlier_style:  # What the user has changed since then stays.
            continue
        artist.set(**(style if isinstance(artist, Line2D) else {"color": style["color"]}))
        _agents_drawn[artist] = agent, style
    return styles
