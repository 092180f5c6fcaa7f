"""Find and hash the data files that a run depends on."""

import glob
import hashlib
import os
import site
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from hdbandit_bench.runs.identity.fingerprint import digest

FILE_PREFIX = "file "
"""In a run's `dependencies`, this comes before each file, folder or pattern that its code read."""
MISSING = "missing"
"""What stands for the hash of data that is not there."""

_CODE_SUFFIXES = (".py", ".pyc", ".so", ".pyd", ".kernel", ".nbi", ".nbc")
"""These files are no data. Code counts by what its source does."""
_TABLE_SUFFIXES = (".parquet", ".pq", ".feather", ".arrow", ".ipc", ".orc", ".csv")
_SYSTEM_FOLDERS = ("/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib")


def files_named_by(text: str) -> Iterator[Path]:
    """Yield the file that an argument names, or all those under the folder that it names.

    Hidden files, Python's caches and results folders are left out.

    Parameters
    ----------
    text : str
        Any text among the arguments. Most name no file, and yield nothing.
    """
    # Unlike pathlib, os.path raises nothing if the text is too long for a name, or has no user.
    name = os.path.expanduser(text)  # noqa: PTH111
    if os.path.isfile(name):  # noqa: PTH113
        yield Path(name)
    if not name.strip("./\\"):
        return  # A text such as "." or "/" is hardly meant to name every file.
    with suppress(ValueError):  # It holds a character that no name can.
        yield from _files_under(name)


def content_digest(path: Path) -> str:
    """Hash a file, the tables in a folder, or the names that a pattern matches.

    Parameters
    ----------
    path : Path
        The file, the folder, or a pattern such as `logs/*.txt`.

    Returns
    -------
    str
        The hash, or `MISSING` if there is nothing to read.
    """
    try:
        if path.is_file():
            status = path.stat()
            stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            return _file_digest(path.absolute(), stamp)
        if path.is_dir():
            entries = [f"{table.name} {content_digest(table)}" for table in _tables_in(path)]
        else:
            entries = _names_matching(path)
    except OSError:
        return MISSING
    return digest(repr(entries)) if entries else MISSING


def is_data(path: Path) -> bool:
    """Whether a file is neither code nor a part of the installation.

    Parameters
    ----------
    path : Path
        Its absolute path.
    """
    installation = [
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
        *_SYSTEM_FOLDERS,
    ]
    is_installed = any(path.is_relative_to(folder) for folder in installation)
    is_code = path.suffix in _CODE_SUFFIXES or "__pycache__" in path.parts
    return not (is_installed or is_code)


def _files_under(top: str) -> Iterator[Path]:
    # The walk enters the folders that are left in `subfolders`, in that order.
    for folder, subfolders, names in os.walk(top, followlinks=True):
        is_results_folder = "runs" in subfolders and "planned" in subfolders
        if is_results_folder:
            subfolders.clear()
            continue
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith((".", "__pycache"))
        )
        for name in sorted(names):
            path = Path(folder, name)
            if not name.startswith(".") and path.is_file():
                yield path


@cache
def _file_digest(path: Path, stamp: tuple[int, int, int]) -> str:
    """Hash a file. Its size and times, `stamp`, keep the cache from serving an edited one."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _tables_in(folder: Path) -> list[Path]:
    """List the tables in a folder, and in its partitions, which have names like `year=2020`."""
    tables = []
    for entry in folder.iterdir():
        if entry.suffix in _TABLE_SUFFIXES and entry.is_file():
            tables.append(entry)
        elif "=" in entry.name and entry.is_dir():
            tables += _tables_in(entry)
    return sorted(tables)


def _names_matching(pattern: Path) -> list[str]:
    matches = map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207 (it may be absolute)
    return sorted(match.name for match in matches if is_data(match.absolute()))
