"""High-dimensional bandits as Gymnasium environments. Importing this registers their IDs."""

import gymnasium as gym

from hdbandit_gym import action_sets
from hdbandit_gym.problem import Problem

__all__ = ["ENV_IDS", "Problem", "action_sets"]


def _register(name: str, module: str, package: str = "envs", *, native_vector: bool = True) -> str:
    env_id, package = f"HDBandit-{name}-v0", f"hdbandit_gym.{package}"
    gym.register(
        env_id,
        entry_point=f"{package}.{module}:{name}Env",
        vector_entry_point=f"{package}.vector:{name}VectorEnv" if native_vector else None,
    )
    return env_id


ENV_IDS = (
    _register("FewVars", "few_vars"),
    _register("FewVarsAdversarial", "adversarial"),
    _register("FewVarsSwitching", "adversarial"),
    _register("LowRank", "low_rank"),
    _register("Linear", "linear"),
    _register("LinearSphere", "linear"),
    _register("LinearEllipsoid", "linear"),
    _register("LinearLCH", "linear"),
    _register("LinearLp", "linear"),
    _register("LinearFinite", "linear"),
    _register("Clustered", "clustered"),
    _register("Contextual", "linear", "envs.contextual"),
    _register("Classification", "classification", "envs.contextual"),
    _register("Wheel", "wheel", "envs.contextual"),
    _register("Function", "function", native_vector=False),
    _register("Lasso", "lasso", native_vector=False),
    _register("BBOB", "bbob", native_vector=False),
    _register("Controller", "controller", native_vector=False),
    _register("ModelTuning", "model_tuning", native_vector=False),
)
"""The ID of every environment."""
