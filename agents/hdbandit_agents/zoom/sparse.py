"""SparseZoom: find the coordinates that matter, then search only those.

The agent works on one task at a time: a `Screening` for one more coordinate, an epoch of `BatchUCB`
within the coordinates found, or a `Climb` where too many matter. Each starts from the anchor, which
is the best point that the earlier tasks have found.
"""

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
from hdbandit_agents.zoom.screening import ProbedPoint, Screening, ScreeningResult
from hdbandit_agents.zoom.search import BatchUCB, PoolPlanner
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats, Ints

_MOST_RACE_ENTRIES = 4_000_000  # The numbers in the points of a race, which bounds its memory.
_LEAST_CANDIDATES = 4  # A race has these, whatever memory they take.
_MOST_DOUBLINGS = 40  # Of a race's repeats. That is past any horizon.


class OnCoordinates(NamedTuple):
    """A `Placement` in which a candidate sets the active coordinates, and the anchor the others.

    Attributes
    ----------
    anchor : ndarray of shape (d,)
        The values of the other coordinates.
    active : ndarray of shape (k,)
        The coordinates that are searched.
    values : ndarray of shape (n_arms, k)
        Each candidate's values for them, in the action's units.
    """

    anchor: Floats
    active: Ints
    values: Floats

    @kernel
    def place(self, arm: int, block: int, out: Floats) -> None:
        assign(out, self.anchor)
        for column, coordinate in enumerate(self.active):
            out[coordinate] = self.values[arm, column]


