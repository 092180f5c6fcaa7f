"""Auto: the agent for a problem of which nothing is known but its bounds."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.auto.search import Search
from hdbandit_agents.auto.tally import Gain
from hdbandit_agents.auto.tuning import TUNED
from hdbandit_agents.base import BaseAgent
from hdbandit_agents.continuum.cab import CAB
from hdbandit_agents.linear.choice import best_linear_agent
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats

MAX_DIMENSION = 100_000


class Auto(BaseAgent):
    """Climbs from the default, and scouts farther off as far as that pays. It needs only bounds.

    It is a heuristic, with no regret bound. What it has learnt depends on its rows alone, so a
    log resumes it. Linear, clustered and adversarial problems go to `delegate`.
    """

    learns_from_any_action = True
    tuning = TUNED

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.delegate = _specialist(problem, seed)
        if self.delegate is not None:
            self.learns_from_any_action = self.delegate.learns_from_any_action
            return
        actions, d = problem.action_set, problem.d
        self.require(
            isinstance(actions, Cube | Ball),
            f"a Cube or a Ball, got {actions}",
            "if the reward is linear, say structure='linear'",
        )
        self.require(d <= MAX_DIMENSION, f"d ≤ {MAX_DIMENSION:,}, got {d:,}", "SPSA has no limit")
        # In both unit sets, a uniform point has a variance of 1/12 in each coordinate.
        unit_set = Cube(d) if isinstance(actions, Cube) else Ball(d, math.sqrt((d + 2) / 12))
        self._origin = actions.low if isinstance(actions, Cube) else actions.center
        self._unit = (actions.high - actions.low) / (unit_set.high - unit_set.low)
        self._default = problem.start
        self._search = Search(unit_set, self._to_units(self._default), self.tuning)

    def act(self, obs: object = None) -> Floats:
        """Propose an action. Each call gives another, so several can be out at once."""
        if self.delegate is not None:
            return self.delegate.act(obs)
        self.pending = self._from_units(self._search.propose(self.rng))
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        """Learn from any action, at any time. One outside the set counts as its projection."""
        if self.delegate is not None:
            self.delegate.update(action, reward, obs)
            self.rounds = self.delegate.rounds
            return
        played, reward = self.checked(action, reward)
        self._learn(played, reward)
        if self.pending is not None and (played == self.pending).all():
            self.pending = None

    def update_batch(self, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from a log: an action a row, oldest first if the order is known."""
        if self.delegate is not None:
            if not hasattr(self.delegate, "update_batch"):
                raise self._lacks("update_batch")
            self.delegate.update_batch(actions, rewards)
            return
        if np.size(actions) == np.size(rewards) == 0:
            return
        rows = checks.array("actions", actions, (None, self.problem.d))
        for row, reward in zip(rows, checks.array("rewards", rewards, (len(rows),)), strict=True):
            self._learn(row, float(reward))

    def skip(self, action: ArrayLike | None = None) -> None:
        """Say that an action, or else the latest proposal, could not be evaluated."""
        if self.delegate is not None:
            self.delegate.skip(action)
            return
        failed = self.pending if action is None else checks.array("action", action, self._shape)
        self.abandon(action)
        if failed is not None:
            self._search.learn(self._to_units(failed), math.nan)

    def move_to(self, action: ArrayLike) -> None:
        """Go on climbing from a place that you trust. `gain` still compares with the default."""
        if self.delegate is not None:
            raise self._lacks("move_to")
        self._search.move_to(self._to_units(checks.array("action", action, self._shape)))

    def recommend(self) -> Floats:
        if self.delegate is not None:
            return self.delegate.recommend()
        return self._from_units(self._search.climber.center)

    def importance(self) -> Floats:
        """Each knob's share of the variance that knobs explain. All are 0 until one stands out."""
        if self.delegate is not None:
            if not hasattr(self.delegate, "theta_hat"):
                raise self._lacks("importance")
            actions, theta = self.problem.action_set, self.delegate.theta_hat
            effects = np.abs(0 if theta is None else theta) * (actions.high - actions.low)
            shares: Floats = (effects / effects.max()) ** 2 if effects.any() else effects
            return shares / max(float(shares.sum()), 1)
        return self._search.importance()

    def gain(self) -> Gain:
        """How much more `recommend()` pays a round than the default, with a 95% interval."""
        if self.delegate is not None:
            raise self._lacks("gain")
        return self._search.gain()

    def _learn(self, action: Floats, reward: float) -> None:
        self.rounds += 1
        self._search.learn(self._to_units(action), reward)

    def _to_units(self, action: Floats) -> Floats:
        out = np.empty(len(action))
        self.problem.action_set.geometry.project(action, out)
        return (out - self._origin) / self._unit

    def _from_units(self, point: Floats) -> Floats:
        out = np.empty(len(point))
        # Measured from the default, so that a knob which has not moved is the default exactly.
        moved = self._default + (point - self._search.default) * self._unit
        self.problem.action_set.geometry.project(moved, out)
        return out

    def _lacks(self, method: str) -> ValueError:
        name = type(self.delegate).__name__
        return ValueError(f"Auto has handed this problem to {name}, which offers no {method}")


def _specialist(problem: Problem, seed: int | None) -> BaseAgent | None:
    if problem.n_users is not None or problem.structure == "linear":
        return best_linear_agent(problem, seed)
    return CAB(problem, seed=seed) if problem.adversarial else None
