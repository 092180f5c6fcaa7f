"""The class behind `sb3.vec_env`. It is apart, since importing it loads PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv


class NativeVecEnv(VecEnv):  # type: ignore[misc]
    """The adapter. Stable-Baselines3 wants an `info` for each sub-env, and one flag for its end.

    Parameters
    ----------
    envs : BanditVectorEnv
        It must reset in the same step.
    """

    def __init__(self, envs: Any) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._actions: Any = None
        self._returns = np.zeros(envs.num_envs)
        self._lengths = np.zeros(envs.num_envs, int)

    def reset(self) -> Any:
        first_options, *other_options = self._options
        if any(options != first_options for options in other_options):
            raise ValueError("set_options must give all sub-envs the same options")
        observations, _ = self.envs.reset(seed=self._seeds, options=first_options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        self._lengths[:] = 0
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, ...]:
        observations, rewards, terminated, truncated, columns = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        is_over = terminated | truncated
        infos = _by_sub_env(columns)
        if is_over.any():
            last_infos = _by_sub_env(columns["final_info"])
            for i in np.flatnonzero(is_over):
                infos[i] = last_infos[i] | {
                    "terminal_observation": columns["final_obs"][i],
                    "TimeLimit.truncated": not terminated[i],
                    "episode": {"r": float(self._returns[i]), "l": int(self._lengths[i])},
                }
            self._returns[is_over] = 0
            self._lengths[is_over] = 0
        return observations, rewards.astype(np.float32), is_over, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        rows = self._get_indices(indices)
        if attr_name in ("instance", "task_number"):
            of_all = getattr(self.envs, f"{attr_name}s")
            return [of_all[i] for i in rows]
        of_each = getattr(self.envs, f"single_{attr_name}", None) or getattr(self.envs, attr_name)
        return [of_each for _ in rows]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("the sub-envs of vec_env are no objects; take make_vec_env")

    def env_method(self, method_name: str, *arguments: Any, **keywords: Any) -> list[Any]:
        raise NotImplementedError("the sub-envs of vec_env are no objects; take make_vec_env")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> Sequence[bool]:
        # It reports episodes as `Monitor` does, and `evaluate_policy` asks for that.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]


def _by_sub_env(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Turn Gymnasium's arrays of infos into a dict for each sub-env."""
    infos = [{"TimeLimit.truncated": False} for _ in columns["regret"]]
    for name, column in columns.items():
        if not name.startswith(("_", "final_")):
            for info, value in zip(infos, column.tolist(), strict=True):
                info[name] = value
    return infos