class SparseZoom(Agent):
    """Finds the coordinates that matter one by one, and searches those globally.

    It races random settings of the unknown coordinates until two differ in reward, and halves the
    coordinates between them until one is left. That takes O(log d) probes, and needs no main
    effects. Within the coordinates found it runs GP-UCB, on candidates that span the whole range
    and zoom in around the leader. A peak much narrower than a tenth of the range can be missed.

    Until it has `k` coordinates, it keeps screening at its best point. That costs nothing when
    there are no more, and finds weak ones late. If more than 8 matter, or no single one carries the
    effect, it climbs as `SPSA` does. Coordinates outside `active` keep the values that won its
    race, and do not return to the default.

    It is a heuristic of this library, with no regret bound. The one guarantee is that a coordinate
    joins `active` only after a gap of 3.5 standard errors on fresh rewards, in at most 8 tests.
    Under Gaussian noise of the assumed level, an idle one passes with a probability under 0.002.

    It starts from the default or the center, but soon tries points all over the cube. Where a bad
    point is costly, use `Auto`. It acts alike on the rewards r and 1000·r + 50.

    Parameters
    ----------
    problem : Problem
        What the agent may know. Its action set must be a `Cube`. An unknown noise level is
        measured, and the horizon is never used.
    seed : int, optional
        Fixes the draws.
    k : int, optional
        The most coordinates to look for. By default it is the problem's, or else d.

    Attributes
    ----------
    k : int
        The most coordinates that it looks for.

    Examples
    --------
    It finds the two coordinates that matter among 1,000, within 300 rounds.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import SparseZoom
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-FewVars-v0", d=1000, k=2, noise_std=0.01, horizon=300)
    >>> agent = SparseZoom(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> agent.active.tolist(), env.unwrapped.instance.active.tolist()
    ([532, 759], [532, 759])
    """

    def __init__(self, problem: Problem, *, seed: int | None = None, k: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(Cube)
        k = default(k, default(problem.k, problem.d))
        self.k = checks.integer("k", k, high=problem.d)
        self._reward_screen = RewardScreen.for_search(problem)
        self._filter = OutlierFilter()
        self._noise = NoiseMeter(problem.noise_std)
        self._task: Screening | BatchUCB | Climb | None = None
        self._anchor = problem.start

        # What the screenings have shown.
        self._found = np.zeros(0, np.int64)  # The active coordinates, in the order of discovery.
        self._best_screened = ProbedPoint(self._anchor, mean=-math.inf, count=1)
        self._typical_reward = 0.0  # at random points
        self._reward_range = 0.0
        self._flat_screenings = 0
        self._diffuse_screenings = 0
        self._next_screening_round = 0

        self._rounds_climbed = 0
        self._reward_to_beat = math.inf  # That of the latest search.
        self._reset_search()

    @property
    def active(self) -> Ints:
        """The coordinates found so far, in increasing order."""
        return np.sort(self._found)

    def recommend(self) -> Floats:
        """Return the search's leader, unless a point that was played is surely better.

        Before the search, it is the best point played, if that beats the start by more than luck
        would. During a climb, it is the climb's position.
        """
        task = self._task
        if isinstance(task, Climb):
            return task.position.copy()
        if isinstance(task, Screening) and not self._rounds_searched:
            return task.leader()

        # The search knows nothing of what the screenings have played.
        to_beat = task.reward_to_beat if isinstance(task, BatchUCB) else self._reward_to_beat
        screened = self._best_screened
        lower_bound = screened.mean - CAUTION * self._noise.std / math.sqrt(screened.count)
        if lower_bound > to_beat:
            return screened.point.copy()
        return self._leader()

    def next_phase(self) -> Phase:
        return self._filter.replay() or self._filter.around(self._plan())

    def _retreat(self, action: Floats) -> None:
        if isinstance(self._task, Climb):
            self._task.position[:] = action

    def _plan(self) -> Phase:
        """Go on with a screening, or else learn from the task that has ended and start the next."""
        task = self._task
        if isinstance(task, Screening):
            probes = task.next_probes()
            if probes is not None:
                return probes.phase
            self._finish_screening(task)
        elif isinstance(task, BatchUCB):
            self._finish_search(task)
        elif isinstance(task, Climb):
            self._finish_climb(task)
        return self._start_next_task()

    def _start_next_task(self) -> Phase:
        if self._diffuse_screenings >= tuned.DIFFUSE_SCREENINGS:
            self._diffuse_screenings -= 1  # One more such screening, and it climbs again.
            every_coordinate = np.arange(self.problem.d)
            return self._start_climb(every_coordinate, rounds=tuned.CLIMB_LENGTH * self.rounds)

        n_found = len(self._found)
        is_screening_due = n_found == 0 or self.rounds >= self._next_screening_round
        if n_found < self.k and is_screening_due:
            return self._start_screening()
        if n_found > tuned.MOST_SEARCHED:
            return self._start_climb(self._found, rounds=self.rounds)
        return self._start_search()

    def _leader(self) -> Floats:
        """Return the action of the search's leader, or the anchor if no search is in play."""
        action = self._anchor.copy()
        if isinstance(self._task, BatchUCB):
            any_block = 0
            self._task.placement.place(self._task.pool.leader, any_block, action)
        return action

    # Screening.

    def _start_screening(self) -> Phase:
        """Start a screening. After each flat one, it has more candidates and more repeats."""
        d = self.problem.d
        wanted = tuned.RACE_CANDIDATES + tuned.CANDIDATES_PER_FLAT_SCREENING * self._flat_screenings
        fit_in_memory = max(_LEAST_CANDIDATES, _MOST_RACE_ENTRIES // d)
        n_candidates = min(wanted, tuned.MOST_CANDIDATES, fit_in_memory)

        wanted_repeats = 2 ** min(self._flat_screenings, _MOST_DOUBLINGS)
        affordable_repeats = int(tuned.RACE_SHARE * self.rounds) // n_candidates
        self._task = Screening(
            self.problem.action_set,
            anchor=self._anchor,
            unknown=np.setdiff1d(np.arange(d), self._found, assume_unique=True),
            n_candidates=n_candidates,
            repeats=max(1, min(wanted_repeats, affordable_repeats)),
            patience=tuned.PATIENCE_SHARE * self.rounds,
            noise=self._noise,
            rng=self.rng,
        )
        return self._plan()  # It takes the screening's first probes.

    def _finish_screening(self, screening: Screening) -> None:
        if screening.result is ScreeningResult.FLAT:
            self._flat_screenings += 1
            self._next_screening_round = int(tuned.SCREENING_SPACING * self.rounds)
            return
        self._note_rewards(screening)
        if screening.result is ScreeningResult.DIFFUSE:
            self._diffuse_screenings += 1
            return

        self._diffuse_screenings = 0
        self._found = np.append(self._found, screening.suspects[0])
        if self._rounds_searched:
            self._widen_search()
        else:
            self._anchor = screening.race_winner
            self._reset_search()

    def _note_rewards(self, screening: Screening) -> None:
        """Keep a screening's best point, and what it shows of the size of the rewards."""
        if screening.high.mean > self._best_screened.mean:
            self._best_screened = screening.high
        race_means = np.array([candidate.mean for candidate in screening.candidates])
        if not len(self._found):  # Only then is a race random in every coordinate.
            self._typical_reward = race_means.mean()
            self._reward_range = 0.0
        last_gap = screening.high.mean - screening.low.mean
        self._reward_range = max(self._reward_range, float(np.ptp(race_means)), last_gap)

    # Searching. Its points lie in the unit cube of the coordinates found.

    def _reset_search(self) -> None:
        """Drop the search's data: its points, their mean rewards and their numbers of plays."""
        self._points: Floats = np.zeros((0, len(self._found)))
        self._means = np.zeros(0)
        self._counts = np.zeros(0)
        self._rounds_searched = 0
        self._planner = PoolPlanner(self._anchor_in_unit_cube(), self.rng)

    def _widen_search(self) -> None:
        """Give the search the newest coordinate. Its data were played at the anchor's value."""
        anchor = self._anchor_in_unit_cube()
        new_column = np.full(len(self._points), anchor[-1])
        self._points = np.column_stack([self._points, new_column])
        self._planner = PoolPlanner(anchor, self.rng)

    def _start_search(self) -> Phase:
        units = self._reward_units()
        noise_variance = units.noise_variance(self._noise.std)
        if self._rounds_searched:
            data = Data(self._points, units.standardize(self._means), noise_variance / self._counts)
        else:  # All that is known is that the anchor won a race.
            data = Data(self._planner.focus[None], means=np.ones(1), variances=np.ones(1))
        pool = self._planner.next_pool(
            data,
            noise_variance=noise_variance,
            rounds=self._rounds_searched + tuned.FIRST_EPOCH,
            draw_anywhere=lambda count: self.rng.random((count, len(self._found))),
            confine=lambda points: np.clip(points, 0, 1),
        )

        low = self.problem.action_set.low[self._found]
        high = self.problem.action_set.high[self._found]
        values = np.minimum(low + pool.points * (high - low), high)  # It may round up.
        self._task = BatchUCB.start(
            pool,
            OnCoordinates(anchor=self._anchor, active=self._found, values=values),
            d=self.problem.d,
            units=units,
            n_blocks=tuned.BLOCKS,
            shortest_block=self._noise.least_repeats,
            longest_block=int(tuned.LONGEST_BLOCK_SHARE * self._rounds_searched),
        )
        rounds = max(tuned.FIRST_EPOCH, int(tuned.EPOCH_GROWTH * self._rounds_searched))
        return Phase(self._task, rounds)

    def _reward_units(self) -> RewardUnits:
        """Return the standard units for the next epoch of the search."""
        typical = self._typical_reward
        if not self._rounds_searched:
            return RewardUnits(typical, scale=self._reward_range / tuned.FIRST_UNITS_IN_RANGE)
        # The scale grows with the best reward, so that a peak as high seems possible elsewhere.
        lower_bounds = self._means - tuned.TOP_CAUTION * self._noise.std / np.sqrt(self._counts)
        height = np.max(lower_bounds, initial=typical) - typical
        scale = max(self._reward_range / tuned.UNITS_IN_RANGE, height / tuned.UNITS_TO_TOP)
        return RewardUnits(typical, scale)

    def _finish_search(self, search: BatchUCB) -> None:
        """Add a row to the data for each candidate that was played, and anchor at the leader."""
        self._noise.add(search)
        arm_counts = np.bincount(search.arms, weights=search.counts)
        block_shares = search.counts / np.maximum(arm_counts[search.arms], 1)
        arm_means = np.bincount(search.arms, weights=block_shares * search.means)
        played = np.flatnonzero(arm_counts)

        self._points = np.vstack([self._points, search.pool.points[played]])
        self._means = np.append(self._means, arm_means[played])
        self._counts = np.append(self._counts, arm_counts[played])
        self._rounds_searched += int(search.counts.sum())
        self._anchor = self._leader()
        self._reward_to_beat = search.reward_to_beat

    def _anchor_in_unit_cube(self) -> Floats:
        """Return the anchor in the search's coordinates."""
        cube = self.problem.action_set
        shares = (self._anchor - cube.low) / (cube.high - cube.low)
        return shares[self._found]

    # Climbing.

    def _start_climb(self, coordinates: Ints, *, rounds: int) -> Phase:
        climb = Climb.start(
            self.problem.action_set,
            position=self._anchor,
            noise_std=self._noise.std,
            reward_scale=tuned.CLIMB_SCALE * self._reward_range,
            stream=self._new_stream(),
        )
        climb.played[0] = self._rounds_climbed  # Its steps go on shrinking from the last climb's.
        self._task = climb.restricted_to(coordinates)
        pairs = rounds // 2 + 1
        return Phase(self._task, 2 * pairs)

    def _finish_climb(self, climb: Climb) -> None:
        self._anchor = climb.position
        self._rounds_climbed = int(climb.played[0])
        self._reset_search()  # Its data hold only for the old anchor.
