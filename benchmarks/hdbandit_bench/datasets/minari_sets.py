"""Write a Minari data set, whole or not at all."""

import json
import os
import re
import shutil
import uuid
import warnings
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from hdbandit_bench.datasets.specs import storable
from hdbandit_bench.runs.writing import require_room
from hdbandit_gym.inputs import checks

# Minari itself refuses a group of one letter, but only once it has begun to write.
_ID = re.compile(r"((?!./[^/]*$)([\w-]+/)*)[\w-]+-v\d+", re.ASCII)


def check_minari(dataset_id: str, spec: EnvSpec, size: int) -> None:
    """Refuse what Minari would fail on, for a set of about `size` bytes."""
    minari = checks.extra("minari", "minari")
    if not _ID.fullmatch(str(dataset_id)):
        raise ValueError(
            "dataset_id must look like 'group/name-v0', with a group of two letters or more; "
            f"got {checks.brief(dataset_id)}"
        )
    path = minari.storage.get_dataset_path(dataset_id)
    if os.path.lexists(path):
        raise _taken(dataset_id)
    require_room(f"the Minari set {dataset_id!r}", next(filter(os.path.exists, path.parents)), size)
    storable(spec)


def write_minari(
    dataset_id: str, spec: EnvSpec, episodes: Iterable[dict[str, Any]], metadata: dict[str, Any]
) -> Any:
    """Write episodes under a name of their own, and then rename the set. Returns it, loaded."""
    minari = checks.extra("minari", "minari")
    group, slash, _ = dataset_id.rpartition("/")
    draft_id = f"{group}{slash}unfinished-{uuid.uuid4().hex}-v0"
    draft_path, path = map(minari.storage.get_dataset_path, (draft_id, dataset_id))
    buffers = (minari.data_collector.EpisodeBuffer(**each) for each in episodes)
    try:
        with warnings.catch_warnings(), gym.make(storable(spec)) as env:
            warnings.filterwarnings("ignore", "`.*` is set to None")
            draft = minari.create_dataset_from_buffers(draft_id, buffers, env, **metadata)
        facts = draft.storage.data_path / "metadata.json"  # Minari has no call to rename a set.
        facts.write_text(json.dumps(json.loads(facts.read_text()) | {"dataset_id": dataset_id}))
        if os.path.lexists(path):
            raise _taken(dataset_id)
        draft_path.rename(path)  # It fails, too, if another writer has just filled that folder.
    finally:
        shutil.rmtree(draft_path, ignore_errors=True)
    return minari.load_dataset(dataset_id)


def _taken(dataset_id: str) -> ValueError:
    return ValueError(f"the Minari data set {dataset_id!r} exists; raise its version")
