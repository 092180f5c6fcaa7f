"""A model that Stable-Baselines3 or sb3-contrib has saved, as an agent. It needs the `rl` extra."""

import inspect
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from hdbandit_agents.base import CannotPlay
from hdbandit_agents.global_random import seeded_globals
from hdbandit_agents.trained import PolicyAgent, history_shape
from hdbandit_gym import Problem
from hdbandit_gym.spaces import action_box
from hdbandit_gym.support import checks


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
        model = _Model(_model_file(path), normalization)
        box, trained = action_box(problem), model.action_space
        symmetric = all(np.all(getattr(trained, end, 0) == at) for end, at in _SYMMETRIC.items())
        if trained.shape != box.shape or not (symmetric or trained == box):
            raise CannotPlay(f"{path} was trained to act in {trained}, and this problem has {box}")
        shapes = (problem.n_users or 1,), history_shape(problem)
        if model.observation_space.shape not in shapes:
            raise CannotPlay(
                f"{path} was trained on observations of shape {model.observation_space.shape}, "
                f"and this problem gives {shapes[0]}, or {shapes[1]} with observe_history"
            )
        super().__init__(
            problem, model, seed=seed, deterministic=deterministic, rescaled=trained != box
        )

    @staticmethod
    def files(path: str | Path, **_: object) -> list[Path]:
        """The files of statistics under their usual names, which a run's identity must cover."""
        model = _model_file(path)
        names = (
            f"{model.stem}_vecnormalize.pkl",
            f"{model.stem}/vecnormalize.pkl",
            "vecnormalize.pkl",
            "vec_normalize.pkl",
        )
        return [file for name in names if (file := model.parent / name).is_file()]


_SYMMETRIC = {"low": -1, "high": 1}


class _Model:
    """The policy alone, behind its normalization. The file names its class but no algorithm."""

    def __init__(self, file: Path, normalization: str | Path | bool | None) -> None:
        read = checks.extra("stable_baselines3.common.save_util", "rl").load_from_zip_file
        schedules = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range"), 0.0)
        data, weights, _ = read(file, custom_objects=schedules, device="cpu")
        if "policy_class" not in (data or {}):
            raise ValueError(f"path must name a model of Stable-Baselines3, got {str(file)!r}")
        self.observation_space, self.action_space = data["observation_space"], data["action_space"]
        offered = {"lr_schedule": lambda _: 0.0, "use_sde": data.get("use_sde", False)}
        accepted = inspect.signature(data["policy_class"]).parameters
        settings = {name: value for name, value in offered.items() if name in accepted}
        with seeded_globals(np.random.default_rng(0)):  # Its first weights are random.
            self._policy = data["policy_class"](
                self.observation_space, self.action_space, **settings | data["policy_kwargs"]
            )
        self._policy.load_state_dict(weights["policy"])
        was_normalized = data.get("_last_original_obs") is not None
        if normalization is True or (normalization is None and was_normalized):
            normalization = _statistics_beside(file)
        self._statistics = (
            _statistics(normalization, self.observation_space) if normalization else None
        )

    def predict(self, obs: Any, state: Any, deterministic: bool) -> Any:
        if self._statistics is not None:
            obs = self._statistics.normalize_obs(obs)
        return self._policy.predict(obs, state, deterministic=deterministic)


def _model_file(path: str | Path) -> Path:
    file = Path(str(path)).expanduser()
    if not zipfile.is_zipfile(file):
        raise ValueError(f"path must name the .zip file that model.save wrote, got {str(path)!r}")
    return file


def _statistics_beside(model: Path) -> Path:
    if found := SavedPolicy.files(model):
        return found[0]
    raise ValueError(
        f"{model} was trained behind VecNormalize, and no vecnormalize.pkl lies beside it; "
        "set normalization to the file that VecNormalize.save wrote, or to False"
    )


def _statistics(path: str | Path, space: Any) -> Any:
    wanted = f"normalization must name the file that VecNormalize.save wrote, got {str(path)!r}"
    try:
        statistics = pickle.loads(Path(str(path)).expanduser().read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise ValueError(f"{wanted} ({error})") from error
    if not hasattr(type(statistics), "normalize_obs"):
        raise ValueError(wanted)
    if statistics.observation_space.shape != space.shape:
        raise ValueError(f"{wanted}, which is for another model's observations")
    # Unpickled, it has no environment, and so cannot be pickled again.
    statistics.venv, statistics.class_attributes, statistics.returns = None, {}, None
    return statistics
