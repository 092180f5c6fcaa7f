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

from hdbandit_gym.kernels import kernel
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.support.arrays import Floats, Ints

MAX_STAGES = 64
"""The stages of the longest schedule."""

# A peak travels from one of these ranges to the other. They are ½ apart, which is a tent's
# half-width, so that the peak's start is worth nothing once it has arrived.
_LEFT_RANGE = (0.05, 0.25)
_RIGHT_RANGE = (0.75, 0.95)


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
        runner_up = self.schedule.runner_up * self._tent(value - self.end[i])
        peak = self._tent(value - self._apex(i, stage))
        return max(peak, runner_up)

    @kernel
    def _apex(self, i: int, stage: int) -> float:
        """Return where the peak of coordinate i is in this stage."""
        share: float = self.schedule.path[stage]
        return float((1 - share) * self.start[i] + share * self.end[i])

    @kernel
    def _total_gain(self, i: int, value: float, rounds_by_stage: Floats) -> float:
        """Return what coordinate i earns at this value, if it is active for so many rounds."""
        total = 0.0
        for stage, rounds in enumerate(rounds_by_stage):
            total += rounds * self._gain(i, value, stage)
        return total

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


def draw_instance(
    rng: np.random.Generator,
    *,
    schedule: Schedule,
    d: int,
    k: int,
    alpha: float,
    hardness: int,
    horizon: int,
) -> AdversarialInstance:
    """Draw an adversary, and find the best fixed action against it.

    Parameters
    ----------
    rng : Generator
        The source of the tuples and of the peaks' positions.
    schedule : Schedule
        How the peaks move.
    d : int
        The number of coordinates.
    k : int
        The number of coordinates that are active in a round.
    alpha : float
        The Hölder exponent of the tents.
    hardness : int
        The number of stretches.
    horizon : int
        The number of rounds.
    """
    tuples = _draw_tuples(rng, d, k, hardness)
    start, end = _draw_ends(rng, d)
    optimum = np.full(d, 0.5)  # The loop below fills in the coordinates that are ever active.
    adversary = Adversary(
        schedule=schedule,
        alpha=alpha,
        horizon=horizon,
        tuples=tuples,
        start=start,
        end=end,
        optimal_action=optimum,
    )

    active, rounds = _rounds_active(tuples, len(schedule.path), horizon)
    total = 0.0
    for i, rounds_by_stage in zip(active, rounds, strict=True):
        gain, apex = _best_apex(adversary, i, rounds_by_stage)
        optimum[i] = apex
        total += gain
    return AdversarialInstance(
        reward=adversary,
        optimal_action=optimum,
        optimal_value=total / (k * horizon),
        tuples=tuples,
        starts=_boundaries(hardness, horizon)[:-1],
    )


def _draw_ends(rng: np.random.Generator, d: int) -> tuple[Floats, Floats]:
    """Draw each peak's start and end: one on the left and one on the right, in random order."""
    lows, highs = zip(_LEFT_RANGE, _RIGHT_RANGE, strict=True)
    left_and_right = rng.uniform(lows, highs, (d, 2))
    start, end = rng.permuted(left_and_right, axis=1).T.copy()
    return start, end


def _rounds_active(tuples: Ints, n_stages: int, horizon: int) -> tuple[Ints, Floats]:
    """Return the coordinates that are ever active, and for how many rounds of each stage."""
    stretches = _boundaries(len(tuples), horizon)
    stages = _boundaries(n_stages, horizon)
    stages_within_stretches = np.clip(stages, stretches[:-1, None], stretches[1:, None])
    shared_rounds = np.diff(stages_within_stretches)  # (stretches, stages)

    active, positions = np.unique(tuples, return_inverse=True)
    rounds = np.zeros((len(active), n_stages))
    np.add.at(rounds, positions.reshape(tuples.shape), shared_rounds[:, None])
    return active, rounds


def _best_apex(adversary: Adversary, i: int, rounds_by_stage: Floats) -> tuple[float, float]:
    """Return the most that a fixed value of coordinate i earns in all, and that value."""
    candidates = []
    for stage in range(len(rounds_by_stage)):
        apex = adversary._apex(i, stage)
        candidates.append((adversary._total_gain(i, apex, rounds_by_stage), apex))
    return max(candidates)


def _boundaries(parts: int, horizon: int) -> Ints:
    """Return the rounds at which ⌊t · parts / horizon⌋ steps up, from 0 to the horizon."""
    multiples = np.arange(parts + 1) * horizon
    return -(-multiples // parts)  # a division that rounds up


def _draw_tuples(rng: np.random.Generator, d: int, k: int, hardness: int) -> Ints:
    """Draw the active coordinates of each stretch, so that each tuple is unlike the one before.

    The second half returns to coordinates of the first, which by then have other peaks: what a
    learner has found out turns against it.
    """
    first_half = (hardness + 1) // 2
    pool: Ints = np.arange(d)
    tuples = [rng.choice(pool, k, replace=False)]
    while len(tuples) < hardness:
        if len(tuples) == first_half:
            pool = np.unique(tuples)
            if len(pool) == k < d:  # It takes one more coordinate to form another tuple.
                unused = np.setdiff1d(np.arange(d), pool)
                pool = np.append(pool, rng.choice(unused))
        drawn = rng.choice(pool, k, replace=False)
        if _differ(drawn, tuples[-1], d):
            tuples.append(drawn)
    return np.array(tuples)


def _differ(first: Ints, second: Ints, d: int) -> bool:
    if len(first) == d:  # Only the order can change.
        return list(first) != list(second)
    return set(first) != set(second)
