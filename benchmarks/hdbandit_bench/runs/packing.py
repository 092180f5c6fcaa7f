"""How a cell travels to a worker, with all of the user's code and data that it needs."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from hdbandit_bench.play.diagnostics import Diagnostic
from hdbandit_bench.registry import Exponents
from hdbandit_bench.runs.agent_spec import AgentSpec
from hdbandit_bench.runs.arguments import map_leaves
from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.identity import session
from hdbandit_bench.runs.identity.code import Code, modules_digest
from hdbandit_bench.runs.identity.user_code import SourceFiles, all_on_disk, write_all
from hdbandit_bench.runs.task_spec import TaskSpec
from hdbandit_gym import Problem
from hdbandit_gym.sources import edited, is_ours


class Job(NamedTuple):
    """What a worker needs to play a cell, for any seed.

    Attributes
    ----------
    task : TaskSpec
        What is played.
    agent : AgentSpec
        Who plays it.
    exponents : callable or None
        The `exponents` of the agent's record, if it has one.
    diagnostics : sequence of Diagnostic
        What is measured at each checkpoint.
    distributions : tuple of str
        The optional libraries whose versions the run records.
    """

    task: TaskSpec
    agent: AgentSpec
    exponents: Callable[[Problem], Exponents] | None
    diagnostics: Sequence[Diagnostic]
    distributions: tuple[str, ...]


class _Payload(NamedTuple):
    """All that may refer to the user's modules, and so is unpickled only once they are in place.

    Attributes
    ----------
    session_changes : dict
        What the session has changed in those modules.
    env_specs : dict
        The registrations of the environments that arguments name.
    data_arguments : list of str
        The arguments that name the files which travel with the job.
    job : Job
        The job itself.
    """

    session_changes: dict[session.Attribute, Any]
    env_specs: dict[str, EnvSpec]
    data_arguments: list[str]
    job: Job


class PackedJob(NamedTuple):
    """A `Job` in a form that any worker can receive. `of` packs one, and `unpacked` opens it.

    Attributes
    ----------
    pickled : bytes
        The job, and whatever else refers to the user's modules.
    sources : list of SourceFiles
        The user's modules, but for those that are installed.
    library_modules : list of str
        The modules of this library that the job uses directly.
    library_digest : str
        The sender's hash of those. The worker's must be the same.
    imports : sequence of str
        The modules that the worker imports first.
    data_files : dict
        The content of each file that the arguments name, for a worker with another disk.
    is_all_built_in : bool
        Whether the job has none of the user's code, and its arguments name no file.
    has_users_code : bool
        Whether the job runs any code of the user's, which may read files by itself.
    """

    pickled: bytes
    sources: list[SourceFiles]
    library_modules: list[str]
    library_digest: str
    imports: Sequence[str]
    data_files: dict[str, bytes]
    is_all_built_in: bool
    has_users_code: bool

    @classmethod
    def of(
        cls,
        cell: Cell,
        *,
        diagnostics: Sequence[Diagnostic] = (),
        other_code: Sequence[Code] = (),
        imports: Sequence[str] = (),
        remote: bool,
    ) -> "PackedJob":
        """Pack a cell.

        Parameters
        ----------
        cell : Cell
            A cell whose setting is chosen.
        diagnostics : sequence of Diagnostic, optional
            What to measure at each checkpoint.
        other_code : sequence of Code, optional
            What must travel besides the code of the task and the agent, such as a diagnostic's.
        imports : sequence of str, optional
            The modules for the worker to import first.
        remote : bool
            Whether the worker may have another disk, so that data files must travel too.

        Raises
        ------
        ValueError
            If something cannot be pickled.
        """
        record = cell.agent.record
        exponents = record.exponents if record else None
        codes = [cell.task.code, cell.agent.code, *other_code]
        if exponents:
            codes.append(Code.behind(exponents, {}))

        session_changes: dict[session.Attribute, Any] = {}
        env_specs: dict[str, EnvSpec] = {}
        files_by_argument: dict[str, list[Path]] = {}
        sources = []
        for code in codes:
            session_changes |= code.session_changes
            env_specs |= code.env_specs
            sources += [each for each in code.sources if not each.is_installed]
            if remote:
                files_by_argument |= code.data_files

        job = Job(
            task=replace(cell.task),  # A copy leaves behind what the original has cached.
            agent=replace(cell.agent),
            exponents=exponents,
            diagnostics=diagnostics,
            distributions=cell.distributions,
        )
        payload = _Payload(session_changes, env_specs, list(files_by_argument), job)
        return cls(
            pickled=_pickled(payload),
            sources=sources,
            library_modules=cell.modules,
            library_digest=modules_digest(*cell.modules),
            imports=imports,
            data_files=_contents(files_by_argument),
            is_all_built_in=not any(code.is_users or code.data_files for code in codes),
            has_users_code=any(code.is_users for code in codes),
        )

    @contextmanager
    def unpacked(self) -> Iterator[Job]:
        """Give the job, in a process that has the user's modules and data as the sender had them.

        Raises
        ------
        RuntimeError
            If this process has other code of this library than the sender.
        """
        self._require_same_library()
        with ExitStack() as stack:
            for sources in self.sources:
                stack.enter_context(sources.imported_afresh())
            for module in self.imports:
                import_module(module)

            payload: _Payload = pickle.loads(self.pickled)
            session.apply(payload.session_changes)
            gym.registry.update(payload.env_specs)

            job = payload.job
            files = self.data_files
            if not all_on_disk({Path(file): content for file, content in files.items()}):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                write_all({_copy_in(folder, file): content for file, content in files.items()})
                job = _reading_copies(job, payload.data_arguments, folder)
            yield job

    def _require_same_library(self) -> None:
        has_every_module = all(is_ours(module) for module in self.library_modules)
        if not has_every_module or modules_digest(*self.library_modules) != self.library_digest:
            raise RuntimeError("the worker has another version of hdbandit-gym; install the same")
        _require_unedited(*self.library_modules)


@cache
def _require_unedited(*modules: str) -> None:
    """A process hashes the library once, and imports an agent only with its first run."""
    if edited(*modules):
        raise RuntimeError("hdbandit-gym has changed on disk since it was loaded; restart Python")


def _pickled(payload: _Payload) -> bytes:
    try:
        return bytes(cloudpickle.dumps(payload))
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(
            f"an agent, environment or function cannot be sent to a worker ({error}); "
            "put it in a module, and name it as 'module:name'"
        ) from error


def _contents(files_by_argument: dict[str, list[Path]]) -> dict[str, bytes]:
    contents = {}
    for files in files_by_argument.values():
        for file in files:
            contents[str(file)] = file.read_bytes()
    return contents


def _copy_in(folder: Path, name: str) -> Path:
    """Return the place of a file's copy, with `folder` for the root of the disk."""
    _root, *parts = Path(name).expanduser().resolve().parts
    return folder.joinpath(*parts)


def _reading_copies(job: Job, data_arguments: list[str], folder: Path) -> Job:
    """Return the job, with each argument that names data pointing to its copy in `folder`."""

    def redirected(value: Any) -> Any:
        if isinstance(value, str | os.PathLike) and os.fspath(value) in data_arguments:
            same_type: Any = type(value)
            return same_type(_copy_in(folder, os.fspath(value)))
        return value

    return job._replace(
        task=replace(job.task, arguments=map_leaves(redirected, job.task.arguments)),
        agent=replace(job.agent, settings=map_leaves(redirected, job.agent.settings)),
    )
