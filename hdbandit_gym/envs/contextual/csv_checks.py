"""Refuse a CSV file that pandas reads without complaint, but not as its author meant it."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from hdbandit_gym.envs.contextual.columns import marks_missing, refuse_cells, tidy
from hdbandit_gym.envs.contextual.csv_layout import Header, read_cells

_MARKS = {".": "point", ",": "comma"}
_WHOLE_NUMBER = r"[-+]?(0|[1-9]\d{0,2}([%s]\d{3})?)"
"""A whole number below a million, in which the mark that replaces %s sets off the thousands."""
_SAMPLED_ROWS = 20
"""A column of text is suspected of holding numbers if one of this many first cells starts so."""


def refuse_misread_cells(
    path: Path, header: Header, table: pd.DataFrame, target_place: int
) -> None:
    """Raise a `ValueError` for the first sign that a file has been misread.

    Parameters
    ----------
    path : Path
        The file. Some of its columns may be read again, as text.
    header : Header
        Its header.
    table : DataFrame
        Its cells, as `read_cells` returns them, with the target as text.
    target_place : int
        The number of the column of classes.
    """
    for place, column in _text_columns(table).items():
        # The first cell with each text stands for all, and its index is the row to name.
        texts = column.drop_duplicates().dropna().astype(str).rename(header.names[place])
        is_target = place == target_place
        _refuse_swallowed_rows(texts, header)
        if is_target:
            _refuse_missing_classes(texts)
        _refuse_two_spellings(texts, numbers_too=is_target)
    if header.separator != ",":
        _refuse_thousands_marks(path, header, table.drop(columns=target_place))
    _refuse_data_as_header(header, table, target_place)


def _text_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.select_dtypes(exclude=["number", "bool"])


def _refuse_swallowed_rows(texts: pd.Series, header: Header) -> None:
    """Refuse a cell that has a line break, and enough separators for a whole row."""
    n_cells = texts.str.count(re.escape(header.separator)) + 1
    holds_rows = texts.str.contains("[\r\n]") & (n_cells >= len(header.names))
    advice = 'a stray " has swallowed the rows that follow; remove or double it'
    refuse_cells(texts, holds_rows, advice)


def _refuse_missing_classes(texts: pd.Series) -> None:
    is_missing = marks_missing(texts)
    if is_missing.any():
        raise ValueError(
            f"the target is marked as missing in row {is_missing.idxmax()}; drop the row, "
            "or pass a data frame if that is the name of a class"
        )


def _refuse_two_spellings(texts: pd.Series, *, numbers_too: bool) -> None:
    """Refuse "North" beside "NORTH" or "North.", and with `numbers_too`, "1.1" beside "1.10"."""
    spellings = texts.str.normalize("NFC").str.strip().drop_duplicates()
    numbers = pd.to_numeric(spellings, errors="coerce")
    if not numbers_too:
        is_word = numbers.isna()
        spellings = spellings[is_word]
        numbers = numbers[is_word]

    meanings = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".")
    meanings = meanings.where(numbers.isna(), numbers.astype(str))
    clashes = meanings[meanings.duplicated(keep=False)]
    if clashes.empty:
        return
    first, second = clashes.sort_values().index[:2]
    raise ValueError(
        f"column {spellings.name!r} has {spellings[first]!r} in row {first} and "
        f"{spellings[second]!r} in row {second}; spell them alike, "
        "or pass a data frame if they differ"
    )


def _refuse_thousands_marks(path: Path, header: Header, features: pd.DataFrame) -> None:
    """Beside 850, a cell of 1.502 or 1,502 may be one and a half, or fifteen hundred."""
    suspects = _may_have_thousands(features)
    if not suspects:
        return
    for place, column in read_cells(path, header, usecols=suspects, dtype=str).items():
        texts = column.dropna().str.strip().drop_duplicates()
        for mark, name_of_mark in _MARKS.items():
            has_mark = texts.str.contains(mark, regex=False)
            all_may_be_whole = texts.str.fullmatch(_WHOLE_NUMBER % mark).all()
            if all_may_be_whole and has_mark.any() and not has_mark.all():
                row = has_mark.idxmax()
                raise ValueError(
                    f"column {header.names[place]!r} has {texts[row]!r} in row {row}, where the "
                    f"{name_of_mark} may mark thousands or decimals; save it with no thousands "
                    "marks, or with commas between cells"
                )


def _may_have_thousands(features: pd.DataFrame) -> list[int]:
    """Pick columns by their values, which spares most of them a second reading as text."""
    # Misread thousands are 0 or from 1 to 1,000, have three decimals at most, and some are whole.
    sizes = features.select_dtypes("float").abs()
    is_in_range = (sizes == 0) | ((sizes >= 1) & (sizes < 1000)) | sizes.isna()
    sizes = sizes.loc[:, is_in_range.all()]
    has_whole_numbers = (sizes % 1 == 0).any()
    has_three_decimals = ((sizes.round(3) == sizes) | sizes.isna()).all()
    suspects = list(sizes.columns[has_whole_numbers & has_three_decimals])

    # A column with the other mark than the file's is still text.
    first_rows = _text_columns(features)[:_SAMPLED_ROWS].astype(str)
    for place, cells in first_rows.items():
        if cells.str.match(r"[-+]?\d").any():
            suspects.append(place)
    return suspects


def _refuse_data_as_header(header: Header, table: pd.DataFrame, target_place: int) -> None:
    """In a file with no header, the target may match a cell of the data."""
    names = pd.Series(header.names)
    names_as_numbers = pd.to_numeric(names, errors="coerce")
    if _count_up(names_as_numbers[names != ""]):
        return  # pandas writes such a header for columns that have no names.

    target_name = names[target_place]
    classes = table[target_place]
    namesakes = [text for text in classes.dropna().unique() if tidy(text) == target_name]
    has_target_name = classes.isin(namesakes)
    if has_target_name.any():
        row = has_target_name.idxmax()
        if all(map(_repeats_name, table.loc[row], names)):
            raise ValueError(f"row {row} repeats the header")

    target_fits = has_target_name.any() or pd.notna(names_as_numbers[target_place])
    if target_fits and _names_fit_features(names, table, target_place):
        raise ValueError(
            f"the target {target_name!r} is in row {header.row_number}, which looks like "
            "data; add a header of names, or pass a data frame"
        )


def _count_up(numbers: pd.Series) -> bool:
    """Whether they are 0, 1, 2 and so on, or 1, 2, 3 and so on."""
    steps = numbers.diff()[1:]
    return bool(numbers.iloc[0] in (0, 1) and (steps == 1).all())


def _repeats_name(cell: Any, name: str) -> bool:
    return not name or tidy(cell) == name


def _names_fit_features(names: pd.Series, table: pd.DataFrame, target_place: int) -> bool:
    """Whether a number stands above each column of numbers, or else above each a text of it."""
    numeric_places = table.select_dtypes("number").dropna(axis=1, how="all").columns
    if len(numeric_places) > 0:
        names_as_numbers = pd.to_numeric(names, errors="coerce")
        return bool(names_as_numbers[numeric_places].notna().all())
    feature_places = table.columns.drop(target_place)
    return all((table[place] == names[place]).any() for place in feature_places)
