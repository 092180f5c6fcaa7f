"""Rewards that come from running something, and whose optimum nobody knows."""

from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

N_SEEDS = 2**32
"""A trial's seed lies below this, which is all that scikit-learn accepts."""

_N_SCORING_TRIALS = 8  # few, as each costs as much as a round


class Trial(Protocol):
    """Something to run at a point of the unit cube, such as an episode of a task or a fit.

    Attributes
    ----------
    d : int
        The number of the cube's coordinates.
    """

    d: int

    def run(self, x: Floats, seed: int) -> float:
        """Run one trial, and return its reward, which depends on nothing but the arguments.

        Parameters
        ----------
        x : ndarray of shape (d,)
            A point of the unit cube.
        seed : int
            Fixes all that is random in the trial.
        """


@dataclass(frozen=True, eq=False)
class TrialInstance:
    """A way to score any action. A round takes a fresh seed, but scoring always takes the same few.

    Attributes
    ----------
    trial : Trial
        What a round runs.
    seeds : tuple of int
        The seeds of the eight trials that `mean_reward` runs.
    optimal_value, optimal_action : None
        They are unknown.
    """

    trial: Trial
    seeds: tuple[int, ...]
    optimal_value: None = None
    optimal_action: None = None

    @classmethod
    def draw(cls, rng: np.random.Generator, trial: Trial) -> "TrialInstance":
        """Draw the seeds that score an action.

        Parameters
        ----------
        rng : Generator
            The source of the seeds.
        trial : Trial
            What a round runs.
        """
        seeds = rng.integers(N_SEEDS, size=_N_SCORING_TRIALS)
        return cls(trial, tuple(seeds.tolist()))

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        """Estimate the expected reward: repeatably, but with the error of a sample of eight.

        Parameters
        ----------
        x : array_like of shape (d,)
            The point, which is clipped to the unit cube.
        t : int, default 0
            The round, which makes no difference.
        """
        point = checks.array("x", x, (self.trial.d,)).clip(0, 1)
        return fmean(self.trial.run(point, seed) for seed in self.seeds)
