"""Ridge regression, a round at a time.

`Evidence` sums up the data, and a `Fit` solves for θ̂ from it. `Posterior` keeps a fit up to date
in O(d²) a round. `Confidence` says how far θ may lie from θ̂.

The regularizer Λ is diagonal, and is held as a vector. V = Σ x xᵀ + Λ, and ‖θ‖_V = √(θᵀVθ).
"""

import math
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

_MAX_OBLIQUENESS = 300  # A flat prior for a thinner set would be lost in the rounding of V.
_MAX_UNIT_RATIO = 1e6  # A coordinate that is too small to matter must not swamp V with its prior.
_TINY = 1e-300  # It keeps a divisor above zero.

# Shares of a matrix's largest eigenvalue:
_ACCURATE_EIGENVALUE = 1e-9  # Above this, rounding has done the least eigenvalue no harm.
_SINGULAR_EIGENVALUE = 1e-14  # Up to this, the least eigenvalue is nothing but rounding.
_LEAST_EIGENVALUE = 1e-15  # No fit divides by less.

_LEAST_PIVOT = 1e-6  # With a smaller pivot in Cholesky's factor, rounding may outweigh Λ.
_LOOSE_BIAS = 2  # in units of σ
_MAX_PRIOR_SHARE = 0.9  # A tightened bias grows as 1 / (1 − share), so more is of no use.
_LAPACK_BLOCK = 64  # Room for this many columns lets LAPACK use its blocked algorithms.


def scaled_regularization(noise_std: float, norm: float, actions: ActionSet) -> Floats:
    """Return Λ = σ²/‖θ‖², which weighs the prior against the noise. λ = 1 suits σ = ‖θ‖ alone.

    Where that is too little to keep V invertible, the prior is flat: each coordinate gets a λ of
    its own, from its own size and the set's thinnest direction.

    Parameters
    ----------
    noise_std : float
        σ, in the rewards' units.
    norm : float
        A bound on ‖θ‖₂. It may be 0 or infinite.
    actions : ActionSet
        The set that is played.

    Returns
    -------
    ndarray of shape (d,)
        The diagonal of Λ.
    """
    units = reach(actions)
    noise_to_signal = noise_std / norm / float(units.max()) if norm else 1.0
    if noise_to_signal <= NOISE_FLOOR:
        thinness = min(obliqueness(actions), _MAX_OBLIQUENESS)
        return (NOISE_FLOOR * units / thinness) ** 2
    noise_to_signal = min(noise_to_signal, 1 / NOISE_FLOOR**2)  # This keeps Λ finite.
    sizes: Floats = np.minimum(units.max(), _MAX_UNIT_RATIO * units)
    return (noise_to_signal * sizes) ** 2


def floored_noise(noise_std: float, reward_size: float) -> float:
    """Return σ, kept above zero. It is 1 if both the noise and the rewards are 0.

    Parameters
    ----------
    noise_std : float
        σ, in the rewards' units.
    reward_size : float
        About how large the rewards are. The result is at least `NOISE_FLOOR` times this.
    """
    return max(noise_std, NOISE_FLOOR * float(reward_size)) or 1.0


