"""Play one episode, and record it."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numba.core.event import install_timer

from hdbandit_bench.play.diagnostics import DIAGNOSTICS, Checkpoint, Diagnostic, measure
from hdbandit_bench.play.log import Log
from hdbandit_bench.play.loops import CompiledLoop, StepLoop, loop_for
from hdbandit_bench.play.players import measured
from hdbandit_bench.play.recommendations import Recommender
from hdbandit_bench.play.wrappers import as_played, attribute, stated_problem
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats, Ints

CHECKPOINTS_PER_DECADE = 20
"""How many checkpoints an episode has for each tenfold of its rounds."""


@dataclass(frozen=True, eq=False)
class Trace:
    """The record of an episode, which `rollout` returns.

    Attributes
    ----------
    rounds : ndarray of shape (checkpoints,)
        How many rounds had been played at each checkpoint. There are 20 for each tenfold, evenly
        spaced in the logarithm. They include each power of ten, and the last round.
    cumulative_regret : ndarray of shape (checkpoints,)
        The regret up to each checkpoint. It is NaN if the environment gives none.
    cumulative_reward : ndarray of shape (checkpoints,)
        The sum of the rewards up to each checkpoint.
    diagnostics : dict of ndarray of shape (checkpoints,)
        Each diagnostic that applies, by its column, with NaN where it has no value.
    actions : ndarray or None
        The action of every round, as the agent proposed it. It is None without `record_actions`.
    compiled : bool
        Whether the compiled loop played the episode.
    seconds : float
        The time spent playing, without compilation and diagnostics.
    rewards, regrets : ndarray or None
        The reward and the regret of every round. They are None without `record_actions`.
    """

    rounds: Ints
    cumulative_regret: Floats
    cumulative_reward: Floats
    diagnostics: dict[str, Floats]
    actions: Floats | None
    compiled: bool
    seconds: float
    rewards: Floats | None = None
    regrets: Floats | None = None


class _Reading(NamedTuple):
    """What is recorded at one checkpoint."""

    round: int
    cumulative_regret: float
    cumulative_reward: float
    diagnostics: dict[str, float]


def rollout(
    env: gym.Env[Any, Any],
    agent: Any,
    seed: int | None = 0,
    compiled: bool = True,
    *,
    record_actions: bool = False,
    diagnostics: Iterable[Diagnostic] | None = None,
) -> Trace:
    """Reset an environment, and let an agent play it to the end.

    The result, and the state that both are left in, are those of the ordinary loop of `act`, `step`
    and `update`. Where a compiled loop is sure to give the same, that is taken, as it is much
    faster. `Trace.compiled` says which ran.

    Parameters
    ----------
    env : gymnasium.Env
        It may be wrapped, and must have a `problem` and a horizon. Its regret is
        `info["cumulative_regret"]`, or else the sum of `info["regret"]`.
    agent : object
        Anything with `act(obs)` and `update(action, reward, obs)`. It keeps what it has learnt.
    seed : int or None, default 0
        The seed of the reset. The agent has its own.
    compiled : bool, default True
        False asks for the ordinary loop in any case.
    record_actions : bool, default False
        Whether to keep the action, the reward and the regret of every round.
    diagnostics : iterable of Diagnostic, optional
        What to measure at each checkpoint. By default it is the built-in diagnostics, and those
        from `add_diagnostic`.

    Returns
    -------
    Trace
        The regret, the reward and the diagnostics at each checkpoint.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_agents import LinTS
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-LinearSphere-v0", d=5, horizon=2000)
    >>> trace = rollout(env, LinTS(env.unwrapped.problem, seed=0), record_actions=True)
    >>> trace.rounds[-4:].tolist()
    [1585, 1778, 1995, 2000]
    >>> trace.actions.shape
    (2000, 5)

    The agent has learnt: it loses far less in the last rounds than in the first.

    >>> print(trace.regrets[-100:].sum() < trace.regrets[:100].sum() / 3)
    True
    """
    problem, horizon = problem_and_horizon(env)
    if hasattr(agent, "require_spaces"):  # a trained policy
        agent.require_spaces(env.observation_space, env.action_space)
    log = _empty_log(problem, rounds=horizon if record_actions else 0)
    wanted = list(DIAGNOSTICS.values() if diagnostics is None else diagnostics)
    regret_against = attribute(env, "regret_against") or "optimum"
    recommender = Recommender(measured(agent), problem, as_played(env))
    loop = loop_for(env, agent, seed, compiled)
    instance = getattr(env.unwrapped, "instance", None)  # The reset may have drawn a new one.

    readings = []
    seconds = 0.0
    for stop in _checkpoint_rounds(horizon):
        seconds += _play_and_time(loop, stop, log)
        at = Checkpoint(
            agent=measured(agent),
            instance=instance,
            round=loop.round,
            last=loop.over or stop == horizon,
            regret_against=regret_against,
            recommender=recommender,
        )
        values = measure(at, wanted)
        readings.append(_Reading(at.round, loop.cumulative_regret, loop.cumulative_reward, values))
        if at.last:
            break

    trace = Trace(
        rounds=np.array([reading.round for reading in readings]),
        cumulative_regret=np.array([reading.cumulative_regret for reading in readings]),
        cumulative_reward=np.array([reading.cumulative_reward for reading in readings]),
        diagnostics=_diagnostic_columns(readings, wanted),
        actions=None,
        compiled=isinstance(loop, CompiledLoop),
        seconds=seconds,
    )
    if record_actions:
        return _with_every_round(trace, log[: loop.round], problem)
    return trace


def problem_and_horizon(env: gym.Env[Any, Any]) -> tuple[Problem, int]:
    """Return what an environment states, and the most rounds that an episode of it has.

    Parameters
    ----------
    env : gymnasium.Env
        It may be wrapped. The horizon is its own `horizon`, or else its problem's, or else its
        `max_episode_steps`.

    Raises
    ------
    ValueError
        If it has no problem, or no horizon.
    """
    problem = stated_problem(env) if isinstance(env, gym.Env) else None
    if problem is None:
        raise ValueError(
            "env must be a Gymnasium environment whose unwrapped.problem is a Problem, "
            f"got {checks.brief(env)}"
        )
    time_limit = env.spec.max_episode_steps if env.spec else None
    horizon = attribute(env, "horizon") or problem.horizon or time_limit
    return problem, checks.integer("the horizon of env's problem", horizon)


def _checkpoint_rounds(horizon: int) -> list[int]:
    """Return log-spaced rounds that include each power of ten, and end at the horizon."""
    exponents = np.arange(CHECKPOINTS_PER_DECADE * math.log10(horizon)) / CHECKPOINTS_PER_DECADE
    rounds = np.append(np.round(10**exponents), horizon)
    distinct: list[int] = np.unique(rounds).astype(np.int64).tolist()
    return distinct


def _empty_log(problem: Problem, rounds: int) -> Floats:
    """Return room for so many rounds. The loops record nothing in a log without rows."""
    width = Log.width(problem)
    checks.size("record_actions=True", rounds * width, "shorten the horizon")
    return np.zeros((rounds, width))


def _play_and_time(loop: StepLoop, stop: int, log: Floats) -> float:
    """Play up to a round, and return the seconds that took, without those of compilation."""
    compilation_seconds: list[float] = []
    with install_timer("numba:compiler_lock", compilation_seconds.append):
        began = time.perf_counter()
        loop.play_until(stop, log)
        elapsed = time.perf_counter() - began
    return elapsed - sum(compilation_seconds)


def _diagnostic_columns(readings: list[_Reading], wanted: list[Diagnostic]) -> dict[str, Floats]:
    """Return an array for each diagnostic that applied at any checkpoint."""
    columns = {}
    for diagnostic in wanted:
        name = diagnostic.column
        if any(name in reading.diagnostics for reading in readings):
            values = [reading.diagnostics.get(name, math.nan) for reading in readings]
            columns[name] = np.array(values)
    return columns


def _with_every_round(trace: Trace, log: Floats, problem: Problem) -> Trace:
    played = Log.split(log, problem)
    actions: Any = played.actions
    if problem.n_arms:
        actions = actions.astype(int)
    return replace(trace, actions=actions, rewards=played.rewards, regrets=played.regrets)
