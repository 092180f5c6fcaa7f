"""How much a setting's reward varies from one play to the next, and whether it does at all."""

import math
from collections import deque

from hdbandit_agents.auto.search.statistics import Moments

_RECENT_ROWS = 8
_LUCK = 0.02  # Repeats count as exact once it is this unlikely that they all agreed by chance.
_ROUNDING = 1e-3  # of the differences between settings. Less noise than that is none.


class Repeats:
    """The differences between successive plays of the same setting.

    Two equal rewards do not prove that there is no noise, as most rounds of a shop sell nothing. So
    it also counts how often different settings tie.
    """

    def __init__(self) -> None:
        self._differences = Moments()
        self._recent = deque[float](maxlen=_RECENT_ROWS)
        self._pairs = 0  # of different settings
        self._ties = 0  # among those
        self._usual_gap = 0.0

    @property
    def noise(self) -> float:
        """The standard deviation of one reward. It is infinite before the first repeat."""
        if not self._differences.count:
            return math.inf
        return math.hypot(self._differences.std, self._differences.mean) / math.sqrt(2)

    @property
    def all_agree(self) -> bool:
        """Whether no repeat has shown any noise yet."""
        return not self._differences.count or self.noise <= _ROUNDING * self._usual_gap

    @property
    def are_exact(self) -> bool:
        """Whether repeats have always agreed, more often than other rows do by chance."""
        chance_of_a_tie = min((self._ties + 0.5) / (self._pairs + 0.5), 1)
        return self.all_agree and chance_of_a_tie**self._differences.count < _LUCK

    def add_repeat(self, reward: float, earlier: float) -> None:
        """Count a setting that was played again.

        Parameters
        ----------
        reward, earlier : float
            What it earned now, and the last time.
        """
        self._differences.add(reward - earlier)

    def add_other(self, reward: float) -> None:
        """Count a setting that is not known to have been played before.

        Parameters
        ----------
        reward : float
            What it earned.
        """
        self._ties += self._recent.count(reward)
        self._pairs += len(self._recent)
        gaps = sorted(abs(reward - other) for other in self._recent if other != reward)
        if gaps and (not self._usual_gap or len(self._recent) < _RECENT_ROWS):
            self._usual_gap = gaps[(len(gaps) - 1) // 2]  # Later gaps vanish, as the steps do.
        self._recent.append(reward)
