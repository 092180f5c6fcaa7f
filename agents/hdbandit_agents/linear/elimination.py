"""Phased elimination (Lattimore and Szepesvári, Bandit Algorithms, 2020, chapter 22)."""

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from hdbandit_agents.base import TRY_AUTO
from hdbandit_agents.models.ridge import floored_noise
from hdbandit_agents.phases import Agent, Phase
from hdbandit_agents.presets import default
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet, FiniteSet
from hdbandit_gym.action_sets.shape import ROUNDING, best_actions, reach
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats

MAX_DIMENSION = 500
_SLACK = 1.05  # The design's largest variance may be this much above the least possible.


class Schedule(NamedTuple):
    """Plays the arms in turn, each as often as is `planned`, and keeps their mean rewards."""

    arms: Floats
    planned: Floats
    plays: Floats
    means: Floats

    @kernel
    def act(self, out: Floats) -> None:
        assign(out, self.arms[self._due()])

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        arm = self._due()
        self.plays[arm] += 1
        self.means[arm] += (reward - self.means[arm]) / self.plays[arm]
        return False

    @kernel
    def _due(self) -> int:
        due = 0
        for arm in range(len(self.arms)):
            if self.plays[arm] * self.planned[due] < self.plays[due] * self.planned[arm]:
                due = arm
        return due


class PhasedElimination(Agent):
    """Plays a G-optimal design on the arms that are left, drops the worse ones, and repeats.

    Phase ℓ estimates each arm's reward to within ε = 2^−ℓ of the largest possible one, and drops
    those more than 2ε behind. On K arms its regret is O(√(n d log(K log n / δ))). `exploration`
    scales the phases' lengths, and below 1 voids that. A set that is not finite is replaced by the
    best actions for `n_arms` random θ, which in many dimensions leaves much to lose.
    """

    _schedule: Schedule

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        delta: float = 0.05,
        exploration: float = 1.0,
        n_arms: int = 2_000,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(ActionSet)
        actions, d, other = problem.action_set, problem.d, TRY_AUTO
        self.require(problem.structure in (None, "linear"), "a linear reward", other)
        self.require(d <= MAX_DIMENSION, f"d ≤ {MAX_DIMENSION}, got d={d:,}", "Dither does not")
        facts = default(noise_std, problem.noise_std), default(norm_bound, problem.norm_bound)
        need = "noise_std and norm_bound, in the problem or as arguments"
        self.require(None not in facts, need, "Auto does not")
        self._delta = checks.real("delta", delta, above=0, below=1)
        self._exploration = checks.real("exploration", exploration, above=0, at_most=1e6)
        n_arms = checks.integer("n_arms", n_arms, high=checks.MAX_ENTRIES // (10 * d))
        if isinstance(actions, FiniteSet):
            self.arms = actions.points
        else:
            thetas = self.rng.standard_normal((n_arms, d)) / reach(actions)
            self.arms = np.unique(best_actions(actions, thetas), axis=0)
        self._n_arms, self._phases = len(self.arms), 0
        longest = float(np.linalg.norm(self.arms, axis=1).max())
        norm_bound = checks.real("norm_bound", facts[1], at_least=0)
        self._size = norm_bound * longest
        self._noise_std = checks.real("noise_std", facts[0], at_least=0)
        self._largest_reward = 0.0
        self._reward_screen = RewardScreen.for_linear(problem, norm_bound, self._noise_std)
        self._best = problem.start

    def next_phase(self) -> Phase:
        if self._phases:
            gaps = np.max(estimates := self._estimates()) - estimates
            self._largest_reward = max(self._largest_reward, np.abs(self._schedule.means).max())
            self._best = self.arms[gaps.argmin()]
            self.arms = self.arms[gaps <= 2 * self._accuracy()]
        self._phases += 1
        self._features = _orthonormal_span(self.arms / reach(self.problem.action_set))
        weights, variance = g_optimal_design(self._features)
        self._support = np.flatnonzero(weights)
        risk = math.log(self._n_arms * self._phases * (self._phases + 1) / self._delta)
        # The floor follows the rewards, as the bound is far above them where units are uneven.
        noise_std = floored_noise(self._noise_std, self._largest_reward or self._size)
        sharpness = min(noise_std / (self._accuracy() or noise_std), 1e7) ** 2
        rounds = self._exploration * 2 * variance * sharpness * risk
        planned = np.ceil(weights[self._support] * min(rounds, 1e15)).clip(1)
        self._schedule = Schedule(self.arms[self._support], planned, 0 * planned, 0 * planned)
        return Phase(self._schedule, int(planned.sum()))

    def recommend(self) -> Floats:
        """The best arm of the last phase, or of the first one so far."""
        if self._phases == 1 and self._schedule.plays.all():
            return np.array(self.arms[self._estimates().argmax()])
        return np.array(self._best)

    def _accuracy(self) -> float:
        return math.ldexp(self._size, -self._phases)

    def _estimates(self) -> Floats:
        """By least squares, on this phase's rounds alone."""
        weights, rows = np.sqrt(self._schedule.plays), self._features[self._support]
        theta = np.linalg.lstsq(rows * weights[:, None], self._schedule.means * weights)[0]
        return self._features @ theta


def _orthonormal_span(points: Floats) -> Floats:
    """The points in a basis of their span, which changes neither a design nor a prediction."""
    left, sizes, _ = np.linalg.svd(points, full_matrices=False)
    return np.array(left[:, sizes >= ROUNDING**1.5 * sizes[0]])


def g_optimal_design(points: Floats) -> tuple[Floats, float]:
    """Weights on few of the points, and the largest xᵀV⁻¹x that they leave (Frank–Wolfe, 21.2)."""
    count, d = points.shape
    weights = np.zeros(count)
    weights[scipy.linalg.qr(points.T, mode="r", pivoting=True)[1][:d]] = 1 / d
    solved = points @ np.linalg.inv((points.T * weights) @ points)
    while (variances := np.sum(solved * points, axis=1)).max() > _SLACK * d:
        worst, variance = variances.argmax(), variances.max()
        step = (variance / d - 1) / (variance - 1)
        weights *= 1 - step
        weights[worst] += step
        shared = step / (1 - step + step * variance) * (solved @ points[worst])
        solved = (solved - np.outer(shared, solved[worst])) / (1 - step)
    return weights, float(variances.max())
