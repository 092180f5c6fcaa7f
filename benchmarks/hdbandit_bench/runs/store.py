"""Results on disk: one Parquet file a run, each written whole or not at all."""

import hashlib
import io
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

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.runs.suites import FIRST_TUNING_SEED
from hdbandit_gym.support.sources import is_ours

FORMAT_VERSION = 2
SCHEMA = pa.schema(
    {
        "env": pa.string(),
        "task": pa.string(),
        "agent": pa.string(),
        "seed": pa.int64(),
        "round": pa.int64(),
        "cumulative_regret": pa.float64(),
        "cumulative_reward": pa.float64(),
        **{
            column: pa.float64()
            for column, each in DIAGNOSTICS.items()
            if is_ours(str(getattr(each.measure, "__module__", "")))
        },
        "env_args": pa.string(),
        "horizon": pa.int64(),
        "hide": pa.string(),
        "agent_name": pa.string(),
        "agent_args": pa.string(),
        "tuned": pa.string(),
        "regret_against": pa.string(),
        "theorem_slope": pa.float64(),
        "theorem_exponents": pa.string(),
        "compiled": pa.bool_(),
        "seconds_per_round": pa.float64(),
        "code": pa.string(),
        "diagnostic_code": pa.string(),
        "versions": pa.string(),
        "format_version": pa.int64(),
    }
)
"""The columns of every table of results. A user's diagnostics follow them."""
DESCRIPTIVE_COLUMNS = SCHEMA.names[SCHEMA.names.index("env_args") :]
TUNING_SCHEMA = pa.schema(
    {
        "task": pa.string(),
        "agent": pa.string(),
        "setting": pa.string(),
        "measure": pa.string(),
        "mean": pa.float64(),
        "seeds": pa.int64(),
        "chosen": pa.bool_(),
        "format_version": pa.int64(),
    }
)

_SEAL = b"\0hdbandit sha256\0"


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
        self.tuning = Path(folder) / "tuning"
        """A results folder of its own, for the runs that choose settings."""
        self.choices = self.tuning / "choices"

    def finished(self) -> dict[str, list[RunId]]:
        """The stored runs of each row of a table, which is `Match.row`."""
        found = defaultdict(list)
        for path in self.runs.glob("[!.]*-*-*.parquet"):
            with suppress(ValueError):  # Not a name of ours.
                match, seed, code = path.stem.split("-")
                found[match.partition(".")[0]].append(RunId(match, int(seed), code))
        return found

    def path(self, run: RunId) -> Path:
        return self.runs / run.file_name

    def save(self, run: RunId, columns: dict[str, Any]) -> None:
        values = {**columns, "code": run.code, "format_version": FORMAT_VERSION}
        kinds = dict(zip(SCHEMA.names, SCHEMA.types, strict=True))
        kinds |= {name: pa.float64() for name in values if name not in kinds}
        rows = len(columns["round"])
        arrays = {
            name: pa.array(np.full(rows, values.get(name)), kind, from_pandas=True)
            for name, kind in kinds.items()
        }
        _write(self.path(run), pa.table(arrays))

    def save_choice(self, row: str, tried: list[dict[str, Any]]) -> None:
        """What tuning tried for a row. Nothing, if the row is not tuned any more."""
        path = self.choices / f"{row}.parquet"
        if tried:
            lines = [{**each, "format_version": FORMAT_VERSION} for each in tried]
            _write(path, pa.Table.from_pylist(lines, TUNING_SCHEMA))
        else:
            path.unlink(missing_ok=True)

    def set_aside(self, run: RunId) -> None:
        self.superseded.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # Another command has moved it.
            self.path(run).replace(self.superseded / run.file_name)


def load(folder: str | Path, *, superseded: bool = False) -> pd.DataFrame:
    """Every run in a results folder, with a row for each run and checkpoint.

    With `superseded`, the runs that were set aside when their code or settings changed.
    """
    store = Store(folder)
    source = store.superseded if superseded else store.runs
    if not (paths := sorted(source.glob("[!.]*.parquet"))):
        raise ValueError(f"there are no results in {str(source)!r}")
    return read(paths)


def load_tuning(folder: str | Path) -> pd.DataFrame:
    """A row for each setting that was tried, with its mean on the tuning seeds."""
    paths = sorted(Store(folder).choices.glob("[!.]*.parquet"))
    table = pa.concat_tables([TUNING_SCHEMA.empty_table(), *map(_read_file, paths)])
    order = [("task", "ascending"), ("agent", "ascending")]
    return table.sort_by(order).drop_columns("format_version").to_pandas()


def without_tuning_seeds(results: pd.DataFrame) -> pd.DataFrame:
    """Beside runs on seed 0, seeds from 1000 are for tuning, unless the count from 0 gets there."""
    seeds = np.unique(results["seed"])
    counted = np.count_nonzero(seeds == np.arange(len(seeds)))
    return results[results["seed"] < max(counted, FIRST_TUNING_SEED)] if counted else results


def read(paths: Iterable[Path]) -> pd.DataFrame:
    """A column that only some of the files have is NaN in the others."""
    tables = [SCHEMA.empty_table(), *map(_read_file, paths)]
    table = pa.concat_tables(tables, promote_options="permissive")
    table = table.select([*SCHEMA.names, *sorted({*table.column_names} - {*SCHEMA.names})])
    order = [(name, "ascending") for name in ("task", "agent", "seed", "code", "round")]
    return table.combine_chunks().sort_by(order).to_pandas()


def _write(path: Path, table: pa.Table) -> None:
    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid.uuid4().hex}.tmp")  # Readers pass over hidden names.
    try:
        with unfinished.open("wb") as file:
            file.write(_sealed(buffer.getvalue()))
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _sealed(data: bytes) -> bytes:
    """With a hash of all its bytes just before the footer, where no Parquet reader looks.

    Parquet's own checksums leave out the headers and the footer, which has the columns' names.
    """
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return data[:footer] + _SEAL + hashlib.sha256(data).digest() + data[footer:]


def _read_file(path: Path) -> pa.Table:
    try:
        data = path.read_bytes()
        head, seal, tail = data.rpartition(_SEAL)
        if seal and hashlib.sha256(head + tail[32:]).digest() != tail[:32]:
            raise OSError("its checksum is wrong")
        table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
        version = table["format_version"][0].as_py()
    except (pa.ArrowException, OSError, KeyError, IndexError, ValueError) as error:
        raise ValueError(
            f"{path} is not a result file ({error}); remove it and run again"
        ) from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade hdbandit-gym"
        )
    return table
