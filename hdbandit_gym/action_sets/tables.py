"""Our action sets as plain data, for suite files and stored specs: {"kind": "Ball", "d": 3}.

A table names a set's class and the arguments of its constructor. Each class keeps every such
argument as an attribute of the same name, which is where `as_table` reads it.
"""

import inspect
from collections.abc import Mapping
from typing import Any

from hdbandit_gym.action_sets.base import ActionSet
from hdbandit_gym.action_sets.finite import FiniteSet
from hdbandit_gym.action_sets.solids import Ball, Cube
from hdbandit_gym.action_sets.surfaces import Ellipsoid, EllipsoidUnion, LpSphere, Sphere
from hdbandit_gym.inputs import checks

_CLASSES = (Cube, Ball, Sphere, LpSphere, Ellipsoid, EllipsoidUnion, FiniteSet)
_CLASS_OF_KIND: dict[str, Any] = {each.__name__: each for each in _CLASSES}


def as_table(actions: object) -> dict[str, Any] | None:
    """Return the table from which `from_table` builds an equal set.

    Parameters
    ----------
    actions : object
        Anything that a user gave as an argument.

    Returns
    -------
    dict or None
        The table, whose values may be arrays. It is None for `Arms`, for a user's class or
        subclass, and for what is no action set.
    """
    set_class = type(actions)
    if set_class not in _CLASSES:
        return None
    table = {"kind": set_class.__name__}
    for name in inspect.signature(set_class).parameters:
        table[name] = getattr(actions, name)
    return table


def from_table(table: Mapping[str, Any]) -> ActionSet:
    """Build the action set that a table describes.

    Parameters
    ----------
    table : mapping
        The name of a class under "kind", and that class's arguments under their names.

    Raises
    ------
    ValueError
        If the kind is unknown, or an argument is unknown, missing or invalid.
    """
    arguments = dict(table)
    kind = checks.choice("kind of action_set", arguments.pop("kind", None), _CLASS_OF_KIND)
    set_class = _CLASS_OF_KIND[kind]
    signature = inspect.signature(set_class)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise ValueError(f"a {kind} takes {', '.join(signature.parameters)}: {error}") from None
    actions: ActionSet = set_class(**arguments)
    return actions
