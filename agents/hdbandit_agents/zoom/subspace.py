"""SubspaceZoom: learn the directions that matter while searching within them.

The agent plays in epochs, and fits a ridge function to all its data before each. An epoch is
`Probes` at random points while the fit has no direction, and `BatchUCB` within the subspace once it
has. The data have a row for each block of rounds in which one point was played. Points are kept
relative to the center of the action set, in units of its half-widths.
"""

import math

import numpy as np

from hdbandit_agents.continuum.probes import Probes, clear_winner_or_start
from hdbandit_agents.models.noise import NoiseMeter, RewardUnits, std_at_any_scale
from hdbandit_agents.models.surrogate import Data
from hdbandit_agents.phases import Agent, Phase
from hdbandit_agents.presets import default
from hdbandit_agents.wild_values.outliers import OutlierFilter
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_agents.zoom.changes import ChangeTest, Watched
from hdbandit_agents.zoom.chart import Chart, OrthogonalMoves
from hdbandit_agents.zoom.constants import subspace as tuned
from hdbandit_agents.zoom.constants.search import CAUTION
from hdbandit_agents.zoom.directions import RidgeFunctionFit, fit_ridge_function
from hdbandit_agents.zoom.search import BatchUCB, PoolPlanner
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.streams import unit_vectors
from hdbandit_gym.support.arrays import Floats, Ints

_MAX_DIMENSION = 1_000  # A new direction takes the eigenvectors of a d × d matrix.
_LEAST_COST = 1e-9  # A fit may find that the moves cost nothing, or even gain.


