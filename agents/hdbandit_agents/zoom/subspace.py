"""SubspaceZoom: learn the directions that matter while searching within them."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.continuum.probes import Probes, standout
from hdbandit_agents.models.noise import NoiseMeter, RewardUnits, deviation
from hdbandit_agents.models.surrogate import Data
from hdbandit_agents.phases import Agent, Phase
from hdbandit_agents.presets import default
from hdbandit_agents.wild_values.outliers import OutlierFilter
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_agents.zoom.constants import subspace as tuned
from hdbandit_agents.zoom.constants.search import CAUTION
from hdbandit_agents.zoom.directions import Ridge, fit_ridge
from hdbandit_agents.zoom.search import BatchUCB, Zoom
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube, Geometry
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, dot, norm, scale
from hdbandit_gym.kernels.streams import Stream, unit_vectors
from hdbandit_gym.support.arrays import Floats, Ints

MAX_DIMENSION = 1_000
MOST_DIRECTIONS = tuned.MOST_DIRECTIONS


class Chart(NamedTuple):
    """Coordinates on a subspace of the unit ball or of [−1, 1]ᵈ, which span about 1."""

    basis: Floats
    on_ball: bool
    home: Floats  # The subspace passes through this point.

    @property
    def span(self) -> float:
        return 2.0 if self.on_ball else 2 * float(np.abs(self.basis).sum(axis=1).mean())

    def locate(self, points: Floats) -> Floats:
        return points @ self.basis.T / self.span

    def lift(self, coordinates: Floats) -> Floats:
        """Points of the set with these coordinates, or as near to them as the set allows."""
        points = self.span * coordinates @ self.basis
        aside = self.home - self.home @ self.basis.T @ self.basis
        if self.on_ball:
            lengths = np.linalg.norm(points, axis=1, keepdims=True)
            room = np.sqrt(np.maximum(1 - lengths**2, 0))
            share = np.minimum(room / (np.linalg.norm(aside) + 1e-12), 1)
            return np.array(points / np.maximum(lengths, 1) + share * aside)
        points += aside
        for _ in range(20):  # Alternate between the cube and the points with these coordinates.
            points += self.span * (coordinates - self.locate(np.clip(points, -1, 1))) @ self.basis
        return np.clip(points, -1, 1)

    def confine(self, coordinates: Floats) -> Floats:
        return self.locate(self.lift(coordinates))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        k = len(self.basis)
        if self.on_ball:
            return unit_vectors(rng, count, k) * rng.random((count, 1)) ** (1 / k) / 2
        return self.confine(rng.uniform(-0.5, 0.5, (count, k)))

    def room(self, points: Floats) -> Floats:
        """How far each point moves at right angles to the subspace.

        Points at the rim of a ball move too, and are projected back. Otherwise the search would
        follow a spurious direction to the rim, escape the moves, and never learn the true one.
        """
        k, d = self.basis.shape
        if self.on_ball and k < d:
            return np.array(np.sqrt(np.maximum(1 - np.sum(points**2, axis=1), tuned.MOVE**2)))
        return np.full(len(points), tuned.MOVE * math.sqrt(d - k))


class Dithered(NamedTuple):
    """A candidate within the subspace, plus a random move at right angles to it.

    If the subspace is right, the move is free. If it is not, the rewards show how to correct it.
    Every eighth block has no move, which shows what the moves cost.
    """

    anchors: Floats
    reaches: Floats
    basis: Floats
    center: Floats
    half_widths: Floats
    geometry: Geometry
    stream: Stream
    log: Floats  # each block's point

    @long_kernel
    def place(self, arm: int, block: int, out: Floats) -> None:
        point = self.log[block]
        for i in range(len(point)):
            point[i] = self.stream.sign() * (0.5 + self.stream.uniform())
        for j in range(len(self.basis)):
            add_scaled(point, -dot(self.basis[j], point), self.basis[j])
        is_control = block % tuned.CONTROL_EVERY == tuned.CONTROL_EVERY - 1
        scale(point, 0.0 if is_control else self.reaches[arm] / (norm(point) + 1e-9))
        for i in range(len(point)):
            point[i] = self.center[i] + self.half_widths[i] * (self.anchors[arm, i] + point[i])
        self.geometry.project(point, out)
        for i in range(len(point)):
            point[i] = (out[i] - self.center[i]) / self.half_widths[i]


class SubspaceZoom(Agent):
    """Fits a ridge function g(Bx) to all its data, and searches globally within B (`Zoom`).

    It has no separate phase of exploration. Its actions carry a random move out of the subspace,
    which costs regret only for as long as the subspace is wrong, and which shrinks if that lasts.
    Directions are added, up to `k` or 8, and dropped as held-out rewards call for it. Outside
    them, it stays around the default or the center.

    This is a heuristic, with no regret bound. `subspace` has orthonormal rows, and is None until
    the first direction is found.
    """

    def __init__(self, problem: Problem, *, seed: int | None = None, k: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(Ball, Cube)
        actions, d = problem.action_set, problem.d
        self.require(d <= MAX_DIMENSION, f"d up to {MAX_DIMENSION}, got {d}", "SPSA has no limit")
        self.k = min(
            checks.integer("k", default(k, default(problem.k, d)), high=d), MOST_DIRECTIONS
        )
        self._reward_screen = RewardScreen.for_search(problem)
        self._noise, self._filter = NoiseMeter(problem.noise_std), OutlierFilter()
        # Points are kept relative to the center, in units of these:
        self._half_widths = (actions.high - actions.low) / 2
        self._points, self._means = np.zeros((0, d)), np.zeros(0)
        self._counts = np.zeros(0, np.int64)
        self._chart = Chart(
            np.zeros((0, d)), isinstance(actions, Ball), self._relative(problem.start)
        )
        self._misfit, self._dither = 0.0, 1.0
        self._zoom = Zoom(np.zeros(0), self.rng)
        self._task: Probes | BatchUCB | None = None

    @property
    def subspace(self) -> Floats | None:
        if not len(self._chart.basis):
            return None
        return np.ascontiguousarray(np.linalg.qr((self._chart.basis / self._half_widths).T)[0].T)

    def recommend(self) -> Floats:
        best = self._leader()
        if isinstance(probes := self._task, Probes):  # No direction shows yet.
            noise_std = self._noise.including(probes).std
            best = standout(best, *self._rows_with(probes), noise_std)
        elif isinstance(search := self._task, BatchUCB):  # An early fit may be far off.
            floors = self._means - CAUTION * self._noise.std / np.sqrt(self._counts)
            best = self._points[floors.argmax()] if floors.max() > search.to_beat else best
        return self._absolute(best)

    def next_phase(self) -> Phase:
        return self._filter.replay() or self._filter.around(self._plan())

    def _plan(self) -> Phase:
        rounds = max(self._sized(tuned.FIRST_EPOCH), int(tuned.EPOCH_GROWTH * self.rounds))
        if self._task is not None:
            self._noise.add(self._task)
            self._points, self._means, self._counts = self._rows_with(self._task)
        # Repeats keep the rows few: their number grows only with the logarithm of the rounds.
        repeats = max(self._noise.least_repeats, rounds // self._sized(tuned.ROWS_PER_EPOCH))
        blocks = rounds // repeats
        if self._task is not None and deviation(self._means) > 0:
            typical = self._means[: self._sized(tuned.TYPICAL_ROWS)].mean()
            units = RewardUnits(typical, deviation(self._means))
            noise = units.variance(self._noise.std)
            data = Data(
                self._points - self._chart.home, units.of(self._means), noise / self._counts
            )
            ridge = fit_ridge(data, self._chart.basis, self._misfit, self.k)
            self._chart = self._chart._replace(basis=np.ascontiguousarray(ridge.basis))
            self._misfit = ridge.misfit
            self._adapt_dither(float(ridge.costs[-len(self._task.means) :].mean()))
            if len(ridge.basis):
                self._task = self._search(ridge, units, noise, blocks, repeats)
                return Phase(self._task, blocks * repeats)
        self._task = self._scatter(blocks, repeats)
        return self._task.phase

    def _leader(self) -> Floats:
        if not isinstance(self._task, BatchUCB):
            return self._chart.home
        leader: Floats = self._task.placement.anchors[self._task.pool.leader]
        return leader

    def _sized(self, size: tuple[int, int]) -> int:
        return size[0] + size[1] * self.problem.d

    def _relative(self, actions: Floats) -> Floats:
        return (actions - self.problem.action_set.center) / self._half_widths

    def _absolute(self, point: Floats) -> Floats:
        if np.array_equal(point, self._chart.home):  # The way there and back would round it.
            return self.problem.start
        actions = self.problem.action_set
        return actions.project(actions.center + self._half_widths * point)

    def _rows_with(self, task: Probes | BatchUCB) -> tuple[Floats, Floats, Ints]:
        """The points, their mean rewards and their counts, with those of this task."""
        points = task.placement.log if isinstance(task, BatchUCB) else self._relative(task.points)
        means, counts = np.append(self._means, task.means), np.append(self._counts, task.counts)
        return np.vstack([self._points, points]), means, counts

    def _adapt_dither(self, cost: float) -> None:
        """Hold the moves' cost under a falling allowance, in case no small subspace is right."""
        n = self.rounds
        allowance = self.problem.d * (
            tuned.EARLY_ALLOWANCE / n + tuned.LATE_ALLOWANCE / math.sqrt(n)
        )
        change = np.clip(allowance / max(cost, 1e-9), *tuned.COST_CHANGE)
        self._dither = min(1.0, self._dither * math.sqrt(change))  # The cost goes as the square.

    def _scatter(self, count: int, repeats: int) -> Probes:
        """Random points, until a first direction shows."""
        d, rng, home = self.problem.d, self.rng, self._chart.home
        points = (
            unit_vectors(rng, count, d) if self._chart.on_ball else rng.uniform(-1, 1, (count, d))
        )
        points = home + self._dither * (points - home)
        first_control = tuned.CONTROL_EVERY - 1 if self.problem.default is None else 0
        points[first_control :: tuned.CONTROL_EVERY] = home
        return Probes.at(np.array([self._absolute(point) for point in points]), repeats)

    def _search(
        self, ridge: Ridge, units: RewardUnits, noise: float, blocks: int, repeats: int
    ) -> BatchUCB:
        actions, chart = self.problem.action_set, self._chart
        if len(self._zoom.focus) != len(chart.basis):
            self._zoom = Zoom(np.zeros(len(chart.basis)), self.rng)
        self._zoom.focus = chart.locate(self._leader())
        # The search compares rewards as they would be at the coming phase's size of move.
        coming = float(ridge.costs[-blocks:].mean())
        means = ridge.data.means + ridge.costs - coming
        variances = ridge.data.variances + self._misfit
        pool = self._zoom.pool(
            Data(chart.locate(self._points), means, variances),
            noise + repeats * self._misfit,
            self.rounds,
            lambda count: chart.draw(self.rng, count),
            chart.confine,
        )
        anchors = chart.lift(pool.points)
        placement = Dithered(
            anchors,
            self._dither * chart.room(anchors),
            chart.basis,
            actions.center,
            self._half_widths,
            actions.geometry,
            self._new_stream(),
            np.zeros((blocks, actions.d)),
        )
        return BatchUCB.start(pool, placement, actions.d, units, blocks, repeats, repeats)
