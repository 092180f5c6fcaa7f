"""The linear agent that did best on each kind of problem, by the measurements in docs/dither.md."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent
from hdbandit_agents.linear.base import LinearLearner
from hdbandit_agents.linear.calibration import Calibrated
from hdbandit_agents.linear.cluster import ClusterWithoutExplore
from hdbandit_agents.linear.dither import Dither
from hdbandit_agents.linear.logs import require_played
from hdbandit_agents.linear.pooling import table_size
from hdbandit_agents.linear.shape import is_curved, is_round
from hdbandit_agents.linear.thompson import LinTS
from hdbandit_gym import Problem
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats

MAX_THOMPSON_DIMENSION = 2_000


def best_linear_agent(problem: Problem, seed: int | None = None) -> BaseAgent:
    """An agent for any problem with a linear reward, whatever facts are hidden."""
    if problem.n_users and table_size(problem) > checks.MAX_ENTRIES:
        return Separately(problem, seed=seed)
    if problem.n_users:
        return _informed(ClusterWithoutExplore, problem, seed)
    actions = problem.action_set
    if problem.d <= MAX_THOMPSON_DIMENSION and not (is_curved(actions) and is_round(actions)):
        return _informed(LinTS, problem, seed)
    return _informed(Dither, problem, seed)


def _informed(build: Callable[..., LinearLearner], problem: Problem, seed: int | None) -> BaseAgent:
    if problem.noise_std is None or (problem.n_users and problem.norm_bound is None):
        return Calibrated(problem, build, seed=seed)
    return build(problem, seed=seed)


class Separately(BaseAgent):
    """A `Dither` for each user, where there is no room for the matrices that clustering needs."""

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        build, alone = partial(Dither, keep_gram=False), replace(problem, n_users=None)
        seeds = self.rng.integers(2**63, size=problem.n_users or 1).tolist()
        self._agents = [_informed(build, alone, each) for each in seeds]

    def act(self, obs: object = None) -> Floats:
        return np.array([agent.act() for agent in self._agents])

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        rows, _ = self.checked(action, reward)
        require_played(rows, self.problem.action_set)  # before any user has learnt
        for agent, row, earned in zip(self._agents, rows, self._user_rewards(obs), strict=True):
            agent.update(row, earned)
        self.rounds += 1

    def skip(self, action: ArrayLike | None = None) -> None:
        rows = None if action is None else self._checked_action(action)
        for user, agent in enumerate(self._agents):
            agent.skip(None if rows is None else rows[user])

    def recommend(self) -> Floats:
        return np.array([agent.recommend() for agent in self._agents])
