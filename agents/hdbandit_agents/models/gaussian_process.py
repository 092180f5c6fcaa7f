"""A Gaussian process on the unit cube, with a lengthscale for each coordinate."""

import math

import numpy as np
import scipy  # It loads `optimize`, which takes a while, on first use.
from scipy.spatial.distance import cdist

from hdbandit_agents.models.surrogate import Data, Matern, Surrogate
from hdbandit_gym.support.arrays import Floats

MAX_ROWS = 1_000
"""Past this many, the oldest rows but the best are forgotten."""
WILD_MARGIN = 1_000
"""A single reward that lies this many ranges from all others counts as the nearest of them."""
_FEWEST_TO_JUDGE = 10
_FEATURES = 1_024
_REFIT_GROWTH, _FIT_STEPS = 1.1, 30
# For a lengthscale, the signal's variance and the noise's, on standardized rewards:
_LEAST, _FIRST = (0.005, 0.05, 1e-6), (0.5, 1.0, 0.05)


class Matern52(Matern):
    """The Matérn covariance of order 5/2."""

    def at(self, distances: Floats) -> Floats:
        scaled = distances * (math.sqrt(5) / self.length)
        return self.amplitude**2 * (1 + scaled + scaled * scaled / 3) * np.exp(-scaled)

    def slope(self, distances: Floats) -> Floats:
        """The derivative by the distance, over the distance."""
        scaled = distances * (math.sqrt(5) / self.length)
        return -5 / 3 * (self.amplitude / self.length) ** 2 * (1 + scaled) * np.exp(-scaled)


