"""A posterior for a θ that may be sparse: a spike-and-slab prior, and expectation propagation.

Each coordinate is 0 (the spike), or else normal (the slab). How many are nonzero, and how long θ
is, are learnt too. Expectation propagation stands a Gaussian factor, a site, in for each
coordinate's prior, and adjusts it until the means and variances match those of the true prior.

Everything here is in units of the noise, and each coordinate of the actions in a unit of its own.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from hdbandit_gym.support.arrays import Floats

_SWEEPS = 2  # Few are needed, as each call goes on from the last belief.
_MAX_COUNT_STEP = 1.5  # the factor by which a sweep may change the count of nonzero coordinates
_BENEFIT_OF_DOUBT = 1.5  # Above 1, the guess of ‖θ‖ grows for as long as the data allow it.
_ODDS_OF_FULL = 20  # for k nonzero entries against k/2, k/4, …: a missed one costs more than a look
_MAX_NONZERO_SHARE = 1 - 1e-9  # Below 1, so that the spike's weight has a logarithm.

_LEAST_SITE_PRECISION = 1e-2  # over that of the widest slab. A site must stay a proper prior.
_MOST_SITE_PRECISION = 1e4  # over that of the data, which must not drown in the site's rounding

# Newton's method lowers the odds of all coordinates, until at most k are expected to be nonzero.
_NEWTON_STEPS = 20
_MAX_NEWTON_STEP = 2.0  # in log odds
_TOLERATED_EXCESS = 1e-3  # in coordinates
_TINY_CHANCE = 1e-12  # It keeps divisors above zero.


class Factors(NamedTuple):
    """A Gaussian factor exp(shift · θ − precision · θ² / 2) for each coordinate.

    Attributes
    ----------
    precision : ndarray of shape (d,)
        One over the factor's variance. It is 0 for a factor that says nothing.
    shift : ndarray of shape (d,)
        The factor's mean times its precision.
    """

    precision: Floats
    shift: Floats


class Normal(NamedTuple):
    """A normal distribution of θ.

    Attributes
    ----------
    mean : ndarray of shape (d,)
        The mean of each coordinate.
    variance : ndarray of shape (d,)
        The variance of each coordinate.
    correlation : ndarray of shape (d, d) or None
        A square root of the correlation matrix, with a row for each coordinate, if it is kept.
    """

    mean: Floats
    variance: Floats
    correlation: Floats | None

    @classmethod
    def of(cls, mean: Floats, root: Floats) -> "Normal":
        """Build it from a square root of the covariance.

        Parameters
        ----------
        mean : ndarray of shape (d,)
            The mean of each coordinate.
        root : ndarray of shape (d, d)
            The covariance is root · rootᵀ.
        """
        variance = np.sum(root**2, axis=1)
        return cls(mean, variance, correlation=root / np.sqrt(variance)[:, None])


class Belief(NamedTuple):
    """The approximate posterior, and what `infer` needs to go on from it.

    Attributes
    ----------
    normal : Normal
        The posterior's means, variances and correlations.
    inclusion : ndarray of shape (d,)
        The chance that each coordinate is nonzero.
    sites : Factors
        The Gaussian prior that gives this posterior's means and variances.
    squared_norm : float
        The guess of ‖θ‖².
    n_nonzero : float
        The guess of how many coordinates are nonzero.
    """

    normal: Normal
    inclusion: Floats
    sites: Factors
    squared_norm: float
    n_nonzero: float

    def in_units(self, ratio: float) -> "Belief":
        """Convert what `infer` goes on from, `sites` and `squared_norm`, to another unit.

        Parameters
        ----------
        ratio : float
            The new unit over the old one.
        """
        sites = Factors(self.sites.precision * ratio**2, self.sites.shift * ratio)
        return self._replace(sites=sites, squared_norm=self.squared_norm / ratio**2)


def infer(
    posterior: Callable[[Factors], Normal], last: Belief | None, k: int, limits: Floats
) -> Belief:
    """Refine a belief by a few sweeps of expectation propagation.

    Parameters
    ----------
    posterior : callable
        Returns the data's posterior under any Gaussian prior with independent coordinates.
    last : Belief or None
        The belief to go on from, if there is one.
    k : int
        An upper bound on the number of nonzero coordinates.
    limits : ndarray of shape (d,)
        A bound on each coordinate's square. The largest of them bounds ‖θ‖².
    """
    d = len(limits)
    squared_norm: float = limits.max()
    if last is not None:
        squared_norm = min(last.squared_norm, squared_norm)

    def slab(count: float | Floats) -> Floats:
        # The variance of a nonzero coordinate, if `count` of them share ‖θ‖².
        return np.minimum(squared_norm / count, limits)

    if last is None:
        sites = Factors(precision=1 / slab(d), shift=np.zeros(d))
        count = math.sqrt(k)
    else:
        sites = last.sites
        count = last.n_nonzero

    for _ in range(_SWEEPS):
        normal = posterior(sites)
        cavity = _cavity(normal, sites)

        # Damped, or it swings between none, as no coordinate alone is needed, and all.
        likely = _likely_count(cavity, k, slab)
        count = min(max(likely, count / _MAX_COUNT_STEP), count * _MAX_COUNT_STEP)

        # The new sites, times the cavity, have the moments that the true prior gives.
        mean, variance, inclusion = _spike_and_slab_moments(cavity, k, count, slab(count))
        least = _LEAST_SITE_PRECISION / slab(1)
        most = _MOST_SITE_PRECISION * (cavity.precision + 1 / slab(d))
        precision = np.clip(1 / variance - cavity.precision, least, most)
        sites = Factors(precision, shift=mean * (precision + cavity.precision) - cavity.shift)

    # Coordinates at their limits hold less than their share, which is no sign of a short θ.
    growth = float((mean @ mean + _BENEFIT_OF_DOUBT * variance.sum()) / slab(d).sum())
    return Belief(
        normal=Normal(mean, variance, normal.correlation),
        inclusion=inclusion,
        sites=sites,
        squared_norm=squared_norm * growth,
        n_nonzero=count,
    )


def _cavity(normal: Normal, sites: Factors) -> Factors:
    """Return what the data alone say of each coordinate, once the others are integrated out."""
    return Factors(
        precision=np.maximum(1 / normal.variance - sites.precision, 0),
        shift=normal.mean / normal.variance - sites.shift,
    )


def _likely_count(cavity: Factors, k: int, slab: Callable[[Floats], Floats]) -> float:
    """Return the geometric mean of the counts k, k/2, k/4, …, weighted by their posterior."""
    counts = k / 2.0 ** np.arange(k.bit_length())
    column = counts[:, None]
    zero, nonzero = _log_weights(cavity, column, slab(column))
    log_posteriors = np.logaddexp(zero, nonzero).sum(axis=1)
    log_posteriors[0] += np.log(_ODDS_OF_FULL)
    return float(np.exp(softmax(log_posteriors) @ np.log(counts)))


def _spike_and_slab_moments(
    cavity: Factors, k: int, count: float, slab: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return each coordinate's mean, variance and chance of being nonzero."""
    zero, nonzero = _log_weights(cavity, count, slab)
    inclusion = _inclusion_of_at_most(k, log_odds=nonzero - zero)

    variance_if_nonzero = 1 / (cavity.precision + 1 / slab)
    mean_if_nonzero = cavity.shift * variance_if_nonzero
    mean = inclusion * mean_if_nonzero
    variance = inclusion * (variance_if_nonzero + (1 - inclusion) * mean_if_nonzero**2)
    return mean, variance, inclusion


def _inclusion_of_at_most(k: int, log_odds: Floats) -> Floats:
    """Turn odds into chances that add up to k at most: once k are certain, the rest are zero."""
    for _ in range(_NEWTON_STEPS):
        inclusion: Floats = np.maximum(expit(log_odds), _TINY_CHANCE)
        excess = inclusion.sum() - k
        if excess < _TOLERATED_EXCESS:
            break
        slope = inclusion @ (1 - inclusion) + _TINY_CHANCE
        log_odds -= min(excess / slope, _MAX_NEWTON_STEP)
    return inclusion


def _log_weights(cavity: Factors, count: float | Floats, slab: Floats) -> tuple[Floats, Floats]:
    """Return log(prior · likelihood) of being zero and of not, if `count` are nonzero."""
    share = np.minimum(count / len(cavity.shift), _MAX_NONZERO_SHARE)
    growth = 1 + cavity.precision * slab
    log_bayes_factor = (cavity.shift**2 * slab / growth - np.log(growth)) / 2
    return np.log1p(-share), np.log(share) + log_bayes_factor
