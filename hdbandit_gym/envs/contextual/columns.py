"""What each column of a table is: numbers, categories, classes, or nothing to learn from.

A column that is in doubt is refused with its cause, as a wrong guess would go unnoticed. These
rules hold for data frames and files alike. `csv_checks.py` adds those for CSV files alone.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Ints

_MAX_CATEGORIES = 1_000
_FEW = 20
"""So few rows or different values say too little to take a column for names or measurements."""
_MOST_CATEGORIES_PER_ROW = 0.9
"""A feature with more different texts than this share of its rows holds names or dates."""
_LEAST_ROWS_PER_CLASS = 3
"""A target with fewer rows to a class than this, on average, holds measurements."""
_LEAST_SHARE_OF_NUMBERS = 0.5
"""A column of text is meant as numbers if this share of its different values look like one."""
_LEAST_SHARE_OF_A_MARK = 0.05
"""In a data frame, a mark such as "None" is a class only if it has this share of the rows."""
_FOOTER_ROWS = 5
"""Rows that sum up a table are looked for among this many last ones."""

_LIKE_A_NUMBER = r"[-+−($€£\s]*[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[-%)$€£\s]*"
"""A number as people write it, such as "1,040", "12%" or "($5)"."""
_WRITTEN_INDEX = re.compile(
    r"|Unnamed: \d+([._]\w+)?|index|level_\d+|__index_level_\d+__|\.\.\.1|rownames"
)
"""What pandas, Arrow and R call an index that has become a column. The first case is no name."""
_IDENTIFIER = re.compile(
    r"(?i:(.*[\s_.-])?(id|idx|index|row|nr|no)\.?|row[\s_.-]?(id|num|number)|#)|.*[a-z]I[dD]"
)
"""What people call a row's number, such as "id", "Case no.", "rownum", "#" or "patientID"."""
_TOTAL = re.compile(r"(?i)(?:(?P<group>.+) )?(?P<sub>sub-?)?totals?:?")
"""The label of a row of totals, such as "Total", "Oslo total" or "Subtotal:"."""
_SUMMARY = re.compile(r"(?i)(sum(me|a)?|gesamt\w*|mean|average|median|min|max|count):?")
"""Unlike a total, such a word is taken for a summary only in the last rows."""
_MISSING_CLASS = re.compile(
    r"(?i:n[/.]a\.?|<na>|-?nan|null|missing|undefined|\(blank\)|#.+[!?]|#n/a|\\n|[?.])"
    r"|NA|na|NaT|None|NONE"
)
"""A class may be called "none" or "Na", but "None" is what Python writes for a missing one."""

_MISSING_ADVICE = "a value is missing; fill it in, or drop the row"
_TOTALS_ADVICE = "it looks like a row of totals; drop it, or pass a data frame with categories"


def tidy(text: object) -> str:
    """Return a text without surrounding spaces, and with each accent in its one usual form.

    Parameters
    ----------
    text : object
        A name or a cell. Anything but a string is turned into one.
    """
    return unicodedata.normalize("NFC", str(text)).strip()


def matching_places(target: object, names: Iterable[object]) -> list[int]:
    """Return the places of the names that match. Case counts only where it tells them apart.

    Parameters
    ----------
    target : object
        The name to look for.
    names : iterable
        The names of the columns.
    """
    wanted = tidy(target)
    texts = [tidy(name) for name in names]
    exact = [place for place, text in enumerate(texts) if text == wanted]
    if exact:
        return exact
    return [place for place, text in enumerate(texts) if text.casefold() == wanted.casefold()]


def find_column(target: object, names: Iterable[object]) -> int:
    """Return the place of the one column that the target names.

    Parameters
    ----------
    target : object
        The name to look for.
    names : iterable
        The names of the columns.

    Raises
    ------
    ValueError
        If no column has that name, or several do.
    """
    texts = [tidy(name) for name in names]
    places = matching_places(target, texts)
    if not places:
        checks.choice("target", tidy(target), texts)  # It raises, and suggests the nearest name.
    if len(places) > 1:
        raise ValueError(f"target must name one column, and {len(places)} are named {target!r}")
    return places[0]


