"""What each column of a table is: numbers, categories, classes, or nothing to learn from."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Ints

MAX_CATEGORIES = 1_000
FEW = 20
"""With no more different values than this, a column is never taken for names or measurements."""

_LIKE_A_NUMBER = r"[-+−($€£\s]*[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?[-%)$€£\s]*"
_WRITTEN_INDEX = re.compile(
    r"|Unnamed: \d+([._]\w+)?|index|level_\d+|__index_level_\d+__|\.\.\.1|rownames"
)
"""What pandas, Arrow and R call an index that has become a column."""
_IDENTIFIER = re.compile(
    r"(?i:(.*[\s_.-])?(id|idx|index|row|nr|no)\.?|row[\s_.-]?(id|num|number)|#)|.*[a-z]I[dD]"
)
_TOTAL = re.compile(r"(?i)(?:(.+) )?(sub-?)?totals?:?")
_SUMMARY = re.compile(r"(?i)(sum(me|a)?|gesamt\w*|mean|average|median|min|max|count):?")
"""Unlike a total, such a word is taken for a summary only in the last rows."""
_FOOTER_ROWS = 5
_NO_TOTALS = "it looks like a row of totals; drop it, or pass a data frame with categories"
_MISSING_CLASS = re.compile(
    r"(?i:n[/.]a\.?|<na>|-?nan|null|missing|undefined|\(blank\)|#.+[!?]|#n/a|\\n|[?.])"
    r"|NA|na|NaT|None|NONE"
)
"""A class may be called "none" or "Na", but "None" is what Python writes for a missing one."""
_RARE = 0.05
"""In a data frame, such a mark is a class only if it has this share of the rows or more."""


def tidy(text: object) -> str:
    """Without surrounding spaces, and with each accent in its one usual form."""
    return unicodedata.normalize("NFC", str(text)).strip()


def matching(target: object, names: Iterable[object]) -> list[int]:
    """The places of the target among some names. Case counts only where it tells them apart."""
    wanted, texts = tidy(target), [tidy(name) for name in names]
    exact = [i for i, text in enumerate(texts) if text == wanted]
    return exact or [i for i, text in enumerate(texts) if text.casefold() == wanted.casefold()]


def find_column(target: object, names: Iterable[object]) -> int:
    """The place of the one column that the target names."""
    texts = [tidy(name) for name in names]
    places = matching(target, texts)
    if not places:
        checks.choice("target", tidy(target), texts)
    if len(places) > 1:
        raise ValueError(f"target must name one column, and {len(places)} are named {target!r}")
    return places[0]


def without_row_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Without columns that only number the rows, which in sorted data give the class away."""
    kept = np.ones(table.shape[1], bool)
    for i, name in enumerate(map(tidy, table.columns)):
        if _WRITTEN_INDEX.fullmatch(name) or _IDENTIFIER.fullmatch(name):
            kept[i] = not _numbers_rows(table.iloc[:, i], name)
    return table if kept.all() else table.loc[:, kept]


def _numbers_rows(column: pd.Series, name: str) -> bool:
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.dtype.kind not in "iuf" or not (numbers % 1 == 0).fillna(False).all():
        return False
    # The index of tables that were joined repeats. A column named "index" may be a measure.
    return bool(numbers.is_unique or (_WRITTEN_INDEX.fullmatch(name) and name != "index"))


def refuse_telling_counter(numeric: pd.DataFrame, labels: Ints) -> None:
    """Refuse a named column that counts the rows, where those are sorted by their class."""
    is_sorted = np.count_nonzero(np.diff(labels)) == labels.max()
    if not (is_sorted and len(labels) > FEW and numeric.shape[1] > 1):
        return
    values = numeric.to_numpy(float)
    counts_rows = np.isin(values[0], (0, 1)) & (np.diff(values, axis=0) == 1).all(axis=0)
    for name in numeric.columns[counts_rows]:
        if isinstance(name, str):
            raise ValueError(
                f"column {name!r} counts the rows, which are sorted by class, so it gives the "
                "class away; drop it, or shuffle the rows if it is a real feature"
            )


def refuse_totals(column: pd.Series) -> None:
    """Refuse a row that sums others up, as its label in this text would become a category."""
    counts = column.value_counts()
    last = set(column[-_FOOTER_ROWS:])
    for label, count in counts.items():
        total = _TOTAL.fullmatch(label)
        # "Oslo total" sums up the rows of Oslo, and "knee total" is an operation.
        is_total = total and (total[1] is None or total[1] in (*counts.index, "Grand", "grand"))
        is_summary = label in last and _SUMMARY.fullmatch(label) and len(column) > _FOOTER_ROWS
        if (count == 1 and (is_total or is_summary)) or (total and total[2]):
            refuse(column, column == label, _NO_TOTALS)


