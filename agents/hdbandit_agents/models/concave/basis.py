"""The concave process as features, whose weights are independent standard normals a priori."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from hdbandit_gym.support.arrays import Floats

_LEVEL_STD = 5.0  # of the first level. Scores are standardized, so this says next to nothing.
_JITTER = 1e-6  # of the Matérn variance. It keeps the matrices positive definite.


class Scales(NamedTuple):
    """The hyperparameters that all knobs share.

    Attributes
    ----------
    curvature : float
        The trace of the bowl's matrix.
    distance : float
        The standard deviation of each coordinate of the bowl's peak.
    roughness : float
        The standard deviation of the Matérn process, over the curvature.
    sharpness : float
        One over its squared length scale.
    noise : float
        The standard deviation of the noise.
    drift : float
        That of each step of the level, over the noise.
    misfit : float
        That of a further noise, for each unit of a row's remoteness. A model cannot be right
        everywhere, and this lets it be right where it matters.
    """

    curvature: float
    distance: float
    roughness: float
    sharpness: float
    noise: float
    drift: float
    misfit: float


class Rows(NamedTuple):
    """Observations to learn from.

    Attributes
    ----------
    offsets : ndarray of shape (n, d)
        Each setting, less the start.
    scores : ndarray of shape (n,)
        What it earned, standardized.
    times : ndarray of shape (n,)
        When that was, from 0 to 1.
    noise_factors : ndarray of shape (n,)
        Multiplies the variance of its noise. It is above 1 for an outlier.
    remoteness : ndarray of shape (n,)
        How far it lies from the best setting known.
    """

    offsets: Floats
    scores: Floats
    times: Floats
    noise_factors: Floats
    remoteness: Floats


class Frame(NamedTuple):
    """What stays fixed while the hyperparameters are fitted.

    Attributes
    ----------
    inducing : ndarray of shape (m, d)
        The offsets that stand for the Matérn process.
    freedom : ndarray of shape (d,)
        Multiplies `Scales.distance` for each coordinate.
    level_steps : int
        The level is linear on so many equal pieces of the time.
    """

    inducing: Floats
    freedom: Floats
    level_steps: int


class Expansion(NamedTuple):
    """Some settings in terms of the features.

    Attributes
    ----------
    features : ndarray of shape (n, d + m + 1 + level_steps)
        Those of the slopes, of the Matérn process and of the level, side by side.
    prior_means : ndarray of shape (n,)
        The bowl with its peak at the start.
    left_out : ndarray of shape (n,)
        The variance of the Matérn process that the inducing points do not explain.
    kernel_slopes : ndarray of shape (n, m)
        The derivative of each correlation with an inducing point, by their squared distance.
    """

    features: Floats
    prior_means: Floats
    left_out: Floats
    kernel_slopes: Floats


class Basis:
    """The features under one choice of hyperparameters.

    Parameters
    ----------
    shares : ndarray of shape (d,)
        Each coordinate's share of the curvature and of the metric. They sum to 1, or less.
    scales : Scales
        The other hyperparameters.
    frame : Frame
        The inducing points, and the like.

    Attributes
    ----------
    shares, scales, frame
        As given.
    slopes, matern, level : slice
        Where each kind of feature lies.
    curvatures, slope_stds, stretch : ndarray of shape (d,)
        The bowl's diagonal, the prior of its slopes, and the factors to the Matérn metric.
    amplitude : float
        The standard deviation of the Matérn process.
    stretched : ndarray of shape (m, d)
        The inducing points in that metric.
    whitener : ndarray of shape (m, m)
        The inverse of the Cholesky factor of their correlations.
    inducing_slopes : ndarray of shape (m, m)
        Their own `Expansion.kernel_slopes`.
    """

    def __init__(self, shares: Floats, scales: Scales, frame: Frame) -> None:
        self.shares = shares
        self.scales = scales
        self.frame = frame
        m, d = frame.inducing.shape
        self.slopes = slice(0, d)
        self.matern = slice(d, d + m)
        self.level = slice(d + m, d + m + 1 + frame.level_steps)

        self.curvatures = scales.curvature * shares
        # The bowl −a·u² + b·u has its peak at b / 2a.
        self.slope_stds = 2 * self.curvatures * scales.distance * frame.freedom
        self.amplitude = scales.curvature * scales.roughness
        self.stretch = np.sqrt(scales.sharpness * shares)
        self.stretched = frame.inducing * self.stretch

        correlations, self.inducing_slopes = _matern(self.stretched, self.stretched)
        root, _ = lapack.dpotrf(correlations + _JITTER * np.eye(m), lower=True, clean=True)
        self.whitener, _ = lapack.dtrtri(root, lower=True)

    def expand(self, offsets: Floats, times: Floats) -> Expansion:
        """Return the features of some settings.

        Parameters
        ----------
        offsets : ndarray of shape (n, d)
            The settings, less the start.
        times : ndarray of shape (n,)
            When each is played, from 0 to 1.
        """
        correlations, kernel_slopes = _matern(offsets * self.stretch, self.stretched)
        whitened = correlations @ self.whitener.T
        explained = np.einsum("ij,ij->i", whitened, whitened)
        steps = self.frame.level_steps
        steps_done = np.subtract.outer(times * steps, np.arange(steps)).clip(0, 1)
        features = np.hstack(
            [
                offsets * self.slope_stds,
                self.amplitude * whitened,
                np.full((len(offsets), 1), _LEVEL_STD),
                self.scales.drift * self.scales.noise * steps_done,
            ]
        )
        return Expansion(
            features=features,
            prior_means=-(offsets**2) @ self.curvatures,
            left_out=self.amplitude**2 * np.maximum(1 - explained, _JITTER),
            kernel_slopes=kernel_slopes,
        )

    def noise_variances(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the variance of each row's own noise, and that of its misfit.

        Parameters
        ----------
        rows : Rows
            Their scores do not matter.
        """
        noise = self.scales.noise**2 * rows.noise_factors
        misfit = (self.scales.misfit * rows.remoteness) ** 2
        return noise, misfit


def _matern(points: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Return the Matérn-5/2 correlations, and their derivatives by the squared distances."""
    squared = points @ (-2 * others.T)
    squared += np.einsum("ij,ij->i", points, points)[:, None]
    squared += np.einsum("ij,ij->i", others, others)
    r = np.sqrt(5 * np.abs(squared))  # Rounding may leave a square below 0.
    decay = np.exp(-r)
    first_terms = (1 + r) * decay
    return first_terms + r * r * decay / 3, -5 / 6 * first_terms
