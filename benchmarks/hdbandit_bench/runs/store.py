"""Results on disk: one Parquet file a run, each written whole or not at all."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from hdbandit_bench.catalog import is_built_in
from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.runs.writing import whole_file

FORMAT_VERSION = 3
SCHEMA = pa.schema(
    {
        "env": pa.string(),
        "task": pa.string(),
        "agent": pa.string(),
        "seed": pa.int64(),
        "round": pa.int64(),
        "cumulative_regret": pa.float64(),
        "cumulative_reward": pa.float64(),
        **{name: pa.float64() for name, each in DIAGNOSTICS.items() if is_built_in(each.measure)},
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
        "dependencies": pa.string(),
        "versions": pa.string(),
        "format_version": pa.int64(),
    }
)
"""The columns of every table of results. A user's diagnostics follow them."""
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

    key: str
    seed: int
    code: str

    @property
    def file_name(self) -> str:
        return f"{self.key}-{self.seed}-{self.code}.parquet"


class Planned(BaseModel):
    """What commands have asked of a cell, so that a report can tell what is missing."""

    columns: dict[str, Any]
    code: str = ""
    seeds: set[int] = set()
    tuning_seeds: set[int] = set()
    """Those of commands that tuned by hand."""
    errors: dict[int, str] = {}


def cell_of(key: str) -> str:
    """Keys that differ only after the dot are settings that one label has stood for."""
    return key.partition(".")[0]


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.runs, self.superseded = Path(folder) / "runs", Path(folder) / "superseded"
        self.planned = Path(folder) / "planned"
        self.tuning = Path(folder) / "tuning"
        """A results folder of its own, for the runs that choose settings."""
        self.choices = self.tuning / "choices"

    def finished(self) -> dict[str, list[RunId]]:
        """The stored runs of each cell."""
        found = defaultdict(list)
        for path in self.runs.glob("[!.]*-*-*.parquet"):
            with suppress(ValueError):  # Not a name of ours.
                key, seed, code = path.stem.split("-")
                found[cell_of(key)].append(RunId(key, int(seed), code))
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
        _write(self.path(run), _sealed(pa.table(arrays)))

    def set_aside(self, run: RunId) -> None:
        self.superseded.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):  # Another command has moved it.
            self.path(run).replace(self.superseded / run.file_name)

    def plan_of(self, key: str) -> Planned | None:
        path = self.planned / f"{cell_of(key)}.json"
        try:
            return Planned.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise ValueError(f"{path} is damaged; remove it and run again") from None

    def plans(self) -> dict[str, Planned]:
        keys = (path.stem for path in sorted(self.planned.glob("[0-9a-f]" * 16 + ".json")))
        return {key: plan for key in keys if (plan := self.plan_of(key))}

    def save_plan(self, key: str, plan: Planned) -> None:
        self.runs.mkdir(parents=True, exist_ok=True)
        if plan != self.plan_of(key):
            _write(self.planned / f"{cell_of(key)}.json", plan.model_dump_json().encode())

    def save_choice(self, key: str, tried: list[dict[str, Any]]) -> None:
        """What tuning tried for a cell. Nothing, if the cell is not tuned any more."""
        path = self.choices / f"{cell_of(key)}.parquet"
        if tried:
            lines = [{**each, "format_version": FORMAT_VERSION} for each in tried]
            _write(path, _sealed(pa.Table.from_pylist(lines, TUNING_SCHEMA)))
        else:
            path.unlink(missing_ok=True)

    def forget(self, key: str) -> None:
        """All that is noted of a cell, which has no runs left."""
        (self.planned / f"{cell_of(key)}.json").unlink(missing_ok=True)
        self.save_choice(key, [])


def read(paths: Iterable[Path]) -> pd.DataFrame:
    """A column that only some of the files have is NaN in the others."""
    tables = [SCHEMA.empty_table(), *map(read_file, paths)]
    table = pa.concat_tables(tables, promote_options="permissive")
    table = table.select([*SCHEMA.names, *sorted({*table.column_names} - {*SCHEMA.names})])
    order = [(name, "ascending") for name in ("task", "agent", "seed", "code", "round")]
    return table.combine_chunks().sort_by(order).to_pandas()


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path, overwrite=True) as file:
        file.write(data)


def _sealed(table: pa.Table) -> bytes:
    """With a hash of all its bytes just before the footer, where no Parquet reader looks.

    Parquet's own checksums leave out the headers and the footer, which has the columns' names.
    """
    pq.write_table(table, buffer := io.BytesIO())
    data = buffer.getvalue()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return data[:footer] + _SEAL + hashlib.sha256(data).digest() + data[footer:]


def read_file(path: Path) -> pa.Table:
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
