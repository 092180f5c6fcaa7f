"""The README's picture, and those that show how CAB, CAB-LP and OFUL work."""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from hdbandit_agents import OFUL, SparseZoom
from hdbandit_bench import compare, rollout
from hdbandit_bench.registry import AGENTS

RED, BLUE, GRAY = "#CC3311", "#332288", "#888888"
GROUP_COLORS = "#EE7733", "#0077BB"
LANDSCAPE: dict[str, Any] = {"cmap": "Greens", "levels": 12, "alpha": 0.75}


def demo() -> Figure:
    """Draw one run's tries on the hidden reward, and the regret of five agents."""
    task: dict[str, Any] = {"d": 100, "reward": "bumps"}
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1, 1.35])

    env: Any = gym.make("HDBandit-FewVars-v0", horizon=400, **task)
    instance = env.unwrapped.instance
    trace: Any = rollout(env, SparseZoom(env.unwrapped.problem, seed=0), record_actions=True)
    _draw_hidden_reward(left, instance)
    tries = trace.actions[:, instance.active]
    left.scatter(*tries[:-100].T, s=8, color=GRAY, label="Tries 1 to 300")
    left.scatter(*tries[-100:].T, s=8, color=RED, label="Tries 301 to 400")
    left.set(xlabel=f"Coordinate {instance.active[0]}", ylabel=f"Coordinate {instance.active[1]}")
    left.set_title("SparseZoom finds the 2 of 100 that matter")
    left.legend(loc="upper right", framealpha=0.9)

    agents = ["uniform", "default", "cab", "auto", "sparse-zoom"]
    results = compare("HDBandit-FewVars-v0", agents, env_args=task, horizon=2000, seeds=10)
    for name in agents:
        regret = results[results["agent"] == name].groupby("round")["cumulative_regret"].mean()
        label = {"uniform": "Random play", "default": "Doing nothing"}.get(name, AGENTS[name].label)
        right.plot(regret, color=AGENTS[name].color, linewidth=2, label=label)
    right.set(xlabel="Try", ylabel="Reward lost so far (regret)", xlim=(0, 2000), ylim=(0, None))
    right.set_title("What learning costs, as a mean of ten problems")
    right.spines[["top", "right"]].set_visible(False)
    right.legend(frameon=False)
    return figure


def cab() -> Figure:
    """Draw two splits of eight coordinates, and the arms that each gives on the active two."""
    active = 2, 5
    splits = {
        "A split that keeps them together\ngives only the diagonal": [0, 1, 0, 1, 1, 0, 0, 1],
        "A split that parts them\ngives the whole grid": [1, 0, 0, 1, 0, 1, 1, 0],
    }
    levels = (np.arange(5) + 0.5) / 5
    x, y = np.meshgrid(np.linspace(0, 1, 80), np.linspace(0, 1, 80))
    figure = Figure(figsize=(8, 4.9), layout="constrained")
    columns = figure.subplots(2, 2, height_ratios=[1, 6]).T
    for (top, bottom), (title, groups) in zip(columns, splits.items(), strict=True):
        for i, group in enumerate(groups):
            edge = "black" if i in active else "none"
            top.scatter(i, 0, s=650, marker="s", color=GROUP_COLORS[group], edgecolor=edge, lw=3)
            top.text(i, 0, f"$x_{i + 1}$", ha="center", va="center", color="white")
        top.set(title=title, xlim=(-0.7, 7.7))
        top.set_axis_off()
        bottom.contourf(x, y, -np.hypot(x - 0.7, y - 0.3), **LANDSCAPE)
        arms = np.array([[first, second] for first in levels for second in levels])[:, groups]
        bottom.scatter(*arms[:, active].T, color="black")
        bottom.set(xlabel="$x_3$", ylabel="$x_6$", aspect="equal")
    figure.supxlabel(
        "Only $x_3$ and $x_6$ matter. Coordinates of one color share a value. Dots are arms.",
        fontsize="medium",
    )
    return figure


def cab_lp() -> Figure:
    """Draw CAB-LP's two phases on a disc, for a reward that depends on one direction."""
    direction = np.array([np.cos(0.5), np.sin(0.5)])
    peak = 0.55
    x, y = np.meshgrid(np.linspace(-1.3, 1.3, 120), np.linspace(-1.3, 1.3, 120))
    reward = np.exp(-((direction[0] * x + direction[1] * y - peak) ** 2))
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes in left, right:
        disc = Circle((0, 0), 1.25, fill=False)
        axes.add_patch(disc)
        axes.contourf(x, y, reward, **LANDSCAPE).set_clip_path(disc)
        axes.set_aspect("equal")
        axes.set_axis_off()

    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    gaps = peak - points @ direction
    gradients = np.outer(2 * gaps * np.exp(-(gaps**2)), direction)
    gradients += 0.06 * np.random.default_rng(0).normal(size=gradients.shape)
    left.scatter(*points.T, color="black")
    left.quiver(*points.T, *gradients.T, color=RED, angles="xy", scale_units="xy", scale=2)
    left.set_title("Phase 1: all measured gradients\nlie along one hidden direction")

    estimate = np.linalg.svd(gradients)[2][0]
    right.plot(*np.outer([-1.25, 1.25], estimate).T, color=RED)
    right.scatter(*np.outer(np.linspace(-1.1, 1.1, 9), estimate).T, color="black", zorder=3)
    right.set_title("Phase 2: the arms are a grid\nalong the direction found")
    return figure


def oful() -> Figure:
    """Draw OFUL's confidence ellipse and its next action, at three points of a real run."""
    theta = np.array([0.7, 0.4])
    env: Any = gym.make("HDBandit-LinearSphere-v0", theta=theta, noise_std=0.2, norm_bound=1)
    agent = OFUL(env.unwrapped.problem, seed=0)
    env.reset(seed=0)
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    for axes, rounds in zip(figure.subplots(1, 3), (3, 20, 300), strict=True):
        while agent.rounds < rounds:
            action = agent.act()
            agent.update(action, env.step(action)[1])
        root = np.linalg.cholesky(np.linalg.inv(agent.gram + agent.regularization * np.eye(2)))
        ellipse = agent.theta_hat + agent.confidence_radius * circle @ root.T
        favorable = ellipse[np.linalg.norm(ellipse, axis=1).argmax()]
        axes.plot(*circle.T, color=GRAY, label="Actions")
        axes.fill(*ellipse.T, color=BLUE, alpha=0.2, label="Where θ may be")
        axes.plot(*theta, "*", color="black", markersize=12, label="The true θ")
        axes.plot(*favorable, "o", color=BLUE, label="The most favorable θ")
        axes.plot(*np.outer([0, 1], agent.act()).T, color=RED, lw=2, label="The next action")
        axes.set(title=f"After {rounds} rounds", xlim=(-1.2, 1.8), ylim=(-1.2, 1.7), aspect="equal")
        axes.set_axis_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _draw_hidden_reward(axes: Axes, instance: Any) -> None:
    grid = np.linspace(0, 1, 60)
    action = instance.optimal_action.copy()
    rewards = np.zeros((len(grid), len(grid)))
    for row, column in np.ndindex(rewards.shape):
        action[instance.active] = grid[column], grid[row]
        rewards[row, column] = instance.mean_reward(action)
    axes.contourf(grid, grid, rewards, **LANDSCAPE)


DIAGRAMS = {"demo": demo, "cab": cab, "cab-lp": cab_lp, "oful": oful}
