"""Regression in O(d) memory, where a Gram matrix would be too large."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from hdbandit_agents.linear.sparsity import Factors, Normal
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import dot
from hdbandit_gym.support.arrays import Floats

RANK = 6
_SLACK = 1.0  # Noise added to each row, as a share of its variance. Exact rows make beliefs swing.
_MISFIT_MEMORY = 8  # rounds
_USUAL_MISFIT = 2.5  # Chance alone seldom takes it so far above 1.


class Sketch(NamedTuple):
    """The Gram matrix as a diagonal plus a few rows.

    A batch of rounds splits exactly into its mean and independent contrasts (Helmert's). Random
    signs make a contrast's coordinates uncorrelated, so a diagonal loses little of it. The means
    all lie close to the best action, so a few rows lose little of them.
    """

    diagonal: Factors
    rows: Floats  # The last is the mean action of the open batch,
    targets: Floats  # and its mean reward.
    rounds: Floats  # in the open batch
    noise_std: Floats
    misfit: Floats  # recent squared surprises, over what the variances predicted
    estimate: Floats
    variance: Floats  # in units of the noise
    contrast: Floats
    gain: Floats

    @classmethod
    def empty(cls, d: int) -> "Sketch":
        diagonal, rows = Factors(np.zeros(d), np.zeros(d)), np.zeros((RANK + 1, d))
        scalars = np.zeros(1), np.ones(1), np.ones(1)
        return cls(diagonal, rows, np.zeros(RANK + 1), *scalars, *map(np.zeros, [d] * 4))

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        """Record `count` plays of x, whose mean reward was `reward`."""
        share = count / (self.rounds[0] + count)
        weight, mean, contrast = math.sqrt(self.rounds[0] * share), self.rows[RANK], self.contrast
        for i in range(len(x)):
            step = x[i] - mean[i]
            contrast[i] = weight * step
            mean[i] += share * step
        self._absorb(contrast, weight * (reward - self.targets[RANK]))
        self.targets[RANK] += share * (reward - self.targets[RANK])
        self.rounds[0] += count

    @long_kernel
    def _absorb(self, x: Floats, reward: float) -> None:
        """Credit each coordinate with a round, in which the others' errors count as noise."""
        estimate, variance, gain = self.estimate, self.variance, self.gain
        precision, shift = self.diagonal
        for i in range(len(x)):
            gain[i] = variance[i] * x[i]
        total, surprise = 1 + dot(gain, x), reward - dot(estimate, x)
        # Where the noise is small, errors that the variances miss would pass for information.
        misfit = min((surprise / self.noise_std[0]) ** 2 / total, 1e12)
        self.misfit[0] += (misfit - self.misfit[0]) / _MISFIT_MEMORY
        trust = min(_USUAL_MISFIT / self.misfit[0], 1.0)
        for i in range(len(x)):
            weight = trust * x[i] / max(total - gain[i] * x[i], 1.0)
            precision[i] += weight * x[i]
            shift[i] += weight * (surprise + x[i] * estimate[i])
        step, shrinkage = surprise / total, trust / total
        for i in range(len(x)):
            estimate[i] += gain[i] * step
            variance[i] -= gain[i] * gain[i] * shrinkage

    def next_batch(self, normal: Normal, noise_std: float) -> None:
        """Keep the batch's mean among the rows, whose weakest combination joins the diagonal."""
        self.estimate[:], self.variance[:] = noise_std * normal.mean, normal.variance
        self.diagonal.precision[:], self.diagonal.shift[:] = self._diagonal(noise_std)
        self.noise_std[0] = noise_std
        rows, targets = self._weighted()
        turn = np.linalg.eigh(rows @ rows.T)[1].T[::-1]
        self.rows[:], self.targets[:] = turn @ rows, turn @ targets
        self._absorb(self.rows[RANK], self.targets[RANK])
        self.rows[RANK] = self.targets[RANK] = self.rounds[0] = 0.0

    def posterior(self, prior: Factors, noise_std: float) -> Normal:
        """In units of the noise, by Woodbury's identity."""
        rows, targets = self._weighted()
        precision, shift = self._diagonal(noise_std)
        variance = 1 / (precision + prior.precision)
        mean = variance * (shift / noise_std + prior.shift)
        errors = np.diag(np.sqrt(1 + _SLACK * rows**2 @ variance))
        root = np.linalg.qr(np.vstack([(rows * np.sqrt(variance)).T, errors]), mode="r")
        whiten = solve_triangular(root, np.eye(RANK + 1)).T
        gains = whiten @ rows * variance
        mean += whiten @ (targets / noise_std - rows @ mean) @ gains
        return Normal(mean, np.maximum(variance - np.sum(gains**2, axis=0), 1e-12 * variance), None)

    def _diagonal(self, noise_std: float) -> Factors:
        """The same information, relative to a level of noise that may have changed."""
        factor = min(noise_std / float(self.noise_std[0]), 1e3) ** 2
        return Factors(factor * self.diagonal.precision, factor * self.diagonal.shift)

    def _weighted(self) -> tuple[Floats, Floats]:
        weights = np.sqrt(np.append(np.ones(RANK), self.rounds))
        return weights[:, None] * self.rows, weights * self.targets