class SubspaceZoom(Agent):
    """Fits a ridge function g(Bx) to all its data, and searches globally within the rows of B.

    It has no separate phase of exploration. Its actions carry a random move at right angles to the
    subspace. Such moves are free once the subspace is right, and until then they show how to
    correct it. If they stay costly it shrinks them, and ends up as a local search. Between epochs
    it adds or drops directions, as held-out rewards call for it.

    Within the subspace it runs GP-UCB, on candidates that span the whole range and zoom in around
    the leader. A peak much narrower than a tenth of the range can be missed. Outside the subspace
    it stays around the default or the center.

    If points that it knows well keep paying far less than before, the reward has
    changed, and it begins again.

    It is a heuristic of this library, with no regret bound. It soon tries points all over the set,
    so where a bad point is costly, use `Auto`. It acts alike on the rewards r and 1000·r + 50.

    Parameters
    ----------
    problem : Problem
        What the agent may know. Its action set must be a `Ball` or a `Cube`, with d up to 1,000. An
        unknown noise level is measured, and the horizon is never used.
    seed : int, optional
        Fixes the draws.
    k : int, optional
        The most directions to look for. By default it is the problem's, or else d. It never finds
        more than 8.

    Attributes
    ----------
    k : int
        The most directions that it looks for.

    Examples
    --------
    The reward has a high peak, and a decoy of 0.6 on which gradient ascent would end.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import SubspaceZoom
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-LowRank-v0", d=6, reward="decoy", noise_std=0.01, horizon=2000)
    >>> agent = SubspaceZoom(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> agent.subspace.shape
    (2, 6)
    >>> print(f"{env.unwrapped.instance.mean_reward(agent.recommend()):.1f}")
    1.0
    """

    def __init__(self, problem: Problem, *, seed: int | None = None, k: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(Ball, Cube)
        actions = problem.action_set
        d = problem.d
        self.require(d <= _MAX_DIMENSION, f"d up to {_MAX_DIMENSION}, got {d}", "SPSA has no limit")
        k = checks.integer("k", default(k, default(problem.k, d)), high=d)
        self.k = min(k, tuned.MOST_DIRECTIONS)
        self._reward_screen = RewardScreen.for_search(problem)
        self._filter = OutlierFilter()
        self._noise = NoiseMeter(problem.noise_std)
        self._half_widths = (actions.high - actions.low) / 2
        self._begin_search()

    def _begin_search(self) -> None:
        """Forget all but the noise level."""
        problem = self.problem
        actions = problem.action_set
        d = problem.d
        self._first_round = self.rounds
        self._change_test = ChangeTest.fresh()

        # The rows of the finished epochs.
        self._points = np.zeros((0, d))
        self._means = np.zeros(0)
        self._counts = np.zeros(0, np.int64)

        self._chart = Chart(
            basis=np.zeros((0, d)),
            on_ball=isinstance(actions, Ball),
            home=self._to_points(problem.start),
        )
        self._misfit = 0.0  # The variance that the latest fit left beyond the noise.
        self._move_share = 1.0  # The size of the moves, as a share of their full size.
        self._planner = PoolPlanner(np.zeros(0), self.rng)
        self._epoch: Probes | BatchUCB | None = None

    @property
    def subspace(self) -> Floats | None:
        """The directions found, as orthonormal rows of length d, or None while there are none."""
        if not len(self._chart.basis):
            return None
        in_action_units = self._chart.basis / self._half_widths
        columns, _ = np.linalg.qr(in_action_units.T)
        return np.ascontiguousarray(columns.T)

    def recommend(self) -> Floats:
        """Return the search's leader, unless a point that was played is surely better.

        Before the search, it is the best point played, if that beats the start by more than luck
        would.
        """
        epoch = self._epoch
        best = self._leader()
        if isinstance(epoch, Probes):  # No direction shows yet.
            points, means, counts = self._rows_with(epoch)
            noise_std = self._noise.including(epoch).std
            best = clear_winner_or_start(best, points, means, counts, noise_std)
        elif isinstance(epoch, BatchUCB):  # An early fit may be far off.
            lower_bounds = self._means - CAUTION * self._noise.std / np.sqrt(self._counts)
            if lower_bounds.max() > epoch.reward_to_beat:
                best = self._points[lower_bounds.argmax()]
        return self._to_action(best)

    def next_phase(self) -> Phase:
        return self._filter.replay() or self._filter.around(self._plan())

    @property
    def _age(self) -> int:
        """The rounds since the search began."""
        return self.rounds - self._first_round

    def _plan(self) -> Phase:
        """Learn from the epoch that has ended, and start the next."""
        if self._change_test.has_changed():
            self._begin_search()
        finished = self._epoch
        if finished is not None:
            self._noise.add(finished)
            self._points, self._means, self._counts = self._rows_with(finished)
        n_blocks, repeats = self._size_epoch()

        if finished is not None and std_at_any_scale(self._means) > 0:
            units = self._reward_units()
            fit = self._refit(units)
            latest_costs = fit.move_costs[-len(finished.means) :]
            self._resize_moves(float(latest_costs.mean()))
            if len(fit.basis):
                self._epoch = self._search(fit, units, n_blocks=n_blocks, repeats=repeats)
                pool = self._epoch.pool
                gain = float(pool.mean[pool.leader])
                return Phase(Watched(self._epoch, gain, self._change_test), n_blocks * repeats)

        self._epoch = self._random_probes(n_blocks, repeats)
        return self._epoch.phase

    def _rows_with(self, epoch: Probes | BatchUCB) -> tuple[Floats, Floats, Ints]:
        """Return the points, their mean rewards and their counts, with those of this epoch."""
        if isinstance(epoch, BatchUCB):
            new_points = epoch.placement.played_points
        else:
            new_points = self._to_points(epoch.points)
        points = np.vstack([self._points, new_points])
        means = np.append(self._means, epoch.means)
        counts = np.append(self._counts, epoch.counts)
        return points, means, counts

    def _size_epoch(self) -> tuple[int, int]:
        """Return the number of blocks in the next epoch, and the rounds of each."""
        d = self.problem.d
        first_epoch = tuned.FIRST_EPOCH + tuned.FIRST_EPOCH_PER_DIMENSION * d
        rounds = max(first_epoch, int(tuned.EPOCH_GROWTH * self._age))
        # Repeats keep the rows few: their number grows only with the logarithm of the rounds.
        rows = tuned.ROWS_PER_EPOCH + tuned.ROWS_PER_EPOCH_PER_DIMENSION * d
        repeats = max(self._noise.least_repeats, rounds // rows)
        return rounds // repeats, repeats

    def _reward_units(self) -> RewardUnits:
        """Return standard units, in which the first rows, from mostly random points, average 0."""
        n_typical = tuned.TYPICAL_ROWS + tuned.TYPICAL_ROWS_PER_DIMENSION * self.problem.d
        typical_reward = self._means[:n_typical].mean()
        return RewardUnits(offset=typical_reward, scale=std_at_any_scale(self._means))

    def _refit(self, units: RewardUnits) -> RidgeFunctionFit:
        """Fit all the rows, and turn the chart to the subspace of that fit."""
        data = Data(
            points=self._points - self._chart.home,
            means=units.standardize(self._means),
            variances=units.noise_variance(self._noise.std) / self._counts,
        )
        fit = fit_ridge_function(
            data, self._chart.basis, misfit=self._misfit, most_directions=self.k
        )
        self._chart = self._chart._replace(basis=np.ascontiguousarray(fit.basis))
        self._misfit = fit.misfit
        return fit

    def _resize_moves(self, cost_per_round: float) -> None:
        """Hold the moves' cost under a falling allowance, in case no small subspace is right."""
        early = tuned.EARLY_ALLOWANCE / self._age
        late = tuned.LATE_ALLOWANCE / math.sqrt(self._age)
        allowance = self.problem.d * (early + late)
        wanted_factor = allowance / max(cost_per_round, _LEAST_COST)
        cost_factor = np.clip(wanted_factor, tuned.LEAST_COST_FACTOR, tuned.MOST_COST_FACTOR)
        # The cost goes as the square of the size.
        self._move_share = min(1.0, self._move_share * math.sqrt(cost_factor))

    def _random_probes(self, n_points: int, repeats: int) -> Probes:
        """Return an epoch of moves from the start in all directions, with the start as control."""
        d = self.problem.d
        home = self._chart.home
        if self._chart.on_ball:
            targets = unit_vectors(self.rng, n_points, d)
        else:
            targets = self.rng.uniform(-1, 1, (n_points, d))
        points = home + self._move_share * (targets - home)

        # A default that the user has stated is played first.
        first_control = tuned.CONTROL_EVERY - 1 if self.problem.default is None else 0
        points[first_control :: tuned.CONTROL_EVERY] = home
        actions = np.array([self._to_action(point) for point in points])
        return Probes.at(actions, repeats)

    def _search(
        self, fit: RidgeFunctionFit, units: RewardUnits, *, n_blocks: int, repeats: int
    ) -> BatchUCB:
        """Return an epoch of the search within the fit's subspace."""
        chart = self._chart
        k = len(chart.basis)
        if len(self._planner.focus) != k:  # The prior was tuned for another number of directions.
            self._planner = PoolPlanner(np.zeros(k), self.rng)
        self._planner.focus = chart.locate(self._leader())

        # The search compares rewards as they would be at the coming epoch's size of move.
        coming_cost = float(fit.move_costs[-n_blocks:].mean())
        data = Data(
            points=chart.locate(self._points),
            means=fit.data.means + fit.move_costs - coming_cost,
            variances=fit.data.variances + self._misfit,
        )
        # All rounds of a block share one move, so their mean does not average the misfit away.
        noise_variance = units.noise_variance(self._noise.std) + repeats * self._misfit
        pool = self._planner.next_pool(
            data,
            noise_variance=noise_variance,
            rounds=self._age,
            draw_anywhere=lambda count: chart.draw(self.rng, count),
            confine=chart.confine,
        )

        actions = self.problem.action_set
        anchors = chart.lift(pool.points)
        placement = OrthogonalMoves(
            anchors=anchors,
            move_lengths=self._move_share * chart.move_lengths(anchors),
            basis=chart.basis,
            center=actions.center,
            half_widths=self._half_widths,
            geometry=actions.geometry,
            stream=self._new_stream(),
            played_points=np.zeros((n_blocks, actions.d)),
        )
        return BatchUCB.start(
            pool,
            placement,
            d=actions.d,
            units=units,
            n_blocks=n_blocks,
            shortest_block=repeats,
            longest_block=repeats,
        )

    def _leader(self) -> Floats:
        """Return the point of the search's leader without its move, or else that of the start."""
        if not isinstance(self._epoch, BatchUCB):
            return self._chart.home
        leader: Floats = self._epoch.placement.anchors[self._epoch.pool.leader]
        return leader

    def _to_points(self, actions: Floats) -> Floats:
        return (actions - self.problem.action_set.center) / self._half_widths

    def _to_action(self, point: Floats) -> Floats:
        if np.array_equal(point, self._chart.home):  # The way there and back would round it.
            return self.problem.start
        actions = self.problem.action_set
        return actions.project(actions.center + self._half_widths * point)
