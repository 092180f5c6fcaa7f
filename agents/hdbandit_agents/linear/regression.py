"""Ridge regression, a round at a time."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import add_outer, add_rows, add_scaled, dot, fill, multiply
from hdbandit_gym.kernels.streams import orthonormal_rows
from hdbandit_gym.support.arrays import Floats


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

    def design(self, regularization: float) -> Floats:
        """V, the regularized Gram matrix."""
        return self.gram + regularization * np.eye(self.moment.shape[-1])

    def spectrum(self, regularization: float) -> tuple[Floats, Floats]:
        """V's eigenvalues, ascending, and its eigenvectors as columns."""
        values, vectors = np.linalg.eigh(self.gram)
        return np.maximum(values, 0) + regularization, vectors

    def estimate(self, regularization: float) -> Floats:
        rounding = 1e-15 * np.trace(self.gram)
        design = self.design(max(regularization, rounding))
        return np.asarray(np.linalg.solve(design, self.moment), float)


class Confidence(NamedTuple):
    """The constants of the self-normalized bound (Abbasi-Yadkori et al., 2011, Theorem 2)."""

    noise_std: float
    regularization: float
    norm_bound: float
    delta: float

    @kernel
    def radius(self, information: float) -> float:
        """β, given log det(V/λ). With probability 1 − δ, ‖θ̂ − θ‖_V ≤ β in every round."""
        noise = self.noise_std * math.sqrt(information - 2 * math.log(self.delta))
        return noise + math.sqrt(self.regularization) * self.norm_bound

    @property
    def is_floored(self) -> bool:
        """Whether λ exceeds (σ/b)², so that the norm bound outweighs the noise in the radius."""
        return math.sqrt(self.regularization) * self.norm_bound > 2 * self.noise_std

    def tightened(self, evidence: Evidence) -> "Confidence":
        """If λ is floored, lower the norm bound to what the data allow. That risks no more δ."""
        if not self.is_floored:
            return self
        values, _ = evidence.spectrum(self.regularization)
        error = self.radius(np.log(values / self.regularization).sum()) / math.sqrt(values[0])
        longest = math.hypot(*evidence.estimate(self.regularization)) + error
        return self._replace(norm_bound=min(self.norm_bound, longest))


class Posterior(NamedTuple):
    """θ̂, and a square root of V⁻¹ = rootᵀ · root, which Potter's update keeps in O(d²)."""

    estimate: Floats
    root: Floats
    information: Floats  # log det(V/λ)
    whitened: Floats
    gain: Floats

    @classmethod
    def of(cls, evidence: Evidence, regularization: float, rng: np.random.Generator) -> "Posterior":
        values, vectors = evidence.spectrum(regularization)
        d = len(values)
        # Any rotation gives another root. A random one favors no axis when there are ties.
        root = orthonormal_rows(rng, d, d) @ (vectors / np.sqrt(values)).T
        information = np.log(values / regularization).sum(keepdims=True)
        return cls(evidence.estimate(regularization), root, information, np.empty(d), np.empty(d))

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
