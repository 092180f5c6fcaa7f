"""Pictures for `render_mode="rgb_array"`: the hidden reward, the optimum and the recent actions.

`frame` picks one of the `_draw_` functions by the kind of problem.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Wedge
from numpy.typing import NDArray

from hdbandit_gym.action_sets import ActionSet, Ball, FiniteSet
from hdbandit_gym.action_sets.surfaces import Surface
from hdbandit_gym.envs.contextual.round import ARM_ROW, FEATURES_ROW, MEANS_ROW
from hdbandit_gym.problem import Problem
from hdbandit_gym.rewards.trials import TrialInstance
from hdbandit_gym.support.arrays import Floats

_INCHES = 5
_DOTS_PER_INCH = 80
_AXES_BOX = (0.15, 0.19, 0.78, 0.73)  # left, bottom, width and height, with room for a legend

_GRID_POINTS = 64  # along each side of a shaded landscape
_CURVE_POINTS = 4096  # along the landscape of one variable, which may have sharp cusps
_OUTLINE_POINTS = 256  # around an action set
_ARROW_LENGTH = 0.3  # of θ, as a share of the action set's width
_USER_ROUNDS = 3  # With many users, more rounds than this would crowd the picture.

# The colors are from Okabe and Ito's palette, which color-blind readers can tell apart.
_ACTION_COLOR = "#D55E00"
_OPTIMUM_COLOR = "#F0E442"
_LINE_COLOR = "#0072B2"
_WHEEL_COLORS = ("#999999", _LINE_COLOR, "#009E73", "#CC79A7", _ACTION_COLOR)  # of each arm
_WHEEL_ANGLES = (0, 270, 90, 180)  # where the quadrants of arms 1 to 4 begin, in degrees
_STAR: dict[str, Any] = {"marker": "*", "s": 200, "edgecolors": "black", "zorder": 6}


class _Environment(Protocol):
    """What a picture needs of a `BanditEnv`, whose module imports this one."""

    problem: Problem
    regret_against: str
    played: Floats


class _Episode(Protocol):
    """What a picture needs of an `Episode`."""

    round: int
    cumulative_regret: float


def frame(
    env: _Environment, instance: Any, recent: Sequence[tuple[Floats, float]], episode: _Episode
) -> NDArray[np.uint8]:
    """Draw the state of an episode.

    Parameters
    ----------
    env : BanditEnv
        Gives the problem.
    instance : object
        The episode's hidden truth.
    recent : sequence of (ndarray, float)
        The last actions as played, each with its reward. The newest comes last.
    episode : Episode
        The totals that the title shows.

    Returns
    -------
    ndarray of shape (400, 400, 3)
        The red, green and blue of each pixel.
    """
    figure = Figure(figsize=(_INCHES, _INCHES), dpi=_DOTS_PER_INCH)
    canvas = FigureCanvasAgg(figure)
    axes = figure.add_axes(_AXES_BOX)
    problem = env.problem
    actions = np.reshape([action for action, _ in recent], (-1, *env.played.shape))
    rewards = np.array([reward for _, reward in recent])

    if hasattr(instance, "delta"):
        _draw_wheel(axes, instance.delta, actions)
    elif problem.n_arms:
        _draw_arms(axes, actions, episode.round)
    elif problem.n_users is not None:
        _draw_users(axes, instance, actions)
    elif problem.structure == "linear":
        _draw_action_set(axes, problem.action_set, instance, actions)
    elif problem.structure is not None:
        last_round = max(episode.round - 1, 0)
        if hasattr(instance, "at"):  # The whole landscape changes with the round.
            instance = instance.at(last_round)
        _draw_landscape(axes, problem, instance, actions, rewards, last_round)
    else:
        _draw_rewards(axes, problem, instance, rewards, episode.round)

    axes.set_title(_title(episode, env.regret_against))
    figure.legend(loc="lower center", ncols=4, frameon=False, columnspacing=1, handletextpad=0.3)
    canvas.draw()  # type: ignore[no-untyped-call]
    rgba = np.array(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    return rgba[..., :3].copy()


def _title(episode: _Episode, regret_against: str) -> str:
    title = f"round {episode.round:,}"
    if regret_against != "nothing":
        title += f", regret {episode.cumulative_regret:,.1f}"
    if regret_against == "reference":
        title += " against the reference"
    return title


def _draw_landscape(
    axes: Axes, problem: Problem, instance: Any, actions: Floats, rewards: Floats, t: int
) -> None:
    """Draw round t's reward on the first two hidden variables, through the optimum."""
    action_set = problem.action_set
    plane, names = _hidden_plane(problem, instance, t)
    reach = action_set.high[0] - action_set.center[0]
    middle = plane @ action_set.center
    ticks = middle[:, None] + np.linspace(-reach, reach, _GRID_POINTS)  # a row for each variable
    optimum = plane @ instance.optimal_action

    def reward_at(*position: float) -> float:
        if isinstance(action_set, Ball) and np.linalg.norm(position) > reach:
            return np.nan
        action = instance.optimal_action + (position - optimum) @ plane
        return float(instance.mean_reward(action, t))

    if len(plane) == 1:
        _draw_curve(axes, reward_at, ticks[0], optimum)
        axes.set(xlabel=names[0], ylabel="reward")
        trail = np.column_stack([actions @ plane[0], rewards])
        peak = np.array([optimum[0], reward_at(optimum[0])])
        _mark(axes, trail, peak)
        return

    x_ticks, y_ticks = ticks
    values = np.array([[reward_at(x, y) for x in x_ticks] for y in y_ticks])
    if problem.alpha is None:  # A reward of no stated smoothness may span decades.
        values = _squared_ranks(values)
    axes.contourf(x_ticks, y_ticks, values, levels=14, cmap="Blues")
    axes.set(xlabel=names[0], ylabel=names[1], aspect="equal")
    axes.set(xlim=(x_ticks[0], x_ticks[-1]), ylim=(y_ticks[0], y_ticks[-1]))
    _mark(axes, actions @ plane.T, optimum)


