"""Auto: the agent for a problem of which nothing is known but its bounds."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent
from hdbandit_agents.contextual.base import ContextualAgent
from hdbandit_agents.contextual.choice import best_contextual_agent
from hdbandit_agents.continuum.cab import CAB
from hdbandit_agents.linear.choice import best_linear_agent
from hdbandit_agents.search.constants import Constants
from hdbandit_agents.search.points import LEAST_STEP, SAME_PLACE, Box, Layout
from hdbandit_agents.search.search import Search
from hdbandit_agents.search.statistics import Gain
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.kernels import Bound
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats

MAX_DIMENSION = 100_000


class Auto(BaseAgent):
    """Climbs from the default, and probes farther off as far as that pays. It needs only bounds.

    `step` is the size of the first probes in the knobs' units: a number, or one for each knob.
    Without it they start small, and grow while that costs nothing. It is a heuristic, with no
    regret bound. What it has learnt depends on its rows alone, so a log resumes it. Linear,
    clustered, adversarial and contextual problems go to `delegate`.
    """

    constants = Constants()

    def __init__(
        self, problem: Problem, *, seed: int | None = None, step: ArrayLike | None = None
    ) -> None:
        super().__init__(problem, seed=seed)
        self.delegate = _specialist(problem, seed)
        if self.delegate is not None:
            self.learns_from_any_action = self.delegate.learns_from_any_action
            if step is not None:
                raise self._lacks("step")
            return
        actions, d = problem.action_set, problem.d
        self.require(
            isinstance(actions, Cube | Ball),
            f"a Cube or a Ball, got {actions}",
            "if the reward is linear, say structure='linear'",
        )
        self.require(d <= MAX_DIMENSION, f"d ≤ {MAX_DIMENSION:,}, got {d:,}", "SPSA has no limit")
        # In both unit sets, a uniform point has a variance of 1/12 in each coordinate.
        self._set = Cube(d) if isinstance(actions, Cube) else Ball(d, math.sqrt((d + 2) / 12))
        self._origin = actions.low if isinstance(actions, Cube) else actions.center
        self._unit = (actions.high - actions.low) / (self._set.high - self._set.low)
        self._project = Bound(actions.geometry, "project")
        self._default, self._start = problem.start, self._to_units(problem.start)
        steps = _checked_steps(step, actions.high - actions.low) / self._unit
        self._search = Search(Layout(self._set, self._start, steps), self.constants)
        self._mirrored: Floats | None = None
        self._unanswered = 0

    @property
    def rounds(self) -> int:
        return self._rounds if self.delegate is None else self.delegate.rounds

    @rounds.setter
    def rounds(self, count: int) -> None:
        self._rounds = count

    def act(self, obs: object = None) -> Any:
        """Propose an action. Those that are out at once all differ, unless it is confirming."""
        if self.delegate is not None:
            return self.delegate.act(obs)
        point = self._start
        if self._search.comparison.rows or self._unanswered:
            normals, self._mirrored = self._mirrored, None
            if normals is None:
                normals = self.rng.standard_normal(len(point) + 2)
                self._mirrored = -normals
            point = self._search.propose(normals, self.rng)
        if self._unanswered and not self._search.comparison.test:
            point = point + SAME_PLACE / 10 * (self._set.sample(self.rng) - point)
        self._unanswered += 1
        self.pending = self._from_units(point)
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        """Learn from any action, at any time. One outside the set counts as its projection."""
        if self.delegate is not None:
            self.delegate.update(action, reward, obs)
            return
        played, reward = self.checked(action, reward)
        self._learn(played, reward)
        if self.pending is not None and played.tobytes() == self.pending.tobytes():
            self.pending = None

    def learn(self, context: ArrayLike, arm: int, reward: float) -> None:
        """With contexts, learn from any round: a late one, or someone else's."""
        self._contextual("learn").learn(context, arm, reward)

    def update_batch(
        self, actions: ArrayLike, rewards: ArrayLike, *, contexts: ArrayLike | None = None
    ) -> None:
        """Learn from a log: an action a row, oldest first if the order is known."""
        if contexts is not None:
            self._contextual("contexts").update_batch(actions, rewards, contexts=contexts)
        elif self.delegate is not None:
            if not hasattr(self.delegate, "update_batch"):
                raise self._lacks("update_batch")
            self.delegate.update_batch(actions, rewards)
        else:
            rows, outcomes = self._checked_log(actions, rewards)
            self._remember_names(actions)
            for row, paid in zip(rows, outcomes, strict=True):
                self._learn(row, float(paid))

    def skip(self, action: ArrayLike | None = None) -> None:
        """Say that an action, or else the latest proposal, could not be evaluated."""
        if self.delegate is not None:
            self.delegate.skip(action)
            return
        failed = self.pending if action is None else self._checked_action(action)
        self.abandon(action)
        if failed is not None:
            self._learn(failed, math.nan)

    def skip_all(self) -> None:
        """With contexts, abandon every round that still waits for its reward."""
        self._contextual("skip_all").skip_all()

    def recommend(self, context: ArrayLike | None = None) -> Any:
        """The default, until there is evidence for something better; or a context's best arm."""
        if context is not None:
            return self._contextual("a context").recommend(context)
        if self.delegate is not None:
            return self.delegate.recommend()
        return self._from_units(self._search.recommended().point)

    def gain(self) -> Gain:
        """How much more `recommend()` pays a round than the default, with a 95% interval."""
        return self._own_search("gain").gain()

    def confirm(self, on: bool = True) -> None:
        """Stop searching, and play the recommendation against the default; or with False, go on.

        Meanwhile `gain()` counts only these rounds, and may be looked at after each of them.
        """
        comparison = self._own_search("confirm").comparison
        if checks.flag("on", on) != bool(comparison.test):
            comparison.confirm(on)
            self._mirrored = None

    def move_to(self, action: ArrayLike) -> None:
        """Recommend a place that you trust, and search on from there."""
        search = self._own_search("move_to")
        search.move_to(self._to_units(self._checked_action(action)))

    def importance(self) -> Floats:
        """Each knob's share of the variance that knobs explain. All are 0 until one stands out."""
        if self.delegate and hasattr(self.delegate, "theta_hat") and not self.problem.n_arms:
            actions, theta = self.problem.action_set, self.delegate.theta_hat
            effects = np.abs(0 if theta is None else theta) * (actions.high - actions.low)
            shares: Floats = (effects / effects.max()) ** 2 if effects.any() else effects
            return shares / max(float(shares.sum()), 1)
        return self._own_search("importance").importance()

    def _learn(self, action: Floats, reward: float) -> None:
        self.rounds += not math.isnan(reward)
        self._unanswered = max(self._unanswered - 1, 0)
        point = self._to_units(action)
        self._search.learn(Box(point, point), reward)

    def _to_units(self, action: Floats) -> Floats:
        out = np.empty(len(action))
        self._project(np.array(action), out)
        return (out - self._origin) / self._unit

    def _from_units(self, point: Floats) -> Floats:
        out = np.empty(len(point))
        # Measured from the default, so that a knob which has not moved is the default exactly.
        self._project(self._default + (point - self._start) * self._unit, out)
        return out

    def _own_search(self, method: str) -> Search:
        if self.delegate is not None:
            raise self._lacks(method)
        return self._search

    def _contextual(self, what: str) -> ContextualAgent:
        if not isinstance(self.delegate, ContextualAgent):
            raise ValueError(f"{what} is for a problem with a context_shape, and this has none")
        return self.delegate

    def _lacks(self, method: str) -> ValueError:
        name = type(self.delegate).__name__
        return ValueError(f"Auto has handed this problem to {name}, which offers no {method}")


def _specialist(problem: Problem, seed: int | None) -> BaseAgent | None:
    if problem.n_arms:
        return best_contextual_agent(problem, seed)
    if problem.n_users is not None or problem.structure == "linear":
        return best_linear_agent(problem, seed)
    return CAB(problem, seed=seed) if problem.adversarial else None


def _checked_steps(step: ArrayLike | None, widths: Floats) -> Floats:
    if step is None:
        return np.full(len(widths), math.nan)
    given = checks.array("step", step)
    steps = np.full(len(widths), checks.array("step", given, widths.shape if given.ndim else ()))
    if (wrong := (steps < LEAST_STEP * widths) | (steps > widths)).any():
        i = int(wrong.argmax())
        raise ValueError(
            f"step must be from {LEAST_STEP * widths[i]:g} to the knob's range, {widths[i]:g}, "
            f"got {steps[i]:g} for knob {i}"
        )
    return steps
