"""Arguments of environments and agents: as typed, as stored, and as shown in a label."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numpy as np

from hdbandit_bench.runs.identity.fingerprint import Fingerprint, digest, importable_name
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.inputs import checks

MAX_STORED_LENGTH = 4_096


def split_at_commas(text: str) -> list[str]:
    """The parts between commas, but for commas in brackets or double quotes."""
    parts, depth = [""], 0
    for token in re.findall(r'"(?:\\.|[^"\\])*"|.', text, re.DOTALL):
        depth += (token in "[{") - (token in "]}")
        if token == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def parse_assignments(texts: Iterable[str]) -> dict[str, Any]:
    """`key=value` pairs. A value is JSON where it can be, and text otherwise."""
    parsed = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not key.isidentifier():
            raise ValueError(f"expected key=value, got {checks.brief(text)}")
        if key in parsed:
            raise ValueError(f"{key} is given twice")
        parsed[key] = _parse(value)
    return parsed


def _parse(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except json.JSONDecodeError:
        return text


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """A copy of nested lists, tuples and tables, with `change` applied to what they hold."""
    if type(value) in (list, tuple):
        return type(value)(map_leaves(change, each) for each in value)
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: map_leaves(change, value[key]) for key in value}
    return change(value)


def is_plain(item: Any) -> bool:
    """Whether JSON says all about it."""
    if isinstance(item, np.ndarray | np.generic):
        return item.dtype.kind in "biufU"
    return item is None or isinstance(item, int | float | str | os.PathLike)


def as_json(value: Any) -> str:
    """Any other object is named, with its fingerprint where the name does not say which it is."""

    def plain(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if is_plain(item):
            return item.tolist() if isinstance(item, np.ndarray | np.generic) else item
        defined = isinstance(item, FunctionType | type) and "<" not in item.__qualname__
        if defined or importable_name(item):
            return path_of(item)
        name = repr(item) if isinstance(item, ActionSet) else path_of(item)
        return f"{name}#{Fingerprint(item).digest[:8]}"

    return json.dumps(
        map_leaves(plain, value), sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )


def as_stored(arguments: Mapping[str, Any]) -> str:
    """As JSON for each row of the results. A long value, such as a table, has its label's form."""
    return as_json(
        {
            key: _short(value) if len(as_json(value)) > MAX_STORED_LENGTH else value
            for key, value in arguments.items()
        }
    )


def path_of(item: Any) -> str:
    named = item if hasattr(item, "__qualname__") and hasattr(item, "__module__") else type(item)
    return f"{named.__module__}:{named.__qualname__}"


def shown(arguments: Mapping[str, Any]) -> list[str]:
    """`key=value` for labels. Different values never read alike."""
    return [f"{key}={_short(arguments[key])}" for key in sorted(arguments)]


def _short(value: Any) -> str:
    text = as_json(value)
    if re.fullmatch(r'"[^,=]*"', text) and _parse(text[1:-1]) == text[1:-1]:
        text = text[1:-1]
    return text if len(text) <= 40 else f"{text[:24]}…{digest(text, 6)}"


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say where bad input came from."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}" if where else str(error)) from error
