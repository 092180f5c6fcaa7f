"""Results grouped by task and agent, and aligned by seed."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hdbandit_bench.report.names import (
    agent_names,
    counted,
    default_preset,
    env_name,
    natural_order,
    spelled,
)
from hdbandit_gym.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Runs:
    """One agent's runs on one task. If there are none, its only row has round 0."""

    rows: pd.DataFrame
    seeds: Ints
    """All that the results hold, so that arrays of any two agents or tasks line up."""

    def __getitem__(self, column: str) -> Any:
        """A value that all the runs share. None if results of an older format lack it."""
        return self._shared.get(column)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        return dict(self.rows.iloc[0].dropna())

    @cached_property
    def rounds(self) -> Ints:
        return np.unique(self.rows["round"])

    @cached_property
    def settings(self) -> dict[str, Any]:
        return dict(json.loads(self["agent_args"]))

    @cached_property
    def played_with(self) -> dict[str, Any]:
        """The `settings`, and the preset even if it was left at its default."""
        preset = default_preset(self["agent_name"])
        return ({"preset": preset} if preset else {}) | self.settings

    @cached_property
    def played(self) -> Any:
        """For each seed, whether it has a run."""
        return np.isin(self.seeds, self.rows["seed"]) & (self.rounds[-1] > 0)

    def curves(self, column: str) -> Floats:
        """A row for each seed, and a column for each checkpoint. NaN where there is no number."""
        table = np.full((len(self.seeds), len(self.rounds)), np.nan)
        if column in self.rows:
            table[self._places] = self.rows[column]
        return np.where(np.isfinite(table), table, np.nan)

    def finals(self, column: str) -> Floats:
        last = np.zeros(len(self.seeds), int)
        np.maximum.at(last, *self._places)
        return self.curves(column)[np.arange(len(last)), last]

    @cached_property
    def _places(self) -> tuple[Ints, Ints]:
        rows = self.rows
        return self.seeds.searchsorted(rows["seed"]), self.rounds.searchsorted(rows["round"])


@dataclass(frozen=True, eq=False)
class TaskResults:
    label: str
    agents: dict[str, Runs]
    """By their labels."""

    def __getitem__(self, column: str) -> Any:
        return next(filter(None, (runs[column] for runs in self.agents.values())), None)

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """All that sets the task apart from others of its environment."""
        hidden = {"hide": self["hide"]} if self["hide"] else {}
        return dict(json.loads(self["env_args"])) | {"horizon": int(self["horizon"])} | hidden

    @cached_property
    def against(self) -> str:
        """What regret is measured against. If any run knows its regret, all should."""
        stated = {
            at for runs in self.agents.values() for at in runs.rows["regret_against"].unique()
        }
        return next((each for each in ("optimum", "reference") if each in stated), "nothing")

    @property
    def measure(self) -> str:
        return "cumulative_reward" if self.against == "nothing" else "cumulative_regret"

    @property
    def name(self) -> str:
        return str(self["title"] or env_name(self["env"]))

    def title(self, without: str = "") -> str:
        shown = {key: value for key, value in self.arguments.items() if key != without}
        rounds = counted(shown.pop("horizon"), "round") if "horizon" in shown else ""
        return f"{self.name}: {', '.join(filter(None, [spelled(shown), rounds]))}".rstrip(": ")

    def playing(self, name: str) -> str | None:
        """The label of the agent of that name, unless several of its settings play."""
        found = {label: runs for label, runs in self.agents.items() if runs["agent_name"] == name}
        alike = len({runs["agent_args"] for runs in found.values()}) == 1
        return name if name in found else min(found) if alike else None

    def find(self, name: str) -> str | None:
        """By name or by label."""
        return self.playing(name) or (name if name in self.agents else None)


Results: TypeAlias = pd.DataFrame | list[TaskResults]
"""As `load` gives them, or already grouped, which saves doing that for every table and figure."""


def by_task(results: Results) -> list[TaskResults]:
    if isinstance(results, list):
        return results
    seeds, found = np.unique(results["seed"]), dict[str, dict[str, Runs]]()
    for (task, agent), rows in results.groupby(["task", "agent"]):
        found.setdefault(task, {})[agent] = Runs(rows, seeds)
    return [TaskResults(label, found[label]) for label in sorted(found, key=natural_order)]


def names_of(tasks: list[TaskResults]) -> dict[str, str]:
    """Each agent's name for a reader, by its label."""
    played = [(label, runs) for task in tasks for label, runs in task.agents.items()]
    tuned_preset = {label for label, runs in played if "preset" in (runs["tuned"] or "").split(",")}
    return agent_names({label: runs["agent_name"] for label, runs in played}, tuned_preset)


def env_names(tasks: list[TaskResults]) -> dict[str, str]:
    """Each environment's title, if its tasks share one. Names that read alike are left out."""
    titles: dict[str, set[str]] = {}
    for task in tasks:
        titles.setdefault(task["env"], set()).add(task.name)
    names = {env: min(own) if len(own) == 1 else env_name(env) for env, own in titles.items()}
    return {env: name for env, name in names.items() if [*names.values(), "all"].count(name) == 1}


def families(tasks: list[TaskResults]) -> list[list[TaskResults]]:
    """The tasks in groups that the same agents play, so that a table of one has few gaps.

    A task that only some of those agents play joins the others of its environment.
    """
    fields = dict.fromkeys((task["env"], frozenset(task.agents)) for task in tasks)
    found: dict[tuple[frozenset[str], str], list[TaskResults]] = {}
    for task in tasks:
        wider = (field for env, field in fields if env == task["env"] and field >= {*task.agents})
        found.setdefault((max(wider, key=len), task.against), []).append(task)
    return list(found.values())
