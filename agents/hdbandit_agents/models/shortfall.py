"""Notice that rewards have fallen below their predictions for good.

It bets a share of its capital in each round that the reward will fall short. While predictions are
right on average, such a bet is fair whatever the noise, so the capital rarely grows large. This is
an e-detector (Shin, Ramdas and Rinaldo, E-detectors, 2023), in the form of a CUSUM.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats

_STAKES = (0.8, 0.3, 0.1, 0.03)  # Bold ones find a large fall soon, and timid ones a small fall.
_ALARM = 12.0  # the log of the capital


class Shortfall(NamedTuple):
    """The bets' state.

    Attributes
    ----------
    log_capitals : ndarray of shape (stakes,)
        What each stake has won since it was last behind.
    runs : ndarray of shape (stakes,)
        How many rounds ago that was.
    rounds : ndarray of shape (1,)
        How many rounds it has seen.
    bias : ndarray of shape (1,)
        The mean of the rewards less their predictions.
    """

    log_capitals: Floats
    runs: Floats
    rounds: Floats
    bias: Floats

    @classmethod
    def empty(cls) -> "Shortfall":
        """Return one that has seen no round."""
        return cls(
            log_capitals=np.zeros(len(_STAKES)),
            runs=np.zeros(len(_STAKES)),
            rounds=np.zeros(1),
            bias=np.zeros(1),
        )

    @kernel
    def add(self, reward: float, predicted: float, highest: float) -> None:
        """Settle one round's bets.

        Parameters
        ----------
        reward : float
            What the round paid.
        predicted : float
            What was expected of it.
        highest : float
            The highest reward so far, this one included. It loses a whole stake.
        """
        self.rounds[0] += 1
        self.bias[0] += (reward - predicted - self.bias[0]) / self.rounds[0]
        # The arm that looks best is often overrated. That much of a shortfall is no change.
        expected = predicted + min(self.bias[0], 0.0)
        shortfall = expected - reward
        stake_unit = max(highest - expected, abs(shortfall))
        if stake_unit <= 0:
            return
        for i in range(len(_STAKES)):
            gain = math.log1p(_STAKES[i] * shortfall / stake_unit)
            self.log_capitals[i] = max(self.log_capitals[i] + gain, 0.0)
            self.runs[i] = self.runs[i] + 1 if self.log_capitals[i] > 0 else 0.0

    def take_alarm(self) -> float:
        """Return for how many rounds the rewards have been falling short, or 0 if that is unsure.

        After an alarm the bets begin again.
        """
        best = self.log_capitals.argmax()
        if self.log_capitals[best] < _ALARM:
            return 0.0
        run = float(self.runs[best])
        self.log_capitals[:] = 0
        self.runs[:] = 0
        return run
