"""Timers, and ratios between them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import hdbandit_bench as bench

Timer = Callable[[], float]


class Figure(NamedTuple):
    what: str
    value: float
    at_least: float = -np.inf
    at_most: float = np.inf


def ratio(first: Timer, second: Timer, repeats: int = 7) -> float:
    """The two take turns, so that a busy spell of the machine slows both."""
    return float(np.median([first() / second() for _ in range(repeats)]))


def seconds(work: Callable[[], object], per: int = 1) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) / per


def stepping(env: Any, steps: int) -> Timer:
    """Seconds for a step. The resets that a single CartPole needs are not counted."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(50)]
    env.step(actions[0])

    def timer() -> float:
        total = 0.0
        for t in range(steps):
            began = time.perf_counter()
            _, _, terminated, truncated, _ = env.step(actions[t % 50])
            total += time.perf_counter() - began
            if terminated is True or truncated is True:
                env.reset()
        return total / steps

    return timer


def playing(env_id: str, agent: Callable[..., Any], horizon: int, **arguments: Any) -> Timer:
    """Seconds for a round of the agent and the environment together."""
    env = gym.make(f"HDBandit-{env_id}-v0", horizon=horizon, **arguments)
    problem = env.get_wrapper_attr("problem")
    return lambda: bench.rollout(env, agent(problem, seed=0)).seconds / horizon


def python(code: str, **environment: str) -> float:
    """The number that some code prints, in a process of its own."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, check=True
    )
    return float(done.stdout)


def peak_megabytes(env_id: str, agent: str, **arguments: int) -> float:
    return python(
        "import gymnasium as gym, hdbandit_agents as agents, hdbandit_bench as bench, pathlib\n"
        f"env = gym.make('HDBandit-{env_id}-v0', **{arguments})\n"
        f"bench.rollout(env, agents.{agent}(env.unwrapped.problem, seed=0))\n"
        "status = pathlib.Path('/proc/self/status').read_text()\n"
        "print(int(status.split('VmHWM:')[1].split()[0]) / 1024)"
    )
