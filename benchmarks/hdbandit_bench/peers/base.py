"""What every peer shares."""

import math
from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent
from hdbandit_agents.failures import Failures
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball
from hdbandit_gym.seeding import seeded
from hdbandit_gym.support.arrays import Floats


class Peer(BaseAgent):
    """Joins an ask-and-tell optimizer on the box from `low` to `high` to the agent interface."""

    learns_from_any_action = False
    distribution: str
    """The package whose version is part of a result's identity."""
    largest_reward = math.inf
    """Rewards are clipped to this size, beyond which the library's arithmetic overflows."""

    def __init__(self, problem: Problem, seed: int | None) -> None:
        super().__init__(problem, seed=seed)
        self._refuse_contexts()
        actions, start = problem.action_set, problem.start
        self.low, self.high = actions.low, actions.high
        if isinstance(actions, Ball):
            # Nearly all of the ball's bounding box lies outside it. This box still holds every
            # typical point, and gives a box-bound method a fair chance.
            reach = actions.high * min(1, 2 / math.sqrt(problem.d))
            self.low, self.high = np.minimum(-reach, start), np.maximum(reach, start)
        self.unit_start = (start - self.low) / (self.high - self.low)
        self._failures = Failures()
        self._proposal = self._best = start
        self._best_reward = -math.inf

    def ask(self) -> ArrayLike:
        raise NotImplementedError

    def tell(self, reward: float) -> None:
        raise NotImplementedError

    def act(self, obs: object = None) -> Floats:
        if self.pending is None:
            actions = self.problem.action_set
            if self._failures.streak:
                self.pending = self._failures.stand_in(
                    self._proposal, actions, self.rounds, self.rng
                )
            else:
                self.pending = self._proposal = actions.project(self.ask())
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        played, reward = self.checked(action, reward)
        self._learn(reward)
        if reward > self._best_reward:
            self._best, self._best_reward = played, reward

    def skip(self, action: ArrayLike | None = None) -> None:
        """Abandon the proposal. As for `Agent`, it counts as bad once its stand-ins fail too."""
        if self.abandon(action):
            self._failures.streak += 1
            if self._failures.hopeless(self.rounds) and self.rounds:
                self._learn(self._lowest_reward)

    def recommend(self) -> Floats:
        """The action with the highest reward. A peer that can allow for noise overrides this."""
        return self._best.copy()

    def from_unit(self, point: ArrayLike) -> Floats:
        """The action for a point of the unit cube, which may have been `padded`."""
        unit = np.asarray(point)[: self.problem.d]
        return self.problem.action_set.project(self.low + (self.high - self.low) * unit)

    def own_global_random_state(self) -> AbstractContextManager[None]:
        """For libraries that draw from `np.random`: seed it from this agent, then restore it."""
        return seeded(self.rng)

    def _learn(self, reward: float) -> None:
        self._failures.end_streak(self.rounds)
        self.rounds += 1
        self.pending, self._lowest_reward = None, min(self._lowest_reward, reward)
        self.tell(min(max(reward, -self.largest_reward), self.largest_reward))


def padded(point: Floats) -> Floats:
    """With an idle second coordinate if it has only one, as `cma` needs."""
    return np.resize(point, max(len(point), 2))
