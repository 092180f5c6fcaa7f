"""Phased elimination with G-optimal designs."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.base import TRY_AUTO
from hdbandit_agents.linear.optimal_designs import g_optimal_design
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
"""Past this, a design takes too long to find."""

_TABLES = 10  # about how many arrays of shape (n_arms, d) planning holds at once
_LEAST_SINGULAR_VALUE = ROUNDING**1.5  # of the largest. A thinner direction is outside the span.
# These two keep the length of a phase, which no run would see the end of, a 64-bit integer.
_MAX_NOISE_OVER_ACCURACY = 1e7
_MAX_PHASE_ROUNDS = 1e15


class PhasedElimination(Agent):
    """Plays a G-optimal design on the arms that are left, drops the worse ones, and repeats.

    Phase ℓ estimates each arm's reward to within ε = 2^−ℓ of the largest possible one, and drops
    those more than 2ε behind. On K arms, with probability 1 − δ, its regret is
    O(√(n d log(K log n / δ))), if ‖θ‖ ≤ `norm_bound` and the noise is σ-sub-Gaussian.

    Unlike the other linear agents, it learns only from the actions that it proposes.

    Parameters
    ----------
    problem : Problem
        What the agent may know. The reward must be linear, and d at most 500.
    seed : int, optional
        Fixes the arms that stand for a set that is not finite.
    delta : float, default 0.05
        The chance that the best arm is ever dropped.
    exploration : float, default 1.0
        A factor on the phases' lengths. The book's phases are long, so less often does better, but
        below 1 the guarantee is void.
    n_arms : int, default 2000
        A set that is not finite is replaced by the best actions for this many random θ. In 20
        dimensions, that is itself a large loss.
    norm_bound : float, optional
        An upper bound on ‖θ‖₂, by default the problem's. One of the two must state it.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it.

    References
    ----------
    Lattimore and Szepesvári, Bandit Algorithms, Cambridge University Press, 2020, chapter 22.

    Examples
    --------
    After a few phases, it plays nothing but the best arm.

    >>> from hdbandit_agents import PhasedElimination
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import FiniteSet
    >>> arms = FiniteSet([[1, 0], [0, 1], [-1, 0]])
    >>> agent = PhasedElimination(Problem(arms, noise_std=0.1, norm_bound=1), seed=0)
    >>> played = []
    >>> for _ in range(100):
    ...     action = agent.act()
    ...     agent.update(action, action @ [0.3, 0.9])
    ...     played.append(tuple(action.tolist()))
    >>> set(played[50:])
    {(0.0, 1.0)}
    """

    _schedule: "Schedule"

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
        d = problem.d
        self.require(problem.structure in (None, "linear"), "a linear reward", TRY_AUTO)
        self.require(d <= MAX_DIMENSION, f"d ≤ {MAX_DIMENSION}, got d={d:,}", "Dither does not")
        noise_std = default(noise_std, problem.noise_std)
        norm_bound = default(norm_bound, problem.norm_bound)
        need = "noise_std and norm_bound, in the problem or as arguments"
        self.require(noise_std is not None and norm_bound is not None, need, "Auto does not")

        self._delta = checks.real("delta", delta, above=0, below=1)
        self._exploration = checks.real("exploration", exploration, above=0, at_most=1e6)
        n_arms = checks.integer("n_arms", n_arms, high=checks.MAX_ENTRIES // (_TABLES * d))
        norm_bound = checks.real("norm_bound", norm_bound, at_least=0)
        self._noise_std = checks.real("noise_std", noise_std, at_least=0)
        self._reward_screen = RewardScreen.for_linear(problem, norm_bound, self._noise_std)

        self._arms = self._first_arms(n_arms)  # those that are left
        self._n_first_arms = len(self._arms)
        self._reward_bound = norm_bound * float(np.linalg.norm(self._arms, axis=1).max())
        self._largest_reward = 0.0
        self._best_arm = problem.start
        self._phase_number = 0

    def next_phase(self) -> Phase:
        if self._phase_number:
            self._eliminate()
        self._phase_number += 1

        self._features = _orthonormal_span(self._arms / reach(self.problem.action_set))
        weights, largest_variance = g_optimal_design(self._features)
        self._support = np.flatnonzero(weights)
        rounds = self._rounds_needed(largest_variance)
        planned = np.ceil(weights[self._support] * rounds).clip(1)
        self._schedule = Schedule(
            arms=self._arms[self._support],
            planned=planned,
            plays=np.zeros(len(planned)),
            means=np.zeros(len(planned)),
        )
        return Phase(self._schedule, rounds=int(planned.sum()))

    def recommend(self) -> Floats:
        """Return the best arm of the last complete phase, or of the first one so far."""
        if self._phase_number == 1 and self._schedule.plays.all():
            return np.array(self._arms[self._estimated_rewards().argmax()])
        return np.array(self._best_arm)

    def _first_arms(self, n_arms: int) -> Floats:
        actions = self.problem.action_set
        if isinstance(actions, FiniteSet):
            return actions.points
        thetas = self.rng.standard_normal((n_arms, actions.d)) / reach(actions)
        return np.unique(best_actions(actions, thetas), axis=0)

    def _eliminate(self) -> None:
        """Drop the arms that the phase has shown to be worse than another."""
        rewards = self._estimated_rewards()
        gaps = np.max(rewards) - rewards
        self._largest_reward = max(self._largest_reward, np.abs(self._schedule.means).max())
        self._best_arm = self._arms[gaps.argmin()]
        self._arms = self._arms[gaps <= 2 * self._accuracy()]

    def _rounds_needed(self, largest_variance: float) -> float:
        """Return the rounds after which every arm's estimate is within ε of its reward."""
        phase = self._phase_number
        log_of_risk = math.log(self._n_first_arms * phase * (phase + 1) / self._delta)
        # The floor follows the rewards, as the bound is far above them where units are uneven.
        noise_std = floored_noise(self._noise_std, self._largest_reward or self._reward_bound)
        accuracy = self._accuracy() or noise_std
        noise_over_accuracy = min(noise_std / accuracy, _MAX_NOISE_OVER_ACCURACY)
        rounds = self._exploration * 2 * largest_variance * noise_over_accuracy**2 * log_of_risk
        return min(rounds, _MAX_PHASE_ROUNDS)

    def _accuracy(self) -> float:
        """Return this phase's ε, in the rewards' units."""
        return math.ldexp(self._reward_bound, -self._phase_number)

    def _estimated_rewards(self) -> Floats:
        """Estimate the reward of each arm that is left, by least squares on this phase alone."""
        weights = np.sqrt(self._schedule.plays)
        rows = self._features[self._support]
        theta = np.linalg.lstsq(rows * weights[:, None], self._schedule.means * weights)[0]
        return self._features @ theta


