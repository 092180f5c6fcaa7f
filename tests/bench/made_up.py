"""Results whose statistics are known, and cells to play."""

import json

import numpy as np
import pandas as pd

from hdbandit_bench.runs.expand import expand
from hdbandit_bench.runs.suite import Suite

ROUNDS = np.array([1, 10, 30, 100])


def runs(agent, finals, env="Toy", args=None, power=1.0, horizon=100, settings=None, **columns):
    """A seed for each final regret, reached as a power of the round. The reward is −2 × that."""
    finals = np.asarray(finals, float)
    rounds = ROUNDS * horizon // 100
    regret = np.outer(finals, (rounds / horizon) ** power).ravel()
    name, *assignments = agent.split(",")
    if settings is None:
        pairs = [assignment.split("=") for assignment in assignments]
        settings = {key: json.loads(value) for key, value in pairs}
    args = args or {}
    task_words = [env, *(f"{key}={value}" for key, value in args.items()), f"n={horizon}"]
    known = columns.get("regret_against") != "nothing"
    return pd.DataFrame(
        {
            "env": f"HDBandit-{env}-v0",
            "task": " ".join(task_words),
            "agent": agent,
            "seed": np.arange(len(finals)).repeat(len(rounds)),
            "round": np.tile(rounds, len(finals)),
            "cumulative_regret": regret if known else np.nan,
            "cumulative_reward": -2 * regret,
            "env_args": json.dumps(args),
            "horizon": horizon,
            "hide": "",
            "agent_name": name,
            "agent_args": json.dumps(settings),
            "regret_against": "optimum",
            "theorem_slope": np.nan,
            "compiled": True,
            "seconds_per_round": 1e-6,
            "code": "0",
            "versions": "{}",
        }
        | columns
    )


def together(*frames):
    return pd.concat(frames, ignore_index=True)


def cells(env, agents, **arguments):
    """The cells of some agents on one task of a single round."""
    task = {"env": env, "args": arguments}
    return expand(Suite.checked({"tasks": task, "agents": agents, "horizon": 1}))
