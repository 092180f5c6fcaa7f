"""What to do about proposals that could not be evaluated."""

import math
from dataclasses import dataclass

import numpy as np

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.support.arrays import Floats

LOST = 4
"""Proposals given up in a row, after which a local search has nothing to steer by."""


@dataclass
class Failures:
    """Tells flukes from a region that always fails, by how many failures come in a row."""

    streak: int = 0
    flukes: int = 0
    written_off: int = 0
    """Proposals given up since an action last earned a reward."""
    last_success: Floats | None = None

    def patience(self, successes: int) -> int:
        """How many failures in a row are too many to be flukes, at the rate seen so far."""
        rate = (self.flukes + 0.01) / (self.flukes + successes + 1)
        return min(max(2, math.ceil(math.log(1e-4) / math.log(rate))), 8)

    def hopeless(self, successes: int) -> bool:
        return self.streak >= self.patience(successes)

    def end_streak(self, successes: int) -> None:
        if self.streak and not self.hopeless(successes):
            self.flukes += self.streak
        self.streak = 0

    def stand_in(
        self, proposal: Floats, actions: ActionSet, successes: int, rng: np.random.Generator
    ) -> Floats:
        """A point close to the proposal, which strays once patience has run out."""
        excess = self.streak - self.patience(successes)
        share = 0.01 if excess < 0 else 0.1 if excess == 0 else 1.0
        rows = proposal.reshape(-1, actions.d)
        moved = [actions.project(x + share * (actions.sample(rng) - x)) for x in rows]
        return np.reshape(moved, proposal.shape)
