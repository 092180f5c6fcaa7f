"""Play one episode, and record it."""

import math
import time
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numba.core.event import install_timer

from hdbandit_bench.play.diagnostics import diagnose
from hdbandit_bench.play.loops import CompiledLoop, StepLoop, can_compile
from hdbandit_gym.envs import BanditEnv
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats, Ints

CHECKPOINTS_PER_DECADE = 20


@dataclass(frozen=True, eq=False)
class Trace:
    """An episode at its checkpoints, `rounds`. The regret is NaN where the optimum is unknown."""

    rounds: Ints
    cumulative_regret: Floats
    cumulative_reward: Floats
    diagnostics: dict[str, Floats]
    actions: Floats | None
    """Every action as the agent proposed it, if they were recorded."""
    compiled: bool
    seconds: float
    """The time spent playing, without compilation and diagnostics."""


def checkpoints(horizon: int) -> Ints:
    """Log-spaced rounds that include each power of ten, and end at the horizon."""
    exponents = np.arange(CHECKPOINTS_PER_DECADE * math.log10(horizon)) / CHECKPOINTS_PER_DECADE
    return np.unique(np.append(np.round(10**exponents), horizon)).astype(np.int64)


def rollout(
    env: gym.Env[Any, Any],
    agent: Any,
    seed: int | None = 0,
    compiled: bool = True,
    *,
    record_actions: bool = False,
) -> Trace:
    """Reset `env` with `seed`, and let `agent` play it to the end.

    The result, and the state that both are left in, are those of the reset/step loop. That loop
    is taken whenever the compiled one could differ from it; `Trace.compiled` says which ran.
    """
    bandit = env.unwrapped
    if not isinstance(bandit, BanditEnv):
        raise ValueError(f"env must be an HDBandit environment, got {checks.brief(bandit)}")
    shape = bandit.problem.action_shape
    log_shape = (bandit.horizon if record_actions else 0, math.prod(shape))
    checks.size("record_actions=True", math.prod(log_shape), "shorten the horizon")
    log = np.zeros(log_shape)
    compiled = compiled and can_compile(env, agent)
    loop = (CompiledLoop if compiled else StepLoop)(env, agent, seed)

    totals, measures, seconds = [], [], 0.0
    compiling: list[float] = []
    for stop in checkpoints(bandit.horizon).tolist():
        with install_timer("numba:compiler_lock", compiling.append):
            began = time.perf_counter()
            loop.play_until(stop, log)
            seconds += time.perf_counter() - began
        totals.append((loop.round, loop.cumulative_regret, loop.cumulative_reward))
        measures.append(diagnose(agent, bandit.instance))
        if loop.over:
            break

    rounds, regret, reward = map(np.array, zip(*totals, strict=True))
    diagnostics = {
        name: np.array([at.get(name, math.nan) for at in measures]) for name in measures[-1]
    }
    actions = log[: loop.round].reshape(-1, *shape) if record_actions else None
    return Trace(rounds, regret, reward, diagnostics, actions, compiled, seconds - sum(compiling))
