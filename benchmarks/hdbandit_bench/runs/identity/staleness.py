"""The rule that tells whether a stored run still counts: `find_change`.

It compares what a run was made from, a `StoredVersion`, with what is in use, a `CurrentVersion`.
The runner asks at two moments, which differ only in how much is known.

1. Before tuning, it asks about every run in the folder, by the columns of its file. A folder holds
   one version of each environment and of each label, or its runs could not be compared. So an edit
   makes runs stale even if the command does not ask for them. See `StoredVersion.in_columns` and
   `CurrentVersion.of_cells`.
2. Once a cell's setting is chosen, it asks about that cell's own runs, by their file names. These
   hold the setting and a hash of all the code. See `StoredVersion.in_file_name` and
   `CurrentVersion.of_cell`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, Self

from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.identity.data_files import FILE_PREFIX, content_digest
from hdbandit_bench.runs.store import RunId, cell_of, setting_of

_NO_KEY = ""
"""The key of a cell for which tuning has chosen no setting. No stored run has it."""


class Cause(Enum):
    """Why a stored run is stale."""

    SETTING = auto()
    """Its label stands for another agent, or for other settings."""
    CODE = auto()
    """A module, an object, a package or a file that a setting names has changed."""
    DATA = auto()
    """A file that the user's code read by itself has changed."""


@dataclass(frozen=True)
class Change:
    """What has changed since a run was stored. `str` words it as the subject of a sentence.

    Attributes
    ----------
    cause : Cause
        The kind of change.
    subject : str
        What it concerns: the label of an agent or a task, or the name of a dependency.
    file : str or None
        The file that has changed, if the cause is `DATA`.

    Examples
    --------
    >>> change = Change(Cause.SETTING, "Tuned CAB")
    >>> f"{change} has changed", change.allows_reuse
    ('the setting behind Tuned CAB has changed', False)
    """

    cause: Cause
    subject: str
    file: str | None = None

    @property
    def allows_reuse(self) -> bool:
        """Whether `reuse_changed` may keep the run. A label must never mix two settings."""
        return self.cause is not Cause.SETTING

    def __str__(self) -> str:
        if self.cause is Cause.SETTING:
            return f"the setting behind {self.subject}"
        if self.cause is Cause.DATA:
            return f"the code behind {self.subject}, which reads {self.file},"
        return f"the code behind {self.subject}"


class StoredVersion(NamedTuple):
    """What a stored run, or a plan for some runs, was made from.

    Attributes
    ----------
    key : str
        The key of its cell. See `Cell.key`.
    env : str
        The ID of its environment.
    task : str
        The label of its task.
    agent : str
        The label of its agent.
    is_tuned : bool
        Whether tuning chose its setting.
    hashes : dict
        A hash of each thing that it used, by name.
    lists_dependencies : bool
        Whether `hashes` covers its environment. Formats 1 and 2 do not record that.
    """

    key: str
    env: str
    task: str
    agent: str
    is_tuned: bool
    hashes: dict[str, str]
    lists_dependencies: bool

    @classmethod
    def in_columns(cls, key: str, columns: Mapping[str, Any]) -> "StoredVersion":
        """Read it from a row of results, or from a plan.

        Parameters
        ----------
        key : str
            The key in the file's name.
        columns : dict
            The values of the row, or the `columns` of the plan.
        """
        task = columns["task"]
        hashes = json.loads(columns.get("dependencies", "{}"))
        diagnostic_hashes = json.loads(columns.get("diagnostic_code", "{}"))
        return cls(
            key=key,
            env=columns["env"],
            task=task,
            agent=columns["agent"],
            is_tuned=bool(columns.get("tuned")),
            hashes=hashes | _named_for_task(task, diagnostic_hashes),
            lists_dependencies="dependencies" in columns,
        )

    @classmethod
    def in_file_name(cls, run: RunId, cell: Cell) -> "StoredVersion":
        """Read it from the name of a run's file, which has one hash for all of the code.

        Parameters
        ----------
        run : RunId
            The stored run.
        cell : Cell
            The cell that it belongs to.
        """
        return cls(
            key=run.key,
            env=cell.task.env,
            task=cell.task.label,
            agent=cell.agent.label,
            is_tuned=bool(cell.agent.tuned),
            hashes={cell.agent.label: run.code_hash},
            lists_dependencies=True,
        )


