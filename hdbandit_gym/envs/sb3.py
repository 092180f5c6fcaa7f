"""Stable-Baselines3 on a native vector environment. It needs the `rl` extra."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode

from hdbandit_gym.inputs import checks

__all__ = ["vec_env"]


def vec_env(env_id: str, num_envs: int = 1, **arguments: Any) -> Any:
    """Return a `VecEnv` of Stable-Baselines3 whose sub-envs all step in one compiled call.

    It plays as `make_vec_env` does for the same seeds, and its `infos` have the same entries, but
    for the time in `episode`. So the usual logs, callbacks and `VecNormalize` work.

    Parameters
    ----------
    env_id : str
        One of our IDs that has a native vector form. Function, Lasso, BBOB, Controller and
        ModelTuning have none, so take `make_vec_env` for those.
    num_envs : int, default 1
        The number of sub-envs.
    **arguments
        The environment's arguments.

    Returns
    -------
    VecEnv
        Its `envs` is the Gymnasium vector environment behind it.
    """
    if gym.spec(env_id.removeprefix("hdbandit_gym:")).vector_entry_point is None:
        raise ValueError(
            f"env_id must have a native vector form, got {env_id!r}; take make_vec_env for it"
        )
    envs = gym.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **arguments)
    checks.extra("stable_baselines3", "rl")
    from hdbandit_gym.envs._vec_env import NativeVecEnv

    return NativeVecEnv(envs)
