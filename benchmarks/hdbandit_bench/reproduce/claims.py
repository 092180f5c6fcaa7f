"""A claim, what was measured for it, and the verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import stats

from hdbandit_bench.report.intervals import UPPER_QUANTILE, Estimate, exponent_of
from hdbandit_bench.report.names import bracketed, power_of_ten
from hdbandit_gym.support.arrays import Floats

TOLERANCE = 0.02
"""How far an exponent may pass a theorem's. Without it, an exact rate could never be confirmed."""


@dataclass(frozen=True)
class Claim:
    """A paper's statement, as limits that a measured quantity must keep.

    Attributes
    ----------
    statement : str
        What the paper says, and where.
    setting : str
        The agent with its preset, and the task.
    quantity : str
        What was measured, in words.
    measured : Estimate
        Its value, with a 95% interval.
    control : float, optional
        What a control gave, such as random play, where one was measured. If that too is within the
        limits, the experiment can confirm nothing.
    at_least, at_most : float
        The limits. By default there is none on that side.
    """

    statement: str
    setting: str
    quantity: str
    measured: Estimate
    control: float | None = None
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def verdict(self) -> str:
        """It holds if the whole interval is within the limits, and fails if none of it is."""
        _, low, high = self.measured
        if low > self.at_most or high < self.at_least:
            return "fails at the sizes run"
        if self.control is not None and self.at_least <= self.control <= self.at_most:
            return "inconclusive: it could not have failed"
        if self.at_least <= low and high <= self.at_most:
            return "holds"
        return "inconclusive"

    @property
    def holds(self) -> bool:
        """Whether the verdict is "holds"."""
        return self.verdict == "holds"

    @property
    def measurement(self) -> str:
        """What was measured, as in "exponent of n 0.59 [0.56, 0.62]"."""
        return f"{self.quantity} {bracketed(self.measured, digits=2)}"

    @property
    def needed(self) -> str:
        """The limits, as in "≥ -1.02, ≤ -0.98"."""
        limits = []
        if math.isfinite(self.at_least):
            limits.append(f"≥ {self.at_least:.2f}")
        if math.isfinite(self.at_most):
            limits.append(f"≤ {self.at_most:.2f}")
        return ", ".join(limits)


class Remark(NamedTuple):
    """Something that was measured besides, and is no claim of the paper.

    Attributes
    ----------
    subject : str
        What it is about.
    setting : str
        The agent with its preset, and the task.
    measurement : str
        What was found.
    """

    subject: str
    setting: str
    measurement: str


class Finding(NamedTuple):
    """The result of one experiment.

    Attributes
    ----------
    figure : Figure
        The curves that were measured.
    claims : list of Claim
        What they say about the paper.
    remarks : sequence of Remark
        What else they show. By default there is nothing.
    """

    figure: Figure
    claims: list[Claim]
    remarks: Sequence[Remark] = ()


def exponent(x: ArrayLike, samples: list[Floats]) -> Estimate:
    """Estimate the power of x that the means of some samples follow.

    A grid that is refined in steps bends the curve alike for all seeds. So the interval covers both
    the seeds' and that from the points' scatter about the line.

    Parameters
    ----------
    x : array_like of shape (n_points,)
        Three positive sizes or more.
    samples : list of ndarray of shape (n_seeds,)
        What the seeds gave at each size. Unless all the means are positive, the result is NaN.
    """
    value, low, high = exponent_of(x, np.column_stack(samples))
    if math.isnan(value):
        return Estimate()
    log_means = np.log([sample.mean() for sample in samples])
    line = stats.linregress(_log(x), log_means)
    degrees_of_freedom = len(samples) - 2
    margin = stats.t.ppf(UPPER_QUANTILE, degrees_of_freedom) * line.stderr
    return Estimate(value, np.minimum(low, value - margin), np.maximum(high, value + margin))


def bound_exponent(x: ArrayLike, power: float, log_power: float = 0.0) -> float:
    """Return the exponent that would be fitted to a bound of x^power · (log x)^log_power.

    Parameters
    ----------
    x : array_like of shape (n_points,)
        The sizes of the fit, all above 1.
    power : float
        The bound's power of x.
    log_power : float, default 0
        Its power of log x.
    """
    log_x = _log(x)
    exponent_of_the_log = float(stats.linregress(log_x, np.log(log_x)).slope)
    return power + log_power * exponent_of_the_log


def steepest_exponent(x: ArrayLike, first: Floats, ceiling: float) -> float:
    """Return the largest exponent that an experiment could show. It serves as a claim's control.

    Parameters
    ----------
    x : array_like of shape (n_points,)
        The sizes of the experiment.
    first : ndarray of shape (n_seeds,)
        What the seeds gave at the smallest size. The power law starts at their mean.
    ceiling : float
        What it cannot pass at the largest size, such as the regret of random play.
    """
    return math.log(ceiling / first.mean()) / float(np.ptp(_log(x)))


def success_rate(successes: ArrayLike) -> Estimate:
    """Estimate the share of runs that succeed, with the exact interval of Clopper and Pearson.

    Parameters
    ----------
    successes : array_like of bool
        Whether each run did.
    """
    test = stats.binomtest(int(np.sum(successes)), np.size(successes))
    low, high = test.proportion_ci()
    return Estimate(test.statistic, low, high)


def rate_claim(
    source: str, setting: str, regrets: dict[int, Floats], power: float, log_power: float
) -> Claim:
    """Claim that regret grows as n^power · (log n)^log_power at most.

    Parameters
    ----------
    source : str
        Where the paper says so, such as "Theorem 1".
    setting : str
        The agent with its preset, and the task.
    regrets : dict of int to ndarray of shape (n_seeds,)
        Each seed's regret, by the horizon n.
    power : float
        The bound's power of n.
    log_power : float
        Its power of log n.
    """
    horizons = list(regrets)
    sizes = f"n from {power_of_ten(min(horizons))} to {power_of_ten(max(horizons))}"
    return Claim(
        statement=f"{source}: regret grows as n^{power:.3g} at most",
        setting=f"{setting}; {sizes}",
        quantity="exponent of n",
        measured=exponent(horizons, list(regrets.values())),
        at_most=bound_exponent(horizons, power, log_power) + TOLERANCE,
    )


def _log(x: ArrayLike) -> Floats:
    logs: Floats = np.log(np.asarray(x, float))
    return logs
