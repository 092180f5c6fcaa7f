import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from learn_a_bandit_algorithm import regrets, train
from sb3_contrib import TQC, RecurrentPPO
from sb3_recipes import rescaled
from stable_baselines3 import PPO, SAC, TD3
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from hdbandit_agents import CannotPlay, LinTS, PolicyAgent
from hdbandit_agents.trained.saved import SavedPolicy
from hdbandit_bench import compare, rollout

torch.set_num_threads(1)


def make(d=3, **arguments):
    return gym.make("HDBandit-FewVars-v0", d=d, horizon=8, **arguments)


def played(path, **settings):
    env = make()
    agent = pickle.loads(pickle.dumps(SavedPolicy(env.unwrapped.problem, path=path, **settings)))
    return rollout(env, agent, record_actions=True).actions


def played_by_sb3(model, envs):
    envs.seed(0)
    obs, state, actions = envs.reset(), None, []
    for _ in range(8):
        action, state = model.predict(obs, state, deterministic=True)
        actions.append(action[0])
        obs, *_ = envs.step(action)
    return np.array(actions)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


def trained(algorithm, envs, steps=21, seed=0, **learning):
    kind = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    on_policy = algorithm in (PPO, RecurrentPPO)
    settings = {"n_steps": steps, "batch_size": steps} if on_policy else {"learning_starts": 15}
    return algorithm(kind, envs, seed=seed, **settings).learn(steps, **learning)


def normalized(history=True):
    return VecNormalize(DummyVecEnv([lambda: rescaled(make(observe_history=history))]))


@pytest.mark.parametrize("steps", [16, 21])
@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("algorithm", [PPO, SAC, TD3, TQC, RecurrentPPO])
def test_a_saved_model_plays_as_it_does_in_its_own_library(algorithm, history, steps, path):
    envs = DummyVecEnv([lambda: rescaled(make(observe_history=history))])
    model = trained(algorithm, envs, steps)
    model.save(path)
    trained(SAC, normalized(history)).get_env().save(path.with_name("vecnormalize.pkl"))
    np.testing.assert_allclose(played(path), (played_by_sb3(model, envs) + 1) / 2, atol=1e-6)


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_a_checkpoint_finds_its_own_statistics(algorithm, history, tmp_path):
    envs = normalized(history)
    trained(algorithm, envs, callback=CheckpointCallback(10, tmp_path, save_vecnormalize=True))
    for steps in (10, 20):
        then = VecNormalize.load(tmp_path / f"rl_model_vecnormalize_{steps}_steps.pkl", envs.venv)
        then.training, path = False, tmp_path / f"rl_model_{steps}_steps.zip"
        expected = (played_by_sb3(algorithm.load(path), then) + 1) / 2
        np.testing.assert_allclose(played(path), expected, atol=1e-5)


@pytest.mark.parametrize("algorithm", [PPO, TD3])
def test_a_file_with_a_shared_name_serves_only_the_model_that_it_is_from(algorithm, tmp_path):
    for seed in (0, 1):
        model = trained(algorithm, normalized(), seed=seed)
        model.save(tmp_path / f"{seed}.zip")
        model.get_env().save(shared := tmp_path / "vecnormalize.pkl")
    named = played(tmp_path / "1.zip", normalization=shared)
    np.testing.assert_array_equal(played(tmp_path / "1.zip"), named)
    with pytest.raises(ValueError, match="no file beside it is surely its own"):
        played(tmp_path / "0.zip")


def test_a_wrapper_that_was_not_saved_is_not_forgotten(path):
    PPO("MlpPolicy", gym.wrappers.NormalizeObservation(make(observe_history=True))).save(path)
    with pytest.raises(ValueError, match="a wrapper that changes observations"):
        played(path)


