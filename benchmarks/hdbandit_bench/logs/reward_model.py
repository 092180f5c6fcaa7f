"""Predict each arm's reward in each row of a log, by ridge regression on all the other rows.

A row that helped to predict itself would seem less noisy than it is, and the interval too narrow.
"""

import numpy as np

from hdbandit_bench.logs.logged import LoggedRounds
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_PENALTIES = np.logspace(-1, 5, 13)  # The one with the least leave-one-out error is taken.
_MOST_DEVIATIONS = 6.0  # A feature is clipped so far from its mean.


def left_out_predictions(log: LoggedRounds, n_arms: int) -> Floats:
    """Return the predictions, of shape (n, n_arms).

    Parameters
    ----------
    log : LoggedRounds
        Each arm gets a model, unless each has its own features.
    n_arms : int
        The number of arms.
    """
    n = len(log.arms)
    checks.size(f"{n:,} rows with {n_arms:,} arms", n * n_arms, "take fewer rows")
    regressors = _standardized(log.contexts)
    mean_reward = float(log.rewards.mean())
    targets = log.rewards - mean_reward
    if regressors.ndim == 3:
        played = regressors[np.arange(len(targets)), log.arms]
        _, left_out = _ridge(played, targets)
        deviations: Floats = np.einsum("nad,nd->na", regressors, left_out)
        return deviations + mean_reward

    deviations = np.zeros((len(targets), n_arms))
    for arm in np.unique(log.arms):
        is_own = log.arms == arm
        theta, left_out = _ridge(regressors[is_own], targets[is_own])
        deviations[:, arm] = regressors @ theta
        deviations[is_own, arm] = np.sum(regressors[is_own] * left_out, axis=1)
    return deviations + mean_reward


def _standardized(contexts: Floats) -> Floats:
    """Return each feature's standard scores, and then a 1 for the intercept."""
    rows = contexts.reshape(-1, contexts.shape[-1])
    offsets = contexts - rows.mean(axis=0)
    stds = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.inf)
    scores = (offsets / stds).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    return np.concatenate([scores, np.ones((*contexts.shape[:-1], 1))], axis=-1)


def _ridge(regressors: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Return θ as all rows give it, and a θ for each row as the others give it."""
    left, singular_values, right = np.linalg.svd(regressors, full_matrices=False)
    projected = left.T @ targets
    squares = singular_values[:, None] ** 2
    shrinkage = squares / (squares + _PENALTIES)  # These have a column for each penalty.
    residuals = targets[:, None] - left @ (shrinkage * projected[:, None])
    left_out_errors = residuals / (1 - left**2 @ shrinkage)

    best = np.argmin(np.sum(left_out_errors**2, axis=0))
    gains = singular_values / (singular_values**2 + _PENALTIES[best])
    theta = (gains * projected) @ right
    influences = (left * gains) @ right  # what a unit of each row's target adds to θ
    return theta, theta - influences * left_out_errors[:, [best]]
