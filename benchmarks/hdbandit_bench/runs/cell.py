"""A cell: one agent on one task. With a seed, it identifies a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hdbandit_bench.runs.adapter import AsBandit
from hdbandit_bench.runs.agent_spec import AgentSpec
from hdbandit_bench.runs.arguments import as_json, as_stored
from hdbandit_bench.runs.identity.code import modules_digest
from hdbandit_bench.runs.identity.fingerprint import digest
from hdbandit_bench.runs.task_spec import TaskSpec

# These are a part of the names of stored files.
_SETTING_HASH_LENGTH = 8
_CODE_HASH_LENGTH = 12

_LOOP_MODULE = "hdbandit_bench.play.episode"
"""The module that plays every run."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One agent on one task, for some seeds: a cell of the leaderboard.

    Attributes
    ----------
    task : TaskSpec
        What is played.
    agent : AgentSpec
        Who plays it.
    seeds : sequence of int
        There is a run for each.
    tuning_seeds : sequence of int
        The seeds on which the agent's candidates are tried, if it has any.
    tuning_tasks : sequence of TaskSpec
        The tasks on which they are tried, if that is not just its own.
    place : str
        Where its suite defines it, such as "tasks[1]", for error messages. It may be empty.
    is_optional : bool
        Whether nobody asked for this agent by name, so that a refusal is not worth a mention.
    is_manual_tuning : bool
        Whether the user is trying settings by hand, so that a report should leave these seeds out.
    """

    task: TaskSpec
    agent: AgentSpec
    seeds: Sequence[int]
    tuning_seeds: Sequence[int] = ()
    tuning_tasks: Sequence[TaskSpec] = ()
    place: str = ""
    is_optional: bool = False
    is_manual_tuning: bool = False

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"{self.agent.label} on {self.task.label}"

    @cached_property
    def key(self) -> str:
        """The hash of what was asked for, with which the names of its files begin.

        If the agent has a label of its own, the key has two parts with a dot between. The first
        hashes the task and the label, and the second the agent and the settings behind the label.
        So the runs of a label can be found even after its settings have changed.
        """
        task = [self.task.env, self.task.arguments, self.task.horizon, self.task.hide]
        agent = [self.agent.name, self.agent.settings]
        if self.agent.own_label is None:
            return digest(as_json(task + agent))
        labelled_agent = [self.agent.own_label, {}]
        cell_hash = digest(as_json(task + labelled_agent))
        setting_hash = digest(as_json(agent), _SETTING_HASH_LENGTH)
        return f"{cell_hash}.{setting_hash}"

    @property
    def modules(self) -> list[str]:
        """The modules of this library that its runs use directly."""
        modules = {_LOOP_MODULE} | self.task.code.modules | self.agent.code.modules
        if not self.task.is_built_in:
            modules.add(AsBandit.__module__)
        return sorted(modules)

    @property
    def distributions(self) -> tuple[str, ...]:
        """The optional libraries whose versions its runs record."""
        return self.task.code.distributions + self.agent.code.distributions

    @cached_property
    def code_hash(self) -> str:
        """A hash of the loop, the environment and the agent, and of whatever those use."""
        digests = [modules_digest(*self.modules), self.task.code.digest, self.agent.code.digest]
        return digest("".join(digests), _CODE_HASH_LENGTH)

    @cached_property
    def dependencies(self) -> dict[str, str]:
        """The hashes that all runs in a folder must agree on, or they could not be compared.

        There is one for the whole task, and one for each part of the task and of the agent.
        """
        hashes = {self.task.label: self.task.code.digest}
        for name, value in self.task.code.parts.items():
            hashes[f"{self.task.env} ({name})"] = value
        for name, value in self.agent.code.parts.items():
            hashes[f"{self.agent.label} ({name})"] = value
        return hashes

    @cached_property
    def trials(self) -> list["Cell"]:
        """A cell for each of the agent's candidates, on the tuning seeds, task after task."""
        return [
            Cell(task, candidate, seeds=self.tuning_seeds, place=self.place, is_optional=True)
            for task in self.tuning_tasks or [self.task]
            for candidate in self.agent.candidates
        ]

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The columns that describe its runs in the results."""
        task = self.task
        agent = self.agent
        return {
            "env": task.env,
            "task": task.label,
            "agent": agent.label,
            "env_args": as_stored(task.arguments),
            "horizon": task.horizon,
            "hide": ",".join(task.hide),
            "agent_name": agent.record.name if agent.record else agent.name,
            "agent_args": as_stored(agent.settings),
            "tuned": ",".join(agent.tuned),
            "dependencies": as_json(self.dependencies),
        }
