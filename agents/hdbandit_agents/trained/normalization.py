"""Stable-Baselines3's `VecNormalize`: whether a model was trained behind it, and its statistics."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from hdbandit_gym.support.arrays import Floats

TELLING_ATTRIBUTES = "_last_obs", "_last_original_obs", "buffer_size", "observation_space"
"""The attributes of a model, or entries of its file, that `was_normalized` reads."""

_FLOAT32_ERROR = 2e-7  # of a difference between two numbers up to 1
_LEAST_STEP = 1e-12  # to divide by, in place of a step that is not positive


def statistics_of(model: Any, normalization: Any) -> Any:
    """Return the `VecNormalize` to pass a model's observations through, or None for none.

    Parameters
    ----------
    model : object
        The policy, which may or may not be a model of Stable-Baselines3.
    normalization : VecNormalize, path, bool or None
        What the user gave. None and True ask for the wrapper that the model holds, and with True
        it must hold one. False asks for none.
    """
    if normalization is False:
        return None
    if _is_normalizer(normalization):
        return normalization
    if normalization not in (None, True):
        return load_statistics(normalization, model.observation_space)
    if hasattr(model, "get_vec_normalize_env"):
        held = model.get_vec_normalize_env()
        if held:
            return held
    if normalization or was_normalized(getattr(model, "__dict__", {})):
        raise ValueError(
            "the policy may have been trained behind VecNormalize, and does not hold it; set "
            "normalization to that wrapper, to the file that VecNormalize.save wrote, or to False "
            "if there was none"
        )
    return None


def was_normalized(attributes: dict[str, Any]) -> bool:
    """Infer whether a model was trained behind a `VecNormalize` that changed its observations.

    A model does not say so. But it keeps the last observations that it saw, and behind that wrapper
    their raw form too. The wrapper turns the observations that it normalizes to float32.

    Parameters
    ----------
    attributes : dict
        The model's attributes, or the entries of its file.
    """
    seen = attributes.get("_last_obs")
    raw = attributes.get("_last_original_obs")
    if raw is None:
        return False
    if seen is None:
        return True
    is_off_policy = "buffer_size" in attributes
    if not is_off_policy:
        # The wrapper was there, but it may have normalized only the rewards.
        return bool(seen.dtype != np.float64)

    # An off-policy model keeps "raw" observations without the wrapper too: those before the last.
    if np.array_equal(seen, raw):
        return False
    lie_in_their_space = all(map(attributes["observation_space"].contains, seen))
    if not lie_in_their_space or seen.dtype != raw.dtype:
        return True
    if seen.dtype == np.float64:
        return False
    return not _are_a_round_apart(raw, seen)


def load_statistics(path: str | Path, space: Any) -> Any:
    """Return the `VecNormalize` in a file. The file is a pickle, which can run code.

    Parameters
    ----------
    path : str or Path
        What `VecNormalize.save` wrote.
    space : gymnasium.Space
        The model's observation space. Statistics for another shape are refused.
    """
    wanted = f"normalization must name the file that VecNormalize.save wrote, got {str(path)!r}"
    try:
        statistics = pickle.loads(Path(str(path)).expanduser().read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise ValueError(f"{wanted} ({error})") from error
    if not _is_normalizer(statistics):
        raise ValueError(wanted)
    if statistics.observation_space.shape != space.shape:
        raise ValueError(f"{wanted}, which is for another model's observations")
    # Unpickling leaves these out, and without them it could not be pickled again.
    statistics.venv = None
    statistics.class_attributes = {}
    statistics.returns = None
    return statistics


def _is_normalizer(candidate: Any) -> bool:
    # The class is asked, as a wrapper hands unknown names on to an environment that it may lack.
    return hasattr(type(candidate), "normalize_obs")


def _are_a_round_apart(earlier: Floats, later: Floats) -> bool:
    """Whether these are plain histories of successive rounds, with a row for each sub-env.

    The problem that the model was trained on is unknown here. But a history in float32 has no
    context, so it ends in the share of the horizon gone, which a round raises by 1 / horizon.
    """
    if later.shape[1] == 1:  # That is no history, but the constant observation.
        return False
    was_not_reset = later.any(axis=1)
    steps = (later - earlier)[was_not_reset, -1]
    horizons = np.round(1 / np.maximum(steps, _LEAST_STEP)).clip(1)
    return bool(np.allclose(steps, 1 / horizons, rtol=0, atol=_FLOAT32_ERROR))
