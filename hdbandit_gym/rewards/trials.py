"""Rewards that come from running something, and whose optimum nobody knows."""

from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

N_SCORING_TRIALS = 8
N_SEEDS = 2**32


class Trial(Protocol):
    d: int

    def run(self, x: Floats, seed: int) -> float:
        """The reward of one episode or split. It depends on nothing but x and the seed."""


@dataclass(frozen=True, eq=False)
class TrialInstance:
    """A round is a trial with a fresh seed. `mean_reward` always takes the same few."""

    trial: Trial
    seeds: tuple[int, ...]
    optimal_value: None = None
    optimal_action: None = None

    @classmethod
    def draw(cls, rng: np.random.Generator, trial: Trial) -> "TrialInstance":
        return cls(trial, tuple(rng.integers(N_SEEDS, size=N_SCORING_TRIALS).tolist()))

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        """An estimate of the expected reward, at the point of the unit cube nearest to x."""
        point = checks.array("x", x, (self.trial.d,)).clip(0, 1)
        return fmean(self.trial.run(point, seed) for seed in self.seeds)
