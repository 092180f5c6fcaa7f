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


class Destinations:
    """A new file, a new Minari set, or both. With neither, it is `DEFAULT_FILE`."""

    def __init__(self, asked: Collection, out: Path | None, minari_id: str | None) -> None:
        if out is None and minari_id is None:
            out = DEFAULT_FILE
        self._out = out and out.expanduser()
        self._minari_id = minari_id
        if self._out is not None:
            if self._out.is_symlink() or self._out.exists() or not self._out.parent.is_dir():
                raise ValueError(
                    f"--out must be a new file in a folder that exists, got {str(out)!r}"
                )
            require_room("--out", self._out.parent, asked.size)
        if minari_id is not None:
            check_minari(minari_id, asked.env_spec, asked.size)

    def write(self, data: Episodes) -> Iterator[str]:
        """Yields a line for each that is written. If one fails, the error says where they are."""
        saved = None
        try:
            if self._out is not None:
                data.save(self._out)
                saved = self._out
                yield f"Arrays: {saved}"
            if self._minari_id is not None:
                yield f"Minari: {data.to_minari(self._minari_id).storage.data_path.parent}"
        except Exception as error:  # Another writer may have come first, or the disk is full.
            if saved := saved or self._rescue(data):
                raise ValueError(f"{error}. The episodes are in {saved}") from error
            raise

    def _rescue(self, data: Episodes) -> Path | None:
        beside = (self._out or DEFAULT_FILE).parent
        for folder in beside, os.curdir, tempfile.gettempdir():
            with suppress(OSError, ValueError):
                data.save(path := Path(folder, f"episodes-{uuid.uuid4().hex[:8]}.npz"))
                return path
        return None
