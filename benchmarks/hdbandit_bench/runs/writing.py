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
    """A file to write to, which takes the name `path` only once it is complete and on the disk.

    Without `overwrite`, that raises `FileExistsError` if the name has been taken.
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
    """Refuse a folder that cannot take a new file of `size` bytes, before work is spent on it."""
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"{name} cannot be written in {str(folder)!r}: {error.strerror}") from None
    if size > (free := shutil.disk_usage(folder).free):
        raise ValueError(
            f"{name} would take {size / 1e9:,.1f} GB, and {str(folder)!r} has {free / 1e9:,.1f} GB"
        )


def _rename_if_free(source: Path, path: Path) -> None:
    try:
        path.hardlink_to(source)  # Unlike a rename, this fails if another writer came first.
    except OSError:
        if os.path.lexists(path):
            raise FileExistsError(f"{str(path)!r} exists, and is not overwritten") from None
        source.rename(path)  # The disk has no links, as on a memory stick.
