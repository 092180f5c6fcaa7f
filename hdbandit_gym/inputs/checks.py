"""Argument checks.

Most take an argument's name and its value, and return the value in a plain type. If it breaks the
rule, they raise a ValueError that names the argument, the rule and the value. A number may come in
any wrapping, such as a NumPy scalar, a tensor or a `Decimal`.
"""

import difflib
import importlib
import math
import reprlib
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.inputs.conversion import as_float, has_masked_entry, objects_as_floats, unwrap
from hdbandit_gym.support.arrays import Floats

MAX_DIMENSION = 1_000_000
"""The most coordinates of an action, or features of a context."""
MAX_HORIZON = 10**12
"""The most rounds of an episode."""
MAX_ENTRIES = 100_000_000
"""The most numbers that one table may hold: 800 MB of float64."""

_REAL_DTYPE_KINDS = "fiub"
"""NumPy's codes of floats, signed and unsigned integers, and truth values."""
_AGREEMENT_TOLERANCE = 1e-9
"""Two values of one argument agree if they differ by no more than this share."""
_LARGEST_SHOWN_SIZE = 1e300
"""A message shows no larger count, since it formats the count as a float."""
_BRIEF_LENGTH = 80
"""The most characters that a message gives to one string or object."""


def integer(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """Return a whole number within limits as an int.

    Parameters
    ----------
    name : str
        What to call the argument in an error.
    value : object
        What the user gave. A float such as 1e5 counts, and a truth value does not.
    low : int, default 1
        The least that is allowed.
    high : int, optional
        The most that is allowed. By default there is no limit.
    """
    number = unwrap(value)
    is_whole = isinstance(number, Integral) or as_float(number).is_integer()
    if is_whole and not isinstance(number, bool) and low <= int(number) <= high:
        return int(number)
    allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
    raise ValueError(f"{name} must be an integer {allowed}, got {brief(value)}")


def real(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
) -> float:
    """Return a finite number within limits as a float.

    Parameters
    ----------
    name : str
        What to call the argument in an error.
    value : object
        What the user gave. A truth value does not count.
    above, at_least : float, optional
        A lower limit that is not allowed itself, and one that is.
    below, at_most : float, optional
        An upper limit that is not allowed itself, and one that is.
    """
    # Every reward comes through here, so a float skips the conversions.
    number = float(value) if isinstance(value, float) else as_float(unwrap(value))
    # NaN and the infinities fail this even without limits.
    if above < number < below and at_least <= number <= at_most:
        return number
    limits = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    rules = [f" {words} {limit:g}" for words, limit in limits.items() if math.isfinite(limit)]
    raise ValueError(f"{name} must be a finite number{' and'.join(rules)}, got {brief(value)}")


def reward(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return a finite reward within limits as a float.

    Parameters
    ----------
    name : str
        What to call the reward in an error.
    value : object
        What the user gave. Unlike in `real`, a truth value or any array of one entry counts.
    low, high : float, optional
        The least and the most that is allowed.
    """
    if not isinstance(value, float):
        value = unwrap(value, any_shape=True)
        if isinstance(value, bool):
            value = int(value)
    return real(name, value, at_least=low, at_most=high)


def flag(name: str, value: object) -> bool:
    """Return a truth value as a bool.

    Parameters
    ----------
    name : str
        What to call the argument in an error.
    value : object
        What the user gave. Neither a number nor a string such as "false" counts.
    """
    if not isinstance(unwrap(value), bool):
        raise ValueError(f"{name} must be True or False, got {brief(value)}")
    return bool(value)


def choice(name: str, value: object, options: Collection[str]) -> str:
    """Return one of some strings. The error for any other suggests the closest.

    Parameters
    ----------
    name : str
        What to call the argument in an error.
    value : object
        What the user gave.
    options : collection of str
        What is allowed.
    """
    if isinstance(value, str) and value in options:
        return value
    closest = difflib.get_close_matches(str(value), options, n=1)
    hint = f" (did you mean {closest[0]!r}?)" if closest else ""
    allowed = ", ".join(options) or "none"
    raise ValueError(f"unknown {name} {brief(value)}{hint}; allowed: {allowed}")


def array(name: str, value: object, shape: tuple[int | None, ...] | None = None) -> Floats:
    """Return a contiguous float64 copy of an array of finite numbers.

    Parameters
    ----------
    name : str
        What to call the argument in an error.
    value : array_like
        What the user gave.
    shape : tuple, optional
        The shape that it must have, in which None stands for any length but 0. By default any
        shape will do.
    """
    values = np.array(numbers(name, value, shape), np.float64, order="C")
    if not np.isfinite(values).all():
        raise not_finite(name, values)
    return values


def numbers(name: str, value: object, shape: tuple[int | None, ...] | None) -> Floats:
    """Return a contiguous float64 array, which may be the given one, and may hold NaN.

    This is `array` for hot paths: it neither copies without need nor looks at the values.

    Parameters
    ----------
    name : str
        What to call the argument in an error.
    value : array_like
        What the user gave.
    shape : tuple or None
        The shape that it must have, as in `array`.
    """
    if type(value) is np.ndarray and value.dtype != object:
        values = value
    else:
        values = _as_array(name, value)
    if values.dtype.kind not in _REAL_DTYPE_KINDS:
        raise ValueError(f"{name} must hold real numbers, got {brief(value)}")
    if shape is not None and values.shape != shape and not _fits(values.shape, shape):
        wanted = str(shape).replace("None", "n")
        raise ValueError(f"{name} must have shape {wanted}, got shape {values.shape}")
    return np.asarray(values, np.float64, order="C")


def _as_array(name: str, value: object) -> NDArray[Any]:
    """Convert anything to an array, whose entries may yet prove not to be numbers."""
    try:
        values = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must have rows of one length, got {brief(value)}") from None
    except (TypeError, RuntimeError) as error:  # A tensor is on a GPU, or has a gradient.
        raise ValueError(f"{name} must convert to an array, got {brief(value)}: {error}") from error
    if has_masked_entry(value, values.ndim):
        raise ValueError(f"{name} must hold real numbers, got a masked value")
    if values.dtype == object:
        return objects_as_floats(values)
    return values


def _fits(shape: tuple[int, ...], pattern: tuple[int | None, ...]) -> bool:
    if len(shape) != len(pattern) or 0 in shape:
        return False
    return all(wanted in (None, length) for length, wanted in zip(shape, pattern, strict=True))


def not_finite(name: str, values: Floats) -> ValueError:
    """Return the error to raise for an array's first NaN or infinity.

    Parameters
    ----------
    name : str
        What to call the argument.
    values : ndarray
        It must hold such an entry.
    """
    index = np.argwhere(~np.isfinite(values))[0].tolist()
    return ValueError(f"{name} must be finite, got {values[tuple(index)]} at index {index}")


def same_row_order(**tables: Any) -> None:
    """Refuse data frames and series that label the same rows in different orders.

    Parameters
    ----------
    **tables : object
        Arguments whose rows are paired by their places. Those not from pandas are passed over.
    """
    indices = [(name, table.index) for name, table in tables.items() if hasattr(table, "iloc")]
    for (name, index), (other_name, other_index) in pairwise(indices):
        if not index.equals(other_index) and set(index) == set(other_index):
            raise ValueError(
                f"{name} and {other_name} have the same index in different orders; sort them alike"
            )


def implied(name: str, given: Any, value: Any, source: str) -> Any:
    """Return the value that one argument implies for another, unless the user gave a different one.

    Parameters
    ----------
    name : str
        The argument whose value is implied.
    given : number or None
        What the user gave for it, if anything.
    value : number
        What is implied.
    source : str
        What implies it, as an error should put it.
    """
    if given is None:
        return value
    if not math.isclose(real(name, given), value, rel_tol=_AGREEMENT_TOLERANCE):
        raise ValueError(f"{name}={given!r} conflicts with {source}, which implies {name}={value}")
    return value


def size(what: str, entries: float, remedy: str) -> None:
    """Refuse a table of more than `MAX_ENTRIES` numbers, before it is allocated.

    Parameters
    ----------
    what : str
        The table, as the subject of the error's sentence.
    entries : int or float
        How many numbers it would hold.
    remedy : str
        What the user can do about it.
    """
    if entries > MAX_ENTRIES:
        raise ValueError(
            f"{what} would take {min(entries, _LARGEST_SHOWN_SIZE):.3g} numbers in memory, "
            f"and the limit is {MAX_ENTRIES:.0e}; {remedy}"
        )


def extra(module: str, name: str) -> ModuleType:
    """Import an optional dependency, or raise a ModuleNotFoundError that says how to install it.

    Parameters
    ----------
    module : str
        Its dotted name.
    name : str
        The extra of hdbandit-gym that provides it.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{module} is not installed; it comes with the {name!r} extra of hdbandit-gym "
            f'(in the checkout: pip install ".[{name}]")'
        ) from error


def imported(name: str, path: str) -> Any:
    """Import the object that an argument names. Any failure becomes a ValueError.

    Parameters
    ----------
    name : str
        What to call the argument in an error.
    path : str
        It has the form `module:attribute`. The module may lie in the current folder.
    """
    module, _, attribute = path.partition(":")
    if not (module and attribute):
        raise ValueError(f"{name} must look like 'module:name', got {path!r}")
    try:
        with searched(Path.cwd()):
            return getattr(importlib.import_module(module), attribute)
    except SystemExit as error:
        raise ValueError(f"cannot import {name} {path!r}: it calls exit({error.code!r})") from error
    except Exception as error:
        raise ValueError(f"cannot import {name} {path!r}: {error}") from error


@contextmanager
def searched(folder: Path) -> Iterator[None]:
    """Let the imports of a `with` block find modules in one more folder, after all others.

    Parameters
    ----------
    folder : Path
        If it is on `sys.path` already, it keeps its place there.
    """
    entry = str(folder)
    is_new = entry not in sys.path
    if is_new:
        sys.path.append(entry)
    importlib.invalidate_caches()  # A module may have been written since the last import.
    try:
        yield
    finally:
        if is_new:
            sys.path[:] = [other for other in sys.path if other != entry]


def brief(value: object) -> str:
    """Return a repr that fits in a one-line message.

    Parameters
    ----------
    value : object
        What the user gave.
    """
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        return "a masked value"
    shortener = reprlib.Repr()
    shortener.maxstring = _BRIEF_LENGTH
    shortener.maxother = _BRIEF_LENGTH
    return " ".join(shortener.repr(value).split())
