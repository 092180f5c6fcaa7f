"""What to do about proposals that could not be evaluated, which a user reports with `skip`."""

import math
from dataclasses import dataclass

import numpy as np

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.support.arrays import Floats

WRITE_OFFS_BEFORE_RETREAT = 4
"""Proposals given up in a row, after which a local search has nothing to steer by."""

_PRIOR_FLUKE_RATE = 0.01  # It weighs as much as one round.
_UNLIKELY = 1e-4  # A streak that flukes would give with less than this chance has another cause.
_LEAST_PATIENCE = 2
_MOST_PATIENCE = 8

# The share of the way to a random action that a stand-in moves from the proposal.
_SHARE_WHILE_PATIENT = 0.01
_SHARE_AS_PATIENCE_ENDS = 0.1
_SHARE_AFTERWARDS = 1.0


@dataclass
class Failures:
    """Tells flukes from a region that always fails, by how many failures come in a row.

    Attributes
    ----------
    streak : int
        The failures in a row so far. The agent counts them, and `end_streak` resets them.
    flukes : int
        The failures of all earlier streaks that ended before they were hopeless.
    written_off : int
        The proposals given up since an action last earned a reward. The agent counts them.
    last_success : ndarray or None
        That action. The agent sets it.
    """

    streak: int = 0
    flukes: int = 0
    written_off: int = 0
    last_success: Floats | None = None

    def is_hopeless(self, successes: int) -> bool:
        """Return whether the streak is too long to be flukes, so that the proposal is at fault.

        Parameters
        ----------
        successes : int
            The number of rounds that the agent has learnt from.
        """
        return self.streak >= self._patience(successes)

    def end_streak(self, successes: int) -> None:
        """Close the streak, if there is one, as the agent has learnt from a round.

        Parameters
        ----------
        successes : int
            The number of rounds that it had learnt from before.
        """
        if self.streak and not self.is_hopeless(successes):
            self.flukes += self.streak
        self.streak = 0

    def stand_in(
        self, proposal: Floats, actions: ActionSet, successes: int, rng: np.random.Generator
    ) -> Floats:
        """Return an action to play in place of one that failed.

        It lies close to the proposal while the failures may be flukes, and then strays.

        Parameters
        ----------
        proposal : ndarray of shape (d,) or (n_users, d)
            The action that failed.
        actions : ActionSet
            The set that the stand-in must lie in.
        successes : int
            The number of rounds that the agent has learnt from.
        rng : numpy.random.Generator
            The source of randomness.
        """
        patience = self._patience(successes)
        if self.streak < patience:
            share = _SHARE_WHILE_PATIENT
        elif self.streak == patience:
            share = _SHARE_AS_PATIENCE_ENDS
        else:
            share = _SHARE_AFTERWARDS

        moved = []
        for point in proposal.reshape(-1, actions.d):
            target = actions.sample(rng)
            moved.append(actions.project(point + share * (target - point)))
        return np.reshape(moved, proposal.shape)

    def _patience(self, successes: int) -> int:
        """Return how many failures in a row are too many to be flukes, at the rate seen so far."""
        fluke_rate = (self.flukes + _PRIOR_FLUKE_RATE) / (self.flukes + successes + 1)
        unlikely_streak = math.ceil(math.log(_UNLIKELY) / math.log(fluke_rate))
        return min(max(_LEAST_PATIENCE, unlikely_streak), _MOST_PATIENCE)
