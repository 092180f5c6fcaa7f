"""95% intervals over seeds, for any smooth function of means: the jackknife, with Student's t.

For a mean or a paired difference, that is the usual t-interval.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from hdbandit_gym.support.arrays import Floats

LARGEST_RATIO = 1e4
"""Either way. Otherwise one regret of zero would decide a geometric mean."""


class Estimate(NamedTuple):
    value: Any = math.nan
    low: Any = math.nan
    high: Any = math.nan

    @classmethod
    def of(cls, replicates: Floats, seeds: int | None = None) -> "Estimate":
        """From a function of `means`. `seeds` is the least number behind any of them."""
        value, without = replicates[0], replicates[1:]
        if (count := len(without)) < 2:
            return cls(value, value * math.nan, value * math.nan)
        margin = stdtrit((seeds or count) - 1, 0.975) * math.sqrt(count - 1) * without.std(axis=0)
        # Over many tasks the errors average out, and the bias of a ratio or a logarithm does not.
        unbiased = value - (count - 1) * (without - value).mean(axis=0)
        low, high = np.minimum(value, unbiased), np.maximum(value, unbiased)
        return cls(value, low - margin, high + margin)

    def exp(self) -> "Estimate":
        with np.errstate(over="ignore"):
            return Estimate(*np.exp(self))

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@np.errstate(invalid="ignore", divide="ignore")
def means(values: ArrayLike) -> Floats:
    """The mean over seeds, which lie along the first axis, and then that without each of them.

    NaN is a seed that was not played. Whatever is computed from several is paired by seed.
    """
    played, filled = np.isfinite(values), np.where(np.isfinite(values), values, 0)
    total, count = filled.sum(axis=0, keepdims=True), played.sum(axis=0, keepdims=True)
    return np.concatenate([total / count, (total - filled) / (count - played)])


def fewest_seeds(values: ArrayLike) -> int:
    return int(np.isfinite(values).sum(axis=0).min())


def mean_of(values: ArrayLike) -> Estimate:
    """Of the seeds that have a value."""
    return Estimate.of(means(np.asarray(values)[np.isfinite(values)]))


def log_ratio(top: Floats, bottom: Floats) -> Floats:
    floor = np.maximum(np.maximum(top, bottom) / LARGEST_RATIO, np.finfo(float).tiny)
    return np.log(np.maximum(top, floor) / np.maximum(bottom, floor))


def paired(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """As two columns, with a gap in both wherever either has one."""
    pairs = np.column_stack([top, bottom])
    return np.where(np.isfinite(pairs).all(axis=1, keepdims=True), pairs, np.nan)


def ratio_of(*pairs: Floats) -> Estimate:
    """The ratio of the means of a pair, or the geometric mean of those of several."""
    logs = np.mean([log_ratio(*means(pair).T) for pair in pairs], axis=0)
    return Estimate.of(logs, min(map(fewest_seeds, pairs))).exp()


def exponent_of(x: ArrayLike, values: Floats) -> Estimate:
    """The power of x that the means of the columns follow, by least squares on the logarithms."""
    if values.shape[1] < 2:
        return Estimate()
    heights, offsets = means(values), np.log(x) - np.log(x).mean()
    logs = np.log(np.where(heights > 0, heights, np.nan))
    return Estimate.of(logs @ offsets / (offsets @ offsets), fewest_seeds(values))
