"""INF in its Tsallis form, for rewards in [0, 1] that an adversary chooses."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.routines.trees import SumTree
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import fill
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

# While |δ| is within the reach, the first term that the series leaves out is below rounding.
_SERIES_REACH = 1 / 16
_SERIES_TERMS = 14

_MOST_NEWTON_STEPS = 50
_SMALL_NEWTON_STEP = 1e-6  # The error that such a step leaves is its square.

# The slots of `TsallisINF.normalizer`.
_X, _ANCHOR, _GAP = range(3)


class TsallisINF(NamedTuple):
    """Plays arm i in round t with probability t / (Lᵢ − x)², where x makes these sum to 1.

    L is the importance-weighted loss. The regret over T rounds and K arms is at most 4√(KT) + 1.

    x moves slowly, so the sum is kept as a power series around an anchor a, and arms are drawn at
    a and corrected by rejection. With g the least Lᵢ − a and uᵢ = g / (Lᵢ − a), the sum is
    t / g² · Σₘ (m + 1) δᵐ Σᵢ uᵢᵐ⁺² for δ = (x − a) / g. A round is O(log K), but for a new anchor
    whenever δ leaves the series' reach. That costs O(K), and lasts for the order of g ≥ √t rounds.

    Attributes
    ----------
    stream : Stream
        The source of randomness.
    losses : ndarray of shape (K,)
        L, the sum for each arm of (1 − reward) over the probability with which it was played.
    squares : SumTree
        The uᵢ², which are in proportion to the probabilities at the anchor.
    moments : ndarray of shape (14,)
        Σ u², Σ u³ and so on, one for each term of the series.
    normalizer : ndarray of shape (3,)
        It holds x, the anchor a and the gap g.
    rounds : ndarray of shape (1,)
        t, the number of the coming round, from 1.

    References
    ----------
    Audibert and Bubeck, Minimax Policies for Adversarial and Stochastic Bandits, COLT 2009.

    Zimmert and Seldin, Tsallis-INF: An Optimal Algorithm for Stochastic and Adversarial Bandits,
    JMLR 2021.
    """

    stream: Stream
    losses: Floats
    squares: SumTree
    moments: Floats
    normalizer: Floats
    rounds: Ints

    @classmethod
    def start(cls, n_arms: int, stream: Stream) -> "TsallisINF":
        """Return the routine before its first round.

        Parameters
        ----------
        n_arms : int
            K, the number of arms.
        stream : Stream
            The source of randomness.
        """
        routine = cls(
            stream=stream,
            losses=np.zeros(n_arms),
            squares=SumTree.empty(n_arms),
            moments=np.zeros(_SERIES_TERMS),
            normalizer=np.zeros(3),
            rounds=np.ones(1, np.int64),
        )
        routine._anchor_at(-math.sqrt(n_arms))  # There every arm has the probability 1 / K.
        return routine

    @kernel
    def probability(self, arm: int) -> float:
        """Return the chance that `choose` gives an arm.

        Parameters
        ----------
        arm : int
            The number of the arm.
        """
        return float(self.rounds[0] / (self.losses[arm] - self.normalizer[_X]) ** 2)

    @kernel
    def choose(self) -> int:
        x = self.normalizer[_X]
        anchor = self.normalizer[_ANCHOR]
        largest_ratio = 1 / (1 - max(x - anchor, 0.0) / self.normalizer[_GAP])
        while True:
            arm = self.squares.draw(self.stream.uniform())
            # Its square is the arm's probability at x over that at the anchor.
            ratio = (self.losses[arm] - anchor) / (self.losses[arm] - x)
            if self.stream.uniform() * largest_ratio**2 < ratio**2:
                return arm

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        self._add_to_moments(arm, -1.0)
        self.losses[arm] += (1 - reward) / self.probability(arm)
        square = self._add_to_moments(arm, 1.0)
        self.squares.set(arm, square)
        self.rounds[0] += 1
        self._normalize()

    @kernel
    def _normalize(self) -> None:
        """Move x until the probabilities sum to 1, by Newton's method on the sum to the −½."""
        for _ in range(_MOST_NEWTON_STEPS):
            gap = self.normalizer[_GAP]
            delta = (self.normalizer[_X] - self.normalizer[_ANCHOR]) / gap

            # Horner's rule gives the series and its derivative by δ.
            series = 0.0
            derivative = 0.0
            for m in range(_SERIES_TERMS - 1, -1, -1):
                derivative = derivative * delta + series
                series = series * delta + (m + 1) * self.moments[m]

            excess = math.sqrt(self.rounds[0] * series) / gap - 1
            step = 2 * excess * series / derivative
            self.normalizer[_X] -= step * gap
            if abs(delta - step) > _SERIES_REACH:
                self._anchor_at(self.normalizer[_X])
            elif abs(step) < _SMALL_NEWTON_STEP:
                break

    @long_kernel
    def _anchor_at(self, x: float) -> None:
        """Expand the series around x, which rewrites `normalizer`, `moments` and `squares`."""
        least_loss = min(self.losses)
        x = min(x, least_loss - math.sqrt(self.rounds[0]))  # No probability may pass 1.
        self.normalizer[_X] = x
        self.normalizer[_ANCHOR] = x
        self.normalizer[_GAP] = least_loss - x
        fill(self.moments, 0.0)
        for arm in range(len(self.losses)):
            square = self._add_to_moments(arm, 1.0)
            self.squares.stage(arm, square)
        self.squares.rebuild()

    @kernel
    def _add_to_moments(self, arm: int, sign: float) -> float:
        """Add an arm to `moments`, or take it out if the sign is −1. Return its u²."""
        u = self.normalizer[_GAP] / (self.losses[arm] - self.normalizer[_ANCHOR])
        power = sign * u
        for m in range(_SERIES_TERMS):
            power *= u
            self.moments[m] += power
        return float(u * u)
