"""CAB-LP(d, k), from Tyagi, Stich and Gärtner (2016), section 4."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.probes import Probes
from hdbandit_agents.continuum.recovery import GradientProbes, Selector, slope
from hdbandit_agents.continuum.routines.arms import ArmPlay
from hdbandit_agents.continuum.routines.moss import MOSS
from hdbandit_agents.continuum.routines.ucb1 import UCB1
from hdbandit_agents.continuum.sizes import Sizes, fitted_sizes, least_sizes
from hdbandit_agents.models.noise import NOISE_REPEATS, NoiseMeter
from hdbandit_agents.phases import Agent, Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_agents.wild_values.outliers import OutlierFilter
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import add_rows, fill
from hdbandit_gym.kernels.streams import unit_vectors
from hdbandit_gym.support.arrays import Floats

_SURVEYED = 64  # Points that measure the scale of the rewards.
_SCALE_PER_SLOPE = 1.7  # More explores less, and finds a poorer subspace.


class SubspaceGrid(NamedTuple):
    """The points Âᵀy, for y on a lattice in the k-dimensional ball."""

    lattice: Floats
    subspace: Floats

    @property
    def n_arms(self) -> int:
        return len(self.lattice)

    @kernel
    def decode(self, arm: int, out: Floats) -> None:
        fill(out, 0.0)
        add_rows(out, self.lattice[arm], self.subspace)


class CABLP(Agent):
    """Estimates the subspace from finite differences, then plays a finite-armed routine within it.

    Theorem 3 bounds the regret by Õ(n^((k+1)/(k+2))) for k ≥ 3, but with sizes that no budget can
    meet (see `theorem3_sizes`). Both presets therefore spend `exploration` · σd√(kn)/ν rounds on
    the first phase, and at most a third of the horizon. At those sizes nothing is guaranteed: the
    subspace is as good as the budget allows, and is never revised.

    An argument left at None takes its value from the preset or the problem:

    - `n_points`, `n_directions`, `repeats`, `step`: see `Sizes`.
    - `solver`: `"admm"` or `"cvxpy"` for the Dantzig selector, whose λ is `dantzig_bound`; or
      `"least_squares"`, which fits each base point's gradient apart and is more accurate. The
      practical preset takes that, unless other arguments call for the selector.
    - `centering`: remove the mean from the measurements first.
    - `reward_scale`: about how much mean rewards vary. The σ above is in these units. The paper's
      preset has 1. The practical one measures it, unless `n_directions` and `repeats` are given.
    - `routine`, `resolution`, `bonus_scale`: as in `CAB`. The lattice has step 1/`resolution`.

    `sizes` is final once the noise and the scale are measured. `subspace` is None until the first
    phase ends. A failed recovery raises `RecoveryError`.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        preset: str = "practical",
        k: int | None = None,
        exploration: float | None = None,
        n_points: int | None = None,
        n_directions: int | None = None,
        repeats: int | None = None,
        step: float | None = None,
        solver: str | None = None,
        centering: bool | None = None,
        dantzig_bound: float | None = None,
        routine: str | None = None,
        resolution: int | None = None,
        bonus_scale: float | None = None,
        reward_scale: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        paper = is_paper(preset)
        self.require_sets(Ball)
        radius, k = float(problem.action_set.high[0]), default(k, problem.k)
        instead = "SubspaceZoom can play this problem"
        self.require(radius > 1, f"a radius 1 + ν with ν > 0, got {radius:g}", instead)
        self.require(k is not None, "k, in the problem or as k=…", instead)
        self.k, self._nu = checks.integer("k", k, high=problem.d), radius - 1

        self._given = n_points, n_directions, repeats, step
        least = least_sizes(problem.d, self.k, self._nu, *self._given).rounds
        sized = n_directions is not None and repeats is not None  # Then phase 1 may pass a third.
        needed = least + NOISE_REPEATS * (problem.noise_std is None) + 1 if sized else 3 * least
        self._horizon = default(problem.horizon, 0)
        need = f"a known horizon of at least {needed} for phase 1, got horizon={problem.horizon}"
        self.require(self._horizon >= needed, need, instead)

        exploration = default(exploration, 3.5 if paper else 2.5)
        self._exploration = checks.real("exploration", exploration, above=0)
        few = n_directions is not None and n_directions < problem.d
        dantzig = paper or few or (centering, dantzig_bound) != (None, None)
        solver = default(solver, "admm" if dantzig else "least_squares")
        self._selector = Selector.checked(solver, default(centering, not paper), dantzig_bound)
        self.routine = checks.choice(
            "routine", default(routine, "ucb1" if paper else "moss"), ("ucb1", "moss")
        )
        bonus_scale = default(bonus_scale, 1.0 if paper else None)
        if bonus_scale is not None:
            bonus_scale = checks.real("bonus_scale", bonus_scale, at_least=0)
        self._bonus_scale = bonus_scale
        self._resolution = None if resolution is None else checks.integer("resolution", resolution)
        self._resolution_factor = 1.0 if paper else 0.75
        self._lattice(self._horizon)  # Refuse one that is too large now, not after phase 1.

        self._noise = NoiseMeter(problem.noise_std)
        # The range of rewards at one point says nothing of that over the sphere.
        self._reward_screen = RewardScreen.for_search(problem)
        self._noise_filter, self._filter = OutlierFilter(), OutlierFilter()
        self._scale = checks.real("reward_scale", default(reward_scale, 1.0), above=0)
        self._noise_probes = self._survey = None
        if problem.noise_std is None:
            self._noise_probes = Probes.for_noise(problem)
        if reward_scale is None and not (paper or sized):
            self._survey = Probes.at(unit_vectors(self.rng, min(_SURVEYED, least), problem.d), 1)
        self.sizes: Sizes | None = None if self._noise_probes else self._fit_sizes()
        self.subspace: Floats | None = None
        self._probes: GradientProbes | None = None
        self._play: ArmPlay | None = None

    def next_phase(self) -> Phase:
        if self._noise_probes and not self.rounds:
            return self._noise_filter.around(self._noise_probes.phase)
        if again := self._noise_filter.replay() or self._filter.replay():
            return again
        if self._survey and not self._survey.played[0]:
            return self._filter.around(self._survey.phase)
        if self._probes is None:
            if self._noise_probes:
                self._noise.add(self._noise_probes)
            if self._survey:
                typical = slope(self._survey.means, self._noise.estimate, self.problem.d)
                self._scale = _SCALE_PER_SLOPE * typical or 1.0
            self.sizes = self._fit_sizes()
            self._probes = GradientProbes.draw(self.sizes, self.problem.d, self.rng)
            return self._filter.around(Phase(self._probes, self.sizes.rounds))

        self.subspace = self._selector.subspace(self._probes, self.k, self._noise.estimate)
        rounds = max(self._horizon - self.rounds, 1)
        grid = SubspaceGrid(self._lattice(rounds), self.subspace.copy())
        scale = default(self._bonus_scale, 2 * self._noise.estimate)
        if self.routine == "ucb1":
            self._play = ArmPlay.start(UCB1.start(grid.n_arms, scale), grid)
        else:
            self._play = ArmPlay.start(MOSS.start(grid.n_arms, rounds, scale), grid)
        return Phase(self._play)

    def recommend(self) -> Floats:
        if self._play is None or not self._play.pulls.any():
            return self.problem.start
        return self._play.favorite(self.problem.d)

    def _fit_sizes(self) -> Sizes:
        d, k, n = self.problem.d, self.k, self._horizon
        noise = self._noise.estimate / self._scale
        budget = self._exploration * noise * d * math.sqrt(k * n) / self._nu
        return fitted_sizes(int(min(budget, n / 3)), d, k, self._nu, noise, *self._given)

    def _lattice(self, rounds: int) -> Floats:
        """The lattice points within the ball, at the resolution that gives (35)."""
        ideal = (rounds / math.log(max(rounds, 2))) ** (1 / (self.k + 2))
        resolution = default(self._resolution, math.ceil(self._resolution_factor * ideal))
        reach = (1 + self._nu) * resolution
        points = np.zeros((1, 0))
        for _ in range(self.k):
            what = f"CAB-LP's grid for k={self.k}, ν={self._nu:g} and resolution={resolution}"
            checks.size(what, len(points) * (2 * reach + 1) * self.k * 3, "lower k or resolution")
            axis = np.arange(-math.floor(reach), math.floor(reach) + 1)
            points = np.column_stack([points.repeat(len(axis), axis=0), np.tile(axis, len(points))])
            points = points[np.sum(points**2, axis=1) <= reach**2]
        return points / resolution
