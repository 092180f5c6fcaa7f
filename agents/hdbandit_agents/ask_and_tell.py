"""The base of agents that are optimizers at heart: asked for a point, and then told its reward."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats


class AskAndTell(BaseAgent):
    """An optimizer as an agent. A subclass writes `ask`, `tell` and `skip`.

    This class checks what `update` is given, and repeats a proposal until it is answered. So `ask`
    and `tell` are called strictly in turn.

    Optimizers are usually written for the unit cube. That cube stands for the box from `low` to
    `high`, and `from_unit` and `to_unit` convert between the two.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have no contexts.
    seed : int or None
        Fixes `rng`.

    Attributes
    ----------
    low, high : ndarray of shape (d,)
        The corners of the box that is searched, by default the action set's bounding box.
    """

    learns_from_any_action = False

    def __init__(self, problem: Problem, seed: int | None) -> None:
        super().__init__(problem, seed=seed)
        self._refuse_contexts()
        self.low = problem.action_set.low
        self.high = problem.action_set.high
        self._best_action = problem.start
        self._best_reward = -math.inf

    def ask(self) -> ArrayLike:
        """Return the action to try next, in the problem's units. It is projected onto the set."""
        raise NotImplementedError

    def tell(self, reward: float) -> None:
        """Learn what the latest answer of `ask` earned.

        Parameters
        ----------
        reward : float
            Higher is better.
        """
        raise NotImplementedError

    def act(self, obs: object = None) -> Floats:
        if self.pending is None:
            self.pending = self._propose()
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        played, reward = self.checked(action, reward)
        self._finish_round(reward)
        if reward > self._best_reward:
            self._best_action = played
            self._best_reward = reward

    def recommend(self) -> Floats:
        """Return the action that earned most. A subclass that allows for noise overrides this."""
        return self._best_action.copy()

    @cached_property
    def unit_start(self) -> Floats:
        """The problem's default, or else its center, as a point of the unit cube."""
        return self.to_unit(self.problem.start)

    def from_unit(self, point: ArrayLike) -> Floats:
        """Return the action that a point of the unit cube stands for.

        Parameters
        ----------
        point : array_like
            The point. Coordinates after the first d are padding, and are ignored.
        """
        unit = np.asarray(point)[: self.problem.d]
        return self.problem.action_set.project(self.low + (self.high - self.low) * unit)

    def to_unit(self, action: Floats) -> Floats:
        """Return the point of the unit cube that stands for an action.

        Parameters
        ----------
        action : ndarray of shape (d,)
            The action, in the problem's units.
        """
        return (action - self.low) / (self.high - self.low)

    def _propose(self) -> Floats:
        return self.problem.action_set.project(self.ask())

    def _finish_round(self, reward: float) -> None:
        self.rounds += 1
        self.pending = None
        self.tell(reward)
