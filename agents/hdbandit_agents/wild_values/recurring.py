"""Tell a placeholder from a real extreme of a feature that recurs, by the rewards that go with it.

Both are the same number each time, and both are tamed to the edge of the believed range. If the
number is real, the rewards of those rounds lie beyond the predictions for that edge, on the side to
which the feature's slope points. This is a score test of that.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hdbandit_agents.wild_values.fences import Fences
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats, Ints

_BATCH = 24  # rounds between two reviews
_EVIDENCE = 4.0  # standard errors


class RecurringValues(NamedTuple):
    """The latest rounds whose row held a seeming placeholder, and the evidence from earlier ones.

    Attributes
    ----------
    rows : ndarray of shape (24, d)
        The features of the arm that was played, as they were given.
    arms, rewards : ndarray of shape (24,)
        That arm, and what it paid.
    n_waiting : ndarray of shape (1,)
        How many rounds wait for a review.
    sums, squares : ndarray of shape (d,)
        The sum of each feature's scores so far, and that of their squares.
    """

    rows: Floats
    arms: Ints
    rewards: Floats
    n_waiting: Ints
    sums: Floats
    squares: Floats

    @classmethod
    def empty(cls, d: int) -> "RecurringValues":
        """Return a record of no rounds.

        Parameters
        ----------
        d : int
            The number of features.
        """
        return cls(
            rows=np.zeros((_BATCH, d)),
            arms=np.zeros(_BATCH, np.int64),
            rewards=np.zeros(_BATCH),
            n_waiting=np.zeros(1, np.int64),
            sums=np.zeros(d),
            squares=np.zeros(d),
        )

    @kernel
    def add(self, row: Floats, arm: int, reward: float) -> None:
        """Keep a round, if there is room.

        Parameters
        ----------
        row : ndarray of shape (d,)
            The features of the arm that was played.
        arm : int
            That arm.
        reward : float
            What it paid.
        """
        if self.is_full():
            return
        place = self.n_waiting[0]
        assign(self.rows[place], row)
        self.arms[place] = arm
        self.rewards[place] = reward
        self.n_waiting[0] += 1

    @kernel
    def is_full(self) -> bool:
        """Say whether a review is due."""
        return bool(self.n_waiting[0] == len(self.arms))

    def review(self, fences: Fences, predict: Callable[[Floats, int], float]) -> bool:
        """Score the waiting rounds, and let the fences believe each value that has proved real.

        Parameters
        ----------
        fences : Fences
            Those of the features.
        predict : callable
            Returns an arm's mean reward, given its row of features and the arm.

        Returns
        -------
        bool
            Whether a value was believed. All that was learnt from its tamed form is then wrong.
        """
        self.n_waiting[0] = 0
        has_believed = False
        for row, arm, reward in zip(self.rows, self.arms, self.rewards, strict=True):
            at_the_edge = predict(row, arm)
            for j in fences.placeholders_in(row):
                opposite = row.copy()
                opposite[j] = fences.lowest(j) + fences.highest(j) - fences.nearest(j, row[j])
                score = (reward - at_the_edge) * (at_the_edge - predict(opposite, arm))
                self.sums[j] += score
                self.squares[j] += score**2
                if self.sums[j] > _EVIDENCE * np.sqrt(self.squares[j]):
                    fences.believe(j, row[j])
                    self.sums[j] = self.squares[j] = 0
                    has_believed = True
        return has_believed
