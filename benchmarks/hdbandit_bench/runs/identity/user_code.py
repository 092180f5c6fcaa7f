"""Find the source files behind a user's code, and import them afresh."""

import ast
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.registry import AGENTS
from hdbandit_gym import ENV_IDS
from hdbandit_gym.sources import PACKAGES

REFERENCE = re.compile(r"([\w.]+):[\w./-]+")
"""`module:name`"""


class Sources(NamedTuple):
    """A module, and all that it imports from the folder that it was found in."""

    folder: Path
    files: dict[str, bytes]  # by their paths within the folder

    @classmethod
    def named(cls, dotted: str, even_if_installed: bool) -> "Sources":
        """Those behind `package.module.name`. Nothing is imported to find them."""
        top = dotted.partition(".")[0]
        if not top or top in (*PACKAGES, "__main__") or top in sys.stdlib_module_names:
            return cls(Path(), {})
        spec = getattr(sys.modules.get(top), "__spec__", None)
        spec = spec or PathFinder.find_spec(top, [*sys.path, str(Path.cwd())])
        home = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
        sources = cls(Path(home or "").absolute().parent, {})
        if home and (even_if_installed or not sources.installed):
            waiting = list(sources._files_of(dotted))
            for file in waiting:
                if file not in sources.files:
                    sources.files[file] = (sources.folder / file).read_bytes()
                    for name in _imports(file, sources.files[file]):
                        if not sources.installed or name.partition(".")[0] == top:
                            waiting += sources._files_of(name)
        return sources

    @property
    def installed(self) -> bool:
        """Installed code is on every worker, and is imported there as usual."""
        return self.folder.name in ("site-packages", "dist-packages")

    @property
    def modules(self) -> list[str]:
        stems = (file.removesuffix(".py").removesuffix("/__init__") for file in self.files)
        return [stem.replace("/", ".") for stem in stems]

    @property
    def imports(self) -> set[str]:
        return {name for file, text in self.files.items() for name in _imports(file, text)}

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Within this, the modules are imported afresh, so no run inherits another's state."""
        with ExitStack() as stack:
            folder = self.folder
            if not all(holds(folder / name, text) for name, text in self.files.items()):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                for name, text in self.files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(text)
            sys.path.insert(0, str(folder))
            stack.callback(sys.path.remove, str(folder))
            invalidate_caches()
            for registry in (gym.registry, AGENTS, DIAGNOSTICS):
                stack.callback(_restore, registry, registry.copy())
            for name in {each for module in self.modules for each in _with_parents(module)}:
                if name in sys.modules:
                    stack.callback(sys.modules.update, {name: sys.modules.pop(name)})
                stack.callback(sys.modules.pop, name, None)
            yield

    def _files_of(self, dotted: str) -> Iterator[str]:
        for name in _with_parents(dotted) if dotted.partition(".")[0] not in PACKAGES else ():
            stem = name.replace(".", "/")
            for file in (f"{stem}.py", f"{stem}/__init__.py"):
                if (self.folder / file).is_file():
                    yield file


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _with_parents(dotted: str) -> Iterator[str]:
    return accumulate(dotted.split("."), "{}.{}".format)


def _restore(registry: Any, before: Any) -> None:
    registry.clear()
    registry.update(before)


@lru_cache(maxsize=4096)
def _imports(file: str, text: bytes) -> list[str]:
    """Imports are read from the text, so those in functions, and references to code, count too."""
    packages = Path(file).parts[:-1]
    names = []
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.level <= len(packages):
                base = resolve_name("." * node.level + (node.module or ""), ".".join(packages))
                names += [f"{base}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Constant) and isinstance(name := node.value, str):
                reference = str(gym.spec(name).entry_point) if name in ENV_IDS else name
                if REFERENCE.fullmatch(reference):
                    names.append(reference.replace(":", "."))
    return names
