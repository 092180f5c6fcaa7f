"""SparseZoom: find the coordinates that matter, then search only those."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.ascent import Climb
from hdbandit_agents.models.noise import NoiseMeter, RewardUnits
from hdbandit_agents.models.surrogate import Data
from hdbandit_agents.phases import Agent, Phase
from hdbandit_agents.presets import default
from hdbandit_agents.wild_values.outliers import OutlierFilter
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_agents.zoom.constants import sparse as tuned
from hdbandit_agents.zoom.constants.search import CAUTION
from hdbandit_agents.zoom.screening import Outcome, Screening, Trial
from hdbandit_agents.zoom.search import BatchUCB, Zoom
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats, Ints

_MOST_ENTRIES = 4_000_000  # in the points of a race


class OnCoordinates(NamedTuple):
    """A candidate sets the active coordinates, and the others keep the anchor's values."""

    anchor: Floats
    active: Ints
    values: Floats

    @kernel
    def place(self, arm: int, block: int, out: Floats) -> None:
        assign(out, self.anchor)
        for j, i in enumerate(self.active):
            out[i] = self.values[arm, j]


class SparseZoom(Agent):
    """Finds the active coordinates one by one (`Screening`), and searches them globally (`Zoom`).

    It starts from the default or the center. Until it has `k` coordinates, or for good if k is
    unknown, it keeps screening for more at its best point. That costs nothing when there are none,
    and finds weak ones late. Where too many matter for either step, it climbs as `SPSA` does.

    A coordinate is admitted only after a test on fresh rewards. The search is a heuristic, with no
    regret bound. `active` lists the coordinates found so far.
    """

    _points: Floats  # the search's data, in the unit cube of the active coordinates
    _searched: int  # and its rounds

    def __init__(self, problem: Problem, *, seed: int | None = None, k: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(Cube)
        self.k = checks.integer("k", default(k, default(problem.k, problem.d)), high=problem.d)
        self._reward_screen = RewardScreen.for_search(problem)
        self._noise, self._filter = NoiseMeter(problem.noise_std), OutlierFilter()
        self._anchor = problem.start
        self._found = np.zeros(0, np.int64)
        self._task: Screening | BatchUCB | Climb | None = None
        self._winner, self._to_beat = Trial(self._anchor, -math.inf, 1), math.inf
        self._screening_at = 0
        self._flat_screenings = self._diffuse_screenings = self._climbed = 0
        self._typical = self._range = 0.0  # of the rewards at random points
        self._forget_search()

    @property
    def active(self) -> Ints:
        return np.sort(self._found)

    def recommend(self) -> Floats:
        if isinstance(self._task, Climb):
            return self._task.position.copy()
        if isinstance(self._task, Screening) and not self._searched:
            return self._task.leader()
        to_beat = self._task.to_beat if isinstance(self._task, BatchUCB) else self._to_beat
        winner = self._winner  # The search knows nothing of what the screenings have played.
        if winner.mean - CAUTION * self._noise.std / math.sqrt(winner.count) > to_beat:
            return winner.point.copy()
        return self._leader()

    def _retreat(self, action: Floats) -> None:
        if isinstance(self._task, Climb):
            self._task.position[:] = action

    def next_phase(self) -> Phase:
        return self._filter.replay() or self._filter.around(self._plan())

    def _plan(self) -> Phase:
        task = self._task
        if isinstance(task, Screening):
            if probes := task.next_probes():
                return probes.phase
            self._finish_screening(task)
        elif isinstance(task, BatchUCB):
            self._finish_search(task)
        elif isinstance(task, Climb):
            self._anchor, self._climbed = task.position, int(task.played[0])
            self._forget_search()

        if self._diffuse_screenings >= tuned.DIFFUSE_SCREENINGS:
            self._diffuse_screenings -= 1  # One more such screening, and it climbs again.
            return self._climb(np.arange(self.problem.d), tuned.CLIMB_LENGTH * self.rounds)
        if len(self._found) < self.k and (
            self.rounds >= self._screening_at or not len(self._found)
        ):
            self._task = self._start_screening()
            return self._plan()
        if len(self._found) > tuned.MOST_SEARCHED:
            return self._climb(self._found, self.rounds)
        self._task = self._start_search()
        return Phase(self._task, max(tuned.FIRST_EPOCH, int(tuned.EPOCH_GROWTH * self._searched)))

    def _leader(self) -> Floats:
        best = self._anchor.copy()
        if isinstance(self._task, BatchUCB):
            self._task.placement.place(self._task.pool.leader, 0, best)
        return best

    def _start_screening(self) -> Screening:
        """Each screening that finds nothing is followed by one that looks wider and closer."""
        d = self.problem.d
        wanted = tuned.CANDIDATES + tuned.CANDIDATES_PER_FLAT_SCREENING * self._flat_screenings
        candidates = min(wanted, tuned.MOST_CANDIDATES, max(4, _MOST_ENTRIES // d))
        affordable = int(tuned.RACE_SHARE * self.rounds) // candidates
        repeats = max(1, min(2 ** min(self._flat_screenings, 40), affordable))
        unknown = np.setdiff1d(np.arange(d), self._found, assume_unique=True)
        return Screening(
            self.problem.action_set,
            self._anchor,
            unknown,
            candidates,
            repeats,
            tuned.PATIENCE_SHARE * self.rounds,
            self._noise,
            self.rng,
        )

    def _finish_screening(self, screening: Screening) -> None:
        if screening.outcome is Outcome.FLAT:
            self._flat_screenings += 1
            self._screening_at = int(tuned.SCREENING_SPACING * self.rounds)
            return
        self._winner = max(self._winner, screening.high, key=lambda trial: trial.mean)
        means = np.array([trial.mean for trial in screening.candidates])
        if not len(self._found):
            self._typical, self._range = means.mean(), 0.0
        self._range = max(
            self._range, float(np.ptp(means)), screening.high.mean - screening.low.mean
        )
        if screening.outcome is Outcome.DIFFUSE:
            self._diffuse_screenings += 1
            return
        self._diffuse_screenings = 0
        new = screening.suspects[0]
        self._found = np.append(self._found, new)
        if self._searched:  # The search's data hold for the anchor's value of the new coordinate.
            self._points = np.column_stack(
                [self._points, np.full(len(self._points), self._in_unit_cube()[-1])]
            )
            self._zoom = Zoom(self._in_unit_cube(), self.rng)
        else:
            self._anchor = screening.best
            self._forget_search()

    def _forget_search(self) -> None:
        self._points = np.zeros((0, len(self._found)))
        self._means = np.zeros(0)
        self._counts = np.zeros(0)
        self._zoom, self._searched = Zoom(self._in_unit_cube(), self.rng), 0

    def _start_search(self) -> BatchUCB:
        cube, k, noise_std = self.problem.action_set, len(self._found), self._noise.std
        # The scale grows with the best reward, so that a peak as high seems possible elsewhere.
        doubts = tuned.TOP_CAUTION * noise_std / np.sqrt(self._counts)
        height = np.max(self._means - doubts, initial=self._typical) - self._typical
        scale = max(self._range / tuned.UNITS_IN_RANGE, height / tuned.UNITS_TO_TOP)
        first_scale = self._range / tuned.FIRST_UNITS_IN_RANGE
        units = RewardUnits(self._typical, scale if self._searched else first_scale)
        variance = units.variance(noise_std)
        data = Data(self._points, units.of(self._means), variance / self._counts)
        if not self._searched:  # All that is known is that the anchor won a race.
            data = Data(self._zoom.focus[None], np.ones(1), np.ones(1))
        pool = self._zoom.pool(
            data,
            variance,
            self._searched + tuned.FIRST_EPOCH,
            lambda n: self.rng.random((n, k)),
            lambda u: np.clip(u, 0, 1),
        )
        low, high = cube.low[self._found], cube.high[self._found]
        placement = OnCoordinates(
            self._anchor, self._found, np.minimum(low + pool.points * (high - low), high)
        )
        lengths = self._noise.least_repeats, int(tuned.LONGEST_BLOCK_SHARE * self._searched)
        return BatchUCB.start(pool, placement, self.problem.d, units, tuned.BLOCKS, *lengths)

    def _finish_search(self, search: BatchUCB) -> None:
        self._noise.add(search)
        counts = np.bincount(search.arms, search.counts)
        played = np.flatnonzero(counts)
        shares = search.counts / np.maximum(counts[search.arms], 1)
        means = np.bincount(search.arms, shares * search.means)[played]
        self._points = np.vstack([self._points, search.pool.points[played]])
        self._means = np.append(self._means, means)
        self._counts = np.append(self._counts, counts[played])
        self._searched += int(search.counts.sum())
        self._anchor, self._to_beat = self._leader(), search.to_beat

    def _climb(self, coordinates: Ints, rounds: int) -> Phase:
        cube, scale = self.problem.action_set, tuned.CLIMB_SCALE * self._range
        climb = Climb.start(cube, self._anchor, self._noise.std, scale, self._new_stream())
        units = np.zeros(cube.d)
        units[coordinates] = climb.units[coordinates]
        self._task = climb._replace(
            units=units, free=len(coordinates), played=np.array([self._climbed])
        )
        return Phase(self._task, 2 * (rounds // 2 + 1))

    def _in_unit_cube(self) -> Floats:
        """The anchor's active coordinates."""
        cube = self.problem.action_set
        return ((self._anchor - cube.low) / (cube.high - cube.low))[self._found]
