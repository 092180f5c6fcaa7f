"""The two ways to play rounds: through `step`, and compiled. They give the same result."""

import math
import time
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_agents.contextual.base import ContextualAgent
from hdbandit_agents.contextual.compiled import CompiledAgent, InContext
from hdbandit_agents.phases import Agent
from hdbandit_bench.play import match
from hdbandit_bench.play.interrupts import ctrl_c_held
from hdbandit_bench.play.players import player
from hdbandit_bench.play.wrappers import without_checkers
from hdbandit_gym import Problem
from hdbandit_gym.envs import SyntheticEnv
from hdbandit_gym.envs.contextual.base import ContextualBanditEnv
from hdbandit_gym.kernels import Bound
from hdbandit_gym.observations import REWARD_LIMIT
from hdbandit_gym.support.arrays import Floats

FIRST_CHUNK = 64
"""How many rounds a kernel plays at first. The number doubles while that is quick."""
FIRST_CHUNK_OF_A_WHOLE_EPISODE = 256
LONGEST_CHUNK_SECONDS = 0.2
"""A kernel cannot be interrupted, so this is about how long Ctrl-C may have to wait."""


def loop_for(
    env: gym.Env[Any, Any], agent: Any, seed: int | None, compiled: bool = True
) -> "StepLoop":
    """Reset an environment, and return the faster loop that is sure to be right.

    Parameters
    ----------
    env : gymnasium.Env
        It may be wrapped.
    agent : object
        Anything with `act` and `update`.
    seed : int or None
        The seed of the reset.
    compiled : bool, default True
        False asks for the step loop in any case.
    """
    playing = player(agent)
    if isinstance(playing, ContextualAgent):
        playing.skip_all()  # No reward will come for a round from before the reset.
    if compiled and can_compile(env, playing):
        return CompiledLoop(env, agent, seed)
    return StepLoop(env, agent, seed)


class StepLoop:
    """The ordinary loop. It plays any agent in any wrapped environment.

    Parameters
    ----------
    env : gymnasium.Env
        It is reset.
    agent : object
        Anything with `act` and `update`.
    seed : int or None
        The seed of the reset.

    Attributes
    ----------
    round : int
        How many rounds have been played.
    over : bool
        Whether the environment has ended the episode.
    cumulative_reward, cumulative_regret : float
        The totals so far. The regret is NaN if the environment gives none.
    """

    def __init__(self, env: gym.Env[Any, Any], agent: Any, seed: int | None) -> None:
        self.env = env
        self.agent = agent
        self.obs, info = env.reset(seed=seed)
        self.round = 0
        self.over = False
        self.cumulative_reward = 0.0
        self.cumulative_regret: float = info.get("cumulative_regret", 0.0)

    def play_until(self, stop: int, log: Floats) -> None:
        """Play on, so that the episode can be continued even after an interruption.

        Parameters
        ----------
        stop : int
            How many rounds the episode should have by the end.
        log : ndarray
            Gets a row for each round, as `Log` reads it, unless it is empty.
        """
        while self.round < stop and not self.over:
            action = self.agent.act(self.obs)
            self.obs, reward, terminated, truncated, info = self.env.step(action)
            if len(log):
                log[self.round] = self._row(action, float(reward), info, width=log.shape[1])
            self.agent.update(action, reward, self.obs)
            self.round += 1
            self.cumulative_reward += float(reward)
            summed_regret = self.cumulative_regret + info.get("regret", math.nan)
            self.cumulative_regret = info.get("cumulative_regret", summed_regret)
            self.over = terminated or truncated

    def play_all(self, horizon: int, log: Floats) -> None:
        """Play the whole episode, for a caller that keeps nothing of an interrupted one.

        Parameters
        ----------
        horizon : int
            The episode's length.
        log : ndarray
            As for `play_until`.
        """
        self.play_until(horizon, log)

    def _row(self, action: Any, reward: float, info: dict[str, Any], width: int) -> Floats:
        added_regret = info.get("cumulative_regret", math.nan) - self.cumulative_regret
        row = np.append(action, [reward, info.get("regret", added_regret)])
        user_rewards = getattr(self.env.unwrapped, "user_rewards", math.nan)
        return np.append(row, np.resize(user_rewards, width - len(row)))


