"""Optimal designs: distributions over actions that tell much about every direction of θ.

A design is judged by its second moment M = E[x xᵀ]. The D-optimal one has the largest det M, and
the E-optimal one the largest least eigenvalue. The G-optimal one has the least max xᵀM⁻¹x.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np
import scipy.linalg

from hdbandit_gym.action_sets import ActionSet, LpSphere
from hdbandit_gym.action_sets.shape import is_symmetric, outline
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_MATRICES = 10  # about how many d × d arrays the search for a mixture holds at once
_E_OPTIMAL_POWER = 100  # A mean of the eigenvalues' powers of −100 is close to the least one's.
_MULTIPLICATIONS = 1e9  # The search takes as many steps as fit in these, within the next two.
_FEWEST_STEPS = 2
_MOST_STEPS = 300
_SINGULAR_EIGENVALUE = 1e-15  # Up to this share of the largest, the least is only rounding.
_LEAST_GAIN = 1e-30  # A weight that fell to 0 could never grow again.
_TINY = 1e-300  # It keeps a divisor above zero.
_G_OPTIMAL_SLACK = 1.05  # The largest variance may be this much above d, the least possible.


class ActionDistribution(Protocol):
    """A distribution over actions, from which a kernel can draw."""

    def draw(self, stream: Stream, out: Floats) -> None:
        """Draw an action.

        Parameters
        ----------
        stream : Stream
            The source of randomness.
        out : ndarray of shape (d,)
            Gets the action.
        """


class RandomCorners(NamedTuple):
    """Each coordinate takes one of two values, by a fair coin.

    Attributes
    ----------
    low, high : ndarray of shape (d,)
        The two values of each coordinate.
    """

    low: Floats
    high: Floats

    @long_kernel
    def draw(self, stream: Stream, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = self.high[i] if stream.below(2) else self.low[i]


class Categorical(NamedTuple):
    """One of a list of points, each with a probability of its own.

    Attributes
    ----------
    points : ndarray of shape (m, d)
        The actions.
    cumulative : ndarray of shape (m,)
        The running sum of their probabilities.
    """

    points: Floats
    cumulative: Floats

    @long_kernel
    def draw(self, stream: Stream, out: Floats) -> None:
        quantile = stream.uniform()
        last = len(self.points) - 1
        point = 0
        while point < last and self.cumulative[point] < quantile:
            point += 1
        assign(out, self.points[point])


class Design(NamedTuple):
    """Random actions, and their sizes with each coordinate in the unit that was given.

    Attributes
    ----------
    distribution : ActionDistribution
        Draws the actions.
    largest_entry : float
        The largest size of any coordinate of any action.
    largest_norm : float
        The length of the longest action.
    least_eigenvalue : float
        C_min, that of the second moment. It is 0 if the set does not span every direction.
    """

    distribution: ActionDistribution
    largest_entry: float
    largest_norm: float
    least_eigenvalue: float


def best_design(actions: ActionSet, units: Floats, e_optimal: bool) -> Design:
    """Find random actions that tell much about every direction, on any set.

    The design is optimal on centered cubes, balls and ℓ_p spheres. Elsewhere it is close to the
    best mixture of the set's `outline`: its arms, its principal axes or other extreme points.

    Parameters
    ----------
    actions : ActionSet
        The set to draw from.
    units : ndarray of shape (d,)
        The unit in which each coordinate counts.
    e_optimal : bool
        Whether to seek the largest least eigenvalue. If not, it seeks the largest determinant,
        which gives the same design in any units.
    """
    is_longest_on_the_axes = isinstance(actions, LpSphere) and actions.p < 2
    if is_symmetric(actions) and not is_longest_on_the_axes:
        return _design_on_corners(actions, units)

    checks.size(f"a design on {actions}", _MATRICES * actions.d**2, "lower d")
    points = outline(actions, units).copy()
    scaled = points / units
    weights, least = _best_weights(scaled, final_power=_E_OPTIMAL_POWER if e_optimal else 0)
    return Design(
        distribution=Categorical(points, cumulative=weights.cumsum()),
        largest_entry=np.abs(scaled).max(),
        largest_norm=np.linalg.norm(scaled, axis=1).max(),
        least_eigenvalue=least,
    )


def _design_on_corners(actions: ActionSet, units: Floats) -> Design:
    low = actions.argmax(-np.ones(actions.d))
    high = actions.argmax(np.ones(actions.d))
    sizes = np.maximum(np.abs(low), np.abs(high)) / units
    least_width = float(np.min((high - low) / units))
    return Design(
        distribution=RandomCorners(low, high),
        largest_entry=sizes.max(),
        largest_norm=math.hypot(*sizes),
        least_eigenvalue=least_width**2 / 4,
    )


def _best_weights(points: Floats, final_power: float) -> tuple[Floats, float]:
    """Return a weight for each point, and the least eigenvalue of their second moment M.

    This is the multiplicative algorithm for Kiefer's criterion, the trace of M^−p. The power p
    rises step by step from 0, which stands for the determinant.
    """
    count, d = points.shape
    if count < d:
        return np.full(count, 1 / count), 0.0

    # The first weights are the optimum where the points lie along orthogonal axes.
    weights = np.where(points.any(axis=1), 1.0, 0.0)
    if final_power > 0:
        weights *= np.sum(points**2, axis=1).clip(_TINY) ** -1.0

    cost_of_a_step = d * d * (count + 5 * d)
    steps = int(np.clip(_MULTIPLICATIONS / cost_of_a_step, _FEWEST_STEPS, _MOST_STEPS))
    for power in np.linspace(final_power / steps, final_power, steps):
        chances = weights / (weights.sum() or 1.0)
        values, vectors = np.linalg.eigh((points.T * chances) @ points)
        if values[0] <= _SINGULAR_EIGENVALUE * values[-1]:
            return chances, 0.0
        # How fast the criterion improves with each point's weight: xᵀM^−(1+p)x, up to a factor.
        gains = (points @ vectors) ** 2 @ (values[0] / values) ** (1 + power)
        weights = chances * np.maximum(gains / gains.max(), _LEAST_GAIN) ** (1 / (1 + power))
    return chances, float(values[0])


def g_optimal_design(points: Floats) -> tuple[Floats, float]:
    """Find weights on few of the points, under which no point's reward stays very uncertain.

    This is the Frank–Wolfe algorithm of Lattimore and Szepesvári, Bandit Algorithms, section 21.2.

    Parameters
    ----------
    points : ndarray of shape (n, d)
        Arms that span every direction.

    Returns
    -------
    weights : ndarray of shape (n,)
        A probability for each arm. Most are 0.
    largest_variance : float
        The largest xᵀM⁻¹x of any arm. It is at most 1.05 d.
    """
    count, d = points.shape
    # Start from d points that are far from dependent.
    _, pivots = scipy.linalg.qr(points.T, mode="r", pivoting=True)
    weights = np.zeros(count)
    weights[pivots[:d]] = 1 / d
    solved = points @ np.linalg.inv((points.T * weights) @ points)  # M⁻¹x, for each point x

    variances = np.sum(solved * points, axis=1)
    while variances.max() > _G_OPTIMAL_SLACK * d:
        worst = variances.argmax()
        variance = variances[worst]
        step = (variance / d - 1) / (variance - 1)
        weights *= 1 - step
        weights[worst] += step

        # The formula of Sherman and Morrison keeps `solved` up to date.
        overlaps = step / (1 - step + step * variance) * (solved @ points[worst])
        solved = (solved - np.outer(overlaps, solved[worst])) / (1 - step)
        variances = np.sum(solved * points, axis=1)
    return weights, float(variances.max())
