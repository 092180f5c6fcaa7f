"""Global search in a few coordinates: GP-UCB on a pool of candidates that zooms in by epochs.

Before each epoch, a `PoolPlanner` fits a Gaussian process to all the data and draws a `Pool`.
`BatchUCB` then plays the epoch within that pool. The search has coordinates of its own, with a
range of about 1, and a `Placement` turns them into actions. Rewards are in standard units.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.spatial.distance import cdist

from hdbandit_agents.models.noise import RewardUnits, record_reward
from hdbandit_agents.models.surrogate import Data, Matern, Surrogate, condense
from hdbandit_agents.phases import FOREVER
from hdbandit_agents.zoom.constants import search as tuned
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_outer, add_scaled, assign
from hdbandit_gym.kernels.streams import unit_vectors
from hdbandit_gym.support.arrays import Floats, Ints

_TINY = 1e-300  # It keeps a divisor from being zero.

# The slots of `BatchUCB.cursor`.
_BLOCK, _BLOCK_LENGTH = range(2)


class Placement(Protocol):
    """Turns the candidates of a pool into actions: a NamedTuple of arrays, with one kernel."""

    def place(self, arm: int, block: int, out: Floats) -> None:
        """Write the action that stands for a candidate during one block of rounds.

        Parameters
        ----------
        arm : int
            The number of the candidate in its pool.
        block : int
            The number of the block in its epoch.
        out : ndarray of shape (d,)
            Gets the action.
        """


class Pool(NamedTuple):
    """Candidates, with the joint posterior of their rewards in standard units.

    Attributes
    ----------
    points : ndarray of shape (n_arms, k)
        The candidates, in the search's coordinates.
    mean : ndarray of shape (n_arms,)
        The posterior means.
    covariance : ndarray of shape (n_arms, n_arms)
        The posterior covariance. Rounding can take a variance just below zero, so readers take its
        absolute value.
    noise_variance : float
        The variance of one reward.
    rounds : int
        About how long the search has run. The upper bounds widen with it.
    """

    points: Floats
    mean: Floats
    covariance: Floats
    noise_variance: float
    rounds: int

    @property
    def leader(self) -> int:
        """The candidate whose reward is most surely high."""
        stds = np.sqrt(np.abs(self.covariance.diagonal()))
        return int(np.argmax(self.mean - stds))


@kernel
def _upper_bound(mean: float, variance: float, noise_variance: float, rounds: int) -> float:
    """Be most optimistic where least is known, as MOSS is: such points are cheap to rule out."""
    # About the logarithm of the rounds over the plays that the point's posterior is worth.
    ignorance = math.log1p(rounds * abs(variance) / max(noise_variance, tuned.LEAST_NOISE_VARIANCE))
    optimism = max(tuned.LEAST_OPTIMISM, tuned.OPTIMISM * ignorance - 1)
    return mean + math.sqrt(abs(variance)) * optimism


@kernel
def _upper_bounds(
    out: Floats, means: Floats, variances: Floats, noise_variance: float, rounds: int
) -> None:
    """Write each candidate's upper bound to `out`."""
    for i in range(len(out)):
        out[i] = _upper_bound(means[i], variances[i], noise_variance, rounds)


