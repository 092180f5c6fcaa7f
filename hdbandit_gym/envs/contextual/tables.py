"""From a labelled table to features in [0, 1] and numbered classes."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdbandit_gym.envs.contextual.columns import (
    answers_of,
    classes_of,
    feature_of,
    find_column,
    refuse_telling_counter,
    without_row_numbers,
)
from hdbandit_gym.envs.contextual.files import read_table
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.datasets import bundled
from hdbandit_gym.support.arrays import Floats, Ints

_FROM_RIVER = {"segments": "ImageSegments", "phishing": "Phishing"}
DATASETS = "digits", "breast_cancer", "wine", "iris", *_FROM_RIVER
_ROUNDING = 1e-14


def labelled_table(
    dataset: str | None, data: Any, target: Any
) -> tuple[Floats, Ints, tuple[str, ...], tuple[Any, ...]]:
    """The features, each row's class, and the names of both."""
    if data is None:
        data = _dataset(
            checks.choice("dataset", "digits" if dataset is None else dataset, DATASETS)
        )
    elif dataset is not None:
        raise ValueError(f"dataset={checks.brief(dataset)} conflicts with data; give one of them")
    table, answers = _pair(data, target) if isinstance(data, tuple | list) else _split(data, target)
    table = without_row_numbers(table)
    if not table.size:
        raise ValueError(f"data must have rows and features, got shape {table.shape}")
    checks.size("data", table.size, "keep fewer rows or columns")
    answers = answers_of(answers)
    numeric, categorical = _by_kind(table)
    labels, classes = classes_of(answers)
    refuse_telling_counter(numeric, labels)
    features, names = _coded(numeric, categorical)
    return _scaled(features), labels, names, classes


def _by_kind(table: pd.DataFrame) -> tuple[pd.DataFrame, list[pd.Series]]:
    """The columns of numbers, and those of categories."""
    names = table.columns
    table = table.set_axis(range(len(names)), axis=1)  # Names may repeat.
    numbers = table.select_dtypes(["integer", "floating"], exclude="timedelta")
    # Most columns are finite numbers as they are, and need no look of their own.
    is_clean = np.isfinite(numbers.to_numpy(float, na_value=np.nan)).all(axis=0)
    categorical = {}
    for i in table.columns.difference(numbers.columns[is_clean]):
        column = feature_of(table[i].rename(names[i]))
        if column.dtype == "category":
            categorical[i] = column
        else:
            table[i] = column.to_numpy()
    numeric = table.drop(columns=list(categorical))
    return numeric.set_axis(names[numeric.columns], axis=1), list(categorical.values())


def _coded(numeric: pd.DataFrame, categorical: list[pd.Series]) -> tuple[Floats, tuple[str, ...]]:
    """The columns of numbers, and after them those of categories, one-hot. With their names."""
    names = [str(name) for name in numeric.columns]
    names += [f"{each.name}={value}" for each in categorical for value in each.cat.categories]
    rows = len(numeric)
    checks.size("data, coded one-hot,", rows * len(names), "keep fewer rows or text columns")

    features = np.zeros((rows, len(names)))
    features[:, : numeric.shape[1]] = numeric.to_numpy(float)
    first = numeric.shape[1]
    for column in categorical:
        features[np.arange(rows), first + column.cat.codes.to_numpy(int)] = 1.0
        first += len(column.cat.categories)
    return features, tuple(names)


def _scaled(features: Floats) -> Floats:
    """Each column from 0 to 1, in place. One that differs only by rounding is constant."""
    features /= 2  # Halves cannot overflow when subtracted.
    lowest, highest = features.min(axis=0), features.max(axis=0)
    varies = highest - lowest > _ROUNDING * np.abs(highest)
    features -= lowest
    features /= np.where(varies, highest - lowest, np.inf)
    return features


def _dataset(name: str) -> tuple[Any, Any]:
    if name not in _FROM_RIVER:
        return bundled(name, "sklearn")
    examples = getattr(checks.extra("river.datasets", "peers"), _FROM_RIVER[name])()
    rows, labels = zip(*examples, strict=True)
    return pd.DataFrame(rows), labels


def _pair(data: Any, target: Any) -> tuple[pd.DataFrame, pd.Series]:
    if target is not None:
        raise ValueError(f"target={checks.brief(target)} names a column, and data is no data frame")
    shapes = [getattr(each, "shape", None) or np.shape(np.array(each, object)) for each in data]
    if (
        len(shapes) != 2
        or len(shapes[0]) != 2
        or 0 in shapes[0]
        or shapes[1] not in (shapes[0][:1], (shapes[0][0], 1))
    ):
        raise ValueError(
            f"data must be (X, y) of shapes (n, d) and (n,), got shapes {checks.brief(shapes)}"
        )
    checks.size("data", np.prod(shapes[0], dtype=float), "keep fewer rows or columns")
    checks.same_row_order(X=data[0], y=data[1])
    features, answers = (each.toarray() if hasattr(each, "toarray") else each for each in data)
    return pd.DataFrame(features), pd.DataFrame(answers).iloc[:, 0].rename("y")


def _split(data: Any, target: Any) -> tuple[pd.DataFrame, pd.Series]:
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise ValueError(f"data must be (X, y), a data frame or a path, got {checks.brief(data)}")
    if target is None:
        raise ValueError("target must name the column of data that holds the classes, got None")
    table = data if isinstance(data, pd.DataFrame) else read_table(Path(data).expanduser(), target)
    place = find_column(target, table.columns)
    return table.iloc[:, np.arange(table.shape[1]) != place], table.iloc[:, place]
