"""95% percentile bootstrap intervals over seeds, which lie along the first axis."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.support.arrays import Floats

RESAMPLES = 2_000
MOST_DRAWS = 2_000
"""The most seeds that are drawn one by one. It bounds the memory of a resampling."""


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        """From a statistic of the sample, followed by that of each resample."""
        return cls(values[0], *interval(values[1:]))

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@lru_cache(maxsize=8)
def _draws(count: int) -> Floats:
    """How often each resample holds each seed.

    Samples of one size share their draws, so whatever is computed from several is paired by seed.
    """
    uniform = np.full(count, 1 / count)
    return np.random.default_rng(0).multinomial(count, uniform, RESAMPLES).astype(float)


def resampled_means(values: Floats) -> Floats:
    """A mean for each resample. One seed says nothing of the spread, and gives NaN."""
    count = len(values)
    if count <= MOST_DRAWS:
        return _draws(count) @ values / (count if count > 1 else math.nan)
    # Seeds are independent, so random batches of them can be drawn in their place.
    batches = np.array_split(np.random.default_rng(0).permutation(count), MOST_DRAWS)
    sums = np.array([values[batch].sum(axis=0) for batch in batches])
    sizes = _draws(MOST_DRAWS) @ [len(batch) for batch in batches]
    return np.transpose(np.transpose(_draws(MOST_DRAWS) @ sums) / sizes)


def interval(resampled: Floats) -> tuple[Any, Any]:
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return low, high


def mean_of(values: Floats) -> Estimate:
    """Of the seeds that have a value."""
    values = values[~np.isnan(values)]
    return (
        Estimate(values.mean(), *interval(resampled_means(values))) if len(values) else Estimate()
    )


def exponent_of(x: ArrayLike, samples: list[Floats]) -> Estimate:
    """The power of x that the means of the samples follow, by least squares on the logarithms."""
    means = np.array([sample.mean() for sample in samples])
    if len(means) < 2 or not (means > 0).all():
        return Estimate()
    logs = np.log(np.asarray(x, float))
    offsets = logs - logs.mean()
    weights = offsets / (offsets @ offsets)
    resampled = np.column_stack([resampled_means(sample) for sample in samples])
    exponents = np.log(np.where(resampled > 0, resampled, np.nan)) @ weights
    return Estimate(np.log(means) @ weights, *interval(exponents))
