"""Users' action sets and reward functions, as arguments of our environments."""

import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import Simplex, clone, make, needle

from hdbandit_agents import LinTS, Uniform
from hdbandit_bench import rollout, run_suite
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube

THETA = [0.5, -1.0, 2.0]
NEEDLE = {"d": 6, "reward": needle, "best": [0.3, 0.7]}
OWN = [("Linear", {"action_set": Simplex()}), ("FewVars", NEEDLE), ("LowRank", NEEDLE)]


@pytest.mark.parametrize(
    ("name", "arguments", "optimum"),
    [
        ("Linear", {}, 3.5),
        ("Linear", {"action_set": Cube(3, 0, 2)}, 5),
        ("Linear", {"action_set": Ball(3, 2)}, 2 * math.hypot(*THETA)),
        ("Linear", {"action_set": "ball"}, math.hypot(*THETA)),
        ("Linear", {"action_set": [[1, 0, 0], [1, -1, 0], [0, 1, 1]]}, 1.5),
        ("Linear", {"action_set": "helpers:Simplex"}, 2),
        ("LinearLp", {"p": 1}, 2),
        ("LinearLp", {"p": math.inf}, 3.5),
        ("LinearLp", {"p": "inf"}, 3.5),
    ],
)
def test_regret_is_exact_on_any_set(name, arguments, optimum):
    env = make(name, theta=THETA, noise_std=0, **arguments)
    env.reset(seed=0)
    actions, rng = env.unwrapped.problem.action_set, np.random.default_rng(0)
    for x in [actions.sample(rng) for _ in range(20)] + [actions.argmax(THETA)]:
        _, reward, _, _, info = env.step(x)
        assert (reward, info["regret"]) == pytest.approx((x @ THETA, optimum - x @ THETA))
        assert "p" not in arguments or np.linalg.norm(x, actions.p) == pytest.approx(1)
    assert reward == pytest.approx(optimum)


def test_an_agent_learns_on_a_plain_python_set_alike_in_both_loops():
    env = make("Linear", action_set=Simplex(), theta=THETA, noise_std=0.3, horizon=300)
    fast, slow = (
        rollout(each, LinTS(each.unwrapped.problem, seed=0), 0, compiled)
        for each, compiled in ((env, True), (clone(env), False))
    )
    assert fast.compiled
    assert fast.cumulative_regret[-1] == slow.cumulative_regret[-1] < 15
    assert Problem(Simplex()).start == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("name", ["FewVars", "LowRank"])
def test_a_function_gets_the_hidden_variables(name):
    env = make(name, noise_std=0, **NEEDLE)
    env.reset(seed=0)
    instance, x = env.unwrapped.instance, np.linspace(0.1, 0.5, 6)
    u = x[instance.active] if name == "FewVars" else instance.A @ x
    _, reward, _, _, info = env.step(x)
    assert (reward, info["regret"]) == pytest.approx((needle(u), 5 - needle(u)))
    assert env.step(instance.optimal_action)[1] == pytest.approx(5)
    assert (env.unwrapped.problem.k, env.unwrapped.problem.reward_range) == (2, None)


@pytest.mark.parametrize(("name", "arguments"), OWN)
def test_the_native_vector_form_is_the_sync_one(name, arguments):
    outcomes = []
    for mode in ("vector_entry_point", "sync"):
        envs = gym.make_vec(
            f"HDBandit-{name}-v0", 3, mode, horizon=2, resample_instance=True, **arguments
        )
        envs.reset(seed=0)
        envs.action_space.seed(0)
        outcomes.append([envs.step(envs.action_space.sample())[1] for _ in range(5)])
    np.testing.assert_array_equal(*outcomes)


class SecondBest(Simplex):
    def argmax(self, theta):
        return np.eye(3)[np.argsort(theta)[-2 if np.all(theta) else -1]]


