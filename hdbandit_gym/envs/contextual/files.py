"""Read a table from a CSV or Parquet file. pandas reads and types it, and this adds the checks."""

import csv
import re
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hdbandit_gym.envs.contextual.columns import find_column, marks_missing, matching, refuse, tidy
from hdbandit_gym.inputs import checks

MAX_CSV_BYTES = 500_000_000
SEPARATORS = ",;\t|"
HEADER_ROWS = 20
"""The header is among this many first rows."""
_PARQUET_SUFFIXES = {".parquet", ".pq"}
_WITH_THOUSANDS = r"[-+]?(0|[1-9]\d{0,2}(%s\d{3})?)"


class Header(NamedTuple):
    rows_above: int
    separator: str
    names: list[str]
    decimal_mark: str


def read_table(path: Path, target: Any) -> pd.DataFrame:
    """The table in a file, or in a folder of Parquet files. `target` names one of its columns."""
    if not path.exists():
        raise ValueError(f"data must name a CSV or Parquet file, and there is none at {path}")
    try:
        if path.is_dir() or _PARQUET_SUFFIXES.intersection(map(str.lower, path.suffixes[-2:])):
            return _read_parquet(path)
        return _read_csv(path, target)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error}); save it as CSV UTF-8") from None
    except (ValueError, TypeError, OSError, EOFError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.dataset  # It takes a while to load.

    files = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    # By default the first file's columns stand for all, and others would be dropped unseen.
    schemas = [files.schema, *(part.physical_schema for part in files.get_fragments())]
    files = files.replace_schema(pyarrow.unify_schemas(schemas, promote_options="permissive"))
    checks.size("it", files.count_rows() * len(files.schema), "keep fewer rows or columns")
    return files.to_table().to_pandas()


def _read_csv(path: Path, target: Any) -> pd.DataFrame:
    """Its index numbers the rows as a spreadsheet does."""
    checks.integer("its size in bytes", path.stat().st_size, high=MAX_CSV_BYTES)
    header = _find_header(path, target)
    place = find_column(target, header.names)
    table = _cells(path, header, dtype={place: str})
    checks.size("it", table.size, "keep fewer rows or columns")

    for i, column in table.select_dtypes(exclude=["number", "bool"]).items():
        texts = column.drop_duplicates().dropna().astype(str).rename(header.names[i])
        _refuse_swallowed_rows(texts, header)
        if i == place:
            _refuse_missing_classes(texts)
        _require_one_spelling(texts, numbers_too=i == place)
    if header.separator != ",":
        _refuse_thousands_marks(path, header, table.drop(columns=place))
    _refuse_data_as_header(header, table, place)

    table = _without_blanks(table, header)
    table[place] = _classes(table[place])
    return table.rename(columns=dict(enumerate(header.names)))


def _cells(path: Path, header: Header, **options: Any) -> pd.DataFrame:
    """The rows below the header, in numbered columns. Only an empty cell is missing."""
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        try:
            table = pd.read_csv(
                path,
                sep=header.separator,
                decimal=header.decimal_mark,
                skiprows=header.rows_above,
                header=0,
                nrows=checks.MAX_ENTRIES // len(header.names) + 1,  # A packed file may be vast.
                names=range(len(header.names)),
                index_col=False,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                **options,
            )
        except pd.errors.ParserWarning:
            raise ValueError(f"its rows have more cells than its header, {header.names}") from None
    table.index += header.rows_above + 2
    return table.copy()  # That joins the columns into blocks, which is faster where they are many.


def _find_header(path: Path, target: Any) -> Header:
    """The first row that has the target among its cells, and what separates those."""
    lines = pd.read_csv(
        path,
        sep="\x1f",  # No file has it, so each line is one cell. pandas unpacks and decodes them.
        names=["line"],
        nrows=10 * HEADER_ROWS,  # A quoted cell may have several lines.
        quoting=csv.QUOTE_NONE,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
    )["line"]
    found, widest = [], list[str]()
    for separator in SEPARATORS:
        rows = csv.reader(lines + "\n", delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # With the wrong separator, a cell may have no end.
            for i, cells in enumerate(islice(rows, HEADER_ROWS)):
                names = [*map(tidy, cells)]
                filled = [name for name in names if name]
                widest = max(widest, filled, key=len)
                if len(filled) > 1 and matching(target, names):
                    mark = _decimal_mark(separator, lines[i + 1 :])
                    found.append(Header(i, separator, names, mark))
                    break
    if not found:
        find_column(target, widest)
        raise ValueError(f"it has no column besides the target {tidy(target)!r}")
    return min(found)


def _decimal_mark(separator: str, lines: pd.Series) -> str:
    """Spreadsheets write semicolons where the comma is the decimal mark. Programs may not."""
    has_points, has_commas = (lines.str.contains(rf"\d[{mark}]\d").any() for mark in ".,")
    return "," if separator == ";" and (has_commas or not has_points) else "."


def _without_blanks(table: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Without empty rows and unnamed empty columns. Any other empty cell is "", to be refused."""
    is_empty = table.isna()
    is_named = np.array(header.names) != ""
    table = table.loc[~is_empty.all(axis=1), is_named | ~is_empty.all()]
    for i in table.columns[table.isna().any()]:
        table[i] = table[i].astype(object).where(table[i].notna(), "")
    return table


# The next three get the first cell of each different text in a column.


def _refuse_swallowed_rows(texts: pd.Series, header: Header) -> None:
    cells = texts.str.count(re.escape(header.separator)) + 1
    holds_rows = texts.str.contains("[\r\n]") & (cells >= len(header.names))
    refuse(texts, holds_rows, 'a stray " has swallowed the rows that follow; remove or double it')


def _refuse_missing_classes(texts: pd.Series) -> None:
    if (absent := marks_missing(texts)).any():
        raise ValueError(
            f"the target is marked as missing in row {absent.idxmax()}; drop the row, "
            "or pass a data frame if that is the name of a class"
        )


def _require_one_spelling(texts: pd.Series, *, numbers_too: bool) -> None:
    text = texts.str.normalize("NFC").str.strip().drop_duplicates()
    numbers = pd.to_numeric(text, errors="coerce")
    if not numbers_too:
        text, numbers = text[numbers.isna()], numbers[numbers.isna()]
    folded = text.str.normalize("NFKC").str.casefold().str.rstrip(".")
    folded = folded.where(numbers.isna(), numbers.astype(str))
    if len(rows := folded[folded.duplicated(keep=False)].sort_values().index[:2]):
        first, second = (f"{text[row]!r} in row {row}" for row in rows)
        raise ValueError(
            f"column {text.name!r} has {first} and {second}; spell them alike, "
            "or pass a data frame if they differ"
        )


def _refuse_thousands_marks(path: Path, header: Header, table: pd.DataFrame) -> None:
    """Beside 850, a cell of 1.502 or 1,502 may be one and a half, or fifteen hundred."""
    if not (suspects := _may_have_thousands(table)):
        return
    for i, column in _cells(path, header, usecols=suspects, dtype=str).items():
        text = column.dropna().str.strip().drop_duplicates().rename(header.names[i])
        for mark, name in (".", "point"), (",", "comma"):
            has_mark = text.str.contains(mark, regex=False)
            could_be_whole = text.str.fullmatch(_WITH_THOUSANDS % f"[{mark}]").all()
            if could_be_whole and has_mark.any() and not has_mark.all():
                row = has_mark.idxmax()
                raise ValueError(
                    f"column {text.name!r} has {text[row]!r} in row {row}, where the {name} may "
                    "mark thousands or decimals; save it with no thousands marks, or with commas "
                    "between cells"
                )


def _may_have_thousands(table: pd.DataFrame) -> list[int]:
    """A quick look at the values, which spares most columns a second reading as text."""
    sizes = table.select_dtypes("float").abs()
    in_reach = (sizes == 0) | ((sizes >= 1) & (sizes < 1000)) | sizes.isna()
    sizes = sizes.loc[:, in_reach.all()]
    has_both = (sizes % 1 == 0).any() & ((sizes.round(3) == sizes) | sizes.isna()).all()
    # A column with the other mark than the file's is still text.
    texts = table.select_dtypes(exclude=["number", "bool"])[:HEADER_ROWS].astype(str)
    with_digits = [i for i, cells in texts.items() if cells.str.match(r"[-+]?\d").any()]
    return [*sizes.columns[has_both], *with_digits]


def _refuse_data_as_header(header: Header, table: pd.DataFrame, place: int) -> None:
    """In a file with no header, the target may match a cell of the data."""
    names = pd.Series(header.names)
    numbers = pd.to_numeric(names, errors="coerce")
    counting = numbers[names != ""]
    if counting.iloc[0] in (0, 1) and (counting.diff()[1:] == 1).all():
        return  # The columns are numbered, as pandas writes those that have no names.
    cells = table[place]
    again = cells.isin([text for text in cells.dropna().unique() if tidy(text) == names[place]])
    if again.any() and all(map(_is_same, table.loc[again.idxmax()], names)):
        raise ValueError(f"row {again.idxmax()} repeats the header")
    # A header that is data has a number above each column of numbers, or else texts that recur.
    of_numbers = table.select_dtypes("number").dropna(axis=1, how="all").columns
    if len(of_numbers):
        features_fit = numbers[of_numbers].notna().all()
    else:
        features_fit = all((table[i] == names[i]).any() for i in table.columns.drop(place))
    if features_fit and (again.any() or pd.notna(numbers[place])):
        raise ValueError(
            f"the target {names[place]!r} is in row {header.rows_above + 1}, which looks like "
            "data; add a header of names, or pass a data frame"
        )


def _is_same(cell: Any, name: str) -> bool:
    return not name or tidy(cell) == name


def _classes(column: pd.Series) -> pd.Series:
    """Numbers, if all are. The target was read as text, so that its spellings could be checked."""
    codes, texts = pd.factorize(column)
    numbers = pd.to_numeric(texts.astype(str).str.strip(), errors="coerce")
    if numbers.isna().any():
        return column
    return pd.Series(numbers[codes], column.index)
