"""Which code a result came from, and how to send a user's code to a worker that lacks it."""

import ast
import hashlib
import inspect
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from hdbandit_bench.specs import Match, as_json, digest
from hdbandit_gym.kernels import source_digest

_LIBRARIES = ("hdbandit-gym", "gymnasium", "numpy", "scipy", "numba")


def library_digest() -> str:
    """The code of the environments and the built-in agents."""
    return digest(source_digest("hdbandit_gym") + source_digest("hdbandit_agents"))


def code_digest(match: Match) -> str:
    """It changes with the library, and with the user's agent or function and what they import."""
    parts = [library_digest(), *map(_version, _peer(match))]
    for item in _callables(match):
        modules = _own_modules(item)
        parts += [hashlib.sha256(_source(module)).hexdigest() for module in modules]
        home = inspect.getmodule(item)
        if not modules or getattr(home, getattr(item, "__name__", ""), None) is not item:
            # A lambda, a closure or a notebook's class is more than its file, if it has one.
            parts.append(hashlib.sha256(cloudpickle.dumps(item)).hexdigest())
    return digest("".join(parts), 12)


def versions(match: Match) -> str:
    libraries = {name: _version(name) for name in (*_LIBRARIES, *_peer(match))}
    return as_json({"python": platform.python_version(), **libraries})


def pack(match: Match) -> bytes:
    """Pickle a match together with the user's own modules. Installed packages go by name."""
    local = {
        module
        for item in _callables(match)
        for module in _own_modules(item)
        if not _is_installed(module) and not module.__name__.startswith("hdbandit_")
    }
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(match))
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


@cache
def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "missing"


def _peer(match: Match) -> list[str]:
    name = getattr(match.entrant.build, "distribution", None)
    return [name] if isinstance(name, str) else []


def _callables(match: Match) -> list[Any]:
    given = [match.entrant.build, *match.task.arguments.values()]
    unwrapped = [getattr(item, "__wrapped__", item) for item in given if callable(item)]
    return [
        item
        for item in unwrapped
        if not str(getattr(item, "__module__", "")).startswith("hdbandit_agents")
    ]


def _own_modules(item: Any) -> list[ModuleType]:
    """The module that defines `item`, and those that it imports from its package or its folder."""
    first = inspect.getmodule(item)
    if first is None or not _source(first):
        return []
    package = first.__name__.partition(".")[0]
    if package.startswith("hdbandit_"):
        return [first]
    found = [first]
    for module in found:
        for other in filter(None, map(sys.modules.get, _imported_names(module))):
            top = other.__name__.partition(".")[0]
            is_own = top == package or not (_is_installed(other) or top.startswith("hdbandit_"))
            if is_own and other not in found and _source(other):
                found.append(other)
    return found


def _imported_names(module: ModuleType) -> Iterator[str]:
    for node in ast.walk(ast.parse(_source(module))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = resolve_name("." * node.level + (node.module or ""), module.__package__)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _source(module: ModuleType) -> bytes:
    path = Path(getattr(module, "__file__", None) or "")
    return path.read_bytes() if path.suffix == ".py" and path.is_file() else b""


def _is_installed(module: ModuleType) -> bool:
    folders = Path(getattr(module, "__file__", None) or "").parts
    in_standard_library = module.__name__.partition(".")[0] in sys.stdlib_module_names
    return in_standard_library or "site-packages" in folders or "dist-packages" in folders
