"""The data files that a user's code reads by itself during a run, which its result depends on."""

import hashlib
import os
import site
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

PREFIX = "file "
"""In a run's `dependencies`, this comes before the path of each such file."""
_CODE_SUFFIXES = ".py", ".pyc", ".so", ".pyd"  # Code counts by its source.
_SYSTEM_FOLDERS = "/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib"
_WRITING = os.O_WRONLY | os.O_RDWR

_watching: list[dict[str, bool]] = []  # While a run is watched: whether it wrote to each file.


@contextmanager
def files_read() -> Iterator[dict[str, str]]:
    """After the block, the dict has a hash of each data file that was read and not written."""
    _listen()
    began, opened, hashes = time.time(), dict[str, bool](), dict[str, str]()
    _watching.append(opened)
    try:
        yield hashes
    finally:
        _watching.pop()
    for name, was_written in opened.items():
        if not was_written and _is_data(path := Path(name)):
            was_edited = began < path.stat().st_mtime <= time.time()
            hashes[PREFIX + _shortest(path)] = "edited" if was_edited else file_digest(path)


def file_digest(path: Path) -> str:
    """A hash of a file's content, or "missing"."""
    with suppress(OSError):
        status = path.stat()
        return _digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return "missing"


@cache
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _listen() -> None:
    """Python tells this hook of every file that is opened. A hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "sqlite3.connect") and _watching:
            name, flags = arguments[0], arguments[2] if event == "open" else os.O_RDONLY
            if isinstance(name, str | bytes | os.PathLike):  # It may be a file's number.
                path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100 (it follows no links)
                _watching[-1][path] = _watching[-1].get(path, False) or bool(flags & _WRITING)

    sys.addaudithook(hook)


def _is_data(path: Path) -> bool:
    """Whether it is a file, and neither code, nor a cache, nor part of the installation."""
    is_cache = not {"__pycache__", ".cache"}.isdisjoint(path.parts)
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    folders = [*libraries, *_SYSTEM_FOLDERS, numba.config.CACHE_DIR]
    is_installed = any(path.is_relative_to(folder) for folder in folders if folder)
    return not (is_cache or is_installed or path.suffix in _CODE_SUFFIXES) and path.is_file()


def _shortest(path: Path) -> str:
    """From the current folder, if it lies there, so that a project may be moved."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
