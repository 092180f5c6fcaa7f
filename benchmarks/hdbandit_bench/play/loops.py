"""The two ways to play rounds: through `step`, and compiled. They give the same result."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from hdbandit_agents import Agent
from hdbandit_agents.base import Policy
from hdbandit_agents.contextual.base import ContextualAgent, KernelAgent
from hdbandit_agents.contextual.screened import Screened
from hdbandit_agents.screens import RewardScreen
from hdbandit_bench.play.watching import player
from hdbandit_bench.play.wrappers import without_checkers
from hdbandit_gym import Problem
from hdbandit_gym.contextual.base import ContextualBanditEnv
from hdbandit_gym.contextual.round import ContextRound
from hdbandit_gym.envs import SyntheticEnv
from hdbandit_gym.envs.round import Round
from hdbandit_gym.kernels import Bound, long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.spaces import REWARD_LIMIT
from hdbandit_gym.support.arrays import Floats

_ROUND, _REGRET, _REWARD, _LEARNT, _LOWEST_REWARD = range(5)  # the slots of a chunk's tally


class Log(NamedTuple):
    """The columns of a log, which has a row for each round."""

    actions: Floats
    rewards: Floats
    regrets: Floats
    user_rewards: Floats

    @staticmethod
    def width(problem: Problem) -> int:
        return math.prod(problem.action_shape) + 2 + (problem.n_users or 0)

    @classmethod
    def split(cls, log: Floats, problem: Problem) -> "Log":
        size = math.prod(problem.action_shape)
        actions = log[..., :size].reshape(*log.shape[:-1], *problem.action_shape)
        return cls(actions, log[..., size], log[..., size + 1], log[..., size + 2 :])


def loop_for(
    env: gym.Env[Any, Any], agent: Any, seed: int | None, compiled: bool = True
) -> "StepLoop":
    """Reset `env`, and return the faster loop that is sure to be right."""
    playing = player(agent)
    if isinstance(playing, ContextualAgent):
        playing.skip_all()  # No reward will come for a round from before the reset.
    if compiled and can_compile(env, playing):
        kind = ContextualLoop if isinstance(playing, KernelAgent) else CompiledLoop
        return kind(env, playing, seed)
    return StepLoop(env, agent, seed)


class StepLoop:
    """The ordinary loop. It plays any agent in any wrapped environment."""

    def __init__(self, env: gym.Env[Any, Any], agent: Any, seed: int | None) -> None:
        self.env, self.agent = env, agent
        self.obs, info = env.reset(seed=seed)
        self.round, self.over = 0, False
        self.cumulative_reward = 0.0
        self.cumulative_regret: float = info.get("cumulative_regret", 0.0)

    def play_until(self, stop: int, log: Floats) -> None:
        """Play up to round `stop`. `log` is empty, or gets a row for each round."""
        while self.round < stop and not self.over:
            action = self.agent.act(self.obs)
            self.obs, reward, terminated, truncated, info = self.env.step(action)
            if len(log):
                log[self.round] = self._row(action, float(reward), info, log.shape[1])
            self.agent.update(action, reward, self.obs)
            self.round += 1
            self.cumulative_reward += float(reward)
            summed = self.cumulative_regret + info.get("regret", math.nan)
            self.cumulative_regret = info.get("cumulative_regret", summed)
            self.over = terminated or truncated

    def play_all(self, horizon: int, log: Floats) -> None:
        """Like `play_until`, for one who keeps nothing of an episode that is interrupted."""
        self.play_until(horizon, log)

    def _row(self, action: Any, reward: float, info: dict[str, Any], width: int) -> Floats:
        added = info.get("cumulative_regret", math.nan) - self.cumulative_regret
        row = np.append(action, [reward, info.get("regret", added)])
        users = getattr(self.env.unwrapped, "user_rewards", math.nan)
        return np.append(row, np.resize(users, width - len(row)))


class CompiledLoop(StepLoop):
    """Plays each phase of an agent in one kernel, in chunks short enough for Ctrl-C to work."""

    def __init__(self, env: gym.Env[Any, Any], agent: Any, seed: int | None) -> None:
        super().__init__(env, agent, seed)
        self._action = np.zeros(agent.problem.action_shape)
        self._chunk = 64

    def play_until(self, stop: int, log: Floats) -> None:
        while self.round < stop:
            with _ctrl_c_held():  # Otherwise a chunk could be learnt and not counted.
                self._play_chunk(stop, log)

    def play_all(self, horizon: int, log: Floats) -> None:
        self._chunk = 256
        while self.round < horizon:
            self._play_chunk(horizon, log)

    def _play_chunk(self, stop: int, log: Floats) -> None:
        env: Any = self.env.unwrapped
        start, began = self.round, time.perf_counter()
        try:
            self._play_rounds(env, min(stop - start, self._chunk), log)
        finally:
            env.episode.round = self.round
            env.episode.cumulative_regret = self.cumulative_regret
            env.episode.cumulative_reward = self.cumulative_reward
        if time.perf_counter() - began > 0.2:
            self._chunk = max(self._chunk // 2, 1)
        elif self.round - start == self._chunk:
            self._chunk *= 2

    def _play_rounds(self, env: Any, most: int, log: Floats) -> None:
        user_rewards = env.user_rewards if self.agent.reads_user_rewards else np.empty(())
        world = env.rules, env.instance.reward, env.stream, user_rewards
        policy, rounds_left = self.agent.phase()
        start = self.round
        actions, stop = (self._action, self._action.ravel()), start + min(most, rounds_left)
        tally = np.array([start, self.cumulative_regret, self.cumulative_reward, 0, math.inf])
        done = False
        try:
            done = _play(*world, policy, self.agent.screen, *actions, log, stop, tally)
        finally:  # A user's reward may raise, and the rounds before it still count.
            self.round = int(tally[_ROUND])
            self.cumulative_regret = float(tally[_REGRET])
            self.cumulative_reward = float(tally[_REWARD])
            self.agent.advance(int(tally[_LEARNT]), done, float(tally[_LOWEST_REWARD]))
        if math.isnan(self.cumulative_regret):
            raise ValueError(f"an action was not finite, in rounds {start} to {self.round}")
        self.agent.restart_if_misled()


class ContextualLoop(CompiledLoop):
    _policy: Screened | None = None

    def _play_rounds(self, env: Any, most: int, log: Floats) -> None:
        if self._policy is not self.agent.screened:  # An agent that restarts has a new one.
            self._policy = self.agent.screened
            match = _Match(env.rules, env.instance.reward, env.stream, self.agent.screened)
            self._play = Bound(match, "play")
        start = self.round
        stop = start + min(most, self.agent.rounds_until_refit)
        self.round, self.cumulative_regret, self.cumulative_reward = self._play(
            log, start, stop, self.cumulative_regret, self.cumulative_reward
        )
        self.agent.advance(self.round - start)


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Deliver a Ctrl-C once the block is done, or at once if it is pressed again."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # No exception will come of it here.
        return
    presses = []

    def hold(*press: Any) -> None:
        presses.append(press)
        if len(presses) > 1:
            handler(*press)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if len(presses) == 1:
            handler(*presses[0])


@long_kernel
def _play(
    rules: Round,
    truth: Any,
    stream: Stream,
    user_rewards: Floats,  # with no axis, if the policy learns from the mean reward
    policy: Policy,
    screen: RewardScreen,
    action: Floats,
    flat_action: Floats,
    log: Floats,
    stop: int,
    tally: Floats,
) -> bool:
    t, done = int(tally[_ROUND]), False
    while t < stop and not (done or screen.has_retracted()):
        policy.act(action)
        reward, regret, distance = rules.step(truth, stream, action, t)
        if len(log):
            size = len(flat_action)
            assign(log[t, :size], flat_action)
            log[t, size], log[t, size + 1] = reward, regret
            assign(log[t, size + 2 :], rules.user_rewards)
        if screen.admits(flat_action, reward):
            if user_rewards.ndim == 0:  # Numba compiles only the branch that applies.
                done = policy.update(action, reward)
            else:
                done = policy.update(action, user_rewards)
            tally[_LEARNT] += 1
            tally[_LOWEST_REWARD] = min(tally[_LOWEST_REWARD], reward)
        t += 1
        tally[_ROUND] = t
        tally[_REGRET] += math.nan if math.isnan(distance) else regret
        tally[_REWARD] += reward
    return done


class _Match(NamedTuple):
    rules: ContextRound
    weights: Floats
    stream: Stream
    policy: Screened

    @long_kernel
    def play(
        self, log: Floats, start: int, stop: int, total_regret: float, total_reward: float
    ) -> tuple[int, float, float]:
        deal, t = self.rules.deal, start
        while t < stop and not self.policy.has_retracted():
            arm = self.policy.choose(deal.context)
            reward, regret = self.rules.pull(self.stream, arm)
            self.policy.learn(deal.context, arm, reward)
            self.rules.source.draw(self.weights, deal, t + 1)
            if len(log):
                log[t, 0], log[t, 1], log[t, 2] = arm, reward, regret
            total_regret, total_reward = total_regret + regret, total_reward + reward
            t += 1
        return t, total_regret, total_reward


def can_compile(env: gym.Env[Any, Any], agent: Any) -> bool:
    """Whether the kernels are sure to do what `act`, `step` and `update` would."""
    env = without_checkers(env)
    if isinstance(env, SyntheticEnv) and isinstance(agent, Agent):
        plain = _inherits(env, SyntheticEnv, "step", "_play") and _inherits(
            agent, Agent, "act", "update"
        )
        low, high = env.problem.reward_range or (-math.inf, math.inf)
    elif isinstance(env, ContextualBanditEnv) and isinstance(agent, KernelAgent):
        plain = _inherits(env, ContextualBanditEnv, "step", "_play", "reset") and _inherits(
            agent, KernelAgent, "act", "update", "choose", "absorb"
        )
        low, high = env.problem.reward_range or (-REWARD_LIMIT, REWARD_LIMIT)
    else:
        return False
    return (
        plain
        and env.render_mode is None
        and not env.observer.history
        and agent.pending is None
        and not agent.avoids_failures
        and _shapes(agent.problem) == _shapes(env.problem)
        # Otherwise `update` has to check each reward.
        and agent.reward_limits[0] <= low
        and high <= agent.reward_limits[1]
    )


def _shapes(problem: Problem) -> tuple[Any, ...]:
    return problem.action_shape, problem.n_arms, problem.context_shape


def _inherits(instance: object, base: type, *methods: str) -> bool:
    return all(
        getattr(getattr(instance, name), "__func__", None) is getattr(base, name)
        for name in methods
    )
