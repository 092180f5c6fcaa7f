"""The policy that joins a routine, which picks arm numbers, to a grid, which decodes them."""

from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

MAX_ARMS = 10_000_000


class Routine(Protocol):
    def choose(self) -> int: ...
    def observe(self, arm: int, reward: float) -> None: ...


class Rescaled(NamedTuple):
    """A routine for rewards in [0, 1], given rewards from `low` to `high`."""

    routine: Routine
    low: float
    high: float

    @kernel
    def choose(self) -> int:
        return self.routine.choose()

    @kernel
    def observe(self, arm: int, reward: float) -> None:
        # Halves, since the whole width may overflow.
        self.routine.observe(arm, (reward / 2 - self.low / 2) / (self.high / 2 - self.low / 2))


class Grid(Protocol):
    @property
    def n_arms(self) -> int: ...
    def decode(self, arm: int, out: Floats) -> None: ...


class ArmPlay(NamedTuple):
    routine: Routine
    grid: Grid
    chosen: Ints
    pulls: Floats
    totals: Floats

    @classmethod
    def start(cls, routine: Routine, grid: Grid) -> "ArmPlay":
        return cls(
            routine, grid, np.zeros(1, np.int64), np.zeros(grid.n_arms), np.zeros(grid.n_arms)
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

    def favorite(self, d: int) -> Floats:
        """The action that was played most; among equals, the one that earned most."""
        action = np.empty(d)
        most_played = self.pulls == self.pulls.max()
        self.grid.decode(int(np.argmax(np.where(most_played, self.totals, -np.inf))), action)
        return action
