"""HDBandit-Controller-v0."""

import logging
import math
from contextlib import suppress
from importlib import import_module
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box

from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.black_box import TrialEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen

DEFAULT_STEPS = 100


class Controller(Frozen):
    """Plays a task with the action W·features(observation), clipped to the task's action space."""

    def __init__(self, task: str, steps: int | None, gain: float, degree: int) -> None:
        self.gain = checks.real("gain", gain, above=0, at_most=1e12)
        self.degree = checks.integer("degree", degree, high=2)
        self.env = _make(task, None if steps is None else checks.integer("steps", steps))
        observed = math.prod(_box(task, "observation", self.env.observation_space).shape)
        self._actions = _box(task, "action", self.env.action_space)
        if not np.issubdtype(self._actions.dtype, np.floating):
            raise ValueError(f"task must have real-valued actions, but {task} has {self._actions}")
        features = observed + (self.degree == 2) * math.comb(observed + 1, 2)
        self.d = checks.integer(
            f"the number of weights for task={task!r} with degree={degree}",
            self._actions.low.size * features,
            high=checks.MAX_DIMENSION,
        )
        self._pairs = np.triu_indices(observed) if self.degree == 2 else None

    def weights(self, x: Floats) -> Floats:
        """W, with a row for each entry of the task's action."""
        return self.gain * (2 * x - 1).reshape(self._actions.low.size, -1)

    def features(self, observation: Any) -> Floats:
        """The observation's entries, and with degree 2 their products oᵢ·oⱼ for i ≤ j."""
        entries = np.asarray(observation, np.float64).ravel()
        if self._pairs is None:
            return entries
        return np.concatenate([entries, entries[self._pairs[0]] * entries[self._pairs[1]]])

    def run(self, x: Floats, seed: int) -> float:
        box, total = self._actions, 0.0
        weights = self.weights(x).reshape(*box.shape, -1)
        observation, _ = self.env.reset(seed=seed)
        while True:
            wanted = weights.dot(self.features(observation)).astype(box.dtype)
            action = np.minimum(np.maximum(wanted, box.low), box.high)  # `clip` is much slower.
            observation, reward, terminated, truncated, _ = self.env.step(action)
            total += float(reward)
            if terminated or truncated:
                return total


def _make(task: str, steps: int | None) -> gym.Env[Any, Any]:
    rule = f"task must be the ID of a Gymnasium environment, got {checks.brief(task)}"
    if not isinstance(task, str):
        raise ValueError(rule)
    try:
        _keep_mujoco_from_logging()
        env = gym.make(task, max_episode_steps=steps, disable_env_checker=True)
        return env if steps else gym.wrappers.TimeLimit(env, DEFAULT_STEPS)
    except gym.error.DependencyNotInstalled as error:
        if "mujoco" in str(error).lower():
            checks.extra("mujoco", "mujoco")
        raise
    except (gym.error.Error, ImportError) as error:
        raise ValueError(f"{rule}: {error}") from error


def _keep_mujoco_from_logging() -> None:
    """Unless it has a handler, MuJoCo writes its warnings to a file in the working folder."""
    with suppress(ImportError):
        mujoco = import_module("mujoco")
        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(logging.getLogger("mujoco").warning)


def _box(task: str, role: str, space: gym.Space[Any]) -> Box:
    if not isinstance(space, Box):
        raise ValueError(
            "task must have Box spaces, as the controller multiplies its observation by a matrix, "
            f"but the {role} space of {task} is {checks.brief(space)}"
        )
    return space


class ControllerEnv(TrialEnv):
    """Choose the weights of a controller for a Gymnasium `task`, and get one episode's return.

    The weights are W = `gain`·(2x − 1), and the default is W = 0. An episode has `steps` steps,
    unless the task ends it; by default 100, or the task's own limit if that is lower. With
    `degree=2`, the controller also sees the products of the observation's entries.
    """

    distributions = ("mujoco",)

    def __init__(
        self,
        task: str = "Pendulum-v1",
        steps: int | None = None,
        gain: float = 1.0,
        degree: int = 1,
        **common: Unpack[Common],
    ) -> None:
        self.controller = Controller(task, steps, gain, degree)
        super().__init__(self.controller, {"default": np.full(self.controller.d, 0.5)}, **common)

    def close(self) -> None:
        self.controller.env.close()
