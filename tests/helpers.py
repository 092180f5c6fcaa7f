import contextlib
import dataclasses
import math
import pickle
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import binom
from show_outputs import with_outputs

from hdbandit_bench import rollout
from hdbandit_bench.registry import AGENTS
from hdbandit_gym import ENV_IDS

STORED = Path(__file__).parent / "stored"
"""Files that earlier releases wrote, which must still open."""
NAMES = [env_id.removeprefix("HDBandit-").removesuffix("-v0") for env_id in ENV_IDS]
CONTEXTUAL = ["Contextual", "Classification", "Wheel"]
_LEARNERS = (
    "auto lin-ucb greedy lin-ts logistic-ts square-cb "
    "lasso-bandit dr-lasso sa-lasso th-lasso sparse-ts"
)
CONTEXTUAL_LEARNERS = {name: AGENTS[name].load() for name in _LEARNERS.split()}
NATIVE = [name for name in NAMES if gym.spec(f"HDBandit-{name}-v0").vector_entry_point]
SYNTHETIC = [name for name in NATIVE if name not in CONTEXTUAL]
CHEAP = {
    "Function": {"function": "helpers:bowl", "low": [0, 0, 0], "high": 1},
    "Controller": {"steps": 5},
    "ModelTuning": {"dataset": "wine"},
}


def bowl(x):
    return 1 - float(np.sum((x - 0.3) ** 2))


def make(name, **arguments):
    return gym.make(f"HDBandit-{name}-v0", **CHEAP.get(name, {}) | arguments)


def instance_of(name, **arguments):
    return make(name, **arguments).unwrapped.instance


def problem_of(name, **arguments):
    return make(name, **arguments).unwrapped.problem


def run(name, agent_class, settings=None, hide=(), seed=0, **arguments):
    """Returns the agent, the instance and the trace."""
    env = make(name, instance_seed=seed, **arguments)
    problem = dataclasses.replace(env.unwrapped.problem, **dict.fromkeys(hide))
    agent = agent_class(problem, seed=seed, **(settings or {}))
    return agent, env.unwrapped.instance, rollout(env, agent, seed)


def mean_regret(*arguments, seeds=3, **keywords):
    traces = [run(*arguments, seed=seed, **keywords)[2] for seed in range(seeds)]
    return np.mean([trace.cumulative_regret[-1] for trace in traces])


def ask_and_tell(agent, function, rounds):
    actions = []
    for _ in range(rounds):
        actions.append(agent.act())
        agent.update(actions[-1], function(actions[-1]))
    return np.array(actions)


def allowed_misses(runs):
    """A true 95% interval misses more often in only one sample of twenty."""
    return binom.ppf(0.95, runs, 0.05)


def clone(thing):
    return pickle.loads(pickle.dumps(thing))


def needle(u):
    return 5 - 10 * math.dist(u, [0.3, 0.7])


class Simplex:
    def project(self, x):
        x = np.maximum(x, 1e-300)
        return x / x.sum()

    def argmax(self, theta):
        return np.eye(3)[np.argmax(theta)]

    def sample(self, rng):
        return rng.dirichlet(np.ones(3))


def assert_page_runs_as_shown(page, folder):
    """Another processor may round differently, so only the words must match, in any order."""
    shown = page.read_text("utf-8")
    with contextlib.chdir(folder):
        printed = with_outputs(page)
    assert sorted(re.findall("[A-Za-z]+", printed)) == sorted(re.findall("[A-Za-z]+", shown))
    for picture in re.findall(r"pictures/tutorials/(.*?png)", shown):
        assert (folder / picture).is_file()


def slow_but(values, *quick):
    """Parameters of which only the `quick` ones run in make test."""
    return [pytest.param(each, marks=[] if each in quick else pytest.mark.slow) for each in values]
