"""Play one episode, and record it."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numba.core.event import install_timer

from hdbandit_bench.play.diagnostics import DIAGNOSTICS, Checkpoint, Diagnostic, measure
from hdbandit_bench.play.log import Log
from hdbandit_bench.play.loops import CompiledLoop, loop_for
from hdbandit_bench.play.players import measured
from hdbandit_bench.play.recommendations import Recommender
from hdbandit_bench.play.wrappers import as_played, attribute, stated_problem
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats, Ints

CHECKPOINTS_PER_DECADE = 20


@dataclass(frozen=True, eq=False)
class Trace:
    """An episode at its checkpoints, `rounds`. The regret is NaN where the optimum is unknown."""

    rounds: Ints
    cumulative_regret: Floats
    cumulative_reward: Floats
    diagnostics: dict[str, Floats]
    """Each diagnostic that applies, with NaN where it has no value."""
    actions: Floats | None
    """Every action as the agent proposed it, if they were recorded."""
    compiled: bool
    seconds: float
    """The time spent playing, without compilation and diagnostics."""
    rewards: Floats | None = None
    """Those of every round, if the actions were recorded. So too the `regrets`."""
    regrets: Floats | None = None


def checkpoints(horizon: int) -> Ints:
    """Log-spaced rounds that include each power of ten, and end at the horizon."""
    exponents = np.arange(CHECKPOINTS_PER_DECADE * math.log10(horizon)) / CHECKPOINTS_PER_DECADE
    return np.unique(np.append(np.round(10**exponents), horizon)).astype(np.int64)


def problem_and_horizon(env: gym.Env[Any, Any]) -> tuple[Problem, int]:
    """What an environment states, and the most rounds that an episode of it has."""
    if not (isinstance(env, gym.Env) and (problem := stated_problem(env))):
        raise ValueError(
            "env must be a Gymnasium environment whose unwrapped.problem is a Problem, "
            f"got {checks.brief(env)}"
        )
    limit = env.spec.max_episode_steps if env.spec else None
    horizon = attribute(env, "horizon") or problem.horizon or limit
    return problem, checks.integer("the horizon of env's problem", horizon)


def rollout(
    env: gym.Env[Any, Any],
    agent: Any,
    seed: int | None = 0,
    compiled: bool = True,
    *,
    record_actions: bool = False,
    diagnostics: Iterable[Diagnostic] | None = None,
) -> Trace:
    """Reset `env` with `seed`, and let `agent` play it to the end.

    The result, and the state that both are left in, are those of the reset/step loop. That loop
    is taken whenever the compiled one could differ from it; `Trace.compiled` says which ran.
    `diagnostics` takes the place of the registered ones.
    """
    problem, horizon = problem_and_horizon(env)
    if hasattr(agent, "require_spaces"):  # a trained policy
        agent.require_spaces(env.observation_space, env.action_space)
    log_shape = (horizon if record_actions else 0, Log.width(problem))
    checks.size("record_actions=True", math.prod(log_shape), "shorten the horizon")
    log = np.zeros(log_shape)
    wanted = list(DIAGNOSTICS.values() if diagnostics is None else diagnostics)
    against = attribute(env, "regret_against") or "optimum"
    recommender = Recommender(measured(agent), problem, as_played(env))
    loop = loop_for(env, agent, seed, compiled)
    instance = getattr(env.unwrapped, "instance", None)  # The reset may have drawn a new one.

    totals, measures, seconds = [], [], 0.0
    compiling: list[float] = []
    for stop in checkpoints(horizon).tolist():
        with install_timer("numba:compiler_lock", compiling.append):
            began = time.perf_counter()
            loop.play_until(stop, log)
            seconds += time.perf_counter() - began
        totals.append((loop.round, loop.cumulative_regret, loop.cumulative_reward))
        last = loop.over or stop == horizon
        at = Checkpoint(measured(agent), instance, loop.round, last, against, recommender)
        measures.append(measure(at, wanted))
        if last:
            break

    rounds, regret, reward = map(np.array, zip(*totals, strict=True))
    columns = {
        each.column: np.array([values.get(each.column, math.nan) for values in measures])
        for each in wanted
        if any(each.column in values for values in measures)
    }
    actions, *outcomes = Log.split(log[: loop.round], problem)[:3] if record_actions else [None] * 3
    if problem.n_arms and actions is not None:
        actions = actions.astype(int)
    compiled, seconds = isinstance(loop, CompiledLoop), seconds - sum(compiling)
    return Trace(rounds, regret, reward, columns, actions, compiled, seconds, *outcomes)
