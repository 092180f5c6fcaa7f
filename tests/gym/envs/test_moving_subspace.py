"""LowRankSwitching, and the agents that follow it."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import instance_of, make

from hdbandit_agents import Auto, SubspaceZoom
from hdbandit_bench import collect, rollout

ENV_ID = "HDBandit-LowRankSwitching-v0"


@pytest.mark.parametrize("reward", ["bump", "decoy"])
def test_regret_is_against_each_rounds_own_optimum(reward):
    env = make("LowRankSwitching", d=4, reward=reward, hardness=3, horizon=7, noise_std=0).unwrapped
    instance = env.instance
    assert instance.starts.tolist() == [0, 3, 5]
    np.testing.assert_array_equal(instance.at(0).A, instance_of("LowRank", d=4, reward=reward).A)
    env.reset(seed=0)
    action = np.full(4, 0.2)
    for stretch in np.repeat(instance.stretches, [3, 2, 2]):
        _, paid, *_, info = env.step(action)
        assert paid == stretch.mean_reward(action)
        assert info["regret"] == pytest.approx(stretch.mean_reward(stretch.optimal_action) - paid)
    assert len({stretch.A.tobytes() for stretch in instance.stretches}) == 3


@pytest.mark.parametrize(
    "arguments", [{}, {"resample_instance": True, "tasks": [{"hardness": 2}, {}]}]
)
def test_a_vector_envs_labels_follow_the_switches(arguments):
    envs = gym.make_vec(ENV_ID, 6, d=4, horizon=10, **arguments)
    envs.reset(seed=0)
    for _ in range(25):
        *_, infos = envs.step(envs.optimal_actions)
        np.testing.assert_allclose(infos["regret"], 0, atol=1e-12)


def test_collected_labels_follow_the_switches():
    data = collect(ENV_ID, "uniform", 2, env_args={"d": 4}, horizon=10, jobs=1)
    env = gym.make(data.env_spec)
    env.reset(seed=int(data.seeds[1]))
    regrets = [env.step(label)[4]["regret"] for label in data.optimal_actions[1]]
    np.testing.assert_allclose(regrets, np.zeros(10), atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("reward", ["bump", "saddle"])
@pytest.mark.parametrize("kind", [SubspaceZoom, Auto])
def test_an_agent_finds_the_new_peak_after_a_switch(kind, reward):
    for seed in range(2):
        env = make(
            "LowRankSwitching", d=8, reward=reward, hardness=2, horizon=5000, instance_seed=seed
        )
        agent = kind(env.unwrapped.problem, seed=seed)
        trace = rollout(env, agent, seed)
        assert env.unwrapped.instance.mean_reward(agent.recommend(), t=4999) > 0.9
        assert trace.diagnostics["simple_regret"][-1] < 0.1
        assert agent.rounds == 5000
