"""An environment's spec as text, for a file of episodes and for Minari."""

import json
from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from hdbandit_bench.runs.arguments import as_json, is_plain, map_leaves, path_of
from hdbandit_bench.runs.identity.fingerprint import importable_name
from hdbandit_gym.action_sets.tables import as_table
from hdbandit_gym.inputs import checks


def storable(spec: EnvSpec) -> EnvSpec:
    """The spec with nothing but JSON in it. One that holds a live object is refused."""
    return replace(
        spec, entry_point=_as_text(spec.entry_point), kwargs=map_leaves(_as_text, spec.kwargs)
    )


def described(arguments: dict[str, Any]) -> dict[str, Any]:
    """Arguments as JSON can hold them. A live object is only named, with its fingerprint."""
    return dict(json.loads(as_json(map_leaves(lambda item: as_table(item) or item, arguments))))


def _as_text(item: Any) -> Any:
    table = as_table(item)
    if table or is_plain(item):
        return json.loads(as_json(table or item))
    if importable_name(item):
        return path_of(item)
    if hasattr(item, "__array__"):  # a data frame of arms, say
        return checks.array("an argument", item).tolist()
    raise ValueError(
        f"the environment is stored as text, which {checks.brief(item)} cannot become; "
        "put it in a module, and give it as 'module:name'"
    )
