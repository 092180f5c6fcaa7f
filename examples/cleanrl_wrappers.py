"""The wrappers that CleanRL's PPO for continuous actions expects, around a bandit."""

from typing import Any

import gymnasium as gym
import numpy as np


def make_env(
    env_id: str = "hdbandit_gym:HDBandit-FewVars-v0", horizon: int = 200
) -> gym.Env[Any, Any]:
    """Make one environment, with all the wrappers.

    Parameters
    ----------
    env_id : str, optional
        Any bandit with continuous actions.
    horizon : int, default 200
        The rounds of an episode.
    """
    env: gym.Env[Any, Any] = gym.make(env_id, horizon=horizon)
    env = gym.wrappers.FlattenObservation(env)
    env = gym.wrappers.RecordEpisodeStatistics(env)
    env = gym.wrappers.ClipAction(env)
    env = gym.wrappers.NormalizeObservation(env)
    env = gym.wrappers.TransformObservation(env, lambda obs: np.clip(obs, -10, 10), None)
    env = gym.wrappers.NormalizeReward(env, gamma=0.0)  # A bandit's rounds are independent.
    return gym.wrappers.TransformReward(env, lambda reward: np.clip(float(reward), -10, 10))


if __name__ == "__main__":
    # CleanRL reads `final_info`, which only same-step autoreset provides.
    envs = gym.vector.SyncVectorEnv(
        [make_env] * 4, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP
    )
    envs.reset(seed=0)
    for _ in range(200):
        infos = envs.step(envs.action_space.sample())[-1]
    print("returns:", infos["final_info"]["episode"]["r"].round(1))
    print("regrets:", infos["final_info"]["cumulative_regret"].round(1))
