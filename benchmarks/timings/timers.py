"""Ways to time a step, a round or a whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from hdbandit_bench import rollout
from timings.figures import Timer

_SAMPLED_ACTIONS = 50
_PEAK_MEMORY = """
import pathlib
import gymnasium as gym, hdbandit_agents as agents, hdbandit_bench as bench
env = gym.make("HDBandit-{name}-v0", **{arguments})
bench.rollout(env, agents.{agent}(env.unwrapped.problem, seed=0))
status = pathlib.Path("/proc/self/status").read_text()
print(int(status.split("VmHWM:")[1].split()[0]) / 1024)
"""


def seconds(work: Callable[[], object], per: int = 1) -> float:
    """Do some work, and return how long a unit of it took.

    Parameters
    ----------
    work : callable
        It takes no arguments.
    per : int, default 1
        How many units it does.
    """
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) / per


def timing(work: Callable[[], object], per: int = 1) -> Timer:
    """Return a timer that calls `seconds`.

    Parameters
    ----------
    work : callable
        It takes no arguments.
    per : int, default 1
        How many units it does.
    """
    return lambda: seconds(work, per)


def stepping(env: Any, steps: int) -> Timer:
    """Return a timer of one step. The resets that a single CartPole needs are not counted.

    Parameters
    ----------
    env : gymnasium.Env or VectorEnv
        It gets random actions.
    steps : int
        How many steps each call averages over.
    """
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(_SAMPLED_ACTIONS)]
    env.step(actions[0])

    def timer() -> float:
        total = 0.0
        for t in range(steps):
            began = time.perf_counter()
            _, _, terminated, truncated, _ = env.step(actions[t % _SAMPLED_ACTIONS])
            total += time.perf_counter() - began
            if terminated is True or truncated is True:  # A vector env gives arrays, and resets.
                env.reset()
        return total / steps

    return timer


def playing(name: str, agent: Callable[..., Any], horizon: int, **arguments: Any) -> Timer:
    """Return a timer of one round of `rollout`: the agent's work and the environment's.

    Parameters
    ----------
    name : str
        The environment, such as "FewVars".
    agent : callable
        The agent's class.
    horizon : int
        How many rounds each call averages over.
    **arguments : object
        For the environment.
    """
    env = gym.make(f"HDBandit-{name}-v0", horizon=horizon, **arguments)
    problem = env.get_wrapper_attr("problem")
    return lambda: rollout(env, agent(problem, seed=0)).seconds / horizon


def printed_by(code: str, **environment: str) -> float:
    """Return the number that some code prints, in a process of its own.

    Parameters
    ----------
    code : str
        Python source.
    **environment : str
        Further environment variables.
    """
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return float(done.stdout)


def peak_megabytes(name: str, agent: str, **arguments: int) -> float:
    """Return the most memory that a new process takes for one rollout.

    Parameters
    ----------
    name : str
        The environment, such as "FewVars".
    agent : str
        The name of the agent's class.
    **arguments : int
        For the environment.
    """
    return printed_by(_PEAK_MEMORY.format(name=name, agent=agent, arguments=arguments))
