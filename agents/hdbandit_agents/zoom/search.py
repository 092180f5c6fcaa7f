"""Global search in a few coordinates: GP-UCB on a pool of candidates that zooms in by epochs."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.spatial.distance import cdist

from hdbandit_agents.models.noise import RewardUnits, record
from hdbandit_agents.models.surrogate import Data, Matern, Surrogate, condense
from hdbandit_agents.phases import FOREVER
from hdbandit_agents.zoom.constants import search as tuned
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_outer, add_scaled, assign
from hdbandit_gym.kernels.streams import unit_vectors
from hdbandit_gym.support.arrays import Floats, Ints


class Placement(Protocol):
    def place(self, arm: int, block: int, out: Floats) -> None:
        """Write the action that stands for a candidate."""


class Pool(NamedTuple):
    """Candidates, with the joint posterior of their rewards in standard units."""

    points: Floats
    mean: Floats
    covariance: Floats
    noise_variance: float
    rounds: int

    @property
    def leader(self) -> int:
        """The candidate whose reward is most surely high."""
        return int(np.argmax(self.mean - np.sqrt(np.abs(self.covariance.diagonal()))))


@kernel
def _upper_bound(mean: float, variance: float, noise_variance: float, rounds: int) -> float:
    """Most optimistic where least is known, as in MOSS: such points are cheap to rule out."""
    ignorance = math.log1p(rounds * abs(variance) / max(noise_variance, tuned.LEAST_NOISE_VARIANCE))
    optimism = max(tuned.LEAST_OPTIMISM, tuned.OPTIMISM * ignorance - 1)
    return mean + math.sqrt(abs(variance)) * optimism


@kernel
def _upper_bounds(
    out: Floats, mean: Floats, variance: Floats, noise_variance: float, rounds: int
) -> None:
    for i in range(len(out)):
        out[i] = _upper_bound(mean[i], variance[i], noise_variance, rounds)


class BatchUCB(NamedTuple):
    """Plays the highest upper bound for a block of rounds, then conditions the pool on the result.

    A block is long enough to teach something, and so is short where little is known.
    """

    pool: Pool
    placement: Any  # a Placement
    units: RewardUnits
    shortest: int
    longest: int
    arms: Ints  # for each block
    counts: Ints
    means: Floats
    scatter: Floats
    cursor: Ints  # the block, and its length
    action: Floats
    column: Floats

    @classmethod
    def start(
        cls,
        pool: Pool,
        placement: Placement,
        d: int,
        units: RewardUnits,
        blocks: int,
        shortest: int,
        longest: int,
    ) -> "BatchUCB":
        log = np.zeros(blocks, np.int64), np.zeros(blocks, np.int64), np.zeros(blocks), np.zeros(1)
        scratch = np.zeros(2, np.int64), np.empty(d), np.empty(len(pool.mean))
        return cls(pool, placement, units, shortest, max(shortest, longest), *log, *scratch)

    @property
    def to_beat(self) -> float:
        """What a point must have earned to be recommended over the pool's leader."""
        pool, leader = self.pool, self.pool.leader
        doubt = math.sqrt(abs(pool.covariance[leader, leader]))
        floor = pool.mean[leader] - tuned.CAUTION * doubt
        return float(self.units.offset) + float(self.units.scale) * float(floor + tuned.MARGIN)

    @kernel
    def act(self, out: Floats) -> None:
        block = self.cursor[0]
        if self.counts[block] == 0:
            self.arms[block], self.cursor[1] = self._choose(block == len(self.arms) - 1)
            self.placement.place(self.arms[block], block, self.action)
        assign(out, self.action)

    @long_kernel
    def _choose(self, last: bool) -> tuple[int, int]:
        """An arm, and the length of its block. The last block exploits until the phase ends."""
        pool, greedy, best, best_bound = self.pool, 0, 0, -math.inf
        for arm, mean in enumerate(pool.mean):
            bound = _upper_bound(mean, pool.covariance[arm, arm], pool.noise_variance, pool.rounds)
            if bound > best_bound:
                best, best_bound = arm, bound
            if mean > pool.mean[greedy]:
                greedy = arm
        if last or best == greedy:
            return greedy, FOREVER if last else self.longest
        plays_worth = pool.noise_variance / (abs(pool.covariance[best, best]) + 1e-300)
        return best, int(min(max(tuned.BLOCK_WORTH * plays_worth, self.shortest), self.longest))

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        block = self.cursor[0]
        record(self.means, self.scatter, block, self.counts[block], reward)
        self.counts[block] += 1
        if self.counts[block] == self.cursor[1]:
            value = self.units.of_one(self.means[block])
            self._condition(self.arms[block], value, self.pool.noise_variance / self.counts[block])
            self.cursor[0] += 1
        return False

    @long_kernel
    def _condition(self, arm: int, value: float, variance: float) -> None:
        assign(self.column, self.pool.covariance[arm])
        precision = 1 / (abs(self.column[arm]) + variance)
        add_scaled(self.pool.mean, precision * (value - self.pool.mean[arm]), self.column)
        add_outer(self.pool.covariance, -precision, self.column, self.column)


class Zoom:
    """Plans the pools. Points have coordinates of a range of about 1, and rewards standard units.

    Half the candidates are spread over the whole domain, so that the search stays global. The rest
    surround the leader at every scale down to the finest that the rounds so far can resolve.
    """

    def __init__(self, focus: Floats, rng: np.random.Generator) -> None:
        self.focus, self.rng = focus, rng
        length = tuned.LENGTH * len(focus) ** tuned.LENGTH_GROWTH
        self.typical = Matern(tuned.AMPLITUDE, length, tuned.ROUGHNESS)
        self.covariance = self.typical

    def pool(
        self,
        data: Data,
        noise_variance: float,
        rounds: int,
        anywhere: Callable[[int], Floats],
        confine: Callable[[Floats], Floats],
    ) -> Pool:
        """`anywhere(n)` draws n points of the domain, and `confine` moves points into it."""
        data, blur = condense(data, self.focus, tuned.DATA_POINTS)
        surrogate = Surrogate(data, blur, self.covariance).refined(self.typical)
        self.covariance = surrogate.covariance
        self.focus = data.points[np.argmax(surrogate.predict(data.points)[0])]

        finest = min(tuned.FINEST_RADIUS, math.sqrt(data.variances.min()) / 2)
        count, k = tuned.CANDIDATES // 2, len(self.focus)
        radii = np.geomspace(finest, tuned.WIDEST_RADIUS, count)[:, None]
        nearby = self.focus + radii * unit_vectors(self.rng, count, k)
        points = np.vstack([confine(np.vstack([data.points, nearby])), anywhere(count)])

        mean, explained = surrogate.predict(points)
        variance = self.covariance.variance - np.sum(explained**2, axis=0)
        bounds = np.empty(len(mean))
        _upper_bounds(bounds, mean, variance, noise_variance, rounds)
        bounds[np.argsort(np.sqrt(np.abs(variance)) - mean)[: tuned.SAFEST_KEPT]] = np.inf
        kept = np.argsort(-bounds, kind="stable")[: tuned.POOL]
        points, explained = points[kept], explained[:, kept]
        covariance = self.covariance.at(cdist(points, points)) - explained.T @ explained
        return Pool(points, mean[kept], covariance, noise_variance, rounds)
