"""CAB(d, k), from Tyagi, Stich and Gärtner (2016), section 3."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.partitions import FAMILIES, MAX_K, Family, partition_family
from hdbandit_agents.continuum.probes import Probes
from hdbandit_agents.continuum.routines.arms import MAX_ARMS, ArmPlay, Rescaled, Routine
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
from hdbandit_gym.kernels import kernel
from hdbandit_gym.support.arrays import Floats, Ints

STOCHASTIC_ROUTINES = ("ucb1", "moss")
ROUTINES = (*STOCHASTIC_ROUTINES, "exp3", "exp3s", "inf")
_ROUNDS_PER_ARM = 10  # With fewer, trying each arm costs more than the best one repays.
_ROUNDS_PER_SAMPLED_ARM = 30
_SAMPLED_RESOLUTION = 16  # A sample costs no more for being drawn from a fine grid.


class PartitionGrid(NamedTuple):
    """The set P_M of (15): an arm is a partition, and one of M levels for each of its blocks.

    Every partition contains the M points of the diagonal. A centered grid lists them once, first,
    and has its levels at (j − ½)/M rather than j/M.
    """

    family: Family
    resolution: int
    centered: bool
    low: Floats
    high: Floats
    levels: Floats  # scratch, one for each block

    @property
    def n_arms(self) -> int:
        shared = self.resolution if self.centered else 0
        return len(self.family) * (int(self.resolution ** len(self.levels)) - shared) + shared

    @kernel
    def decode(self, arm: int, out: Floats) -> None:
        partition, code = self._locate(arm)
        for block in range(len(self.levels)):
            code, level = divmod(code, self.resolution)
            self.levels[block] = (level + (0.5 if self.centered else 1.0)) / self.resolution
        self.spread(partition, self.levels, out)

    @kernel
    def spread(self, partition: int, levels: Floats, out: Floats) -> None:
        """Give each coordinate the level of its block."""
        blocks = self.family[partition]
        for i in range(len(out)):
            low, high = self.low[i], self.high[i]
            out[i] = min(low + (high - low) * levels[blocks[i]], high)  # It may round up.

    @kernel
    def _locate(self, arm: int) -> tuple[int, int]:
        """An arm's partition, and its levels as the digits of a number in base M."""
        codes, all_ones = 1, 0
        for _ in range(len(self.levels)):
            codes, all_ones = codes * self.resolution, all_ones + codes
        if not self.centered:
            return divmod(arm, codes)
        if arm < self.resolution:
            return 0, arm * all_ones
        partition, rank = divmod(arm - self.resolution, codes - self.resolution)
        return partition, rank + rank // (all_ones - 1) + 1  # Step over multiples of 11…1.


class SampledGrid(NamedTuple):
    """The center of the cube, and arms drawn from a grid that has too many to play them all."""

    grid: PartitionGrid
    partitions: Ints
    levels: Floats  # a row for each arm

    @classmethod
    def of(cls, grid: PartitionGrid, count: int, rng: np.random.Generator) -> "SampledGrid":
        # With many blocks, uniform draws all lie far out. So each has a window around the center.
        offsets = rng.uniform(0.25, 1, (count, 1)) * (rng.random((count, len(grid.levels))) - 0.5)
        steps = np.floor(grid.resolution * (0.5 + offsets))
        levels = (steps + (0.5 if grid.centered else 1.0)) / grid.resolution
        levels[0] = 0.5
        return cls(grid, rng.integers(len(grid.family), size=count), levels)

    @property
    def n_arms(self) -> int:
        return len(self.levels)

    @kernel
    def decode(self, arm: int, out: Floats) -> None:
        self.grid.spread(self.partitions[arm], self.levels[arm], out)


def lemma_resolution(rounds: int, d: int, k: int, alpha: float, hardness: int = 1) -> float:
    """M of Lemmas 1 and 2, before rounding. The logarithms are floored, as ln 1 is 0."""
    log_d, log_rounds = math.log(max(d, 2)), math.log(max(rounds, 2))
    base = k ** ((alpha - 3) / 2) * math.sqrt(rounds / (math.e**k * hardness * log_d * log_rounds))
    return math.pow(base, 2 / (2 * alpha + k))


