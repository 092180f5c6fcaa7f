"""Final regret against an argument that was swept: the environment's, the horizon or an agent's."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_bench.report.intervals import Estimate, exponent_of
from hdbandit_bench.report.tasks import Results, Runs, TaskResults, by_task

_NOT_QUANTITIES = ("function", "instance_seed")


@dataclass(frozen=True)
class Sweep:
    """Runs that differ in one number, with a line for each agent."""

    argument: str
    task: TaskResults
    """One of its tasks."""
    fixed: str
    """What stays the same, in words."""
    lines: dict[str, dict[float, Runs]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.argument} on {self.fixed}"

    def exponent(self, agent: str) -> Estimate:
        """Of the final regret, over the positive values of the argument, if no run has failed."""
        line = {x: runs for x, runs in self.lines[agent].items() if x > 0 and runs.played.any()}
        failed = any(runs["failed"] for runs in self.lines[agent].values())
        if self.task.against != "optimum" or failed or not line:
            return Estimate()
        finals = np.column_stack([runs.finals("cumulative_regret") for runs in line.values()])
        shared = np.isfinite(finals).all(axis=1)
        return exponent_of(list(line), finals[shared] if shared.any() else finals)

    def theorem(self, agent: str) -> float:
        """The exponent in the agent's regret bound, if it is the same all along the line."""
        bounds = filter(None, (runs["theorem_exponents"] for runs in self.lines[agent].values()))
        stated = {json.loads(bound).get(self.argument, math.nan) for bound in bounds}
        return float(stated.pop()) if len(stated) == 1 else math.nan


def find_sweeps(results: Results) -> list[Sweep]:
    """Every number that takes several values for some agent, with all else the same."""
    found: dict[tuple[str, ...], Sweep] = {}
    for task in by_task(results):
        for name, value in _quantities(task.arguments):
            others = {key: other for key, other in task.arguments.items() if key != name}
            sweep = Sweep(name, task, task.title(without=name))
            sweep = found.setdefault((task["env"], task.name, name, str(others)), sweep)
            for agent, runs in task.agents.items():
                sweep.lines.setdefault(agent, {})[value] = runs
        for agent, runs in task.agents.items():
            for name, value in _quantities(runs.settings):
                # A tuned agent's label spells no setting, and so it is part of no such sweep.
                if (line := re.sub(f",{re.escape(name)}=[^,]*", "", agent)) != agent:
                    sweep = found.setdefault((task.label, name), Sweep(name, task, task.title()))
                    sweep.lines.setdefault(line, {})[value] = runs
    return [sweep for sweep in found.values() if max(map(len, sweep.lines.values())) > 1]


def sweep_exponents(results: Results) -> pd.DataFrame:
    """For each sweep and agent, the power of the argument that the final regret follows."""
    rows = [
        (each.argument, each.fixed, agent, len(line), *each.exponent(agent), each.theorem(agent))
        for each in find_sweeps(results)
        for agent, line in each.lines.items()
    ]
    columns = ["argument", "fixed", "agent", "points", *Estimate().columns("exponent"), "theorem"]
    return pd.DataFrame(rows, columns=columns)


def _quantities(arguments: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in arguments.items():
        if type(value) in (int, float) and np.isfinite(value) and name not in _NOT_QUANTITIES:
            yield name, value
