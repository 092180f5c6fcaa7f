"""CAB-LP(d, k): Algorithm 2 and section 4 of Tyagi, Stich and Gärtner (2016)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.probes import Probes
from hdbandit_agents.continuum.recovery import GradientProbes, SubspaceEstimator, typical_slope
from hdbandit_agents.continuum.routines.arms import ArmPlay, Routine
from hdbandit_agents.continuum.routines.moss import MOSS
from hdbandit_agents.continuum.routines.ucb1 import UCB1
from hdbandit_agents.continuum.sizes import GivenSizes, Sizes, fitted_sizes, least_sizes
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

_SURVEY_POINTS = 64  # They measure the scale of the rewards.
_SCALE_PER_SLOPE = 1.7  # More explores less, and finds a poorer subspace.
_HORIZON_OVER_PHASE_1 = 3  # At least, unless the user sizes phase 1.
_LATTICE_COPIES = 3  # About how many are in memory while one is built.
_TRY_SUBSPACE_ZOOM = "SubspaceZoom can play this problem"


class _Preset(NamedTuple):
    """The values of the arguments that a user leaves at None. `CABLP` explains them."""

    exploration: float
    centering: bool
    routine: str
    resolution_factor: float
    bonus_scale: float | None


_PAPER = _Preset(
    exploration=3.5, centering=False, routine="ucb1", resolution_factor=1.0, bonus_scale=1.0
)
_PRACTICAL = _Preset(
    exploration=2.5, centering=True, routine="moss", resolution_factor=0.75, bonus_scale=None
)


class SubspaceGrid(NamedTuple):
    """The `Grid` of phase 2: the points Âᵀy, for y on a lattice in the k-dimensional ball.

    Attributes
    ----------
    lattice : ndarray of shape (n_arms, k)
        The y of each arm.
    subspace : ndarray of shape (k, d)
        Â, with orthonormal rows.
    """

    lattice: Floats
    subspace: Floats

    @property
    def n_arms(self) -> int:
        return len(self.lattice)

    @kernel
    def decode(self, arm: int, out: Floats) -> None:
        fill(out, 0.0)
        add_rows(out, self.lattice[arm], self.subspace)  # Âᵀy, section 4.2


class CABLP(Agent):
    """Estimates a subspace from finite differences, then plays a finite-armed routine within it.

    It is for a smooth reward g(Ax) on a ball of radius 1 + ν, where A has k unknown rows. Phase 1
    measures differences along random directions at points of the unit sphere, recovers the matrix
    of gradients, and keeps its top k singular vectors. Phase 2 plays a lattice in their span.

    Theorem 3 bounds the regret by Õ(n^((k+1)/(k+2))) for k ≥ 3, but with sizes that no budget can
    meet (see `theorem3_sizes`). Both presets therefore fit phase 1 to the horizon. At those sizes
    nothing is guaranteed: the subspace is as good as the budget allows, and is never revised.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have a horizon n, and a `Ball` of a radius above 1. An
        unknown noise level σ is measured in the first 32 rounds.
    seed : int, optional
        Fixes the base points and the directions.
    preset : {"practical", "paper"}, default "practical"
        It fills in the arguments that are left at None.
    k : int, optional
        The dimension of the subspace. By default it is the problem's.
    exploration : float, optional
        Phase 1 gets `exploration` · σd√(kn)/ν rounds and at most n/3, with σ in units of
        `reward_scale`. The default is 2.5, or 3.5 in the paper's preset. It aims at low regret, so
        raise it for a better subspace.
    n_points : int, optional
        m_X, the number of base points. It is at least k, and 5k by default.
    n_directions : int, optional
        m_Φ, the number of directions at each base point. By default it is at least 3k(d + m_X), and
        grows with the budget up to 3,000.
    repeats : int, optional
        N, how often each probe is played. By default it takes up the rest of the budget. If both
        this and `n_directions` are given, phase 1 may take more than n/3 rounds.
    step : float, optional
        The distance from a base point to its probes. It is at most ν, so that no probe leaves the
        ball. The default is √(dσ/(2√(kN))), held between 0.01 and ν.
    solver : {"least_squares", "admm", "cvxpy"}, optional
        `"admm"` solves the matrix Dantzig selector (32). So does `"cvxpy"`, as printed and slowly.
        The selector now and then misses the direction of a distant peak. `"least_squares"` is not
        the paper's: it fits each base point's gradient apart, which finds a better subspace from
        the same probes, and needs at least d directions. It is the default, but `"admm"` is in the
        paper's preset, or if you give `centering`, `dantzig_bound` or fewer than d directions.
    centering : bool, optional
        Whether the selector first removes the offset that the base points' noise adds to every
        measurement. The default is True, or False in the paper's preset.
    dantzig_bound : float, optional
        The λ of (32), in the rewards' units. The default is a quarter of the typical ‖Φ*(error)‖,
        since the selector returns zero at the paper's value.
    routine : {"moss", "ucb1"}, optional
        The routine of phase 2. The default is `"moss"`, or `"ucb1"` in the paper's preset.
    resolution : int, optional
        M. The lattice has the step 1/M. For a phase 2 of n₂ rounds, the default is 0.75 times
        (n₂ / ln n₂)^(1/(k+2)), or 1 times in the paper's preset, rounded up.
    bonus_scale : float, optional
        The factor on the routine's bonus, in the rewards' units. The default is 2σ, or 1 in the
        paper's preset.
    reward_scale : float, optional
        About how much mean rewards vary. By default it is 1.7 times the typical gradient, which is
        measured in 64 rounds. It is 1 in the paper's preset, or if both `n_directions` and
        `repeats` are given.

    Attributes
    ----------
    k : int
        The dimension of the subspace.
    routine : str
        The name of the routine of phase 2.
    sizes : Sizes or None
        The `n_points`, `n_directions`, `repeats`, `step` and `rounds` of phase 1. It is None while
        the noise is unknown, and final once the scale of the rewards has been measured too.
    subspace : ndarray of shape (k, d), or None
        Â, with orthonormal rows. It is None until phase 1 ends.

    Raises
    ------
    CannotPlay
        If the action set is no such ball, k is unknown, or the horizon is unknown or too short.
    RecoveryError
        If the solver fails, returns zero or finds fewer than k directions. It is raised at the end
        of phase 1, and by every later `act`.

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 4.

    Examples
    --------
    Two directions among 10 matter, and the best reward is 1.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import CABLP
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-LowRank-v0", d=10, k=2, horizon=50_000)
    >>> agent = CABLP(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> agent.subspace.shape
    (2, 10)
    >>> print(f"{env.unwrapped.instance.mean_reward(agent.recommend()):.1f}")
    1.0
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
        usual = _PAPER if paper else _PRACTICAL
        self.require_sets(Ball)
        radius = float(problem.action_set.high[0])
        self.require(radius > 1, f"a radius 1 + ν with ν > 0, got {radius:g}", _TRY_SUBSPACE_ZOOM)
        self._nu = radius - 1
        k = default(k, problem.k)
        self.require(k is not None, "k, in the problem or as k=…", _TRY_SUBSPACE_ZOOM)
        self.k = checks.integer("k", k, high=problem.d)

        # The arguments of phase 1.
        self._given_sizes = GivenSizes(n_points, n_directions, repeats, step)
        least_rounds = least_sizes(self._given_sizes, d=problem.d, k=self.k, nu=self._nu).rounds
        is_sized_by_user = n_directions is not None and repeats is not None
        self._horizon = default(problem.horizon, 0)
        self._refuse_short_horizon(least_rounds, is_sized_by_user)
        exploration = default(exploration, usual.exploration)
        self._exploration = checks.real("exploration", exploration, above=0)
        if solver is None:
            has_few_directions = n_directions is not None and n_directions < problem.d
            tunes_selector = centering is not None or dantzig_bound is not None
            solver = "admm" if paper or has_few_directions or tunes_selector else "least_squares"
        centering = default(centering, usual.centering)
        self._estimator = SubspaceEstimator.checked(solver, centering, dantzig_bound)

        # The arguments of phase 2.
        self.routine = checks.choice("routine", default(routine, usual.routine), ("ucb1", "moss"))
        bonus_scale = default(bonus_scale, usual.bonus_scale)
        if bonus_scale is not None:
            bonus_scale = checks.real("bonus_scale", bonus_scale, at_least=0)
        self._bonus_scale = bonus_scale
        self._resolution = None if resolution is None else checks.integer("resolution", resolution)
        self._resolution_factor = usual.resolution_factor
        self._lattice(self._horizon)  # Refuse one that is too large at once, not after phase 1.

        # What is measured before phase 1: the noise, and the scale of the rewards.
        self._noise = NoiseMeter(problem.noise_std)
        self._noise_probes = Probes.for_noise(problem) if problem.noise_std is None else None
        self._reward_scale = checks.real("reward_scale", default(reward_scale, 1.0), above=0)
        self._survey: Probes | None = None
        if reward_scale is None and not paper and not is_sized_by_user:
            points = unit_vectors(self.rng, min(_SURVEY_POINTS, least_rounds), problem.d)
            self._survey = Probes.at(points, repeats=1)

        self._reward_screen = RewardScreen.for_search(problem)
        # The range of rewards at one point says nothing of that over the sphere, so there are two.
        self._noise_filter = OutlierFilter()
        self._filter = OutlierFilter()

        self.sizes: Sizes | None = self._fit_sizes() if self._noise_probes is None else None
        self.subspace: Floats | None = None
        self._gradient_probes: GradientProbes | None = None
        self._lattice_play: ArmPlay | None = None

    def next_phase(self) -> Phase:
        if self._noise_probes is not None and not self.rounds:
            return self._noise_filter.around(self._noise_probes.phase)
        replay = self._noise_filter.replay() or self._filter.replay()
        if replay is not None:
            return replay
        if self._survey is not None and not self._survey.played[0]:
            return self._filter.around(self._survey.phase)
        if self._gradient_probes is None:
            self._take_measurements()
            return self._start_phase_1()
        return self._start_phase_2(self._gradient_probes)

    def recommend(self) -> Floats:
        """Return the action that phase 2 has played most, or the problem's start until then."""
        if self._lattice_play is None or not self._lattice_play.pulls.any():
            return self.problem.start
        return self._lattice_play.most_played_action(self.problem.d)

    def _take_measurements(self) -> None:
        """Read the noise and the scale of the rewards from the probes that were played for them."""
        if self._noise_probes is not None:
            self._noise.add(self._noise_probes)
        if self._survey is not None:
            slope = typical_slope(self._survey.means, self._noise.estimate, self.problem.d)
            self._reward_scale = _SCALE_PER_SLOPE * slope if slope else 1.0

    def _start_phase_1(self) -> Phase:
        """Play the n₁ probes of section 4.1."""
        self.sizes = self._fit_sizes()
        probes = GradientProbes.draw(self.sizes, self.problem.d, self.rng)  # (25) and (26)
        self._gradient_probes = probes
        return self._filter.around(Phase(probes, self.sizes.rounds))

    def _start_phase_2(self, probes: GradientProbes) -> Phase:
        """Recover Â, and play its lattice for the remaining n₂ rounds, as in section 4.2."""
        noise_std = self._noise.estimate
        self.subspace = self._estimator.subspace(probes, self.k, noise_std)  # (29), (30) and (32)

        rounds = max(self._horizon - self.rounds, 1)
        grid = SubspaceGrid(lattice=self._lattice(rounds), subspace=self.subspace.copy())
        bonus_scale = default(self._bonus_scale, 2 * noise_std)
        routine: Routine
        if self.routine == "ucb1":
            routine = UCB1.start(grid.n_arms, bonus_scale)
        else:
            routine = MOSS.start(grid.n_arms, rounds, bonus_scale)
        self._lattice_play = ArmPlay.start(routine, grid)
        return Phase(self._lattice_play)

    def _refuse_short_horizon(self, least_rounds: int, is_sized_by_user: bool) -> None:
        if is_sized_by_user:
            needed = least_rounds + 1  # Phase 2 needs a round too.
            if self.problem.noise_std is None:
                needed += NOISE_REPEATS
        else:
            needed = _HORIZON_OVER_PHASE_1 * least_rounds
        horizon = self.problem.horizon
        need = f"a known horizon of at least {needed} for phase 1, got horizon={horizon}"
        self.require(self._horizon >= needed, need, _TRY_SUBSPACE_ZOOM)

    def _fit_sizes(self) -> Sizes:
        """Size phase 1 for a budget that grows as √n, in place of the sizes of (40)."""
        d = self.problem.d
        noise_std = self._noise.estimate / self._reward_scale
        wanted = self._exploration * noise_std * d * math.sqrt(self.k * self._horizon) / self._nu
        budget = int(min(wanted, self._horizon / _HORIZON_OVER_PHASE_1))
        return fitted_sizes(
            self._given_sizes, budget=budget, d=d, k=self.k, nu=self._nu, noise_std=noise_std
        )

    def _lattice(self, rounds: int) -> Floats:
        """Return the points of step 1/M in the k-dimensional ball, for a phase 2 of this length."""
        ideal = (rounds / math.log(max(rounds, 2))) ** (1 / (self.k + 2))  # the M that gives (35)
        resolution = default(self._resolution, math.ceil(self._resolution_factor * ideal))
        radius = (1 + self._nu) * resolution  # in steps
        what = f"CAB-LP's grid for k={self.k}, ν={self._nu:g} and resolution={resolution}"

        # Add one axis at a time, and drop what leaves the ball. The cube around it is far larger.
        points = np.zeros((1, 0))
        for _ in range(self.k):
            entries = len(points) * (2 * radius + 1) * self.k * _LATTICE_COPIES
            checks.size(what, entries, "lower k or resolution")
            axis = np.arange(-math.floor(radius), math.floor(radius) + 1)
            points = np.column_stack([points.repeat(len(axis), axis=0), np.tile(axis, len(points))])
            is_inside = np.sum(points**2, axis=1) <= radius**2
            points = points[is_inside]
        return points / resolution