def _hidden_plane(problem: Problem, instance: Any, t: int) -> tuple[Floats, list[str]]:
    """Return the first two directions that matter in round t, as rows, and their names."""
    if problem.structure == "low_rank":
        return instance.A[:2], ["(Ax)[0]", "(Ax)[1]"]
    active = instance.active_at(t) if hasattr(instance, "active_at") else instance.active
    shown = active[:2]
    plane = np.zeros((len(shown), problem.d))
    plane[np.arange(len(shown)), shown] = 1
    return plane, [f"x[{i}]" for i in shown]


def _draw_curve(
    axes: Axes, reward_at: Callable[[float], float], ticks: Floats, optimum: Floats
) -> None:
    """Draw a reward of one variable. The curve passes through the optimum, however sharp."""
    evenly_spaced = np.linspace(ticks.min(), ticks.max(), _CURVE_POINTS)
    positions = np.sort(np.append(evenly_spaced, optimum))
    axes.plot(positions, [reward_at(position) for position in positions], color=_LINE_COLOR)


def _squared_ranks(values: Floats) -> Floats:
    """Replace each value by the square of its rank, which gives the best ones more shades."""
    ranks = np.searchsorted(np.sort(values.ravel()), values)
    return np.where(np.isfinite(values), ranks**2.0, np.nan)


def _draw_action_set(axes: Axes, action_set: ActionSet, instance: Any, actions: Floats) -> None:
    """Draw a linear bandit's set, in the plane through its center, θ and the optimum."""
    center = np.zeros(action_set.d) if isinstance(action_set, FiniteSet) else action_set.center
    spanning = np.column_stack([instance.theta, instance.optimal_action - center])
    basis, _ = np.linalg.qr(spanning)
    plane = _first_two(basis.T)
    plane[0] *= np.copysign(1, plane[0] @ instance.theta)  # θ points to the right.

    if isinstance(action_set, FiniteSet):
        x, y = plane @ action_set.points.T
        axes.scatter(x, y, s=120, facecolors="none", edgecolors=_LINE_COLOR, label="arms")
    else:
        x, y = _outline(action_set, plane).T
        axes.plot(x, y, color=_LINE_COLOR, label="action set")
    if instance.theta.any():
        width = np.max(action_set.high - action_set.low)
        _draw_theta(axes, origin=plane @ center, length=_ARROW_LENGTH * width)
    axes.set(xlabel="along θ", ylabel="across θ")
    axes.set_aspect("equal", adjustable="datalim")
    _mark(axes, actions @ plane.T, plane @ instance.optimal_action)


def _outline(action_set: ActionSet, plane: Floats) -> Floats:
    """Return points around a surface's section by the plane, or around a solid's shadow on it."""
    angles = np.linspace(0, 2 * np.pi, _OUTLINE_POINTS)
    outline = []
    for heading in np.column_stack([np.cos(angles), np.sin(angles)]):
        ray = heading @ plane
        if isinstance(action_set.geometry, Surface):
            point = action_set.project(action_set.center + ray)
        else:  # Projection would leave a point inside a solid where it is.
            point = action_set.argmax(ray)
        outline.append(plane @ point)
    return np.array(outline)


def _draw_theta(axes: Axes, origin: Floats, length: float) -> None:
    tip = origin + np.array([length, 0])
    middle = (origin + tip) / 2
    arrow = {"arrowstyle": "->", "linewidth": 2}
    axes.annotate("", xy=tuple(tip), xytext=tuple(origin), arrowprops=arrow)
    axes.annotate("θ", xy=tuple(middle), xytext=(0, 6), textcoords="offset points", size=14)


