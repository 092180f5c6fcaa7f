"""Time agents and environments through every interface: python benchmarks/sweep.py

It prints the microseconds of CPU time that a round takes in each, at a small and a large size. A
cell that is far above its row's least shows where to profile.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hdbandit_bench import collect, evaluate, rollout
from hdbandit_bench.cli import app
from hdbandit_bench.registry import AGENTS

HORIZON = 300
EPISODES = 4  # of an agent
SUB_ENVS = 200

# An environment, its two values of d, its other arguments, and the agents that play it.
CASES: list[tuple[str, tuple[int, int], dict[str, Any], list[str]]] = [
    ("FewVars", (7, 700), {"reward": "levy"}, ["auto", "sparse-zoom", "cab", "spsa"]),
    ("FewVarsSwitching", (7, 700), {}, ["cab"]),
    ("LowRank", (7, 140), {"reward": "saddle"}, ["auto", "subspace-zoom"]),
    ("LowRankSwitching", (7, 140), {}, ["subspace-zoom"]),
    ("LinearSphere", (7, 140), {}, ["auto", "lin-ts", "oful", "alb", "estc"]),
    ("LinearEllipsoid", (7, 70), {}, ["dither", "oful"]),
    ("LinearFinite", (7, 70), {}, ["lin-ts", "phased-elim"]),
    ("Clustered", (3, 14), {"n_users": 30}, ["cluster", "club"]),
    ("Contextual", (7, 350), {}, ["auto", "lin-ucb", "lin-ts", "sa-lasso", "sparse-ts"]),
]


def _microseconds(work: Callable[[], object], rounds: int) -> float:
    work()  # This compiles.
    began = time.process_time()
    work()
    return 1e6 * (time.process_time() - began) / rounds


def _agent_row(env_id: str, arguments: dict[str, Any], name: str) -> dict[str, float]:
    def play(**options: Any) -> None:
        env = gym.make(env_id, horizon=HORIZON, **arguments)
        rollout(env, AGENTS[name].load()(env.get_wrapper_attr("problem"), seed=0), **options)

    def command() -> None:
        options = [f"--env-arg={key}={value}" for key, value in arguments.items()]
        options += [f"--agent={name}", f"--horizon={HORIZON}", f"--episodes={EPISODES}", "--jobs=1"]
        with TemporaryDirectory() as folder, redirect_stdout(StringIO()):
            app(["collect", env_id, *options, f"--out={folder}/a.npz"], standalone_mode=False)

    many = partial(collect, env_id, name, EPISODES, env_args=arguments, horizon=HORIZON, jobs=1)
    return {
        "step loop": _microseconds(partial(play, compiled=False, diagnostics=[]), HORIZON),
        "bare rollout": _microseconds(partial(play, diagnostics=[]), HORIZON),
        "rollout": _microseconds(play, HORIZON),
        "collect": _microseconds(many, EPISODES * HORIZON),
        "command": _microseconds(command, EPISODES * HORIZON),
    }


def _vector_row(env_id: str, arguments: dict[str, Any]) -> dict[str, float]:
    arguments = arguments | {"horizon": HORIZON}
    envs = gym.make_vec(env_id, SUB_ENVS, resample_instance=True, **arguments)
    actions = np.asarray(envs.action_space.sample())

    def episode() -> None:
        envs.reset()
        for _ in range(HORIZON):
            envs.step(actions)

    judge = partial(evaluate, lambda *_: (actions, None), env_id, SUB_ENVS, env_args=arguments)
    return {
        "vector env": _microseconds(episode, SUB_ENVS * HORIZON),
        "evaluate": _microseconds(judge, SUB_ENVS * HORIZON),
    }


def _rows() -> Iterator[dict[str, Any]]:
    for env, sizes, others, agents in CASES:
        env_id = f"HDBandit-{env}-v0"
        for d in sizes:
            arguments = others | {"d": d}
            for name in agents:
                yield {"task": f"{env} d={d}", "agent": name} | _agent_row(env_id, arguments, name)
            yield {"task": f"{env} d={d}", "agent": ""} | _vector_row(env_id, arguments)


if __name__ == "__main__":
    with threadpool_limits(1):
        table = pd.DataFrame(_rows())
    print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format))
