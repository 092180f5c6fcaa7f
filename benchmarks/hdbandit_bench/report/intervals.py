"""95% intervals over seeds, for any smooth function of means: the jackknife, with Student's t.

It takes three steps. `jackknife_means` gives the mean of all seeds, and the mean without each seed
in turn. The caller applies its function to each of these replicates. `Estimate.of` reads an
interval from their spread. For a mean or a paired difference, that is the usual t-interval.

Seeds lie along the first axis of every array, and NaN stands for a seed that was not played.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from hdbandit_gym.support.arrays import Floats

UPPER_QUANTILE = 0.975
"""The upper end of a two-sided 95% interval."""

LARGEST_RATIO = 1e4
"""No ratio counts as more, either way. Else one regret of zero would decide a geometric mean."""


class Estimate(NamedTuple):
    """A value with its 95% interval. What is unknown is NaN, as all three are by default.

    Attributes
    ----------
    value : float or ndarray
        The estimate itself. An array holds several, such as the points of a curve.
    low, high : float or ndarray
        The ends of the interval, in the shape of `value`.
    """

    value: Any = math.nan
    low: Any = math.nan
    high: Any = math.nan

    @classmethod
    def of(cls, replicates: Floats, seeds: int | None = None) -> "Estimate":
        """Read an estimate from jackknife replicates. A single seed gets no interval.

        Parameters
        ----------
        replicates : ndarray of shape (1 + n_seeds, ...)
            Any smooth function of what `jackknife_means` returns.
        seeds : int, optional
            The fewest seeds behind any of those means, which sets the degrees of freedom. By
            default all seeds were played.
        """
        value = replicates[0]
        left_out = replicates[1:]
        count = len(left_out)
        if count < 2:
            return cls(value, value * math.nan, value * math.nan)
        degrees_of_freedom = (seeds or count) - 1
        t_quantile = stdtrit(degrees_of_freedom, UPPER_QUANTILE)
        margin = t_quantile * math.sqrt(count - 1) * left_out.std(axis=0)
        # Over many tasks the errors average out, and the bias of a ratio or a logarithm does not.
        # So the interval also covers the estimate without its bias.
        bias = (count - 1) * (left_out - value).mean(axis=0)
        unbiased = value - bias
        low = np.minimum(value, unbiased) - margin
        high = np.maximum(value, unbiased) + margin
        return cls(value, low, high)

    def not_below_zero(self) -> "Estimate":
        """Cut the interval off at 0, for a quantity that cannot be negative."""
        return self._replace(low=np.maximum(self.low, np.minimum(self.value, 0)))

    def exp(self) -> "Estimate":
        """Turn the estimate of a logarithm into that of the quantity itself."""
        with np.errstate(over="ignore"):
            return Estimate(*np.exp(self))

    def columns(self, name: str) -> dict[str, float]:
        """Return the three numbers as cells of a table's row.

        Parameters
        ----------
        name : str
            The column of the value. See `estimate_columns` for the other two.
        """
        return dict(zip(estimate_columns(name), self, strict=True))


def estimate_columns(name: str) -> list[str]:
    """Name the three columns in which a table holds an estimate.

    Parameters
    ----------
    name : str
        The column of the value. Those of the interval add `_low` and `_high`.
    """
    return [name, f"{name}_low", f"{name}_high"]


@np.errstate(invalid="ignore", divide="ignore")
def jackknife_means(values: ArrayLike) -> Floats:
    """Return the mean over all seeds, and then the mean without each of them.

    Whatever is computed row by row from several such arrays is paired by seed.

    Parameters
    ----------
    values : array_like of shape (n_seeds, ...)
        What each seed gave. Values that are not finite do not count.

    Returns
    -------
    ndarray of shape (1 + n_seeds, ...)
        Row 0 is the mean of all seeds, and row 1 + i that without seed i.
    """
    played = np.isfinite(values)
    filled = np.where(played, values, 0)
    total = filled.sum(axis=0, keepdims=True)
    count = played.sum(axis=0, keepdims=True)
    return np.concatenate([total / count, (total - filled) / (count - played)])


def fewest_seeds(values: ArrayLike) -> int:
    """Count the seeds that have a value, in the column that has the fewest.

    Parameters
    ----------
    values : array_like of shape (n_seeds, ...)
        What each seed gave.
    """
    return int(np.isfinite(values).sum(axis=0).min())


def mean_of(values: ArrayLike) -> Estimate:
    """Estimate a mean, with the usual t-interval.

    Parameters
    ----------
    values : array_like of shape (n_seeds,)
        What each seed gave. Values that are not finite do not count.

    Examples
    --------
    >>> print("{:.2f} [{:.2f}, {:.2f}]".format(*mean_of([1.0, 2.0, 3.0])))
    2.00 [-0.48, 4.48]
    """
    finite = np.asarray(values)[np.isfinite(values)]
    return Estimate.of(jackknife_means(finite))


def paired(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """Put two agents' values side by side, and keep only the seeds that both have played.

    Parameters
    ----------
    top, bottom : array_like of shape (n_seeds,)
        The values of the two agents. In a ratio, `top` is the numerator.

    Returns
    -------
    ndarray of shape (n_seeds, 2)
        A row is all NaN wherever either agent has no value.
    """
    pairs = np.column_stack([top, bottom])
    has_both = np.isfinite(pairs).all(axis=1, keepdims=True)
    return np.where(has_both, pairs, np.nan)


def ratio_of(*pairs: Floats) -> Estimate:
    """Estimate the ratio of the means of a pair, or the geometric mean of several such ratios.

    Parameters
    ----------
    *pairs : ndarray of shape (n_seeds, 2)
        What `paired` returns, once for each task.
    """
    log_ratios = []
    for pair in pairs:
        top, bottom = jackknife_means(pair).T
        log_ratios.append(_log_ratio(top, bottom))
    seeds = min(fewest_seeds(pair) for pair in pairs)
    return Estimate.of(np.mean(log_ratios, axis=0), seeds).exp()


def exponent_of(x: ArrayLike, values: Floats) -> Estimate:
    """Estimate the power of x that some means follow, by least squares on the logarithms.

    It is NaN unless there are two points or more, and all the means are positive.

    Parameters
    ----------
    x : array_like of shape (n_points,)
        Positive sizes, such as horizons.
    values : ndarray of shape (n_seeds, n_points)
        What each seed gave at each size.
    """
    if values.shape[1] < 2:
        return Estimate()
    means = jackknife_means(values)
    log_means = np.log(np.where(means > 0, means, np.nan))
    centered_log_x = np.log(x) - np.log(x).mean()
    slopes = log_means @ centered_log_x / (centered_log_x @ centered_log_x)
    return Estimate.of(slopes, fewest_seeds(values))


def _log_ratio(top: Floats, bottom: Floats) -> Floats:
    """Return log(top / bottom), with the smaller one raised to keep within `LARGEST_RATIO`."""
    larger = np.maximum(top, bottom)
    floor = np.maximum(larger / LARGEST_RATIO, np.finfo(float).tiny)
    return np.log(np.maximum(top, floor) / np.maximum(bottom, floor))
