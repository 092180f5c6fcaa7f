"""Regression in O(d) memory, where a Gram matrix would be too large."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from hdbandit_agents.models.spike_and_slab import Factors, Normal
from hdbandit_gym.inputs import checks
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
    scatter: Floats  # the variance of the diagonal's shifts, as the surprises show it
    estimate: Floats
    variance: Floats  # in units of the noise
    contrast: Floats
    gain: Floats
    units: Floats  # All else counts each coordinate in its unit.

    @classmethod
    def empty(cls, units: Floats) -> "Sketch":
        d = len(units)
        diagonal, rows = Factors(np.zeros(d), np.zeros(d)), np.zeros((RANK + 1, d))
        scalars = np.zeros(1), np.ones(1), np.ones(1), np.zeros(1)
        vectors = np.zeros(d), np.zeros(d), np.zeros(d), np.zeros(d)
        return cls(diagonal, rows, np.zeros(RANK + 1), *scalars, *vectors, units)

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        """Record `count` plays of x, whose mean reward was `reward`."""
        share = count / (self.rounds[0] + count)
        weight, mean, contrast = math.sqrt(self.rounds[0] * share), self.rows[RANK], self.contrast
        for i in range(len(x)):
            step = x[i] / self.units[i] - mean[i]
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
        scatter = 0.0
        for i in range(len(x)):
            weight = trust * x[i] / max(total - gain[i] * x[i], 1.0)
            precision[i] += weight * x[i]
            shift[i] += weight * (surprise + x[i] * estimate[i])
            scatter += weight * weight
        self.scatter[0] += scatter * surprise**2
        step, shrinkage = surprise / total, trust / total
        for i in range(len(x)):
            estimate[i] += gain[i] * step
            variance[i] -= gain[i] * gain[i] * shrinkage

    def next_batch(self, normal: Normal, noise_std: float) -> None:
        """Keep the batch's mean among the rows, whose weakest combination joins the diagonal."""
        self.estimate[:], self.variance[:] = noise_std * normal.mean, normal.variance
        factor = self._rescaling(noise_std)
        self.diagonal.precision[:] *= factor
        self.diagonal.shift[:] *= factor
        self.scatter[0] *= factor**2
        self.noise_std[0] = noise_std
        rows, targets = self._weighted()
        turn = np.linalg.eigh(rows @ rows.T)[1].T[::-1]
        self.rows[:], self.targets[:] = turn @ rows, turn @ targets
        self._absorb(self.rows[RANK], self.targets[RANK])
        self.rows[RANK] = self.targets[RANK] = self.rounds[0] = 0.0

    def posterior(self, prior: Factors, noise_std: float, log: Floats) -> Normal:
        """In units of the noise, by Woodbury's identity. `log` is from `KeptRows.rows`."""
        rows, targets = self._weighted()
        precision, shift = self._diagonal(noise_std)
        variance = 1 / (precision + prior.precision)
        mean = variance * (shift / noise_std + prior.shift)
        errors = np.diag(np.sqrt(np.append(1 + _SLACK * rows**2 @ variance, np.ones(len(log)))))
        rows, targets = np.vstack([rows, log[:, :-1]]), np.append(targets, log[:, -1])
        root = np.linalg.qr(np.vstack([(rows * np.sqrt(variance)).T, errors]), mode="r")
        whiten = solve_triangular(root, np.eye(len(rows))).T
        gains = whiten @ rows * variance
        mean += whiten @ (targets / noise_std - rows @ mean) @ gains
        return Normal(mean, np.maximum(variance - np.sum(gains**2, axis=0), 1e-12 * variance), None)

    def _diagonal(self, noise_std: float) -> Factors:
        """The information, but no more than its scatter bears out: the sandwich estimator."""
        precision, shift = self.diagonal
        claimed = noise_std**2 * precision.sum()
        factor = min(
            self._rescaling(noise_std), claimed / self.scatter[0] if self.scatter[0] else 1
        )
        return Factors(factor * precision, factor * shift)

    def _rescaling(self, noise_std: float) -> float:
        """Information is relative to the level of noise, which may have changed."""
        return min(noise_std / float(self.noise_std[0]), 1e3) ** 2

    def _weighted(self) -> tuple[Floats, Floats]:
        weights = np.sqrt(np.append(np.ones(RANK), self.rounds))
        return weights[:, None] * self.rows, weights * self.targets


class KeptRows:
    """Rounds that are kept exactly, as rows with the reward last. d + 1 rows can stand for all."""

    def __init__(self, d: int) -> None:
        self._blocks, self._count, self._width = [np.zeros((0, d + 1))], 0, d + 1

    def add(self, actions: Floats, rewards: Floats) -> None:
        count = self._count + len(actions)
        what = f"keeping {count:,} actions that Dither did not propose, at d={self._width - 1},"
        checks.size(what, min(count, self._width) * self._width, "pass fewer")
        self._blocks.append(np.column_stack([actions, rewards]))
        self._count = count

    def rows(self) -> Floats:
        if len(self._blocks) > 1:
            rows = np.vstack(self._blocks)
            if len(rows) > self._width:
                rows = np.asarray(np.linalg.qr(rows, mode="r"))
            self._blocks = [rows]
        return self._blocks[0]
