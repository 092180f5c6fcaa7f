"""Read a table from a CSV or Parquet file. pandas reads and types it, and this adds the checks."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_gym.envs.contextual.columns import find_column
from hdbandit_gym.envs.contextual.csv_checks import refuse_misread_cells
from hdbandit_gym.envs.contextual.csv_layout import Header, find_header, read_cells
from hdbandit_gym.inputs import checks

_MAX_CSV_BYTES = 500_000_000
_PARQUET_SUFFIXES = (".parquet", ".pq")


def read_table(path: Path, target: Any) -> pd.DataFrame:
    """Return the table in a file, or in a folder of Parquet files.

    Parameters
    ----------
    path : Path
        A folder, or a name that ends in `.parquet` or `.pq`, is read as Parquet. Any other is read
        as CSV, and unpacked if its suffix says so.
    target : object
        The name of the column of classes, by which a CSV file's header is found.

    Returns
    -------
    DataFrame
        All columns, with the target. A CSV file's rows are numbered as a spreadsheet would.

    Raises
    ------
    ValueError
        For whatever keeps the table from being read. The message names the path.
    """
    if not path.exists():
        raise ValueError(f"data must name a CSV or Parquet file, and there is none at {path}")
    try:
        if _is_parquet(path):
            return _read_parquet(path)
        return _read_csv(path, target)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error}); save it as CSV UTF-8") from None
    except (ValueError, TypeError, OSError, EOFError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _is_parquet(path: Path) -> bool:
    last_suffixes = path.suffixes[-2:]  # The codec may follow, as in ".parquet.gzip".
    return path.is_dir() or any(suffix.lower() in _PARQUET_SUFFIXES for suffix in last_suffixes)


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.dataset  # It takes a while to load.

    files = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")

    # By default the first file's columns stand for all, and others would be dropped unseen.
    schemas = [files.schema]
    schemas += [part.physical_schema for part in files.get_fragments()]
    files = files.replace_schema(pyarrow.unify_schemas(schemas, promote_options="permissive"))

    checks.size("it", files.count_rows() * len(files.schema), "keep fewer rows or columns")
    return files.to_table().to_pandas()


def _read_csv(path: Path, target: Any) -> pd.DataFrame:
    checks.integer("its size in bytes", path.stat().st_size, high=_MAX_CSV_BYTES)
    header = find_header(path, target)
    target_place = find_column(target, header.names)

    # The target is read as text, so that its spellings can be checked.
    table = read_cells(path, header, dtype={target_place: str})
    checks.size("it", table.size, "keep fewer rows or columns")
    refuse_misread_cells(path, header, table, target_place)

    table = _without_blanks(table, header)
    table[target_place] = _as_numbers_if_all_are(table[target_place])
    return table.rename(columns=dict(enumerate(header.names)))


def _without_blanks(table: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Leave out the empty rows, and the empty columns that have no name."""
    is_empty = table.isna()
    is_blank_row = is_empty.all(axis=1)
    is_blank_column = is_empty.all()
    is_named = np.array(header.names) != ""
    table = table.loc[~is_blank_row, is_named | ~is_blank_column]

    # Any other empty cell is refused later, and the message should quote "" and not NaN.
    for place in table.columns[table.isna().any()]:
        column = table[place]
        table[place] = column.astype(object).where(column.notna(), "")
    return table


def _as_numbers_if_all_are(column: pd.Series) -> pd.Series:
    codes, texts = pd.factorize(column)
    numbers = pd.to_numeric(texts.astype(str).str.strip(), errors="coerce")
    if numbers.isna().any():
        return column
    return pd.Series(numbers[codes], column.index)
