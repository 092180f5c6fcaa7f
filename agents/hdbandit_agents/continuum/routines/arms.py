"""The policy that joins a routine, which picks arm numbers, to a grid, which decodes them."""

from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

MAX_ARMS = 10_000_000
"""The most arms that a grid may have. A routine keeps several numbers for each."""


class Routine(Protocol):
    """A finite-armed bandit algorithm: a NamedTuple of arrays, with two kernels."""

    def choose(self) -> int:
        """Return the number of the arm to play next."""

    def observe(self, arm: int, reward: float) -> None:
        """Learn from a round, by writing to the routine's own arrays.

        Parameters
        ----------
        arm : int
            The arm that was played.
        reward : float
            What it earned.
        """


class Grid(Protocol):
    """A finite set of actions, each of which is computed from its number when it is needed."""

    @property
    def n_arms(self) -> int:
        """The number of actions in the set."""

    def decode(self, arm: int, out: Floats) -> None:
        """Write an arm's action. This is a kernel.

        Parameters
        ----------
        arm : int
            A number from 0 to `n_arms` − 1.
        out : ndarray of shape (d,)
            Gets the action.
        """


class Rescaled(NamedTuple):
    """A routine that maps each reward to [0, 1], and hands it to another routine.

    Attributes
    ----------
    routine : Routine
        The routine that needs rewards in [0, 1].
    low, high : float
        The rewards that become 0 and 1.
    """

    routine: Routine
    low: float
    high: float

    @kernel
    def choose(self) -> int:
        return self.routine.choose()

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        half_width = self.high / 2 - self.low / 2  # The whole width may overflow.
        self.routine.observe(arm, (reward / 2 - self.low / 2) / half_width)


class ArmPlay(NamedTuple):
    """A policy that plays the actions of a grid as a finite-armed routine chooses them.

    Attributes
    ----------
    routine : Routine
        It chooses the arms.
    grid : Grid
        It turns an arm into an action.
    chosen : ndarray of shape (1,)
        The arm of the latest action.
    pulls : ndarray of shape (n_arms,)
        How often each arm has been played.
    totals : ndarray of shape (n_arms,)
        The sum of each arm's rewards.
    """

    routine: Routine
    grid: Grid
    chosen: Ints
    pulls: Floats
    totals: Floats

    @classmethod
    def start(cls, routine: Routine, grid: Grid) -> "ArmPlay":
        """Return the policy before its first round.

        Parameters
        ----------
        routine : Routine
            A new routine, with as many arms as the grid.
        grid : Grid
            The actions to play.
        """
        return cls(
            routine=routine,
            grid=grid,
            chosen=np.zeros(1, np.int64),
            pulls=np.zeros(grid.n_arms),
            totals=np.zeros(grid.n_arms),
        )

    @kernel
    def act(self, out: Floats) -> None:
        self.chosen[0] = self.routine.choose()
        self.grid.decode(self.chosen[0], out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        arm = self.chosen[0]
        self.pulls[arm] += 1
        self.totals[arm] += reward
        self.routine.observe(arm, reward)
        return False

    def most_played_action(self, d: int) -> Floats:
        """Return the action that was played most. Among equals, it is the one that earned most.

        Parameters
        ----------
        d : int
            The number of coordinates of an action.
        """
        is_most_played = self.pulls == self.pulls.max()
        arm = int(np.argmax(np.where(is_most_played, self.totals, -np.inf)))
        action = np.empty(d)
        self.grid.decode(arm, action)
        return action
