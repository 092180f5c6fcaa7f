"""Results on disk: one Parquet file a run, each written whole or not at all."""

import os
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hdbandit_bench.play.diagnostics import TITLES

FORMAT_VERSION = 1
SCHEMA = pa.schema(
    {
        "env": pa.string(),
        "task": pa.string(),
        "agent": pa.string(),
        "seed": pa.int64(),
        "round": pa.int64(),
        "cumulative_regret": pa.float64(),
        "cumulative_reward": pa.float64(),
        **dict.fromkeys(TITLES, pa.float64()),
        "env_args": pa.string(),
        "horizon": pa.int64(),
        "hide": pa.string(),
        "agent_name": pa.string(),
        "agent_args": pa.string(),
        "regret_against": pa.string(),
        "theorem_slope": pa.float64(),
        "compiled": pa.bool_(),
        "seconds_per_round": pa.float64(),
        "code": pa.string(),
        "versions": pa.string(),
        "format_version": pa.int64(),
    }
)


class RunId(NamedTuple):
    """A run's file is named by these, so that listing a folder tells what is finished."""

    match: str
    seed: int
    code: str

    @property
    def file_name(self) -> str:
        return f"{self.match}-{self.seed}-{self.code}.parquet"


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.runs, self.superseded = Path(folder) / "runs", Path(folder) / "superseded"

    def finished(self) -> dict[str, list[RunId]]:
        """The stored runs of each match."""
        found = defaultdict(list)
        for path in self.runs.glob("[!.]*-*-*.parquet"):
            with suppress(ValueError):  # Not a name of ours.
                match, seed, code = path.stem.split("-")
                found[match].append(RunId(match, int(seed), code))
        return found

    def path(self, run: RunId) -> Path:
        return self.runs / run.file_name

    def save(self, run: RunId, columns: dict[str, Any]) -> None:
        values = {**columns, "code": run.code, "format_version": FORMAT_VERSION}
        rows = len(columns["round"])
        table = pa.table(
            {name: np.full(rows, values.get(name, np.nan)) for name in SCHEMA.names}, SCHEMA
        )
        # Readers pass over names that start with a dot.
        unfinished = self.runs / f".{uuid.uuid4().hex}.tmp"
        try:
            with unfinished.open("wb") as file:
                pq.write_table(table, file)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self.path(run))
        finally:
            unfinished.unlink(missing_ok=True)

    def set_aside(self, run: RunId) -> None:
        self.superseded.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # Another command has moved it.
            self.path(run).replace(self.superseded / run.file_name)


def load(folder: str | Path, *, superseded: bool = False) -> pd.DataFrame:
    """Every run in a results folder, with a row for each run and checkpoint.

    With `superseded`, the runs that were set aside when their agent's code changed.
    """
    store = Store(folder)
    source = store.superseded if superseded else store.runs
    if not (paths := sorted(source.glob("[!.]*.parquet"))):
        raise ValueError(f"there are no results in {str(source)!r}")
    return read(paths)


def read(paths: Iterable[Path]) -> pd.DataFrame:
    table = pa.concat_tables([SCHEMA.empty_table(), *map(_read_run, paths)])
    order = [(name, "ascending") for name in ("task", "agent", "seed", "code", "round")]
    return table.combine_chunks().sort_by(order).to_pandas()


def _read_run(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
        version = table["format_version"][0].as_py()
    except (pa.ArrowException, OSError, KeyError, IndexError) as error:
        raise ValueError(
            f"{path} is not a result file ({error}); remove it and run again"
        ) from error
    if version != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads {FORMAT_VERSION}; "
            "upgrade hdbandit-gym"
        )
    return table
