"""Watch which data a user's code reads by itself during a run, as its result depends on them.

Python reports the files that it opens to an audit hook. Libraries that open files in C report
nothing, so their reading functions are wrapped for as long as the run lasts.
"""

import glob
import os
import pkgutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hdbandit_bench.runs.identity.data_files import FILE_PREFIX, MISSING, content_digest, is_data

_NATIVE_READERS = {
    "h5py": ["File.__init__"],
    "polars": ["read_csv", "read_ipc", "read_parquet", "scan_csv", "scan_ipc", "scan_parquet"],
    "pyarrow": ["memory_map", "ipc.RecordBatchFileReader.__init__"],
    "pyarrow.csv": ["read_csv"],
    "pyarrow.dataset": ["dataset"],
    "pyarrow.feather": ["read_feather", "read_table"],
    "pyarrow.orc": ["ORCFile.__init__", "read_table"],
    "pyarrow.parquet": ["ParquetDataset.__init__", "ParquetFile.__init__"],
    "tables": ["File.__init__"],
}
"""The functions that open files without telling Python, by module. Pandas calls them too."""
_WRITING_MODES = ("w", "w-", "x")
"""With one of these arguments, a native reader makes a new file."""
_WRITING_FLAGS = os.O_WRONLY | os.O_CREAT
_EDITED = "edited"
"""What stands for the hash of a file that changed during the run. It matches no content."""

_watches: list[dict[str, bool]] = []
"""For each run that is being watched: whether it wrote to each path that it opened."""


@contextmanager
def watch_data_files() -> Iterator[dict[str, str]]:
    """Hash the data that a block of code reads and does not write.

    Yields
    ------
    dict
        It is empty until the block ends. Then it has the hash of each file, folder or pattern,
        under its path with `FILE_PREFIX` before it.
    """
    _install_audit_hook()
    began = time.time()
    hashes: dict[str, str] = {}
    opened: dict[str, bool] = {}
    with ExitStack() as undo:
        for owner, name in _installed_readers():
            reader = getattr(owner, name)
            setattr(owner, name, _watched(reader))
            undo.callback(setattr, owner, name, reader)
        _watches.append(opened)
        undo.callback(_watches.pop)
        yield hashes
    hashes.update(_hash_what_was_read(opened, began))


def _hash_what_was_read(opened: dict[str, bool], began: float) -> dict[str, str]:
    hashes = {}
    for name, was_written in opened.items():
        path = Path(name)
        if was_written or not is_data(path):
            continue
        content = content_digest(path)
        if content == MISSING:
            continue
        if path.is_file() and began < path.stat().st_mtime <= time.time():
            content = _EDITED
        hashes[FILE_PREFIX + _portable_name(path)] = content
    return hashes


def _portable_name(path: Path) -> str:
    """Name a path from the current folder if it lies there, so that a project may be moved."""
    here = Path.cwd()
    if path.is_relative_to(here):
        path = path.relative_to(here)
    return path.as_posix()


@cache
def _install_audit_hook() -> None:
    """Install the hook once for the process, as a hook cannot be removed."""
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watches:
        return
    if event == "open":
        flags = arguments[2]
        _note(arguments[0], written=bool(flags & _WRITING_FLAGS))
    elif event in ("sqlite3.connect", "glob.glob"):
        _note(arguments[0], written=False)
    elif event == "pathlib.Path.glob":
        folder, pattern = arguments
        _note(folder / pattern, written=False)
    elif event == "pathlib.Path.rglob":
        folder, pattern = arguments
        _note(folder / "**" / pattern, written=False)


def _note(name: object, *, written: bool) -> None:
    """Record that the run has opened a path."""
    if not isinstance(name, str | bytes | os.PathLike):
        return  # It is the descriptor of a file that is open already.
    path = os.path.abspath(os.path.expanduser(os.fsdecode(name)))  # noqa: PTH100, PTH111
    opened = _watches[-1]
    opened[path] = written or opened.get(path, False)


@cache
def _installed_readers() -> list[tuple[Any, str]]:
    """List each of `_NATIVE_READERS` that there is, as its module or class and its name in that."""
    readers = []
    for module, names in _NATIVE_READERS.items():
        if find_spec(module) is None:
            continue
        for name in names:
            owner, _, attribute = f"{module}.{name}".rpartition(".")
            with suppress(ImportError):  # Not every build of Arrow reads ORC.
                readers.append((pkgutil.resolve_name(owner), attribute))
    return readers


def _watched(reader: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a reader, so that it notes the first file or list of files that it is given."""

    @wraps(reader)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        values = [*arguments, *keywords.values()]
        texts = [value for value in values if isinstance(value, str | os.PathLike | list)]
        if _watches and texts:
            source, *options = texts
            is_written = any(option in _WRITING_MODES for option in options)
            for name in _paths_in(source):
                _note(name, written=is_written)
        return reader(*arguments, **keywords)

    return watched


def _paths_in(source: object) -> list[str]:
    """List the paths that a reader's argument names. Polars takes patterns too."""
    if isinstance(source, list):
        return [name for item in source for name in _paths_in(item)]
    if not isinstance(source, str | os.PathLike):
        return []
    name = os.fsdecode(source)
    return [name, *glob.glob(name, recursive=True)]  # noqa: PTH207 (it may be absolute)
