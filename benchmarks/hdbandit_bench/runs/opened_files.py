"""The data that a user's code reads by itself during a run, which its result depends on."""

import ast
import glob
import hashlib
import os
import site
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from hdbandit_bench.runs.fingerprint import digest
from hdbandit_bench.runs.user_code import Sources

PREFIX = "file "
"""In a run's `dependencies`, this comes before each such file, folder or pattern."""
MISSING = "missing"
_CODE_SUFFIXES = ".py", ".pyc", ".so", ".pyd", ".kernel", ".nbi", ".nbc"  # Source counts instead.
_READ_IN_C = ".parquet", ".pq", ".feather", ".arrow", ".orc", ".h5", ".hdf5", ".nc"
"""Python is not told when a library opens one of these, so they are looked for in the source."""
_WRITERS = "to_parquet", "to_feather", "to_orc", "to_hdf", "to_netcdf", "write_table"
_SYSTEM_FOLDERS = "/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib"
_WRITING = os.O_WRONLY | os.O_CREAT

_watching: list[dict[str, bool]] = []  # While a run is watched: whether it wrote to each name.


@contextmanager
def data_read(sources: Iterable[Sources]) -> Iterator[dict[str, str]]:
    """After the block, the dict has a hash of all the data that it read and did not write.

    Parameters
    ----------
    sources : list of Sources
        The user's modules that run within it.
    """
    _listen()
    began, hashes = time.time(), dict[str, str]()
    opened = {str(path): False for each in sources for path in _tables_named_in(each)}
    _watching.append(opened)
    try:
        yield hashes
    finally:
        _watching.pop()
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
        path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100 (it follows no links)
        _watching[-1][path] = written or _watching[-1].get(path, False)


def _tables_named_in(sources: Sources) -> Iterator[Path]:
    """Files of the kinds read in C, and folders of them, that a text in these modules names."""
    for file, code in sources.files.items():
        for text in _texts_in(code):
            for home in Path.cwd(), (sources.folder / file).parent:
                path = home / os.path.expanduser(text)  # noqa: PTH111 (it never raises)
                is_results = (path.parent / "planned").exists()  # Those are Parquet files too.
                if text.endswith(_READ_IN_C) or (path.is_dir() and not is_results):
                    yield path


@cache
def _texts_in(code: bytes) -> set[str]:
    """Those that could name a file or a folder to read, other than the current one."""
    nodes = list(ast.walk(ast.parse(code)))
    outputs = {part for node in nodes if _is_writing(node) for part in ast.walk(node)}
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in outputs)
    short = (text for text in texts if isinstance(text, str) and len(text.encode()) < 255)
    return {text for text in short if text.strip("./\\~") and text.isprintable()}


def _is_writing(node: ast.AST) -> bool:
    """Whether it is a call such as `results.to_parquet(…)`, whose file is no input."""
    name = getattr(node.func, "attr", "") if isinstance(node, ast.Call) else ""
    return name in _WRITERS


def _tables_in(folder: Path) -> list[Path]:
    """Those in it, or in the folders such as `year=2020` into which a table is parted."""
    found = [each for each in folder.iterdir() if each.suffix in _READ_IN_C and each.is_file()]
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