def marks_missing(texts: pd.Series) -> pd.Series:
    """Which of a target's different texts stand for a missing class."""
    texts = texts.str.strip()
    is_dash = texts.str.fullmatch("-+") & (not texts.isin(["+"]).any())
    return is_dash | np.array([bool(_MISSING_CLASS.fullmatch(text)) for text in texts], bool)


def feature_of(column: pd.Series) -> pd.Series:
    """Finite numbers or categories. Anything between the two is refused."""
    if column.dtype.kind in "iuf":
        _refuse_missing(column)
        return column
    if column.dtype.kind == "b" or column.dtype == "category":
        _refuse_missing(column)
        return _categories(column)
    text = _as_text(column)
    if text.cat.categories.str.fullmatch(_LIKE_A_NUMBER).mean() < 0.5:
        categories = _categories(text)
        refuse_totals(categories)
        return categories
    values = pd.to_numeric(text.cat.categories, errors="coerce").to_numpy(float)[text.cat.codes]
    rule = (
        "among numbers, write it as one such as -1234.5, or drop the row if it is missing. "
        "For categories, pass a data frame with that dtype"
    )
    refuse(column, ~np.isfinite(values), rule)
    return pd.Series(values, column.index, name=column.name)


def answers_of(column: pd.Series) -> pd.Series:
    """The target, with none missing. Numbers and truth values stay, and all else is categories."""
    if column.dtype.kind in "iufb" or column.dtype == "category":
        _refuse_missing(column)
        return column
    text = _as_text(column)
    counts = text.value_counts()
    labels = pd.Series(counts.index.astype(str))
    is_rare = (counts.to_numpy() < max(_RARE * len(text), 2)) | labels.isin(["nan", "<NA>"])
    absent = labels[marks_missing(labels) & is_rare]
    refuse(text, text.isin(absent), "a class is missing; drop the row, or make it a category")
    refuse_totals(text)

    # In any language, rows of totals come last, and each has a class of its own.
    is_alone = text.isin(counts.index[counts == 1]).to_numpy()
    if len(text) > FEW and 0 < is_alone.sum() <= _FOOTER_ROWS and is_alone[-is_alone.sum() :].all():
        refuse(text, is_alone, f"no other row has that class, so {_NO_TOTALS}")
    return text


def classes_of(answers: pd.Series) -> tuple[Ints, tuple[Any, ...]]:
    """Each row's arm, and each arm's class."""
    labels, classes = pd.factorize(answers, sort=True)
    measured = answers.dtype.kind == "f" and (answers % 1).any()
    crowded = len(classes) > FEW and (measured or len(classes) > len(answers) / 3)
    if crowded or not 2 <= len(classes) <= MAX_CATEGORIES:
        raise ValueError(
            f"the target {answers.name!r} must hold from 2 to {MAX_CATEGORIES:,} classes that "
            f"recur, and not measurements; it has {len(classes):,} different values in "
            f"{len(answers):,} rows, such as {checks.brief(classes.tolist()[0])}"
        )
    return labels.astype(np.int64), tuple(classes.tolist())


def refuse(column: pd.Series, wrong: Any, rule: str) -> None:
    """Name the first cell that is `wrong`, if any is, and the rule that it breaks."""
    if (wrong := np.asarray(wrong, bool)).any():
        i = wrong.argmax()
        found = checks.brief(column.iloc[i : i + 1].tolist()[0])
        raise ValueError(f"column {column.name!r} has {found} in row {column.index[i]}: {rule}")


def _refuse_missing(column: pd.Series) -> None:
    refuse(column, column.isna(), "a value is missing; fill it in, or drop the row")
    if column.dtype.kind == "f":
        refuse(column, np.isinf(column), "it must be finite")


def _as_text(column: pd.Series) -> pd.Series:
    """Tidy text, as categories in sorted order. Each different text is looked at only once."""
    _refuse_missing(column)
    codes, texts = pd.factorize(column.astype(str))
    merged, tidied = pd.factorize(texts.str.normalize("NFC").str.strip(), sort=True)
    cells = pd.Categorical.from_codes(merged[codes], tidied)
    text = pd.Series(cells, column.index, name=column.name)
    refuse(text, text == "", "a value is missing; fill it in, or drop the row")
    return text


def _categories(column: pd.Series) -> pd.Series:
    column = column.astype("category")
    count = column.nunique()
    if count > MAX_CATEGORIES or (count > FEW and count > 0.9 * len(column)):
        raise ValueError(
            f"column {column.name!r} has {count:,} different texts in {len(column):,} rows, such "
            f"as {checks.brief(column.iloc[0])}. Categories must recur, and number at most "
            f"{MAX_CATEGORIES:,}; drop the column, or turn it into numbers"
        )
    return column if count == len(column.cat.categories) else column.cat.remove_unused_categories()
