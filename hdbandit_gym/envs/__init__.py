"""The Gymnasium environments. Their modules load when `gym.make` first asks for them."""

from hdbandit_gym.envs.base import BanditEnv
from hdbandit_gym.envs.black_box import EvaluationError
from hdbandit_gym.envs.synthetic import SyntheticEnv

__all__ = ["BanditEnv", "EvaluationError", "SyntheticEnv"]
