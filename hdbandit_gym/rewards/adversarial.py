"""Oblivious adversaries, whose best fixed action is known exactly.

A round's reward is the mean, over the active coordinates, of a tent in each. The total over the
horizon is thus a sum of functions of one coordinate, however the tuples overlap. Each of those is
convex between the tents' apexes, so its maximum is at an apex, and there are few to try.

The horizon is cut into equal parts in two ways. The peaks move from one *stage* to the next, and
the tuple of active coordinates changes from one *stretch* to the next.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.support.arrays import Floats, Ints

MAX_STAGES = 64
"""The stages of the longest schedule."""


class Schedule(NamedTuple):
    """How a coordinate's peak travels from its start to its end, in stages of equal length.

    Attributes
    ----------
    path : ndarray of shape (stages,)
        The share of the way that the peak has covered in each stage.
    runner_up : float
        The height of a second tent, which stands at the end throughout. It is 0 for none.
    """

    path: Floats
    runner_up: float


SCHEDULES = {
    "drift": Schedule(path=1 - np.linspace(1, 0, MAX_STAGES) ** 2, runner_up=0.0),
    "trap": Schedule(path=np.array([0.0, 1.0]), runner_up=0.6),
}
"""The schedule of each `adversary`."""


class Adversary(NamedTuple):
    """A `Reward` that changes with the round, by a plan that is fixed before play begins.

    Attributes
    ----------
    schedule : Schedule
        How the peaks move.
    alpha : float
        The Hölder exponent of the tents.
    horizon : int
        The number of rounds, which the stages and the stretches each divide evenly.
    tuples : ndarray of shape (hardness, k)
        The active coordinates of each stretch.
    start, end : ndarray of shape (d,)
        Where each coordinate's peak is in the first stage, and in the last.
    optimal_action : ndarray of shape (d,)
        The best fixed action over the whole horizon.
    """

    schedule: Schedule
    alpha: float
    horizon: int
    tuples: Ints
    start: Floats
    end: Floats
    optimal_action: Floats

    @kernel
    def mean(self, x: Floats, t: int) -> float:
        t = min(t, self.horizon - 1)
        stage = t * len(self.schedule.path) // self.horizon
        stretch = t * len(self.tuples) // self.horizon
        total = 0.0
        for i in self.tuples[stretch]:
            total += self._gain(i, x[i], stage)
        return total / len(self.tuples[0])

    @kernel
    def best(self, t: int) -> float:
        return self.mean(self.optimal_action, t)

    @kernel
    def _gain(self, i: int, value: float, stage: int) -> float:
        """Return what coordinate i earns in one round of this stage, at this value."""
        return self._tents(value, self._apex(i, stage), self.end[i])

    @kernel
    def _tents(self, value: float, apex: float, end: float) -> float:
        """Return the higher of the peak's tent and the runner-up's."""
        return max(self._tent(value - apex), self.schedule.runner_up * self._tent(value - end))

    @long_kernel
    def write_best_value(self, i: int, rounds_by_stage: Floats, room: Floats) -> float:
        """Write the best fixed value of a coordinate to `optimal_action`, and return what it earns.

        Parameters
        ----------
        i : int
            The coordinate.
        rounds_by_stage : ndarray of shape (stages,)
            For how many rounds of each stage it is active.
        room : ndarray of shape (2, stages)
            Scratch space.
        """
        apexes = room[0]
        totals = room[1]
        end = self.end[i]
        for stage in range(len(apexes)):
            apexes[stage] = self._apex(i, stage)
            totals[stage] = 0.0
        for stage, rounds in enumerate(rounds_by_stage):
            if rounds:
                apex = apexes[stage]
                for candidate in range(len(apexes)):
                    totals[candidate] += rounds * self._tents(apexes[candidate], apex, end)

        best = 0
        for candidate in range(len(apexes)):
            if (totals[candidate], apexes[candidate]) > (totals[best], apexes[best]):
                best = candidate
        self.optimal_action[i] = apexes[best]
        return float(totals[best])

    @kernel
    def _apex(self, i: int, stage: int) -> float:
        """Return where the peak of coordinate i is in this stage."""
        share: float = self.schedule.path[stage]
        return float((1 - share) * self.start[i] + share * self.end[i])

    @kernel
    def _tent(self, offset: float) -> float:
        """Return max(0, 1 − |2·offset|^α)."""
        drop = 2 * abs(offset)
        if self.alpha != 1:  # The usual case is spared the slow power.
            drop = math.pow(drop, self.alpha)
        return max(0.0, 1 - drop)


@dataclass(frozen=True, eq=False)
class AdversarialInstance(Instance):
    """The hidden truth of a problem with an adversary.

    Attributes
    ----------
    reward : Adversary
        The kernels of the reward.
    optimal_action : ndarray of shape (d,)
        The best fixed action over the whole horizon.
    optimal_value : float
        That action's mean reward per round.
    tuples : ndarray of shape (hardness, k)
        The active coordinates of each stretch of rounds.
    starts : ndarray of shape (hardness,)
        The first round of each stretch, counted from 0.
    """

    reward: Adversary
    tuples: Ints
    starts: Ints

    @property
    def active(self) -> Ints:
        """Every coordinate that is ever active, in ascending order."""
        return np.unique(self.tuples)

    def active_at(self, t: int) -> Ints:
        """Return the k coordinates that are active in one round.

        Parameters
        ----------
        t : int
            The round, counted from 0.
        """
        stretch = np.searchsorted(self.starts, t, side="right") - 1
        active: Ints = self.tuples[stretch]
        return active
