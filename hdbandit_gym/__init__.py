"""High-dimensional bandits as Gymnasium environments. Importing this registers their IDs.

Examples
--------
>>> import gymnasium as gym
>>> import hdbandit_gym
>>> env = gym.make("HDBandit-FewVars-v0", d=20, k=2)
>>> problem = env.unwrapped.problem
>>> problem.action_set, problem.structure, problem.k
(Cube(d=20), 'few_variables', 2)
"""

import gymnasium as gym

from hdbandit_gym import action_sets
from hdbandit_gym.meta_tasks import META_TASKS, SHARED_ARGUMENTS
from hdbandit_gym.problem import Problem

__all__ = ["ENV_IDS", "META_IDS", "Problem", "action_sets"]


def _register(name: str, module: str, package: str = "envs", *, native_vector: bool = True) -> str:
    """Register the class `{name}Env` of a module, and return its ID.

    With `native_vector`, `gym.make_vec` takes `{name}VectorEnv` from the package's `vector`
    module. Neither module is imported before an environment is made.
    """
    env_id = f"HDBandit-{name}-v0"
    entry_point = f"hdbandit_gym.{package}.{module}:{name}Env"
    vector_entry_point = None
    if native_vector:
        vector_entry_point = f"hdbandit_gym.{package}.vector:{name}VectorEnv"
    # There is no `max_episode_steps`: of that and an env's horizon, the smaller would win silently.
    gym.register(env_id, entry_point=entry_point, vector_entry_point=vector_entry_point)
    return env_id


def _register_meta_task(name: str) -> str:
    """Register one of `META_TASKS` under the entry points of its environment, and return its ID."""
    env_name, arguments = META_TASKS[name]
    spec = gym.spec(f"HDBandit-{env_name}-v0")
    env_id = f"HDBandit-Meta{name}-v0"
    gym.register(
        env_id,
        entry_point=spec.entry_point,
        vector_entry_point=spec.vector_entry_point,
        kwargs=arguments | SHARED_ARGUMENTS,
    )
    return env_id


ENV_IDS = (
    _register("FewVars", "few_vars"),
    _register("FewVarsAdversarial", "adversarial"),
    _register("FewVarsSwitching", "adversarial"),
    _register("LowRank", "low_rank"),
    _register("LowRankSwitching", "low_rank_switching"),
    _register("Linear", "linear"),
    _register("LinearSphere", "linear"),
    _register("LinearEllipsoid", "linear"),
    _register("LinearLCH", "linear"),
    _register("LinearLp", "linear"),
    _register("LinearFinite", "linear"),
    _register("Clustered", "clustered"),
    _register("Contextual", "linear", package="envs.contextual"),
    _register("Classification", "classification", package="envs.contextual"),
    _register("Wheel", "wheel", package="envs.contextual"),
    _register("Function", "function", native_vector=False),
    _register("Lasso", "lasso", native_vector=False),
    _register("BBOB", "bbob", native_vector=False),
    _register("Controller", "controller", native_vector=False),
    _register("ModelTuning", "model_tuning", native_vector=False),
)
"""The ID of every environment."""

META_IDS = tuple(_register_meta_task(name) for name in META_TASKS)
"""The IDs of the eight tasks for learning to explore."""
