"""Line up named inputs, such as the rows of data frames, with those that came before.

pandas is slow to import, so its objects are known by their attributes: a data frame has `columns`,
and both it and a series have `iloc`.
"""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np

from hdbandit_gym.inputs import checks

Names: TypeAlias = tuple[Hashable, ...]
"""The names of some columns or coordinates, in their order."""


def names_of(given: Any) -> Names | None:
    """Return the names of a data frame's columns or of a row's entries, or None if it has none.

    Parameters
    ----------
    given : object
        Any input. A named row is a series, a mapping or a named tuple. A list of such rows has
        the names of its first.
    """
    if type(given) is np.ndarray:  # This is the usual case, in every round.
        return None
    if isinstance(given, tuple) and hasattr(given, "_fields"):
        return tuple(given._fields)
    if isinstance(given, list | tuple):
        return names_of(given[0]) if given else None
    if isinstance(given, Mapping):
        return tuple(given)
    if hasattr(given, "columns"):
        return tuple(given.columns)
    if hasattr(given, "iloc"):
        return tuple(given.index)
    return None


def are_words(names: Names | None) -> bool:
    """Return whether these are all strings, and so surely names.

    Numbers may be mere places, as pandas gives by default.

    Parameters
    ----------
    names : tuple or None
        What `names_of` gave.
    """
    return names is not None and all(isinstance(name, str) for name in names)


def in_order(argument: str, given: Any, known: Names | None) -> Any:
    """Return the values of a named input, with its columns in a known order.

    Parameters
    ----------
    argument : str
        What to call the input in an error.
    given : array, data frame, series, mapping, named tuple, or a list of those
        An input without names is returned as it is.
    known : tuple or None
        The names in their order. None takes those of the input.

    Raises
    ------
    ValueError
        If the input has other names than the known ones. Where either has names that are not
        strings, the columns are taken in the order that they have.

    Examples
    --------
    >>> print(in_order("x", {"depth": 8, "rate": 0.5}, known=("rate", "depth")))
    [0.5 8. ]
    """
    names = names_of(given)
    if names is None:
        return given
    known = known or names

    is_list_of_rows = isinstance(given, list | tuple) and not hasattr(given, "_fields")
    if is_list_of_rows:
        return [in_order(argument, row, known) for row in given]

    values = list(given.values()) if isinstance(given, Mapping) else given
    if names == known:
        return values

    has_repeats = len(set(names)) < len(names)
    if set(names) == set(known) and not has_repeats:
        place_of = {name: place for place, name in enumerate(names)}
        order = [place_of[name] for name in known]
        return checks.numbers(argument, values, shape=None)[..., order]

    if not (are_words(names) and are_words(known)):
        return values
    unmatched = sorted(str(name) for name in set(names) ^ set(known))
    differing = unmatched or names  # If all match, the fault is a repeated name.
    raise ValueError(
        f"{argument} must have the columns that came first, {checks.brief(known)}, and differs "
        f"in {checks.brief(differing)}; rename them, or pass an array in that order"
    )