class BatchUCB(NamedTuple):
    """A policy that plays the highest upper bound for a block of rounds, and then learns from it.

    A block is long enough to teach something, and so is short where little is known. The last
    block plays the highest mean until the phase ends.

    Attributes
    ----------
    pool : Pool
        The candidates. Their posterior is updated in place after each block.
    placement : Placement
        It turns a candidate into an action.
    units : RewardUnits
        The pool's standard units.
    shortest_block, longest_block : int
        The limits on the rounds of a block.
    arms : ndarray of shape (n_blocks,)
        The candidate of each block.
    counts : ndarray of shape (n_blocks,)
        The rounds that each block has had.
    means : ndarray of shape (n_blocks,)
        The mean reward of each block, in the rewards' own units.
    scatter : ndarray of shape (1,)
        The root of the summed squared deviations of all rewards from their blocks' means.
    cursor : ndarray of shape (2,)
        The number of the present block, and its planned length.
    action : ndarray of shape (d,)
        The action of the present block.
    column : ndarray of shape (n_arms,)
        Scratch space for a column of the covariance.
    """

    pool: Pool
    placement: Any  # Each agent reads the fields of its own kind.
    units: RewardUnits
    shortest_block: int
    longest_block: int
    arms: Ints
    counts: Ints
    means: Floats
    scatter: Floats
    cursor: Ints
    action: Floats
    column: Floats

    @classmethod
    def start(
        cls,
        pool: Pool,
        placement: Placement,
        *,
        d: int,
        units: RewardUnits,
        n_blocks: int,
        shortest_block: int,
        longest_block: int,
    ) -> "BatchUCB":
        """Return the policy of an epoch, before its first round.

        Parameters
        ----------
        pool : Pool
            The candidates.
        placement : Placement
            It turns them into actions.
        d : int
            The number of coordinates of an action.
        units : RewardUnits
            The pool's standard units.
        n_blocks : int
            The most blocks that the epoch may have.
        shortest_block, longest_block : int
            The limits on the rounds of a block. If they cross, the shortest holds.
        """
        return cls(
            pool=pool,
            placement=placement,
            units=units,
            shortest_block=shortest_block,
            longest_block=max(shortest_block, longest_block),
            arms=np.zeros(n_blocks, np.int64),
            counts=np.zeros(n_blocks, np.int64),
            means=np.zeros(n_blocks),
            scatter=np.zeros(1),
            cursor=np.zeros(2, np.int64),
            action=np.empty(d),
            column=np.empty(len(pool.mean)),
        )

    @property
    def reward_to_beat(self) -> float:
        """What a point must surely earn to be recommended over the leader, in rewards' units."""
        leader = self.pool.leader
        std = math.sqrt(abs(self.pool.covariance[leader, leader]))
        lower_bound = self.pool.mean[leader] - tuned.CAUTION * std
        standard = float(lower_bound + tuned.MARGIN)
        return float(self.units.offset) + float(self.units.scale) * standard

    @kernel
    def block(self) -> int:
        """Return the number of the present block."""
        return int(self.cursor[_BLOCK])

    @kernel
    def act(self, out: Floats) -> None:
        block = self.block()
        if self.counts[block] == 0:
            is_last = block == len(self.arms) - 1
            arm, length = self._plan_block(is_last)
            self.arms[block] = arm
            self.cursor[_BLOCK_LENGTH] = length
            self.placement.place(arm, block, self.action)
        assign(out, self.action)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        block = self.block()
        record_reward(self.means, self.scatter, block, self.counts[block], reward)
        self.counts[block] += 1
        if self.counts[block] == self.cursor[_BLOCK_LENGTH]:
            mean = self.units.standardize_one(self.means[block])
            variance = self.pool.noise_variance / self.counts[block]
            self._condition(self.arms[block], mean, variance)
            self.cursor[_BLOCK] += 1
        return False

    @long_kernel
    def _plan_block(self, is_last: bool) -> tuple[int, int]:
        """Return the arm of the next block, and its length."""
        pool = self.pool
        greedy_arm = 0
        optimistic_arm = 0
        highest_bound = -math.inf
        for arm, mean in enumerate(pool.mean):
            bound = _upper_bound(mean, pool.covariance[arm, arm], pool.noise_variance, pool.rounds)
            if bound > highest_bound:
                optimistic_arm = arm
                highest_bound = bound
            if mean > pool.mean[greedy_arm]:
                greedy_arm = arm

        if is_last:
            return greedy_arm, FOREVER
        if optimistic_arm == greedy_arm:
            return greedy_arm, self.longest_block
        variance = abs(pool.covariance[optimistic_arm, optimistic_arm])
        plays_worth = pool.noise_variance / (variance + _TINY)  # So many would tell as much.
        length = min(max(tuned.BLOCK_WORTH * plays_worth, self.shortest_block), self.longest_block)
        return optimistic_arm, int(length)

    @long_kernel
    def _condition(self, arm: int, mean: float, variance: float) -> None:
        """Update the pool's posterior in place, for a block's mean reward and its variance."""
        assign(self.column, self.pool.covariance[arm])
        precision = 1 / (abs(self.column[arm]) + variance)
        add_scaled(self.pool.mean, precision * (mean - self.pool.mean[arm]), self.column)
        add_outer(self.pool.covariance, -precision, self.column, self.column)


