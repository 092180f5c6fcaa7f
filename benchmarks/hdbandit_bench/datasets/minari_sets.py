"""Write a Minari data set, whole or not at all."""

import json
import os
import re
import shutil
import uuid
import warnings
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from hdbandit_agents import Default
from hdbandit_bench.datasets.specs import storable
from hdbandit_bench.play.loops import loop_for
from hdbandit_bench.runs.writing import require_room
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Ints

_REFERENCE_EPISODES = 1_000
_DATASET_ID = re.compile(
    r"""
    (?!./[^/]*$)  # Minari refuses a group of one letter, but only once it has begun to write.
    ([\w-]+/)*    # the groups
    [\w-]+-v\d+   # the name and its version
    """,
    re.ASCII | re.VERBOSE,
)


def check_minari(dataset_id: str, spec: EnvSpec, n_bytes: int) -> None:
    """Raise a `ValueError` for what Minari would fail on, before work is spent on it.

    Parameters
    ----------
    dataset_id : str
        It must look like "group/name-v0", and be free.
    spec : EnvSpec
        The environment, which must be storable as text.
    n_bytes : int
        About how large the set will be.
    """
    minari = checks.extra("minari", "minari")
    if not _DATASET_ID.fullmatch(str(dataset_id)):
        raise ValueError(
            "dataset_id must look like 'group/name-v0', with a group of two letters or more; "
            f"got {checks.brief(dataset_id)}"
        )
    path = minari.storage.get_dataset_path(dataset_id)
    _require_free(path, dataset_id)
    # Unlike pathlib, os.path raises nothing for a folder that may not be entered.
    nearest_folder = next(filter(os.path.exists, path.parents))
    require_room(f"the Minari set {dataset_id!r}", nearest_folder, n_bytes)
    storable(spec)  # It raises if the spec holds a live object.


def reference_scores(env: Any, seeds: Ints) -> dict[str, float]:
    """Return the mean returns of doing nothing and of the optimum, as Minari's metadata.

    Parameters
    ----------
    env : gymnasium.Env
        The environment of a set.
    seeds : ndarray of int
        Those of its episodes. The first 1,000 are played again.
    """
    problem = env.get_wrapper_attr("problem")
    returns = []
    regrets = []
    for seed in seeds[:_REFERENCE_EPISODES].tolist():
        loop = loop_for(env, Default(problem, seed=seed), seed)
        loop.play_all(problem.horizon, log=np.zeros((0, 0)))
        returns.append(loop.cumulative_reward)
        regrets.append(loop.cumulative_regret)
    return {
        "ref_min_score": fmean(returns),
        "ref_max_score": fmean(returns) + fmean(regrets),
        "num_episodes_average_score": len(returns),
    }


def write_minari(
    dataset_id: str, spec: EnvSpec, episodes: Iterable[dict[str, Any]], metadata: dict[str, Any]
) -> Any:
    """Write a data set under a name of its own, and rename it once it is complete.

    Parameters
    ----------
    dataset_id : str
        Its final name, which `check_minari` has passed.
    spec : EnvSpec
        The environment.
    episodes : iterable of dict
        The fields of Minari's `EpisodeBuffer`, for each episode.
    metadata : dict
        Keywords for `minari.create_dataset_from_buffers`.

    Returns
    -------
    minari.MinariDataset
        The set, loaded under its final name.
    """
    minari = checks.extra("minari", "minari")
    group, slash, _ = dataset_id.rpartition("/")
    draft_id = f"{group}{slash}unfinished-{uuid.uuid4().hex}-v0"
    draft_path = minari.storage.get_dataset_path(draft_id)
    final_path = minari.storage.get_dataset_path(dataset_id)
    buffers = (minari.data_collector.EpisodeBuffer(**fields) for fields in episodes)
    try:
        with warnings.catch_warnings(), gym.make(storable(spec)) as env:
            warnings.filterwarnings("ignore", "`.*` is set to None")  # about optional metadata
            draft = minari.create_dataset_from_buffers(draft_id, buffers, env, **metadata)
        _record_id(draft, dataset_id)
        _require_free(final_path, dataset_id)
        draft_path.rename(final_path)  # It fails, too, if another writer has just filled that.
    finally:
        shutil.rmtree(draft_path, ignore_errors=True)
    return minari.load_dataset(dataset_id)


def _record_id(dataset: Any, dataset_id: str) -> None:
    """Write another ID into a set's metadata, as Minari has no call to rename a set."""
    file = dataset.storage.data_path / "metadata.json"
    metadata = json.loads(file.read_text())
    metadata["dataset_id"] = dataset_id
    file.write_text(json.dumps(metadata))


def _require_free(path: os.PathLike[str], dataset_id: str) -> None:
    if os.path.lexists(path):
        raise ValueError(f"the Minari data set {dataset_id!r} exists; raise its version")
