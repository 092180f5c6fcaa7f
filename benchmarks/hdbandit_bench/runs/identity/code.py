"""All that an environment, an agent or a diagnostic depends on, beyond its plain arguments."""

import inspect
import os
import pkgutil
import re
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from hdbandit_bench import catalog
from hdbandit_bench.runs.arguments import as_json, is_plain, leaves_of, path_of
from hdbandit_bench.runs.identity import session
from hdbandit_bench.runs.identity.data_files import content_digest, files_named_by
from hdbandit_bench.runs.identity.fingerprint import Fingerprint, digest
from hdbandit_bench.runs.identity.user_code import REFERENCE, SourceFiles
from hdbandit_gym import sources as library
from hdbandit_gym.inputs import checks

MAX_FILES = 100_000
"""The most files in a folder that an argument names, since every one of them is hashed."""
_PACKAGE_PREFIX = "package "
"""In `Code.parts`, this comes before the name of another library."""
_ENV_OR_AGENT_MODULE = re.compile(r"(hdbandit_gym|hdbandit_agents|hdbandit_bench\.peers)(\.|$)")
"""The parts of this library that a user's code can depend on. A report changes no result."""


@dataclass
class Code:
    """What something depends on, and what a worker needs to rebuild it. `Code.behind` finds it.

    Attributes
    ----------
    modules : set of str
        The modules of this library that it uses directly.
    parts : dict
        A hash of all else, by name: the user's modules, objects and data, and other packages.
    sources : list of SourceFiles
        The user's modules.
    session_changes : dict
        What this process has changed in those modules since it imported them.
    data_files : dict
        The files behind each argument that names a file or a folder.
    env_specs : dict
        The registration of each environment that an argument names by its ID.
    distributions : tuple of str
        The optional libraries that it uses, as pip names them.
    """

    modules: set[str] = field(default_factory=set)
    parts: dict[str, str] = field(default_factory=dict)
    sources: list[SourceFiles] = field(default_factory=list)
    session_changes: dict[session.Attribute, Any] = field(default_factory=dict)
    data_files: dict[str, list[Path]] = field(default_factory=dict)
    env_specs: dict[str, EnvSpec] = field(default_factory=dict)
    distributions: tuple[str, ...] = ()

    @classmethod
    def behind(
        cls, build: Any, arguments: Mapping[str, Any], other_values: Iterable[Any] = ()
    ) -> "Code":
        """Find what a call of `build` with these arguments depends on.

        Parameters
        ----------
        build : class, function or module
            What is called. A class that derives from one of this library's may name the optional
            libraries that it uses in `distributions`, and return further files that it reads from
            `files(**arguments)`. A peer names its library in `distribution`.
        arguments : dict
            Its keyword arguments.
        other_values : iterable, optional
            Values that count as its arguments do, such as an environment's registration.
        """
        code = cls(distributions=_distributions_of(build))
        for name in code.distributions:
            code.parts[_PACKAGE_PREFIX + name] = version(name)
        code._add_object(build, path_of(build))

        values = [*other_values, *leaves_of(dict(arguments))]
        if _derives_from_ours(build) and hasattr(build, "files"):
            values += build.files(**arguments)
        code._add_values(values)
        return code

    @property
    def is_users(self) -> bool:
        """Whether any of it is neither this library nor a package that it names."""
        return not all(
            name.startswith(_PACKAGE_PREFIX) or library.is_ours(name.partition(":")[0])
            for name in self.parts
        )

    @cached_property
    def digest(self) -> str:
        """One hash of all of it."""
        library_digest = modules_digest(*sorted(self.modules))
        return digest(repr([library_digest, sorted(self.parts.items())]))

    def _add_values(self, values: list[Any]) -> None:
        """Add what arguments hold or name. A named environment brings arguments of its own."""
        waiting = deque(values)
        seen_texts = set()  # A column of class labels repeats a few words many times.
        while waiting:
            value = waiting.popleft()
            if isinstance(value, str | os.PathLike):
                text = os.fspath(value)
                if text in seen_texts:
                    continue
                seen_texts.add(text)
                self._add_files(text)
                if reference := REFERENCE.fullmatch(text):
                    self._add_name(reference["module"], even_if_installed=True)
                if spec := self._add_env_id(text):
                    waiting.append(spec)
            elif isinstance(value, EnvSpec):
                self._add_object(value, f"the registration of {value.id}")
                waiting.extend(leaves_of(value.kwargs))
            elif not is_plain(value):
                self._add_object(value, as_json(value).strip('"'))

    def _add_files(self, text: str) -> None:
        """Add the content of the file or the folder that a text names, if it names one."""
        files = list(islice(files_named_by(text), MAX_FILES + 1))
        what = f"the number of files in {checks.brief(text)}"
        checks.integer(what, len(files), low=0, high=MAX_FILES)
        if files:
            contents = [(str(file), content_digest(file)) for file in files]
            self.data_files[text] = files
            self.parts[text] = digest(repr(contents))

    def _add_env_id(self, text: str) -> EnvSpec | None:
        """Add the environment whose ID a text is, and return its registration if it is new."""
        registered = catalog.registered(text)
        if registered is None or registered.id in self.env_specs:
            return None
        try:
            spec = catalog.env_spec(text)
        except Exception:  # Making the environment will say what is wrong with it.
            return None
        self.env_specs[registered.id] = spec
        return spec

    def _add_object(self, item: Any, name: str) -> None:
        """Add what an object holds, and the modules of all that it refers to by name."""
        fingerprint = Fingerprint(item)
        self.parts[name] = fingerprint.digest
        for dotted_name in sorted(fingerprint.names):
            self._add_name(dotted_name)
        if not isinstance(item, EnvSpec):
            own_module = str(getattr(item, "__module__", ""))
            self._add_name(own_module, even_if_installed=True)

    def _add_name(self, dotted_name: str, even_if_installed: bool = False) -> None:
        """Add the source behind `package.module.name`, be it this library's or the user's."""
        self._add_library_name(dotted_name)
        sources = SourceFiles.behind(dotted_name, even_if_installed)
        if not sources.files or sources in self.sources:
            return
        self.sources.append(sources)
        for file, text in sources.files.items():
            self.parts[file] = digest(library.program_digest(text))
        for imported in sources.imports:
            self._add_library_name(imported)
        if not sources.is_installed and (changes := session.changes_to(sources)):
            self.session_changes |= changes
            self._add_object(sorted(changes.items()), f"changes to {sources.modules[0]}")

    def _add_library_name(self, dotted_name: str) -> None:
        if _ENV_OR_AGENT_MODULE.match(dotted_name):
            self.modules.add(_defining_module(dotted_name))


