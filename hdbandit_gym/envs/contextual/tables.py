"""From a labelled table to features in [0, 1] and numbered classes.

`files.py` reads a table from disk, and `columns.py` decides what each of its columns is.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_gym.envs.contextual.columns import (
    checked_feature,
    checked_target,
    find_column,
    numbered_classes,
    refuse_row_counter,
    without_row_numbers,
)
from hdbandit_gym.envs.contextual.files import read_table
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.datasets import bundled
from hdbandit_gym.support.arrays import Floats, Ints

_RIVER_CLASSES = {"segments": "ImageSegments", "phishing": "Phishing"}
_DATASETS = ("digits", "breast_cancer", "wine", "iris", *_RIVER_CLASSES)
_DEFAULT_DATASET = "digits"
_ROUNDING = 1e-14  # A column whose range is at most this share of its size is constant.


def labelled_table(
    dataset: str | None, data: Any, target: Any
) -> tuple[Floats, Ints, tuple[str, ...], tuple[Any, ...]]:
    """Load, check and code the table that the arguments of `ClassificationEnv` name.

    Parameters
    ----------
    dataset : str or None
        The name of a bundled table.
    data : (X, y), DataFrame, path or None
        A user's own table.
    target : str or None
        The column of a data frame or a file that holds the classes.

    Returns
    -------
    features : ndarray of shape (rows, d)
        The columns of numbers scaled to [0, 1], and then the categories coded one-hot.
    labels : ndarray of shape (rows,)
        The number of each row's class.
    columns : tuple of str
        The name of each feature.
    classes : tuple
        The class that each number stands for.
    """
    table, target_column = _load(dataset, data, target)
    table = without_row_numbers(table)
    if table.size == 0:
        raise ValueError(f"data must have rows and features, got shape {table.shape}")
    checks.size("data", table.size, "keep fewer rows or columns")

    target_column = checked_target(target_column)
    numeric, categorical = _numeric_and_categorical(table)
    labels, classes = numbered_classes(target_column)
    refuse_row_counter(numeric, labels)

    features, columns = _code_one_hot(numeric, categorical)
    _scale_to_unit_range(features)
    return features, labels, columns, classes


def _load(dataset: str | None, data: Any, target: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Return the columns of features, and that of the classes, as they are given."""
    if data is None:
        name = _DEFAULT_DATASET if dataset is None else dataset
        data = _bundled_pair(checks.choice("dataset", name, _DATASETS))
    elif dataset is not None:
        raise ValueError(f"dataset={checks.brief(dataset)} conflicts with data; give one of them")
    if isinstance(data, tuple | list):
        return _from_pair(data, target)
    return _from_frame_or_file(data, target)


def _bundled_pair(name: str) -> tuple[Any, Any]:
    """Return a bundled table as (X, y)."""
    if name not in _RIVER_CLASSES:
        return bundled(name, "sklearn")
    river_datasets = checks.extra("river.datasets", "peers")
    examples = getattr(river_datasets, _RIVER_CLASSES[name])()
    rows, labels = zip(*examples, strict=True)
    return pd.DataFrame(rows), labels


def _from_pair(data: Any, target: Any) -> tuple[pd.DataFrame, pd.Series]:
    if target is not None:
        raise ValueError(f"target={checks.brief(target)} names a column, and data is no data frame")
    shapes = [_shape_of(part) for part in data]
    if not _are_shapes_of_a_pair(shapes):
        raise ValueError(
            f"data must be (X, y) of shapes (n, d) and (n,), got shapes {checks.brief(shapes)}"
        )
    # The size is checked first, as a sparse matrix may be far larger once it is dense.
    checks.size("data", np.prod(shapes[0], dtype=float), "keep fewer rows or columns")
    x, y = data
    checks.same_row_order(X=x, y=y)
    table = pd.DataFrame(_dense(x))
    target_column = pd.DataFrame(_dense(y)).iloc[:, 0]
    return table, target_column.rename("y")


def _shape_of(part: Any) -> tuple[int, ...]:
    """Return the shape of an array, a data frame, a sparse matrix or even a ragged list."""
    return getattr(part, "shape", None) or np.shape(np.array(part, object))


def _are_shapes_of_a_pair(shapes: list[tuple[int, ...]]) -> bool:
    if len(shapes) != 2:
        return False
    x_shape, y_shape = shapes
    if len(x_shape) != 2 or 0 in x_shape:
        return False
    n_rows = x_shape[0]
    return y_shape in ((n_rows,), (n_rows, 1))


def _dense(part: Any) -> Any:
    return part.toarray() if hasattr(part, "toarray") else part


def _from_frame_or_file(data: Any, target: Any) -> tuple[pd.DataFrame, pd.Series]:
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise ValueError(f"data must be (X, y), a data frame or a path, got {checks.brief(data)}")
    if target is None:
        raise ValueError("target must name the column of data that holds the classes, got None")
    table = data if isinstance(data, pd.DataFrame) else read_table(Path(data).expanduser(), target)
    target_place = find_column(target, table.columns)
    is_feature = np.arange(table.shape[1]) != target_place
    return table.iloc[:, is_feature], table.iloc[:, target_place]


def _numeric_and_categorical(table: pd.DataFrame) -> tuple[pd.DataFrame, list[pd.Series]]:
    """Check every feature, and return the columns of numbers and those of categories."""
    names = table.columns
    table = table.set_axis(range(len(names)), axis=1)  # Names may repeat, and places cannot.

    # Most columns are finite numbers as they are, and need no look of their own.
    numbers = table.select_dtypes(["integer", "floating"], exclude="timedelta")
    is_finite = np.isfinite(numbers.to_numpy(float, na_value=np.nan)).all(axis=0)
    doubtful_places = table.columns.difference(numbers.columns[is_finite])

    categorical = {}
    for place in doubtful_places:
        column = checked_feature(table[place].rename(names[place]))
        if column.dtype == "category":
            categorical[place] = column
        else:
            table[place] = column.to_numpy()

    numeric = table.drop(columns=list(categorical))
    numeric = numeric.set_axis(names[numeric.columns], axis=1)
    return numeric, list(categorical.values())


def _code_one_hot(
    numeric: pd.DataFrame, categorical: list[pd.Series]
) -> tuple[Floats, tuple[str, ...]]:
    """Return a matrix of the numbers and then of the categories, and the names of its columns."""
    names = [str(name) for name in numeric.columns]
    for column in categorical:
        names += [f"{column.name}={category}" for category in column.cat.categories]
    n_rows, n_numeric = numeric.shape
    checks.size("data, coded one-hot,", n_rows * len(names), "keep fewer rows or text columns")

    features = np.zeros((n_rows, len(names)))
    features[:, :n_numeric] = numeric.to_numpy(float)
    first_place = n_numeric
    for column in categorical:
        hot_places = first_place + column.cat.codes.to_numpy(int)
        features[np.arange(n_rows), hot_places] = 1.0
        first_place += len(column.cat.categories)
    return features, tuple(names)


def _scale_to_unit_range(features: Floats) -> None:
    """Scale each column to run from 0 to 1, in place. One that is constant becomes 0."""
    features /= 2  # Halves cannot overflow when subtracted.
    lowest = features.min(axis=0)
    highest = features.max(axis=0)
    ranges = highest - lowest
    varies = ranges > _ROUNDING * np.abs(highest)
    features -= lowest
    features /= np.where(varies, ranges, np.inf)