@dataclass
class CurrentVersion:
    """What is in use. Whatever it does not mention is taken to be unchanged.

    Attributes
    ----------
    tuning_is_over : bool
        If not, the part of a key that stands for the setting cannot be compared yet.
    keys : dict
        The key of each cell, by the labels of its task and its agent.
    hashes : dict
        The hashes that each thing may have, by name.
    retired_settings : set of tuple
        An agent's label, with the hash of a setting that it stood for and has given up.
    users_envs : set of str
        The IDs of the user's environments, and the labels of built-in tasks that use their code.
    file_readers : set of str
        The labels of the tasks and agents that use the user's code, which may read files by itself.
    has_users_diagnostics : bool
        Whether the user has added a diagnostic, which may read files in any run.
    """

    tuning_is_over: bool
    keys: dict[tuple[str, str], str] = field(default_factory=dict)
    hashes: dict[str, set[str]] = field(default_factory=dict)
    retired_settings: set[tuple[str, str]] = field(default_factory=set)
    users_envs: set[str] = field(default_factory=set)
    file_readers: set[str] = field(default_factory=set)
    has_users_diagnostics: bool = False

    @classmethod
    def of_cells(
        cls,
        cells: Sequence[Cell],
        diagnostic_hashes: Mapping[str, str],
        finished: Mapping[str, list[RunId]],
    ) -> Self:
        """Gather what the cells of a command use, before any of them is tuned.

        Parameters
        ----------
        cells : list of Cell
            All that the command plays into one folder.
        diagnostic_hashes : dict
            The hash of each diagnostic that the user has added, by its column.
        finished : dict
            The folder's runs, from `Store.finished`.
        """
        current = cls(tuning_is_over=False, has_users_diagnostics=bool(diagnostic_hashes))
        for cell in cells:
            task = cell.task
            agent = cell.agent
            current.keys[task.label, agent.label] = cell.key

            hashes = cell.dependencies | _named_for_task(task.label, diagnostic_hashes)
            for name, value in hashes.items():
                current.hashes.setdefault(name, set()).add(value)

            if task.code.is_users:
                current.users_envs.add(task.label if task.is_built_in else task.env)
                current.file_readers.add(task.label)
            if agent.code.is_users:
                current.file_readers.add(agent.label)

            if not cell.trials:
                for run in finished.get(cell_of(cell.key), []):
                    if run.key != cell.key:
                        current.retired_settings.add((agent.label, setting_of(run.key)))
        return current

    @classmethod
    def of_cell(cls, cell: Cell) -> Self:
        """State what the file names of one cell's runs must hold.

        Parameters
        ----------
        cell : Cell
            A cell after tuning. If it still has `trials`, no setting got through, and none of its
            stored runs counts.
        """
        key = _NO_KEY if cell.trials else cell.key
        return cls(
            tuning_is_over=True,
            keys={(cell.task.label, cell.agent.label): key},
            hashes={cell.agent.label: {cell.code_hash}},
        )


def find_change(stored: StoredVersion, current: CurrentVersion) -> Change | None:
    """Tell what has changed since a run was stored, if anything has.

    Parameters
    ----------
    stored : StoredVersion
        What the run was made from.
    current : CurrentVersion
        What is in use.

    Returns
    -------
    Change or None
        None if the run still counts. Of several changes, a setting comes first, then code, and
        then data.
    """
    if _has_another_setting(stored, current):
        return Change(Cause.SETTING, stored.agent)
    if (name := _edited_code(stored, current)) is not None:
        return Change(Cause.CODE, name)
    if (file := _edited_file(stored, current)) is not None:
        return Change(Cause.DATA, stored.task, file)
    return None


def _has_another_setting(stored: StoredVersion, current: CurrentVersion) -> bool:
    """Whether the run's label has come to stand for another agent, or for other settings."""
    key = current.keys.get((stored.task, stored.agent))
    if key is None:
        # Its task is not asked for, but its label may have given up this setting on another task.
        # A tuned agent is exempt, as it has a setting of its own for each task.
        is_retired = (stored.agent, setting_of(stored.key)) in current.retired_settings
        return is_retired and not stored.is_tuned
    if current.tuning_is_over:
        return stored.key != key
    return cell_of(stored.key) != cell_of(key)


def _edited_code(stored: StoredVersion, current: CurrentVersion) -> str | None:
    """Name something that the run used, and that has another hash by now."""
    is_on_users_env = stored.task in current.users_envs or stored.env in current.users_envs
    if is_on_users_env and not stored.lists_dependencies:
        return stored.task  # Its version is unknown, so it may have been edited.

    edited = [
        name
        for name, value in stored.hashes.items()
        if name in current.hashes and value not in current.hashes[name]
    ]
    # A task's hash changes with each of its parts, and the name of the part tells the user more.
    for name in edited:
        if name != stored.task:
            return name
    return stored.task if edited else None


def _edited_file(stored: StoredVersion, current: CurrentVersion) -> str | None:
    """Name a file that the user's code read in the run, and that has other content by now."""
    uses_users_code = (
        current.has_users_diagnostics
        or stored.task in current.file_readers
        or stored.agent in current.file_readers
    )
    if not uses_users_code:
        return None
    for name, value in stored.hashes.items():
        if name.startswith(FILE_PREFIX):
            file = name.removeprefix(FILE_PREFIX)
            if content_digest(Path(file)) != value:
                return file
    return None


def _named_for_task(task: str, diagnostic_hashes: Mapping[str, str]) -> dict[str, str]:
    """Name each diagnostic after a task, so that an edit concerns only the tasks in play."""
    return {f"{task} ({column})": value for column, value in diagnostic_hashes.items()}
