"""Policies for many users: pools that each act as one learner, and uniform exploration."""

import math
from typing import Any, NamedTuple

import numpy as np

from hdbandit_agents.base import TRY_AUTO
from hdbandit_agents.linear.base import LinearLearner
from hdbandit_agents.linear.clustering import grouping
from hdbandit_agents.linear.oracle.optimism import Optimism, Radius
from hdbandit_agents.models.ridge import Evidence
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet, Geometry
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel, row, stack
from hdbandit_gym.kernels.arithmetic import assign, squared_distance
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints


class Pools(NamedTuple):
    """Each user plays the action of its pool's OFUL learner, and keeps its own evidence too."""

    learners: Optimism  # a stack, one for each pool
    pool_of: Ints
    users: Evidence  # a stack
    proposals: Floats
    counts: Floats
    totals: Floats

    @classmethod
    def of(
        cls,
        actions: ActionSet,
        users: Evidence,
        pool_of: Ints,
        confidence: Radius,
        rng: np.random.Generator,
    ) -> "Pools":
        learners = [
            Optimism.on(actions, Evidence(gram, moment), confidence, rng)
            for gram, moment in zip(*grouping.pooled(users, pool_of), strict=True)
        ]
        count = len(learners)
        proposals = np.zeros((count, actions.d))
        return cls(stack(learners), pool_of.copy(), users, proposals, *np.zeros((2, count)))

    @long_kernel
    def act(self, out: Floats) -> None:
        for pool in range(len(self.proposals)):
            row(self.learners, pool).act(self.proposals[pool])
        for user in range(len(out)):
            assign(out[user], self.proposals[self.pool_of[user]])

    @long_kernel
    def update(self, action: Floats, rewards: Floats) -> bool:
        for user, pool in enumerate(self.pool_of):
            row(self.users, user).add(action[user], rewards[user], 1.0)
            if squared_distance(action[user], self.proposals[pool]) == 0:
                self.counts[pool] += 1  # The same action many times over is one update.
                self.totals[pool] += rewards[user]
            else:
                row(self.learners, pool).add(action[user], rewards[user], 1.0)
        for pool, count in enumerate(self.counts):
            if count:
                row(self.learners, pool).add(self.proposals[pool], self.totals[pool] / count, count)
                self.counts[pool] = self.totals[pool] = 0.0
        return False


class Exploring(NamedTuple):
    """Each user plays at random."""

    users: Evidence  # a stack
    geometry: Geometry
    stream: Stream

    @long_kernel
    def act(self, out: Floats) -> None:
        for user in range(len(out)):
            self.geometry.sample(self.stream, out[user])

    @long_kernel
    def update(self, action: Floats, rewards: Floats) -> bool:
        for user in range(len(action)):
            row(self.users, user).add(action[user], rewards[user], 1.0)
        return False


def table_size(problem: Problem) -> int:
    """The numbers that a learner for each user holds."""
    pieces = len(getattr(problem.action_set, "matrices", [None]))
    return (problem.n_users or 1) * problem.d**2 * (3 + 7 * pieces)


class PoolingAgent(LinearLearner):
    """An agent for many users, who play in pools. `labels` is its partition of them."""

    _reads_user_rewards = True
    _pools: Pools
    _formed: list[Any] | None = None

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        alternative = TRY_AUTO
        self.require(bool(problem.n_users), "n_users", alternative)
        n_users, d = problem.action_shape
        checks.size(f"n_users={n_users} with d={d}", table_size(problem), "lower either")
        self._users = Evidence(np.zeros((n_users, d, d)), np.zeros((n_users, d)))

    @property
    def theta_hat(self) -> Floats:
        """A row for each user: its pool's estimate."""
        pool_of = self._pools.pool_of
        return self._estimates_of(grouping.pooled(self._users, pool_of))[0][pool_of] / self.units

    def estimates(self) -> Floats:
        return self.theta_hat

    def _estimates_of(self, stacked: Evidence) -> tuple[Floats, Floats]:
        """Estimates and covariances, with each coordinate of the actions in its own unit."""
        return grouping.estimates_and_covariances(*self._unitless(stacked))

    def _unitless(self, stacked: Evidence) -> tuple[Evidence, Floats]:
        """The evidence and the regularizer, with each coordinate of the actions in its own unit."""
        units = self.units
        evidence = Evidence(stacked.gram / np.outer(units, units), stacked.moment / units)
        return evidence, self.confidence.regularization / units**2

    def _reward_size(self, estimates: Floats) -> float:
        """About what a user can earn, by these `_estimates_of`. The norm bound may be loose."""
        typical = math.hypot(*estimates.ravel()) / math.sqrt(len(estimates))
        return min(self.norm_bound * float(self.units.max()), 2 * typical)

    def _form_pools(self, pool_of: Ints, confidence: Any) -> None:
        """Let new learners take over the users' evidence, unless nothing would change."""
        wanted = [np.asarray(field).tolist() for field in (pool_of, *confidence)]
        if self._formed == wanted:
            return
        self._formed = wanted
        self._pools = Pools.of(self.problem.action_set, self._users, pool_of, confidence, self.rng)
