"""INF (Audibert and Bubeck, 2009) in its Tsallis form (Zimmert and Seldin, 2021)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.routines.trees import SumTree
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import fill
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

_REACH, _TERMS = 1 / 16, 14  # The first term left out is below rounding.
_X, _ANCHOR, _GAP = range(3)


class TsallisINF(NamedTuple):
    """Plays arm i with probability t / (Lᵢ − x)², where x makes these sum to 1.

    L is the importance-weighted loss of rewards in [0, 1]. The regret is at most 4√(KT) + 1.

    x moves slowly, so the sum is kept as a power series around an anchor a, and arms are drawn at
    a and corrected by rejection. With g the least Lᵢ − a and uᵢ = g / (Lᵢ − a), the sum is
    t / g² · Σₘ (m + 1) δᵐ Σᵢ uᵢᵐ⁺² for δ = (x − a) / g. A round is O(log K), but for a new anchor
    whenever δ leaves the series' reach. That costs O(K), and lasts for the order of g ≥ √t rounds.
    """

    stream: Stream
    losses: Floats
    squares: SumTree  # of u
    moments: Floats  # Σ u², Σ u³, …
    places: Floats
    rounds: Ints

    @classmethod
    def start(cls, n_arms: int, stream: Stream) -> "TsallisINF":
        series = SumTree.empty(n_arms), np.zeros(_TERMS), np.zeros(3)
        routine = cls(stream, np.zeros(n_arms), *series, np.ones(1, np.int64))
        routine._anchor_at(-math.sqrt(n_arms))
        return routine

    @kernel
    def probability(self, arm: int) -> float:
        return float(self.rounds[0] / (self.losses[arm] - self.places[_X]) ** 2)

    @kernel
    def choose(self) -> int:
        x, anchor = self.places[_X], self.places[_ANCHOR]
        largest = 1 / (1 - max(x - anchor, 0.0) / self.places[_GAP])  # of the ratios below
        while True:
            arm = self.squares.draw(self.stream.uniform())
            ratio = (self.losses[arm] - anchor) / (self.losses[arm] - x)
            if self.stream.uniform() * largest**2 < ratio**2:
                return arm

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        self._count(arm, -1.0)
        self.losses[arm] += (1 - reward) / self.probability(arm)
        self.squares.set(arm, self._count(arm, 1.0))
        self.rounds[0] += 1
        self._normalize()

    @kernel
    def _normalize(self) -> None:
        """Newton's method on the sum to the power −½, from the last round's x."""
        for _ in range(50):
            gap = self.places[_GAP]
            delta, total, slope = (self.places[_X] - self.places[_ANCHOR]) / gap, 0.0, 0.0
            for m in range(_TERMS - 1, -1, -1):
                total, slope = total * delta + (m + 1) * self.moments[m], slope * delta + total
            excess = math.sqrt(self.rounds[0] * total) / gap - 1
            step = 2 * excess * total / slope
            self.places[_X] -= step * gap
            if abs(delta - step) > _REACH:
                self._anchor_at(self.places[_X])
            elif abs(step) < 1e-6:  # The error that is left is its square.
                break

    @long_kernel
    def _anchor_at(self, x: float) -> None:
        least = min(self.losses)
        x = min(x, least - math.sqrt(self.rounds[0]))  # No probability may pass 1.
        self.places[_X], self.places[_ANCHOR], self.places[_GAP] = x, x, least - x
        fill(self.moments, 0.0)
        for arm in range(len(self.losses)):
            self.squares.stage(arm, self._count(arm, 1.0))
        self.squares.rebuild()

    @kernel
    def _count(self, arm: int, sign: float) -> float:
        """Add an arm to the moments or take it out, and return its u²."""
        u = self.places[_GAP] / (self.losses[arm] - self.places[_ANCHOR])
        power = sign * u
        for m in range(_TERMS):
            power *= u
            self.moments[m] += power
        return float(u * u)
