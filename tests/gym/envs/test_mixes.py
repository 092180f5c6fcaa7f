"""Mixes of tasks, the labels of a vector env, and the eight registered tasks."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import make

from hdbandit_agents import LinUCB, Uniform
from hdbandit_bench import rollout
from hdbandit_gym import META_IDS
from hdbandit_gym.envs.linear import LinearSphereEnv
from hdbandit_gym.envs.vector import BanditVectorEnv
from hdbandit_gym.rewards.linear import LinearInstance

MIXES = {
    "FewVars": [{"k": 1}, {"k": 3, "reward": "bumps"}, {"noise": "bernoulli"}],
    "LowRank": [{"k": 1, "reward": "decoy"}, {"k": 3, "reward": "saddle", "noise_std": 1.0}],
    "LinearSphere": [{"k": 1, "theta_norm": 3}, {}],
    "FewVarsSwitching": [{"hardness": 2}, {"k": 1, "adversary": "trap", "hardness": 3}],
    "Contextual": [{"k": 1}, {"k": None, "link": "logistic"}, {"features": "elliptical"}],
}


def mixed(name, num_envs, **arguments):
    common = {"d": 6, "horizon": 5, "resample_instance": True, "observe_history": True}
    return gym.make_vec(f"HDBandit-{name}-v0", num_envs, tasks=MIXES[name], **common, **arguments)


@pytest.mark.parametrize("name", MIXES)
def test_a_native_mix_plays_as_single_envs_do(name):
    native, sync = mixed(name, 7), mixed(name, 7, vectorization_mode="sync")
    native.action_space.seed(0)
    for options in None, {"instance_seed": 5}:
        assert data_equivalence(*(envs.reset(seed=3, options=options) for envs in (native, sync)))
        for _ in range(12):
            singles = [env.unwrapped for env in sync.envs]
            assert native.task_numbers.tolist() == [env.task_number for env in singles]
            for ours, env in zip(native.instances, singles, strict=True):
                np.testing.assert_equal(ours.optimal_action, env.instance.optimal_action)
            actions = native.action_space.sample()
            assert data_equivalence(native.step(actions), sync.step(actions), exact=True)


@pytest.mark.parametrize("name", MIXES)
def test_the_optimal_actions_have_no_regret(name):
    envs = mixed(name, 50)
    envs.reset(seed=0)
    for _ in range(12):
        *_, infos = envs.step(envs.optimal_actions)
        np.testing.assert_allclose(infos["regret"], 0, atol=1e-12)


def test_sub_envs_that_share_an_instance_have_its_optimal_action():
    envs = gym.make_vec("HDBandit-FewVars-v0", 3)
    for options in None, {"instance_seed": 4}, None:
        envs.reset(seed=0, options=options)
        envs.optimal_actions[:] = 0  # It is a copy.
        expected = [instance.optimal_action for instance in envs.instances]
        np.testing.assert_array_equal(envs.optimal_actions, expected)


def test_each_episode_draws_a_task_evenly_and_plays_by_its_arguments():
    envs = mixed("FewVars", 3000, autoreset_mode="SameStep")
    envs.reset(seed=0)
    first = envs.task_numbers
    np.testing.assert_allclose(np.bincount(first), 1000, atol=100)
    assert [len(each.active) for each in envs.instances] == np.array([1, 3, 2])[first].tolist()
    for _ in range(5):
        _, rewards, *_ = envs.step(envs.action_space.sample())
        np.testing.assert_array_equal(np.isin(rewards, (0, 1)), first == 2)
    assert np.mean(envs.task_numbers == first) == pytest.approx(1 / 3, abs=0.04)


def test_the_problem_of_a_mix_holds_for_every_task():
    problem = mixed("FewVars", 1).problem
    assert (problem.k, problem.noise_std, problem.reward_range) == (3, 0.5, None)
    problem = mixed("LinearSphere", 1).problem
    assert (problem.k, problem.norm_bound, problem.structure) == (None, 3, "linear")
    assert mixed("Contextual", 1).problem.structure is None


def test_the_tasks_may_state_the_size():
    tasks = [{"d": 3, "n_arms": 2, "k": 1}, {"d": 3, "n_arms": 2, "k": 2}]
    env = make("Contextual", resample_instance=True, tasks=tasks)
    assert env.reset(seed=0)[0].shape == env.step(1)[0].shape == (2, 3)


@pytest.mark.parametrize(("name", "kind"), [("LowRank", Uniform), ("Contextual", LinUCB)])
def test_both_loops_and_a_pickled_copy_play_a_mix_alike(name, kind):
    env = make(name, d=6, horizon=20, resample_instance=True, tasks=MIXES[name])
    copy = pickle.loads(pickle.dumps(env))
    for seed in range(6):
        agents = [kind(env.unwrapped.problem, seed=0) for _ in range(2)]
        compiled = rollout(env, agents[0], seed)
        stepped = rollout(copy, agents[1], seed, compiled=False)
        np.testing.assert_allclose(compiled.cumulative_reward, stepped.cumulative_reward)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tasks": [{}, {"d": 5}]}, r"task 1, \{'d': 5\}: its action space must be that of task 0"),
        ({"tasks": [{"k": 99}]}, r"task 0, \{'k': 99\}: k must"),
        ({"tasks": [{}, {"kk": 1}]}, "task 1.*'kk'"),
        ({"tasks": [{"horizon": 5}]}, "task 0.*horizon is the same for all tasks"),
        ({"tasks": [{}, "cone"]}, "task 1, 'cone': a task must be a dict"),
        ({"tasks": {"k": 1}}, "tasks must be a list of 1 to 100"),
        ({"tasks": []}, "tasks must be a list of 1 to 100"),
        ({"tasks": [{}], "resample_instance": False}, "tasks needs resample_instance=True"),
    ],
)
def test_a_bad_mix_names_the_task_and_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec("HDBandit-FewVars-v0", 2, **{"resample_instance": True} | arguments)


def test_tasks_whose_contexts_differ_in_range_are_refused():
    with pytest.raises(ValueError, match=r"task 1.*its observation space"):
        make("Contextual", resample_instance=True, tasks=[{}, {"features": "uniform"}])


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # The ball is wider than 1.
@pytest.mark.parametrize("env_id", META_IDS)
def test_a_registered_task_is_an_ordinary_environment(env_id):
    env = gym.make(env_id, render_mode="rgb_array").unwrapped
    check_env(env)
    assert env.resample_instance
    assert env.terminate
    assert env.observer.history
    assert (len(env.tasks) > 1) == ("Hard" in env_id)
    envs = gym.make_vec(env_id, 8, render_mode="rgb_array")
    envs.reset(seed=0)
    assert len(envs.render()) == 8


def test_an_argument_that_every_task_replaces_is_refused_unless_it_is_needed():
    with pytest.raises(ValueError, match="noise_std=0 would have no effect"):
        gym.make("HDBandit-MetaLinearHard-v0", noise_std=0)

    class NeedsK(LinearSphereEnv):
        def __init__(self, k, **shared):
            super().__init__(k=k, **shared)

    assert NeedsK(k=1, resample_instance=True, tasks=[{"k": 2}, {"k": 3}]).problem.k == 3


def test_a_native_vector_env_draws_by_a_subclasss_own_law():
    class Positive(LinearSphereEnv):
        def draw_instance(self, rng):
            return LinearInstance.on(self.problem.action_set, rng.random(self.problem.d))

    envs = BanditVectorEnv(Positive, 20, resample_instance=True)
    envs.reset(seed=0)
    assert (envs.optimal_actions > 0).all()


def test_what_would_miss_a_subclasss_step_refuses_it():
    class Bonus(LinearSphereEnv):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, reward + 100, *rest

    with pytest.raises(ValueError, match="tasks is not for Bonus"):
        Bonus(resample_instance=True, tasks=[{"k": 1}, {}])
    with pytest.raises(ValueError, match="native vector env is not for Bonus"):
        BanditVectorEnv(Bonus, 2)


def test_a_list_of_instances_stays_that_of_its_episode():
    envs = gym.make_vec("HDBandit-MetaLinearEasy-v0", 2)
    envs.reset(seed=0)
    kept = envs.instances
    theta = kept[0].theta.copy()
    envs.reset(seed=9)
    assert not np.array_equal(envs.instances[0].theta, theta)
    assert np.array_equal(kept[0].theta, theta)
