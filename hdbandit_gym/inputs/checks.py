"""Argument checks. Each returns the clean value, or names the argument, its value and the rule."""

import difflib
import importlib
import math
import reprlib
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import pairwise
from numbers import Integral, Real
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.support.arrays import Floats

MAX_DIMENSION = 1_000_000
MAX_HORIZON = 10**12
MAX_ENTRIES = 100_000_000
"""The most numbers that one table may hold: 800 MB of float64."""


def integer(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """A whole number from `low` to `high`. A float such as 1e5 counts."""
    number = _scalar(value)
    is_whole = isinstance(number, Integral) or _as_float(number).is_integer()
    if isinstance(number, bool) or not is_whole or not low <= int(number) <= high:
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be an integer {allowed}, got {brief(value)}")
    return int(number)


def real(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
) -> float:
    """A finite number within the given limits."""
    number = float(value) if isinstance(value, float) else _as_float(_scalar(value))
    if above < number < below and at_least <= number <= at_most:
        return number
    limits = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    allowed = " and".join(f" {word} {at:g}" for word, at in limits.items() if math.isfinite(at))
    raise ValueError(f"{name} must be a finite number{allowed}, got {brief(value)}")


def reward(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Like `real`, but a truth value or an array of one entry counts as a number."""
    if not isinstance(value, float):
        value = _scalar(value, any_shape=True)
        value = int(value) if isinstance(value, bool) else value
    return real(name, value, at_least=low, at_most=high)


def flag(name: str, value: object) -> bool:
    if not isinstance(_scalar(value), bool):
        raise ValueError(f"{name} must be True or False, got {brief(value)}")
    return bool(value)


def _scalar(value: Any, any_shape: bool = False) -> Any:
    """What a NumPy scalar, or an array or tensor of one entry, holds. Anything else stays."""
    if not (hasattr(value, "shape") and hasattr(value, "item")) or isinstance(value, type):
        return value
    single = math.prod(value.shape) == 1 if any_shape else value.shape == ()
    return value.item() if single and not np.ma.is_masked(value) else value


def _as_float(value: object) -> float:
    """NaN for anything but a number that a float can hold."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        with suppress(OverflowError, ValueError):
            return float(value)
    return math.nan


def choice(name: str, value: object, options: Collection[str]) -> str:
    if isinstance(value, str) and value in options:
        return value
    close = difflib.get_close_matches(str(value), options, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    allowed = ", ".join(options) or "none"
    raise ValueError(f"unknown {name} {brief(value)}{hint}; allowed: {allowed}")


def array(name: str, value: object, shape: tuple[int | None, ...] | None = None) -> Floats:
    """A float64 copy of a finite array. None in `shape` stands for any length but 0."""
    values = np.array(numbers(name, value, shape), np.float64, order="C")
    if not np.isfinite(values).all():
        raise not_finite(name, values)
    return values


def numbers(name: str, value: object, shape: tuple[int | None, ...] | None) -> Floats:
    """Like `array`, for hot paths: it neither copies nor looks at the values."""
    values = value if type(value) is np.ndarray and value.dtype != object else _array(name, value)
    if values.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, got {brief(value)}")
    if shape is not None and values.shape != shape and not _fits(values.shape, shape):
        wanted = str(shape).replace("None", "n")
        raise ValueError(f"{name} must have shape {wanted}, got shape {values.shape}")
    return np.asarray(values, np.float64, order="C")


def _array(name: str, value: object) -> NDArray[Any]:
    try:
        values = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must have rows of one length, got {brief(value)}") from None
    except (TypeError, RuntimeError) as error:  # A tensor on a GPU, or one that has a gradient.
        raise ValueError(f"{name} must convert to an array, got {brief(value)}: {error}") from error
    if _has_masked_entry(value, values.ndim):
        raise ValueError(f"{name} must hold real numbers, got a masked value")
    if values.dtype == object:  # As a data frame gives, whose columns have several types.
        plain = [int(each) if isinstance(each, bool | np.bool_) else each for each in values.flat]
        if all(isinstance(each, Real | Decimal) for each in plain):
            return np.reshape([_as_float(each) for each in plain], values.shape)
    return values


def _has_masked_entry(value: object, ndim: int) -> bool:
    """NumPy drops the mask of an array or of a row. A masked number in a list becomes NaN."""
    if isinstance(value, list | tuple):
        return ndim > 1 and any(_has_masked_entry(row, ndim - 1) for row in value)
    return bool(np.ma.is_masked(value))


def _fits(shape: tuple[int, ...], pattern: tuple[int | None, ...]) -> bool:
    return len(shape) == len(pattern) and all(
        length > 0 and wanted in (None, length)
        for length, wanted in zip(shape, pattern, strict=True)
    )


def not_finite(name: str, values: Floats) -> ValueError:
    where = np.argwhere(~np.isfinite(values))[0]
    return ValueError(f"{name} must be finite, got {values[*where]} at index {where.tolist()}")


def same_row_order(**tables: Any) -> None:
    """Refuse data frames and series that label the same rows in different orders."""
    labelled = [(name, each.index) for name, each in tables.items() if hasattr(each, "iloc")]
    for (name, labels), (other, other_labels) in pairwise(labelled):
        if not labels.equals(other_labels) and set(labels) == set(other_labels):
            raise ValueError(
                f"{name} and {other} have the same index in different orders; sort them alike"
            )


def implied(name: str, given: Any, value: Any, source: str) -> Any:
    """The value that another argument implies. `given` is None, or must agree with it."""
    if given is not None and not math.isclose(real(name, given), value, rel_tol=1e-9):
        raise ValueError(f"{name}={given!r} conflicts with {source}, which implies {name}={value}")
    return value


def size(what: str, entries: float, remedy: str) -> None:
    """Refuse a table that is too large, before it is allocated."""
    if entries > MAX_ENTRIES:
        raise ValueError(
            f"{what} would take {min(entries, 1e300):.3g} numbers in memory, "
            f"and the limit is {MAX_ENTRIES:.0e}; {remedy}"
        )


def extra(module: str, name: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{module} is not installed; it comes with the {name!r} extra of hdbandit-gym "
            f'(in the checkout: pip install ".[{name}]")'
        ) from error


def imported(name: str, path: str) -> Any:
    """The object that `module:attribute` names. The module may lie in the current folder."""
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
    """Within, modules are also found in this folder, after all others."""
    added = [] if str(folder) in sys.path else [str(folder)]
    sys.path += added
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in added]


def brief(value: object) -> str:
    """A repr that fits in a one-line message."""
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 80
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        return "a masked value"
    return " ".join(shortener.repr(value).split())
