"""Pools of users that each act as one OFUL learner, and the base of the agents that form them."""

import math
from typing import Any, NamedTuple

import numpy as np

from hdbandit_agents.base import TRY_AUTO
from hdbandit_agents.linear.base.agent import LinearAgent
from hdbandit_agents.linear.clustering import grouping
from hdbandit_agents.linear.oracle.optimism import Optimism, Radius
from hdbandit_agents.models.ridge import Evidence
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel, put, row, stack
from hdbandit_gym.kernels.arithmetic import assign, squared_distance
from hdbandit_gym.kernels.stacks import taken
from hdbandit_gym.support.arrays import Floats, Ints

# About how many d × d arrays a user's learner holds, and how many more for each ellipsoid.
_MATRICES_PER_USER = 3
_MATRICES_PER_PIECE = 7
_REWARD_MARGIN = 2  # A guess of the rewards' size errs on the large side.


class PoolingAgent(LinearAgent):
    """An agent for many users, who play in pools.

    A subclass calls `_set_assumptions` and `_form_pools` in its `__init__`, and shows its partition
    of the users as `labels`. Each user's own evidence is kept, so pools can be formed afresh.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `n_users`, and `n_users` · d² may be up to 10⁷.
    seed : int, optional
        Fixes `rng`.
    """

    _reads_user_rewards = True
    _pools: "Pools"

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.require(bool(problem.n_users), "n_users", TRY_AUTO)
        n_users, d = problem.action_shape
        checks.size(f"n_users={n_users} with d={d}", table_size(problem), "lower either")
        self._n_users = n_users
        self._pools_formed_from: list[Any] | None = None
        self._users = Evidence(gram=np.zeros((n_users, d, d)), moment=np.zeros((n_users, d)))

    @property
    def theta_hat(self) -> Floats:
        """The ridge estimate of each user's pool, with a row for each user."""
        pool_of = self._pools.pool_of
        estimates, _ = self._unitless_estimates(grouping.pooled(self._users, pool_of))
        return estimates[pool_of] / self._units

    def _theta_direction(self) -> Floats:
        return self.theta_hat

    def _form_pools(self, pool_of: Ints, confidence: Any, *, only_splits: bool = False) -> None:
        """Let new learners take over the users' evidence, where something has changed.

        With `only_splits`, each new pool lies within an old one.
        """
        wanted = [np.asarray(field).tolist() for field in (pool_of, *confidence)]
        earlier = self._pools_formed_from
        if wanted == earlier:
            return
        self._pools_formed_from = wanted
        actions = self.problem.action_set
        if only_splits and earlier is not None and wanted[1:] == earlier[1:]:
            self._pools = self._pools.split(actions, pool_of, confidence, self.rng)
        else:
            self._pools = Pools.of(actions, self._users, pool_of, confidence, self.rng)

    def _unitless(self, stacked: Evidence) -> tuple[Evidence, Floats]:
        """Return the evidence and Λ, with each coordinate of the actions in its own unit."""
        units = self._units
        evidence = Evidence(stacked.gram / np.outer(units, units), stacked.moment / units)
        return evidence, self._confidence.regularization / units**2

    def _unitless_estimates(self, stacked: Evidence) -> tuple[Floats, Floats]:
        """Return estimates and covariances, with each coordinate of the actions in its own unit."""
        evidence, regularization = self._unitless(stacked)
        return grouping.estimates_and_covariances(evidence, regularization)

    def _reward_size(self, unitless_estimates: Floats) -> float:
        """Guess what a user can earn, from a row for each. The norm bound may be loose."""
        typical_norm = math.hypot(*unitless_estimates.ravel()) / math.sqrt(len(unitless_estimates))
        return min(self._reward_bound(), _REWARD_MARGIN * typical_norm)


def table_size(problem: Problem) -> int:
    """Return about how many numbers a `PoolingAgent` holds, with a learner for each user.

    Parameters
    ----------
    problem : Problem
        A linear problem with `n_users`.
    """
    matrices = getattr(problem.action_set, "matrices", None)
    pieces = 1 if matrices is None else len(matrices)
    n_users = problem.n_users or 1
    return n_users * problem.d**2 * (_MATRICES_PER_USER + _MATRICES_PER_PIECE * pieces)


class Pools(NamedTuple):
    """The policy in which each user plays the action of its pool's OFUL learner.

    Attributes
    ----------
    learners : Optimism
        A stack with a row for each pool.
    pool_of : ndarray of int, of shape (n_users,)
        The pool of each user.
    users : Evidence
        A stack with each user's own data, to which `update` adds too.
    proposals : ndarray of shape (n_pools, d)
        The latest action of each pool, which `act` writes.
    counts : ndarray of shape (n_pools,)
        Room for how many users played that action. It is 0 between rounds.
    totals : ndarray of shape (n_pools,)
        Room for the sum of their rewards. It is 0 between rounds.
    """

    learners: Optimism
    pool_of: Ints
    users: Evidence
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
        """Give each pool a learner that knows all the data of its users.

        Parameters
        ----------
        actions : ActionSet
            The set that every user plays.
        users : Evidence
            A stack with each user's data. It is not copied.
        pool_of : ndarray of int, of shape (n_users,)
            The pool of each user, numbered from 0 without gaps.
        confidence : Radius
            Gives the size of every learner's confidence ellipsoid.
        rng : numpy.random.Generator
            Seeds the breaking of ties.
        """
        pooled = grouping.pooled(users, pool_of)
        learners = [
            Optimism.on(actions, evidence, confidence, rng) for evidence in grouping.unstack(pooled)
        ]
        return cls._around(stack(learners), pool_of, users)

    def split(
        self, actions: ActionSet, pool_of: Ints, confidence: Radius, rng: np.random.Generator
    ) -> "Pools":
        """Return finer pools. One that has kept all its users keeps its learner too.

        Parameters
        ----------
        actions : ActionSet
            The set that every user plays.
        pool_of : ndarray of int, of shape (n_users,)
            The new pool of each user. Each lies within one of the present pools.
        confidence : Radius
            That of the present learners.
        rng : numpy.random.Generator
            Seeds the breaking of ties.
        """
        _, first_users, sizes = np.unique(pool_of, return_index=True, return_counts=True)
        parents = self.pool_of[first_users]
        learners = taken(self.learners, parents)
        for pool in np.flatnonzero(sizes < np.bincount(self.pool_of)[parents]):
            members = taken(self.users, pool_of == pool)
            evidence = Evidence(members.gram.sum(axis=0), members.moment.sum(axis=0))
            put(learners, pool, Optimism.on(actions, evidence, confidence, rng))
        return self._around(learners, pool_of, self.users)

    @classmethod
    def _around(cls, learners: Optimism, pool_of: Ints, users: Evidence) -> "Pools":
        n_pools, d = learners.theta.shape
        return cls(
            learners=learners,
            pool_of=pool_of.copy(),
            users=users,
            proposals=np.zeros((n_pools, d)),
            counts=np.zeros(n_pools),
            totals=np.zeros(n_pools),
        )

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
                self.counts[pool] += 1  # The same action many times over is one update, below.
                self.totals[pool] += rewards[user]
            else:
                row(self.learners, pool).add(action[user], rewards[user], 1.0)

        for pool, count in enumerate(self.counts):
            if count:
                mean_reward = self.totals[pool] / count
                row(self.learners, pool).add(self.proposals[pool], mean_reward, count)
                self.counts[pool] = 0.0
                self.totals[pool] = 0.0
        return False
