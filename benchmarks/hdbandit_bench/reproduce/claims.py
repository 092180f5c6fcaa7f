"""A claim, what was measured for it, and the verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy import stats

from hdbandit_bench.report.intervals import Estimate, exponent_of
from hdbandit_bench.report.names import bracketed, power_of_ten
from hdbandit_gym.support.arrays import Floats

TOLERANCE = 0.02
"""How far an exponent may pass a theorem's. Without it, an exact rate could never be confirmed."""


@dataclass(frozen=True)
class Claim:
    statement: str
    setting: str
    """The agent with its preset, and the task."""
    quantity: str
    measured: Estimate
    control: float
    """What would have been measured if the claim were as false as this experiment allows."""
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def verdict(self) -> str:
        _, low, high = self.measured
        if low > self.at_most or high < self.at_least:
            return "fails at the sizes run"
        if not (self.control > self.at_most or self.control < self.at_least):
            return "inconclusive: it could not have failed"
        return "holds" if self.at_least <= low and high <= self.at_most else "inconclusive"

    @property
    def holds(self) -> bool:
        return self.verdict == "holds"

    @property
    def measurement(self) -> str:
        return f"{self.quantity} {bracketed(self.measured, 2)}"

    @property
    def needed(self) -> str:
        limits = {"≥": self.at_least, "≤": self.at_most}
        return ", ".join(f"{sign} {x:.2f}" for sign, x in limits.items() if math.isfinite(x))


class Finding(NamedTuple):
    figure: Figure
    claims: list[Claim]
    remarks: Sequence[tuple[str, str, str]] = ()
    """What was measured besides, and is no claim of the paper: subject, setting and figure."""


def exponent(x: ArrayLike, samples: list[Floats]) -> Estimate:
    """The power of x that the means follow.

    A grid that is refined in steps bends the curve alike for all seeds. So the interval covers both
    the seeds' and that from the points' scatter about the line.
    """
    value, low, high = exponent_of(x, np.column_stack(samples))
    if math.isnan(value):
        return Estimate()
    logs = np.log(np.asarray(x, float)), np.log([sample.mean() for sample in samples])
    margin = stats.t.ppf(0.975, len(samples) - 2) * stats.linregress(*logs).stderr
    return Estimate(value, np.minimum(low, value - margin), np.maximum(high, value + margin))


def bound_exponent(x: ArrayLike, power: float, log_power: float = 0.0) -> float:
    """The exponent that would be fitted to a bound of x^power · (log x)^log_power."""
    logs = np.log(np.asarray(x, float))
    return power + log_power * float(stats.linregress(logs, np.log(logs)).slope)


def steepest(x: ArrayLike, first: Floats, ceiling: float) -> float:
    """The largest exponent of a power law that starts at `first` and stays below a ceiling."""
    return math.log(ceiling / first.mean()) / float(np.ptp(np.log(np.asarray(x, float))))


def share(successes: Floats) -> Estimate:
    """With the exact interval of Clopper and Pearson."""
    test = stats.binomtest(int(successes.sum()), len(successes))
    return Estimate(test.statistic, *test.proportion_ci())


def rate_claim(
    source: str, setting: str, regrets: dict[int, Floats], power: float, log_power: float
) -> Claim:
    """That regret grows as n^power · (log n)^log_power at most. Without learning it grows as n."""
    return Claim(
        f"{source}: regret grows as n^{power:.3g} at most",
        f"{setting}; n from {power_of_ten(min(regrets))} to {power_of_ten(max(regrets))}",
        "exponent of n",
        exponent(list(regrets), list(regrets.values())),
        control=1.0,
        at_most=bound_exponent(list(regrets), power, log_power) + TOLERANCE,
    )
