"""A user's function: its noise, and its bounds."""

import copy
import functools
import random
import sys

import numpy as np
import pytest
from helpers import clone, make
from scipy import stats

from hdbandit_agents import Uniform
from hdbandit_bench import rollout

RNG, LEGACY, PYTHONS = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
NESTED = {"noise": [np.random.default_rng(0)]}
THIS_MODULE = sys.modules[__name__]


def from_the_module(x):
    return RNG.normal()


def with_a_default(x, source=np.random.default_rng(0)):  # noqa: B008
    return source.normal()


def closure(source):
    return lambda x: source.normal()


class Simulator:
    shared = np.random.default_rng(0)

    def __init__(self):
        self.own = np.random.default_rng(0)

    def __call__(self, x):
        return self.own.normal()

    def method(self, x):
        return self.shared.normal()


WAYS = {
    "parameter": lambda x, rng: rng.normal(),
    "module": from_the_module,
    "helper": lambda x: sum(from_the_module(x) for _ in range(1)),
    "another module": lambda x: THIS_MODULE.RNG.normal(),
    "RandomState": lambda x: LEGACY.randn(),
    "Random": lambda x: PYTHONS.gauss(0, 1),
    "container": lambda x: NESTED["noise"][0].normal(),
    "numpy": lambda x: np.random.randn(),  # noqa: NPY002
    "random": lambda x: random.gauss(0, 1),
    "scipy": lambda x: stats.norm.rvs(),
    "default": with_a_default,
    "closure": closure(np.random.default_rng(0)),
    "partial": functools.partial(with_a_default, source=np.random.default_rng(0)),
    "object": Simulator(),
    "class": Simulator().method,
}


def rewards(env, seed=None, count=200):
    if seed is not None:
        env.reset(seed=seed)
    return [env.step([0, 0, 0])[1] for _ in range(count)]


def test_a_generator_that_the_function_seeds_from_the_system_is_left_alone():
    env = make("Function", function=lambda x: np.random.default_rng().normal())
    assert len({*rewards(env, seed=0), *rewards(env, seed=0)}) == 400


@pytest.mark.parametrize("way", WAYS)
def test_the_seed_alone_decides_the_noise(way):
    env = make("Function", function=WAYS[way])
    first, other, again = (rewards(env, seed) for seed in (0, 1, 0))
    assert first == again
    assert len({*first, *other}) == 400
    assert stats.kstest(first + other, "norm").pvalue > 1e-4


def test_the_users_generators_are_left_as_they_were_and_a_copy_goes_on_alike():
    env, untouched = make("Function", function=from_the_module), copy.deepcopy(RNG)
    rewards(env, 0, count=5)
    assert rewards(clone(env)) == rewards(env)
    assert RNG.random() == untouched.random()


@pytest.mark.parametrize(("low", "high"), [(0, 1e39), (-3e38, 3e38), (0, 1e-50), (1e9, 1e9 + 1)])
def test_bounds_that_float32_cannot_hold_are_kept(low, high):
    env = make("Function", function=lambda x: 1e100, low=low, high=high, observe_history=True)
    assert (env.action_space.low[0], env.action_space.high[0]) == (low, high)
    env.reset(seed=0)
    action = env.action_space.sample()
    obs, _, _, _, info = env.step(action)
    assert (obs[1], info["projection_distance"]) == (action[0], 0)
    assert obs in env.observation_space


def test_runs_with_noise_from_the_module_differ_by_seed():
    env = make("Function", function=from_the_module, horizon=5)
    totals = [rollout(env, Uniform(env.unwrapped.problem), seed) for seed in (0, 1, 0)]
    first, other, again = (trace.cumulative_reward[-1] for trace in totals)
    assert first == again != other
