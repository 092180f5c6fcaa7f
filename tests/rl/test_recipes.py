"""The recipes for TorchRL and JAX."""

import gymnasium as gym
import jax_recipe
import numpy as np
import torch
import torchrl_recipe

from hdbandit_bench import evaluate


def test_torchrl_learns_to_use_the_last_round():
    torch.set_num_threads(1)
    result = torchrl_recipe.judge(torchrl_recipe.train(batches=30))
    assert result.high < 0.85 * evaluate("default", torchrl_recipe.ENV_ID, jobs=1).regret


def test_a_jax_scan_sees_what_a_loop_in_python_does():
    actions, rewards, ends = map(np.asarray, jax_recipe.play(num_envs=200, seed=3))
    envs = gym.make_vec(jax_recipe.ENV_ID, 200)
    envs.reset(seed=3)
    np.testing.assert_allclose([envs.step(each)[1] for each in actions], rewards, rtol=1e-6)
    assert ends[-1].all()
    assert not ends[:-1].any()
    assert rewards[-1].mean() > rewards[0].mean() + 0.3
