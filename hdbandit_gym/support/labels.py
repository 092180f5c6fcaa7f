"""One way to number the parts of a partition, so that equal partitions have equal labels."""

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.support.arrays import Ints


def label_by_first_appearance(keys: ArrayLike) -> Ints:
    """Number equal entries or rows alike, from 0 in order of appearance."""
    _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse.ravel()]
