"""The simplest policy, which plays a fixed list of points, and a way to pick the best of them."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.noise import NOISE_REPEATS, NoiseMeter, record_reward
from hdbandit_agents.phases import Phase
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats, Ints


class Probes(NamedTuple):
    """A policy that plays each of some points several times in a row, and averages the rewards.

    Attributes
    ----------
    points : ndarray of shape (n_points, d)
        The actions, in the order of play.
    repeats : int
        How often each is played.
    means : ndarray of shape (n_points,)
        The mean reward of each point so far.
    scatter : ndarray of shape (1,)
        The root of the summed squared deviations of all rewards from their points' means.
    played : ndarray of shape (1,)
        The number of rounds so far.
    """

    points: Floats
    repeats: int
    means: Floats
    scatter: Floats
    played: Ints

    @classmethod
    def at(cls, points: Floats, repeats: int) -> "Probes":
        """Return probes that are yet to be played.

        Parameters
        ----------
        points : ndarray of shape (n_points, d) or (d,)
            The actions, which are copied.
        repeats : int
            How often to play each.
        """
        points = np.array(points, order="C", ndmin=2)
        return cls(
            points=points,
            repeats=repeats,
            means=np.zeros(len(points)),
            scatter=np.zeros(1),
            played=np.zeros(1, np.int64),
        )

    @classmethod
    def for_noise(cls, problem: Problem) -> "Probes":
        """Return enough repeats of one point to measure the noise.

        Parameters
        ----------
        problem : Problem
            Its `start` is the point.
        """
        return cls.at(problem.start, NOISE_REPEATS)

    @property
    def phase(self) -> Phase:
        """The phase that plays all the probes."""
        return Phase(self, len(self.points) * self.repeats)

    @property
    def counts(self) -> Ints:
        """How often each point has been played so far."""
        first_rounds = self.repeats * np.arange(len(self.points))
        return np.asarray(np.clip(self.played - first_rounds, 0, self.repeats))

    @property
    def noise_std(self) -> float:
        """The standard deviation of the noise, as the repeats so far show it."""
        return NoiseMeter(stated=None).including(self).estimate

    def forget(self) -> None:
        """Drop all rewards in place, so that the probes can be played again."""
        self.means[:] = 0
        self.scatter[:] = 0
        self.played[:] = 0

    @kernel
    def act(self, out: Floats) -> None:
        # An interrupt can leave a round uncounted, and the agent then asks for one too many.
        point = min(self.played[0] // self.repeats, len(self.points) - 1)
        assign(out, self.points[point])

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        point, earlier_plays = divmod(self.played[0], self.repeats)
        if point == len(self.points):
            return True
        record_reward(self.means, self.scatter, point, earlier_plays, reward)
        self.played[0] += 1
        return False


def clear_winner_or_start(
    start: Floats, points: Floats, means: Floats, counts: Ints, noise_std: float
) -> Floats:
    """Return a copy of the best point if it beats the start by more than luck would, or the start.

    Parameters
    ----------
    start : ndarray of shape (d,)
        The point to beat. Until it has been played, it is taken to be as good as the average point.
    points : ndarray of shape (n_points, d)
        The points that compete.
    means : ndarray of shape (n_points,)
        Their mean rewards.
    counts : ndarray of shape (n_points,)
        How often each has been played. Those at 0 are left out.
    noise_std : float
        The noise of one reward.
    """
    played = np.flatnonzero(counts)
    if not len(played):
        return start.copy()
    is_start = (points == start).all(axis=1)
    played_at_start = played[is_start[played]]
    baseline = played_at_start if len(played_at_start) else played

    best = played[np.argmax(means[played])]
    lead = np.mean(means[best] - means[baseline])
    standard_error = noise_std * math.sqrt(1 / counts[best] + 1 / counts[baseline].sum())
    # The largest of n normal errors is about √(2 ln n).
    lucky_lead = standard_error * math.sqrt(2 * math.log(len(played)))
    chosen: Floats = points[best] if lead > lucky_lead else start
    return chosen.copy()
