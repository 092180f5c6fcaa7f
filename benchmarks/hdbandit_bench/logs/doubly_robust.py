"""The doubly robust estimate of a policy's mean reward, and its interval.

Dudík, Langford and Li, Doubly Robust Policy Evaluation and Learning, ICML 2011.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from hdbandit_bench.logs.logged import LoggedRounds
from hdbandit_gym.support.arrays import Floats

CONFIDENCE = 0.95

_FEWEST_MATCHES = 5  # With fewer rows in which the log agrees with the policy, nothing is sure.
_DEFICIT = 3.0  # Weights whose mean is so many standard errors too low show unlogged choices.
_NEGLIGIBLE = 1e-9  # a share of the policy's choices
# A *surprise* is what one row can add to the sum at most: the largest weight times the rewards'
# spread. If none was seen, three may have been missed by chance, and 1.96 · √2.5 is about that.
_UNSEEN_SURPRISES = 2.5
_TAIL_ROWS = 8  # An unseen reward may lie beyond so many of the highest,
_TAIL_GAPS = 2.5  # by this multiple of their range.


class Interval(NamedTuple):
    """An estimate, and the ends of its confidence interval.

    Attributes
    ----------
    estimate, low, high : float
        In the rewards' units.
    """

    estimate: float
    low: float
    high: float


def doubly_robust(
    log: LoggedRounds, chances: Floats, predictions: Floats, limits: tuple[float, float]
) -> Interval:
    """Return a policy's mean reward, with a 95% interval.

    Parameters
    ----------
    log : LoggedRounds
        The rounds.
    chances : ndarray of shape (n, n_arms)
        The probability with which the policy plays each arm, in each row.
    predictions : ndarray of shape (n, n_arms)
        A model's reward for each. A row's must not depend on that row's arm or reward.
    limits : (float, float)
        What every reward lies between. They may be infinite.
    """
    rows = np.arange(len(log.arms))
    weights, known = _weights_and_known_chances(log, chances)
    known_shares = known.sum(axis=1)
    if _lacks_support(weights, known_shares):
        low, high = _partial_bounds(log.rewards, weights, limits)
        estimate = float(np.mean(np.sum(chances * predictions, axis=1)))
        return Interval(min(max(estimate, low), high), low, high)

    # Both controls have a mean of 0. The usual estimate subtracts just the first, once, and plain
    # weighting subtracts neither. Least squares finds multiples with less variance than either.
    center = log.rewards.mean()
    deviations = predictions - center
    model_control = weights * deviations[rows, log.arms] - np.sum(known * deviations, axis=1)
    controls = np.column_stack(
        [_at_unit_size(model_control), _at_unit_size(weights - known_shares)]
    )
    weighted = weights * (log.rewards - center)
    multiples, *_ = np.linalg.lstsq(controls - controls.mean(axis=0), weighted, rcond=None)
    scores = center * known_shares + weighted - controls @ multiples

    largest_weight = max(weights.max(), _largest_unseen_weight(log, known))
    fall = rise = limits[1] - limits[0]
    if math.isinf(rise):
        fall = _reach(-log.rewards, -limits[0])
        rise = _reach(log.rewards, limits[1])
    low, _ = _interval_of_mean(scores, surprise=fall * largest_weight)
    _, high = _interval_of_mean(scores, surprise=rise * largest_weight)
    ends = np.array([low, high])
    estimate = scores.mean() + np.mean(np.sum((chances - known) * predictions, axis=1))
    unknown_share = 1 - known_shares.mean()
    if unknown_share > _NEGLIGIBLE:
        ends += unknown_share * np.array(limits)
    low, high = ends.clip(*limits).tolist()
    return Interval(min(max(float(estimate), low), high), low, high)


def is_covered(log: LoggedRounds, chances: Floats) -> bool:
    """Say whether the log could have made all of a policy's choices, as far as can be told.

    Parameters
    ----------
    log : LoggedRounds
        The rounds.
    chances : ndarray of shape (n, n_arms)
        The probability with which the policy plays each arm, in each row.
    """
    weights, known = _weights_and_known_chances(log, chances)
    known_shares = known.sum(axis=1)
    return 1 - known_shares.mean() <= _NEGLIGIBLE and not _lacks_support(weights, known_shares)


def _largest_unseen_weight(log: LoggedRounds, known: Floats) -> float:
    """Return a weight that the policy's choices would have had, in rows where the log took another.

    The log left at most 1 − propensity for them. A weight matters only as far as so many rows have
    it, since one such row stands for them all.
    """
    elsewhere = known.sum(axis=1) - known[np.arange(len(log.arms)), log.arms]
    had_a_choice = log.propensities < 1
    weights = elsewhere[had_a_choice] / (1 - log.propensities[had_a_choice])
    ranks = np.arange(1, len(weights) + 1)
    return float(np.minimum(np.sort(weights)[::-1], ranks).max(initial=0))


def _weights_and_known_chances(log: LoggedRounds, chances: Floats) -> tuple[Floats, Floats]:
    """Return the importance weights, and the chances with 0 where the log plainly had none."""
    is_played = log.arms[:, None] == np.arange(chances.shape[1])
    had_a_choice = log.propensities[:, None] < 1
    could_be_logged = is_played | (had_a_choice & is_played.any(axis=0))
    return chances[is_played] / log.propensities, chances * could_be_logged


def _reach(rewards: Floats, limit: float) -> float:
    """Return how far above the lowest reward an unseen one may lie, given the upper limit.

    Without a limit, the gap between the highest rewards shows how heavy their tail is.
    """
    if not math.isinf(limit) or np.ptp(rewards) == 0:
        return float(limit - rewards.min())
    highest = np.sort(rewards)[-_TAIL_ROWS:]
    return float(np.ptp(rewards) + _TAIL_GAPS * np.ptp(highest))


def _lacks_support(weights: Floats, known_shares: Floats) -> bool:
    """Whether the log has too few of the policy's choices. With all, the two means would agree."""
    if np.count_nonzero(weights) < _FEWEST_MATCHES:
        return True
    deficits = known_shares - weights
    return bool(deficits.mean() > _DEFICIT * _standard_error(deficits, surprise=weights.max()))


