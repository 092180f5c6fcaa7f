"""PPO and SAC from Stable-Baselines3, set up for bandits. They need the `rl` extra."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from hdbandit_agents import Center, PolicyAgent, Uniform
from hdbandit_bench import rollout


def rescaled(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """An untrained policy outputs 0, which should be the middle of the action space."""
    return gym.wrappers.RescaleAction(env, np.float32(-1), np.float32(1))


def training_envs(env_id: str, n_envs: int, seed: int, subprocesses: bool = False) -> Any:
    return make_vec_env(
        f"hdbandit_gym:{env_id}",  # In this form, a subprocess imports the package by itself.
        n_envs,
        seed,
        env_kwargs={"instance_seed": seed, "render_mode": None},
        wrapper_class=rescaled,
        vec_env_cls=SubprocVecEnv if subprocesses else DummyVecEnv,
    )


def ppo(env_id: str, seed: int = 0, subprocesses: bool = False) -> Any:
    """An action affects no later round, so γ = 0. There is no state, so no hidden layers."""
    return PPO(
        "MlpPolicy",
        training_envs(env_id, 8, seed, subprocesses),
        gamma=0.0,
        n_steps=64,
        batch_size=256,
        n_epochs=4,
        learning_rate=lambda remaining: 1e-2 * remaining,
        policy_kwargs={"net_arch": [], "log_std_init": -0.7},
        seed=seed,
        device="cpu",
    )


def sac(env_id: str, seed: int = 0) -> Any:
    return SAC(
        "MlpPolicy",
        training_envs(env_id, 8, seed),
        gamma=0.0,
        learning_rate=3e-3,
        ent_coef=0.01,
        gradient_steps=2,
        policy_kwargs={"net_arch": [64, 64]},
        seed=seed,
        device="cpu",
    )


def losses(model: Any, env_id: str, seed: int) -> tuple[float, float]:
    """The regret a round of the deterministic policy, and of the better of the two baselines."""
    env = gym.make(env_id, instance_seed=seed, horizon=1_000)
    problem = env.get_wrapper_attr("problem")
    agents = (
        PolicyAgent(problem, model, rescaled=True),
        Center(problem),
        Uniform(problem, seed=seed),
    )
    trained, *baselines = (rollout(env, agent).cumulative_regret[-1] / 1_000 for agent in agents)
    return trained, min(baselines)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for env_id in ("HDBandit-FewVars-v0", "HDBandit-LinearSphere-v0"):
        for seed in range(3):
            trained, baseline = losses(ppo(env_id, seed).learn(100_000), env_id, seed)
            print(f"{env_id}, seed {seed}: {trained / baseline:.3f} of the baseline's loss")
