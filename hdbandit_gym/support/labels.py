"""One way to number the parts of a partition, so that equal partitions have equal labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdbandit_gym.support.arrays import Ints


def label_by_first_appearance(keys: ArrayLike) -> Ints:
    """Number equal entries or rows alike, from 0 in the order of their first appearance.

    Parameters
    ----------
    keys : array_like of shape (n,) or (n, d)
        An entry or a row for each item. Items with equal keys are in the same part.

    Returns
    -------
    ndarray of int, of shape (n,)
        The label of each item.

    Examples
    --------
    >>> print(label_by_first_appearance([7, 3, 7, 5]))
    [0 1 0 2]
    """
    keys = np.asarray(keys)
    if keys.ndim > 1:
        keys = _rows_as_bytes(keys)
    _, first_places, sorted_labels = np.unique(keys, return_index=True, return_inverse=True)
    # NumPy numbers the parts in sorted order. Each gets the rank of its first place instead.
    ranks = np.argsort(np.argsort(first_places))
    return ranks[sorted_labels.ravel()]


def _rows_as_bytes(rows: NDArray[Any]) -> NDArray[Any]:
    """Make one value of each row, since `np.unique(axis=0)` takes seconds on long rows."""
    rows = np.ascontiguousarray(rows + 0)  # Adding 0 turns −0, which has other bytes, into 0.
    return rows.view(f"V{rows[0].nbytes}")
