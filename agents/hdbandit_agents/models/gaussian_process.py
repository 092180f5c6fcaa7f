"""A Gaussian process on the unit cube, with a lengthscale for each coordinate."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # It loads `optimize`, which takes a while, on first use.
from scipy.spatial.distance import cdist

from hdbandit_agents.models.surrogate import Data, Matern, Surrogate
from hdbandit_gym.support.arrays import Floats

MAX_ROWS = 1_000
"""Past this many, the oldest rows but the best are forgotten."""
MIN_LENGTHSCALE = 0.005
"""The shortest lengthscale that a fit may choose, as a share of the cube's side."""
WILD_MARGIN = 1_000
"""A single reward that lies this many ranges from all others counts as the nearest of them."""

_TOO_FEW_TO_JUDGE = 10  # Among this many rewards or fewer, none counts as wild.
_REFIT_GROWTH = 1.1  # A fit is costly, so it waits until the data have grown by this factor.
_FIT_OPTIONS = {"maxiter": 30, "ftol": 1e-4}
_FOURIER_FEATURES = 1_024
_SPECTRAL_DEGREES = (
    5  # The spectrum of Matérn-5/2 is Student's t with this many degrees of freedom.
)
_BLOCK_ROWS = 100  # The covariances of this many points at a time stay in the processor's cache.
_MIN_POSTERIOR_VARIANCE = 1e-12  # Rounding may take it below 0 at a point that was played.

# The slots of a vector of hyperparameters
_LENGTHSCALES = slice(None, -2)
_SIGNAL_VARIANCE = -2
_NOISE_VARIANCE = -1


class _Hyperparameters(NamedTuple):
    """A start or a limit of the fit. It has one lengthscale for all coordinates.

    The variances are those of standardized rewards.
    """

    lengthscale: float
    signal_variance: float
    noise_variance: float

    def vector(self, d: int) -> Floats:
        """Return d lengthscales, followed by the two variances."""
        return np.repeat(self, [d, 1, 1])


_LOWEST = _Hyperparameters(lengthscale=MIN_LENGTHSCALE, signal_variance=0.05, noise_variance=1e-6)
_INITIAL = _Hyperparameters(lengthscale=0.5, signal_variance=1.0, noise_variance=0.05)
_MAX_SIGNAL_VARIANCE = 20.0
_MAX_NOISE_VARIANCE = 1.0  # Noise may explain everything.
_MAX_JITTER = 1e-3  # Exact rewards still need a little noise, to keep the matrix invertible.


class _Matern52(Matern):
    """The Matérn covariance of order 5/2. It has no use for `roughness`."""

    def at(self, distances: Floats) -> Floats:
        scaled = distances * (math.sqrt(5) / self.length)
        return self.amplitude**2 * (1 + scaled + scaled * scaled / 3) * np.exp(-scaled)

    def slope(self, distances: Floats) -> Floats:
        """Return k′(r) / r. Times an offset between two points, that is the gradient."""
        scaled = distances * (math.sqrt(5) / self.length)
        return -5 / 3 * (self.amplitude / self.length) ** 2 * (1 + scaled) * np.exp(-scaled)


