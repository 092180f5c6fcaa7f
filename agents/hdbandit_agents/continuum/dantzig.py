"""The matrix Dantzig selector: the M of least nuclear norm with ‖Φ*(y − Φ(M))‖ ≤ λ.

It is (32) in Tyagi, Stich and Gärtner (2016). Φ(M)ᵢ is the inner product of M with the i-th sensing
matrix, Φ* is the adjoint of Φ, and the norm in the constraint is the largest singular value.
"""

import math

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from hdbandit_gym.support.arrays import Floats

# These set how fast ADMM converges, and not what it converges to.
_OVER_RELAXATION = 1.7  # A plain step has 1, and any value below 2 converges.
_GAIN_SCALE = 3  # The weight of the constraint against the objective.
_THRESHOLD_SCALE = 0.25  # How far a step shrinks the singular values.
_LEAST_RELATIVE_BOUND = 1e-4  # Of ‖Φ*y‖. It keeps that threshold from vanishing with λ.
_ANDERSON_MEMORY = 10  # How many steps are blended.
_ANDERSON_RIDGE = 1e-6  # It keeps the blend well defined when the steps are nearly parallel.

_TINY = 1e-300  # It keeps a divisor from being zero.


class RecoveryError(RuntimeError):
    """The subspace could not be recovered, and playing on would be meaningless.

    `CABLP` and `recover_subspace` raise it if the solver fails, returns zero or finds fewer than k
    directions.

    Examples
    --------
    >>> from hdbandit_agents import RecoveryError, recover_subspace
    >>> try:
    ...     recover_subspace(lambda x: 1.0, d=5, k=1, budget=500)
    ... except RecoveryError as error:
    ...     print(error)
    every probe earned the same reward, so there is no subspace to find
    """


def solve_with_cvxpy(sensing: Floats, y: Floats, bound: float) -> Floats:
    """Solve the program as the paper prints it. This is the reference, and is slow.

    Parameters
    ----------
    sensing : ndarray of shape (m_Φ, d, m_X)
        The sensing matrices of (29).
    y : ndarray of shape (m_Φ,)
        The measurements of (30).
    bound : float
        λ, in the units of y.

    Returns
    -------
    ndarray of shape (d, m_X)
        The solution M.

    Raises
    ------
    RecoveryError
        If cvxpy does not reach the optimum.
    """
    import cvxpy as cp  # It takes a second to load.

    shape = sensing.shape[1:]
    phi = sensing.reshape(len(y), -1)
    matrix = cp.Variable(shape)
    residual = y - phi @ cp.vec(matrix, order="C")
    correlation = cp.reshape(phi.T @ residual, shape, order="C")
    objective = cp.Minimize(cp.normNuc(matrix))
    program = cp.Problem(objective, [cp.sigma_max(correlation) <= bound])  # (32)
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
    """Solve the program by ADMM, in its Douglas–Rachford form.

    It works on a pair (M, W), where M carries the objective and W the constraint. One half of a
    step shrinks the singular values of M and clips those of W. The other half projects the pair
    onto W = Φ*(y − Φ(M)), which is a linear system.

    Parameters
    ----------
    sensing : ndarray of shape (m_Φ, d, m_X)
        The sensing matrices of (29).
    y : ndarray of shape (m_Φ,)
        The measurements of (30).
    bound : float
        λ, in the units of y.
    tolerance : float, default 1e-4
        It stops once the two halves of a step differ by at most this share of ‖M‖.
    max_iterations : int, default 20,000
        The most steps that it may take.

    Returns
    -------
    ndarray of shape (d, m_X)
        The solution M.

    Raises
    ------
    RecoveryError
        If it has not converged by then.
    """
    shape = sensing.shape[1:]
    phi = sensing.reshape(len(y), -1)

    # The solution is the same when Φ*Φ, Φ*y and λ are scaled alike. This balances M against W,
    # by the mean and the largest eigenvalue that Marchenko and Pastur give for a random Φ.
    mean_gain = _GAIN_SCALE / (1 + math.sqrt(min(phi.shape) / max(phi.shape)))
    balance = mean_gain * min(phi.shape) / np.vdot(phi, phi)
    target = balance * (y @ phi)
    bound = balance * bound

    target_norm = np.linalg.norm(target.reshape(shape), 2)
    floored_bound = max(bound, _LEAST_RELATIVE_BOUND * target_norm)
    threshold = _THRESHOLD_SCALE * math.sqrt(target_norm * floored_bound) / mean_gain
    ceilings = np.array([threshold, bound])

    projection = _Projection(phi, balance, target)
    state = np.zeros((2, phi.shape[1]))  # A row for M and one for W, both flattened.
    accelerator = _AndersonAcceleration(state.size)
    for _ in range(max_iterations):
        clipped = _clip_singular_values(state.reshape(2, *shape), ceilings).reshape(2, -1)
        matrix = state[0] - clipped[0]  # Taking the clipped part away shrinks the singular values.
        pair = np.stack([matrix, clipped[1]])
        residual = projection.nearest(2 * pair - state) - pair
        if np.linalg.norm(residual) <= tolerance * np.linalg.norm(pair[0]):
            return np.array(pair[0]).reshape(shape)
        step = _OVER_RELAXATION * residual.ravel()
        state = accelerator.next_point(state.ravel(), step).reshape(2, -1)
    raise RecoveryError(f"the Dantzig selector did not converge in {max_iterations:,} iterations")