def without_row_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out the columns that only number the rows, which in sorted data give the class away.

    Parameters
    ----------
    table : DataFrame
        The features.
    """
    kept = np.ones(table.shape[1], bool)
    for place, name in enumerate(map(tidy, table.columns)):
        if _WRITTEN_INDEX.fullmatch(name) or _IDENTIFIER.fullmatch(name):
            kept[place] = not _holds_row_numbers(table.iloc[:, place], name)
    return table if kept.all() else table.loc[:, kept]


def refuse_row_counter(numeric: pd.DataFrame, labels: Ints) -> None:
    """Refuse a named column that counts the rows, where those are sorted by their class.

    Parameters
    ----------
    numeric : DataFrame
        The features that are numbers.
    labels : ndarray of shape (rows,)
        The number of each row's class.
    """
    changes_of_class = np.count_nonzero(np.diff(labels))
    is_sorted = changes_of_class == labels.max()
    if not is_sorted or len(labels) <= _FEW or numeric.shape[1] <= 1:
        return
    values = numeric.to_numpy(float)
    starts_like_a_count = np.isin(values[0], (0, 1))
    rises_by_one = (np.diff(values, axis=0) == 1).all(axis=0)
    for name in numeric.columns[starts_like_a_count & rises_by_one]:
        if isinstance(name, str):
            raise ValueError(
                f"column {name!r} counts the rows, which are sorted by class, so it gives the "
                "class away; drop it, or shuffle the rows if it is a real feature"
            )


def checked_feature(column: pd.Series) -> pd.Series:
    """Return a feature as finite numbers or as categories. Anything between the two is refused.

    Parameters
    ----------
    column : Series
        The feature as it was given. Messages quote its name and its index.
    """
    if column.dtype.kind in "iuf":  # integers, unsigned or not, and floats
        _refuse_missing(column)
        return column
    if column.dtype.kind == "b" or column.dtype == "category":
        _refuse_missing(column)
        return _as_categories(column)

    text = _as_tidy_text(column)
    share_of_numbers = text.cat.categories.str.fullmatch(_LIKE_A_NUMBER).mean()
    if share_of_numbers < _LEAST_SHARE_OF_NUMBERS:
        categories = _as_categories(text)
        _refuse_totals(categories)
        return categories

    distinct_values = pd.to_numeric(text.cat.categories, errors="coerce").to_numpy(float)
    values = distinct_values[text.cat.codes]
    advice = (
        "among numbers, write it as one such as -1234.5, or drop the row if it is missing. "
        "For categories, pass a data frame with that dtype"
    )
    refuse_cells(column, ~np.isfinite(values), advice)
    return pd.Series(values, column.index, name=column.name)


def checked_target(column: pd.Series) -> pd.Series:
    """Return the column of classes, once it is sure that none is missing or a total.

    Parameters
    ----------
    column : Series
        The target as it was given. Numbers and truth values stay, and all else becomes categories.
    """
    if column.dtype.kind in "iufb" or column.dtype == "category":
        _refuse_missing(column)
        return column
    text = _as_tidy_text(column)
    counts = text.value_counts()
    _refuse_rare_marks(text, counts)
    _refuse_totals(text)
    _refuse_footer_classes(text, counts)
    return text


def numbered_classes(target: pd.Series) -> tuple[Ints, tuple[Any, ...]]:
    """Number the classes in sorted order, and refuse a target that holds measurements.

    Parameters
    ----------
    target : Series
        What `checked_target` has returned.

    Returns
    -------
    labels : ndarray of shape (rows,)
        The arm of each row.
    classes : tuple
        The class of each arm.
    """
    labels, classes = pd.factorize(target, sort=True)
    has_fractions = target.dtype.kind == "f" and (target % 1).any()
    hardly_recur = len(classes) > len(target) / _LEAST_ROWS_PER_CLASS
    are_measurements = len(classes) > _FEW and (has_fractions or hardly_recur)
    if are_measurements or not 2 <= len(classes) <= _MAX_CATEGORIES:
        raise ValueError(
            f"the target {target.name!r} must hold from 2 to {_MAX_CATEGORIES:,} classes that "
            f"recur, and not measurements; it has {len(classes):,} different values in "
            f"{len(target):,} rows, such as {checks.brief(classes.tolist()[0])}"
        )
    return labels.astype(np.int64), tuple(classes.tolist())


def marks_missing(texts: pd.Series) -> pd.Series:
    """Say of each text whether it stands for a missing class, as "n/a" does.

    Parameters
    ----------
    texts : Series
        The different texts of a target.
    """
    texts = texts.str.strip()
    has_plus = texts.isin(["+"]).any()  # Beside "+", a dash is a class.
    is_dash = texts.str.fullmatch("-+") & (not has_plus)
    is_mark = np.array([bool(_MISSING_CLASS.fullmatch(text)) for text in texts], bool)
    return is_dash | is_mark


def refuse_cells(column: pd.Series, is_wrong: Any, advice: str) -> None:
    """Raise a `ValueError` that names the first wrong cell, if there is one.

    Parameters
    ----------
    column : Series
        The cells. The message quotes its name, and the row as its index has it.
    is_wrong : array_like of bool
        One entry for each cell.
    advice : str
        What is wrong with such a cell, and what the user can do.
    """
    is_wrong = np.asarray(is_wrong, bool)
    if not is_wrong.any():
        return
    first = is_wrong.argmax()
    cell = column.iloc[first : first + 1].tolist()[0]  # `tolist` gives a plain Python value.
    raise ValueError(
        f"column {column.name!r} has {checks.brief(cell)} in row {column.index[first]}: {advice}"
    )


def _holds_row_numbers(column: pd.Series, name: str) -> bool:
    """Whether a column that has the name of an index or an identifier is one."""
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.dtype.kind not in "iuf":
        return False
    is_whole = (numbers % 1 == 0).fillna(False)
    if not is_whole.all():
        return False
    # The index of tables that were joined repeats. A column named "index" may be a measure.
    may_repeat = _WRITTEN_INDEX.fullmatch(name) and name != "index"
    return bool(numbers.is_unique or may_repeat)


def _refuse_missing(column: pd.Series) -> None:
    refuse_cells(column, column.isna(), _MISSING_ADVICE)
    if column.dtype.kind == "f":
        refuse_cells(column, np.isinf(column), "it must be finite")


def _refuse_rare_marks(text: pd.Series, counts: pd.Series) -> None:
    """Refuse a class such as "None", unless it is so common that it must be meant."""
    classes = pd.Series(counts.index.astype(str))
    least_rows = max(_LEAST_SHARE_OF_A_MARK * len(text), 2)
    is_rare = counts.to_numpy() < least_rows
    is_never_meant = classes.isin(["nan", "<NA>"])  # `astype(str)` makes these of missing values.
    missing = classes[marks_missing(classes) & (is_rare | is_never_meant)]
    advice = "a class is missing; drop the row, or make it a category"
    refuse_cells(text, text.isin(missing), advice)


def _refuse_totals(column: pd.Series) -> None:
    """Refuse a row that sums others up, as its label in this text would become a category."""
    counts = column.value_counts()
    footer = set(column[-_FOOTER_ROWS:]) if len(column) > _FOOTER_ROWS else set()
    for label, count in counts.items():
        total = _TOTAL.fullmatch(label)
        is_subtotal = total and total["sub"]
        # "Oslo total" sums up the rows of Oslo, and "knee total" is an operation.
        is_total = total and total["group"] in (None, "Grand", "grand", *counts.index)
        is_summary = label in footer and _SUMMARY.fullmatch(label)
        if is_subtotal or (count == 1 and (is_total or is_summary)):
            refuse_cells(column, column == label, _TOTALS_ADVICE)


def _refuse_footer_classes(text: pd.Series, counts: pd.Series) -> None:
    """Refuse totals in any language: they come last, and each has a class of its own."""
    is_alone = text.isin(counts.index[counts == 1]).to_numpy()
    n_alone = is_alone.sum()
    if len(text) <= _FEW or not 0 < n_alone <= _FOOTER_ROWS:
        return
    if is_alone[-n_alone:].all():
        refuse_cells(text, is_alone, f"no other row has that class, so {_TOTALS_ADVICE}")


def _as_tidy_text(column: pd.Series) -> pd.Series:
    """Return the cells as `tidy` would, as categories in sorted order."""
    _refuse_missing(column)
    # Each different text is tidied only once. Some may then turn out to be the same.
    raw_codes, raw_texts = pd.factorize(column.astype(str))
    tidy_codes, tidy_texts = pd.factorize(raw_texts.str.normalize("NFC").str.strip(), sort=True)
    cells = pd.Categorical.from_codes(tidy_codes[raw_codes], tidy_texts)
    text = pd.Series(cells, column.index, name=column.name)
    refuse_cells(text, text == "", _MISSING_ADVICE)
    return text


def _as_categories(column: pd.Series) -> pd.Series:
    """Return a column with just the categories that occur, and refuse one of names or dates."""
    column = column.astype("category")
    count = column.nunique()
    hardly_recur = count > _FEW and count > _MOST_CATEGORIES_PER_ROW * len(column)
    if count > _MAX_CATEGORIES or hardly_recur:
        raise ValueError(
            f"column {column.name!r} has {count:,} different texts in {len(column):,} rows, such "
            f"as {checks.brief(column.iloc[0])}. Categories must recur, and number at most "
            f"{_MAX_CATEGORIES:,}; drop the column, or turn it into numbers"
        )
    if count == len(column.cat.categories):
        return column
    return column.cat.remove_unused_categories()
