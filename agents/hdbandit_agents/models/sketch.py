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

_RANK = 6  # the rows that stand for the means of all closed batches
_OPEN = _RANK  # the index of one more row, for the mean of the open batch
_SLACK = 1.0  # Noise added to each row, as a share of its variance. Exact rows make beliefs swing.
_MISFIT_MEMORY = 8  # rounds
_USUAL_MISFIT = 2.5  # Chance alone seldom takes `Sketch.misfit` so far above 1.
_MAX_MISFIT = 1e12  # It keeps the running mean finite.
_MAX_NOISE_GROWTH = 1e3  # between two batches. It keeps the rescaled information finite.
_LEAST_VARIANCE_SHARE = 1e-12  # Rounding must not take a variance to zero or below.


class Sketch(NamedTuple):
    """The Gram matrix as a diagonal plus a few rows.

    A batch of rounds splits exactly into its mean and independent *contrasts*: each round less the
    mean of those before it, suitably weighted. `Dither` probes with a random sign in each
    coordinate, so a contrast's coordinates are uncorrelated, and a diagonal loses little of it. The
    means all lie close to the best action, so a few rows lose little of them.

    Each coordinate of the actions counts in its own unit. Rewards keep theirs. A number that
    changes is an array of one entry, so that a kernel can write to it.

    Attributes
    ----------
    diagonal : Factors
        What the contrasts say of each coordinate: its precision, and its *shift*, which is the
        precision times the mean, in the rewards' units.
    rows : ndarray of shape (7, d)
        Six combinations of past batches' mean actions, and last the open batch's mean action.
    targets : ndarray of shape (7,)
        The reward of each row.
    rounds : ndarray of shape (1,)
        The number of rounds in the open batch.
    noise_std : ndarray of shape (1,)
        The σ with which the open batch began.
    misfit : ndarray of shape (1,)
        A running mean of the squared residuals, over what the variances predicted.
    scatter : ndarray of shape (1,)
        The summed variance of the diagonal's shifts, as the residuals show it.
    estimate : ndarray of shape (d,)
        A running estimate of θ, against which residuals are taken.
    variance : ndarray of shape (d,)
        The variance of each entry of `estimate`, in units of σ².
    contrast : ndarray of shape (d,)
        Room for the latest contrast.
    kalman_gain : ndarray of shape (d,)
        Room for `variance` times a contrast: the Kalman gain, but for its denominator.
    units : ndarray of shape (d,)
        The unit of each coordinate of the actions.
    """

    diagonal: Factors
    rows: Floats
    targets: Floats
    rounds: Floats
    noise_std: Floats
    misfit: Floats
    scatter: Floats
    estimate: Floats
    variance: Floats
    contrast: Floats
    kalman_gain: Floats
    units: Floats

    @classmethod
    def empty(cls, units: Floats) -> "Sketch":
        """Return the sketch of no rounds.

        Parameters
        ----------
        units : ndarray of shape (d,)
            The unit of each coordinate of the actions.
        """
        d = len(units)
        return cls(
            diagonal=Factors(precision=np.zeros(d), shift=np.zeros(d)),
            rows=np.zeros((_RANK + 1, d)),
            targets=np.zeros(_RANK + 1),
            rounds=np.zeros(1),
            noise_std=np.ones(1),
            misfit=np.ones(1),
            scatter=np.zeros(1),
            estimate=np.zeros(d),
            variance=np.zeros(d),
            contrast=np.zeros(d),
            kalman_gain=np.zeros(d),
            units=units,
        )

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        """Add plays of one action to the open batch's mean, and their contrast to the diagonal.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The action, as it was played.
        reward : float
            The mean of its rewards.
        count : float
            How often it was played.
        """
        share = count / (self.rounds[0] + count)
        weight = math.sqrt(self.rounds[0] * share)  # It gives the contrast the noise of one round.
        mean = self.rows[_OPEN]
        contrast = self.contrast
        for i in range(len(x)):
            step = x[i] / self.units[i] - mean[i]
            contrast[i] = weight * step
            mean[i] += share * step

        reward_step = reward - self.targets[_OPEN]
        self._add_to_diagonal(contrast, weight * reward_step)
        self.targets[_OPEN] += share * reward_step
        self.rounds[0] += count

    @long_kernel
    def _add_to_diagonal(self, x: Floats, reward: float) -> None:
        """Credit each coordinate with a round, in which the others' errors count as noise."""
        estimate = self.estimate
        variance = self.variance
        kalman_gain = self.kalman_gain
        precision, shift = self.diagonal
        for i in range(len(x)):
            kalman_gain[i] = variance[i] * x[i]
        residual = reward - dot(estimate, x)
        residual_variance = 1 + dot(kalman_gain, x)

        # Where the noise is small, errors that the variances miss would pass for information.
        misfit = min((residual / self.noise_std[0]) ** 2 / residual_variance, _MAX_MISFIT)
        self.misfit[0] += (misfit - self.misfit[0]) / _MISFIT_MEMORY
        trust = min(_USUAL_MISFIT / self.misfit[0], 1.0)

        squared_weights = 0.0
        for i in range(len(x)):
            variance_of_the_rest = max(residual_variance - kalman_gain[i] * x[i], 1.0)
            weight = trust * x[i] / variance_of_the_rest
            precision[i] += weight * x[i]
            shift[i] += weight * (residual + x[i] * estimate[i])
            squared_weights += weight * weight
        self.scatter[0] += squared_weights * residual**2

        # A Kalman step, which keeps only the diagonal of the covariance.
        step = residual / residual_variance
        shrinkage = trust / residual_variance
        for i in range(len(x)):
            estimate[i] += kalman_gain[i] * step
            variance[i] -= kalman_gain[i] * kalman_gain[i] * shrinkage

    def next_batch(self, normal: Normal, noise_std: float) -> None:
        """Close the open batch, and begin another.

        The batch's mean joins the rows, whose weakest combination moves to the diagonal.

        Parameters
        ----------
        normal : Normal
            The present posterior, in units of the noise. The running estimate starts from it.
        noise_std : float
            σ, which may have changed since the last batch. It must be positive.
        """
        self.estimate[:] = noise_std * normal.mean
        self.variance[:] = normal.variance

        factor = self._rescaling(noise_std)
        self.diagonal.precision[:] *= factor
        self.diagonal.shift[:] *= factor
        self.scatter[0] *= factor**2
        self.noise_std[0] = noise_std

        rows, targets = self._weighted_rows()
        _, combinations = np.linalg.eigh(rows @ rows.T)
        strongest_first = combinations.T[::-1]
        self.rows[:] = strongest_first @ rows
        self.targets[:] = strongest_first @ targets
        weakest = _OPEN  # It has landed in the slot that the next batch needs.
        self._add_to_diagonal(self.rows[weakest], self.targets[weakest])

        self.rows[_OPEN] = 0.0
        self.targets[_OPEN] = 0.0
        self.rounds[0] = 0.0

    def posterior(self, prior: Factors, noise_std: float, exact_rows: Floats) -> Normal:
        """Return the posterior of θ in units of the noise, without its correlations.

        Parameters
        ----------
        prior : Factors
            A Gaussian prior, in units of the noise.
        noise_std : float
            σ. It must be positive.
        exact_rows : ndarray of shape (n, d + 1)
            More rounds, which count exactly, from `KeptRows.rows`.
        """
        # First the prior and the diagonal, under which the coordinates are independent.
        precision, shift = self._trusted_diagonal(noise_std)
        variance = 1 / (precision + prior.precision)
        mean = variance * (shift / noise_std + prior.shift)

        # Then the sketch's rows and the exact ones, as observations with these levels of noise.
        rows, targets = self._weighted_rows()
        noise_variances = np.append(1 + (_SLACK * rows**2) @ variance, np.ones(len(exact_rows)))
        rows = np.vstack([rows, exact_rows[:, :-1]])
        targets = np.append(targets, exact_rows[:, -1])

        # Woodbury's identity. The covariance of the targets is rootᵀ · root.
        square_root_factors = np.vstack(
            [(rows * np.sqrt(variance)).T, np.diag(np.sqrt(noise_variances))]
        )
        root = np.linalg.qr(square_root_factors, mode="r")
        whiten = solve_triangular(root, np.eye(len(rows))).T
        gains = (whiten @ rows) * variance  # of shape (rows, d)
        residuals = targets / noise_std - rows @ mean
        mean += (whiten @ residuals) @ gains
        explained = np.sum(gains**2, axis=0)
        variance = np.maximum(variance - explained, _LEAST_VARIANCE_SHARE * variance)
        return Normal(mean, variance, correlation=None)

    def _trusted_diagonal(self, noise_std: float) -> Factors:
        """Return no more information than its scatter bears out: the sandwich estimator."""
        precision, shift = self.diagonal
        claimed_scatter = noise_std**2 * precision.sum()
        supported_share = claimed_scatter / self.scatter[0] if self.scatter[0] else 1
        factor = min(self._rescaling(noise_std), supported_share)
        return Factors(factor * precision, factor * shift)

    def _rescaling(self, noise_std: float) -> float:
        """Precisions count in units of 1/σ². So if σ has grown, old rounds are worth more."""
        return min(noise_std / float(self.noise_std[0]), _MAX_NOISE_GROWTH) ** 2

    def _weighted_rows(self) -> tuple[Floats, Floats]:
        """Return the rows and targets, with the open batch's mean weighted by its rounds."""
        weights = np.sqrt(np.append(np.ones(_RANK), self.rounds))
        return weights[:, None] * self.rows, weights * self.targets


class KeptRows:
    """Rounds that are kept exactly, as rows with the reward last. d + 1 rows can stand for all.

    Parameters
    ----------
    d : int
        The dimension of the actions.
    """

    def __init__(self, d: int) -> None:
        self._width = d + 1
        self._blocks = [np.zeros((0, self._width))]
        self._count = 0

    def add(self, actions: Floats, rewards: Floats) -> None:
        """Keep more rounds, or raise a `ValueError` if they would take too much memory.

        Parameters
        ----------
        actions : ndarray of shape (n, d)
            What was played in each round.
        rewards : ndarray of shape (n,)
            What it earned.
        """
        count = self._count + len(actions)
        what = f"keeping {count:,} actions that Dither did not propose, at d={self._width - 1},"
        checks.size(what, min(count, self._width) * self._width, "pass fewer")
        self._blocks.append(np.column_stack([actions, rewards]))
        self._count = count

    def rows(self) -> Floats:
        """Return at most d + 1 rows that have the same least squares as all the rounds."""
        if len(self._blocks) > 1:
            rows = np.vstack(self._blocks)
            if len(rows) > self._width:
                rows = np.asarray(np.linalg.qr(rows, mode="r"))
            self._blocks = [rows]
        return self._blocks[0]
