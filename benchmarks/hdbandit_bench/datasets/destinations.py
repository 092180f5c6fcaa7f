"""Where `hdbandit collect` writes: checked before any episode is played, and never in vain."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hdbandit_bench.datasets.collection import Collection
from hdbandit_bench.datasets.episodes import Episodes
from hdbandit_bench.datasets.minari_sets import check_minari
from hdbandit_bench.runs.writing import require_room

DEFAULT_FILE = Path("episodes.npz")
_RANDOM_DIGITS = 8
"""This many make the name of a rescue file unique."""


class Destinations:
    """A new file, a new Minari data set, or both. With neither, it is `DEFAULT_FILE`.

    Parameters
    ----------
    collection : Collection
        The episodes that are about to be played.
    out : Path or None
        The file.
    minari_id : str or None
        The ID of the Minari data set.

    Raises
    ------
    ValueError
        If a name is taken or cannot be written, or if its disk has too little room.
    """

    def __init__(self, collection: Collection, out: Path | None, minari_id: str | None) -> None:
        if out is None and minari_id is None:
            out = DEFAULT_FILE
        self._file = None if out is None else _checked_file(out, collection.n_bytes)
        self._minari_id = minari_id
        if minari_id is not None:
            check_minari(minari_id, collection.env_spec, collection.n_bytes)

    def write(self, data: Episodes) -> Iterator[str]:
        """Write to each destination, and yield a line that says where it is.

        Parameters
        ----------
        data : Episodes
            What was played.

        Raises
        ------
        ValueError
            If writing fails all the same. The message names a file that has the episodes.
        """
        saved_file = None
        try:
            if self._file is not None:
                data.save(self._file)
                saved_file = self._file
                yield f"Arrays: {saved_file}"
            if self._minari_id is not None:
                dataset = data.to_minari(self._minari_id)
                yield f"Minari: {dataset.storage.data_path.parent}"
        except Exception as error:  # Another writer may have come first, or the disk is full.
            if saved_file is None:
                saved_file = self._rescue(data)
            if saved_file is None:
                raise
            raise ValueError(f"{error}. The episodes are in {saved_file}") from error

    def _rescue(self, data: Episodes) -> Path | None:
        """Save the episodes under a new name, in the first folder that takes them."""
        intended_folder = (self._file or DEFAULT_FILE).parent
        for folder in (intended_folder, os.curdir, tempfile.gettempdir()):
            path = Path(folder, f"episodes-{uuid.uuid4().hex[:_RANDOM_DIGITS]}.npz")
            with suppress(OSError, ValueError):
                data.save(path)
                return path
        return None


def _checked_file(out: Path, n_bytes: int) -> Path:
    path = out.expanduser()
    is_taken = path.is_symlink() or path.exists()  # A broken link does not count as existing.
    if is_taken or not path.parent.is_dir():
        raise ValueError(f"--out must be a new file in a folder that exists, got {str(out)!r}")
    require_room("--out", path.parent, n_bytes)
    return path
