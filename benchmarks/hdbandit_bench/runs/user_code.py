"""Find the source files behind a user's agent or function, and import them in a worker."""

import ast
import inspect
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import invalidate_caches
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple


class Sources(NamedTuple):
    """A module, and all that it imports from the folder that it was found in."""

    folder: Path
    files: dict[str, bytes]  # by their paths within the folder

    @classmethod
    def behind(cls, item: Any) -> "Sources":
        module = inspect.getmodule(item)
        path = Path(getattr(module, "__file__", None) or "").absolute()
        if module is None or path.suffix != ".py" or not path.is_file():
            return cls(Path(), {})
        depth = module.__name__.count(".") + (path.name == "__init__.py")
        sources = cls(path.parents[depth], {})
        waiting = [path]
        for file in waiting:
            name = file.relative_to(sources.folder).as_posix()
            if name not in sources.files:
                sources.files[name] = file.read_bytes()
                waiting += sources._imported_by(name)
        return sources

    @property
    def installed(self) -> bool:
        """Installed code is on every worker, and is imported there as usual."""
        ours = any(name.startswith("hdbandit_") for name in self.files)
        standard = any(
            Path(name).parts[0].removesuffix(".py") in sys.stdlib_module_names
            for name in self.files
        )
        return ours or standard or self.folder.name in ("site-packages", "dist-packages")

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Each run imports the modules afresh, so that none inherits another's global state."""
        with ExitStack() as stack:
            folder = self.folder
            if not all(
                (folder / name).is_file() and (folder / name).read_bytes() == text
                for name, text in self.files.items()
            ):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                for name, text in self.files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(text)
            sys.path.insert(0, str(folder))
            stack.callback(sys.path.remove, str(folder))
            invalidate_caches()
            for name in self.files:
                module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                stack.callback(sys.modules.pop, module, None)
            yield

    def _imported_by(self, file: str) -> Iterator[Path]:
        """Imports are read from the text, so those inside functions count too."""
        package = ".".join(Path(file).parts[:-1])
        names = [package]
        with suppress(SyntaxError):
            for node in ast.walk(ast.parse(self.files[file])):
                if isinstance(node, ast.Import):
                    names += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and node.level <= len(Path(file).parts[:-1]):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    names += [f"{base}.{alias.name}" for alias in node.names]
        for parts in (name.split(".") for name in names if name):
            foreign = self.installed and parts[0] != Path(file).parts[0]
            for count in range(0 if foreign or parts[0].startswith("hdbandit_") else len(parts)):
                stem = self.folder.joinpath(*parts[: count + 1])
                yield from filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))