class CAB(Agent):
    """A finite-armed routine on a grid that is fine in every k coordinates at once.

    For an α-Hölder reward of k coordinates, the regret is Õ(n^((α+k)/(2α+k))) and grows with d
    only as a power of log d (Theorem 1). The practical preset changes constants and not that
    rate, and plays a sample of arms while the rounds are too few for the grid. Neither holds if
    more than k coordinates matter, or if the family misses them.

    An argument left at None takes its value from the preset or the problem:

    - `routine`: `"ucb1"`, `"moss"`, `"exp3"`, `"exp3s"` or `"inf"`. The last three need
      rewards within the problem's `reward_range`, or else within [0, 1].
    - `family`, `failure_probability`: see `partition_family`.
    - `resolution`: M itself. Otherwise M is `resolution_factor` times the lemma's, rounded up.
    - `centered`: see `PartitionGrid`.
    - `bonus_scale`: the factor on UCB-1's or MOSS's bonus.
    - `doubling`: start afresh after `first_epoch` rounds, then after twice as many, and so on.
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
        self.require_sets(Cube, stochastic=False)
        k = default(k, problem.k)
        self.require(k is not None, "k, in the problem or as k=…", "SparseZoom plays without it")
        self.k = checks.integer("k", k, high=min(problem.d, MAX_K))
        self.routine = checks.choice("routine", default(routine, self._suited(paper)), ROUTINES)
        stochastic = self.routine in STOCHASTIC_ROUTINES
        if stochastic:
            self._reward_screen = RewardScreen.for_search(problem)
        elif problem.reward_range is None:
            self.reward_limits = 0.0, 1.0

        self._resolution = None if resolution is None else checks.integer("resolution", resolution)
        factor = default(resolution_factor, 1.0 if paper else 3.0 if stochastic else 1.5)
        self._resolution_factor = checks.real("resolution_factor", factor, above=0, at_most=1e6)
        self._may_sample = not paper and resolution is None
        self._centered = checks.flag("centered", default(centered, not paper))
        self._doubling = checks.flag("doubling", default(doubling, paper or not problem.horizon))
        self.require(self._doubling or bool(problem.horizon), "a horizon", "or pass doubling=True")
        first = checks.integer("first_epoch", default(first_epoch, 1 if paper else 512))
        self._epoch_length = first if self._doubling else default(problem.horizon, first)

        if bonus_scale is None and (paper or problem.noise_std is not None or not stochastic):
            bonus_scale = 1.0 if paper else 2 * default(problem.noise_std, 0.5)
        if bonus_scale is not None:
            bonus_scale = checks.real("bonus_scale", bonus_scale, at_least=0)
        self._bonus_scale = bonus_scale
        self._noise_probes: Probes | None = None
        self._filter = OutlierFilter()

        self.partitions = partition_family(
            checks.choice("family", default(family, "paper" if paper else "smallest"), FAMILIES),
            problem.d,
            self.k,
            checks.real("failure_probability", failure_probability, above=0, below=1),
            self.rng,
        )
        self.grid = self._lay_grid(self._epoch_length)
        if not self._may_sample:
            self._refuse_huge_grid()
        self._epochs: list[ArmPlay] = []

    def next_phase(self) -> Phase:
        if self._bonus_scale is None:
            if self._noise_probes is None:
                self._noise_probes = Probes.for_noise(self.problem)
                return self._filter.around(self._noise_probes.phase)
            if again := self._filter.replay():
                return again
            self._bonus_scale = 2 * self._noise_probes.noise_std
        rounds = self._epoch_length
        self._epoch_length *= 2
        if (finer := self._lay_grid(rounds)).n_arms <= MAX_ARMS:
            self.grid = finer
        arms = self._sample(rounds) if self._needs_sample(rounds) else self.grid
        play = ArmPlay.start(self._start_routine(arms.n_arms, rounds, self._bonus_scale), arms)
        self._epochs = [*self._epochs[-1:], play]
        return Phase(play, rounds if self._doubling else FOREVER)

    def recommend(self) -> Floats:
        if not self.rounds or not self._epochs:
            return self.problem.start
        # An epoch that has just begun knows less than the one before it.
        return max(self._epochs, key=lambda play: play.pulls.max()).favorite(self.problem.d)

    def _suited(self, paper: bool) -> str:
        if self.problem.adversarial:
            return "exp3" if self.problem.hardness == 1 else "exp3s"
        return "ucb1" if paper else "moss"

    def _lay_grid(self, rounds: int) -> PartitionGrid:
        if self._resolution is not None:
            return self._grid_of(self._resolution)
        problem = self.problem
        hardness = default(problem.hardness, 1) if self.routine == "exp3s" else 1
        ideal = lemma_resolution(rounds, problem.d, self.k, default(problem.alpha, 1.0), hardness)
        resolution = math.ceil(min(self._resolution_factor * ideal, rounds ** (1 / self.k)))
        # Rounding up can give more arms than rounds, and then no arm is ever played twice.
        while resolution > 1 and self._grid_of(resolution).n_arms > rounds:
            resolution -= 1
        return self._grid_of(resolution)

    def _needs_sample(self, rounds: int) -> bool:
        fits = self.grid.n_arms <= min(rounds / _ROUNDS_PER_ARM, MAX_ARMS)
        return self._may_sample and not (fits and self.grid.resolution > 1)

    def _sample(self, rounds: int) -> SampledGrid:
        count = min(2 + rounds // _ROUNDS_PER_SAMPLED_ARM, MAX_ARMS // self.k)
        fine = self._grid_of(max(self.grid.resolution, _SAMPLED_RESOLUTION))
        return SampledGrid.of(fine, count, self.rng)

    def _grid_of(self, resolution: int) -> PartitionGrid:
        cube, levels = self.problem.action_set, np.empty(self.k)
        return PartitionGrid(
            self.partitions, resolution, self._centered, cube.low, cube.high, levels
        )

    def _refuse_huge_grid(self) -> None:
        resolution = default(self._resolution, max(self.grid.resolution, 2))
        if (n_arms := self._grid_of(resolution).n_arms) > MAX_ARMS:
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
                return Rescaled(self._adversarial_routine(n_arms, rounds), low, high)

    def _adversarial_routine(self, n_arms: int, rounds: int) -> Routine:
        match self.routine:
            case "exp3":
                return Exp3.against_best_arm(n_arms, rounds, self._new_stream())
            case "exp3s":
                hardness = self.problem.hardness
                return Exp3.against_switches(n_arms, rounds, hardness, self._new_stream())
            case _:
                return TsallisINF.start(n_arms, self._new_stream())
