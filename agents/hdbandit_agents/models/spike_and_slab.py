"""A posterior for a θ that may be sparse: a spike-and-slab prior, and expectation propagation.

Each coordinate is 0, or else normal. How many are nonzero, and how long θ is, are learnt too.
Everything here is in units of the noise, and each coordinate of the actions in a unit of its own.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from hdbandit_gym.support.arrays import Floats

_SWEEPS = 2
_COUNT_STEP = 1.5
_BENEFIT_OF_DOUBT = 1.5  # Above 1, the guess of ‖θ‖ grows for as long as the data allow it.
_ODDS_OF_FULL = 20  # for k nonzero entries against k/2, k/4, …: a missed one costs more than a look
_SITE_RANGE = 1e-2, 1e4  # keeps each site's precision positive, and the data's from drowning in it


class Factors(NamedTuple):
    """exp(shift · θ − precision · θ² / 2), for each coordinate."""

    precision: Floats
    shift: Floats


class Normal(NamedTuple):
    mean: Floats
    variance: Floats
    correlation: Floats | None
    """A square root of the correlation matrix, with a row for each coordinate, if it is kept."""

    @classmethod
    def of(cls, mean: Floats, root: Floats) -> "Normal":
        """The covariance is root · rootᵀ."""
        variance = np.sum(root**2, axis=1)
        return cls(mean, variance, root / np.sqrt(variance)[:, None])


class Belief(NamedTuple):
    normal: Normal
    inclusion: Floats
    """The chance that each coordinate is nonzero."""
    sites: Factors
    """The Gaussian prior that gives this posterior's means and variances."""
    energy: float
    """The guess of ‖θ‖²."""
    sparsity: float
    """The guess of how many coordinates are nonzero."""

    def in_units(self, ratio: float) -> "Belief":
        """The sites and the energy in a unit that is `ratio` times as large, to go on from."""
        sites = Factors(self.sites.precision * ratio**2, self.sites.shift * ratio)
        return self._replace(sites=sites, energy=self.energy / ratio**2)


def infer(
    posterior: Callable[[Factors], Normal], last: Belief | None, k: int, limits: Floats
) -> Belief:
    """Refine the last belief, given the data's `posterior` under any Gaussian prior.

    `limits` bounds each coordinate's square, and the largest of them bounds ‖θ‖².
    """
    d, energy = len(limits), min(last.energy if last else math.inf, limits.max())

    def slab(count: float) -> Floats:
        """The variance of a nonzero coordinate, if `count` of them share the energy."""
        return np.minimum(energy / count, limits)

    sites = last.sites if last else Factors(1 / slab(d), np.zeros(d))
    count = last.sparsity if last else math.sqrt(k)
    for _ in range(_SWEEPS):
        normal = posterior(sites)
        # What the data alone say of each coordinate, once the others are integrated out.
        data = Factors(
            np.maximum(1 / normal.variance - sites.precision, 0),
            normal.mean / normal.variance - sites.shift,
        )
        # Damped, or it swings between none, as no coordinate alone is needed, and all.
        count = min(max(_likely_count(data, k, slab), count / _COUNT_STEP), count * _COUNT_STEP)
        mean, variance, inclusion = _spike_and_slab(data, k, count, slab(count))
        least, most = _SITE_RANGE
        precision = np.clip(
            1 / variance - data.precision, least / slab(1), most * (data.precision + 1 / slab(d))
        )
        sites = Factors(precision, mean * (precision + data.precision) - data.shift)
    # Coordinates at their limits hold less than their share, which is no sign of a short θ.
    energy *= float((mean @ mean + _BENEFIT_OF_DOUBT * variance.sum()) / slab(d).sum())
    return Belief(Normal(mean, variance, normal.correlation), inclusion, sites, energy, count)


def _likely_count(data: Factors, k: int, slabs: Callable[[float], Floats]) -> float:
    counts = k / 2.0 ** np.arange(k.bit_length())
    fits = [np.logaddexp(*_log_weights(data, count, slabs(count))).sum() for count in counts]
    fits[0] += np.log(_ODDS_OF_FULL)
    return float(np.exp(softmax(fits) @ np.log(counts)))


def _spike_and_slab(
    data: Factors, k: int, count: float, slab: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each coordinate's mean, variance and inclusion, for at most k nonzero ones."""
    zero, nonzero = _log_weights(data, count, slab)
    odds = nonzero - zero
    for _ in range(20):  # Once k coordinates are certain, no other can be nonzero.
        inclusion = np.maximum(expit(odds), 1e-12)
        excess = inclusion.sum() - k
        if excess < 1e-3:
            break
        odds -= min(excess / (inclusion @ (1 - inclusion) + 1e-12), 2.0)

    spread = 1 / (data.precision + 1 / slab)
    center = data.shift * spread
    return inclusion * center, inclusion * (spread + (1 - inclusion) * center**2), inclusion


def _log_weights(data: Factors, count: float, slab: Floats) -> tuple[float, Floats]:
    """Prior times likelihood of being zero and of not, if `count` coordinates are nonzero."""
    share = min(count / len(data.shift), 1 - 1e-9)
    growth = 1 + data.precision * slab
    return np.log1p(-share), np.log(share) + (data.shift**2 * slab / growth - np.log(growth)) / 2