def _draw_users(axes: Axes, instance: Any, actions: Floats) -> None:
    """Draw each user's last actions, in the plane that best shows the clusters' optima."""
    labels, first_users = np.unique(instance.labels, return_index=True)
    optima = instance.optimal_action[first_users]
    _, _, principal_directions = np.linalg.svd(optima - optima.mean(axis=0), full_matrices=False)
    plane = _first_two(principal_directions)
    palette = colormaps["tab10"]
    colors = palette(labels % palette.N)

    points = actions[-_USER_ROUNDS:].reshape(-1, plane.shape[1])
    clusters = np.resize(instance.labels, len(points))  # The users repeat in each round.
    x, y = plane @ points.T
    axes.scatter(x, y, c=colors[clusters], s=14, label="users' actions, by cluster")
    x, y = plane @ optima.T
    axes.scatter(x, y, c=colors, label="optima", **_STAR)
    axes.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect="equal")
    axes.set(xlabel="first principal direction", ylabel="second")


def _draw_arms(axes: Axes, played: Floats, rounds: int) -> None:
    """Draw every arm's mean reward in the recent rounds, darker for more."""
    arms = played[:, ARM_ROW].argmax(axis=1)
    means = played[:, MEANS_ROW]
    numbers = _round_numbers(len(played), rounds)
    bottom = -0.5
    top = means.shape[1] - 0.5
    if len(played):
        extent = (numbers[0] - 0.5, rounds + 0.5, bottom, top)
        axes.imshow(means.T, cmap="Blues", aspect="auto", origin="lower", extent=extent, alpha=0.8)
    axes.scatter(
        numbers,
        means.argmax(axis=1),
        s=24,
        marker="s",
        color=_OPTIMUM_COLOR,
        edgecolors="none",
        label="best arm",
    )
    axes.scatter(numbers, arms, s=8, color=_ACTION_COLOR, label="arm played")
    axes.set(xlabel="round", ylabel="arm (darker pays more)", ylim=(bottom, top))
    axes.locator_params(integer=True)


def _draw_wheel(axes: Axes, delta: float, played: Floats) -> None:
    """Draw where each arm is best, and the recent contexts in the color of the arm played."""
    origin = (0, 0)
    hub_color, *quadrant_colors = _WHEEL_COLORS
    axes.add_patch(Circle(origin, delta, color=hub_color, alpha=0.2, linewidth=0))
    for color, angle in zip(quadrant_colors, _WHEEL_ANGLES, strict=True):
        rim = Wedge(origin, 1, angle, angle + 90, width=1 - delta, facecolor=color, alpha=0.4)
        axes.add_patch(rim)

    x, y = played[:, FEATURES_ROW, :2].T
    arms = played[:, ARM_ROW].argmax(axis=1)
    colors = [_WHEEL_COLORS[arm] for arm in arms]
    axes.scatter(x, y, s=24, c=colors, edgecolors="black", linewidths=0.5)
    # The legend gets a marker in no arm's color.
    label = "recent contexts, by arm played"
    axes.scatter([], [], s=24, c="white", edgecolors="black", label=label)
    axes.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal", xlabel="x[0]", ylabel="x[1]")


def _draw_rewards(
    axes: Axes, problem: Problem, instance: Any, rewards: Floats, rounds: int
) -> None:
    """Draw what a black box has paid, which is all there is to show of it."""
    numbers = _round_numbers(len(rewards), rounds)
    axes.plot(numbers, rewards, "o", color=_ACTION_COLOR, label="recent rewards")
    if instance.optimal_value is not None:
        axes.axhline(instance.optimal_value, color="black", label="zero regret")
    if isinstance(instance, TrialInstance):
        default_reward = _default_reward(problem, instance)
        axes.axhline(default_reward, color="black", linestyle="--", label="default")
    axes.set(xlabel="round", ylabel="reward")
    axes.ticklabel_format(axis="y", scilimits=(-2, 3))


@lru_cache(maxsize=1)  # It takes several trials, and is the same in every frame.
def _default_reward(problem: Problem, instance: TrialInstance) -> float:
    return instance.mean_reward(problem.start)


def _round_numbers(count: int, rounds: int) -> NDArray[Any]:
    """Return the numbers, counted from 1, of the last `count` among so many rounds."""
    return np.arange(rounds - count, rounds) + 1


def _first_two(directions: Floats) -> Floats:
    """Return the first two rows. If there is only one, the second is zero."""
    zeros = np.zeros(directions.shape[1])
    return np.vstack([directions, zeros])[:2]


def _mark(axes: Axes, trail: Floats, optimum: Floats) -> None:
    """Mark the recent actions, the newer the larger, and the optimum. All are in the plane."""
    sizes = np.linspace(40, 6, len(trail))[::-1]
    axes.scatter(
        trail[:, 0],
        trail[:, 1],
        s=sizes,
        color=_ACTION_COLOR,
        edgecolors="white",
        linewidths=0.5,
        zorder=5,
        label="recent actions",
    )
    axes.scatter(optimum[0], optimum[1], color=_OPTIMUM_COLOR, label="optimum", **_STAR)