class _Projection:
    """Projects onto the pairs (M, W) with W = target − balance · Φ*Φ(M), by Woodbury's identity."""

    def __init__(self, phi: Floats, balance: float, target: Floats) -> None:
        self._balance = balance
        self._target = target
        # Only Φ*Φ matters, so a tall Φ gives way to the smaller R of its QR decomposition.
        is_wide = phi.shape[0] < phi.shape[1]
        self._rows = phi if is_wide else np.asarray(np.linalg.qr(phi, mode="r"))
        self._gram = balance * (self._rows @ self._rows.T)
        system = self._gram @ self._gram.T + np.eye(len(self._gram))
        self._cholesky = cho_factor(system, check_finite=False)

    def nearest(self, pair: Floats) -> Floats:
        matrix, correlation = pair
        rows = self._rows
        measured = rows @ matrix
        violation = rows @ (self._target - correlation) - self._gram @ measured
        change = cho_solve(self._cholesky, violation, check_finite=False)
        new_matrix = matrix + self._balance * (change @ rows)
        explained = (measured + self._gram @ change) @ rows  # Φ*Φ of the new matrix
        return np.stack([new_matrix, self._target - self._balance * explained])


class _AndersonAcceleration:
    """Speeds up x ← x + f(x), by the blend of its recent steps that has the least f."""

    def __init__(self, size: int) -> None:
        self._end_points = np.zeros((_ANDERSON_MEMORY, size))
        self._steps = np.zeros((_ANDERSON_MEMORY, size))
        self._count = 0
        self._last_squared_length = math.inf

    def next_point(self, point: Floats, step: Floats) -> Floats:
        squared_length = float(step @ step)
        if squared_length > self._last_squared_length:
            self._count = 0  # Plain steps never grow, so the last blend did harm. Start afresh.
        self._last_squared_length = squared_length

        slot = self._count % _ANDERSON_MEMORY
        self._end_points[slot] = point + step
        self._steps[slot] = step
        self._count += 1

        steps = self._steps[: self._count]
        products = steps @ steps.T + _ANDERSON_RIDGE * squared_length * np.eye(len(steps))
        weights = np.linalg.solve(products, np.ones(len(steps)))
        shares = weights / weights.sum()
        return np.asarray(shares @ self._end_points[: self._count])


def _clip_singular_values(matrices: Floats, ceilings: Floats) -> Floats:
    """Cap each matrix's singular values, through the small Gram matrix of its columns."""
    grams = matrices.transpose(0, 2, 1) @ matrices
    squares, vectors = np.linalg.eigh(grams)
    singular_values = np.sqrt(np.maximum(squares, _TINY))
    factors = np.minimum(1, ceilings[:, None] / singular_values)
    shrinking = (vectors * factors[:, None]) @ vectors.transpose(0, 2, 1)
    clipped: Floats = matrices @ shrinking
    return clipped