class CompiledLoop(StepLoop):
    """Plays each phase of an agent in one kernel, in chunks short enough for Ctrl-C to work.

    It calls the hooks that `Agent` and `CompiledAgent` keep for it.

    Parameters
    ----------
    env : gymnasium.Env
        One for which `can_compile` holds. It is reset.
    agent : BaseAgent
        The agent, or one that hands its calls to it.
    seed : int or None
        The seed of the reset.
    """

    def __init__(self, env: gym.Env[Any, Any], agent: Any, seed: int | None) -> None:
        super().__init__(env, agent, seed)
        self._bandit: Any = env.unwrapped
        self._chunk = FIRST_CHUNK
        self._policy: Any = None

    def play_until(self, stop: int, log: Floats) -> None:
        while self.round < stop:
            with ctrl_c_held():
                self._play_chunk(stop, log)

    def play_all(self, horizon: int, log: Floats) -> None:
        self._chunk = FIRST_CHUNK_OF_A_WHOLE_EPISODE
        while self.round < horizon:
            self._play_chunk(horizon, log)

    def _play_chunk(self, stop: int, log: Floats) -> None:
        start = self.round
        began = time.perf_counter()
        self._play_rounds(min(stop - start, self._chunk), log)
        if time.perf_counter() - began > LONGEST_CHUNK_SECONDS:
            self._chunk = max(self._chunk // 2, 1)
        elif self.round - start == self._chunk:
            self._chunk *= 2

    def _play_rounds(self, most: int, log: Floats) -> None:
        agent = player(self.agent)  # A delegate may change in mid-run.
        policy, rounds_left = agent._current_phase()
        if policy is not self._policy:
            self._policy = policy
            self._play = self._kernel_for(agent, policy)
        start = self.round
        tally = match.new_tally(start, self.cumulative_regret, self.cumulative_reward)
        done = False
        try:
            done = self._play(log, start + min(most, rounds_left), tally)
        finally:  # A user's reward may raise, and the rounds before it still count.
            self._take_totals(tally)
            learnt = int(tally[match.LEARNT])
            agent._resume_after(learnt, done, float(tally[match.LOWEST_REWARD]))
        if math.isnan(self.cumulative_regret):
            raise ValueError(f"an action was not finite, in rounds {start} to {self.round}")

    def _kernel_for(self, agent: Any, policy: Any) -> Bound:
        """Return `Match.play`, with all the arguments that stay the same in a phase."""
        env = self._bandit
        user_rewards = np.empty(())
        if isinstance(agent, CompiledAgent):
            shown = env.rules.coming.context
            policy = InContext(policy, shown=shown, context=np.empty_like(shown))
        elif agent._reads_user_rewards:
            user_rewards = env.user_rewards
        action = np.zeros(env.problem.action_shape or 1)  # An arm is an array of one number.
        pairing = match.Match(
            rules=env.rules,
            truth=env.instance.reward,
            stream=env.stream,
            policy=policy,
            screen=agent._reward_screen,
        )
        return Bound(pairing, "play", action, action.ravel(), user_rewards)

    def _take_totals(self, tally: Floats) -> None:
        episode = self._bandit.episode
        episode.round = self.round = int(tally[match.ROUND])
        episode.cumulative_regret = self.cumulative_regret = float(tally[match.REGRET])
        episode.cumulative_reward = self.cumulative_reward = float(tally[match.REWARD])


def can_compile(env: gym.Env[Any, Any], agent: Any) -> bool:
    """Say whether the kernels are sure to do what `act`, `step` and `update` would.

    Parameters
    ----------
    env : gymnasium.Env
        Any wrapper but Gymnasium's own checkers rules it out.
    agent : object
        The agent that plays, as `player` finds it.
    """
    env = without_checkers(env)
    if isinstance(env, SyntheticEnv) and isinstance(agent, Agent):
        env_is_plain = _inherits(env, SyntheticEnv, "step", "_play")
        agent_is_plain = _inherits(agent, Agent, "act", "update")
        low, high = env.problem.reward_range or (-math.inf, math.inf)
    elif isinstance(env, ContextualBanditEnv) and isinstance(agent, CompiledAgent):
        env_is_plain = _inherits(env, ContextualBanditEnv, "step", "_play", "reset")
        agent_is_plain = _inherits(agent, CompiledAgent, "act", "update", "choose", "absorb")
        low, high = env.problem.reward_range or (-REWARD_LIMIT, REWARD_LIMIT)
    else:
        return False
    least, most = agent.reward_limits
    takes_every_reward = least <= low and high <= most  # Otherwise `update` has to check each.
    return (
        env_is_plain
        and agent_is_plain
        and takes_every_reward
        and env.render_mode is None
        and not env.observer.history
        and agent.pending is None
        and not agent._avoids_failures
        and _shapes(agent.problem) == _shapes(env.problem)
    )


def _shapes(problem: Problem) -> tuple[Any, ...]:
    return problem.action_shape, problem.n_arms, problem.context_shape


def _inherits(instance: object, base: type, *methods: str) -> bool:
    """Whether none of these methods has been overridden, in a subclass or on the instance."""
    return all(
        getattr(getattr(instance, name), "__func__", None) is getattr(base, name)
        for name in methods
    )
