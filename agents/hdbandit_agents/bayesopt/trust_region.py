"""A box around the best point, which grows with success (Eriksson et al., 2019, appendix D)."""

import math

import numpy as np

from hdbandit_agents.models.gaussian_process import GaussianProcess
from hdbandit_gym.support.arrays import Floats

SHORTEST, LONGEST = 2.0**-7, 1.6
_SUCCESSES, _MOVED_COORDINATES, _MOST_CANDIDATES = 3, 20, 5_000


class TrustRegion:
    """It plays its `design` first. `patience` failures in a row halve its `length`."""

    def __init__(
        self, model: GaussianProcess, design: list[Floats], length: float, patience: int
    ) -> None:
        self.model, self.design, self.length, self.patience = model, design, length, patience
        self._successes = self._failures = 0
        self.proposal = np.empty(model.points.shape[1])

    @property
    def center(self) -> Floats:
        """Under noise, the best point is that of the highest posterior mean."""
        return np.array(self.model.points[self.model.best])

    @property
    def collapsed(self) -> bool:
        return self.length < SHORTEST

    def bid(self, rng: np.random.Generator) -> float:
        """Set `proposal` by Thompson sampling, and return the reward that was drawn for it."""
        if self.design or np.isnan(self.model.rewards).all():
            self.proposal = self.design[-1] if self.design else rng.random(len(self.proposal))
            return math.inf
        center, scales = self.center, self.model.lengthscales
        reach = self.length / 2 * scales / np.exp(np.log(scales).mean())
        low, high = np.maximum(center - reach, 0), np.minimum(center + reach, 1)
        shape = min(100 * len(center), _MOST_CANDIDATES), len(center)
        candidates = low + (high - low) * rng.random(shape)
        if len(center) > _MOVED_COORDINATES:
            np.copyto(candidates, center, where=rng.random(shape) * shape[1] > _MOVED_COORDINATES)
        values = self.model.draw(candidates, rng)
        self.proposal = candidates[values.argmax()].copy()
        return self.model.in_reward_units(values.max())

    def observe(self, reward: float) -> None:
        self.model.add(self.proposal, reward)
        if self.design:
            self.design.pop()
            return
        means = self.model.means
        success = means[-1] > means[:-1].max() + 1e-3  # of the rewards' spread
        self._successes = (self._successes + 1) * success
        self._failures = (self._failures + 1) * (not success)
        if self._successes == _SUCCESSES:
            self.length, self._successes = min(2 * self.length, LONGEST), 0
        elif self._failures == self.patience:
            self.length, self._failures = self.length / 2, 0

    def best_reward(self) -> float:
        """The estimate for `center`."""
        if np.isnan(self.model.rewards).all():
            return -math.inf
        return self.model.in_reward_units(self.model.means[self.model.best])
