"""Part a table into rows to train on and rows to test on, alike for every seed."""

import numpy as np

from hdbandit_gym.kernels.streams import Tag, generator
from hdbandit_gym.support.arrays import Floats, Ints
from hdbandit_gym.support.labels import label_by_first_appearance

SPLITS = ("all", "train", "test")
TEST_SHARE = 0.3
MOST_COPIES = 10
"""With more copies of each row than this, the features are few and discrete, and rows recur by
nature. A policy could not be tested on contexts that it has never been allowed to see."""


def rows_of_split(split: str, features: Floats, labels: Ints) -> Ints:
    """The rows of "train" or "test". Each has its share of every class. Copies stay together."""
    groups = label_by_first_appearance(features)
    if len(groups) > MOST_COPIES * (groups.max() + 1):
        groups = np.arange(len(labels))
    first_rows = np.unique(groups, return_index=True)[1]

    # Line the groups up by class, at random within each, and deal them out at even steps.
    lots = generator(0, Tag.INSTANCE).random(len(first_rows))
    places = np.lexsort((lots, labels[first_rows])).argsort()
    is_tested = np.floor((places + 1) * TEST_SHARE) > np.floor(places * TEST_SHARE)

    rows = np.flatnonzero(is_tested[groups] == (split == "test"))
    if not len(rows):
        raise ValueError(f"split={split!r} is empty, as the table has too few different rows")
    return rows
