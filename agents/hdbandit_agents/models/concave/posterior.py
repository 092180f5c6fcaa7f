"""The concave process, given its hyperparameters and some rows."""

import math

import numpy as np
from scipy.linalg import lapack

from hdbandit_agents.models.concave.basis import Basis, Expansion, Rows
from hdbandit_agents.models.concave.surface import Surface
from hdbandit_gym.support.arrays import Floats

_RIDGE = 1e-13  # of the diagonal. Without noise, rounding could leave the precision indefinite.


class Posterior:
    """Bayesian linear regression on the features. It predicts for the time of its latest row.

    Parameters
    ----------
    basis : Basis
        The features.
    rows : Rows
        The first observations.

    Attributes
    ----------
    basis : Basis
        As given.
    size : int
        The number of weights.
    """

    def __init__(self, basis: Basis, rows: Rows) -> None:
        self.basis = basis
        self.size: int = basis.level.stop
        self._precision = np.eye(self.size)
        self._moment = np.zeros(self.size)
        self._now = 0.0
        self.learn(rows)

    def learn(self, rows: Rows) -> None:
        """Take more rows into account.

        Parameters
        ----------
        rows : Rows
            Later observations, of any number.
        """
        self._now = rows.times.max(initial=self._now)
        expansion = self.basis.expand(rows.offsets, rows.times)
        noise, misfit = self.basis.noise_variances(rows)
        stds = np.sqrt(noise + misfit + expansion.left_out)
        design = expansion.features / stds[:, None]
        self._precision += design.T @ design
        self._moment += ((rows.scores - expansion.prior_means) / stds) @ design

        padded = np.array(self._precision, order="F")
        np.fill_diagonal(padded, (1 + _RIDGE) * padded.diagonal())
        self._root, _ = lapack.dpotrf(padded, lower=True, overwrite_a=True)
        self._weights, _ = lapack.dpotrs(self._root, self._moment, lower=True)

    def means(self, offsets: Floats) -> Floats:
        """Return the mean score of some settings.

        Parameters
        ----------
        offsets : ndarray of shape (n, d)
            The settings, less the start.
        """
        return self._means(self._expand(offsets))

    def predict(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Return the mean score of some settings, and the variance of each mean.

        Parameters
        ----------
        offsets : ndarray of shape (n, d)
            The settings, less the start.
        """
        expansion = self._expand(offsets)
        return self._means(expansion), self._variances(expansion.features) + expansion.left_out

    def compare(self, offsets: Floats, other: Floats) -> tuple[float, float, float]:
        """Return the mean scores of two settings, and the standard error of their difference.

        Parameters
        ----------
        offsets, other : ndarray of shape (d,)
            The settings, less the start.
        """
        expansion = self._expand(np.array([offsets, other]))
        mean, other_mean = self._means(expansion).tolist()
        (variance,) = self._variances(np.diff(expansion.features, axis=0))
        return mean, other_mean, math.sqrt(variance + expansion.left_out.sum())

    def surface(self, normals: Floats | None = None) -> Surface:
        """Return one function of the posterior, without its level.

        Parameters
        ----------
        normals : ndarray of shape (size,), optional
            Standard normal draws give a draw from the posterior. Without them it is the mean.
        """
        basis = self.basis
        weights = self._weights
        if normals is not None:
            deviations, _ = lapack.dtrtrs(self._root, normals, lower=True, trans=1)
            weights = weights + deviations
        return Surface(
            slopes=basis.slope_stds * weights[basis.slopes],
            curvatures=basis.curvatures,
            heights=basis.amplitude * weights[basis.matern] @ basis.whitener,
            inducing=basis.frame.inducing,
            metric=basis.stretch**2,
            stiffness=2 * basis.curvatures + basis.amplitude * basis.stretch**2,
        )

    def _expand(self, offsets: Floats) -> Expansion:
        return self.basis.expand(offsets, np.full(len(offsets), self._now))

    def _means(self, expansion: Expansion) -> Floats:
        means: Floats = expansion.prior_means + expansion.features @ self._weights
        return means

    def _variances(self, features: Floats) -> Floats:
        whitened, _ = lapack.dtrtrs(self._root, features.T, lower=True)
        variances: Floats = np.einsum("ij,ij->j", whitened, whitened)
        return variances
