"""A low-rank reward whose directions and peak are drawn anew for each stretch of rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, row, stack
from hdbandit_gym.rewards.adversary_plans import boundaries
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.rewards.low_rank import LowRank, LowRankInstance
from hdbandit_gym.support.arrays import Floats, Ints


class MovingSubspace(NamedTuple):
    """A `Reward` that plays one low-rank reward after another, for equal shares of the horizon.

    Attributes
    ----------
    stretches : LowRank
        A `stack` of those rewards.
    optima : ndarray of shape (hardness, d)
        The best action of each.
    horizon : int
        The number of rounds.
    """

    stretches: LowRank
    optima: Floats
    horizon: int

    @kernel
    def mean(self, x: Floats, t: int) -> float:
        return row(self.stretches, self._stretch(t)).mean(x, t)

    @kernel
    def best(self, t: int) -> float:
        return row(self.stretches, self._stretch(t)).best(t)

    @kernel
    def _stretch(self, t: int) -> int:
        return min(t, self.horizon - 1) * len(self.optima) // self.horizon


@dataclass(frozen=True, eq=False)
class MovingSubspaceInstance(Instance):
    """The hidden truth of a reward whose few directions change.

    Attributes
    ----------
    optimal_action : ndarray of shape (d,)
        The best action of the first stretch. `at(t).optimal_action` is that of round t.
    stretches : tuple of LowRankInstance
        The hidden truth of each stretch of rounds.
    starts : ndarray of shape (hardness,)
        The first round of each stretch, counted from 0.
    """

    reward: MovingSubspace
    stretches: tuple[LowRankInstance, ...]
    starts: Ints

    @classmethod
    def of(cls, stretches: Sequence[LowRankInstance], horizon: int) -> "MovingSubspaceInstance":
        """Build the instance that plays some others in turn.

        Parameters
        ----------
        stretches : sequence of LowRankInstance
            They have the same kind of shape, and so the same optimal value.
        horizon : int
            The number of rounds, which they divide evenly.
        """
        reward = MovingSubspace(
            stretches=stack([each.reward for each in stretches]),
            optima=np.array([each.optimal_action for each in stretches]),
            horizon=horizon,
        )
        return cls(
            reward=reward,
            optimal_action=stretches[0].optimal_action,
            optimal_value=stretches[0].optimal_value,
            stretches=tuple(stretches),
            starts=boundaries(len(stretches), horizon)[:-1],
        )

    def at(self, t: int) -> LowRankInstance:
        """Return the hidden truth of one round.

        Parameters
        ----------
        t : int
            The round, counted from 0.
        """
        return self.stretches[self.reward._stretch(t)]
