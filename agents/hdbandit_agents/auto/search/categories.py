"""Thompson sampling for each categorical knob, in a model where their effects add up."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdbandit_agents.auto.search.statistics import clip
from hdbandit_gym.support.arrays import Floats, Ints

_PRIOR_VARIANCE, _DRIFT = 1.5, 10.0  # The second is added each round, over τ².
_POSTERIOR_SCALE = 0.7  # Thompson sampling explores too much in a short study.


class Categories:
    """Each choice has an effect on the reward, and a variance of that in squared spreads."""

    def __init__(self, sizes: Sequence[int], start: Floats) -> None:
        self._knob = np.repeat(np.arange(len(sizes)), sizes).astype(int)
        self._ends = np.cumsum(sizes, dtype=int) - 1
        self.table = np.zeros((4, len(start)))  # effects, variances, tries and successes
        self.table[1], self.table[2:] = np.where(start, 1, _PRIOR_VARIANCE), start
        self._spread, self._tau = 0.0, 7.0

    def __len__(self) -> int:
        return len(self._ends)

    def effect(self, chosen: Floats) -> float:
        return float(self.table[0] @ chosen)

    def highest(self, *scores: NDArray[Any]) -> Floats:
        """Each knob's choice with the highest score. Later scores break ties."""
        return np.bincount(self._leaders(*scores), minlength=len(self._knob)).astype(float)

    def best(self) -> Floats:
        effects, variances, _, successes = self.table
        sound = (successes > 0) & (self._reliability() > 0.5)
        return self.highest(sound, effects - self._spread * np.sqrt(variances), -variances)

    def draw(self, rng: np.random.Generator) -> Floats:
        """Untried choices come first. Few knobs leave the best, or their effects would mingle."""
        effects, variances, tries, _ = self.table
        tickets, tie_breaks = rng.random((2, len(tries)))
        turns, retries = rng.random((2, len(self)))[:, self._knob]
        drawn = rng.normal(effects, _POSTERIOR_SCALE * self._spread * np.sqrt(variances))
        drawn[retries < 3 / self._tau] = 0  # The other knobs move, so losers get retried.
        chosen = self.highest(tickets < self._reliability() ** 2, tries == 0, drawn, tie_breaks)
        return np.where(turns < min(2 / len(self), 0.8), chosen, self.best())

    def learn(
        self, chosen: Floats, surprise: float, failed: bool, spread: float, tau: float
    ) -> None:
        """A Kalman filter without covariances."""
        effects, variances, tries, successes = self.table
        tries += chosen
        if failed:
            return
        if spread and self._spread:  # What was measured amid more noise is that much less sure.
            variances[successes > 0] *= min(self._spread / spread, 1e3) ** 2
            np.minimum(variances, 1e6, out=variances)
        successes += chosen
        total, self._spread, self._tau = 1 + float(variances @ chosen), spread, tau
        effects += chosen * variances / total * spread * clip(surprise, 3 * math.sqrt(total))
        variances += _DRIFT / tau**2 - chosen * variances**2 / total
        # Measured from the best, so that an untried choice is presumed to be as good.
        effects[successes == 0] = effects[np.flatnonzero(self.best())[self._knob]][successes == 0]

    def prefer(self, chosen: Floats) -> None:
        """Make these the best choices, by as little as it takes."""
        new, old = np.flatnonzero(chosen), np.flatnonzero(self.best())
        self.table[:, new] = self.table[:, old]
        self.table[1, new] *= 0.9

    def _reliability(self) -> Floats:
        """How often each choice works, relative to the best of its knob."""
        rates = (self.table[3] + 0.5) / (self.table[2] + 0.5)
        return np.asarray(rates / rates[self._leaders(self.table[2] > 0, rates)][self._knob])

    def _leaders(self, *scores: NDArray[Any]) -> Ints:
        return np.asarray(np.lexsort((*scores[::-1], self._knob))[self._ends])
