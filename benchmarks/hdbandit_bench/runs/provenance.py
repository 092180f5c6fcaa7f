"""Which code a result came from, and how a match travels to a worker."""

import hashlib
import inspect
import pickle
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple

import cloudpickle

from hdbandit_bench.runs.specs import Match, as_json, digest
from hdbandit_bench.runs.user_code import Sources
from hdbandit_gym.kernels.cache import source_digest
from hdbandit_gym.support import checks

_LIBRARIES = ("hdbandit-gym", "gymnasium", "numpy", "scipy", "numba")


def library_digest() -> str:
    """The code of the environments and the built-in agents."""
    return digest(source_digest("hdbandit_gym") + source_digest("hdbandit_agents"))


def code_digest(match: Match) -> str:
    """It changes with the library, and with the user's agent or function and what they import."""
    code = hashlib.sha256("".join([library_digest(), *map(_version, _peer(match))]).encode())
    for item, sources in _outside_code(match):
        code.update(b"".join(sources.files.values()))
        home = inspect.getmodule(item)
        if not sources.files or getattr(home, getattr(item, "__name__", ""), None) is not item:
            # A lambda, a closure or a notebook's class is more than its file, if it has one.
            code.update(_pickled(item))
    return code.hexdigest()[:12]


def versions(match: Match) -> str:
    libraries = {name: _version(name) for name in (*_LIBRARIES, *_peer(match))}
    return as_json({"python": platform.python_version(), **libraries})


class Parcel(NamedTuple):
    """A match, with the user's source files that it needs."""

    pickled: bytes
    sources: list[Sources]
    library: str

    @classmethod
    def of(cls, match: Match) -> "Parcel":
        own = [
            sources
            for _, sources in _outside_code(match)
            if sources.files and not sources.installed
        ]
        return cls(_pickled(match), own, library_digest())

    @contextmanager
    def opened(self) -> Iterator[Match]:
        if self.library != library_digest():
            raise RuntimeError("the worker has another version of hdbandit-gym; install the same")
        with ExitStack() as stack:
            for sources in self.sources:
                stack.enter_context(sources.importable())
            yield pickle.loads(self.pickled)


def _pickled(item: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(item))
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(
            f"an agent or function cannot be sent to a worker ({error}); "
            "put it in a module, and name it as 'module:name'"
        ) from error


@cache
def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "missing"


def _peer(match: Match) -> list[str]:
    name = getattr(match.entrant.build, "distribution", None)
    return [name] if isinstance(name, str) else []


def _outside_code(match: Match) -> Iterator[tuple[Any, Sources]]:
    """The agent, unless it is built in, and the task's function, if it has one."""
    function = match.task.arguments.get("function")
    if isinstance(function, str):
        function = checks.imported("function", function)
    for item in filter(callable, (match.entrant.build, function)):
        if not str(getattr(item, "__module__", "")).startswith("hdbandit_agents"):
            yield item, Sources.behind(getattr(item, "func", item))  # A partial has no file.