class Evidence(NamedTuple):
    """All that the data say about θ: the sufficient statistics of least squares.

    Attributes
    ----------
    gram : ndarray of shape (d, d)
        Σ x xᵀ, over the actions x that were played.
    moment : ndarray of shape (d,)
        Σ reward · x.
    """

    gram: Floats
    moment: Floats

    @classmethod
    def empty(cls, d: int) -> "Evidence":
        """Return the evidence of no rounds.

        Parameters
        ----------
        d : int
            The dimension of the actions.
        """
        return cls(gram=np.zeros((d, d)), moment=np.zeros(d))

    @kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        """Add plays of one action to `gram` and `moment`.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The action.
        reward : float
            The mean of its rewards.
        count : float
            How often it was played.
        """
        add_outer(self.gram, count, x, x)
        add_scaled(self.moment, count * reward, x)

    def regularized_gram(self, regularization: Floats) -> Floats:
        """Return V = `gram` + Λ, or one V for each row of a stack.

        Parameters
        ----------
        regularization : ndarray of shape (d,)
            The diagonal of Λ.
        """
        d = self.moment.shape[-1]
        return self.gram + regularization * np.eye(d)

    def least_eigenvalue(self) -> float:
        """Return the least eigenvalue of `gram`, or exactly 0 if it is singular up to rounding."""
        first_values, *_ = lapack.dsyevr(self.gram, compute_v=False, range="I", iu=1)
        least = float(first_values[0])  # It alone takes half as long as all of them.
        if least > _ACCURATE_EIGENVALUE * np.trace(self.gram):
            return least

        # Uneven units may be the cause, so look again with a diagonal of 1.
        lengths = np.sqrt(self.gram.diagonal().clip(_TINY))
        values, vectors = np.linalg.eigh(self.gram / np.outer(lengths, lengths))
        if values[0] <= _SINGULAR_EIGENVALUE * values[-1]:
            return 0.0
        root_of_inverse = (vectors / np.sqrt(values)).T / lengths
        return float(np.linalg.norm(root_of_inverse, 2) ** -2)

    def fit(self, regularization: Floats) -> "Fit":
        """Solve the ridge regression, in O(d³).

        Parameters
        ----------
        regularization : ndarray of shape (d,)
            The diagonal of Λ. It must be positive.
        """
        # V is scaled to a diagonal of 1, so that its factors are as accurate in any units.
        diagonal = self.gram.diagonal() + regularization
        lengths = np.sqrt(diagonal)
        scaled = self.gram / lengths / lengths[:, None]
        np.fill_diagonal(scaled, 1.0)

        # In both branches, the product of `values` is the determinant of `scaled`.
        lower, failed = lapack.dpotrf(scaled, lower=True)
        if failed or (values := lower.diagonal() ** 2).min() < _LEAST_PIVOT:
            values, vectors = np.linalg.eigh(scaled)
            floor = max(np.min(regularization / diagonal), _LEAST_EIGENVALUE)
            values = np.maximum(values, floor)
            root = (vectors / np.sqrt(values)).T / lengths
        else:
            root = lapack.dtrtri(lower, lower=True)[0] / lengths

        information = np.log(values * (diagonal / regularization)).sum()
        estimate = (root @ self.moment) @ root
        return Fit(estimate, root, information=max(float(information), 0.0))


class Fit(NamedTuple):
    """The solution of a ridge regression.

    Attributes
    ----------
    estimate : ndarray of shape (d,)
        θ̂ = V⁻¹ · Σ reward · x.
    root : ndarray of shape (d, d)
        A square root of V⁻¹, so that V⁻¹ = rootᵀ · root.
    information : float
        log det V − log det Λ.
    """

    estimate: Floats
    root: Floats
    information: float


class Confidence(NamedTuple):
    """The constants of the self-normalized bound on ‖θ̂ − θ‖_V.

    Attributes
    ----------
    noise_std : float
        The noise is σ-sub-Gaussian with this σ.
    regularization : ndarray of shape (d,)
        The diagonal of Λ.
    bias : float
        A bound on ‖θ‖_Λ, which is how far the regularizer may pull θ̂ from θ.
    delta : float
        The chance that the bound fails in some round.

    References
    ----------
    Abbasi-Yadkori, Pál and Szepesvári, Improved Algorithms for Linear Stochastic Bandits,
    NeurIPS 2011, Theorem 2.
    """

    noise_std: float
    regularization: Floats
    bias: float
    delta: float

    @classmethod
    def of(
        cls, noise_std: float, regularization: Floats, norm: float, delta: float
    ) -> "Confidence":
        """Build the constants from a bound on ‖θ‖₂.

        Parameters
        ----------
        noise_std : float
            σ, in the rewards' units.
        regularization : ndarray of shape (d,)
            The diagonal of Λ.
        norm : float
            The bound on ‖θ‖₂. It may be infinite.
        delta : float
            The chance that the radius fails in some round.
        """
        bias = math.sqrt(regularization.max()) * norm
        return cls(noise_std, regularization, bias, delta)

    @kernel
    def radius(self, information: float) -> float:
        """Return β. With probability 1 − δ, ‖θ̂ − θ‖_V ≤ β in every round.

        Parameters
        ----------
        information : float
            log det V − log det Λ.
        """
        return self.noise_std * math.sqrt(information - 2 * math.log(self.delta)) + self.bias

    @property
    def is_loose(self) -> bool:
        """Whether the norm bound outweighs the noise in the radius."""
        return self.bias > _LOOSE_BIAS * self.noise_std

    def tightened(self, fit: Fit, actions: ActionSet | None = None) -> "Confidence":
        """Return the constants with a loose bias lowered to what the data allow.

        The new bias holds whenever the radius does, so it risks no more δ.

        Parameters
        ----------
        fit : Fit
            The regression so far.
        actions : ActionSet, optional
            If given, the bias bounds only the part of θ that these actions' rewards depend on.
        """
        if not self.is_loose:
            return self
        weights = np.sqrt(self.regularization)
        share = _largest_prior_share(fit, weights, actions)
        if share > _MAX_PRIOR_SHARE:
            return self
        # Solve ‖θ‖_Λ ≤ ‖θ̂‖_Λ + share · (noise + ‖θ‖_Λ).
        noise = self._replace(bias=0.0).radius(fit.information)
        estimate_norm = math.hypot(*(weights * fit.estimate))
        bias = (estimate_norm + share * noise) / (1 - share)
        return self._replace(bias=min(self.bias, bias))


