"""Results grouped by task and agent."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hdbandit_gym.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Curves:
    """One agent's runs on one task, in order of seed and round."""

    rows: pd.DataFrame

    def __getitem__(self, column: str) -> Any:
        """A value that all the runs share."""
        return self._first[column]

    @cached_property
    def _first(self) -> dict[str, Any]:
        return dict(zip(self.rows.columns, self.rows.iloc[0], strict=True))

    @cached_property
    def _ends(self) -> dict[str, Floats]:
        ends = np.searchsorted(self.rows["seed"].to_numpy(), self.seeds, side="right") - 1
        numbers = self.rows.select_dtypes("number").iloc[ends]
        return dict(zip(numbers.columns, numbers.to_numpy(float).T, strict=True))

    def mapping(self, column: str) -> dict[str, Any]:
        """The object in a column of JSON. Older runs may not have it."""
        texts = self.rows[column].dropna() if column in self.rows else pd.Series()
        return json.loads(texts.iloc[0]) if len(texts) and texts.iloc[0][:1] == "{" else {}

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """All that sets the task apart from others of its environment."""
        hidden = {"hide": self["hide"]} if self["hide"] else {}
        return self.mapping("env_args") | {"horizon": int(self["horizon"])} | hidden

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.mapping("agent_args")

    @property
    def is_tuned(self) -> bool:
        return isinstance(keys := self._first.get("tuned"), str) and bool(keys)

    @cached_property
    def rounds(self) -> Ints:
        return np.unique(self.rows["round"])

    @cached_property
    def seeds(self) -> Ints:
        return np.unique(self.rows["seed"])

    @property
    def measure(self) -> str:
        """What agents are ranked by: regret, or reward where that is unknown."""
        return "cumulative_reward" if self["regret_against"] == "nothing" else "cumulative_regret"

    def has(self, column: str) -> bool:
        """Whether some run ends with a value there."""
        return not np.isnan(self.last(column)).all()

    def table(self, column: str) -> Floats:
        """A row for each seed, and a column for each checkpoint. NaN where nothing was measured."""
        table = np.full((len(self.seeds), len(self.rounds)), np.nan)
        if column in self.rows:
            seeds = np.searchsorted(self.seeds, self.rows["seed"])
            table[seeds, np.searchsorted(self.rounds, self.rows["round"])] = self.rows[column]
        return table

    def last(self, column: str) -> Floats:
        """Each run's value at its end."""
        return self._ends.get(column, np.full(len(self.seeds), np.nan))

    @property
    def finals(self) -> Floats:
        return self.last(self.measure)

    @property
    def loss(self) -> float:
        return float(self.finals.mean()) * (-1 if self.measure == "cumulative_reward" else 1)


Tasks = dict[str, list[Curves]]
Results: TypeAlias = pd.DataFrame | Tasks
"""As `load` gives them, or already grouped, which saves doing that for every table and figure."""


def by_task(results: Results) -> Iterator[tuple[str, list[Curves]]]:
    """Each task with its agents' curves, the best agent first."""
    if isinstance(results, dict):
        yield from results.items()
        return
    tasks: Tasks = {}
    for (task, _), places in sorted(results.groupby(["task", "agent"]).indices.items()):
        tasks.setdefault(task, []).append(Curves(_in_order(results, places)))
    for task, entrants in tasks.items():
        yield task, sorted(entrants, key=lambda curves: curves.loss)


def _in_order(results: pd.DataFrame, places: Ints) -> pd.DataFrame:
    """These rows by seed and round, each once. Rows that are so already are not copied."""
    seeds, rounds = (results[column].to_numpy()[places] for column in ("seed", "round"))
    order = np.lexsort((rounds, seeds))
    is_new = np.append(True, (np.diff(seeds[order]) != 0) | (np.diff(rounds[order]) != 0))
    places = places[order[is_new]]
    adjacent = (np.diff(places) == 1).all()
    return results.iloc[places[0] : places[-1] + 1] if adjacent else results.iloc[places]


def families(results: Results) -> list[Tasks]:
    """The tasks in groups that the same agents play, so that a table of one has few gaps.

    A task that only some of those agents play joins the others of its environment.
    """
    tasks = dict(by_task(results))
    fields = {task: frozenset(each["agent"] for each in own) for task, own in tasks.items()}
    by_env: dict[str, list[frozenset[str]]] = {}
    for task, own in tasks.items():
        by_env.setdefault(own[0]["env"], []).append(fields[task])
    found: dict[tuple[frozenset[str], str], Tasks] = {}
    for task, own in tasks.items():
        widest = max((other for other in by_env[own[0]["env"]] if other >= fields[task]), key=len)
        found.setdefault((widest, own[0]["regret_against"]), {})[task] = own
    return list(found.values())
