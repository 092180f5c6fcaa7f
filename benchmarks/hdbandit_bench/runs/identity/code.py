"""All that an environment, an agent or a diagnostic depends on, beyond its plain arguments."""

import inspect
import os
import pkgutil
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from hdbandit_bench import catalog
from hdbandit_bench.runs.arguments import as_json, is_plain, map_leaves, path_of
from hdbandit_bench.runs.identity import session
from hdbandit_bench.runs.identity.fingerprint import Fingerprint, digest
from hdbandit_bench.runs.identity.opened_files import content_digest
from hdbandit_bench.runs.identity.user_code import REFERENCE, Sources
from hdbandit_gym import sources as library
from hdbandit_gym.inputs import checks

MAX_FILES = 100_000
_PLAYERS = re.compile(r"(hdbandit_gym|hdbandit_agents|hdbandit_bench\.peers)(\.|$)")


@dataclass
class Code:
    modules: set[str] = field(default_factory=set)
    """Those of this library that are used directly."""
    parts: dict[str, str] = field(default_factory=dict)
    """A hash of all else, by name: users' modules, objects and data, and other packages."""
    sources: list[Sources] = field(default_factory=list)
    changes: dict[session.Attribute, Any] = field(default_factory=dict)
    data: dict[str, list[Path]] = field(default_factory=dict)
    """The files behind each argument that names a file or a folder."""
    registered: dict[str, EnvSpec] = field(default_factory=dict)
    """The environments that arguments name by their ID."""
    distributions: tuple[str, ...] = ()

    @classmethod
    def behind(cls, build: Any, arguments: Mapping[str, Any], *more: Any) -> "Code":
        """`build` may name `distributions`, and further `files(**arguments)` that it reads."""
        peer = getattr(build, "distribution", None)
        named = [peer] if isinstance(peer, str) else getattr(build, "distributions", ())
        code, leaves = cls(distributions=tuple(named) if _is_ours(build) or peer else ()), [*more]
        code.parts |= {f"package {name}": version(name) for name in code.distributions}
        code._add_object(build, path_of(build))
        map_leaves(leaves.append, dict(arguments))
        if _is_ours(build) and hasattr(build, "files"):
            leaves += build.files(**arguments)
        texts = set()
        for leaf in leaves:  # An environment adds its own to the list.
            if isinstance(leaf, str | os.PathLike):
                if os.fspath(leaf) not in texts:  # A column of classes repeats its few.
                    texts.add(os.fspath(leaf))
                    leaves += code._add_text(os.fspath(leaf))
            elif isinstance(leaf, EnvSpec):
                code._add_object(leaf, f"the registration of {leaf.id}")
                map_leaves(leaves.append, leaf.kwargs)
            elif not is_plain(leaf):
                code._add_object(leaf, as_json(leaf).strip('"'))
        return code

    @property
    def is_users(self) -> bool:
        """Whether any of it is neither this library nor a package that it names."""
        return not all(name.startswith((*library.PACKAGES, "package ")) for name in self.parts)

    @cached_property
    def digest(self) -> str:
        return digest(repr([modules_digest(*sorted(self.modules)), sorted(self.parts.items())]))

    def _add_text(self, text: str) -> list[EnvSpec]:
        files = list(islice(_files_behind(os.path.expanduser(text)), MAX_FILES + 1))  # noqa: PTH111
        checks.integer(f"the number of files in {checks.brief(text)}", len(files), 0, MAX_FILES)
        if files:
            self.data[text] = files
            self.parts[text] = digest(repr([(str(file), content_digest(file)) for file in files]))
        if reference := REFERENCE.fullmatch(text):
            self._add_name(reference[1], even_if_installed=True)
        if (spec := catalog.registered(text)) and spec.id not in self.registered:
            with suppress(Exception):  # Making the environment will say what is wrong with it.
                return [self.registered.setdefault(spec.id, catalog.env_spec(text))]
        return []

    def _add_object(self, item: Any, name: str) -> None:
        fingerprint = Fingerprint(item)
        self.parts[name] = fingerprint.digest
        for used in sorted(fingerprint.names):
            self._add_name(used)
        if not isinstance(item, EnvSpec):
            self._add_name(str(getattr(item, "__module__", "")), even_if_installed=True)

    def _add_name(self, dotted: str, even_if_installed: bool = False) -> None:
        if _PLAYERS.match(dotted):
            self.modules.add(_defining_module(dotted))
        found = Sources.named(dotted, even_if_installed)
        if found.files and found not in self.sources:
            self.sources.append(found)
            self.parts |= {
                name: digest(library.program_digest(text)) for name, text in found.files.items()
            }
            self.modules.update(map(_defining_module, filter(_PLAYERS.match, found.imports)))
            if not found.installed and (changes := session.changes_to(found)):
                self.changes |= changes
                self._add_object(sorted(changes.items()), f"changes to {found.modules[0]}")


@cache
def modules_digest(*modules: str) -> str:
    """The code of these modules of ours, and of those that they import."""
    return library.code_digest(*modules, without={"hdbandit_gym.envs.rendering"})


@cache
def version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "missing"


def _files_behind(text: str) -> Iterator[Path]:
    """That file, or those in that folder, but for hidden ones, Python's caches and results."""
    if os.path.isfile(text):  # noqa: PTH113 (pathlib raises if the text is too long for a name)
        yield Path(text)
    with suppress(ValueError):  # It holds a character that no name can.
        for folder, folders, names in os.walk(text, followlinks=True) if text.strip("./\\") else ():
            if {"runs", "planned"} <= {*folders}:
                folders[:], names = [], []
            folders[:] = sorted(each for each in folders if not each.startswith((".", "__pycache")))
            yield from filter(Path.is_file, (Path(folder, n) for n in sorted(names) if n[0] != "."))


def _is_ours(item: Any) -> bool:
    return any(library.is_ours(base.__module__) for base in getattr(item, "__mro__", ()))


def _defining_module(dotted: str) -> str:
    """`hdbandit_agents.CAB` is in cab.py, and needs no other agent."""
    with suppress(AttributeError, ImportError, ValueError):
        module = inspect.getmodule(pkgutil.resolve_name(dotted))
        if module and library.is_ours(module.__name__):
            return module.__name__
    return dotted if library.is_ours(dotted) else _defining_module(dotted.rpartition(".")[0])
