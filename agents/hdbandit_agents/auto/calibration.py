"""Measure the noise and the size of the rewards, for a linear agent that must be told them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent
from hdbandit_agents.delegation import Delegator
from hdbandit_agents.linear.base.agent import LinearAgent
from hdbandit_agents.models.noise import NOISE_REPEATS, NoiseMeter
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default
from hdbandit_gym import Problem
from hdbandit_gym.action_sets.shape import obliqueness
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats

_ROUNDS_OF_THE_HORIZON_PER_PAIR = 20  # So the pairs take at most a tenth of a short run.
_FEWEST_PAIRS = 2
_NORM_MARGIN = 2  # A guess of ‖θ‖ errs on the large side, which costs little.


def informed(build: Callable[..., Any], problem: Problem, *, seed: int | None) -> BaseAgent:
    """Build a linear agent, at once if the problem states what it needs, and else once measured.

    Parameters
    ----------
    build : callable
        The agent's class, which is called as `build(problem, seed=seed)`.
    problem : Problem
        A linear problem.
    seed : int or None
        Fixes the agent's draws.
    """
    lacks_a_norm_bound = problem.n_users is not None and problem.norm_bound is None
    if problem.noise_std is None or lacks_a_norm_bound:
        return Calibrated(problem, build, seed=seed)
    agent: BaseAgent = build(problem, seed=seed)
    return agent


class Calibrated(Delegator):
    """Its delegate is first a `NoiseProbe`, and then the agent that the probe has built.

    That agent takes a measured noise level for the truth, so its error bounds are estimates.

    Parameters
    ----------
    problem : Problem
        A linear problem that hides its noise, or with many users its norm bound.
    build : callable
        The class of the agent that takes over.
    seed : int, optional
        Fixes the draws of both.
    """

    _probe: Any = None

    def __init__(
        self, problem: Problem, build: Callable[..., Any], *, seed: int | None = None
    ) -> None:
        super().__init__(problem)
        self._probe = NoiseProbe(problem, build, seed=seed)

    @property
    def delegate(self) -> Any:  # type: ignore[override]
        probe = self._probe
        if probe is None or probe.successor is None:
            return probe
        if probe.successor._has_restarted:  # Its wild reward has spoilt the measurement too.
            probe.measure_again()
            return probe
        return probe.successor

    def update_batch(self, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from a single user's log.

        Parameters
        ----------
        actions : array_like of shape (n, d)
            What was played in each round.
        rewards : array_like of shape (n,)
            What it earned.
        """
        self.require(self.problem.n_users is None, "a single user for logs", "call update")
        learner = self.delegate
        learner.update_batch(actions, rewards)
        if learner is not self._probe and self.delegate is self._probe:
            self._probe.update_batch(actions, rewards)  # The log showed up an early reward.


