"""Group the rows of results by task and agent, and align them by seed.

Results have a row for each run and checkpoint. A *task* is an environment with its arguments and
horizon. A *run* is one agent playing one task with one seed.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hdbandit_bench.report.intervals import Estimate, mean_of
from hdbandit_bench.report.names import (
    agent_names,
    counted,
    default_preset,
    env_name,
    natural_order,
    spelled,
)
from hdbandit_gym.support.arrays import Floats, Ints

ROUNDING_ERROR = 1e-9
"""A regret of zero may come out this far below it."""
_ADVERSARIES = "HDBandit-FewVarsAdversarial-v0", "HDBandit-FewVarsSwitching-v0"


@dataclass(frozen=True, eq=False)
class Runs:
    """One agent's runs on one task.

    `runs["horizon"]` reads a column whose value all the runs share. It is None if that value is
    missing, as some are in results of an older format.

    Attributes
    ----------
    rows : DataFrame
        A row for each run and checkpoint. If the agent has no run, its only row has round 0.
    seeds : ndarray of shape (n_seeds,)
        The sorted seeds of all the results, so that arrays of any two agents or tasks line up.
    """

    rows: pd.DataFrame
    seeds: Ints

    def __getitem__(self, column: str) -> Any:
        return self._first_row.get(column)

    @cached_property
    def rounds(self) -> Ints:
        """The rounds of the checkpoints, in order."""
        return np.unique(self.rows["round"])

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The arguments that the agent was given, or that tuning chose for it."""
        return dict(json.loads(self["agent_args"]))

    @cached_property
    def settings_with_preset(self) -> dict[str, Any]:
        """The `settings`, and the preset even if it was left at its default."""
        preset = default_preset(self["agent_name"])
        defaults = {"preset": preset} if preset else {}
        return defaults | self.settings

    @cached_property
    def played(self) -> NDArray[np.bool_]:
        """For each of `seeds`, whether it has a run."""
        has_any_run = self.rounds[-1] > 0
        played: NDArray[np.bool_] = np.isin(self.seeds, self.rows["seed"]) & has_any_run
        return played

    def curves(self, column: str) -> Floats:
        """Return a column's value for each seed and checkpoint.

        Parameters
        ----------
        column : str
            A column of numbers. It need not be among the results.

        Returns
        -------
        ndarray of shape (n_seeds, n_checkpoints)
            It is NaN wherever there is no finite number.
        """
        table = np.full((len(self.seeds), len(self.rounds)), np.nan)
        if column in self.rows:
            table[self._seed_indices, self._round_indices] = self.rows[column]
        return np.where(np.isfinite(table), table, np.nan)

    def finals(self, column: str) -> Floats:
        """Return a column's value at the last checkpoint of each run.

        Parameters
        ----------
        column : str
            A column of numbers. It need not be among the results.

        Returns
        -------
        ndarray of shape (n_seeds,)
            It is NaN wherever there is no finite number.
        """
        last_checkpoints = np.zeros(len(self.seeds), int)  # Some runs may have ended early.
        np.maximum.at(last_checkpoints, self._seed_indices, self._round_indices)
        return self.curves(column)[np.arange(len(self.seeds)), last_checkpoints]

    def bounded(self, column: str, estimate: Estimate) -> Estimate:
        """Return an estimate of a column, with no negative end if the column cannot be negative.

        Parameters
        ----------
        column : str
            A column of numbers. Only a reward, or regret against an adversary or a reference, can
            have a negative mean where no run is negative.
        estimate : Estimate
            That of its mean.
        """
        is_signed = column.endswith("reward") or column == "cluster_agreement"
        if column.endswith("regret"):
            is_signed = self["regret_against"] != "optimum" or self["env"] in _ADVERSARIES
        if is_signed or (self.curves(column) < -ROUNDING_ERROR).any():
            return estimate
        return estimate.not_below_zero()

    def final_mean(self, column: str) -> Estimate:
        """Return the mean of a column at the end of the runs, with its `bounded` interval.

        Parameters
        ----------
        column : str
            A column of numbers.
        """
        return self.bounded(column, mean_of(self.finals(column)))

    @cached_property
    def _first_row(self) -> dict[str, Any]:
        return dict(self.rows.iloc[0].dropna())

    @cached_property
    def _seed_indices(self) -> Ints:
        """For each row, the index of its seed in `seeds`."""
        indices: Ints = self.seeds.searchsorted(self.rows["seed"])
        return indices

    @cached_property
    def _round_indices(self) -> Ints:
        """For each row, the index of its round in `rounds`."""
        indices: Ints = self.rounds.searchsorted(self.rows["round"])
        return indices