class Schedule(NamedTuple):
    """The policy of a phase. It plays the design's arms in turn, and keeps their mean rewards.

    Attributes
    ----------
    arms : ndarray of shape (m, d)
        The arms to which the design gives weight.
    planned : ndarray of shape (m,)
        How often each is to be played.
    plays : ndarray of shape (m,)
        How often each has been played. `update` writes it.
    means : ndarray of shape (m,)
        The mean reward of each. `update` writes it.
    """

    arms: Floats
    planned: Floats
    plays: Floats
    means: Floats

    @kernel
    def act(self, out: Floats) -> None:
        assign(out, self.arms[self._due_arm()])

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        arm = self._due_arm()
        self.plays[arm] += 1
        self.means[arm] += (reward - self.means[arm]) / self.plays[arm]
        return False

    @kernel
    def _due_arm(self) -> int:
        """Return the arm that has had the least share of its planned plays."""
        due = 0
        for arm in range(len(self.arms)):
            if self.plays[arm] * self.planned[due] < self.plays[due] * self.planned[arm]:
                due = arm
        return due


def _orthonormal_span(points: Floats) -> Floats:
    """Return the points in a basis of their span, which changes no design and no prediction."""
    left, singular_values, _ = np.linalg.svd(points, full_matrices=False)
    is_spanned = singular_values >= _LEAST_SINGULAR_VALUE * singular_values[0]
    return np.array(left[:, is_spanned])
