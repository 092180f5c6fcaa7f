"""The Gymnasium environments. Their modules load when `gym.make` first asks for them."""

from hdbandit_gym.envs.base import BanditEnv, SyntheticEnv

__all__ = ["BanditEnv", "SyntheticEnv"]