@dataclass(frozen=True, eq=False)
class TaskResults:
    """All the agents' runs on one task.

    `task["horizon"]` reads a column that describes the task, from the first agent that has a value
    for it. It is None if every value is missing, empty or zero.

    Attributes
    ----------
    label : str
        What the results' `task` column calls it.
    agents : dict of str to Runs
        Each agent's runs, by its label.
    """

    label: str
    agents: dict[str, Runs]

    def __getitem__(self, column: str) -> Any:
        for runs in self.agents.values():
            if runs[column]:
                return runs[column]
        return None

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """All that sets the task apart from others of its environment, the horizon included."""
        arguments = dict(json.loads(self["env_args"]))
        arguments["horizon"] = int(self["horizon"])
        if self["hide"]:
            arguments["hide"] = self["hide"]
        return arguments

    @cached_property
    def against(self) -> str:
        """What regret is measured against: "optimum", "reference" or "nothing".

        If any run knows its regret, all should, so the strongest statement counts.
        """
        stated: set[str] = set()
        for runs in self.agents.values():
            stated.update(runs.rows["regret_against"].unique())
        if "optimum" in stated:
            return "optimum"
        if "reference" in stated:
            return "reference"
        return "nothing"

    @property
    def main_column(self) -> str:
        """The column that agents are judged by: their regret, or else their reward."""
        return "cumulative_reward" if self.against == "nothing" else "cumulative_regret"

    @property
    def name(self) -> str:
        """The title that a suite gave the task, or else the short name of its environment."""
        return str(self["title"] or env_name(self["env"]))

    def title(self, without: str = "") -> str:
        """Describe the task, as in "FewVars: d=20, 1,000 rounds".

        Parameters
        ----------
        without : str, optional
            An argument to leave out, such as the one that a sweep varies.
        """
        arguments = {key: value for key, value in self.arguments.items() if key != without}
        horizon = arguments.pop("horizon", None)
        details = []
        if arguments:
            details.append(spelled(arguments))
        if horizon is not None:
            details.append(counted(horizon, "round"))
        return f"{self.name}: {', '.join(details)}".rstrip(": ")

    def label_of(self, name: str) -> str | None:
        """Return the label under which an agent played.

        Parameters
        ----------
        name : str
            The agent's name, such as "uniform".

        Returns
        -------
        str or None
            None if it did not play, or played with several settings and never under its bare name.
        """
        matches = {label: runs for label, runs in self.agents.items() if runs["agent_name"] == name}
        if name in matches:
            return name
        settings = {runs["agent_args"] for runs in matches.values()}
        return min(matches) if len(settings) == 1 else None

    def find(self, name: str) -> str | None:
        """Return the label of the agent that a user means, or None if there is no such agent.

        Parameters
        ----------
        name : str
            An agent's name, or else its label.
        """
        if label := self.label_of(name):
            return label
        return name if name in self.agents else None


Results: TypeAlias = pd.DataFrame | list[TaskResults]
"""As `load` gives them, or already grouped, which saves doing that for every table and figure."""


def by_task(results: Results) -> list[TaskResults]:
    """Group results by task and agent. The tasks come in the natural order of their labels.

    Parameters
    ----------
    results : DataFrame or list of TaskResults
        Rows of `load` or `compare`. A list is returned as it is.
    """
    if isinstance(results, list):
        return results
    seeds = np.unique(results["seed"])
    grouped: dict[str, dict[str, Runs]] = {}
    for (task, agent), rows in results.groupby(["task", "agent"]):
        grouped.setdefault(task, {})[agent] = Runs(rows, seeds)
    return [TaskResults(label, grouped[label]) for label in sorted(grouped, key=natural_order)]


def names_of(tasks: list[TaskResults]) -> dict[str, str]:
    """Return each agent's display name, by its label.

    Parameters
    ----------
    tasks : list of TaskResults
        The tasks whose agents are to be told apart.
    """
    names = {}
    tuned_preset = set()
    for task in tasks:
        for label, runs in task.agents.items():
            names[label] = runs["agent_name"]
            tuned_arguments = (runs["tuned"] or "").split(",")
            if "preset" in tuned_arguments:
                tuned_preset.add(label)
    return agent_names(names, tuned_preset)


def env_names(tasks: list[TaskResults]) -> dict[str, str]:
    """Return each environment's display name, by its ID.

    That is the title of its tasks if they share one, and else its short name. A name is left out if
    it could be taken for another environment's, or for the "all" of a table of scores.

    Parameters
    ----------
    tasks : list of TaskResults
        The tasks whose environments are to be told apart.
    """
    titles_by_env: dict[str, set[str]] = {}
    for task in tasks:
        titles_by_env.setdefault(task["env"], set()).add(task.name)
    names = {}
    for env, titles in titles_by_env.items():
        names[env] = titles.pop() if len(titles) == 1 else env_name(env)
    taken = [*names.values(), "all"]
    return {env: name for env, name in names.items() if taken.count(name) == 1}


def group_by_agents(tasks: list[TaskResults]) -> list[list[TaskResults]]:
    """Group the tasks that the same agents play, so that a table of one group has few gaps.

    A task that only some of those agents play joins the others of its environment. Tasks that
    measure regret against different things stay apart.

    Parameters
    ----------
    tasks : list of TaskResults
        The tasks, whose order each group keeps.
    """
    lineups_by_env: dict[str, list[frozenset[str]]] = {}
    for task in tasks:
        lineups = lineups_by_env.setdefault(task["env"], [])
        if frozenset(task.agents) not in lineups:
            lineups.append(frozenset(task.agents))

    groups: dict[tuple[frozenset[str], str], list[TaskResults]] = {}
    for task in tasks:
        covering = [each for each in lineups_by_env[task["env"]] if each.issuperset(task.agents)]
        widest = max(covering, key=len)
        groups.setdefault((widest, task.against), []).append(task)
    return list(groups.values())
