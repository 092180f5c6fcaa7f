"""How a cell travels to a worker, with all of the user's that it needs."""

import os
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym

from hdbandit_bench.play.diagnostics import Diagnostic
from hdbandit_bench.runs.arguments import map_leaves
from hdbandit_bench.runs.identity import session
from hdbandit_bench.runs.identity.code import Code, modules_digest
from hdbandit_bench.runs.identity.user_code import Sources, holds
from hdbandit_bench.runs.specs import AgentSpec, Cell, Task
from hdbandit_gym.sources import is_ours


class Job(NamedTuple):
    task: Task
    agent: AgentSpec
    exponents: Any
    """That of the agent's record, if it has one."""
    diagnostics: Sequence[Diagnostic]
    distributions: tuple[str, ...]


class PackedJob(NamedTuple):
    pickled: bytes
    sources: list[Sources]
    modules: list[str]
    library: str
    """The digest of those `modules` of ours."""
    imports: Sequence[str]
    files: dict[str, bytes]
    """The data that settings name, for a worker with another disk."""
    has_users_code: bool

    @classmethod
    def of(
        cls,
        cell: Cell,
        diagnostics: Sequence[Diagnostic],
        more: Sequence[Code],
        imports: Sequence[str],
        remote: bool,
    ) -> "PackedJob":
        task, agent = cell.task, cell.agent
        exponents = agent.record and agent.record.exponents
        codes = [task.code, agent.code, *more, *([Code.behind(exponents, {})] if exponents else [])]
        # Copies leave behind what the originals have cached.
        job = Job(replace(task), replace(agent), exponents, diagnostics, cell.distributions)
        changes = {key: value for code in codes for key, value in code.changes.items()}
        registered = {name: spec for code in codes for name, spec in code.registered.items()}
        data = {name: files for code in codes for name, files in code.data.items() if remote}
        try:
            pickled = cloudpickle.dumps((changes, registered, list(data), job))
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(
                f"an agent, environment or function cannot be sent to a worker ({error}); "
                "put it in a module, and name it as 'module:name'"
            ) from error
        sources = [each for code in codes for each in code.sources if not each.installed]
        files = {str(file): file.read_bytes() for files in data.values() for file in files}
        library = modules_digest(*cell.modules)
        has_users_code = any(code.is_users for code in codes)
        return cls(pickled, sources, cell.modules, library, imports, files, has_users_code)

    @contextmanager
    def unpacked(self) -> Iterator[Job]:
        if not all(map(is_ours, self.modules)) or self.library != modules_digest(*self.modules):
            raise RuntimeError("the worker has another version of hdbandit-gym; install the same")
        with ExitStack() as stack:
            for sources in self.sources:
                stack.enter_context(sources.importable())
            for module in self.imports:
                import_module(module)
            changes, registered, named, job = pickle.loads(self.pickled)
            session.apply(changes)
            gym.registry.update(registered)
            if not all(holds(Path(file), content) for file, content in self.files.items()):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                job = self._with_files_in(folder, named, job)
            yield job

    def _with_files_in(self, folder: Path, named: list[str], job: Job) -> Job:
        def copy_of(name: str) -> Path:
            return folder.joinpath(*Path(name).expanduser().resolve().parts[1:])

        def moved(item: Any) -> Any:
            is_named = isinstance(item, str | os.PathLike) and os.fspath(item) in named
            return type(item)(copy_of(os.fspath(item))) if is_named else item

        for file, content in self.files.items():
            copy_of(file).parent.mkdir(parents=True, exist_ok=True)
            copy_of(file).write_bytes(content)
        return job._replace(
            task=replace(job.task, arguments=map_leaves(moved, job.task.arguments)),
            agent=replace(job.agent, settings=map_leaves(moved, job.agent.settings)),
        )
