"""An environment's spec and arguments as JSON, for a file of episodes and for Minari."""

import json
from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from hdbandit_bench.runs.arguments import as_json, is_plain, map_leaves, path_of
from hdbandit_bench.runs.identity.fingerprint import importable_name
from hdbandit_gym.action_sets.tables import as_table
from hdbandit_gym.inputs import checks


def storable(spec: EnvSpec) -> EnvSpec:
    """Return a spec that makes the same environment, and has nothing but JSON in it.

    Parameters
    ----------
    spec : EnvSpec
        A built-in action set in it becomes a table, an array a list, and a function or a class
        that can be imported its `module:name`.

    Raises
    ------
    ValueError
        If it holds any other live object.
    """
    entry_point = _storable_value(spec.entry_point)
    arguments = map_leaves(_storable_value, spec.kwargs)
    return replace(spec, entry_point=entry_point, kwargs=arguments)


def described(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return arguments as JSON can hold them, for people to read. Nothing is refused.

    Parameters
    ----------
    arguments : dict
        A live object among them is only named, with its fingerprint.
    """
    with_tables = map_leaves(lambda item: as_table(item) or item, arguments)
    return dict(_through_json(with_tables))


def _storable_value(item: Any) -> Any:
    if table := as_table(item):
        return _through_json(table)
    if is_plain(item):
        return _through_json(item)
    if importable_name(item):
        return path_of(item)
    if hasattr(item, "__array__"):  # a data frame of arms, say
        return checks.array("an argument", item).tolist()
    raise ValueError(
        f"the environment is stored as text, which {checks.brief(item)} cannot become; "
        "put it in a module, and give it as 'module:name'"
    )


def _through_json(value: Any) -> Any:
    return json.loads(as_json(value))
