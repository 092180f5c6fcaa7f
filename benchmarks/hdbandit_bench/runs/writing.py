"""Write a file whole or not at all, whatever stops the process."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def whole_file(path: Path, *, overwrite: bool) -> Iterator[IO[bytes]]:
    """Open a file for writing, which gets its name only once it is complete and on the disk.

    Parameters
    ----------
    path : Path
        The name, in a folder that exists.
    overwrite : bool
        Whether to replace a file that has the name by then.

    Raises
    ------
    FileExistsError
        If the name is taken, and `overwrite` is False.
    """
    unfinished = path.with_name(f".{uuid.uuid4().hex}.tmp")  # Readers pass over hidden names.
    try:
        with unfinished.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            unfinished.replace(path)
        else:
            _rename_if_free(unfinished, path)
    finally:
        unfinished.unlink(missing_ok=True)


def require_room(name: str, folder: Path, size: int) -> None:
    """Refuse a folder that cannot take a new file, before work is spent on it.

    Parameters
    ----------
    name : str
        What the message calls the file.
    folder : Path
        Where it is to be written.
    size : int
        Its size in bytes.

    Raises
    ------
    ValueError
        If the folder cannot be written to, or its disk has too little room.
    """
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"{name} cannot be written in {str(folder)!r}: {error.strerror}") from None
    free = shutil.disk_usage(folder).free
    if size > free:
        raise ValueError(
            f"{name} would take {in_gigabytes(size)}, and {str(folder)!r} has {in_gigabytes(free)}"
        )


def in_gigabytes(size: float) -> str:
    """Write a size for a message, as in "1,234.5 GB".

    Parameters
    ----------
    size : float
        The size in bytes.
    """
    return f"{size / 1e9:,.1f} GB"


def _rename_if_free(source: Path, path: Path) -> None:
    try:
        path.hardlink_to(source)  # Unlike a rename, this fails if another writer came first.
    except OSError:
        if os.path.lexists(path):
            raise FileExistsError(f"{str(path)!r} exists, and is not overwritten") from None
        source.rename(path)  # The disk has no links, as on a memory stick.