class GaussianProcess:
    """Points with their rewards, and the posterior that they give under a Matérn-5/2 kernel.

    It models *scores*: the rewards, standardized to mean 0 and variance 1. A reward of NaN counts
    as the worst one. The lengthscales, the signal's variance and the noise's are fitted by marginal
    likelihood whenever the data have grown by a tenth.

    Parameters
    ----------
    d : int
        The dimension of the cube.
    max_lengthscale : float
        The longest lengthscale that a fit may choose, as a share of the cube's side.
    noisy : bool
        Whether the rewards may have noise. If not, the posterior passes close to each of them.

    Attributes
    ----------
    points : ndarray of shape (rows, d)
        The points that it remembers, oldest first.
    rewards : ndarray of shape (rows,)
        Their rewards, as given.
    means : ndarray of shape (rows,)
        The posterior mean of each one's score.
    count : int
        How many rows have been added, with those that it has forgotten.
    """

    def __init__(self, d: int, max_lengthscale: float, noisy: bool) -> None:
        self.points = np.empty((0, d))
        self.rewards = np.empty(0)
        self.means = np.empty(0)
        self.count = 0
        self._count_at_last_fit = 0
        self._parameters = _INITIAL.vector(d)
        self._highest = _Hyperparameters(
            lengthscale=max_lengthscale,
            signal_variance=_MAX_SIGNAL_VARIANCE,
            noise_variance=_MAX_NOISE_VARIANCE if noisy else _MAX_JITTER,
        )

    @property
    def d(self) -> int:
        """The dimension of the cube."""
        return int(self.points.shape[1])

    @property
    def lengthscales(self) -> Floats:
        """For each coordinate, the distance over which the reward changes much."""
        return self._parameters[_LENGTHSCALES]

    @property
    def has_rewards(self) -> bool:
        """Whether there is a row that did not fail."""
        return not np.isnan(self.rewards).all()

    @property
    def best_row(self) -> int:
        """The number of the row with the highest posterior mean, among those that did not fail."""
        failed = np.isnan(self.rewards)
        return int(np.argmax(np.where(failed, -np.inf, self.means)))

    @property
    def best_point(self) -> Floats:
        """A copy of the point of `best_row`."""
        return np.array(self.points[self.best_row])

    def add(self, point: Floats, reward: float) -> None:
        """Learn from one more row. A full model forgets its oldest row that is not the best.

        Parameters
        ----------
        point : ndarray of shape (d,)
            A point of the unit cube.
        reward : float
            What it earned, or NaN if it failed.
        """
        kept = np.arange(len(self.rewards))
        if len(kept) == MAX_ROWS:
            forgotten = 1 if self.best_row == 0 else 0
            kept = np.delete(kept, forgotten)
        self.count += 1
        points = np.vstack([self.points[kept], point])
        rewards = np.append(self.rewards[kept], reward)
        self.set_rows(points, rewards)

    def set_rows(self, points: Floats, rewards: Floats) -> None:
        """Replace all the rows, and bring the posterior up to date.

        Parameters
        ----------
        points : ndarray of shape (rows, d)
            Points of the unit cube. Their dimension may differ from that of the old ones.
        rewards : ndarray of shape (rows,)
            What each earned, or NaN if it failed.
        """
        has_new_dimension = points.shape[1] != self.d
        self.points = points
        self.rewards = rewards
        self._scores = _standardized(rewards)
        if has_new_dimension or self.count >= _REFIT_GROWTH * self._count_at_last_fit:
            self._fit()
        self._posterior = self._posterior_under(self._parameters)
        # With weights w = (K + σ²I)⁻¹y, the means at the rows are Kw = y − σ²w.
        self.means = self._scores - self._parameters[_NOISE_VARIANCE] * self._posterior.weights

    def in_reward_units(self, score: float) -> float:
        """Return the reward that a score stands for.

        Parameters
        ----------
        score : float
            A standardized value, as in `means` or from `draw`.
        """
        # It interpolates between the extremes, as the rewards' mean and variance may overflow.
        top = self._scores.argmax()
        bottom = self._scores.argmin()
        score_range = self._scores[top] - self._scores[bottom]
        share = float((score - self._scores[bottom]) / (score_range or 1.0))
        rewards = _cleaned(self.rewards)
        return share * float(rewards[top]) + (1 - share) * float(rewards[bottom])

    def draw(self, points: Floats, rng: np.random.Generator) -> Floats:
        """Draw one function from the posterior, in time linear in the number of points.

        A function is drawn from the prior, and then moved to fit the data.

        Parameters
        ----------
        points : ndarray of shape (n, d)
            Where to evaluate the function.
        rng : numpy.random.Generator
            The source of the draw.

        Returns
        -------
        ndarray of shape (n,)
            The function's scores.

        References
        ----------
        Wilson, Borovitskiy, Terenin, Mostowsky and Deisenroth, Efficiently Sampling Functions from
        Gaussian Process Posteriors, ICML 2020.
        """
        # The model's own rows come first, and then the new points. Offsets from one of those stay
        # small in a small trust region, where float32 would otherwise lose the differences.
        known = len(self.points)
        offsets = (np.vstack([self.points, points]) - points[0]) / self.lengthscales
        values = self._draw_from_prior(offsets, rng)

        noise = rng.normal(0, self._parameters[_NOISE_VARIANCE] ** 0.5, known)
        weights = self._posterior.solve(self._scores - values[:known] - noise)
        squared_norms = np.sum(offsets**2, axis=1)
        for first in range(known, len(offsets), _BLOCK_ROWS):
            block = slice(first, first + _BLOCK_ROWS)
            cross_terms = 2 * offsets[block] @ offsets[:known].T
            squared_distances = squared_norms[block, None] + squared_norms[:known] - cross_terms
            distances = np.sqrt(np.abs(squared_distances))  # Rounding may leave them below 0.
            values[block] += self._posterior.covariance.at(distances) @ weights
        return values[known:]

    def upper_bounds(self, points: Floats, width: float) -> tuple[Floats, Floats]:
        """Compute the posterior means plus a multiple of the standard deviations.

        Parameters
        ----------
        points : ndarray of shape (n, d)
            Where to evaluate them.
        width : float
            How many standard deviations to add.

        Returns
        -------
        bounds : ndarray of shape (n,)
            The bounds, as scores.
        gradients : ndarray of shape (n, d)
            The gradient of each bound by its point.
        """
        posterior = self._posterior
        covariance = _Matern52(*posterior.covariance)
        known = posterior.data.points
        scaled = points / self.lengthscales
        distances = cdist(known, scaled)
        covariances = covariance.at(distances)  # of shape (rows, n)
        solved = posterior.solve(covariances)
        variances = covariance.variance - np.sum(covariances * solved, axis=0)
        deviations = np.sqrt(variances.clip(_MIN_POSTERIOR_VARIANCE))
        bounds = posterior.weights @ covariances + width * deviations

        # The chain rule goes from a bound to its covariances, and from those to the offsets.
        slopes = posterior.weights[:, None] - width * solved / deviations
        slopes *= covariance.slope(distances)
        scaled_gradients = slopes.sum(axis=0)[:, None] * scaled - slopes.T @ known
        return bounds, scaled_gradients / self.lengthscales

    def _draw_from_prior(self, offsets: Floats, rng: np.random.Generator) -> Floats:
        """Evaluate a sum of random Fourier features. They are in float32, for speed."""
        frequencies = rng.standard_normal((self.d, _FOURIER_FEATURES))
        chi_squares = rng.chisquare(_SPECTRAL_DEGREES, _FOURIER_FEATURES)
        frequencies /= np.sqrt(chi_squares / _SPECTRAL_DEGREES)
        phases = rng.uniform(0, 2 * math.pi, _FOURIER_FEATURES)
        amplitude_std = math.sqrt(2 * self._parameters[_SIGNAL_VARIANCE] / _FOURIER_FEATURES)
        amplitudes = rng.normal(0, amplitude_std, _FOURIER_FEATURES)

        angles = offsets.astype(np.float32) @ frequencies.astype(np.float32)
        angles += phases.astype(np.float32)
        waves = np.cos(angles, out=angles)
        values: Floats = (waves @ amplitudes.astype(np.float32)).astype(float)
        return values

    def _fit(self) -> None:
        """Maximize the marginal likelihood, from the same start each time."""
        d = self.d
        start = np.log(_INITIAL.vector(d))
        start[_LENGTHSCALES] += math.log(d) / 2 - 1  # Distances grow as √d.
        bounds = scipy.optimize.Bounds(np.log(_LOWEST.vector(d)), np.log(self._highest.vector(d)))
        result = scipy.optimize.minimize(
            self._cost, start, jac=True, bounds=bounds, options=_FIT_OPTIONS
        )
        self._parameters = np.exp(result.x)
        self._count_at_last_fit = self.count

    def _cost(self, log_parameters: Floats) -> tuple[float, Floats]:
        """Return the negative log marginal likelihood, and its gradient by the logarithms.

        The gradient is equation 5.9 of Rasmussen and Williams, Gaussian Processes for Machine
        Learning (2006). Each `by_…` is the cost's derivative by that thing.
        """
        posterior = self._posterior_under(np.exp(log_parameters))
        covariance = _Matern52(*posterior.covariance)
        points = posterior.data.points
        weights = posterior.weights

        by_covariance = (posterior.precision() - np.outer(weights, weights)) / 2
        by_offset = by_covariance * covariance.slope(cdist(points, points))
        # Row i is the sum over j of by_offset[i, j] · (xⱼ − xᵢ).
        weighted_offsets = by_offset @ points - by_offset.sum(axis=1)[:, None] * points
        by_lengthscales = 2 * np.sum(points * weighted_offsets, axis=0)
        by_noise = by_covariance.trace() * math.exp(log_parameters[_NOISE_VARIANCE])
        # Raising both variances alike scales the whole matrix, which has a simple derivative.
        by_both_variances = (len(points) - weights @ self._scores) / 2
        by_signal = by_both_variances - by_noise
        return posterior.negative_log_likelihood, np.append(by_lengthscales, [by_signal, by_noise])

    def _posterior_under(self, parameters: Floats) -> Surrogate:
        """Condition on the rows. Points are divided by the lengthscales, which leaves one of 1."""
        rows = len(self.points)
        scaled = self.points / parameters[_LENGTHSCALES]
        noise_variances = np.full(rows, parameters[_NOISE_VARIANCE])
        data = Data(scaled, self._scores, noise_variances)
        amplitude = math.sqrt(parameters[_SIGNAL_VARIANCE])
        covariance = _Matern52(amplitude=amplitude, length=1.0, roughness=0.0)
        no_blur = np.zeros(rows)  # Each row is a single point, and no merged group.
        return Surrogate(data, no_blur, covariance)