def _largest_prior_share(fit: Fit, weights: Floats, actions: ActionSet | None) -> float:
    """Return the largest ‖ξ‖_Λ / ‖ξ‖_V over the directions ξ that the actions span."""
    _, shares, axes = np.linalg.svd(fit.root * weights)  # The shares descend.
    for share, direction in zip(shares, axes / weights, strict=True):
        if actions is None or _is_spanned(direction, actions):
            return float(share)
    return float(shares[-1])


def _is_spanned(direction: Floats, actions: ActionSet) -> bool:
    """Whether the set extends along a direction by well more than rounding explains."""
    extent = abs(farthest(actions, direction) @ direction)
    return bool(extent > 10 * ROUNDING * np.abs(direction) @ reach(actions))


class Posterior(NamedTuple):
    """θ̂ and a square root of V⁻¹, which Potter's update keeps up to date in O(d²) a round.

    Attributes
    ----------
    estimate : ndarray of shape (d,)
        θ̂, the ridge estimate.
    root : ndarray of shape (d, d)
        V⁻¹ = rootᵀ · root.
    information : ndarray of shape (1,)
        log det V − log det Λ.
    whitened : ndarray of shape (d,)
        root · x, for the x that `whiten` was last given.
    gain : ndarray of shape (d,)
        Room for V⁻¹x.
    """

    estimate: Floats
    root: Floats
    information: Floats
    whitened: Floats
    gain: Floats

    @classmethod
    def of(cls, fit: Fit, rng: np.random.Generator) -> "Posterior":
        """Start from a fit, which is copied.

        Parameters
        ----------
        fit : Fit
            The regression so far.
        rng : numpy.random.Generator
            Draws a rotation of the root. Any rotation gives another root, and a random one favors
            no axis when there are ties.
        """
        d = len(fit.root)
        return cls(
            estimate=fit.estimate.copy(),
            root=_random_rotation(rng, d) @ fit.root,
            information=np.array([fit.information]),
            whitened=np.empty(d),
            gain=np.empty(d),
        )

    @kernel
    def whiten(self, x: Floats) -> float:
        """Write root · x to `whitened`, and return its squared length, the variance xᵀV⁻¹x.

        Parameters
        ----------
        x : ndarray of shape (d,)
            An action.
        """
        multiply(self.whitened, self.root, x)
        return dot(self.whitened, self.whitened)

    @kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        """Learn from plays of one action. It writes to every field.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The action.
        reward : float
            The mean of its rewards.
        count : float
            How often it was played.
        """
        variance = self.whiten(x)
        growth = 1 + count * variance  # of det V
        fill(self.gain, 0.0)
        add_rows(self.gain, self.whitened, self.root)

        residual = reward - dot(self.estimate, x)
        add_scaled(self.estimate, count * residual / growth, self.gain)
        add_outer(self.root, -count / (growth + math.sqrt(growth)), self.whitened, self.gain)
        self.information[0] += math.log(growth)


def _random_rotation(rng: np.random.Generator, d: int) -> Floats:
    """Return `orthonormal_rows(rng, d, d)`, without the `np.linalg.qr` that costs 100 rounds."""
    workspace = _LAPACK_BLOCK * d
    factored, reflections, *_ = lapack.dgeqrf(rng.standard_normal((d, d)), lwork=workspace)
    basis = lapack.dorgqr(factored, reflections, lwork=workspace)[0]
    signs = np.sign(factored.diagonal())  # With these signs, every rotation is equally likely.
    return np.asarray((basis * signs).T, order="C")
