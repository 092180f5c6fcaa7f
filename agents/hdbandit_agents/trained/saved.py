"""A model that Stable-Baselines3 or sb3-contrib has saved, as an agent. It needs the `rl` extra."""

import inspect
import math
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from hdbandit_agents.base import CannotPlay
from hdbandit_agents.trained.normalization import (
    TELLING_ATTRIBUTES,
    load_statistics,
    was_normalized,
)
from hdbandit_agents.trained.policy import PolicyAgent
from hdbandit_agents.trained.spaces import observation_space
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.seeding import seeded
from hdbandit_gym.spaces import action_space

_SHARED_NAMES = "vecnormalize.pkl", "vec_normalize.pkl"
"""Usual names for a file of statistics, which do not say which model of a folder it belongs to."""
_SCHEDULES = "learning_rate", "lr_schedule", "clip_range"
"""Functions in a model's file. Only training needs them, and they may fail to unpickle."""


class SavedPolicy(PolicyAgent):
    """Play the model that `model.save(path)` wrote, whatever its algorithm.

    It takes models of Stable-Baselines3 and sb3-contrib, and needs the `rl` extra. The model's
    spaces say whether it reads the history, and whether its actions were rescaled to [−1, 1], in
    which case they are mapped back.

    Wrappers that change observations, such as `NormalizeObservation` and frame stacks, are not
    saved with a model, which is then refused: wrap the environment, and use `PolicyAgent`. One that
    changes observations but not their space leaves no trace.

    The model and its statistics hold pickles, which can run code. Load only files that you trust.

    Parameters
    ----------
    problem : Problem
        What it plays.
    path : str or Path
        The model's `.zip` file.
    seed : int, optional
        Fixes the actions that the model draws, if it is not `deterministic`.
    normalization : str, Path or bool, optional
        The file that `VecNormalize.save` wrote, or False to play without one. By default, a model
        that was trained behind `VecNormalize` finds it beside itself, and True looks there in any
        case. For `model.zip` it is `model_vecnormalize.pkl`, `model/vecnormalize.pkl`, or has
        `CheckpointCallback`'s name. `vecnormalize.pkl` and `vec_normalize.pkl` count if the model
        is alone in its folder, or if they are from its last step.
    deterministic : bool, default True
        Whether to play the model's likeliest action, and not a drawn one.

    Raises
    ------
    CannotPlay
        If the model's actions, or the shape of its observations, do not fit the problem.

    Examples
    --------
    ```python
    env = gym.make("HDBandit-LinearSphere-v0", d=2, horizon=30)
    PPO("MlpPolicy", env).learn(10_000).save("model.zip")
    trace = rollout(env, SavedPolicy(env.unwrapped.problem, path="model.zip"))
    ```
    """

    distribution = "stable-baselines3"
    """The package whose version is part of a result's identity."""

    def __init__(
        self,
        problem: Problem,
        *,
        path: str | Path,
        seed: int | None = None,
        normalization: str | Path | bool | None = None,
        deterministic: bool = True,
    ) -> None:
        file = _model_file(path)
        model = _LoadedModel(file)
        if normalization is True or (normalization is None and was_normalized(model.attributes)):
            normalization = _statistics_beside(file, model.attributes)
        super().__init__(
            problem, model, seed=seed, deterministic=deterministic, normalization=normalization
        )
        self._require_observation_shape(model.observation_space.shape, path)
        if self._awaits_wrapper:
            raise self._missing_wrapper_error()
        # Without the range of its contexts, a problem does not say what an environment shows.
        if problem.context_range or not problem.n_arms:
            observations = observation_space(problem, history=self.needs_history)
            self.require_spaces(observations, action_space(problem))

    @staticmethod
    def files(path: str | Path, **_: object) -> list[Path]:
        """Return the files of statistics that lie beside a model, under their usual names.

        No argument names them, so the benchmark asks for them, to make them part of a run's
        identity.

        Parameters
        ----------
        path : str or Path
            The model's `.zip` file.
        **_ : object
            The agent's other settings, which do not matter.
        """
        model = _model_file(path)
        # CheckpointCallback writes run_500_steps.zip and run_vecnormalize_500_steps.pkl.
        checkpoint_name = re.sub(r"(\d+_steps)?$", r"vecnormalize_\1.pkl", model.stem, count=1)
        names = (
            checkpoint_name,
            f"{model.stem}_vecnormalize.pkl",
            f"{model.stem}/vecnormalize.pkl",
            *_SHARED_NAMES,
        )
        candidates = [model.parent / name for name in names]
        return [file for file in candidates if file.is_file()]

    def _require_observation_shape(self, trained_shape: Any, path: str | Path) -> None:
        plain_shape = self.problem.context_shape or (self.problem.n_users or 1,)
        flat_shape = (math.prod(plain_shape),)
        history_shape = self._observer.history_shape
        if trained_shape not in (plain_shape, flat_shape, history_shape):
            raise CannotPlay(
                f"{path} was trained on observations of shape {trained_shape}, "
                f"and this problem gives {plain_shape}, or {history_shape} with observe_history"
            )