class PoolPlanner:
    """Draws the pool of each epoch, and carries the Gaussian process's prior from one to the next.

    Half the new candidates are spread over the whole domain, so that the search stays global. The
    rest surround the best point at every scale, down to the finest that the data can resolve.

    Parameters
    ----------
    focus : ndarray of shape (k,)
        The best point so far, in the search's coordinates.
    rng : numpy.random.Generator
        The source of randomness.

    Attributes
    ----------
    focus : ndarray of shape (k,)
        The data keep most detail around it. Each pool moves it to the best point of the data.
    """

    def __init__(self, focus: Floats, rng: np.random.Generator) -> None:
        self.focus = focus
        self._rng = rng
        self._typical_covariance = Matern(
            amplitude=tuned.AMPLITUDE,
            length=tuned.LENGTH * len(focus) ** tuned.LENGTH_GROWTH,
            roughness=tuned.ROUGHNESS,
        )
        self._covariance = self._typical_covariance

    def next_pool(
        self,
        data: Data,
        *,
        noise_variance: float,
        rounds: int,
        draw_anywhere: Callable[[int], Floats],
        confine: Callable[[Floats], Floats],
    ) -> Pool:
        """Fit the data, draw candidates, and keep those with the highest upper bounds.

        Parameters
        ----------
        data : Data
            All rewards so far, in standard units. They are merged, so that the fit stays cheap.
        noise_variance : float
            The variance of one reward, in standard units.
        rounds : int
            About how long the search has run.
        draw_anywhere : callable
            Given a number, it draws that many points of the domain, as rows.
        confine : callable
            Given points as rows, it moves them into the domain.
        """
        surrogate = self._fit(data)
        n_each = tuned.DRAWN_CANDIDATES // 2
        nearby = self._draw_near_focus(surrogate.data, n_each)
        known_and_nearby = confine(np.vstack([surrogate.data.points, nearby]))
        points = np.vstack([known_and_nearby, draw_anywhere(n_each)])

        means, explained = surrogate.predict(points)
        variances = self._covariance.variance - np.sum(explained**2, axis=0)
        kept = _most_promising(means, variances, noise_variance, rounds)
        points = points[kept]
        explained = explained[:, kept]
        return Pool(
            points=points,
            mean=means[kept],
            covariance=self._covariance.at(cdist(points, points)) - explained.T @ explained,
            noise_variance=noise_variance,
            rounds=rounds,
        )

    def _fit(self, data: Data) -> Surrogate:
        """Return the posterior of the merged data, and update the prior and the focus by it."""
        merged, blur = condense(data, self.focus, tuned.MOST_DATA_POINTS)
        surrogate = Surrogate(merged, blur, self._covariance).refined(self._typical_covariance)
        self._covariance = surrogate.covariance
        fitted_means, _ = surrogate.predict(merged.points)
        self.focus = merged.points[np.argmax(fitted_means)]
        return surrogate

    def _draw_near_focus(self, data: Data, count: int) -> Floats:
        """Draw points in random directions, at radii that are evenly spaced on a log scale."""
        least_standard_error = math.sqrt(data.variances.min())
        finest = min(tuned.FINEST_RADIUS, least_standard_error / 2)
        radii = np.geomspace(finest, tuned.WIDEST_RADIUS, count)[:, None]
        nearby: Floats = self.focus + radii * unit_vectors(self._rng, count, len(self.focus))
        return nearby


def _most_promising(means: Floats, variances: Floats, noise_variance: float, rounds: int) -> Ints:
    """Return the candidates of a pool: the safest few, and then those of highest upper bound."""
    upper_bounds = np.empty(len(means))
    _upper_bounds(upper_bounds, means, variances, noise_variance, rounds)
    lower_bounds = means - np.sqrt(np.abs(variances))
    safest = np.argsort(-lower_bounds)[: tuned.SAFEST_KEPT]
    upper_bounds[safest] = np.inf
    return np.argsort(-upper_bounds, kind="stable")[: tuned.POOL_SIZE]
