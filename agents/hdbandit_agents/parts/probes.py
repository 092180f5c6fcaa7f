"""The simplest policy: a fixed list of points."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.base import Phase
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats, Ints


class Probes(NamedTuple):
    """Plays each point `repeats` times in a row, and keeps the mean and scatter of its rewards."""

    points: Floats
    repeats: int
    means: Floats
    scatter: Floats  # the sum of squared deviations from each point's mean
    played: Ints

    @classmethod
    def at(cls, points: Floats, repeats: int) -> "Probes":
        points = np.array(points, order="C", ndmin=2)
        return cls(points, repeats, np.zeros(len(points)), np.zeros(1), np.zeros(1, np.int64))

    @classmethod
    def for_noise(cls, problem: Problem) -> "Probes":
        """Enough repeats of the center to know the noise level within about 13%."""
        return cls.at(problem.action_set.center, 32)

    @property
    def phase(self) -> Phase:
        return Phase(self, len(self.points) * self.repeats)

    @property
    def noise_std(self) -> float:
        return math.sqrt(self.scatter[0] / (len(self.points) * (self.repeats - 1)))

    @kernel
    def act(self, out: Floats) -> None:
        assign(out, self.points[self.played[0] // self.repeats])

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        point, earlier = divmod(self.played[0], self.repeats)
        record(self.means, self.scatter, point, earlier, reward)
        self.played[0] += 1
        return False


@kernel
def record(means: Floats, scatter: Floats, point: int, earlier: int, reward: float) -> None:
    """Welford's update, for a point that has had `earlier` rewards."""
    surprise = reward - means[point]
    means[point] += surprise / (earlier + 1)
    scatter[0] += surprise * (reward - means[point])