@pytest.mark.parametrize(
    ("name", "arguments", "source"),
    [
        ("FewVars", NEEDLE | {"best": [0.5, 0.5]}, r"best=\[0.5, 0.5\]"),
        ("LowRank", NEEDLE | {"best": [0, 0]}, r"best=\[0.0, 0.0\]"),
        ("FewVars", {"reward": lambda u: 1e-30 * u[0], "best": 0.9}, r"best=\[0.9\]"),
        ("Linear", {"action_set": SecondBest(), "theta": THETA}, r"SecondBest\(d=3\) gave"),
    ],
)
def test_a_round_that_beats_the_stated_optimum_is_an_error(name, arguments, source):
    env, message = make(name, horizon=200, **arguments), source + " is not the maximizer"
    for compiled in (True, False):
        with pytest.raises(ValueError, match=message):
            rollout(env, Uniform(env.unwrapped.problem, seed=0), 0, compiled, diagnostics=[])
    envs = gym.make_vec(f"HDBandit-{name}-v0", 200, **arguments)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    with pytest.raises(ValueError, match=message):
        envs.step(envs.action_space.sample())


def test_a_users_exception_passes_through_and_the_refused_step_changes_nothing():
    def brittle(u):
        if u[0] == 0:
            raise KeyError("mine")
        u[:] = -1  # It has a copy.
        return 0.0

    env, twin = (make("FewVars", d=2, reward=brittle, best=[1, 1]) for _ in range(2))
    for each in (env, twin):
        each.reset(seed=0)
        each.step([1, 1])
    with pytest.raises(KeyError, match="mine"):
        env.step([0, 0])
    assert env.step([1, 1])[1:] == twin.step([1, 1])[1:]
    assert env.unwrapped.instance.optimal_action.tolist() == [1, 1]


def simplex_with(**methods):
    return {"action_set": type("Mine", (Simplex,), methods)()}


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("FewVars", {"reward": needle}, "needs best"),
        ("FewVars", {"best": [0.5, 0.5]}, "conflicts with reward='cone'"),
        ("FewVars", NEEDLE | {"k": 3}, "k=3 conflicts with best"),
        ("FewVars", NEEDLE | {"d": 1}, "d, with best, must be .* at least 2"),
        ("FewVars", NEEDLE | {"best": [0.3, 1.7]}, "best must lie in Cube"),
        ("LowRank", NEEDLE | {"best": [1.2, 1.2]}, "best must lie in Ball"),
        ("FewVars", NEEDLE | {"noise": "bernoulli"}, "at most 1, got 5"),
        ("FewVars", NEEDLE | {"reward": lambda u: math.nan}, r"reward at \[0.3, 0.7\] .* got nan"),
        ("FewVars", NEEDLE | {"reward": lambda u: u}, "must be a finite number"),
        ("FewVars", NEEDLE | {"reward": lambda u: np.random.default_rng().random()}, "of noise"),
        ("LowRank", NEEDLE | {"reward": 3}, "reward must be a built-in name, a function"),
        ("Linear", {"action_set": "box"}, "allowed: cube, ball"),
        ("Linear", {"action_set": Simplex}, "is a class"),
        ("Linear", {"action_set": [1, 2]}, r"as arms, must have shape \(n, n\)"),
        ("Linear", {"action_set": Cube(3), "d": 4}, "d=4 conflicts with action_set"),
        ("Linear", {"action_set": Cube(2), "theta": THETA}, r"theta must have shape \(2,\)"),
        ("Linear", simplex_with(sample=None), "lacks sample"),
        ("Linear", simplex_with(argmax=lambda _, theta: theta.argmax()), "Mine.argmax must have"),
        ("Linear", simplex_with(argmax=lambda _, x: np.eye(3)[x.argmin()]), "must maximize"),
        ("Linear", simplex_with(project=lambda _, x: x / 2), "leave the set's points alone"),
        ("LinearLp", {"p": 0.5}, "at least 1"),
    ],
)
def test_bad_arguments_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(name, **arguments)


@pytest.mark.slow
def test_both_play_in_a_suite_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own_parts.py").write_text("from helpers import Simplex, needle\n")
    Path("suite.toml").write_text(
        "horizon = 20\nseeds = 2\nagents = ['default']\n"
        "[[tasks]]\nenv = 'HDBandit-Linear-v0'\n"
        f"args = {{ action_set = 'own_parts:Simplex', theta = {THETA} }}\n"
        "[[tasks]]\nenv = 'HDBandit-FewVars-v0'\n"
        "args = { reward = 'own_parts:needle', best = [0.3, 0.7] }\n"
    )
    finals = run_suite("suite.toml", jobs=1).query("round == 20").groupby("env")
    expected = [20 * (5 - needle([0.5, 0.5])), 20 * 1.5]
    assert finals["cumulative_regret"].mean().tolist() == pytest.approx(expected)
