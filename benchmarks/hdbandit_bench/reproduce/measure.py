"""What the experiments share: playing seeds in parallel, and stating a finding."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from hdbandit_bench import catalog
from hdbandit_bench.play.episode import Trace, rollout
from hdbandit_bench.report import statistics
from hdbandit_bench.report.plots import COLORS, MARKERS
from hdbandit_bench.runs.specs import Entrant, Task
from hdbandit_gym.support.arrays import Floats, Ints


class Claim(NamedTuple):
    statement: str
    measurement: str
    holds: bool


class Finding(NamedTuple):
    figure: Figure
    claims: list[Claim]


@dataclass(frozen=True)
class Runs:
    """One agent on instances 0, 1, …. `runs[name]` has a row a run, and a column a checkpoint."""

    traces: list[Trace]
    inspected: list[Any]

    @property
    def rounds(self) -> Ints:
        return self.traces[0].rounds

    def __getitem__(self, name: str) -> Floats:
        return np.array(
            [
                trace.cumulative_regret if name == "regret" else trace.diagnostics[name]
                for trace in self.traces
            ]
        )

    def mean(self, name: str = "regret") -> Floats:
        return np.asarray(self[name].mean(axis=0))

    def final(self, name: str = "regret") -> float:
        return float(self.mean(name)[-1])

    def slope(self, name: str = "regret") -> float:
        return statistics.slope(self.rounds, self[name])[0]


def play(
    env: str,
    agent: str,
    horizon: int,
    *,
    seeds: int = 10,
    hide: str = "",
    inspect: Callable[[Any, Any], Any] | None = None,
    **arguments: Any,
) -> Runs:
    """`inspect(agent, instance)` is called after each run."""
    task = Task.checked(f"HDBandit-{env}-v0", arguments, horizon, hide)
    entrant = Entrant.checked(agent)
    outcomes = Parallel()(delayed(_run)(task, entrant, seed, inspect) for seed in range(seeds))
    return Runs(*map(list, zip(*outcomes, strict=True)))


def _run(
    task: Task, entrant: Entrant, seed: int, inspect: Callable[[Any, Any], Any] | None
) -> tuple[Trace, Any]:
    env, problem = task.make(seed)
    agent = catalog.build_agent(entrant.build, problem, seed, entrant.settings)
    with threadpool_limits(1):
        trace = rollout(env, agent, seed)
    return trace, inspect and inspect(agent, env.get_wrapper_attr("instance"))


def exponent(x: ArrayLike, y: ArrayLike) -> float:
    """The power of x that y follows."""
    return float(np.polyfit(np.log(np.asarray(x, float)), np.log(np.asarray(y, float)), 1)[0])


def panels(*labels: tuple[str, str], yscale: str = "log") -> tuple[Figure, list[Axes]]:
    """A row of panels with a logarithmic x axis, from the labels of their two axes."""
    figure = Figure(figsize=(max(7.0, 5.2 * len(labels)), 4.4), layout="constrained")
    row = [figure.add_subplot(1, len(labels), i + 1) for i in range(len(labels))]
    for axes, (x, y) in zip(row, labels, strict=True):
        axes.set(xlabel=x, ylabel=y, xscale="log", yscale=yscale)
        axes.grid(alpha=0.25)
    return figure, row


def draw(axes: Axes, x: ArrayLike, y: ArrayLike, label: str, *, reference: bool = False) -> None:
    """A measured curve, or a dotted one from the theory."""
    if reference:
        axes.plot(x, y, ":", color="black", label=label)
    else:
        i = sum(line.get_linestyle() == "-" for line in axes.lines) % len(COLORS)
        axes.plot(
            x, y, color=COLORS[i], marker=MARKERS[i], markevery=max(1, np.size(x) // 8), label=label
        )
    axes.legend(fontsize="small")
