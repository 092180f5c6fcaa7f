"""The matrix Dantzig selector (32): the least ‖M‖_* with ‖Φ*(y − Φ(M))‖ ≤ λ.

`sensing` has shape (m_Φ, d, m_X), and Φ(M)ᵢ is the inner product of M with `sensing[i]`.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from hdbandit_gym.support.arrays import Floats

_OVERSHOOT, _MEMORY = 1.7, 10


class RecoveryError(RuntimeError):
    """The subspace could not be recovered, and playing on would be meaningless."""


def solve_with_cvxpy(sensing: Floats, y: Floats, bound: float) -> Floats:
    """The program as the paper prints it. It is the reference, and slow."""
    import cvxpy as cp  # It takes a second to load.

    shape, phi = sensing.shape[1:], sensing.reshape(len(y), -1)
    matrix = cp.Variable(shape)
    correlation = cp.reshape(phi.T @ (y - phi @ cp.vec(matrix, order="C")), shape, order="C")
    program = cp.Problem(cp.Minimize(cp.normNuc(matrix)), [cp.sigma_max(correlation) <= bound])
    try:
        program.solve(solver=cp.SCS)
    except cp.SolverError as error:
        raise RecoveryError(f"cvxpy failed on the Dantzig selector: {error}") from error
    if program.status != cp.OPTIMAL:
        raise RecoveryError(f"cvxpy ended with status {program.status!r} on the Dantzig selector")
    return np.asarray(matrix.value)


def solve_with_admm(
    sensing: Floats, y: Floats, bound: float, tolerance: float = 1e-4, max_iterations: int = 20_000
) -> Floats:
    """ADMM on two copies: Z = M carries the objective, and W = Φ*(y − Φ(M)) the constraint.

    Z's step shrinks singular values, W's clips them, and M's is a linear system.
    """
    shape, phi = sensing.shape[1:], sensing.reshape(len(y), -1)
    # The solution is the same when Φ*Φ, Φ*y and λ are scaled alike. This balances the two copies,
    # by the mean and the largest eigenvalue that Marchenko and Pastur give for a random Φ.
    mean_gain = 3 / (1 + math.sqrt(min(phi.shape) / max(phi.shape)))
    balance = mean_gain * min(phi.shape) / np.vdot(phi, phi)
    target, bound = balance * (y @ phi), balance * bound
    strength = np.linalg.norm(target.reshape(shape), 2)
    step = 0.25 * math.sqrt(strength * max(bound, 1e-4 * strength)) / mean_gain
    nearest = _projection(phi, balance, target)

    state, mixer = np.zeros((2, phi.shape[1])), _Anderson(2 * phi.shape[1])
    for _ in range(max_iterations):
        clipped = _clip_singular_values(state.reshape(2, *shape), step, bound).reshape(2, -1)
        copies = np.stack([state[0] - clipped[0], clipped[1]])
        residual = nearest(2 * copies - state) - copies
        if np.linalg.norm(residual) <= tolerance * np.linalg.norm(copies[0]):
            return np.array(copies[0]).reshape(shape)
        state = mixer.next(state.ravel(), _OVERSHOOT * residual.ravel()).reshape(2, -1)
    raise RecoveryError(f"the Dantzig selector did not converge in {max_iterations:,} iterations")


def _projection(phi: Floats, balance: float, target: Floats) -> Callable[[Floats], Floats]:
    """To the nearest pair (M, W) with W = target − balance · Φ*Φ(M), by Woodbury's identity."""
    rows = phi if phi.shape[0] < phi.shape[1] else np.asarray(np.linalg.qr(phi, mode="r"))
    gram = balance * (rows @ rows.T)
    root = cho_factor(gram @ gram.T + np.eye(len(gram)), check_finite=False)

    def nearest(pair: Floats) -> Floats:
        seen = rows @ pair[0]
        change = cho_solve(root, rows @ (target - pair[1]) - gram @ seen, check_finite=False)
        explained = (seen + gram @ change) @ rows
        return np.stack([pair[0] + balance * (change @ rows), target - balance * explained])

    return nearest


class _Anderson:
    """Speeds up x ← x + f(x), by the blend of its recent steps that has the least f."""

    def __init__(self, size: int) -> None:
        self._points, self._steps = np.zeros((2, _MEMORY, size))
        self._count, self._last = 0, math.inf

    def next(self, point: Floats, step: Floats) -> Floats:
        if (length := float(step @ step)) > self._last:  # Plain steps never grow.
            self._count = 0
        slot, self._last = self._count % _MEMORY, length
        self._points[slot], self._steps[slot] = point + step, step
        self._count += 1
        steps = self._steps[: self._count]
        products = steps @ steps.T + 1e-6 * length * np.eye(len(steps))
        weights = np.linalg.solve(products, np.ones(len(steps)))
        return np.asarray(weights / weights.sum() @ self._points[: self._count])


def _clip_singular_values(matrices: Floats, *ceilings: float) -> Floats:
    """Cap each matrix's singular values, through the small Gram matrix of its columns."""
    squares, vectors = np.linalg.eigh(matrices.transpose(0, 2, 1) @ matrices)
    factors = np.minimum(1, np.array(ceilings)[:, None] / np.sqrt(np.maximum(squares, 1e-300)))
    clipped: Floats = matrices @ ((vectors * factors[:, None]) @ vectors.transpose(0, 2, 1))
    return clipped
