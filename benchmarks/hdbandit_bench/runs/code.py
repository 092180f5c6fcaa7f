"""All that an environment, an agent or a diagnostic depends on, beyond its plain arguments."""

import hashlib
import inspect
import os
import pkgutil
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from hdbandit_bench.runs import session
from hdbandit_bench.runs.arguments import is_plain, map_leaves
from hdbandit_bench.runs.fingerprint import Fingerprint, digest
from hdbandit_bench.runs.user_code import Sources
from hdbandit_gym.support import sources as library

_PLAYERS = re.compile(r"(hdbandit_gym|hdbandit_agents|hdbandit_bench\.peers)(\.|$)")
_NEVER_PLAYED = {"hdbandit_gym.envs.rendering"}


@dataclass
class Code:
    objects: list[str] = field(default_factory=list)
    """The fingerprints of live objects."""
    modules: set[str] = field(default_factory=set)
    """Those of this library that are used directly."""
    sources: list[Sources] = field(default_factory=list)
    changes: dict[session.Attribute, Any] = field(default_factory=dict)
    files: set[str] = field(default_factory=set)
    """The data files that arguments name."""
    distributions: tuple[str, ...] = ()
    """Other packages whose versions count."""

    @classmethod
    def behind(cls, build: Any, arguments: Mapping[str, Any] | None = None) -> "Code":
        """`build` may name `distributions`, and further `files(**arguments)` that it reads."""
        arguments = dict(sorted((arguments or {}).items()))
        peer = getattr(build, "distribution", None)
        named = [peer] if isinstance(peer, str) else getattr(build, "distributions", ())
        code, leaves = cls(distributions=tuple(named) if _is_ours(build) or peer else ()), [build]
        map_leaves(leaves.append, arguments)
        if _is_ours(build) and hasattr(build, "files"):
            leaves += build.files(**arguments)
        for leaf in leaves:
            if isinstance(leaf, str | os.PathLike):
                code._add_text(os.fspath(leaf))
            elif not is_plain(leaf):
                code._add_object(leaf)
                code._add_name(str(getattr(leaf, "__module__", "")), even_if_installed=True)
        return code

    @cached_property
    def digest(self) -> str:
        texts = {name: text for each in self.sources for name, text in each.files.items()}
        parts = [
            *self.objects,
            modules_digest(*sorted(self.modules)),
            *(f"{name} {digest(text)}" for name, text in sorted(texts.items())),
            *map(_file_digest, sorted(self.files)),
            *map(version, self.distributions),
        ]
        return digest(repr(parts))

    def _add_text(self, text: str) -> None:
        with suppress(OSError):  # It is too long to be a file's name.
            if Path(text).is_file():
                self.files.add(text)
        if re.fullmatch(r"[\w.]+:[\w./-]+", text):
            self._add_name(text.partition(":")[0], even_if_installed=True)

    def _add_object(self, item: Any) -> None:
        fingerprint = Fingerprint(item)
        self.objects.append(fingerprint.digest)
        for name in sorted(fingerprint.names):
            self._add_name(name)

    def _add_name(self, dotted: str, even_if_installed: bool = False) -> None:
        if _PLAYERS.match(dotted):
            self.modules.add(_defining_module(dotted))
        found = Sources.named(dotted, even_if_installed)
        if found.files and found not in self.sources:
            self.sources.append(found)
            self.modules.update(map(_defining_module, filter(_PLAYERS.match, found.imports)))
            if not found.installed and (changes := session.changes_to(found)):
                self.changes |= changes
                self._add_object(sorted(changes.items()))


@cache
def modules_digest(*modules: str) -> str:
    """The code of these modules of ours, and of those that they import."""
    used = library.modules_behind(*modules, without=_NEVER_PLAYED)
    return digest(b"".join(map(_text, sorted(used))))


@cache
def version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "missing"


def _file_digest(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _text(module: str) -> bytes:
    """A checkout on Windows has other line endings, and the same code."""
    return library.sources(module.partition(".")[0])[module].text.replace(b"\r\n", b"\n")


def _is_ours(item: Any) -> bool:
    return any(library.is_ours(base.__module__) for base in getattr(item, "__mro__", ()))


def _defining_module(dotted: str) -> str:
    """`hdbandit_agents.CAB` is in cab.py, and needs no other agent."""
    with suppress(AttributeError, ImportError, ValueError):
        module = inspect.getmodule(pkgutil.resolve_name(dotted))
        if module and library.is_ours(module.__name__):
            return module.__name__
    return dotted if library.is_ours(dotted) else _defining_module(dotted.rpartition(".")[0])
