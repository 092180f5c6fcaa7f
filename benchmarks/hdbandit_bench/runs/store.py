"""Results on disk: one Parquet file for each run, written whole or not at all.

A results folder holds:

    runs/<key>-<seed>-<code hash>.parquet   a run, with a row for each checkpoint
    superseded/                             runs that were set aside as stale
    planned/<cell hash>.json                the seeds that were asked for, and their errors
    tuning/                                 a results folder of its own, for the tuning runs
    tuning/choices/<cell hash>.parquet      the settings that tuning tried, and its choice

There is no index and no lock, so several commands may share a folder.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from hdbandit_bench.catalog import is_built_in
from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.runs.checksums import from_parquet, to_parquet
from hdbandit_bench.runs.identity.fingerprint import DIGEST_LENGTH
from hdbandit_bench.runs.writing import whole_file

FORMAT_VERSION = 3
"""The version of the files that are written. Every earlier one can be read."""
_BUILT_IN_DIAGNOSTICS = [name for name, each in DIAGNOSTICS.items() if is_built_in(each.measure)]
SCHEMA = pa.schema(
    {
        "env": pa.string(),
        "task": pa.string(),
        "agent": pa.string(),
        "seed": pa.int64(),
        "round": pa.int64(),
        "cumulative_regret": pa.float64(),
        "cumulative_reward": pa.float64(),
        **dict.fromkeys(_BUILT_IN_DIAGNOSTICS, pa.float64()),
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
"""The columns of all results, which `load` explains. A user's diagnostics follow them."""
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
"""The columns of a cell's choice of setting, which `load_tuning` explains."""

_ROW_ORDER = ("task", "agent", "seed", "code", "round")


class RunId(NamedTuple):
    """What names a run's file, so that listing a folder tells what is finished.

    Attributes
    ----------
    key : str
        What was asked for. See `Cell.key`.
    seed : int
        The run's seed.
    code_hash : str
        What played it. See `Cell.code_hash`.
    """

    key: str
    seed: int
    code_hash: str

    @property
    def file_name(self) -> str:
        """The name of its file."""
        return f"{self.key}-{self.seed}-{self.code_hash}.parquet"


class Plan(BaseModel):
    """What commands have asked of a cell, so that a report can tell what is missing.

    Attributes
    ----------
    columns : dict
        Those that describe the cell in the results, with its `title`, `color` and `latex`.
    code : str
        A hash of the code and the setting with which the `errors` arose.
    seeds : set of int
        The seeds that are to be reported.
    tuning_seeds : set of int
        The seeds of commands that tuned by hand.
    errors : dict
        The message for each seed that failed.
    """

    columns: dict[str, Any]
    code: str = ""
    seeds: set[int] = set()
    tuning_seeds: set[int] = set()
    errors: dict[int, str] = {}


def cell_of(key: str) -> str:
    """Return the cell hash: the part of a key that stays when a label gets other settings.

    Parameters
    ----------
    key : str
        See `Cell.key`.
    """
    return key.partition(".")[0]


def setting_of(key: str) -> str:
    """Return the part of a key that hashes the settings behind a label. It may be empty.

    Parameters
    ----------
    key : str
        See `Cell.key`.
    """
    return key.partition(".")[2]


