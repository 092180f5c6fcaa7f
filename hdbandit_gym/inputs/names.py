"""Line up named inputs, such as the rows of data frames, with those that came before."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from hdbandit_gym.inputs import checks

Names = tuple[Hashable, ...]


def names_of(given: Any) -> Names | None:
    """Those of a data frame's columns, or of a row's entries. None for anything unnamed."""
    if type(given) is np.ndarray:
        return None
    if isinstance(given, tuple) and hasattr(given, "_fields"):
        return tuple(given._fields)
    if isinstance(given, list | tuple):  # A list of named rows has the names of its first.
        return names_of(given[0]) if given else None
    if isinstance(given, Mapping):
        return tuple(given)
    if hasattr(given, "columns"):
        return tuple(given.columns)
    return tuple(given.index) if hasattr(given, "iloc") else None


def are_words(names: Names | None) -> bool:
    """Whether these are surely names. Numbers may be mere places, as pandas gives by default."""
    return names is not None and all(isinstance(name, str) for name in names)


def in_order(argument: str, given: Any, known: Names | None) -> Any:
    """The values of a named input, with its columns in a known order.

    Parameters
    ----------
    argument : str
        What to call the input in an error.
    given : array, data frame, series, mapping, or a list of those
        An input without names is returned as it is.
    known : tuple, or None
        The names in their order. None takes those of the input.
    """
    if (names := names_of(given)) is None:
        return given
    known = known or names
    if isinstance(given, list | tuple) and not hasattr(given, "_fields"):
        return [in_order(argument, row, known) for row in given]
    values = list(given.values()) if isinstance(given, Mapping) else given
    if names == known:
        return values
    if set(names) != set(known) or len(set(names)) < len(names):
        if not (are_words(names) and are_words(known)):
            return values
        differing = sorted(map(str, set(names) ^ set(known))) or names
        raise ValueError(
            f"{argument} must have the columns that came first, {checks.brief(known)}, and differs "
            f"in {checks.brief(differing)}; rename them, or pass an array in that order"
        )
    place = {name: i for i, name in enumerate(names)}
    return checks.numbers(argument, values, None)[..., [place[name] for name in known]]
