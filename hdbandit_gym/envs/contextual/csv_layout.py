"""Find a CSV file's header, separator and decimal mark, and read its cells by them."""

import csv
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from hdbandit_gym.envs.contextual.columns import find_column, matching_places, tidy
from hdbandit_gym.inputs import checks

_SEPARATORS = ",;\t|"
_HEADER_ROWS = 20  # The header is among this many first rows.
_HEADER_LINES = 10 * _HEADER_ROWS  # A quoted cell may have several lines.
_UNUSED_SEPARATOR = "\x1f"  # No file has it, so it makes each line one cell.


class Header(NamedTuple):
    """The row of a CSV file that names its columns, and how the file is written.

    Attributes
    ----------
    rows_above : int
        How many rows come before it, such as a title.
    separator : str
        The character between cells.
    names : list of str
        The name of each column. It may be empty.
    decimal_mark : str
        A point or a comma.
    """

    rows_above: int
    separator: str
    names: list[str]
    decimal_mark: str

    @property
    def row_number(self) -> int:
        """Its number in a spreadsheet, which counts from 1."""
        return self.rows_above + 1


def find_header(path: Path, target: Any) -> Header:
    """Return the first row that has the target and another name among its cells.

    Parameters
    ----------
    path : Path
        A CSV file.
    target : object
        The name of the column of classes.

    Raises
    ------
    ValueError
        If none of the first rows is such, under any separator.
    """
    lines = _first_lines(path)
    candidates = []
    widest_row: list[str] = []
    for separator in _SEPARATORS:
        for rows_above, names in enumerate(_first_rows(lines, separator)):
            filled = [name for name in names if name]
            widest_row = max(widest_row, filled, key=len)
            if len(filled) > 1 and matching_places(target, names):
                decimal_mark = _decimal_mark(separator, lines[rows_above + 1 :])
                candidates.append(Header(rows_above, separator, names, decimal_mark))
                break
    if not candidates:
        # The widest row is likely the header. If the target is not there, this suggests a name.
        find_column(target, widest_row)
        raise ValueError(f"it has no column besides the target {tidy(target)!r}")
    return min(candidates)  # Headers compare by `rows_above` first.


def read_cells(path: Path, header: Header, **options: Any) -> pd.DataFrame:
    """Return the rows below the header. Only an empty cell counts as missing.

    Parameters
    ----------
    path : Path
        A CSV file.
    header : Header
        What `find_header` has returned for it.
    **options
        Further keywords for `pandas.read_csv`.

    Returns
    -------
    DataFrame
        Its columns are numbered from 0, and its rows as a spreadsheet would number them.
    """
    # A packed file may be vast. One row past the limit is enough to have it refused.
    most_rows = checks.MAX_ENTRIES // len(header.names) + 1
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        try:
            table = pd.read_csv(
                path,
                sep=header.separator,
                decimal=header.decimal_mark,
                skiprows=header.rows_above,
                header=0,
                nrows=most_rows,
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
    table.index += header.row_number + 1
    return table.copy()  # That joins the columns into blocks, which is faster where they are many.


def _first_lines(path: Path) -> pd.Series:
    """Return the lines that may hold the header. pandas unpacks and decodes them."""
    table = pd.read_csv(
        path,
        sep=_UNUSED_SEPARATOR,
        names=["line"],
        nrows=_HEADER_LINES,
        quoting=csv.QUOTE_NONE,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
    )
    return table["line"]


def _first_rows(lines: pd.Series, separator: str) -> list[list[str]]:
    """Split the first lines into rows of tidy cells, as far as this separator can."""
    reader = csv.reader(lines + "\n", delimiter=separator, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):  # With the wrong separator, a cell may have no end.
        for cells in islice(reader, _HEADER_ROWS):
            rows.append([tidy(cell) for cell in cells])
    return rows


def _decimal_mark(separator: str, lines: pd.Series) -> str:
    """Spreadsheets write semicolons where the comma is the decimal mark. Programs may not."""
    if separator != ";":
        return "."
    has_points = lines.str.contains(r"\d[.]\d").any()
    has_commas = lines.str.contains(r"\d,\d").any()
    if has_points and not has_commas:
        return "."
    return ","
