"""Final regret against an argument that was swept: the environment's, the horizon or an agent's."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_bench.report.bootstrap import Estimate, exponent_of
from hdbandit_bench.report.curves import Curves, Results, by_task
from hdbandit_bench.report.names import env_name, spelled

_NOT_QUANTITIES = ("function", "instance_seed")


@dataclass(frozen=True)
class Sweep:
    """Runs that differ in one number, with a line for each agent."""

    argument: str
    fixed: str
    """What stays the same, in words."""
    lines: dict[str, dict[float, Curves]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.argument} on {self.fixed}"

    def exponent(self, agent: str) -> Estimate:
        """Of the final regret, over the positive values of the argument."""
        line = {
            x: curves.finals
            for x, curves in self.lines[agent].items()
            if x > 0 and curves["regret_against"] == "optimum"
        }
        return exponent_of(list(line), list(line.values()))

    def theorem(self, agent: str) -> float:
        """The exponent in the agent's regret bound, if it is the same all along the line."""
        stated = {
            exponents.get(self.argument, math.nan)
            for curves in self.lines[agent].values()
            if (exponents := curves.mapping("theorem_exponents"))
        }
        return stated.pop() if len(stated) == 1 else math.nan


def find_sweeps(results: Results) -> list[Sweep]:
    """Every number that takes several values for some agent, with all else the same."""
    found: dict[tuple[Any, ...], Sweep] = {}
    for _, entrants in by_task(results):
        for curves in entrants:
            for key, sweep, agent, value in _points(curves):
                found.setdefault(key, sweep).lines.setdefault(agent, {})[value] = curves
    return [sweep for sweep in found.values() if max(map(len, sweep.lines.values())) > 1]


def _points(curves: Curves) -> Iterator[tuple[tuple[Any, ...], Sweep, str, float]]:
    """The sweeps that these runs could be part of: a key, an empty sweep, a line and a value."""
    env, label = curves["env"], curves["agent"]
    for name, value in _quantities(curves.arguments):
        others = {key: other for key, other in curves.arguments.items() if key != name}
        fixed = ", ".join(filter(None, [env_name(env), spelled(others)]))
        yield (env, name, str(others)), Sweep(name, fixed), label, value
    for name, value in _quantities(curves.settings):
        # A tuned agent's label spells no setting, and so it is part of no such sweep.
        line, spelt = re.subn(f",{re.escape(name)}=[^,]*", "", label)
        if spelt:
            fixed = f"{env_name(env)}, {spelled(curves.arguments)}"
            yield (curves["task"], name), Sweep(name, fixed), line, value


def _quantities(arguments: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in arguments.items():
        if type(value) in (int, float) and np.isfinite(value) and name not in _NOT_QUANTITIES:
            yield name, value


def sweep_exponents(results: Results) -> pd.DataFrame:
    """For each sweep and agent, the power of the argument that the final regret follows."""
    return exponents_of(find_sweeps(results))


def exponents_of(sweeps: list[Sweep]) -> pd.DataFrame:
    rows = [
        (
            sweep.argument,
            sweep.fixed,
            agent,
            len(line),
            *sweep.exponent(agent),
            sweep.theorem(agent),
        )
        for sweep in sweeps
        for agent, line in sweep.lines.items()
    ]
    columns = ["argument", "fixed", "agent", "points", *Estimate().columns("exponent"), "theorem"]
    return pd.DataFrame(rows, columns=columns)
