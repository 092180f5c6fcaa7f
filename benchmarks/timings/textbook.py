"""The plain NumPy loops that the compiled agents are timed against."""

import numpy as np

from hdbandit_gym.support.arrays import Floats, Ints

_DELTA = 0.05
_NEWTON_STEPS = 100


def thompson_sampling(theta: Floats, rounds: int) -> None:
    """Play Thompson sampling on the unit sphere, with σ = λ = 1.

    Parameters
    ----------
    theta : ndarray of shape (d,)
        The true parameter.
    rounds : int
        How long to play.
    """
    rng = np.random.default_rng(0)
    d = len(theta)
    design = np.eye(d)
    moment = np.zeros(d)
    for _ in range(rounds):
        covariance = np.linalg.inv(design)
        sample = covariance @ moment + np.linalg.cholesky(covariance) @ rng.standard_normal(d)
        x = sample / np.linalg.norm(sample)
        design += np.outer(x, x)
        moment += (x @ theta + rng.standard_normal()) * x


def oful(theta: Floats, rounds: int) -> None:
    """Play OFUL on the unit sphere, with σ = λ = 1 and a norm bound of 1.

    Parameters
    ----------
    theta : ndarray of shape (d,)
        The true parameter.
    rounds : int
        How long to play.
    """
    rng = np.random.default_rng(0)
    design = np.eye(len(theta))
    moment = np.zeros(len(theta))
    for _ in range(rounds):
        values, vectors = np.linalg.eigh(design)
        estimate = moment @ vectors / values
        radius = np.sqrt(np.log(values).sum() - 2 * np.log(_DELTA)) + 1
        x = vectors @ _farthest_point(estimate, radius / np.sqrt(values))
        x /= np.linalg.norm(x)
        design += np.outer(x, x)
        moment += (x @ theta + rng.standard_normal()) * x


def lin_ucb(features: Floats, labels: Ints) -> None:
    """Play LinUCB on a table, with all arms in one product, and Sherman–Morrison updates.

    Parameters
    ----------
    features : ndarray of shape (rounds, d)
        Each round's context.
    labels : ndarray of shape (rounds,)
        The arm that pays 1 in each round.
    """
    rows = np.column_stack([features, np.ones(len(features))])
    inverses = np.tile(np.eye(rows.shape[1]), (labels.max() + 1, 1, 1))
    moments = np.zeros(inverses.shape[:2])
    for x, label in zip(rows, labels, strict=True):
        gains = inverses @ x
        arm = np.argmax((gains * moments).sum(axis=1) + np.sqrt(gains @ x))
        inverses[arm] -= np.outer(gains[arm], gains[arm] / (1 + gains[arm] @ x))
        moments[arm] += (arm == label) * x


def _farthest_point(center: Floats, axes: Floats) -> Floats:
    """Of an ellipsoid whose longest axis is its first, by Newton's method on a multiplier."""
    gaps = axes[0] ** 2 - axes**2
    pull = axes * center
    pull[0] = pull[0] or 1e-30  # This nudges it out of the hard case.
    multiplier = np.max(np.abs(pull) - gaps)
    for _ in range(_NEWTON_STEPS):
        direction = pull / (multiplier + gaps)
        length = np.linalg.norm(direction)
        if length < 1 + 1e-14:
            break
        multiplier += (length - 1) * length**2 / np.sum(direction**2 / (multiplier + gaps))
    point: Floats = center + axes * direction
    return point
