"""Arguments of environments and agents: as typed, as stored, and as shown in a label.

The keys of stored runs are hashes of `as_json`, so its output must stay the same between releases.
"""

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
"""The most characters of one value in the results, which repeat it in every row."""
_MAX_LABEL_LENGTH = 40
"""The most characters of one value in a label. A longer one gives way to its start and a hash."""
_SHOWN_START_LENGTH = 24
_SHOWN_HASH_LENGTH = 6
_FINGERPRINT_LENGTH = 8

_QUOTED_TEXT_OR_CHARACTER = re.compile(r'"(?:\\.|[^"\\])*"|.', re.DOTALL)
_TEXT_WITHOUT_SEPARATORS = re.compile(r'"[^,=]*"')
_PYTHON_TO_JSON = {"True": "true", "False": "false", "None": "null"}
_PLAIN_DTYPE_KINDS = "biufU"
"""NumPy's letters for booleans, signed and unsigned integers, floats and text."""


def split_at_commas(text: str) -> list[str]:
    """Split a text at its commas, but not at those in brackets, braces or double quotes.

    Parameters
    ----------
    text : str
        An agent as it is typed on the command line.

    Examples
    --------
    >>> split_at_commas("mine:Agent, low=[0,1], k=2")
    ['mine:Agent', 'low=[0,1]', 'k=2']
    """
    parts = [""]
    depth = 0
    for token in _QUOTED_TEXT_OR_CHARACTER.findall(text):
        if token in ("[", "{"):
            depth += 1
        elif token in ("]", "}"):
            depth -= 1
        if token == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def parse_assignments(texts: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` pairs. A value is JSON where it can be, and text otherwise.

    Parameters
    ----------
    texts : iterable of str
        The pairs. Python's `True`, `False` and `None` are understood too.

    Examples
    --------
    >>> parse_assignments(["low=[0,1]", "preset=paper", "diagonal=True"])
    {'low': [0, 1], 'preset': 'paper', 'diagonal': True}
    """
    parsed = {}
    for text in texts:
        key, equals_sign, value = text.partition("=")
        key = key.strip()
        if not equals_sign or not key.isidentifier():
            raise ValueError(f"expected key=value, got {checks.brief(text)}")
        if key in parsed:
            raise ValueError(f"{key} is given twice")
        parsed[key] = _parse_value(value.strip())
    return parsed


def _parse_value(text: str) -> Any:
    try:
        return json.loads(_PYTHON_TO_JSON.get(text, text))
    except json.JSONDecodeError:
        return text


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Copy nested lists, tuples and dicts, with a function applied to all else that they hold.

    Parameters
    ----------
    function : callable
        It gets each leaf, and returns what takes its place.
    value : object
        The nest. A subclass, or a dict with a key that is not text, is a leaf, as JSON would lose
        something of it.
    """
    if type(value) in (list, tuple):
        return type(value)(map_leaves(function, item) for item in value)
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: map_leaves(function, item) for key, item in value.items()}
    return function(value)


def leaves_of(value: Any) -> list[Any]:
    """List what nested lists, tuples and dicts hold, in order.

    Parameters
    ----------
    value : object
        The nest, as for `map_leaves`.
    """
    leaves: list[Any] = []
    map_leaves(leaves.append, value)
    return leaves


def is_plain(item: Any) -> bool:
    """Whether JSON can say all about a leaf: it is None, a number, a text, a path or an array.

    Parameters
    ----------
    item : object
        The leaf.
    """
    if isinstance(item, np.ndarray | np.generic):
        return item.dtype.kind in _PLAIN_DTYPE_KINDS
    return item is None or isinstance(item, int | float | str | os.PathLike)


def as_json(value: Any) -> str:
    """Write any value as compact JSON, with sorted keys.

    Parameters
    ----------
    value : object
        A function or a class is written as `module:name`. Any other object that is not plain gets
        `#` and its fingerprint too, as its name does not say which one it is.

    Examples
    --------
    >>> as_json({"k": 2, "high": np.ones(2), "loss": json.dumps})
    '{"high":[1.0,1.0],"k":2,"loss":"json:dumps"}'
    """
    plain = map_leaves(_as_json_leaf, value)
    return json.dumps(plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _as_json_leaf(item: Any) -> Any:
    if isinstance(item, os.PathLike):
        return os.fspath(item)
    if is_plain(item):
        return item.tolist() if isinstance(item, np.ndarray | np.generic) else item
    # Python writes "<lambda>" or "<locals>" into the name of what has no name of its own.
    has_own_name = isinstance(item, FunctionType | type) and "<" not in item.__qualname__
    if has_own_name or importable_name(item):
        return path_of(item)
    name = repr(item) if isinstance(item, ActionSet) else path_of(item)
    return f"{name}#{Fingerprint(item).digest[:_FINGERPRINT_LENGTH]}"


def as_stored(arguments: Mapping[str, Any]) -> str:
    """Write arguments as JSON for a column of the results.

    Parameters
    ----------
    arguments : dict
        A value of over `MAX_STORED_LENGTH` characters, such as a table, is cut short as in a label.
    """
    stored = dict(arguments)
    for key, value in arguments.items():
        if len(as_json(value)) > MAX_STORED_LENGTH:
            stored[key] = _abbreviated(value)
    return as_json(stored)


def as_label_parts(arguments: Mapping[str, Any]) -> list[str]:
    """Write each argument as `key=value` for a label. Different values never read alike.

    Parameters
    ----------
    arguments : dict
        They are sorted by key.

    Examples
    --------
    >>> as_label_parts({"preset": "paper", "k": 2, "tag": "2"})
    ['k=2', 'preset=paper', 'tag="2"']
    """
    return [f"{key}={_abbreviated(arguments[key])}" for key in sorted(arguments)]


def _abbreviated(value: Any) -> str:
    text = as_json(value)
    if _TEXT_WITHOUT_SEPARATORS.fullmatch(text):
        # The quotes may go, unless the text would then be read as a number or the like.
        unquoted = text[1:-1]
        if _parse_value(unquoted) == unquoted:
            text = unquoted
    if len(text) <= _MAX_LABEL_LENGTH:
        return text
    return f"{text[:_SHOWN_START_LENGTH]}…{digest(text, _SHOWN_HASH_LENGTH)}"


def path_of(item: Any) -> str:
    """Name a function or a class as `module:name`.

    Parameters
    ----------
    item : object
        An object that has no name is named by its class.
    """
    has_name = hasattr(item, "__qualname__") and hasattr(item, "__module__")
    named = item if has_name else type(item)
    return f"{named.__module__}:{named.__qualname__}"


@contextmanager
def located(place: str) -> Iterator[None]:
    """Begin the message of any `ValueError` within by saying where the bad input came from.

    Parameters
    ----------
    place : str
        Such as "tasks[1]". If it is empty, the message stays as it is.
    """
    try:
        yield
    except ValueError as error:
        message = f"{place}: {error}" if place else str(error)
        raise ValueError(message) from error
