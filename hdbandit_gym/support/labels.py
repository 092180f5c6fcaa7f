"""One way to number the parts of a partition, so that equal partitions have equal labels."""

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.support.arrays import Ints


def label_by_first_appearance(keys: ArrayLike) -> Ints:
    """Number equal entries or rows alike, from 0 in order of appearance."""
    rows = np.asarray(keys)
    if (
        rows.ndim > 1
    ):  # As bytes, since `axis=0` takes seconds on long rows. Adding 0 makes −0 zero.
        rows = np.ascontiguousarray(rows + 0).view(f"V{(rows[0] + 0).nbytes}")
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse.ravel()]
