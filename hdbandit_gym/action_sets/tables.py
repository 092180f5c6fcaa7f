"""Our action sets as plain data, for suite files and stored specs: {"kind": "Ball", "d": 3}."""

import inspect
from collections.abc import Mapping
from typing import Any

from hdbandit_gym.action_sets.base import ActionSet
from hdbandit_gym.action_sets.finite import FiniteSet
from hdbandit_gym.action_sets.solids import Ball, Cube
from hdbandit_gym.action_sets.surfaces import Ellipsoid, EllipsoidUnion, LpSphere, Sphere
from hdbandit_gym.inputs import checks

KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Cube, Ball, Sphere, LpSphere, Ellipsoid, EllipsoidUnion, FiniteSet)
}


def as_table(actions: object) -> dict[str, Any] | None:
    """None for anything but those kinds."""
    if (kind := type(actions)) not in KINDS.values():
        return None
    arguments = inspect.signature(kind).parameters
    return {"kind": kind.__name__} | {name: getattr(actions, name) for name in arguments}


def from_table(table: Mapping[str, Any]) -> ActionSet:
    arguments = dict(table)
    name = checks.choice("kind of action_set", arguments.pop("kind", None), KINDS)
    signature = inspect.signature(KINDS[name])
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise ValueError(f"a {name} takes {', '.join(signature.parameters)}: {error}") from None
    actions: ActionSet = KINDS[name](**arguments)
    return actions
