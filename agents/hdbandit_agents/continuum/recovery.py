"""CAB-LP's first phase: recover a subspace from finite differences (section 4.1)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdbandit_agents.continuum import dantzig
from hdbandit_agents.continuum.dantzig import RecoveryError
from hdbandit_agents.continuum.sizes import Sizes, fitted_sizes
from hdbandit_agents.models.noise import FARTHEST, deviation, signal
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound, kernel
from hdbandit_gym.kernels.streams import Tag, generator, unit_vectors
from hdbandit_gym.support.arrays import Floats, Ints

SOLVERS = ("admm", "cvxpy", "least_squares")


class GradientProbes(NamedTuple):
    """Plays the base points (25), then each of them moved along each of its directions (26)."""

    points: Floats
    signs: NDArray[np.int8]  # (m_Φ + 1, m_X, d). The first layer is zero: the points themselves.
    repeats: int
    step: float
    means: Floats  # (m_Φ + 1, m_X)
    played: Ints

    @classmethod
    def draw(cls, sizes: Sizes, d: int, rng: np.random.Generator) -> "GradientProbes":
        shape = sizes.n_directions + 1, sizes.n_points
        signs = rng.choice(np.array([-1, 1], np.int8), (*shape, d))
        signs[0] = 0
        points = unit_vectors(rng, sizes.n_points, d)
        return cls(points, signs, sizes.repeats, sizes.step, np.zeros(shape), np.zeros(1, np.int64))

    @kernel
    def act(self, out: Floats) -> None:
        # An interrupt can leave a round uncounted, and the agent then asks for one too many.
        probe = min(self.played[0] // self.repeats, self.means.size - 1)
        direction, point = divmod(probe, len(self.points))
        move = self.step / math.sqrt(len(out))
        for i in range(len(out)):
            out[i] = self.points[point, i] + move * self.signs[direction, point, i]

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        direction, point = divmod(self.played[0] // self.repeats, len(self.points))
        if direction == len(self.means):
            return True
        self.means[direction, point] += reward / self.repeats
        self.played[0] += 1
        return False


def slope(means: Floats, error: float, d: int) -> float:
    """The typical ‖gradient‖, from mean rewards at random points of the unit sphere.

    It is the scale of the rewards, which the paper takes to be about 1.
    """
    return max(signal(means, error), deviation(means) / 4) * math.sqrt(d)


class Selector(NamedTuple):
    """How the probes become a subspace."""

    solver: str
    centering: bool
    bound: float | None  # λ

    @classmethod
    def checked(cls, solver: str, centering: bool, dantzig_bound: float | None) -> "Selector":
        return cls(
            checks.choice("solver", solver, SOLVERS),
            checks.flag("centering", centering),
            None if dantzig_bound is None else checks.real("dantzig_bound", dantzig_bound, above=0),
        )

    def subspace(self, probes: GradientProbes, k: int, noise_std: float) -> Floats:
        """Â: the top k left singular vectors of the estimated gradients (section 4.1.2)."""
        if np.ptp(probes.means) == 0:
            raise RecoveryError(
                "every probe earned the same reward, so there is no subspace to find"
            )
        if self.solver == "least_squares":
            gradients = _gradients_point_by_point(probes)
        else:
            gradients = self._select(probes, k, noise_std)
        vectors, values, _ = np.linalg.svd(gradients, full_matrices=False)
        if (rank := int(np.sum(values > 1e-6 * values[0]))) < k:
            raise RecoveryError(
                f"the selector found {rank} directions where k={k}; lower k or dantzig_bound"
            )
        return np.ascontiguousarray(vectors[:, :k].T)

    def _select(self, probes: GradientProbes, k: int, noise_std: float) -> Floats:
        m_phi, m_x, d = probes.signs[1:].shape
        epsilon = probes.step * math.sqrt(m_phi / d)
        signs = np.ascontiguousarray(probes.signs[1:].transpose(0, 2, 1))
        sensing = signs / math.sqrt(m_phi)  # (29)
        unit = slope(probes.means, noise_std / math.sqrt(probes.repeats), d)
        y = np.sum((probes.means[1:] - probes.means[0]) / unit, axis=1) / epsilon  # (30)
        if self.centering:  # The base points' noise, and the mean curvature, shift all of y alike.
            sensing, y = sensing - sensing.mean(axis=0), y - y.mean()

        # Appendix A.2's λ is a worst case, at which the selector returns zero. This one is a
        # quarter of the typical ‖Φ*(error)‖, for errors from noise and curvature.
        noise = min(noise_std / unit, FARTHEST)
        variance = noise**2 / probes.repeats + 2 * k * probes.step**4 / d**2
        typical = (math.sqrt(d) + math.sqrt(m_x)) * math.sqrt(m_x * variance) / epsilon
        bound = 0.25 * typical if self.bound is None else self.bound / unit
        if bound >= (strength := np.linalg.norm(np.tensordot(y, sensing, 1), 2)):
            raise RecoveryError(
                f"the Dantzig selector returns zero at λ={bound * unit:.3g}; "
                f"pass a dantzig_bound below {strength * unit:.3g}"
            )
        solve = dantzig.solve_with_admm if self.solver == "admm" else dantzig.solve_with_cvxpy
        return solve(sensing, y / strength, bound / strength)  # Tolerances suit data of size 1.


def _gradients_point_by_point(probes: GradientProbes) -> Floats:
    """Not in the paper: it skips the sum in (30), which throws information away."""
    layers, _, d = probes.signs.shape
    if layers <= d:
        raise RecoveryError(f"solver='least_squares' needs n_directions ≥ d={d}, got {layers - 1}")
    fits = [
        np.linalg.lstsq(np.column_stack([signs, np.ones(layers)]), means, rcond=None)[0][:d]
        for signs, means in zip(
            probes.signs.transpose(1, 0, 2), (probes.means / np.ptp(probes.means)).T, strict=True
        )
    ]
    return np.transpose(fits)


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
    """The k directions that `function` depends on, as orthonormal rows.

    It makes at most `budget` calls, within `nu` of the unit sphere in ℝᵈ. The other arguments are
    those of `CABLP`.
    """
    d, budget = checks.integer("d", d), checks.integer("budget", budget)
    k, nu = checks.integer("k", k, high=d), checks.real("nu", nu, above=0)
    noise_std = checks.real("noise_std", noise_std, at_least=0)
    selector = Selector.checked(solver, centering, dantzig_bound)
    sizes = fitted_sizes(budget, d, k, nu, noise_std, n_points, n_directions, repeats, step)
    if sizes.rounds > budget:
        raise ValueError(
            f"budget must be at least {sizes.rounds} for d={d} and k={k}, got {budget}"
        )

    probes = GradientProbes.draw(sizes, d, generator(seed, Tag.AGENT))
    act, update = Bound(probes, "act"), Bound(probes, "update")
    for call in range(sizes.rounds):
        act(x := np.empty(d))
        update(x, checks.real(f"the function's value in call {call + 1}", function(x)))
    return selector.subspace(probes, k, noise_std)
