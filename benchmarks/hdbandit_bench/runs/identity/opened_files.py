"""The data that a user's code reads by itself during a run, which its result depends on."""

import glob
import hashlib
import os
import pkgutil
import site
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hdbandit_bench.runs.identity.fingerprint import digest

PREFIX = "file "
"""In a run's `dependencies`, this comes before each such file, folder or pattern."""
MISSING = "missing"
_CODE_SUFFIXES = ".py", ".pyc", ".so", ".pyd", ".kernel", ".nbi", ".nbc"  # Source counts instead.
_TABLE_SUFFIXES = ".parquet", ".pq", ".feather", ".arrow", ".ipc", ".orc", ".csv"
_NATIVE_READERS = {
    "h5py": ["File.__init__"],
    "polars": [f"{verb}_{form}" for verb in ("read", "scan") for form in ("csv", "ipc", "parquet")],
    "pyarrow": ["memory_map", "ipc.RecordBatchFileReader.__init__"],
    "pyarrow.csv": ["read_csv"],
    "pyarrow.dataset": ["dataset"],
    "pyarrow.feather": ["read_feather", "read_table"],
    "pyarrow.orc": ["ORCFile.__init__", "read_table"],
    "pyarrow.parquet": ["ParquetDataset.__init__", "ParquetFile.__init__"],
    "tables": ["File.__init__"],
}
"""These open files without telling Python, so their arguments are watched. Pandas calls them."""
_WRITING_MODES = "w", "w-", "x"
_SYSTEM_FOLDERS = "/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib"
_WRITING = os.O_WRONLY | os.O_CREAT

_watching: list[dict[str, bool]] = []  # While a run is watched: whether it wrote to each name.


@contextmanager
def data_read() -> Iterator[dict[str, str]]:
    """After the block, the dict has a hash of all the data that it read and did not write."""
    _listen()
    began = time.time()
    hashes: dict[str, str] = {}
    opened: dict[str, bool] = {}
    with ExitStack() as undo:
        for owner, name in _installed_readers():
            reader = getattr(owner, name)
            setattr(owner, name, _watched(reader))
            undo.callback(setattr, owner, name, reader)
        _watching.append(opened)
        undo.callback(_watching.pop)
        yield hashes
    for name, was_written in opened.items():
        path = Path(name)
        if not was_written and _is_data(path) and (content := content_digest(path)) != MISSING:
            was_edited = path.is_file() and began < path.stat().st_mtime <= time.time()
            hashes[PREFIX + _shortest(path)] = "edited" if was_edited else content


def content_digest(path: Path) -> str:
    """A hash of a file, of the tables in a folder, or of the names that a pattern matches."""
    with suppress(OSError):
        if path.is_file():
            status = path.stat()
            return _digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if path.is_dir():
            found = [f"{each.name} {content_digest(each)}" for each in _tables_in(path)]
        else:
            matches = glob.glob(str(path), recursive=True)  # noqa: PTH207 (it may be absolute)
            found = sorted(Path(each).name for each in matches if _is_data(Path(each).absolute()))
        return digest(repr(found)) if found else MISSING
    return MISSING


@cache
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _listen() -> None:
    """Python tells this hook of every file that it opens. A hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if not _watching:
            return
        if event == "open":
            _note(arguments[0], written=bool(arguments[2] & _WRITING))
        elif event in ("sqlite3.connect", "glob.glob"):
            _note(arguments[0], written=False)
        elif event == "pathlib.Path.glob":
            _note(arguments[0] / arguments[1], written=False)
        elif event == "pathlib.Path.rglob":
            _note(arguments[0] / "**" / arguments[1], written=False)

    sys.addaudithook(hook)


def _note(name: object, *, written: bool) -> None:
    if isinstance(name, str | bytes | os.PathLike):  # It may be a file's number.
        path = os.path.abspath(os.path.expanduser(os.fsdecode(name)))  # noqa: PTH100, PTH111
        _watching[-1][path] = written or _watching[-1].get(path, False)


@cache
def _installed_readers() -> list[tuple[Any, str]]:
    """Each of `_NATIVE_READERS` that there is, as its module or class and its name in that."""
    found = []
    for module, names in _NATIVE_READERS.items():
        for name in names if find_spec(module) else []:
            owner, _, attribute = f"{module}.{name}".rpartition(".")
            with suppress(ImportError):  # Not every build of Arrow reads ORC.
                found.append((pkgutil.resolve_name(owner), attribute))
    return found


def _watched(reader: Callable[..., Any]) -> Callable[..., Any]:
    """The same reader, which takes note of the first file or list of files that it is given."""

    @wraps(reader)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        values = [*arguments, *keywords.values()]
        given = [value for value in values if isinstance(value, str | os.PathLike | list)]
        if _watching and given:
            source, *options = given
            is_written = any(option in _WRITING_MODES for option in options)
            for name in _files_matching(source):
                _note(name, written=is_written)
        return reader(*arguments, **keywords)

    return watched


def _files_matching(source: object) -> list[str]:
    """The files that a reader's argument names. Polars takes patterns too."""
    if isinstance(source, list):
        return [name for each in source for name in _files_matching(each)]
    if not isinstance(source, str | os.PathLike):
        return []
    name = os.fsdecode(source)
    return [name, *glob.glob(name, recursive=True)]  # noqa: PTH207 (it may be absolute)


def _tables_in(folder: Path) -> list[Path]:
    """Those in it, or in the folders such as `year=2020` into which a table is parted."""
    found = [each for each in folder.iterdir() if each.suffix in _TABLE_SUFFIXES and each.is_file()]
    parts = (each for each in folder.iterdir() if "=" in each.name and each.is_dir())
    return sorted(found + [table for part in parts for table in _tables_in(part)])


def _is_data(path: Path) -> bool:
    """Whether it is neither code nor part of the installation."""
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    is_installed = any(map(path.is_relative_to, [*libraries, *_SYSTEM_FOLDERS]))
    return not (is_installed or path.suffix in _CODE_SUFFIXES or "__pycache__" in path.parts)


def _shortest(path: Path) -> str:
    """From the current folder, if it lies there, so that a project may be moved."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
