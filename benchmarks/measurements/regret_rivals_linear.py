"""`Dither` and the clustering agent against their rivals, which are tuned on seeds from 1000."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import matplotlib.figure
import numpy as np
from joblib import Parallel, delayed

from hdbandit_agents import CLUB, ESTC, ClusterWithoutExplore, Default, Dither, LinTS
from hdbandit_agents.linear.choice import best_linear_agent
from hdbandit_bench import rollout
from hdbandit_bench.report.bootstrap import interval, resampled_means
from hdbandit_bench.report.tables import number
from hdbandit_bench.roster import ROSTER
from hdbandit_gym.support.arrays import Floats
from targets import Figure

Build = Callable[..., Any]
ESTC_GRID = [{"exploration": e, "penalty": p} for e in (0.25, 0.5, 1, 2) for p in (1, 2, 3)]
CLUB_GRID = [
    *({"alpha": 0.5, "alpha2": alpha2} for alpha2 in (1.3, 1.5, 1.7, 2)),
    {"alpha": 1, "alpha2": 1.5},
    {"alpha": 0.5, "alpha2": 1.5, "edge_probability": 0.235},  # 3 log N / N
    {"alpha": 0.5, "alpha2": 1.7, "edge_probability": 0.235},
    {"alpha": 0.5, "alpha2": 5, "preset": "paper"},
]
PICTURE = Path(__file__).parents[2] / "docs/pictures/regret_by_dimension.png"


@dataclass(frozen=True)
class Task:
    env: str
    arguments: dict[str, Any] = field(default_factory=dict)
    horizon: int = 100_000
    seeds: int = 30

    def __str__(self) -> str:
        settings = [f"{name}={value}" for name, value in self.arguments.items()]
        return ", ".join([self.env, *settings, f"{self.horizon:,} rounds"])

    def regrets(self, build: Build, *hidden: str, seeds: range | None = None) -> Floats:
        run = partial(delayed(self._regret), build, hidden)
        return np.array(Parallel()(map(run, seeds or range(self.seeds))))

    def tuned(self, build: Build, grid: list[Any], seeds: int) -> "partial[Any]":
        return min(
            (partial(build, **each) for each in grid),
            key=lambda each: self.regrets(each, seeds=range(1000, 1000 + seeds)).mean(),
        )

    def _regret(self, build: Build, hidden: tuple[str, ...], seed: int) -> float:
        env_id = f"hdbandit_gym:HDBandit-{self.env}-v0"
        env = gym.make(env_id, horizon=self.horizon, instance_seed=seed, **self.arguments)
        problem = replace(env.get_wrapper_attr("problem"), **dict.fromkeys(hidden))
        trace = rollout(env, build(problem, seed=seed), seed, diagnostics=())
        return float(trace.cumulative_regret[-1])


def _mean(what: str, values: Floats, over: Floats | None = None, most: float = math.inf) -> Figure:
    """A mean, or a ratio of two on the same seeds, with its 95% interval."""
    over = np.ones(len(values)) if over is None else over
    low, high = interval(resampled_means(values) / resampled_means(over))
    what = f"{what} [{number(low)}, {number(high)}]"
    return Figure(what, values.mean() / over.mean(), at_most=most)


def _over_thompson(task: Task, most: float = math.inf) -> Figure:
    return _mean(f"`Dither` over `LinTS`: {task}", task.regrets(Dither), task.regrets(LinTS), most)


def dense() -> Iterator[Figure]:
    for d, sigma in ((5, 1), (20, 1), (50, 0.1)):
        task = Task("LinearSphere", {"d": d, "noise_std": sigma})
        limit, thompson = sigma * (d - 1) * math.sqrt(task.horizon), task.regrets(LinTS)
        yield _mean(f"`Dither` over σ(d − 1)√n: {task}", task.regrets(Dither) / limit, most=1.1)
        yield _mean("`LinTS` over that", thompson / limit)
        yield _mean("No horizon, over `LinTS`", task.regrets(Dither, "horizon"), thompson, 1.1)
    for task in map(Task, ("LinearEllipsoid", "LinearLCH")):
        yield _over_thompson(task, most=0.9)


def sparse() -> Iterator[Figure]:
    for d, sigma, horizon, most in (
        (100, 0.1, 100_000, 600),
        (100, 1, 100_000, 8_000),
        (1000, 0.1, 10_000, 1_150),
        (1000, 0.1, 100_000, 3_000),
    ):
        task = Task("LinearSphere", {"d": d, "k": 5, "noise_std": sigma}, horizon, seeds=20)
        ours, estc = task.regrets(Dither), task.tuned(ESTC, ESTC_GRID, seeds=3)
        yield _mean(f"`Dither`: {task}", ours, most=most)
        yield _mean("With k hidden, over that", task.regrets(Dither, "k"), ours, 1.3)
        yield _mean(f"Over `ESTC`, {estc.keywords}", ours, task.regrets(estc), 0.75)
        yield _mean("Doing nothing", task.regrets(Default))


def weak_spots() -> Iterator[Figure]:
    """Where `Dither` might lose. `best_linear_agent` follows these."""
    for env, arguments in (
        ("LinearFinite", {}),
        ("LinearLp", {"p": 4}),
        ("LinearLp", {"p": 1.5}),
        ("LinearEllipsoid", {"condition_number": 1000}),
        ("LinearSphere", {"noise_std": 0}),
        ("LinearSphere", {"d": 20, "noise_std": 10}),
    ):
        task = Task(env, dict(arguments), 10_000, seeds=15)
        yield _over_thompson(task)
    task = Task("LinearSphere", {"d": 100, "k": 5, "noise_std": 0.1}, 10_000, seeds=10)
    untold = task.regrets(best_linear_agent, "horizon", "k", "noise_std", "norm_bound")
    yield _mean(f"Told nothing over told all: {task}", untold, task.regrets(Dither))


def corners() -> Iterator[Figure]:
    ellipse = {"matrix": [[1e4, 0], [0, 1]], "theta": [0.01, 1], "noise_std": 0.1}
    for task in (
        Task("LinearEllipsoid", ellipse, 5000),
        Task("LinearFinite", {"noise_std": 0}, 5000),
        Task("LinearFinite", {"noise_std": 0.01}, 5000),
    ):
        yield _mean(f"`Dither`: {task}", task.regrets(Dither))
        yield _over_thompson(task, most=1.5)


def club() -> Iterator[Figure]:
    for separation in (1, 0.2):
        task = Task("Clustered", {"separation": separation}, seeds=10)
        ours, rival = task.regrets(ClusterWithoutExplore), task.tuned(CLUB, CLUB_GRID, seeds=3)
        yield _mean(f"`cluster`: {task}", ours)
        yield _mean(f"Over `CLUB`, {rival.keywords}", ours, task.regrets(rival), 1)
        yield _mean("Doing nothing", task.regrets(Default))


def dimensions() -> Iterator[Figure]:
    """Redraw the manual's picture. `LinTS` stops where its O(d²) rounds get slow."""
    curves: dict[str, dict[int, Floats]] = {"default": {}, "lin-ts": {}, "estc": {}, "dither": {}}
    for d in (10, 30, 100, 300, 1000, 3000):
        task = Task("LinearSphere", {"d": d, "k": 5, "noise_std": 0.1}, 10_000, seeds=10)
        curves["default"][d], curves["dither"][d] = map(task.regrets, (Default, Dither))
        curves["estc"][d] = task.regrets(task.tuned(ESTC, ESTC_GRID, seeds=2))
        if d <= 300:
            curves["lin-ts"][d] = task.regrets(LinTS)
        yield _mean(f"`Dither` over tuned `ESTC`: {task}", curves["dither"][d], curves["estc"][d])
    _draw(curves)


def _draw(curves: dict[str, dict[int, Floats]]) -> None:
    figure = matplotlib.figure.Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel="Dimension d", ylabel="Regret")
    for name, by_d in curves.items():
        record, values = ROSTER[name], np.column_stack(list(by_d.values()))
        label = {"default": "Doing nothing", "estc": "ESTC, tuned"}.get(name, record.label)
        axes.plot(list(by_d), values.mean(0), color=record.color, marker=record.marker, label=label)
        low, high = interval(resampled_means(values))
        axes.fill_between(list(by_d), low, high, color=record.color, alpha=0.2, linewidth=0)
    axes.set_title("Sphere, k = 5, σ = 0.1, 10,000 rounds; 95% bands over 10 instances", size=10)
    axes.grid(alpha=0.25)
    axes.legend()
    figure.savefig(PICTURE, dpi=110)


REGRET = dense, sparse, weak_spots, corners, club, dimensions