class Store:
    """A results folder. Nothing is made on the disk until something is saved.

    Parameters
    ----------
    folder : str or Path
        Where it is.

    Attributes
    ----------
    runs, superseded, planned, tuning, choices : Path
        Its subfolders, as the top of this module lays them out.
    """

    def __init__(self, folder: str | Path) -> None:
        folder = Path(folder)
        self.runs = folder / "runs"
        self.superseded = folder / "superseded"
        self.planned = folder / "planned"
        self.tuning = folder / "tuning"
        self.choices = self.tuning / "choices"

    def finished(self) -> dict[str, list[RunId]]:
        """List the stored runs by their cell hash. Any other hash gives an empty list."""
        runs = defaultdict(list)
        for path in self.runs.glob("[!.]*-*-*.parquet"):
            with suppress(ValueError):  # The file is someone else's.
                key, seed, code_hash = path.stem.split("-")
                runs[cell_of(key)].append(RunId(key, int(seed), code_hash))
        return runs

    def path(self, run: RunId) -> Path:
        """Return where a run is stored.

        Parameters
        ----------
        run : RunId
            It need not have been played.
        """
        return self.runs / run.file_name

    def save(self, run: RunId, columns: dict[str, Any]) -> None:
        """Write a run.

        Parameters
        ----------
        run : RunId
            What names the file.
        columns : dict
            Each is one value, or has one for each entry of "round". A column of `SCHEMA` that is
            not given is null, and any other column is a diagnostic of floats.
        """
        values = {**columns, "code": run.code_hash, "format_version": FORMAT_VERSION}
        types = dict(zip(SCHEMA.names, SCHEMA.types, strict=True))
        for name in values:
            types.setdefault(name, pa.float64())

        n_rows = len(columns["round"])
        arrays = {}
        for name, column_type in types.items():
            column = np.full(n_rows, values.get(name))
            arrays[name] = pa.array(column, column_type, from_pandas=True)  # NaN becomes null.
        _write(self.path(run), to_parquet(pa.table(arrays)))

    def set_aside(self, run: RunId) -> None:
        """Move a run to `superseded`.

        Parameters
        ----------
        run : RunId
            A stale run. Another command may have moved it already.
        """
        self.superseded.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            self.path(run).replace(self.superseded / run.file_name)

    def plan_of(self, key: str) -> Plan | None:
        """Read a cell's plan, if it has one.

        Parameters
        ----------
        key : str
            The cell's key, or its cell hash.
        """
        path = self._plan_path(key)
        try:
            return Plan.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError:
            raise ValueError(f"{path} is damaged; remove it and run again") from None

    def plans(self) -> dict[str, Plan]:
        """Read every plan, by its cell hash."""
        any_hash = "[0-9a-f]" * DIGEST_LENGTH
        plans = {}
        for path in sorted(self.planned.glob(f"{any_hash}.json")):
            if plan := self.plan_of(path.stem):  # Another command may have just removed it.
                plans[path.stem] = plan
        return plans

    def save_plan(self, key: str, plan: Plan) -> None:
        """Write a cell's plan, unless it is stored already.

        Parameters
        ----------
        key : str
            The cell's key.
        plan : Plan
            It takes the place of any earlier one.
        """
        # A folder is known for one of results by having both `runs` and `planned`.
        self.runs.mkdir(parents=True, exist_ok=True)
        if plan != self.plan_of(key):
            _write(self._plan_path(key), plan.model_dump_json().encode())

    def save_choice(self, key: str, tried: list[dict[str, Any]]) -> None:
        """Write what tuning tried for a cell.

        Parameters
        ----------
        key : str
            The cell's key.
        tried : list of dict
            A row of `TUNING_SCHEMA` for each setting. With none, an earlier choice is removed.
        """
        path = self.choices / f"{cell_of(key)}.parquet"
        if tried:
            rows = [{**row, "format_version": FORMAT_VERSION} for row in tried]
            _write(path, to_parquet(pa.Table.from_pylist(rows, TUNING_SCHEMA)))
        else:
            path.unlink(missing_ok=True)

    def forget(self, key: str) -> None:
        """Remove the plan and the choice of a cell that has no runs left.

        Parameters
        ----------
        key : str
            The cell's key, or its cell hash.
        """
        self._plan_path(key).unlink(missing_ok=True)
        self.save_choice(key, [])

    def _plan_path(self, key: str) -> Path:
        return self.planned / f"{cell_of(key)}.json"


def read_runs(paths: Iterable[Path]) -> pd.DataFrame:
    """Read some runs into one sorted frame, which has at least the columns of `SCHEMA`.

    Parameters
    ----------
    paths : iterable of Path
        Their files. A column that only some of them have is NaN in the others.
    """
    tables = [read_file(path) for path in paths]
    table = pa.concat_tables([SCHEMA.empty_table(), *tables], promote_options="permissive")
    users_columns = sorted(set(table.column_names) - set(SCHEMA.names))
    table = table.select([*SCHEMA.names, *users_columns]).combine_chunks()
    return table.sort_by([(name, "ascending") for name in _ROW_ORDER]).to_pandas()


def read_file(path: Path) -> pa.Table:
    """Read the file of one run, or of one choice of setting.

    Parameters
    ----------
    path : Path
        The file.

    Raises
    ------
    ValueError
        If it is damaged, or comes from a later release.
    """
    try:
        table = from_parquet(path.read_bytes())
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


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path, overwrite=True) as file:
        file.write(content)
