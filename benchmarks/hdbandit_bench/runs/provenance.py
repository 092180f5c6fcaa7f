"""Which code a result came from, and how a match travels to a worker."""

import os
import pickle
import platform
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.runs import session
from hdbandit_bench.runs.arguments import as_json, map_leaves
from hdbandit_bench.runs.code import Code, modules_digest, version
from hdbandit_bench.runs.fingerprint import digest
from hdbandit_bench.runs.specs import Match
from hdbandit_bench.runs.user_code import Sources, holds
from hdbandit_gym.support.sources import is_ours, source_digest

_LIBRARIES = ("hdbandit-gym", "gymnasium", "numpy", "scipy", "numba")


def library_digest() -> str:
    """The code of all the environments and built-in agents."""
    return digest(source_digest("hdbandit_gym") + source_digest("hdbandit_agents"))


def code_digest(match: Match) -> str:
    """It changes with the loop, the environment and the agent, and with whatever those use."""
    parts = modules_digest(*_loop(match)), match.task.code.digest, match.entrant.code.digest
    return digest("".join(parts), 12)


def _loop(match: Match) -> list[str]:
    adapter = ["hdbandit_bench.runs.adapter"] if match.task.spec else []
    return ["hdbandit_bench.play.episode", *adapter]


def own_diagnostics() -> dict[str, Code]:
    """The code of each diagnostic that the user has added."""
    return {
        column: Code.behind(each.measure)
        for column, each in list(DIAGNOSTICS.items())
        if not is_ours(str(getattr(each.measure, "__module__", "")))
    }


def versions(match: Match) -> str:
    return _versions(_distributions(match))


def _distributions(match: Match) -> list[str]:
    return [*_LIBRARIES, *match.task.code.distributions, *match.entrant.code.distributions]


def _versions(distributions: list[str]) -> str:
    found = {name: version(name) for name in distributions}
    return as_json({"python": platform.python_version(), **found})


class Parcel(NamedTuple):
    """A match, with all of the user's that it needs."""

    pickled: bytes
    sources: list[Sources]
    library: str
    """The digest of the `modules` of ours that it uses."""
    modules: list[str]
    distributions: list[str]
    files: dict[str, bytes]
    """The data files that settings name, for a worker with another disk."""

    @classmethod
    def of(
        cls, match: Match, diagnostics: Mapping[str, Code] | None = None, remote: bool = False
    ) -> "Parcel":
        task, entrant, record = match.task, match.entrant, match.entrant.record
        modules = sorted({*_loop(match), *task.code.modules, *entrant.code.modules})
        diagnostics = own_diagnostics() if diagnostics is None else diagnostics
        codes = [task.code, entrant.code, *diagnostics.values()]
        codes += [Code.behind(record.exponents)] if record else []
        changes = {key: value for code in codes for key, value in code.changes.items()}
        # Copies leave behind what the originals have cached.
        bare = replace(match, task=replace(task), entrant=replace(entrant))
        extras = record and record.exponents, list(DIAGNOSTICS.values())
        files = {file for code in codes for file in code.files} if remote else set()
        return cls(
            _pickled((changes, bare, *extras)),
            [each for code in codes for each in code.sources if not each.installed],
            modules_digest(*modules),
            modules,
            _distributions(match),
            {file: Path(file).read_bytes() for file in files},
        )

    @property
    def versions(self) -> str:
        return _versions(self.distributions)

    @contextmanager
    def opened(self) -> Iterator[Match]:
        with self.unpacked() as (match, _, _):
            yield match

    @contextmanager
    def unpacked(self) -> Iterator[tuple[Match, Any, Any]]:
        """The match, its agent's `exponents` if it has a record, and the diagnostics."""
        if not all(map(is_ours, self.modules)) or self.library != modules_digest(*self.modules):
            raise RuntimeError("the worker has another version of hdbandit-gym; install the same")
        with ExitStack() as stack:
            for sources in self.sources:
                stack.enter_context(sources.importable())
            changes, match, exponents, diagnostics = pickle.loads(self.pickled)
            session.apply(changes)
            if not all(holds(Path(file), content) for file, content in self.files.items()):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                match = self._with_files_in(folder, match)
            yield match, exponents, diagnostics

    def _with_files_in(self, folder: Path, match: Match) -> Match:
        copies = {}
        for file, content in self.files.items():
            copy = copies[file] = folder / digest(str(Path(file).parent)) / Path(file).name
            copy.parent.mkdir(exist_ok=True)
            copy.write_bytes(content)

        def moved(item: Any) -> Any:
            named = isinstance(item, str | os.PathLike) and os.fspath(item) in copies
            return type(item)(copies[os.fspath(item)]) if named else item

        task = replace(match.task, arguments=map_leaves(moved, match.task.arguments))
        entrant = replace(match.entrant, settings=map_leaves(moved, match.entrant.settings))
        return replace(match, task=task, entrant=entrant)


def _pickled(item: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(item))
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(
            f"an agent, environment or function cannot be sent to a worker ({error}); "
            "put it in a module, and name it as 'module:name'"
        ) from error
