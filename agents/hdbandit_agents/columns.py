"""Line up named inputs, such as the rows of data frames, with those that came before."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hdbandit_gym.support import checks

Names = tuple[str, ...]


def names_of(given: Any) -> Names | None:
    """Those of a data frame's columns, or of a row's entries. None for anything unnamed."""
    if type(given) is np.ndarray:
        return None
    if isinstance(given, list | tuple):  # A list of named rows has the names of its first.
        return names_of(given[0]) if given else None
    if isinstance(given, Mapping):
        labels = given.keys()
    elif hasattr(given, "columns"):
        labels = given.columns
    elif hasattr(given, "iloc"):
        labels = given.index
    else:
        return None
    return tuple(labels) if all(isinstance(label, str) for label in labels) else None


def in_order(argument: str, given: Any, known: Names | None) -> Any:
    """The values of a named input, with its columns in a known order.

    Parameters
    ----------
    argument : str
        What to call the input in an error.
    given : array, data frame, series, mapping, or a list of those
        An input without names is returned as it is.
    known : tuple of str, or None
        The names in their order. None takes those of the input.
    """
    if (names := names_of(given)) is None:
        return given
    known = known or names
    if isinstance(given, list | tuple):
        return [in_order(argument, row, known) for row in given]
    values = list(given.values()) if isinstance(given, Mapping) else given
    if names == known:
        return values
    if sorted(names) != sorted(known) or len(set(names)) < len(names):
        differing = sorted(set(names) ^ set(known)) or names
        raise ValueError(
            f"{argument} must have the columns that came first, {checks.brief(known)}, and differs "
            f"in {checks.brief(differing)}; rename them, or pass an array in that order"
        )
    place = {name: i for i, name in enumerate(names)}
    return checks.numbers(argument, values, None)[..., [place[name] for name in known]]
