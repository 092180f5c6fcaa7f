"""Measure the noise and the size of the rewards, for an agent that must be told them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import Phase, default
from hdbandit_agents.linear.base import LinearLearner, LogLearner
from hdbandit_agents.linear.shape import obliqueness
from hdbandit_agents.parts.noise import NOISE_REPEATS, NoiseMeter
from hdbandit_gym import Problem
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats


class OneRound(NamedTuple):
    """Proposes `action`, and then holds what was played and what each user earned."""

    action: Floats  # a row for each user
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


class Calibrated(LinearLearner):
    """Plays random actions twice each, and then hands all rounds over to the agent from `build`.

    That agent is told the noise level that the repeats showed. For many users it is also told a
    guess of the norm bound, if that is hidden. Neither is certain, so its error bounds are not.
    """

    def __init__(
        self, problem: Problem, build: Callable[..., LinearLearner], *, seed: int | None = None
    ) -> None:
        super().__init__(problem, seed=seed)
        self.reads_user_rewards = problem.n_users is not None
        self.agent: LinearLearner | None = None
        self._build = build
        self._log: list[OneRound] = []
        self._round: OneRound | None = None
        self._noise = NoiseMeter(problem.noise_std)
        horizon = default(problem.horizon, math.inf)
        self._repeats = min(NOISE_REPEATS, (problem.n_users or 1) * max(horizon / 20, 2))

    def __getattr__(self, name: str) -> Any:
        """It shows what its agent shows."""
        if name in ("theta_hat", "active", "labels"):
            return getattr(self.agent, name, None)
        raise AttributeError(name)

    def estimates(self) -> Floats:
        moments = np.zeros((self.problem.n_users or 1, self.problem.d))
        for action, rewards in self._log:
            moments += rewards[:, None] * (action / self.units)
        return moments / self.units

    def update_batch(self, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from a single user's logged rows."""
        self.require(not self.reads_user_rewards, "a single user for logs", "call update")
        rows, outcomes = self._believed_log(actions, rewards)
        if isinstance(self.agent, LogLearner):
            self.agent.learn_log(rows, outcomes)
        else:
            self._log += map(OneRound, rows[:, None], outcomes[:, None])
            self._round = None
        super().advance(len(rows), True, outcomes.min(initial=math.inf))

    def recommend(self) -> Floats:
        return self.agent.recommend() if self.agent else super().recommend()

    def skip(self, action: ArrayLike | None = None) -> None:
        if self.agent:
            self.agent.skip(action)
            self.pending = self.agent.pending
        else:
            super().skip(action)

    @property
    def avoids_failures(self) -> bool:
        return self.agent.avoids_failures if self.agent else super().avoids_failures

    def _propose(self) -> Floats:
        return self.agent.act() if self.agent else super()._propose()

    def _learn(self, action: Floats, feedback: float | Floats, reward: float) -> None:
        if self.agent:
            self.agent._learn(action, feedback, reward)  # This agent has screened the round.
            super().advance(1, True, reward)
        else:
            super()._learn(action, feedback, reward)

    def advance(self, rounds: int, done: bool, lowest_reward: float) -> None:
        if self.agent:
            self.agent.advance(rounds, done, lowest_reward)
        super().advance(rounds, done, lowest_reward)

    def next_phase(self) -> Phase:
        if self.agent:
            return self.agent.phase()
        last, repeated = self._round, False
        if last:
            repeated = bool(self._log) and np.array_equal(last.action, self._log[-1].action)
            if repeated:
                gaps = (last.rewards - self._log[-1].rewards) / math.sqrt(2)
                self._noise.scatter = math.hypot(self._noise.scatter, *gaps)
                self._noise.freedom += len(gaps)
            self._log.append(last)
        if self._noise.freedom >= self._repeats:
            self.agent = self._hand_over()
            return self.agent.phase()
        users, actions = self.problem.n_users or 1, self.problem.action_set
        aims = self.rng.normal(size=(users, actions.d)) / self.units
        rows = last.action if last and not repeated else map(actions.argmax, aims)
        self._round = OneRound(np.array(list(rows)), np.zeros(users))
        return Phase(self._round, 1)

    def _hand_over(self) -> LinearLearner:
        problem = replace(self.problem, noise_std=self._noise.std)
        actions, rewards = map(np.concatenate, zip(*self._log, strict=True))
        if problem.n_users and problem.norm_bound is None:
            # It errs on the large side, which costs little: a random action earns ‖θ‖‖x‖/√d.
            lengths = math.hypot(*np.ravel(actions / self.units)) * float(self.units.min())
            typical = math.sqrt(problem.d) * math.hypot(*rewards) / (lengths or 1)
            problem = replace(problem, norm_bound=2 * obliqueness(problem.action_set) * typical)
        agent = self._build(problem, seed=int(self.rng.integers(2**63)))
        if isinstance(agent, LogLearner):
            agent.learn_log(actions, rewards)
        else:
            for action, earned in self._log:
                agent._learn(action, earned, earned.mean())
        self._log = []
        return agent
