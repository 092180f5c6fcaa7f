"""Notice that rewards have fallen below their predictions for good.

It bets a share of its capital in each round that the reward will fall short. While predictions are
right on average, such a bet is fair whatever the noise, so the capital rarely grows large. This is
an e-detector (Shin, Ramdas and Rinaldo, E-detectors, 2023), in the form of a CUSUM.

Rewards that swing with the hour or the season fall short again and again, and that is no change.
They also run above their predictions, so bets on that side show how large such swings are.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats

_STAKES = (0.8, 0.3, 0.1, 0.03)  # Bold ones find a large fall soon, and timid ones a small fall.
_LEAST_UNIT = 0.5  # of the rewards' range, lest one miss of a sure prediction raise the alarm
_ALARM = 12.0  # the log of the capital
_SUSPICION = 4.0  # Chance often gives less, so only the rounds since count as the change.
_ESCALATION = 4.0  # Where rewards swing, each alarm makes the next one need so many times more.
_SWINGS = 6.0  # A swing can explain so many times the most that the bets on a rise have won.


class Bets(NamedTuple):
    """Bets that a number is positive on average, with each of several stakes.

    Attributes
    ----------
    log_capitals : ndarray of shape (stakes,)
        What each stake has won since it was last behind.
    runs : ndarray of shape (stakes,)
        For how many rounds that has been enough for a suspicion.
    """

    log_capitals: Floats
    runs: Floats

    @classmethod
    def empty(cls) -> "Bets":
        """Return bets that have won nothing."""
        return cls(log_capitals=np.zeros(len(_STAKES)), runs=np.zeros(len(_STAKES)))

    @kernel
    def settle(self, outcome: float, unit: float) -> None:
        """Settle one round.

        Parameters
        ----------
        outcome : float
            The number.
        unit : float
            An outcome this far below 0 loses a whole stake. None may lie farther.
        """
        for i in range(len(_STAKES)):
            log_capital = self.log_capitals[i] + math.log1p(_STAKES[i] * outcome / unit)
            self.log_capitals[i] = max(log_capital, 0.0)
            self.runs[i] = self.runs[i] + 1 if log_capital > _SUSPICION else 0.0


class Shortfall(NamedTuple):
    """The detector.

    Attributes
    ----------
    on_a_fall, on_a_rise : Bets
        That rewards lie below their predictions, and above.
    rounds : ndarray of shape (1,)
        How many rounds it has seen.
    bias : ndarray of shape (1,)
        The mean of the rewards less their predictions.
    largest_swing : ndarray of shape (1,)
        The largest log capital of the bets on a rise. It halves whenever the rounds double.
    escalated : ndarray of shape (1,)
        The log capital that the next alarm needs, if the swings are large enough.
    """

    on_a_fall: Bets
    on_a_rise: Bets
    rounds: Floats
    bias: Floats
    largest_swing: Floats
    escalated: Floats

    @classmethod
    def empty(cls) -> "Shortfall":
        """Return one that has seen no round."""
        return cls(
            on_a_fall=Bets.empty(),
            on_a_rise=Bets.empty(),
            rounds=np.zeros(1),
            bias=np.zeros(1),
            largest_swing=np.zeros(1),
            escalated=np.full(1, _ALARM),
        )

    @kernel
    def add(self, reward: float, predicted: float, lowest: float, highest: float) -> None:
        """Settle one round's bets.

        Parameters
        ----------
        reward : float
            What the round paid.
        predicted : float
            What was expected of it.
        lowest, highest : float
            The range of the rewards so far, this one included.
        """
        self.rounds[0] += 1
        share = 1 / self.rounds[0]
        self.bias[0] += share * (reward - predicted - self.bias[0])
        # The arm that looks best is often overrated. That much of a shortfall is no change.
        at_least = predicted + min(self.bias[0], 0.0)
        least_unit = _LEAST_UNIT * (highest - lowest)
        if least_unit == 0:
            return
        self.on_a_fall.settle(at_least - reward, max(highest - at_least, least_unit))
        self.on_a_rise.settle(reward - predicted, max(predicted - lowest, least_unit))
        swing = max(self.on_a_rise.log_capitals)
        self.largest_swing[0] = max((1 - share) * self.largest_swing[0], swing)

    def take_alarm(self) -> float:
        """Return for how many rounds the rewards have been falling short, or 0 if that is unsure.

        After an alarm the bets on a fall begin again.
        """
        bets = self.on_a_fall
        best = bets.log_capitals.argmax()
        explained_by_swings = min(_SWINGS * self.largest_swing[0], self.escalated[0])
        needed = max(explained_by_swings, _ALARM)
        if bets.log_capitals[best] < needed:
            return 0.0
        self.escalated[0] = _ESCALATION * needed
        run = float(bets.runs[best])
        bets.log_capitals[:] = 0
        bets.runs[:] = 0
        return run
