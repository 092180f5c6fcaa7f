"""Divide a table into rows to train on and rows to test on, alike for every seed."""

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.kernels.streams import Tag, generator
from hdbandit_gym.support.arrays import Floats, Ints
from hdbandit_gym.support.labels import label_by_first_appearance

SPLITS = ("all", "train", "test")

_TEST_SHARE = 0.3
_SEED = 0  # It is fixed, so that no run tests on rows that another has trained on.
_MOST_COPIES = 10
"""With more copies of each row than this, the features are few and discrete, and rows recur by
nature. A policy could not be tested on contexts that it has never been allowed to see."""


def rows_of_split(split: str, features: Floats, labels: Ints) -> Ints:
    """Return the indices of the rows in one part of a table.

    Each part has its share of every class, and the copies of a row stay in one part.

    Parameters
    ----------
    split : {"train", "test"}
        The part.
    features : ndarray of shape (rows, d)
        The whole table.
    labels : ndarray of shape (rows,)
        The number of each row's class.

    Raises
    ------
    ValueError
        If the part would be empty.
    """
    group_of_row = _groups_of_copies(features)
    _, first_rows = np.unique(group_of_row, return_index=True)
    is_test_group = _stratified_sample(labels[first_rows])
    is_test_row = is_test_group[group_of_row]

    rows = np.flatnonzero(is_test_row if split == "test" else ~is_test_row)
    if len(rows) == 0:
        raise ValueError(f"split={split!r} is empty, as the table has too few different rows")
    return rows


def _groups_of_copies(features: Floats) -> Ints:
    """Number the rows from 0, so that those which must stay together have the same number."""
    group_of_row = label_by_first_appearance(features)
    n_groups = group_of_row.max() + 1
    if len(features) > _MOST_COPIES * n_groups:
        return np.arange(len(features))
    return group_of_row


def _stratified_sample(labels: Ints) -> NDArray[np.bool_]:
    """Mark `_TEST_SHARE` of each class."""
    # Line all up by class, at random within each, and take from the line at even steps.
    tie_breakers = generator(_SEED, Tag.INSTANCE).random(len(labels))
    line = np.lexsort((tie_breakers, labels))
    places = line.argsort()
    taken_before = np.floor(places * _TEST_SHARE)
    taken_after = np.floor((places + 1) * _TEST_SHARE)
    is_taken: NDArray[np.bool_] = taken_after > taken_before
    return is_taken