class _LoadedModel:
    """The policy of a saved model, alone. The file names the policy's class, but no algorithm."""

    def __init__(self, file: Path) -> None:
        save_util = checks.extra("stable_baselines3.common.save_util", "rl")
        data, weights, _ = save_util.load_from_zip_file(
            file, custom_objects=dict.fromkeys(_SCHEDULES, 0.0), device="cpu"
        )
        if not data or "policy_class" not in data:
            raise ValueError(f"path must name a model of Stable-Baselines3, got {str(file)!r}")
        self.observation_space = data["observation_space"]
        self.action_space = data["action_space"]
        self.attributes = {name: data[name] for name in TELLING_ATTRIBUTES if name in data}
        self._policy = _untrained_policy(data)
        self._policy.load_state_dict(weights["policy"])

    def predict(self, obs: Any, state: Any, deterministic: bool) -> Any:
        return self._policy.predict(obs, state, deterministic=deterministic)


def _untrained_policy(data: dict[str, Any]) -> Any:
    """Build the network that a model's file describes, as its algorithm would."""
    policy_class = data["policy_class"]
    offered = {"lr_schedule": lambda _: 0.0, "use_sde": data.get("use_sde", False)}
    accepted = inspect.signature(policy_class).parameters
    keywords = {name: value for name, value in offered.items() if name in accepted}
    keywords |= data["policy_kwargs"]
    # Its first weights are random, and drawing them must leave the global generators alone.
    with seeded(np.random.default_rng(0)):
        return policy_class(data["observation_space"], data["action_space"], **keywords)


def _model_file(path: str | Path) -> Path:
    file = Path(str(path)).expanduser()
    if not zipfile.is_zipfile(file):
        raise ValueError(f"path must name the .zip file that model.save wrote, got {str(path)!r}")
    return file


def _statistics_beside(model: Path, attributes: dict[str, Any]) -> Path:
    """Return the first file of statistics that is surely this model's own."""
    is_only_model = all(other == model for other in model.parent.glob("*.zip"))
    shared_files = [model.with_name(name) for name in _SHARED_NAMES]
    for file in SavedPolicy.files(model):
        if is_only_model or file not in shared_files or _is_from_last_step(file, attributes):
            return file
    raise ValueError(
        f"{model} was trained behind VecNormalize, and no file beside it is surely its own, as "
        f"{model.stem}_vecnormalize.pkl would be; set normalization to the file that "
        "VecNormalize.save wrote, or to False"
    )


def _is_from_last_step(file: Path, attributes: dict[str, Any]) -> bool:
    """Whether these statistics gave the model the last observation that it saw."""
    statistics = load_statistics(file, attributes["observation_space"])
    last_given = statistics.normalize_obs(statistics.old_obs)
    return bool(np.array_equal(last_given, attributes["_last_obs"]))
