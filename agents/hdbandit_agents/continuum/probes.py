"""The simplest policy: a fixed list of points."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.noise import NOISE_REPEATS, NoiseMeter, record
from hdbandit_agents.phases import Phase
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats, Ints


class Probes(NamedTuple):
    """Plays each point `repeats` times in a row, and keeps the mean and scatter of its rewards."""

    points: Floats
    repeats: int
    means: Floats
    scatter: Floats
    played: Ints

    @classmethod
    def at(cls, points: Floats, repeats: int) -> "Probes":
        points = np.array(points, order="C", ndmin=2)
        return cls(points, repeats, np.zeros(len(points)), np.zeros(1), np.zeros(1, np.int64))

    @classmethod
    def for_noise(cls, problem: Problem) -> "Probes":
        """Enough repeats of the start to measure the noise."""
        return cls.at(problem.start, NOISE_REPEATS)

    @property
    def phase(self) -> Phase:
        return Phase(self, len(self.points) * self.repeats)

    @property
    def counts(self) -> Ints:
        """How often each point has been played so far."""
        earlier = self.repeats * np.arange(len(self.points))
        return np.asarray(np.clip(self.played - earlier, 0, self.repeats))

    @property
    def noise_std(self) -> float:
        return NoiseMeter(None).including(self).estimate

    @kernel
    def act(self, out: Floats) -> None:
        # An interrupt can leave a round uncounted, and the agent then asks for one too many.
        assign(out, self.points[min(self.played[0] // self.repeats, len(self.points) - 1)])

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        point, earlier = divmod(self.played[0], self.repeats)
        if point == len(self.points):
            return True
        record(self.means, self.scatter, point, earlier, reward)
        self.played[0] += 1
        return False


def standout(start: Floats, points: Floats, means: Floats, counts: Ints, std: float) -> Floats:
    """The best point played, if it beats `start` by more than luck would; otherwise `start`.

    Until `start` has been played, it is taken to be as good as the average point.
    """
    played = np.flatnonzero(counts)
    if not len(played):
        return start.copy()
    at_start = played[(points == start).all(axis=1)[played]]
    rivals = at_start if len(at_start) else played
    best = played[np.argmax(means[played])]
    error = std * math.sqrt(1 / counts[best] + 1 / counts[rivals].sum())
    luck = error * math.sqrt(2 * math.log(len(played)))
    chosen: Floats = points[best] if np.mean(means[best] - means[rivals]) > luck else start
    return chosen.copy()
