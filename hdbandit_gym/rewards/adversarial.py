"""Oblivious adversaries, whose best fixed action is known exactly.

A round's reward is the mean, over the active coordinates, of a tent in each. The total over the
horizon is thus a sum of functions of one coordinate, however the tuples overlap. Each of those is
convex between the tents' apexes, so its maximum is at an apex, and there are few to try.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.support.arrays import Floats, Ints


class Script(NamedTuple):
    """How a coordinate's peak travels from its `start` to its `end`, in stages of equal length."""

    path: Floats  # the share of the way, in each stage
    runner_up: float  # the height of a second tent, which stands at `end` throughout


SCRIPTS = {
    "drift": Script(1 - np.linspace(1, 0, 64) ** 2, 0.0),
    "trap": Script(np.array([0.0, 1.0]), 0.6),
}


class Adversary(NamedTuple):
    script: Script
    alpha: float
    horizon: int
    tuples: Ints
    start: Floats
    end: Floats
    optimal_action: Floats

    @kernel
    def mean(self, x: Floats, t: int) -> float:
        t = min(t, self.horizon - 1)
        stage = t * len(self.script.path) // self.horizon
        total = 0.0
        for i in self.tuples[t * len(self.tuples) // self.horizon]:
            total += self.gain(i, x[i], stage)
        return total / len(self.tuples[0])

    @kernel
    def best(self, t: int) -> float:
        return self.mean(self.optimal_action, t)

    @kernel
    def gain(self, i: int, value: float, stage: int) -> float:
        runner_up = self.script.runner_up * self._tent(value - self.end[i])
        return max(self._tent(value - self.apex(i, stage)), runner_up)

    @kernel
    def apex(self, i: int, stage: int) -> float:
        share: float = self.script.path[stage]
        return float((1 - share) * self.start[i] + share * self.end[i])

    @kernel
    def total_gain(self, i: int, value: float, rounds_by_stage: Floats) -> float:
        total = 0.0
        for stage, rounds in enumerate(rounds_by_stage):
            total += rounds * self.gain(i, value, stage)
        return total

    @kernel
    def _tent(self, offset: float) -> float:
        distance = 2 * abs(offset)
        return max(0.0, 1 - (distance if self.alpha == 1 else math.pow(distance, self.alpha)))


@dataclass(frozen=True, eq=False)
class AdversarialInstance(Instance):
    """`optimal_action` is the best fixed action, and `optimal_value` its mean reward per round."""

    reward: Adversary
    tuples: Ints
    """The active coordinates, a row for each stretch of rounds."""
    starts: Ints
    """The first round of each stretch, from 0."""

    @property
    def active(self) -> Ints:
        """Every coordinate that is ever active."""
        return np.unique(self.tuples)

    def active_at(self, t: int) -> Ints:
        active: Ints = self.tuples[np.searchsorted(self.starts, t, side="right") - 1]
        return active


def draw_instance(
    rng: np.random.Generator,
    script: Script,
    d: int,
    k: int,
    alpha: float,
    hardness: int,
    horizon: int,
) -> AdversarialInstance:
    tuples = _draw_tuples(rng, d, k, hardness)
    start, end = rng.permuted(rng.uniform([0.05, 0.75], [0.25, 0.95], (d, 2)), axis=1).T.copy()
    optimum = np.full(d, 0.5)
    adversary = Adversary(script, alpha, horizon, tuples, start, end, optimum)

    n_stages = len(script.path)
    stretches, stages = _boundaries(hardness, horizon), _boundaries(n_stages, horizon)
    shared_rounds = np.diff(np.clip(stages, stretches[:-1, None], stretches[1:, None]))
    active, positions = np.unique(tuples, return_inverse=True)
    rounds = np.zeros((len(active), n_stages))
    np.add.at(rounds, positions.reshape(tuples.shape), shared_rounds[:, None])

    total = 0.0
    for i, by_stage in zip(active, rounds, strict=True):
        apexes = [adversary.apex(i, stage) for stage in range(n_stages)]
        gain, optimum[i] = max((adversary.total_gain(i, at, by_stage), at) for at in apexes)
        total += gain
    return AdversarialInstance(adversary, optimum, total / (k * horizon), tuples, stretches[:-1])


def _boundaries(parts: int, horizon: int) -> Ints:
    """Where ⌊t · parts / horizon⌋ steps up, from 0 to the horizon."""
    return -(-np.arange(parts + 1) * horizon // parts)


def _draw_tuples(rng: np.random.Generator, d: int, k: int, hardness: int) -> Ints:
    """Random tuples, each unlike the one before.

    The second half returns to coordinates of the first, which by then have other peaks: what a
    learner has found out turns against it.
    """
    pool: Ints = np.arange(d)
    tuples = [rng.choice(pool, k, replace=False)]
    while len(tuples) < hardness:
        if len(tuples) == (hardness + 1) // 2:
            pool = np.unique(tuples)
            if len(pool) == k < d:
                pool = np.append(pool, rng.choice(np.setdiff1d(np.arange(d), pool)))
        drawn = rng.choice(pool, k, replace=False)
        # With k = d, only the order can change.
        if set(drawn) != set(tuples[-1]) or (k == d and list(drawn) != list(tuples[-1])):
            tuples.append(drawn)
    return np.array(tuples)
