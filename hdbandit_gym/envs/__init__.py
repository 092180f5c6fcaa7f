"""The Gymnasium environments. Their modules load when `gym.make` first asks for them."""

from hdbandit_gym.envs.base import BanditEnv, SyntheticEnv
from hdbandit_gym.envs.black_box import EvaluationError

__all__ = ["BanditEnv", "EvaluationError", "SyntheticEnv"]
