"""Final regret against an argument that was swept: the environment's, the horizon or an agent's."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_bench.report.intervals import Estimate, estimate_columns, exponent_of
from hdbandit_bench.report.tasks import Results, Runs, TaskResults, by_task

_EXPONENT_DECIMALS = 12  # Beyond these, the exponent of a constant regret is rounding.
_IDENTIFIERS = ("function", "instance_seed")  # These numbers name a thing, and measure nothing.


@dataclass(frozen=True)
class Sweep:
    """Runs that differ in one number, with a line for each agent.

    Attributes
    ----------
    argument : str
        The name of that number.
    task : TaskResults
        The first of its tasks.
    fixed : str
        What stays the same, in words.
    lines : dict of str to dict of float to Runs
        By each agent's label, its runs at each value of the argument. If the argument is the
        agent's own, the label leaves it out.
    """

    argument: str
    task: TaskResults
    fixed: str
    lines: dict[str, dict[float, Runs]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """The sweep in words, as in "d on FewVars: 1,000 rounds"."""
        return f"{self.argument} on {self.fixed}"

    def exponent(self, agent: str) -> Estimate:
        """Fit the power of the argument that final regret follows, over its positive values.

        It is NaN if the optimum is unknown, or if any of the agent's runs has failed.

        Parameters
        ----------
        agent : str
            A key of `lines`.
        """
        line = self.lines[agent]
        points = {x: runs for x, runs in line.items() if x > 0 and runs.played.any()}
        has_failed = any(runs["failed"] for runs in line.values())
        if self.task.against != "optimum" or has_failed or not points:
            return Estimate()
        finals = np.column_stack([runs.finals("cumulative_regret") for runs in points.values()])
        has_every_point = np.isfinite(finals).all(axis=1)
        if has_every_point.any():  # On these seeds all points have the same instances.
            finals = finals[has_every_point]
        exponent = exponent_of(list(points), finals)
        return Estimate(*np.round(exponent, _EXPONENT_DECIMALS))

    def theorem_exponent(self, agent: str) -> float:
        """Return the argument's power in the agent's regret bound.

        It is NaN if the bound states none, or if it is not the same all along the line.

        Parameters
        ----------
        agent : str
            A key of `lines`.
        """
        stated = set()
        for runs in self.lines[agent].values():
            if runs["theorem_exponents"]:
                exponents = json.loads(runs["theorem_exponents"])
                stated.add(exponents.get(self.argument, math.nan))
        return float(stated.pop()) if len(stated) == 1 else math.nan


def find_sweeps(results: Results) -> list[Sweep]:
    """Find every number that takes several values for some agent, with all else the same.

    Parameters
    ----------
    results : DataFrame or list of TaskResults
        Rows of `load` or `compare`, or those grouped by task.
    """
    candidates: dict[tuple[str, ...], Sweep] = {}  # by the argument and all that stays the same
    for task in by_task(results):
        _add_task_arguments(candidates, task)
        _add_agent_settings(candidates, task)
    return [
        sweep
        for sweep in candidates.values()
        if any(len(line) > 1 for line in sweep.lines.values())
    ]


def _add_task_arguments(candidates: dict[tuple[str, ...], Sweep], task: TaskResults) -> None:
    """Add the task's runs as a point to the sweep of each of its numbers."""
    for name, value in _quantities(task.arguments):
        others = {key: other for key, other in task.arguments.items() if key != name}
        sweep = candidates.setdefault(
            (task["env"], task.name, name, str(others)),
            Sweep(argument=name, task=task, fixed=task.title(without=name)),
        )
        for agent, runs in task.agents.items():
            sweep.lines.setdefault(agent, {})[value] = runs


def _add_agent_settings(candidates: dict[tuple[str, ...], Sweep], task: TaskResults) -> None:
    """Add each agent's runs as a point to the sweep of each number in its label."""
    for agent, runs in task.agents.items():
        for name, value in _quantities(runs.settings):
            label_without_it = re.sub(f",{re.escape(name)}=[^,]*", "", agent)
            if label_without_it == agent:
                continue  # A tuned agent's label spells no setting, so it is part of no such sweep.
            sweep = candidates.setdefault(
                (task.label, name), Sweep(argument=name, task=task, fixed=task.title())
            )
            sweep.lines.setdefault(label_without_it, {})[value] = runs


def _quantities(arguments: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in arguments.items():
        is_a_number = type(value) in (int, float)  # `isinstance` would let a bool pass.
        if is_a_number and np.isfinite(value) and name not in _IDENTIFIERS:
            yield name, value


def sweep_exponents(results: Results) -> pd.DataFrame:
    """Fit, for each sweep and agent, the power of the argument that the final regret follows.

    This is the report's `exponents.csv`. A sweep is any number that differs between otherwise equal
    runs: an argument of the environment, the horizon, or an agent's setting. An argument counts
    only where it is given, not where it is left at its default. The exponent is the least-squares
    slope of the log of mean final regret against the log of that number.

    Parameters
    ----------
    results : DataFrame
        Rows of `load` or `compare`. To choose tasks or agents, pass only their rows.

    Returns
    -------
    DataFrame
        A row for each sweep and agent, with these columns.

        - `argument`, `fixed`: what is swept, and what stays the same.
        - `agent`, `points`: its label, and the number of values that it played.
        - `exponent`, `exponent_low`, `exponent_high`: the fit and its 95% interval. They are NaN if
          the optimum is unknown, a run has failed, or a mean regret is not positive.
        - `theorem`: the power in the agent's regret bound. That is an upper bound for large
          horizons, without its logarithms. Results of format 1 do not record it.

    Examples
    --------
    An agent that does not learn has a regret in proportion to the horizon.

    >>> import pandas as pd
    >>> from hdbandit_bench import compare, sweep_exponents
    >>> results = pd.concat(
    ...     compare("HDBandit-FewVars-v0", ["uniform"], horizon=n, seeds=3, jobs=1)
    ...     for n in (100, 1000)
    ... )
    >>> print(sweep_exponents(results)[["argument", "agent", "points", "exponent"]].round(1))
      argument    agent  points  exponent
    0  horizon  uniform       2       1.0
    """
    rows = []
    for sweep in find_sweeps(results):
        for agent, line in sweep.lines.items():
            fitted = sweep.exponent(agent)
            theorem = sweep.theorem_exponent(agent)
            rows.append((sweep.argument, sweep.fixed, agent, len(line), *fitted, theorem))
    columns = ["argument", "fixed", "agent", "points", *estimate_columns("exponent"), "theorem"]
    return pd.DataFrame(rows, columns=columns)
