"""Running means, and intervals for a mean difference. No reward is squared, so any scale works."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scipy.special import ndtr, stdtrit

ERROR_CODE = 1e6
"""A reward that misses by this many times the usual differences is no measurement."""

_ALPHA = 0.05
_TIGHTEST_AT = 100  # pairs
_FEWEST_PAIRS = 8  # Fewer wins and losses may all agree by chance.


class Gain(NamedTuple):
    """How much more the recommendation pays a round than the default, with a 95% interval.

    `Auto.gain` and `HDBanditSampler.gain` return it. It is in the units of the reward or the
    objective, and positive is better, even in a study that minimizes.

    The evidence comes from duels: a round of the recommendation and one of the default, close in
    time, so that drift cancels. The interval is Student's, for their mean difference. In an A/B
    test after `confirm` it is a confidence sequence, which may be looked at after every round.

    Attributes
    ----------
    estimate : float
        The estimated gain in one round. It is exactly 0 while the default is recommended.
    low, high : float
        The ends of the interval. They are infinite where there are too few duels, as after learning
        from someone else's log. The estimate is then the model's. `low` is −∞ too if the
        recommendation may fail much more often than the default, or is seen to fail more often.

    Examples
    --------
    >>> from hdbandit_agents import Gain
    >>> Gain(estimate=0.4, low=0.1, high=0.7).verdict
    'better'
    >>> Gain(estimate=0.4, low=-0.2, high=1.0).verdict
    'undecided'
    """

    estimate: float
    low: float
    high: float

    @property
    def verdict(self) -> Literal["better", "worse", "undecided"]:
        """Whether the interval lies above 0, below it, or around it."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "undecided"


def unbounded(estimate: float) -> Gain:
    """Return a gain of which nothing is sure.

    Parameters
    ----------
    estimate : float
        The best guess.
    """
    return Gain(estimate, -math.inf, math.inf)


@dataclass(slots=True)
class Moments:
    """A weighted mean and standard deviation, by West's update.

    Attributes
    ----------
    mean : float
        The weighted mean.
    count : float
        The effective sample size.
    """

    mean: float = 0.0
    count: float = 0.0
    _weight: float = 0.0
    _scatter: float = 0.0  # the standard deviation without Bessel's correction

    def add(self, value: float, weight: float = 1.0) -> None:
        """Take one more value into account.

        Parameters
        ----------
        value : float
            The value.
        weight : float, default 1
            Weights that grow make it forget the older values.
        """
        self._weight += weight
        share = weight / self._weight
        deviation = value - self.mean
        self.count = 1 / ((1 - share) ** 2 / (self.count or 1) + share**2)
        self.mean += share * deviation
        self._scatter = math.sqrt(1 - share) * math.hypot(self._scatter, share**0.5 * deviation)

    @property
    def std(self) -> float:
        """The standard deviation, or 0 while there is only one value."""
        return self._scatter / math.sqrt(1 - 1 / self.count) if self.count > 1 else 0.0

    def error(self, prior_std: float, prior_count: float) -> float:
        """Return the mean's standard error. A prior may raise it, but never lowers it.

        Parameters
        ----------
        prior_std : float
            The standard deviation by other data, which may know of rare values that these lack.
        prior_count : float
            How many values that is worth.
        """
        share = prior_count / (self.count - 1 + prior_count)
        pooled = math.hypot(self.std * math.sqrt(1 - share), prior_std * math.sqrt(share))
        return max(self.std, pooled) / math.sqrt(self.count)


def standard_score(gap: float, error: float) -> float:
    """Return a gap in standard errors. It is infinite if there is a gap, but no error.

    Parameters
    ----------
    gap, error : float
        An estimate, and its standard error.
    """
    if error:
        return gap / error
    return math.copysign(math.inf, gap) if gap else 0.0


def interval(differences: Moments, prior_std: float, prior_count: float, *, anytime: bool) -> Gain:
    """Return Student's interval for a mean difference, or a confidence sequence.

    The sequence is the Gaussian mixture of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas (2024),
    Theorem 2.2, with Student's quantile in place of the normal one.

    Parameters
    ----------
    differences : Moments
        At least one difference.
    prior_std, prior_count : float
        As for `Moments.error`.
    anytime : bool
        Whether to return the sequence, which holds for all numbers of differences at once.
    """
    n = differences.count
    mean = differences.mean
    error = differences.error(prior_std, prior_count)
    tail = _ALPHA / 2
    if anytime:
        if n < _FEWEST_PAIRS or not (error or mean):
            return unbounded(mean)
        evidence = -2 * math.log(_ALPHA)
        time = n * (evidence + math.log1p(evidence)) / _TIGHTEST_AT
        tail = ndtr(-math.sqrt((1 + 1 / time) * (math.log1p(time) + evidence)))
    elif not error:
        return unbounded(mean)  # A few rewards that all tie do not show that there is no noise.
    margin = -error * float(stdtrit(n - 1 + prior_count, tail))
    return Gain(mean, mean - margin, mean + margin)