@cache
def modules_digest(*modules: str) -> str:
    """Hash the code of some modules of this library, and of those that they import.

    Rendering is left out, as a benchmark shows no frames.

    Parameters
    ----------
    *modules : str
        Their dotted names.
    """
    return library.code_digest(*modules, without={"hdbandit_gym.envs.rendering"})


@cache
def version(distribution: str) -> str:
    """Return the installed version of a library, or "missing".

    Parameters
    ----------
    distribution : str
        Its name, as pip knows it.
    """
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "missing"


def _distributions_of(build: Any) -> tuple[str, ...]:
    peer_library = getattr(build, "distribution", None)
    if not (peer_library or _derives_from_ours(build)):
        return ()  # In a user's own class, `distributions` may mean anything.
    if isinstance(peer_library, str):
        return (peer_library,)
    return tuple(getattr(build, "distributions", ()))


def _derives_from_ours(item: Any) -> bool:
    bases = getattr(item, "__mro__", ())
    return any(library.is_ours(base.__module__) for base in bases)


def _defining_module(dotted_name: str) -> str:
    """Find where a name is defined. `hdbandit_agents.CAB` needs cab.py, and no other agent."""
    with suppress(AttributeError, ImportError, ValueError):
        module = inspect.getmodule(pkgutil.resolve_name(dotted_name))
        if module and library.is_ours(module.__name__):
            return module.__name__
    if library.is_ours(dotted_name):
        return dotted_name
    parent = dotted_name.rpartition(".")[0]
    return _defining_module(parent)
