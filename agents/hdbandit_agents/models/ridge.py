"""Ridge regression, a round at a time. The regularizer Λ is diagonal, and is held as a vector."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.action_sets.shape import ROUNDING, farthest, obliqueness, reach
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import add_outer, add_rows, add_scaled, dot, fill, multiply
from hdbandit_gym.support.arrays import Floats

NOISE_FLOOR = 1e-4
"""σ counts as at least this share of the rewards, so that a noiseless problem is still explored."""


def scaled_regularization(noise_std: float, norm: float, actions: ActionSet) -> Floats:
    """σ²/‖θ‖², which weighs the prior against the noise. λ = 1 suits σ = ‖θ‖ alone.

    Where that is too little to keep V invertible, the prior is flat, in each coordinate's unit.
    """
    units = reach(actions)
    ratio = noise_std / norm / float(units.max()) if norm else 1.0
    if ratio <= NOISE_FLOOR:
        return (NOISE_FLOOR * units / min(obliqueness(actions), 300)) ** 2
    # The limits keep Λ finite, and keep a coordinate that is too small to matter from swamping V.
    limited: Floats = min(ratio, 1 / NOISE_FLOOR**2) * np.minimum(units.max(), 1e6 * units)
    return limited**2


def floored_noise(noise_std: float, norm: float) -> float:
    """σ, kept above zero for rewards of size `norm`."""
    return max(noise_std, NOISE_FLOOR * float(norm)) or 1.0


class Evidence(NamedTuple):
    """All that the data say about θ: `gram` is Σ x xᵀ, and `moment` is Σ reward · x."""

    gram: Floats
    moment: Floats

    @classmethod
    def empty(cls, d: int) -> "Evidence":
        return cls(np.zeros((d, d)), np.zeros(d))

    @kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        """Record `count` plays of x, whose mean reward was `reward`."""
        add_outer(self.gram, count, x, x)
        add_scaled(self.moment, count * reward, x)

    def design(self, regularization: Floats) -> Floats:
        """V, the regularized Gram matrix."""
        return self.gram + regularization * np.eye(self.moment.shape[-1])

    def least_eigenvalue(self) -> float:
        """Of `gram`, and exactly 0 where that is singular up to rounding."""
        least, largest = np.linalg.eigvalsh(self.gram)[[0, -1]]
        if least > 1e-9 * largest:
            return float(least)
        lengths = np.sqrt(self.gram.diagonal().clip(1e-300))  # Uneven units may be the cause.
        values, vectors = np.linalg.eigh(self.gram / np.outer(lengths, lengths))
        if values[0] <= 1e-14 * values[-1]:
            return 0.0
        return float(np.linalg.norm((vectors / np.sqrt(values)).T / lengths, 2) ** -2)

    def fit(self, regularization: Floats) -> "Fit":
        # With a diagonal of 1, the factors are as accurate in any units.
        diagonal = self.gram.diagonal() + regularization
        lengths = np.sqrt(diagonal)
        scaled = self.gram / lengths / lengths[:, None]
        np.fill_diagonal(scaled, 1.0)
        lower, failed = lapack.dpotrf(scaled, lower=True)
        if failed or (values := lower.diagonal() ** 2).min() < 1e-6:  # Rounding may outweigh Λ.
            values, vectors = np.linalg.eigh(scaled)
            values = np.maximum(values, max(np.min(regularization / diagonal), 1e-15))
            root = (vectors / np.sqrt(values)).T / lengths
        else:
            root = lapack.dtrtri(lower, lower=True)[0] / lengths
        information = np.log(values * (diagonal / regularization)).sum()
        return Fit((root @ self.moment) @ root, root, max(float(information), 0.0))


class Fit(NamedTuple):
    estimate: Floats
    root: Floats
    """V⁻¹ = rootᵀ · root"""
    information: float
    """log det V − log det Λ"""


class Confidence(NamedTuple):
    """The constants of the self-normalized bound (Abbasi-Yadkori et al., 2011, Theorem 2)."""

    noise_std: float
    regularization: Floats
    bias: float  # a bound on ‖θ‖_Λ
    delta: float

    @classmethod
    def of(
        cls, noise_std: float, regularization: Floats, norm: float, delta: float
    ) -> "Confidence":
        return cls(noise_std, regularization, math.sqrt(regularization.max()) * norm, delta)

    @kernel
    def radius(self, information: float) -> float:
        """β, given `Fit.information`. With probability 1 − δ, ‖θ̂ − θ‖_V ≤ β in every round."""
        return self.noise_std * math.sqrt(information - 2 * math.log(self.delta)) + self.bias

    @property
    def is_loose(self) -> bool:
        """Whether the norm bound outweighs the noise in the radius."""
        return self.bias > 2 * self.noise_std

    def tightened(self, fit: Fit, actions: ActionSet | None = None) -> "Confidence":
        """Lower a loose bias to what the data allow. That risks no more δ.

        With `actions`, it bounds only the part of θ that their rewards depend on.
        """
        if not self.is_loose:
            return self
        weights = np.sqrt(self.regularization)
        _, shares, axes = np.linalg.svd(fit.root * weights)
        spanned = (actions is None or _is_spanned(axis, actions) for axis in axes / weights)
        share = next(compress(shares, spanned), shares[-1])
        if share > 0.9:
            return self
        # Solve ‖θ‖_Λ ≤ ‖θ̂‖_Λ + share · (noise + ‖θ‖_Λ).
        noise = self._replace(bias=0.0).radius(fit.information)
        bias = (math.hypot(*weights * fit.estimate) + float(share) * noise) / float(1 - share)
        return self._replace(bias=min(self.bias, bias))


def _is_spanned(direction: Floats, actions: ActionSet) -> bool:
    extent = abs(farthest(actions, direction) @ direction)
    return bool(extent > 10 * ROUNDING * np.abs(direction) @ reach(actions))


def _rotation(rng: np.random.Generator, d: int) -> Floats:
    """`orthonormal_rows(rng, d, d)`, whose `np.linalg.qr` would cost as much as 100 rounds."""
    factored, reflections, *_ = lapack.dgeqrf(rng.standard_normal((d, d)), lwork=64 * d)
    basis = lapack.dorgqr(factored, reflections, lwork=64 * d)[0]
    return np.asarray((basis * np.sign(factored.diagonal())).T, order="C")


class Posterior(NamedTuple):
    """θ̂, and a square root of V⁻¹ = rootᵀ · root, which Potter's update keeps in O(d²)."""

    estimate: Floats
    root: Floats
    information: Floats
    whitened: Floats
    gain: Floats

    @classmethod
    def of(cls, fit: Fit, rng: np.random.Generator) -> "Posterior":
        d = len(fit.root)
        # Any rotation gives another root. A random one favors no axis when there are ties.
        root, information = _rotation(rng, d) @ fit.root, np.array([fit.information])
        return cls(fit.estimate.copy(), root, information, np.empty(d), np.empty(d))

    @kernel
    def variance(self, x: Floats) -> float:
        """xᵀV⁻¹x. It leaves root · x in `whitened`."""
        multiply(self.whitened, self.root, x)
        return dot(self.whitened, self.whitened)

    @kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        growth = 1 + count * self.variance(x)
        fill(self.gain, 0.0)
        add_rows(self.gain, self.whitened, self.root)  # V⁻¹x
        add_scaled(self.estimate, count * (reward - dot(self.estimate, x)) / growth, self.gain)
        add_outer(self.root, -count / (growth + math.sqrt(growth)), self.whitened, self.gain)
        self.information[0] += math.log(growth)
