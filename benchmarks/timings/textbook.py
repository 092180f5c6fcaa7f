"""The NumPy loops that the compiled linear agents are timed against: unit sphere, σ = λ = 1."""

import numpy as np

from hdbandit_gym.support.arrays import Floats


def thompson_sampling(theta: Floats, rounds: int) -> None:
    rng, d = np.random.default_rng(0), len(theta)
    design, moment = np.eye(d), np.zeros(d)
    for _ in range(rounds):
        covariance = np.linalg.inv(design)
        sample = covariance @ moment + np.linalg.cholesky(covariance) @ rng.standard_normal(d)
        x = sample / np.linalg.norm(sample)
        design += np.outer(x, x)
        moment += (x @ theta + rng.standard_normal()) * x


def oful(theta: Floats, rounds: int) -> None:
    rng, d = np.random.default_rng(0), len(theta)
    design, moment = np.eye(d), np.zeros(d)
    for _ in range(rounds):
        values, vectors = np.linalg.eigh(design)
        estimate = moment @ vectors / values
        axes = (np.sqrt(np.log(values).sum() + 2 * np.log(20)) + 1) / np.sqrt(values)
        gaps, pull = axes[0] ** 2 - axes**2, axes * estimate
        pull[0] = pull[0] or 1e-30
        s = np.max(np.abs(pull) - gaps)
        for _ in range(100):
            u = pull / (s + gaps)
            length = np.linalg.norm(u)
            if length < 1 + 1e-14:
                break
            s += (length - 1) * length**2 / np.sum(u**2 / (s + gaps))
        x = vectors @ (estimate + axes * u)
        x /= np.linalg.norm(x)
        design += np.outer(x, x)
        moment += (x @ theta + rng.standard_normal()) * x
