"""Many runs on one instance, with their Gram matrices. Several experiments read the same runs."""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from hdbandit_bench.play.diagnostics import Diagnostic
from hdbandit_bench.report.intervals import Estimate, jackknife_means
from hdbandit_bench.reproduce.measure import REGRET, Lab, at_rounds
from hdbandit_gym.support.arrays import Floats

THETA = np.array([0.5, -0.3, 0.6, 0.4, -0.37])
"""One generic θ for all runs, so that their Gram matrices can be averaged."""
D = len(THETA)
AGENTS = {"LinTS": "lin-ts,preset=paper", "OFUL": "oful,preset=paper"}

_QUICK_ROUNDS = [3_162, 10_000, 31_623, 100_000, 316_228]  # checkpoints, half a decade apart
_FULL_ROUNDS = [*_QUICK_ROUNDS, 1_000_000]


class GramRuns(NamedTuple):
    """What an agent's runs gave at some rounds.

    Attributes
    ----------
    rounds : list of int
        Those rounds.
    grams : ndarray of shape (seeds, rounds, d, d)
        Each run's V.
    regrets : ndarray of shape (seeds, rounds)
        Its regret.
    """

    rounds: list[int]
    grams: Floats
    regrets: Floats

    @classmethod
    def played(cls, lab: Lab, agent: str, action_set: str, **arguments: Any) -> "GramRuns":
        """Play the runs, or read them if they are stored.

        Parameters
        ----------
        lab : Lab
            Plays the runs, and picks the quick or the full sizes.
        agent : str
            A key of `AGENTS`. OFUL's rounds take longer, so it plays fewer.
        action_set : str
            The end of a linear environment's name, such as "Sphere".
        **arguments
            Further arguments of that environment.
        """
        rounds = lab.size(_QUICK_ROUNDS, full=_FULL_ROUNDS)
        seeds = lab.size(20, full=400 if action_set == "LCH" else 100)
        if agent == "OFUL":
            rounds = rounds[:-1]
            seeds = lab.size(10, full=30)
        # A diagnostic is one number, so each entry of the upper triangle has its own.
        entries = {f"gram_{i}{j}": (i, j) for i, j in combinations_with_replacement(range(D), 2)}
        arguments.setdefault("theta", THETA)
        runs = lab.play(
            f"Linear{action_set}",
            AGENTS[agent],
            horizon=rounds[-1],
            seeds=seeds,
            diagnostics=[_gram_entry(column, i, j) for column, (i, j) in entries.items()],
            instance_seed=0,
            **arguments,
        )
        grams = np.empty((seeds, len(rounds), D, D))
        for column, (i, j) in entries.items():
            entry = np.transpose(at_rounds(runs, rounds, column))
            grams[..., i, j] = entry
            grams[..., j, i] = entry
        return cls(rounds, grams, np.transpose(at_rounds(runs, rounds, REGRET)))

    def lambda_min(self) -> Floats:
        """Return the jackknife replicates of λ_min of the mean of V, a column for each round."""
        least: Any = np.linalg.eigvalsh(jackknife_means(self.grams))[..., 0]
        return np.asarray(least)

    def exponent(self, replicates: Floats) -> Estimate:
        """Estimate the power of n that a quantity follows.

        Parameters
        ----------
        replicates : ndarray of shape (1 + seeds, n_rounds)
            Its jackknife replicates, at the last so many of the `rounds`.
        """
        rounds = self.rounds[-replicates.shape[1] :]
        slopes, _ = np.polyfit(np.log(rounds), np.log(replicates.T), deg=1)
        return Estimate.of(slopes)


def _gram_entry(column: str, i: int, j: int) -> Diagnostic:
    return Diagnostic(column, title=column, measure=lambda checkpoint: checkpoint.agent.gram[i, j])
