"""The agent that plays for `Auto` on a cube or a ball: the search, in the knobs' own units."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.auto.search.constants import FIRST_STEP, Constants
from hdbandit_agents.auto.search.layout import LEAST_STEP, SAME_PLACE, Box, Layout
from hdbandit_agents.auto.search.search import Search
from hdbandit_agents.auto.search.statistics import Gain
from hdbandit_agents.base import BaseAgent
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound
from hdbandit_gym.support.arrays import Floats

MAX_DIMENSION = 100_000
_JITTER = SAME_PLACE / 10
"""Proposals that are out at once differ by this share, yet count as the same place."""


class KnobTuner(BaseAgent):
    """Translates between a problem's knobs and `Search`, which works in a set of unit size.

    `Auto` documents its methods.

    Parameters
    ----------
    problem : Problem
        Its action set must be a `Cube` or a `Ball`.
    seed : int or None
        Fixes the proposals.
    step : float, array_like of shape (d,) or None
        The size of the first probes, in the knobs' units.
    constants : Constants
        The tuned constants of the search.
    """

    _public_name = "Auto"

    def __init__(
        self, problem: Problem, *, seed: int | None, step: ArrayLike | None, constants: Constants
    ) -> None:
        super().__init__(problem, seed=seed)
        knobs = problem.action_set
        d = problem.d
        self.require(
            isinstance(knobs, Cube | Ball),
            f"a Cube or a Ball, got {knobs}",
            "if the reward is linear, say structure='linear'",
        )
        self.require(d <= MAX_DIMENSION, f"d ≤ {MAX_DIMENSION:,}, got {d:,}", "SPSA has no limit")

        # In both unit sets, a uniform point has a variance of 1/12 in each coordinate.
        self._unit_set: Cube | Ball
        if isinstance(knobs, Cube):
            self._unit_set = Cube(d)
            self._origin = knobs.low
        else:
            self._unit_set = Ball(d, radius=math.sqrt((d + 2) / 12))
            self._origin = knobs.center
        widths = knobs.high - knobs.low
        self._unit = widths / (self._unit_set.high - self._unit_set.low)
        self._project = Bound(knobs.geometry, "project")
        self._default = problem.start
        self._start = self._to_units(problem.start)

        steps = (
            np.full(d, FIRST_STEP) if step is None else _checked_steps(step, widths) / self._unit
        )
        layout = Layout(self._unit_set, self._start, steps, nearest=self._unit_set.project)
        self._search = Search(layout, constants)
        self._mirrored: Floats | None = None  # the draws of the next probe, if it mirrors the last
        self._unanswered = 0  # how many proposals are out

    def act(self, obs: object = None) -> Floats:
        is_first = not (self._search.rows or self._unanswered)
        point = self._start if is_first else self._search.propose(self._next_normals(), self.rng)
        if self._unanswered and not self._search.duels.tested:
            point = point + _JITTER * (self._unit_set.sample(self.rng) - point)
        self._unanswered += 1
        self.pending = self._from_units(point)
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        played, reward = self.checked(action, reward)
        self._learn(played, reward)
        if self.pending is not None and played.tobytes() == self.pending.tobytes():
            self.pending = None

    def update_batch(
        self, actions: ArrayLike, rewards: ArrayLike, failed: ArrayLike | None = None
    ) -> None:
        if failed is None:
            rows, outcomes = self._checked_log(actions, rewards)
        else:
            rows, outcomes = self._checked_log_with_failures(actions, rewards, failed)
        self._remember_names(actions)
        for row, reward in zip(rows, outcomes, strict=True):
            self._learn(row, float(reward))

    def skip(self, action: ArrayLike | None = None) -> None:
        failed = self.pending if action is None else self._checked_action(action)
        self.abandon(action)
        if failed is not None:
            self._learn(failed, math.nan)

    def recommend(self) -> Floats:
        return self._from_units(self._search.recommended().point)

    def gain(self) -> Gain:
        return self._search.gain()

    def confirm(self, on: bool) -> None:
        duels = self._search.duels
        if checks.flag("on", on) != bool(duels.tested):
            duels.confirm(on)
            self._mirrored = None

    def move_to(self, action: ArrayLike) -> None:
        self._search.move_to(self._to_units(self._checked_action(action)))

    def importance(self) -> Floats:
        return self._search.importance()

    def _checked_log_with_failures(
        self, actions: ArrayLike, rewards: ArrayLike, failed: ArrayLike
    ) -> tuple[Floats, Floats]:
        """Return the actions, and the rewards with NaN for each failure."""
        checks.same_row_order(actions=actions, rewards=rewards, failed=failed)
        given = checks.numbers("rewards", rewards, (None,))
        flags = checks.array("failed", failed, given.shape)
        if not np.isin(flags, [0, 1]).all():
            raise ValueError(f"failed must hold True or False, got {checks.brief(failed)}")
        stand_in = min(max(0.0, self.reward_limits[0]), self.reward_limits[1])
        rows, outcomes = self._checked_log(actions, np.where(flags, stand_in, given))
        return rows, np.where(flags, math.nan, outcomes)

    def _next_normals(self) -> Floats:
        """Probes come in mirrored pairs, whose difference cancels all but the slope."""
        if self._mirrored is not None:
            normals = self._mirrored
            self._mirrored = None
            return normals
        normals = self.rng.standard_normal(self._search.normals_needed)
        self._mirrored = -normals
        return normals

    def _learn(self, action: Floats, reward: float) -> None:
        """A reward of NaN says that the action failed."""
        if not math.isnan(reward):
            self.rounds += 1
        self._unanswered = max(self._unanswered - 1, 0)
        point = self._to_units(action)
        self._search.learn(point, Box(point, point), reward)

    def _to_units(self, action: Floats) -> Floats:
        """An action outside the set counts as its projection."""
        projected = np.empty(len(action))
        self._project(np.array(action), projected)
        return (projected - self._origin) / self._unit

    def _from_units(self, point: Floats) -> Floats:
        action = np.empty(len(point))
        # Measured from the default, so that a knob which has not moved is the default exactly.
        self._project(self._default + (point - self._start) * self._unit, action)
        return action


def _checked_steps(step: ArrayLike, widths: Floats) -> Floats:
    """Return a step for each knob."""
    steps = checks.array("step", step)
    if steps.ndim:
        checks.array("step", steps, widths.shape)
    steps = np.full(len(widths), steps)
    is_wrong = (steps < LEAST_STEP * widths) | (steps > widths)
    if is_wrong.any():
        knob = int(is_wrong.argmax())
        raise ValueError(
            f"step must be from {LEAST_STEP * widths[knob]:g} to the knob's range, "
            f"{widths[knob]:g}, got {steps[knob]:g} for knob {knob}"
        )
    return steps
