"""Many users who each have their own agent."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.auto.calibration import informed
from hdbandit_agents.base import BaseAgent
from hdbandit_agents.linear.base.action_checks import require_in_set
from hdbandit_agents.linear.dither.agent import Dither
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats


class PerUser(BaseAgent):
    """A `Dither` for each user, where there is no room for the matrices that clustering needs.

    Parameters
    ----------
    problem : Problem
        A linear problem with `n_users`.
    seed : int, optional
        Fixes the seeds of the users' agents.
    """

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        build = partial(Dither, keep_gram=False)
        one_user = replace(problem, n_users=None)
        seeds = self.rng.integers(2**63, size=problem.n_users or 1).tolist()
        self._agents = [informed(build, one_user, seed=each) for each in seeds]

    def act(self, obs: object = None) -> Floats:
        return np.array([agent.act() for agent in self._agents])

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        rows, _ = self.checked(action, reward)
        require_in_set(rows, self.problem.action_set)  # before any user has learnt
        for agent, row, earned in zip(self._agents, rows, self._user_rewards(obs), strict=True):
            agent.update(row, earned)
        self.rounds += 1

    def skip(self, action: ArrayLike | None = None) -> None:
        rows = [None] * len(self._agents) if action is None else self._checked_action(action)
        for agent, row in zip(self._agents, rows, strict=True):
            agent.skip(row)

    def recommend(self) -> Floats:
        return np.array([agent.recommend() for agent in self._agents])