class GaussianProcess:
    """Rows, and the posterior that they give. A reward of NaN counts as the worst one."""

    def __init__(self, d: int, max_lengthscale: float, noisy: bool) -> None:
        self.points, self.rewards = np.empty((0, d)), np.empty(0)
        self.count = 0
        self._largest = max_lengthscale, 20.0, 1.0 if noisy else 1e-3
        self._fitted_at = 0
        self._parameters = self._for_each(_FIRST)

    def add(self, point: Floats, reward: float) -> None:
        kept = np.arange(len(self.rewards))
        if len(kept) == MAX_ROWS:
            kept = np.delete(kept, int(self.best == 0))
        self.count += 1
        self.set_rows(np.vstack([self.points[kept], point]), np.append(self.rewards[kept], reward))

    def set_rows(self, points: Floats, rewards: Floats) -> None:
        reshaped = points.shape[1] != self.points.shape[1]
        self.points, self.rewards = points, rewards
        self._scores = _standardized(rewards)
        if reshaped or self.count >= _REFIT_GROWTH * self._fitted_at:
            self._fit()
        self.surrogate = self._posterior(self._parameters)
        self.means: Floats = self._scores - self._parameters[-1] * self.surrogate.weights
        """The posterior means at the rows, standardized."""

    @property
    def lengthscales(self) -> Floats:
        return self._parameters[:-2]

    @property
    def best(self) -> int:
        return int(np.argmax(np.where(np.isnan(self.rewards), -np.inf, self.means)))

    def in_reward_units(self, score: float) -> float:
        top, bottom = self._scores.argmax(), self._scores.argmin()
        rewards, spread = _filled(self.rewards), self._scores[top] - self._scores[bottom]
        share = float((score - self._scores[bottom]) / (spread or 1.0))
        return share * float(rewards[top]) + (1 - share) * float(rewards[bottom])

    def draw(self, points: Floats, rng: np.random.Generator) -> Floats:
        """One function of the posterior at these points, in time linear in their number.

        A draw of the prior, from random Fourier features, is moved to fit the data (Wilson et al.,
        2020). The kernel's spectrum is Student's t with five degrees of freedom.
        """
        n, (variance, noise) = len(self.points), self._parameters[-2:]
        offsets = (np.vstack([self.points, points]) - points[0]) / self.lengthscales
        frequencies = rng.standard_normal((points.shape[1], _FEATURES))
        frequencies /= np.sqrt(rng.chisquare(5, _FEATURES) / 5)
        angles = offsets.astype(np.float32) @ frequencies.astype(np.float32)
        angles += rng.uniform(0, 2 * math.pi, _FEATURES).astype(np.float32)
        weights = rng.normal(0, math.sqrt(2 * variance / _FEATURES), _FEATURES).astype(np.float32)
        values: Floats = (np.cos(angles, out=angles) @ weights).astype(float)
        pulls = self.surrogate.solve(self._scores - values[:n] - rng.normal(0, noise**0.5, n))
        squares = np.sum(offsets**2, axis=1)
        for first in range(n, len(offsets), 100):  # Blocks stay in the cache.
            rows = slice(first, first + 100)
            gaps = squares[rows, None] + squares[:n] - 2 * offsets[rows] @ offsets[:n].T
            values[rows] += self.surrogate.covariance.at(np.sqrt(np.abs(gaps))) @ pulls
        return values[n:]

    def upper_bounds(self, points: Floats, width: float) -> tuple[Floats, Floats]:
        """The posterior means plus `width` standard deviations, and their gradients."""
        surrogate, covariance = self.surrogate, Matern52(*self.surrogate.covariance)
        known, points = surrogate.data.points, points / self.lengthscales
        distances = cdist(known, points)
        shared = covariance.at(distances)
        solved = surrogate.solve(shared)
        deviations = np.sqrt((covariance.variance - np.sum(shared * solved, axis=0)).clip(1e-12))
        pulls = surrogate.weights[:, None] - width * solved / deviations
        pulls *= covariance.slope(distances)
        gradients = (pulls.sum(axis=0)[:, None] * points - pulls.T @ known) / self.lengthscales
        return surrogate.weights @ shared + width * deviations, gradients

    def _fit(self) -> None:
        """Maximize the marginal likelihood, from the same start each time."""
        low, high = np.log(self._for_each(_LEAST)), np.log(self._for_each(self._largest))
        start = np.log(self._for_each(_FIRST))
        start[:-2] += math.log(self.points.shape[1]) / 2 - 1  # Distances grow as √d.
        bounds, options = scipy.optimize.Bounds(low, high), {"maxiter": _FIT_STEPS, "ftol": 1e-4}
        found = scipy.optimize.minimize(self._cost, start, jac=True, bounds=bounds, options=options)
        self._parameters, self._fitted_at = np.exp(found.x), self.count

    def _cost(self, logs: Floats) -> tuple[float, Floats]:
        """The negative log marginal likelihood, and its gradient (Rasmussen and Williams, 5.9)."""
        surrogate = self._posterior(np.exp(logs))
        points, covariance = surrogate.data.points, Matern52(*surrogate.covariance)
        weights = surrogate.weights
        by_entry = (surrogate.precision() - np.outer(weights, weights)) / 2
        by_pair = by_entry * covariance.slope(cdist(points, points))
        by_lengths = 2 * np.sum(points * (by_pair @ points - by_pair.sum(1)[:, None] * points), 0)
        by_noise = by_entry.trace() * math.exp(logs[-1])
        by_variance = (len(points) - weights @ self._scores) / 2 - by_noise
        return surrogate.surprise, np.append(by_lengths, [by_variance, by_noise])

    def _posterior(self, parameters: Floats) -> Surrogate:
        ones, (variance, noise) = np.ones(len(self.points)), parameters[-2:]
        data = Data(self.points / parameters[:-2], self._scores, noise * ones)
        return Surrogate(data, 0 * ones, Matern52(math.sqrt(variance), 1.0, 0.0))

    def _for_each(self, values: tuple[float, float, float]) -> Floats:
        return np.repeat(values, [self.points.shape[1], 1, 1])


def _filled(rewards: Floats) -> Floats:
    """With the worst reward for each failure, and without a wild one."""
    failed = np.isnan(rewards)
    if failed.all():
        return np.zeros(len(rewards))
    lowest, highest = _believed_range(np.sort(rewards[~failed]))
    return np.where(failed, lowest, rewards).clip(lowest, highest)


def _believed_range(ordered: Floats) -> tuple[float, float]:
    """One reward far from all others would flatten the rest, once they are standardized."""
    lowest, highest = ordered[0], ordered[-1]
    if len(ordered) > _FEWEST_TO_JUDGE and (width := ordered[-2] / 2 - ordered[1] / 2) > 0:
        # In halves, since a whole difference may overflow.
        if (ordered[1] / 2 - lowest / 2) / WILD_MARGIN > width:
            lowest = ordered[1]
        if (highest / 2 - ordered[-2] / 2) / WILD_MARGIN > width:
            highest = ordered[-2]
    return lowest, highest


def _standardized(rewards: Floats) -> Floats:
    values = _filled(rewards)
    values /= np.abs(values).max() or 1.0
    scores: Floats = (values - values.mean()) / (values.std() or 1.0)
    return scores
