"""The matrix Dantzig selector (32): the least ‖M‖_* with ‖Φ*(y − Φ(M))‖ ≤ λ.

`sensing` has shape (m_Φ, d, m_X), and Φ(M)ᵢ is the inner product of M with `sensing[i]`.
"""

import math

import numpy as np

from hdbandit_gym.support.arrays import Floats

_OVERSHOOT = 1.7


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
    sensing: Floats, y: Floats, bound: float, tolerance: float = 1e-5, max_iterations: int = 20_000
) -> Floats:
    """ADMM on two copies: Z = M carries the objective, and W = Φ*(y − Φ(M)) the constraint.

    Z's step shrinks singular values, W's clips them, and M's is diagonal in the eigenbasis of Φ*Φ.
    """
    shape, phi = sensing.shape[1:], sensing.reshape(len(y), -1)
    gains, basis = _row_space(phi)
    # The solution is the same when Φ*Φ, Φ*y and λ are scaled alike. This balances the two copies.
    balance = 3 / math.sqrt(gains.max() * gains.mean())
    target, gains, bound = balance * (y @ phi), balance * gains, balance * bound
    target_coordinates = basis @ target
    strength = np.linalg.norm(target.reshape(shape), 2)
    step = 0.25 * math.sqrt(strength * max(bound, 1e-4 * strength)) / gains.mean()

    z, w, z_dual, w_dual = np.zeros((4, phi.shape[1]))
    for _ in range(max_iterations):
        from_z, from_w = np.stack([z - z_dual, w - w_dual]) @ basis.T
        fitted = (from_z + gains * (target_coordinates - from_w)) / (1 + gains**2)
        change, explained = np.stack([fitted - from_z, gains * fitted]) @ basis
        m, correlation = z - z_dual + change, target - explained

        z_dual += _OVERSHOOT * m + (1 - _OVERSHOOT) * z
        w_dual += _OVERSHOOT * correlation + (1 - _OVERSHOOT) * w
        clipped = _clip_singular_values(np.stack([z_dual, w_dual]).reshape(2, *shape), step, bound)
        before = np.concatenate([z, w])
        z, z_dual = z_dual - clipped[0].ravel(), clipped[0].ravel()
        w, w_dual = clipped[1].ravel(), w_dual - clipped[1].ravel()

        after = np.concatenate([z, w])
        gap = np.linalg.norm(np.concatenate([m, correlation]) - after)
        movement = np.linalg.norm(after - before)
        if max(gap, movement) <= tolerance * np.linalg.norm(z):
            return np.array(z).reshape(shape)
    raise RecoveryError(f"the Dantzig selector did not converge in {max_iterations:,} iterations")


def _row_space(phi: Floats) -> tuple[Floats, Floats]:
    """ΦᵀΦ's nonzero eigenvalues, and its eigenvectors as rows, from the smaller Gram matrix."""
    wide = phi.shape[0] < phi.shape[1]
    values, vectors = np.linalg.eigh(phi @ phi.T if wide else phi.T @ phi)
    nonzero = values > 1e-10 * values[-1]
    values, rows = values[nonzero], vectors.T[nonzero]
    return values, rows @ phi / np.sqrt(values)[:, None] if wide else rows


def _clip_singular_values(matrices: Floats, *ceilings: float) -> Floats:
    """Cap each matrix's singular values, through the small Gram matrix of its columns."""
    squares, vectors = np.linalg.eigh(matrices.transpose(0, 2, 1) @ matrices)
    factors = np.minimum(1, np.array(ceilings)[:, None] / np.sqrt(np.maximum(squares, 1e-300)))
    clipped: Floats = matrices @ ((vectors * factors[:, None]) @ vectors.transpose(0, 2, 1))
    return clipped
