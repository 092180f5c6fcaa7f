"""What users really tell the linear agents: failures, actions of their own, and logs."""

import numpy as np
import pytest
from helpers import make

from hdbandit_agents import ALB, CLUB, ESTC, OFUL, Auto, ClusterWithoutExplore, Dither, LinTS
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import FiniteSet, Sphere

pytestmark = pytest.mark.slow  # Each test repeats whole runs or simulations.
SINGLE = LinTS, OFUL, ALB, Dither, ESTC, Auto
THETA = np.array([0.8, 0.6, 0.0])
ARMS = np.vstack([THETA, np.eye(3), -np.eye(3)])


def linear(actions, **facts):
    stated = {"noise_std": 0.1, "norm_bound": 1.0, "horizon": 2000} | facts
    return Problem(actions, structure="linear", **stated)


def play_with_failures(agent, fails, rounds=2000):
    rng, proposals = np.random.default_rng(0), []
    for t in range(rounds):
        proposals.append(x := agent.act())
        if fails(t, x):
            agent.skip()
        else:
            rewards = x @ THETA + 0.1 * rng.normal(size=x.shape[:-1])
            agent.update(x, np.mean(rewards), rewards)
    return np.array(proposals)


@pytest.mark.parametrize("agent_class", SINGLE)
def test_the_next_best_arm_replaces_one_that_always_fails(agent_class):
    agent = agent_class(linear(FiniteSet(ARMS)), seed=0)
    late = play_with_failures(agent, lambda t, x: np.allclose(x, THETA))[-1000:]
    assert np.all(late == THETA, axis=1).sum() < 20
    assert np.all(late == ARMS[1], axis=1).sum() > 900
    assert agent.recommend() == pytest.approx(ARMS[1])


@pytest.mark.parametrize("agent_class", [ClusterWithoutExplore, CLUB])
def test_users_leave_an_arm_that_always_fails(agent_class):
    agent = agent_class(linear(FiniteSet(ARMS), n_users=3), seed=0)
    late = play_with_failures(agent, lambda t, x: np.all(x == THETA, axis=1).any())[-1000:]
    assert np.all(late == ARMS[1], axis=(1, 2)).sum() > 800
    assert agent.recommend() == pytest.approx(ARMS[[1, 1, 1]])


@pytest.mark.parametrize("agent_class", [LinTS, Dither, Auto])
@pytest.mark.parametrize("noise_std", [0.1, None])
def test_it_finds_the_edge_of_a_region_that_fails(agent_class, noise_std):
    settings = {"noise_std": 0.1} if agent_class in (LinTS, Dither) else {}
    agent = agent_class(linear(Sphere(3), noise_std=noise_std), seed=0, **settings)
    late = play_with_failures(agent, lambda t, x: x[0] > 0.4)[-1000:]
    best = 0.8 * 0.4 + 0.6 * np.sqrt(1 - 0.4**2)
    assert np.mean(late[:, 0] > 0.4) < 0.15
    assert agent.recommend()[0] <= 0.4
    assert agent.recommend() @ THETA > best - 0.05


@pytest.mark.parametrize("actions", [FiniteSet(ARMS), Sphere(3)])
@pytest.mark.parametrize("agent_class", [LinTS, Dither])
@pytest.mark.parametrize("kind", ["flukes", "outage"])
def test_failures_that_no_action_causes_leave_the_best_one_in_play(agent_class, actions, kind):
    failing = {
        "flukes": np.random.default_rng(1).random(2000) < 0.2,
        "outage": np.arange(2000) // 300 == 1,
    }[kind]
    agent = agent_class(linear(actions), seed=0)
    late = play_with_failures(agent, lambda t, x: failing[t])[-1000:]
    assert np.mean(late @ THETA) > 0.93
    assert agent.recommend() @ THETA > 0.99


@pytest.mark.parametrize("agent_class", SINGLE)
def test_an_action_that_the_env_would_project_is_refused(agent_class):
    env = make("LinearSphere", noise_std=0.01)
    env.reset(seed=0)
    env.action_space.seed(0)
    agent, action = agent_class(env.unwrapped.problem, seed=0), env.action_space.sample()
    reward = env.step(action)[1]
    with pytest.raises(ValueError, match=r"must lie in .*project\(action\)"):
        agent.update(action, reward)
    assert agent.rounds == 0
    agent.update(env.unwrapped.problem.action_set.project(action).round(3), reward)
    assert agent.rounds == 1


def test_a_log_is_refused_if_its_rewards_are_those_of_its_projections():
    rows = np.random.default_rng(0).uniform(-1, 1, (500, 3))
    agent = LinTS(linear(Sphere(3), noise_std=0.01), seed=0)
    with pytest.raises(ValueError, match="fit their projections"):
        agent.update_batch(rows, rows @ THETA / np.linalg.norm(rows, axis=1))
    agent.update_batch(rows, rows @ THETA)
    assert (agent.rounds, agent.theta_hat) == (500, pytest.approx(THETA, abs=1e-3))


@pytest.mark.parametrize("agent_class", [ClusterWithoutExplore, CLUB, Auto])
def test_a_log_is_refused_where_there_are_many_users(agent_class):
    agent = agent_class(linear(Sphere(3), n_users=3), seed=0)
    with pytest.raises(ValueError, match="needs a single user for logs; call update"):
        agent.update_batch(np.eye(3), THETA)
    assert agent.rounds == 0


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("k", [5, 201])
def test_dither_learns_from_correlated_columns_without_a_gram_matrix(k, one_by_one):
    rng, d = np.random.default_rng(0), 201
    rows = rng.normal(size=(1500, d)) + 3 * rng.normal(size=(1500, 8)).repeat(26, axis=1)[:, :d]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    theta = np.pad(Sphere(k).project(rng.normal(size=k)), (0, d - k))
    rewards = rows @ theta + 0.001 * rng.normal(size=len(rows))
    agent = Dither(linear(Sphere(d), noise_std=0.001), seed=0)
    if one_by_one:
        for row, reward in zip(rows, rewards, strict=True):
            agent.update(row, reward)
    else:
        agent.update_batch(rows, rewards)
    least_squares = np.linalg.norm(np.linalg.lstsq(rows, rewards)[0] - theta)
    assert np.linalg.norm(agent.theta_hat - theta) < least_squares * (1.15 if k == d else 0.7)
