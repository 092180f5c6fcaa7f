"""Play the native vector environment from a compiled JAX loop, through `io_callback` under `scan`.

The policy plays its running estimate of θ, plus noise. A seed fixes all of it. It needs `jax`.
"""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

ENV_ID = "hdbandit_gym:HDBandit-MetaLinearEasy-v0"


def jax_step(envs: Any) -> Callable[[Any], tuple[Any, Any, Any]]:
    """Return a step for compiled code. It takes actions, and gives observations, rewards and ends.

    Parameters
    ----------
    envs : VectorEnv
        It must have been reset, and must reset in the same step.
    """

    def on_host(actions: Any) -> tuple[Any, Any, Any]:
        observations, rewards, terminated, truncated, _ = envs.step(np.asarray(actions))
        return observations.astype(np.float32), rewards.astype(np.float32), terminated | truncated

    shapes = (
        jax.ShapeDtypeStruct(envs.observation_space.shape, jnp.float32),
        jax.ShapeDtypeStruct((envs.num_envs,), jnp.float32),
        jax.ShapeDtypeStruct((envs.num_envs,), jnp.bool_),
    )
    # The environment has a state of its own, so the calls must keep their order.
    return lambda actions: io_callback(on_host, shapes, actions, ordered=True)


def play(num_envs: int = 1024, seed: int = 0) -> tuple[Any, Any, Any]:
    """Play an episode in each sub-env, and return each round's actions, rewards and ends.

    Parameters
    ----------
    num_envs : int, default 1024
        The number of sub-envs.
    seed : int, default 0
        Fixes the environments' draws and the policy's.
    """
    envs: Any = gym.make_vec(ENV_ID, num_envs, autoreset_mode="SameStep")
    first_observations, _ = envs.reset(seed=seed)
    step = jax_step(envs)

    def one_round(carry: tuple[Any, Any], key: Any) -> tuple[Any, Any]:
        observations, estimates = carry
        estimates += observations[:, :1] * observations[:, 1:-1]  # reward × action
        actions = estimates + jax.random.normal(key, estimates.shape)
        observations, rewards, ends = step(actions)
        estimates *= ~ends[:, None]  # A new episode has a new θ.
        return (observations, estimates), (actions, rewards, ends)

    start = jnp.asarray(first_observations), jnp.zeros(envs.action_space.shape)
    keys = jax.random.split(jax.random.key(seed), envs.problem.horizon)
    _, (actions, rewards, ends) = jax.lax.scan(one_round, start, keys)
    return actions, rewards, ends


if __name__ == "__main__":
    _, all_rewards, _ = play()
    print(
        "Mean reward of the first and the last round:",
        all_rewards[0].mean(),
        all_rewards[-1].mean(),
    )
