"""Running means, and intervals for a mean difference. No reward is squared, so any scale works."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal, NamedTuple

from scipy.special import ndtr, stdtrit

_ALPHA = 0.05
_TIGHTEST_AT = 100  # pairs
_FEWEST_PAIRS = 8  # Fewer wins and losses may all agree by chance.
_GAUSSIAN_SPREAD = 1.55  # an sd, over the mean absolute deviation without its largest eighth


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
        from someone else's log.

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
    return Gain(estimate, -math.inf, math.inf)


@dataclass(slots=True)
class Moments:
    """A weighted mean and standard deviation, by West's update."""

    mean: float = 0.0
    count: float = 0.0
    """The effective sample size."""
    _weight: float = 0.0
    _scatter: float = 0.0  # the standard deviation without Bessel's correction

    def add(self, value: float, weight: float = 1.0) -> None:
        self._weight += weight
        share, deviation = weight / self._weight, value - self.mean
        self.count = 1 / ((1 - share) ** 2 / (self.count or 1) + share**2)
        self.mean += share * deviation
        self._scatter = math.sqrt(1 - share) * math.hypot(self._scatter, share**0.5 * deviation)

    @property
    def std(self) -> float:
        return self._scatter / math.sqrt(1 - 1 / self.count) if self.count > 1 else 0.0

    def error(self, prior_std: float, prior_count: float) -> float:
        """The standard error. A small sample may lack the rare values that `prior_std` knows of."""
        share = prior_count / (self.count - 1 + prior_count)
        pooled = math.hypot(self.std * math.sqrt(1 - share), prior_std * math.sqrt(share))
        return max(self.std, pooled) / math.sqrt(self.count)


class Recent:
    """Trimmed means of the last few rewards, so few that they follow progress and slow noise."""

    def __init__(self) -> None:
        self._rewards, self._deviations = deque[float](maxlen=10), deque[float](maxlen=24)
        self.baseline = self.spread = 0.0

    def advantage(self, reward: float) -> float:
        """Take note of a reward, and return by how many spreads it beats the baseline."""
        before = sorted(self._rewards)
        self._rewards.append(reward)
        trimmed = (len(before) + 2) // 5
        middle = before[trimmed : len(before) - trimmed] or [reward]
        self.baseline = min(max(sum(middle) / len(middle), middle[0]), middle[-1])  # exact for ties
        if not (deviation := reward - self.baseline):
            return 0.0  # Ties, as among rare clicks, say nothing of the scale.
        self._deviations.append(abs(deviation))
        kept = len(self._deviations) - len(self._deviations) // 8
        self.spread = _GAUSSIAN_SPREAD * sum(sorted(self._deviations)[:kept]) / kept
        return deviation / self.spread


def clip(value: float, largest: float) -> float:
    return min(max(value, -largest), largest)


def standard_score(gap: float, error: float) -> float:
    return gap / error if error else gap and math.copysign(math.inf, gap)


def interval(
    differences: Moments, prior_std: float, prior_count: float, *, anytime: bool, exact: bool
) -> Gain:
    """Student's interval, or with `anytime` a confidence sequence, which holds at all n at once.

    The sequence is the Gaussian mixture of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas (2024),
    Theorem 2.2, with Student's quantile in place of the normal one.
    """
    n, mean, tail = differences.count, differences.mean, _ALPHA / 2
    error = differences.error(prior_std, prior_count) if n else 0.0
    if n < (_FEWEST_PAIRS if anytime else 1) or not (error or exact or (mean and anytime)):
        return unbounded(mean)
    if anytime:
        evidence = -2 * math.log(_ALPHA)
        time = n * (evidence + math.log1p(evidence)) / _TIGHTEST_AT
        tail = ndtr(-math.sqrt((1 + 1 / time) * (math.log1p(time) + evidence)))
    margin = -error * float(stdtrit(n - 1 + prior_count, tail))
    return Gain(mean, mean - margin, mean + margin)
