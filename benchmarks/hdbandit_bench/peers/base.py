"""What every peer shares."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents import Agent
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class Peer(Agent):
    """Joins an ask-and-tell optimizer on a box to the agent interface."""

    distribution: str
    """The package whose version is part of a result's identity."""

    def __init__(self, problem: Problem, seed: int | None) -> None:
        super().__init__(problem, seed=seed)
        actions = problem.action_set
        self.low, self.high = actions.low, actions.high
        if isinstance(actions, Ball):
            # Nearly all of the ball's bounding box lies outside it. This box still holds every
            # typical point, and gives a box-bound method a fair chance.
            self.high = actions.high * min(1, 2 / math.sqrt(problem.d))
            self.low = -self.high
        self._random_state = np.random.RandomState(self.rng.integers(2**32)).get_state()
        self._best, self._best_reward = actions.project(actions.center), -math.inf

    def ask(self) -> ArrayLike:
        raise NotImplementedError

    def tell(self, reward: float) -> None:
        raise NotImplementedError

    def act(self, obs: object = None) -> Floats:
        if self.pending is None:
            self.pending = self.problem.action_set.project(self.ask())
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        played = checks.array("action", action, self.problem.action_shape)
        reward = checks.reward("reward", reward)
        self._require_pending(played)
        self.rounds += 1
        self.tell(reward)
        self.pending, self._lowest_reward = None, min(self._lowest_reward, reward)
        if reward > self._best_reward:
            self._best, self._best_reward = played, reward

    def skip(self) -> None:
        if self.pending is not None:
            self.rounds, self.pending = self.rounds + 1, None
            self.tell(self._lowest_reward if self._lowest_reward < math.inf else 0.0)

    def recommend(self) -> Floats:
        return self._best.copy()

    @contextmanager
    def own_global_random_state(self) -> Iterator[None]:
        """For libraries that draw from `np.random`: lend it this agent's state, then restore it."""
        outside = np.random.get_state()  # noqa: NPY002
        np.random.set_state(self._random_state)  # noqa: NPY002
        try:
            yield
        finally:
            self._random_state = np.random.get_state()  # noqa: NPY002
            np.random.set_state(outside)  # noqa: NPY002