def test_a_model_of_normalized_contexts_is_refused_without_its_wrapper(path):
    env = gym.make("HDBandit-Classification-v0", dataset="wine")
    PPO("MlpPolicy", gym.wrappers.NormalizeObservation(env)).save(path)
    with pytest.raises(ValueError, match="a wrapper that changes observations"):
        SavedPolicy(env.unwrapped.problem, path=path)


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("name", ["Classification", "Wheel"])
def test_a_model_of_rescaled_contexts_is_refused_before_any_loop(path, name, history):
    env = gym.make(f"HDBandit-{name}-v0", observe_history=history)
    PPO("MlpPolicy", env).save(path)
    agent = SavedPolicy(env.unwrapped.problem, path=path)
    assert env.action_space.contains(agent.act(env.reset(seed=0)[0]))
    PPO("MlpPolicy", gym.wrappers.RescaleObservation(env, -5.0, 5.0)).save(path)
    with pytest.raises(ValueError, match="a wrapper that changes observations"):
        SavedPolicy(env.unwrapped.problem, path=path)


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_a_live_model_plays_as_it_was_trained(algorithm, path):
    envs, env = normalized(), make()
    model = trained(algorithm, envs)
    envs.training = False
    expected = (played_by_sb3(model, envs) + 1) / 2

    def actions(policy, **settings):
        agent = PolicyAgent(env.unwrapped.problem, policy, **settings)
        return rollout(env, agent, record_actions=True).actions

    np.testing.assert_allclose(actions(model), expected, atol=1e-5)
    model.save(path)
    for home in (None, rescaled(make(observe_history=True))):
        with pytest.raises(ValueError, match="trained behind VecNormalize"):
            actions(algorithm.load(path, env=home))
    loaded = actions(algorithm.load(path), normalization=envs)
    np.testing.assert_allclose(loaded, expected, atol=1e-5)

    mine = {"name": PolicyAgent, "label": "Mine", "args": {"policy": model}}
    results = compare("HDBandit-FewVars-v0", [mine], env_args={"d": 3}, horizon=8, seeds=1, jobs=1)
    regret = sum(1 - env.unwrapped.instance.mean_reward(x) for x in expected)
    assert results["cumulative_regret"].iloc[-1] == pytest.approx(regret, abs=1e-3)


def test_the_saved_normalization_is_used_and_is_not_forgotten(path):
    envs = VecNormalize(DummyVecEnv([lambda: make(observe_history=True)]))
    model = PPO("MlpPolicy", envs, n_steps=64, learning_rate=0.01, use_sde=True, seed=0).learn(64)
    model.save(path)
    with pytest.raises(ValueError, match="trained behind VecNormalize"):
        played(path)
    envs.training = False
    expected = played_by_sb3(model, envs)
    assert np.abs(played(path, normalization=False) - expected).max() > 0.01
    envs.save(path.with_name("other.pkl"))
    named = played(path, normalization=path.with_name("other.pkl"))
    np.testing.assert_allclose(named, expected, atol=1e-5)
    envs.save(path.with_name("vecnormalize.pkl"))
    np.testing.assert_array_equal(played(path), named)
    assert SavedPolicy.files(path=path) == [path.with_name("vecnormalize.pkl")]


def test_the_seed_decides_a_stochastic_models_actions(path):
    PPO("MlpPolicy", make()).save(path)
    before = torch.get_rng_state()
    first, again, other = (played(path, seed=seed, deterministic=False) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_wrong_files_are_named(path):
    with pytest.raises(ValueError, match=r"path must name the \.zip file"):
        played(path)
    PPO("MlpPolicy", make(d=4)).save(path)
    with pytest.raises(CannotPlay, match="was trained to act in"):
        played(path)
    PPO("MlpPolicy", make()).save(path)
    with pytest.raises(ValueError, match="normalization must name"):
        played(path, normalization=path)


def test_the_recipe_learns_a_bandit_algorithm(path):
    train().save(path)
    learnt = regrets(lambda problem, seed: SavedPolicy(problem, path=path), 100)
    assert learnt.mean() <= 1.5 * regrets(LinTS, 100).mean()
