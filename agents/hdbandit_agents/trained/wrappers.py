"""What a model's own spaces and attributes say of the wrappers that it was trained behind."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from hdbandit_agents.base import CannotPlay
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.observations import Observer
from hdbandit_gym.spaces import action_space


def is_rescaled(problem: Problem, trained: Any, stated: bool | None) -> bool:
    """Whether a policy with the action space `trained` acts in [−1, 1], and not in the problem's.

    `stated` is what the user says, and decides only where the policy has no action space.
    """
    own = action_space(problem)
    if stated is not None and checks.flag("rescaled", stated) and problem.n_arms:
        raise ValueError(f"rescaled=True is for a box of actions, got {problem.action_set}")
    if trained is None:
        return bool(stated)
    fits = trained.shape == own.shape
    is_own = fits and (trained == own if problem.n_arms else _same_bounds(trained, own))
    is_symmetric = fits and not problem.n_arms and _same_bounds(trained, Box(-1, 1, own.shape))
    if not (is_own or is_symmetric):
        raise CannotPlay(f"the policy was trained to act in {trained}, and this problem has {own}")
    if stated is not None and not (is_symmetric if stated else is_own):
        raise ValueError(f"rescaled={stated} conflicts with the policy's action space, {trained}")
    return not is_own


def can_act(problem: Problem, taken: Any) -> bool:
    """Whether an environment with the action space `taken` reads actions as the problem's."""
    if problem.n_arms or not (isinstance(taken, Box) and taken.is_bounded()):
        return True
    return _same_bounds(action_space(problem), taken)


def can_observe(problem: Problem, trained: Box, shown: Any, *, history: bool) -> bool:
    """Whether observations from the space `shown` give a policy what it was trained on."""
    if _same_bounds(trained, shown):
        return True
    problem = replace(problem, horizon=1, hardness=None)  # Any horizon gives the same space.
    if not problem.n_arms:  # The agent makes its own, unless those shown have the policy's shape.
        own = Observer(problem, history).space()
        return trained.shape != shown.shape and _same_bounds(trained, own)
    if not shown.is_bounded():
        return False
    shown_range = shown.low.flat[-1], shown.high.flat[-1]  # The context comes last.
    # A policy for any features can take bounded ones.
    problems = (replace(problem, context_range=each) for each in (shown_range, None))
    return any(_same_bounds(trained, Observer(each, history).space()) for each in problems)


def statistics_of(model: Any, normalization: Any) -> Any:
    """The `VecNormalize` to pass a model's observations through, or None for none."""
    if normalization is False:
        return None
    if hasattr(type(normalization), "normalize_obs"):
        return normalization
    if normalization not in (None, True):
        return load_statistics(normalization, model.observation_space)
    if hasattr(model, "get_vec_normalize_env") and (own := model.get_vec_normalize_env()):
        return own
    if normalization or was_normalized(getattr(model, "__dict__", {})):
        raise ValueError(
            "the policy may have been trained behind VecNormalize, and does not hold it; set "
            "normalization to that wrapper, to the file that VecNormalize.save wrote, or to False "
            "if there was none"
        )
    return None


def was_normalized(data: dict[str, Any]) -> bool:
    """The file does not say, but it holds the last observation that the model saw, and a raw one.

    Behind VecNormalize the two differ. An off-policy model keeps a raw one without it too: the
    observation before the last.
    """
    seen, raw = data.get("_last_obs"), data.get("_last_original_obs")
    if raw is None or seen is None:
        return raw is not None
    if "buffer_size" not in data:  # VecNormalize gives float32, unless it leaves them alone.
        return bool(seen.dtype != np.float64)
    if np.array_equal(seen, raw):
        return False
    if not all(map(data["observation_space"].contains, seen)) or seen.dtype != raw.dtype:
        return True  # VecNormalize gives float32.
    if seen.dtype == np.float64:
        return False
    # A history ends in the share of the horizon gone. It moves on by a round, unless all is reset.
    steps = (seen - raw)[seen.any(axis=1), -1]
    rounds = np.round(1 / np.maximum(steps, 1e-12)).clip(1)
    return seen.shape[1] == 1 or not np.allclose(steps, 1 / rounds, rtol=0, atol=2e-7)


def load_statistics(path: str | Path, space: Any) -> Any:
    """The `VecNormalize` in a file, which must be for observations of this space."""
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


def _same_bounds(first: Any, second: Any) -> bool:
    """Whether two boxes hold the same numbers, whatever their types, and flat or not."""
    if not (isinstance(first, Box) and isinstance(second, Box)):
        return False
    if first.low.size != second.low.size:
        return False
    ends = np.array([first.low.ravel(), first.high.ravel()], float)
    other_ends = np.array([second.low.ravel(), second.high.ravel()], float)
    return bool(np.allclose(ends, other_ends, rtol=1e-6, atol=0))
