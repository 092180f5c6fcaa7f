"""Find the source files behind a user's code, and import them afresh.

A worker imports a user's modules from their source, and does not get them pickled by value: they
may hold locks or open files, and import more as they play.
"""

import ast
import re
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.registry import AGENTS
from hdbandit_gym import ENV_IDS, META_IDS
from hdbandit_gym.sources import PACKAGES

REFERENCE = re.compile(r"(?P<module>[\w.]+):[\w./-]+")
"""A text that names code, as `module:name` or `module:ID`."""


class SourceFiles(NamedTuple):
    """A user's module, and all that it imports from the folder that it was found in.

    Attributes
    ----------
    folder : Path
        The folder that its top-level module or package lies in.
    files : dict
        The content of each file, by its path within the folder.
    """

    folder: Path
    files: dict[str, bytes]

    @classmethod
    def behind(cls, dotted_name: str, even_if_installed: bool) -> "SourceFiles":
        """Read the files behind a name. Nothing is imported to find them.

        Parameters
        ----------
        dotted_name : str
            Such as `package.module.name`. This library, the standard library and a script give no
            files.
        even_if_installed : bool
            Whether to read a package in `site-packages` too. Its imports of other packages are not
            followed.
        """
        package = _top_level(dotted_name)
        folder = _folder_of(package)
        if folder is None:
            return cls(Path(), {})
        sources = cls(folder, {})
        if sources.is_installed and not even_if_installed:
            return sources

        waiting = deque(sources._files_of(dotted_name))
        while waiting:
            file = waiting.popleft()
            if file in sources.files:
                continue
            text = (folder / file).read_bytes()
            sources.files[file] = text
            for imported in _imports(file, text):
                if not sources.is_installed or _top_level(imported) == package:
                    waiting.extend(sources._files_of(imported))
        return sources

    @property
    def is_installed(self) -> bool:
        """Whether it is an installed package, which every worker has and imports as usual."""
        return self.folder.name in ("site-packages", "dist-packages")

    @property
    def modules(self) -> list[str]:
        """The dotted name of each file's module."""
        stems = [file.removesuffix(".py").removesuffix("/__init__") for file in self.files]
        return [stem.replace("/", ".") for stem in stems]

    @property
    def imports(self) -> set[str]:
        """The dotted names of all that the files import or refer to."""
        names = set()
        for file, text in self.files.items():
            names.update(_imports(file, text))
        return names

    @contextmanager
    def imported_afresh(self) -> Iterator[None]:
        """Within this, an import runs the files anew, so that no run inherits another's state.

        Afterwards the modules that were loaded before are back, and whatever environments, agents
        and diagnostics the files registered are forgotten.
        """
        with ExitStack() as undo:
            folder = self.folder
            if not all_on_disk({folder / file: text for file, text in self.files.items()}):
                folder = Path(undo.enter_context(tempfile.TemporaryDirectory()))
                write_all({folder / file: text for file, text in self.files.items()})

            sys.path.insert(0, str(folder))
            undo.callback(sys.path.remove, str(folder))
            invalidate_caches()

            for registry in (gym.registry, AGENTS, DIAGNOSTICS):
                undo.callback(_restore, registry, registry.copy())

            names = {name for module in self.modules for name in _with_parents(module)}
            for name in names:
                # Callbacks run last to first: the fresh module goes, and then the old one returns.
                if name in sys.modules:
                    undo.callback(sys.modules.update, {name: sys.modules.pop(name)})
                undo.callback(sys.modules.pop, name, None)
            yield

    def _files_of(self, dotted_name: str) -> Iterator[str]:
        """Yield the files in the folder that an import of this name would run."""
        if _top_level(dotted_name) in PACKAGES:
            return
        for name in _with_parents(dotted_name):
            stem = name.replace(".", "/")
            for file in (f"{stem}.py", f"{stem}/__init__.py"):
                if (self.folder / file).is_file():
                    yield file


def all_on_disk(files: Mapping[Path, bytes]) -> bool:
    """Whether this machine has these very files. A worker may have another disk, or a later edit.

    Parameters
    ----------
    files : dict
        The content that each path must have.
    """
    return all(path.is_file() and path.read_bytes() == content for path, content in files.items())


def write_all(files: Mapping[Path, bytes]) -> None:
    """Write some files, and make the folders that they need.

    Parameters
    ----------
    files : dict
        The content for each path.
    """
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _top_level(dotted_name: str) -> str:
    return dotted_name.partition(".")[0]


def _with_parents(dotted_name: str) -> list[str]:
    """For "a.b.c", return "a", "a.b" and "a.b.c"."""
    parts = dotted_name.split(".")
    return [".".join(parts[: depth + 1]) for depth in range(len(parts))]


def _folder_of(package: str) -> Path | None:
    """Find the folder that a top-level module or package of the user's is imported from."""
    if not package or package in (*PACKAGES, "__main__") or package in sys.stdlib_module_names:
        return None
    spec = getattr(sys.modules.get(package), "__spec__", None)
    if spec is None:
        spec = PathFinder.find_spec(package, [*sys.path, str(Path.cwd())])
    if spec is None:
        return None
    package_folders = list(spec.submodule_search_locations or ())
    location = package_folders[0] if package_folders else spec.origin
    if not location:
        return None
    return Path(location).absolute().parent


def _restore(registry: Any, before: Any) -> None:
    registry.clear()
    registry.update(before)


@lru_cache(maxsize=4096)
def _imports(file: str, text: bytes) -> list[str]:
    """List the dotted names that a file imports, in functions too, or refers to in a string."""
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return []  # Importing the file will say what is wrong with it.
    packages = Path(file).parts[:-1]
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(packages):
            as_written = "." * node.level + (node.module or "")
            module = resolve_name(as_written, ".".join(packages))
            names += [f"{module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            reference = node.value
            if reference in ENV_IDS + META_IDS:
                reference = str(gym.spec(reference).entry_point)
            if REFERENCE.fullmatch(reference):
                names.append(reference.replace(":", "."))
    return names
