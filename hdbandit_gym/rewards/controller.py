"""The return of a linear controller in an episode of a Gymnasium task."""

import logging
import math
from contextlib import suppress
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen

_DEFAULT_STEPS = 100  # short, as each round plays a whole episode
_MAX_GAIN = 1e12


class Controller(Frozen):
    """A `Trial` that plays a task with the action W·features(observation), clipped to its space.

    Parameters
    ----------
    task : str
        The ID of a Gymnasium environment with `Box` spaces.
    steps : int or None
        The most steps of an episode. None stands for 100, or the task's own limit if that is lower.
    gain : float
        The largest size of a weight.
    degree : {1, 2}
        With 2, the features include the products of the observation's entries.

    Attributes
    ----------
    env : Env
        The task, with its limit on the steps.
    d : int
        The number of weights.
    """

    def __init__(self, task: str, steps: int | None, gain: float, degree: int) -> None:
        self.gain = checks.real("gain", gain, above=0, at_most=_MAX_GAIN)
        self.degree = checks.integer("degree", degree, high=2)
        if steps is not None:
            steps = checks.integer("steps", steps)
        self.env = _make_task(task, steps)
        observations = _checked_box(task, "observation", self.env.observation_space)
        self._actions = _checked_box(task, "action", self.env.action_space)
        if not np.issubdtype(self._actions.dtype, np.floating):
            raise ValueError(f"task must have real-valued actions, but {task} has {self._actions}")

        n_observed = math.prod(observations.shape)
        n_features = n_observed
        if self.degree == 2:
            n_features += math.comb(n_observed + 1, 2)
        self.d = checks.integer(
            f"the number of weights for task={task!r} with degree={degree}",
            self._actions.low.size * n_features,
            high=checks.MAX_DIMENSION,
        )
        # The two factors of each product. They are listed only once their number has been checked.
        self._pairs = np.triu_indices(n_observed) if self.degree == 2 else None

    def weights(self, x: Floats) -> Floats:
        """Return W = gain·(2x − 1), with a row for each entry of the task's action.

        Parameters
        ----------
        x : ndarray of shape (d,)
            A point of the unit cube, which lists the weights row by row.
        """
        return self.gain * (2 * x - 1).reshape(self._actions.low.size, -1)

    def run(self, x: Floats, seed: int) -> float:
        box = self._actions
        weights = self.weights(x).reshape(*box.shape, -1)
        observation, _ = self.env.reset(seed=seed)
        total = 0.0
        while True:
            wanted = weights.dot(self._features(observation)).astype(box.dtype)
            action = np.minimum(np.maximum(wanted, box.low), box.high)  # `clip` is much slower.
            observation, reward, terminated, truncated, _ = self.env.step(action)
            total += float(reward)
            if terminated or truncated:
                return total

    def _features(self, observation: Any) -> Floats:
        """Return the observation's entries, and with degree 2 their products oᵢ·oⱼ for i ≤ j."""
        entries = np.asarray(observation, np.float64).ravel()
        if self._pairs is None:
            return entries
        first, second = self._pairs
        return np.concatenate([entries, entries[first] * entries[second]])


def _make_task(task: str, steps: int | None) -> gym.Env[Any, Any]:
    rule = f"task must be the ID of a Gymnasium environment, got {checks.brief(task)}"
    if not isinstance(task, str):
        raise ValueError(rule)
    try:
        _send_mujoco_warnings_to_logger()
        env = gym.make(task, max_episode_steps=steps, disable_env_checker=True)
    except gym.error.DependencyNotInstalled as error:
        if "mujoco" in str(error).lower():
            checks.extra("mujoco", "mujoco")  # Its error names the extra to install.
        raise
    except (gym.error.Error, ImportError) as error:
        raise ValueError(f"{rule}: {error}") from error
    if steps is None:  # The task keeps its own limit too, and the lower one ends an episode.
        return gym.wrappers.TimeLimit(env, _DEFAULT_STEPS)
    return env


def _send_mujoco_warnings_to_logger() -> None:
    """Give MuJoCo a handler if it has none, or it writes warnings to a file in the folder."""
    with suppress(ImportError):
        mujoco = import_module("mujoco")
        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(logging.getLogger("mujoco").warning)


def _checked_box(task: str, role: str, space: gym.Space[Any]) -> Box:
    if not isinstance(space, Box):
        raise ValueError(
            "task must have Box spaces, as the controller multiplies its observation by a matrix, "
            f"but the {role} space of {task} is {checks.brief(space)}"
        )
    return space
