"""CAB-LP's first phase: recover a subspace from finite differences.

Section and equation numbers are those of Tyagi, Stich and Gärtner (2016). This is section 4.1.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdbandit_agents.continuum import dantzig
from hdbandit_agents.continuum.dantzig import RecoveryError
from hdbandit_agents.continuum.sizes import GivenSizes, Sizes, fitted_sizes
from hdbandit_agents.models.noise import MAX_STANDARD_UNITS, signal_std, std_at_any_scale
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound, kernel
from hdbandit_gym.kernels.streams import Tag, generator, unit_vectors
from hdbandit_gym.support.arrays import Floats, Ints

_SOLVERS = ("admm", "cvxpy", "least_squares")
_LEAST_SIGNAL_SHARE = 0.25  # Of the spread of the means, even where noise could explain all of it.
_BOUND_PER_TYPICAL_ERROR = 0.25  # The default λ, over the typical ‖Φ*(error)‖.
_RANK_TOLERANCE = 1e-6  # A singular value below this share of the largest counts as zero.


class GradientProbes(NamedTuple):
    """A policy that plays the base points (25), then each moved along each of its directions (26).

    Attributes
    ----------
    points : ndarray of shape (m_X, d)
        The base points, on the unit sphere.
    signs : ndarray of shape (m_Φ + 1, m_X, d)
        The signs of each direction at each point. Layer 0 is zero, for the points themselves.
    repeats : int
        N, how often each probe is played in a row.
    step : float
        The distance from a base point to its probes.
    means : ndarray of shape (m_Φ + 1, m_X)
        The mean reward of each probe, once all its repeats have been played.
    played : ndarray of shape (1,)
        The number of rounds so far.
    """

    points: Floats
    signs: NDArray[np.int8]
    repeats: int
    step: float
    means: Floats
    played: Ints

    @classmethod
    def draw(cls, sizes: Sizes, d: int, rng: np.random.Generator) -> "GradientProbes":
        """Draw the base points and their directions.

        Parameters
        ----------
        sizes : Sizes
            How many to draw, and how to play them.
        d : int
            The number of coordinates.
        rng : numpy.random.Generator
            The source of randomness.
        """
        layers = sizes.n_directions + 1
        signs = rng.choice(np.array([-1, 1], np.int8), (layers, sizes.n_points, d))  # (26)
        signs[0] = 0
        points = unit_vectors(rng, sizes.n_points, d)  # (25)
        return cls(
            points=points,
            signs=signs,
            repeats=sizes.repeats,
            step=sizes.step,
            means=np.zeros((layers, sizes.n_points)),
            played=np.zeros(1, np.int64),
        )

    @kernel
    def act(self, out: Floats) -> None:
        # An interrupt can leave a round uncounted, and the agent then asks for one too many.
        probe = min(self.played[0] // self.repeats, self.means.size - 1)
        layer, point = divmod(probe, len(self.points))
        move = self.step / math.sqrt(len(out))  # ε/√m_Φ
        for i in range(len(out)):
            out[i] = self.points[point, i] + move * self.signs[layer, point, i]  # x + εφ in (27)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        layer, point = divmod(self.played[0] // self.repeats, len(self.points))
        if layer == len(self.means):
            return True
        self.means[layer, point] += reward / self.repeats  # the average of Proposition 1
        self.played[0] += 1
        return False


def typical_slope(means: Floats, standard_error: float, d: int) -> float:
    """Estimate the typical ‖gradient‖: the scale of the rewards, which the paper takes as about 1.

    Parameters
    ----------
    means : ndarray
        Mean rewards at random points of the unit sphere, or near it.
    standard_error : float
        That of each mean.
    d : int
        The number of coordinates. Over the sphere, a gradient moves the reward by about 1/√d of it.
    """
    signal = signal_std(means, standard_error)
    least_signal = _LEAST_SIGNAL_SHARE * std_at_any_scale(means)
    return max(signal, least_signal) * math.sqrt(d)


class SubspaceEstimator(NamedTuple):
    """Turns the rewards of the probes into a subspace.

    Attributes
    ----------
    solver : {"admm", "cvxpy", "least_squares"}
        How the gradients are estimated. The first two solve the Dantzig selector (32).
    centering : bool
        Whether the selector removes the mean from the measurements first.
    dantzig_bound : float or None
        The selector's λ in the rewards' units, or None to derive it from the noise.
    """

    solver: str
    centering: bool
    dantzig_bound: float | None

    @classmethod
    def checked(
        cls, solver: str, centering: bool, dantzig_bound: float | None
    ) -> "SubspaceEstimator":
        """Check a user's arguments, and return the estimator that they describe.

        Parameters
        ----------
        solver : str
            The name of a solver.
        centering : bool
            Whether to center the measurements.
        dantzig_bound : float or None
            A positive λ, or None.
        """
        solver = checks.choice("solver", solver, _SOLVERS)
        centering = checks.flag("centering", centering)
        if dantzig_bound is not None:
            dantzig_bound = checks.real("dantzig_bound", dantzig_bound, above=0)
        return cls(solver, centering, dantzig_bound)

    def subspace(self, probes: GradientProbes, k: int, noise_std: float) -> Floats:
        """Estimate the gradients at the base points, and return the subspace that they span.

        Parameters
        ----------
        probes : GradientProbes
            Probes that have all been played.
        k : int
            The dimension of the subspace.
        noise_std : float
            σ, the noise of one reward.

        Returns
        -------
        ndarray of shape (k, d)
            Â, with orthonormal rows.

        Raises
        ------
        RecoveryError
            If the probes do not show k directions, or the solver fails.
        """
        if np.ptp(probes.means) == 0:
            raise RecoveryError(
                "every probe earned the same reward, so there is no subspace to find"
            )
        if self.solver == "least_squares":
            gradients = _gradients_by_least_squares(probes)
        else:
            gradients = self._gradients_by_dantzig_selector(probes, k, noise_std)

        left_vectors, singular_values, _ = np.linalg.svd(gradients, full_matrices=False)
        rank = np.count_nonzero(singular_values > _RANK_TOLERANCE * singular_values[0])
        if rank < k:
            raise RecoveryError(
                f"the selector found {rank} directions where k={k}; lower k or dantzig_bound"
            )
        return np.ascontiguousarray(left_vectors[:, :k].T)  # section 4.1.2

    def _gradients_by_dantzig_selector(
        self, probes: GradientProbes, k: int, noise_std: float
    ) -> Floats:
        """Return a multiple of the X̂ of (32), which has a column for each base point."""
        m_phi, m_x, d = probes.signs[1:].shape
        epsilon = probes.step * math.sqrt(m_phi / d)
        signs = np.ascontiguousarray(probes.signs[1:].transpose(0, 2, 1))
        sensing = signs / math.sqrt(m_phi)  # (29)

        # From here on, rewards are in units of the typical slope.
        unit = typical_slope(probes.means, noise_std / math.sqrt(probes.repeats), d)
        differences = (probes.means[1:] - probes.means[0]) / unit
        y = np.sum(differences, axis=1) / epsilon  # (30)
        if self.centering:  # The base points' noise, and the mean curvature, shift all of y alike.
            sensing = sensing - sensing.mean(axis=0)
            y = y - y.mean()

        if self.dantzig_bound is None:
            # Appendix A.2's λ is a worst case, at which the selector returns zero.
            noise = min(noise_std / unit, MAX_STANDARD_UNITS)
            noise_variance = noise**2 / probes.repeats  # N of (28)
            curvature_variance = 2 * k * probes.step**4 / d**2  # H of (28)
            variance = noise_variance + curvature_variance
            typical_error = (math.sqrt(d) + math.sqrt(m_x)) * math.sqrt(m_x * variance) / epsilon
            bound = _BOUND_PER_TYPICAL_ERROR * typical_error
        else:
            bound = self.dantzig_bound / unit

        strength = np.linalg.norm(np.tensordot(y, sensing, 1), 2)  # ‖Φ*(y)‖
        if bound >= strength:  # Then M = 0 meets the constraint.
            raise RecoveryError(
                f"the Dantzig selector returns zero at λ={bound * unit:.3g}; "
                f"pass a dantzig_bound below {strength * unit:.3g}"
            )
        solve = dantzig.solve_with_admm if self.solver == "admm" else dantzig.solve_with_cvxpy
        # The solvers' tolerances suit data of size 1.
        return solve(sensing, y / strength, bound / strength)  # (32)


def _gradients_by_least_squares(probes: GradientProbes) -> Floats:
    """Fit a plane to the probes of each base point, and return a multiple of the slopes as columns.

    This is not in the paper. It solves (27) without the sum in (30), which throws information away.
    """
    layers, n_points, d = probes.signs.shape
    if layers <= d:
        raise RecoveryError(f"solver='least_squares' needs n_directions ≥ d={d}, got {layers - 1}")
    means = probes.means / np.ptp(probes.means)  # Rewards of any size are brought near 1.
    gradients = []
    for point in range(n_points):
        design = np.column_stack([probes.signs[:, point], np.ones(layers)])
        coefficients = np.linalg.lstsq(design, means[:, point], rcond=None)[0]
        gradients.append(coefficients[:d])  # The last one is the intercept.
    return np.transpose(gradients)


def recover_subspace(
    function: Callable[[Floats], float],
    d: int,
    k: int,
    budget: int,
    *,
    noise_std: float = 0.0,
    nu: float = 0.5,
    seed: int | None = None,
    solver: str = "admm",
    centering: bool = True,
    dantzig_bound: float | None = None,
    n_points: int | None = None,
    n_directions: int | None = None,
    repeats: int | None = None,
    step: float | None = None,
) -> Floats:
    """Find the k directions that a function depends on. This is phase 1 of `CABLP` by itself.

    It measures differences along random directions at points of the unit sphere, recovers the
    matrix of gradients, and returns its top k singular vectors. The function must be smooth, and
    its gradients on the sphere must span all k directions. The paper bounds the error only for
    sizes like those of `theorem3_sizes`.

    Parameters
    ----------
    function : callable
        It takes an array of shape (d,), and returns a finite number, which may be noisy.
    d : int
        The number of coordinates.
    k : int
        How many directions to find.
    budget : int
        The most calls of the function. The sizes that are not given grow to use it.
    noise_std : float, default 0.0
        σ, the standard deviation of the noise in a call. It sets the default step and λ.
    nu : float, default 0.5
        ν. Every call lies within this distance of the unit sphere.
    seed : int, optional
        Fixes the points and the directions.
    solver : {"admm", "cvxpy", "least_squares"}, default "admm"
        `"admm"` solves the matrix Dantzig selector (32). So does `"cvxpy"`, as printed and slowly.
        `"least_squares"` fits each base point's gradient apart, which is more accurate, and needs
        at least d directions.
    centering : bool, default True
        Whether the selector first removes the offset that the base points' noise adds to every
        measurement.
    dantzig_bound : float, optional
        The λ of (32), in the function's units. The default is a quarter of the typical ‖Φ*(error)‖.
    n_points : int, optional
        m_X, the number of base points. It is at least k, and 5k by default.
    n_directions : int, optional
        m_Φ, the number of directions at each base point. By default it is at least 3k(d + m_X), and
        grows with the budget up to 3,000.
    repeats : int, optional
        N, the number of calls at each probe. By default it takes up the rest of the budget.
    step : float, optional
        The distance from a base point to its probes, at most ν. The default is √(dσ/(2√(kN))), held
        between 0.01 and ν.

    Returns
    -------
    ndarray of shape (k, d)
        Orthonormal rows that span the directions.

    Raises
    ------
    ValueError
        If an argument is out of range, the budget is too small, or a value is not a finite number.
    RecoveryError
        If the solver fails, returns zero or finds fewer than k directions.

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 4.1.

    Examples
    --------
    >>> import numpy as np
    >>> from hdbandit_agents import recover_subspace
    >>> direction = np.array([0.6, 0.0, 0.8, 0.0])
    >>> found = recover_subspace(lambda x: np.sin(direction @ x), d=4, k=1, budget=1000, seed=0)
    >>> abs(found[0]).round(2).tolist()
    [0.6, 0.0, 0.8, 0.0]
    """
    d = checks.integer("d", d)
    budget = checks.integer("budget", budget)
    k = checks.integer("k", k, high=d)
    nu = checks.real("nu", nu, above=0)
    noise_std = checks.real("noise_std", noise_std, at_least=0)
    estimator = SubspaceEstimator.checked(solver, centering, dantzig_bound)
    given = GivenSizes(n_points, n_directions, repeats, step)
    sizes = fitted_sizes(given, budget=budget, d=d, k=k, nu=nu, noise_std=noise_std)
    if sizes.rounds > budget:
        raise ValueError(
            f"budget must be at least {sizes.rounds} for d={d} and k={k}, got {budget}"
        )

    probes = GradientProbes.draw(sizes, d, generator(seed, Tag.AGENT))
    act = Bound(probes, "act")
    update = Bound(probes, "update")
    for call in range(1, sizes.rounds + 1):
        x = np.empty(d)  # A new array each time, since the function may keep it.
        act(x)
        value = checks.real(f"the function's value in call {call}", function(x))
        update(x, value)
    return estimator.subspace(probes, k, noise_std)
