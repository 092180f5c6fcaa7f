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
    """Put the middle of the action space at 0, which is what an untrained policy outputs.

    Parameters
    ----------
    env : gym.Env
        A bandit with bounded actions.
    """
    return gym.wrappers.RescaleAction(env, np.float32(-1), np.float32(1))


def training_envs(env_id: str, n_envs: int, seed: int, subprocesses: bool = False) -> Any:
    """Make several copies of one instance, as a vector environment.

    Parameters
    ----------
    env_id : str
        The bandit's ID.
    n_envs : int
        The number of copies.
    seed : int
        Fixes the instance and the noise.
    subprocesses : bool, default False
        Whether each copy runs in a process of its own.
    """
    return make_vec_env(
        f"hdbandit_gym:{env_id}",  # In this form, a subprocess imports the package by itself.
        n_envs,
        seed,
        env_kwargs={"instance_seed": seed, "render_mode": None},
        wrapper_class=rescaled,
        vec_env_cls=SubprocVecEnv if subprocesses else DummyVecEnv,
    )


def ppo(env_id: str, seed: int = 0, subprocesses: bool = False) -> Any:
    """Set up PPO, with no hidden layers, as there is no state.

    Parameters
    ----------
    env_id : str
        The bandit's ID.
    seed : int, default 0
        Fixes the instance and the training.
    subprocesses : bool, default False
        Whether each environment runs in a process of its own.
    """
    return PPO(
        "MlpPolicy",
        training_envs(env_id, 8, seed, subprocesses),
        gamma=0.0,  # An action affects no later round.
        n_steps=64,
        batch_size=256,
        n_epochs=4,
        learning_rate=lambda remaining: 1e-2 * remaining,
        policy_kwargs={"net_arch": [], "log_std_init": -0.7},
        seed=seed,
        device="cpu",
    )


def sac(env_id: str, seed: int = 0) -> Any:
    """Set up SAC.

    Parameters
    ----------
    env_id : str
        The bandit's ID.
    seed : int, default 0
        Fixes the instance and the training.
    """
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
    """Return the regret a round of the deterministic policy, and of the better of two baselines.

    Parameters
    ----------
    model : BaseAlgorithm
        The trained model.
    env_id : str
        The bandit's ID.
    seed : int
        The seed that it was trained with.
    """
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
