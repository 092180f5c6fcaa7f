"""CAB(d, k): Algorithm 1 and section 3 of Tyagi, Stich and Gärtner (2016)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.grids import PartitionGrid, SampledGrid
from hdbandit_agents.continuum.partitions import FAMILIES, MAX_K, partition_family
from hdbandit_agents.continuum.probes import Probes
from hdbandit_agents.continuum.routines.arms import MAX_ARMS, ArmPlay, Grid, Rescaled, Routine
from hdbandit_agents.continuum.routines.exp3 import Exp3
from hdbandit_agents.continuum.routines.moss import MOSS
from hdbandit_agents.continuum.routines.tsallis import TsallisINF
from hdbandit_agents.continuum.routines.ucb1 import UCB1
from hdbandit_agents.phases import FOREVER, Agent, Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_agents.wild_values.outliers import OutlierFilter
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_STOCHASTIC_ROUTINES = ("ucb1", "moss")
_ROUTINES = (*_STOCHASTIC_ROUTINES, "exp3", "exp3s", "inf")

_LEAST_ROUNDS_PER_ARM = 10  # With fewer, trying each arm costs more than the best one repays.
_ROUNDS_PER_SAMPLED_ARM = 30
_LEAST_SAMPLED_ARMS = 2  # The center, and one to compare it with.
_SAMPLED_RESOLUTION = 16  # A sample costs no more for being drawn from a fine grid.


class _Preset(NamedTuple):
    """The values of the arguments that a user leaves at None. `CAB` explains them."""

    stochastic_routine: str
    family: str
    stochastic_resolution_factor: float
    adversarial_resolution_factor: float
    centered: bool
    first_epoch: int


_PAPER = _Preset(
    stochastic_routine="ucb1",
    family="paper",
    stochastic_resolution_factor=1.0,
    adversarial_resolution_factor=1.0,
    centered=False,
    first_epoch=1,
)
_PRACTICAL = _Preset(
    stochastic_routine="moss",
    family="smallest",
    stochastic_resolution_factor=3.0,
    adversarial_resolution_factor=1.5,
    centered=True,
    first_epoch=512,
)


class CAB(Agent):
    """A finite-armed routine on a grid of the cube that is fine in every k coordinates at once.

    It is for a reward that depends on k unknown coordinates among d. Each partition in a family
    splits the coordinates into k blocks, and an arm gives each block one of M levels. If some
    partition separates the k coordinates that matter, then some arm lies within 1/M of the optimum.

    For an α-Hölder reward, the regret after n rounds is Õ(n^((α+k)/(2α+k))), and grows with d only
    as a power of log d (Theorem 1). That holds under noise and against an oblivious adversary. It
    does not hold if more than k coordinates matter, or if the family fails to separate them.

    The practical preset changes constants and not that rate. Where the grid would be a single point
    or have fewer than 10 rounds for each arm, it plays the center and a random sample of a finer
    grid, with one arm for every 30 rounds.

    Parameters
    ----------
    problem : Problem
        What the agent may know. Its action set must be a `Cube`. An unknown `alpha` is taken as 1.
    seed : int, optional
        Fixes the partitions and all other draws.
    preset : {"practical", "paper"}, default "practical"
        It fills in the arguments that are left at None.
    routine : {"ucb1", "moss", "exp3", "exp3s", "inf"}, optional
        The finite-armed routine. Under noise the default is `"moss"`, or `"ucb1"` in the paper's
        preset. Against an adversary it is `"exp3"` if the problem's `hardness` is 1, and otherwise
        `"exp3s"`, tuned for a known hardness (Lemma 2) or an unknown one (Remark 2). `"inf"` is
        Remark 1's, in its Tsallis form. The last three need rewards within the problem's
        `reward_range`, or else within [0, 1]. For K arms, a round of each takes about O(log K).
    k : int, optional
        How many coordinates matter, at most 64. By default it is the problem's.
    family : {"smallest", "random", "paper"}, optional
        The family of partitions. `"paper"`, that preset's default, draws ⌈k·eᵏ·ln d⌉ at random.
        `"random"` draws just enough for `failure_probability`. `"smallest"`, the practical default,
        never fails for k = 1, 2 or d, or where C(d, k) is small, and is `"random"` elsewhere.
    failure_probability : float, default 0.05
        The most that the chance may be that a `"random"` family misses some k coordinates.
    resolution : int, optional
        M. Its grid is played whole, and may have up to 10⁷ arms. By default M is
        `resolution_factor` times that of Lemma 1 or 2, rounded up, and then lowered until there are
        no more arms than rounds.
    resolution_factor : float, optional
        The factor on the lemma's M. The default is 3, or 1.5 with an adversarial routine, or 1 in
        the paper's preset.
    centered : bool, optional
        If True, the practical default, the levels are (j − ½)/M and the diagonal of the cube is
        listed once. If False, they are the paper's j/M.
    bonus_scale : float, optional
        The factor on the bonus of UCB-1 or MOSS, in the rewards' units. The default is 2σ, or 1 in
        the paper's preset. An unknown σ is measured in the first 32 rounds.
    doubling : bool, optional
        Whether to start afresh after `first_epoch` rounds, then after twice as many, and so on.
        The grid grows with the epochs, up to 10⁷ arms. The paper's preset doubles, and the
        practical one only if the problem has no horizon.
    first_epoch : int, optional
        The rounds of the first epoch under doubling. The default is 512, or 1 in the paper's
        preset.

    Attributes
    ----------
    k : int
        How many coordinates it takes to matter.
    routine : str
        The name of the routine that it plays.
    partitions : ndarray of shape (n_partitions, d)
        The block, from 0 to k − 1, of each coordinate in each partition.
    grid : PartitionGrid
        The grid of the present epoch, with its `resolution` and `n_arms`.

    Raises
    ------
    CannotPlay
        If the action set is no cube, k is unknown, or there is neither a horizon nor doubling.
    ValueError
        If an argument is out of range, or the family or the grid is too large for memory.

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 3.

    Examples
    --------
    Two of 100 coordinates matter, and the best reward is 1. Seven partitions separate every pair.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import CAB
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-FewVars-v0", d=100, k=2, horizon=100_000)
    >>> agent = CAB(env.unwrapped.problem, seed=0)
    >>> len(agent.partitions), agent.grid.resolution, agent.grid.n_arms
    (7, 9, 513)
    >>> trace = rollout(env, agent, seed=0)
    >>> print(f"{env.unwrapped.instance.mean_reward(agent.recommend()):.2f}")
    0.99
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        preset: str = "practical",
        routine: str | None = None,
        k: int | None = None,
        family: str | None = None,
        failure_probability: float = 0.05,
        resolution: int | None = None,
        resolution_factor: float | None = None,
        centered: bool | None = None,
        bonus_scale: float | None = None,
        doubling: bool | None = None,
        first_epoch: int | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        paper = is_paper(preset)
        usual = _PAPER if paper else _PRACTICAL
        self.require_sets(Cube, stochastic=False)
        k = default(k, problem.k)
        self.require(k is not None, "k, in the problem or as k=…", "SparseZoom plays without it")
        self.k = checks.integer("k", k, high=min(problem.d, MAX_K))

        routine = default(routine, self._usual_routine(usual))
        self.routine = checks.choice("routine", routine, _ROUTINES)
        if self.routine in _STOCHASTIC_ROUTINES:
            self._reward_screen = RewardScreen.for_search(problem)
            factor = default(resolution_factor, usual.stochastic_resolution_factor)
        else:
            factor = default(resolution_factor, usual.adversarial_resolution_factor)
            if problem.reward_range is None:
                self.reward_limits = (0.0, 1.0)

        self._resolution = None if resolution is None else checks.integer("resolution", resolution)
        self._resolution_factor = checks.real("resolution_factor", factor, above=0, at_most=1e6)
        self._may_sample = not paper and resolution is None
        self._centered = checks.flag("centered", default(centered, usual.centered))

        self._doubling = checks.flag("doubling", default(doubling, paper or not problem.horizon))
        self.require(self._doubling or bool(problem.horizon), "a horizon", "or pass doubling=True")
        first_epoch = checks.integer("first_epoch", default(first_epoch, usual.first_epoch))
        if self._doubling or problem.horizon is None:
            self._epoch_length = first_epoch
        else:
            self._epoch_length = problem.horizon

        self._bonus_scale = self._checked_bonus_scale(bonus_scale, paper)
        self._noise_probes: Probes | None = None
        self._filter = OutlierFilter()

        self.partitions = partition_family(  # Definition 3
            kind=checks.choice("family", default(family, usual.family), FAMILIES),
            d=problem.d,
            k=self.k,
            failure_probability=checks.real(
                "failure_probability", failure_probability, above=0, below=1
            ),
            rng=self.rng,
        )
        self.grid = self._grid_for_epoch(self._epoch_length)
        if not self._may_sample:
            self._refuse_huge_grid()
        self._last_two_epochs: list[ArmPlay] = []

    def next_phase(self) -> Phase:
        if self._bonus_scale is None:  # The noise must be measured first.
            if self._noise_probes is None:
                self._noise_probes = Probes.for_noise(self.problem)
                return self._filter.around(self._noise_probes.phase)
            replay = self._filter.replay()
            if replay is not None:
                return replay
            self._bonus_scale = 2 * self._noise_probes.noise_std
        return self._next_epoch(self._bonus_scale)

    def recommend(self) -> Floats:
        """Return the action that it has played most, or the problem's start before any round."""
        if not self.rounds or not self._last_two_epochs:
            return self.problem.start
        # An epoch that has just begun knows less than the one before it.
        surest = max(self._last_two_epochs, key=lambda epoch: epoch.pulls.max())
        return surest.most_played_action(self.problem.d)

    def _next_epoch(self, bonus_scale: float) -> Phase:
        """Take one turn of Algorithm 1's outer loop. The phase is its inner loop of T rounds."""
        rounds = self._epoch_length
        self._epoch_length *= 2  # the doubling trick of section 3.1

        finer_grid = self._grid_for_epoch(rounds)  # P_M of (15)
        if finer_grid.n_arms <= MAX_ARMS:
            self.grid = finer_grid
        arms: Grid = self._sample_grid(rounds) if self._needs_sample(rounds) else self.grid

        routine = self._start_routine(arms.n_arms, rounds, bonus_scale)  # the paper's MAB
        epoch = ArmPlay.start(routine, arms)
        self._last_two_epochs = [*self._last_two_epochs[-1:], epoch]
        return Phase(epoch, rounds if self._doubling else FOREVER)

    def _usual_routine(self, preset: _Preset) -> str:
        if not self.problem.adversarial:
            return preset.stochastic_routine  # Lemma 1 (i), or MOSS as in Remark 1
        if self.problem.hardness == 1:
            return "exp3"  # Lemma 1 (ii)
        return "exp3s"  # Lemma 2 and Remark 2

    def _checked_bonus_scale(self, bonus_scale: float | None, paper: bool) -> float | None:
        """Return the factor on the bonus, or None if the noise must be measured for it."""
        if bonus_scale is None:
            if paper:
                bonus_scale = 1.0
            elif self.problem.noise_std is not None:
                bonus_scale = 2 * self.problem.noise_std
            elif self.routine in _STOCHASTIC_ROUTINES:
                return None
            else:
                bonus_scale = 1.0  # An adversarial routine has no bonus, and so needs no noise.
        return checks.real("bonus_scale", bonus_scale, at_least=0)

    def _grid_for_epoch(self, rounds: int) -> PartitionGrid:
        """Return the grid whose resolution suits an epoch of this length."""
        if self._resolution is not None:
            return self._grid_of(self._resolution)
        problem = self.problem
        hardness = 1  # Lemma 1, and Remark 2 for an unknown Q
        if self.routine == "exp3s" and problem.hardness is not None:
            hardness = problem.hardness  # Lemma 2
        alpha = default(problem.alpha, 1.0)
        ideal = lemma_resolution(rounds, problem.d, self.k, alpha, hardness)
        resolution = math.ceil(min(self._resolution_factor * ideal, rounds ** (1 / self.k)))
        # Rounding up can give more arms than rounds, and then no arm is ever played twice.
        while resolution > 1 and self._grid_of(resolution).n_arms > rounds:
            resolution -= 1
        return self._grid_of(resolution)

    def _grid_of(self, resolution: int) -> PartitionGrid:
        cube = self.problem.action_set
        return PartitionGrid(
            family=self.partitions,
            resolution=resolution,
            centered=self._centered,
            low=cube.low,
            high=cube.high,
            levels=np.empty(self.k),
        )

    def _needs_sample(self, rounds: int) -> bool:
        """Whether the grid is of no use in so few rounds, and a sample may stand in for it."""
        if not self._may_sample:
            return False
        most_arms = min(rounds / _LEAST_ROUNDS_PER_ARM, MAX_ARMS)
        return self.grid.resolution <= 1 or self.grid.n_arms > most_arms

    def _sample_grid(self, rounds: int) -> SampledGrid:
        n_arms = _LEAST_SAMPLED_ARMS + rounds // _ROUNDS_PER_SAMPLED_ARM
        n_arms = min(n_arms, MAX_ARMS // self.k)  # A sampled arm stores its k levels.
        fine_grid = self._grid_of(max(self.grid.resolution, _SAMPLED_RESOLUTION))
        return SampledGrid.draw(fine_grid, n_arms, self.rng)

    def _refuse_huge_grid(self) -> None:
        # A resolution of 1 is a single point, so a grid of our choosing must at least fit at 2.
        resolution = default(self._resolution, max(self.grid.resolution, 2))
        n_arms = self._grid_of(resolution).n_arms
        if n_arms > MAX_ARMS:
            raise ValueError(
                f"CAB's grid is too large for memory: resolution={resolution} with k={self.k} and "
                f"{len(self.partitions):,} partitions gives 10^{math.log10(n_arms):.1f} arms, and "
                f"the limit is {MAX_ARMS:,}; lower resolution or k, or use SparseZoom"
            )

    def _start_routine(self, n_arms: int, rounds: int, bonus_scale: float) -> Routine:
        match self.routine:
            case "ucb1":
                return UCB1.start(n_arms, bonus_scale)
            case "moss":
                return MOSS.start(n_arms, rounds, bonus_scale)
            case _:
                low, high = default(self.problem.reward_range, self.reward_limits)
                return Rescaled(self._start_adversarial_routine(n_arms, rounds), low, high)

    def _start_adversarial_routine(self, n_arms: int, rounds: int) -> Routine:
        stream = self._new_stream()
        match self.routine:
            case "exp3":
                return Exp3.against_best_arm(n_arms, rounds, stream)
            case "exp3s":
                return Exp3.against_switches(n_arms, rounds, self.problem.hardness, stream)
            case _:
                return TsallisINF.start(n_arms, stream)


def lemma_resolution(rounds: int, d: int, k: int, alpha: float, hardness: int = 1) -> float:
    """Return the M of Lemmas 1 and 2 before rounding, which balances the terms of (18) to (20).

    Parameters
    ----------
    rounds : int
        T, the length of the epoch.
    d : int
        The number of coordinates.
    k : int
        How many of them matter.
    alpha : float
        α, the Hölder exponent of the reward.
    hardness : int, default 1
        Q of Lemma 2, as (4) defines it. With 1, the formula is that of Lemma 1.
    """
    # The paper's formula would divide by ln 1, so that is read as ln 2.
    log_d = math.log(max(d, 2))
    log_rounds = math.log(max(rounds, 2))
    base = k ** ((alpha - 3) / 2) * math.sqrt(rounds / (math.e**k * hardness * log_d * log_rounds))
    return math.pow(base, 2 / (2 * alpha + k))
