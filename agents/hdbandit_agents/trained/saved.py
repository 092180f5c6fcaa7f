"""A model that Stable-Baselines3 or sb3-contrib has saved, as an agent. It needs the `rl` extra."""

import inspect
import math
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hdbandit_agents.base import CannotPlay
from hdbandit_agents.trained.policy import PolicyAgent
from hdbandit_agents.trained.wrappers import load_statistics, was_normalized
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.seeding import seeded
from hdbandit_gym.spaces import action_space


class SavedPolicy(PolicyAgent):
    """Plays the model that `model.save(path)` wrote, whatever its algorithm.

    If it was trained behind `VecNormalize`, `normalization` names the saved statistics; by default
    they are looked for beside the model, and False plays without. Actions that were rescaled to
    [−1, 1] are mapped back. Both files hold pickles, which can run code: load only what you trust.
    """

    distribution = "stable-baselines3"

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
        model = _Model(file)
        if normalization is True or (normalization is None and was_normalized(model.data)):
            normalization = _statistics_beside(file, model.data)
        super().__init__(
            problem, model, seed=seed, deterministic=deterministic, normalization=normalization
        )
        trained = model.observation_space
        shapes = problem.context_shape or (problem.n_users or 1,), self._observer.history_shape
        if trained.shape not in (*shapes, (math.prod(shapes[0]),)):
            raise CannotPlay(
                f"{path} was trained on observations of shape {trained.shape}, "
                f"and this problem gives {shapes[0]}, or {shapes[1]} with observe_history"
            )
        if self._awaits_a_wrapper:
            raise self._lacks_wrapper()
        if problem.context_range or not problem.n_arms:  # Then it says what an environment shows.
            own = replace(self._observer, problem=replace(problem, horizon=1, hardness=None))
            self.require_spaces(own.space(), action_space(problem))

    @staticmethod
    def files(path: str | Path, **_: object) -> list[Path]:
        """The files of statistics under their usual names, which a run's identity must cover."""
        model = _model_file(path)
        names = (
            re.sub(r"(\d+_steps)?$", r"vecnormalize_\1.pkl", model.stem, count=1),  # a checkpoint's
            f"{model.stem}_vecnormalize.pkl",
            f"{model.stem}/vecnormalize.pkl",
            *_SHARED_NAMES,
        )
        return [file for name in names if (file := model.parent / name).is_file()]


_SHARED_NAMES = "vecnormalize.pkl", "vec_normalize.pkl"
_TELLING = "_last_obs", "_last_original_obs", "buffer_size", "observation_space"
"""The entries of a model's file that tell whether it was trained behind `VecNormalize`."""


class _Model:
    """The policy alone. The file names its class but no algorithm."""

    def __init__(self, file: Path) -> None:
        read = checks.extra("stable_baselines3.common.save_util", "rl").load_from_zip_file
        schedules = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"), 0.0)
        data, weights, _ = read(file, custom_objects=schedules, device="cpu")
        if "policy_class" not in (data or {}):
            raise ValueError(f"path must name a model of Stable-Baselines3, got {str(file)!r}")
        self.observation_space, self.action_space = data["observation_space"], data["action_space"]
        offered = {"lr_schedule": lambda _: 0.0, "use_sde": data.get("use_sde", False)}
        accepted = inspect.signature(data["policy_class"]).parameters
        settings = {name: value for name, value in offered.items() if name in accepted}
        with seeded(np.random.default_rng(0)):  # Its first weights are random.
            self._policy = data["policy_class"](
                self.observation_space, self.action_space, **settings | data["policy_kwargs"]
            )
        self._policy.load_state_dict(weights["policy"])
        self.data = {name: data[name] for name in _TELLING if name in data}

    def predict(self, obs: Any, state: Any, deterministic: bool) -> Any:
        return self._policy.predict(obs, state, deterministic=deterministic)


def _model_file(path: str | Path) -> Path:
    file = Path(str(path)).expanduser()
    if not zipfile.is_zipfile(file):
        raise ValueError(f"path must name the .zip file that model.save wrote, got {str(path)!r}")
    return file


def _statistics_beside(model: Path, data: dict[str, Any]) -> Path:
    """Among several models, a file with a shared name must be from this one's last step."""
    alone = list(model.parent.glob("*.zip")) in ([], [model])
    for file in SavedPolicy.files(model):
        if alone or file not in map(model.with_name, _SHARED_NAMES):
            return file
        statistics = load_statistics(file, data["observation_space"])
        if np.array_equal(statistics.normalize_obs(statistics.old_obs), data["_last_obs"]):
            return file
    raise ValueError(
        f"{model} was trained behind VecNormalize, and no file beside it is surely its own, as "
        f"{model.stem}_vecnormalize.pkl would be; set normalization to the file that "
        "VecNormalize.save wrote, or to False"
    )