class NoiseProbe(LinearAgent):
    """Plays random actions twice each. The gaps between the two rewards show the noise.

    Parameters
    ----------
    problem : Problem
        A linear problem.
    build : callable
        The class of the agent that takes over.
    seed : int, optional
        Fixes the draws.

    Attributes
    ----------
    successor : Agent or None
        Once there are enough pairs, that agent. It has learnt from all of the probe's rounds.
    """

    theta_hat = active = labels = None  # Its successor may show these, and it has none yet.
    _public_name = "Auto"

    def __init__(
        self, problem: Problem, build: Callable[..., Any], *, seed: int | None = None
    ) -> None:
        super().__init__(problem, seed=seed)
        self.successor: Any = None
        self._reads_user_rewards = problem.n_users is not None
        self._users = problem.n_users or 1
        self._build = build
        self._log: list[OneRound] = []
        self._latest: OneRound | None = None
        self._noise = NoiseMeter(problem.noise_std)
        horizon = default(problem.horizon, math.inf)
        affordable_pairs = max(horizon / _ROUNDS_OF_THE_HORIZON_PER_PAIR, _FEWEST_PAIRS)
        self._gaps_needed = min(NOISE_REPEATS, self._users * affordable_pairs)

    def next_phase(self) -> Phase:
        latest = self._latest
        is_complete_pair = latest is not None and self._record(latest)
        if self._noise.degrees_of_freedom >= self._gaps_needed:
            self.successor = self._build_successor()
        aims = self.rng.normal(size=(self._users, self.problem.d)) / self._units
        if latest is None or is_complete_pair:
            action = np.array([self.problem.action_set.argmax(aim) for aim in aims])
        else:
            action = latest.action.copy()
        self._latest = OneRound(action, rewards=np.zeros(self._users))
        return Phase(self._latest, rounds=1)

    def update_batch(self, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Keep a single user's log for the successor.

        Parameters
        ----------
        actions : array_like of shape (n, d)
            What was played in each round.
        rewards : array_like of shape (n,)
            What it earned.
        """
        rows, outcomes = self._screened_log(actions, rewards)
        self._log += map(OneRound, rows[:, None], outcomes[:, None])
        self._latest = None
        self._advance_phase(len(rows), True, outcomes.min(initial=math.inf))

    def measure_again(self) -> None:
        """Forget the successor and the rounds so far, but not which reward was wild."""
        self._restart(keeping=("_reward_screen", "_names"))

    def _theta_direction(self) -> Floats:
        # The actions are random, so Σ reward · action points roughly along θ.
        moments = np.zeros((self._users, self.problem.d))
        for action, rewards in self._log:
            moments += rewards[:, None] * (action / self._units)
        return moments / self._units

    def _record(self, latest: "OneRound") -> bool:
        """Log a round, and return whether it completes a pair."""
        is_repeat = bool(self._log) and np.array_equal(latest.action, self._log[-1].action)
        if is_repeat:
            gaps = (latest.rewards - self._log[-1].rewards) / math.sqrt(2)  # each of variance σ²
            self._noise.scatter = math.hypot(self._noise.scatter, *gaps)
            self._noise.degrees_of_freedom += len(gaps)
        self._log.append(latest)
        return is_repeat

    def _build_successor(self) -> Any:
        actions = np.concatenate([each.action for each in self._log])
        rewards = np.concatenate([each.rewards for each in self._log])
        problem = replace(self.problem, noise_std=self._noise.std)
        if problem.n_users and problem.norm_bound is None:
            problem = replace(problem, norm_bound=self._guess_norm_bound(actions, rewards))
        agent = self._build(problem, seed=int(self.rng.integers(2**63)))
        if problem.n_users:
            for action, earned in self._log:
                agent._learn(action, earned, earned.mean())
        else:
            agent._learn_log(actions, rewards)
        agent._reward_screen = self._reward_screen
        agent._names = self._names
        self._log = []
        return agent

    def _guess_norm_bound(self, actions: Floats, rewards: Floats) -> float:
        """A random action x earns about ‖θ‖‖x‖/√d."""
        lengths = math.hypot(*np.ravel(actions / self._units)) * float(self._units.min())
        typical_norm = math.sqrt(self.problem.d) * math.hypot(*rewards) / (lengths or 1)
        return _NORM_MARGIN * obliqueness(self.problem.action_set) * typical_norm


class OneRound(NamedTuple):
    """A policy for one round, which then serves as that round's record.

    Attributes
    ----------
    action : ndarray of shape (users, d)
        What it proposes, and afterwards what was played.
    rewards : ndarray of shape (users,)
        What each user earned.
    """

    action: Floats
    rewards: Floats

    @long_kernel
    def act(self, out: Floats) -> None:
        for i, value in enumerate(self.action.flat):
            out.flat[i] = value

    @long_kernel
    def update(self, action: Floats, reward: Any) -> bool:
        for i, value in enumerate(action.flat):
            self.action.flat[i] = value
        if action.ndim == 1:
            self.rewards[0] = reward
        else:
            assign(self.rewards, reward)
        return True
