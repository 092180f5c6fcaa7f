import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from learn_a_bandit_algorithm import regrets, train
from sb3_contrib import TQC, RecurrentPPO
from sb3_recipes import rescaled
from stable_baselines3 import PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from hdbandit_agents import CannotPlay, LinTS
from hdbandit_agents.saved import SavedPolicy
from hdbandit_bench import rollout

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


@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("algorithm", [PPO, SAC, TD3, TQC, RecurrentPPO])
def test_a_saved_model_plays_as_it_does_in_its_own_library(algorithm, history, path):
    envs = DummyVecEnv([lambda: rescaled(make(observe_history=history))])
    model = algorithm("MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy", envs, seed=0)
    model.save(path)
    np.testing.assert_allclose(played(path), (played_by_sb3(model, envs) + 1) / 2, atol=1e-6)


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
    with pytest.raises(ValueError, match="normalization must name"):
        played(path, normalization=path)


def test_the_recipe_learns_a_bandit_algorithm(path):
    train().save(path)
    trained = regrets(lambda problem, seed: SavedPolicy(problem, path=path), 100)
    assert trained.mean() <= 1.5 * regrets(LinTS, 100).mean()