def _standardized(rewards: Floats) -> Floats:
    values = _cleaned(rewards)
    values /= np.abs(values).max() or 1.0  # so that their squares stay finite
    scores: Floats = (values - values.mean()) / (values.std() or 1.0)
    return scores


def _cleaned(rewards: Floats) -> Floats:
    """Return a copy with the worst reward for each failure, and without a wild one."""
    failed = np.isnan(rewards)
    if failed.all():
        return np.zeros(len(rewards))
    lowest, highest = _believed_range(np.sort(rewards[~failed]))
    return np.where(failed, lowest, rewards).clip(lowest, highest)


def _believed_range(ordered: Floats) -> tuple[float, float]:
    """Return the range of sorted rewards, without an end that lies far from all the others.

    Such a reward would flatten the rest, once they are standardized.
    """
    lowest = ordered[0]
    highest = ordered[-1]
    if len(ordered) <= _TOO_FEW_TO_JUDGE:
        return lowest, highest
    second_lowest = ordered[1]
    second_highest = ordered[-2]
    # All differences are halved, since a whole one may overflow.
    inner_range = second_highest / 2 - second_lowest / 2
    if inner_range > 0:
        if (second_lowest / 2 - lowest / 2) / WILD_MARGIN > inner_range:
            lowest = second_lowest
        if (highest / 2 - second_highest / 2) / WILD_MARGIN > inner_range:
            highest = second_highest
    return lowest, highest