def _partial_bounds(
    rewards: Floats, weights: Floats, limits: tuple[float, float]
) -> tuple[float, float]:
    """Return an interval that holds whatever the unlogged choices pay, within the limits."""
    lowest, highest = limits
    if math.isinf(highest - lowest):
        return limits

    def at_least(distances: Floats) -> float:
        least, _ = _interval_of_mean(weights * distances, weights.max() * (highest - lowest))
        return float(np.clip(least, 0, highest - lowest))

    low = lowest + at_least(rewards - lowest)
    high = highest - at_least(highest - rewards)
    return min(low, high), max(low, high)


def _interval_of_mean(terms: Floats, surprise: float) -> Floats:
    """Return the ends of Student's interval, shifted toward the terms' longer tail.

    The shift is the first term of the Edgeworth expansion (Johnson, Modified t Tests and Confidence
    Intervals for Asymmetrical Populations, 1978).
    """
    error = _standard_error(terms, surprise)
    if error in (0, math.inf):
        return np.array([terms.mean() - error, terms.mean() + error])
    quantile = stdtrit(len(terms) - 1, (1 + CONFIDENCE) / 2)
    skewness_of_mean = np.sum(((terms - terms.mean()) / (len(terms) * error)) ** 3)
    shift = skewness_of_mean * (2 * quantile**2 + 1) / 6
    ends: Floats = terms.mean() + error * np.array([shift - quantile, shift + quantile])
    return ends


def _standard_error(terms: Floats, surprise: float) -> float:
    """Return that of the terms' mean, where a rare term may lie as far out as a surprise.

    The sample variance alone is too small just when no such term has come. The floor that makes up
    for this fades as they become many.
    """
    if surprise == 0 or math.isinf(surprise):
        return surprise
    seen_surprises = len(terms) * np.var(terms / surprise, ddof=1)
    return surprise * math.sqrt(math.hypot(seen_surprises, _UNSEEN_SURPRISES)) / len(terms)


def _at_unit_size(control: Floats) -> Floats:
    scaled: Floats = control / (np.abs(control).max() or 1.0)
    return scaled
