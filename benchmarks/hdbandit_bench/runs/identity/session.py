"""What a session has changed in its own modules since it imported them, as by `mine.SCALE = 2`.

Workers import those modules afresh, so the changes are found here and made again there.
"""

import sys
import warnings
from collections.abc import Iterable, Mapping
from functools import reduce
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import cloudpickle

from hdbandit_bench.runs.identity.fingerprint import Fingerprint, members
from hdbandit_bench.runs.identity.user_code import Sources

Attribute: TypeAlias = tuple[str, ...]
"""A module's name and a global's, and then perhaps that of a class's attribute."""

_VOLATILE = "differs from one import to the next, like the time or an unseeded generator"
_as_imported: dict[Attribute, str] = {}
_examined: dict[str, object] = {}  # Each module's spec, which a reload replaces.


def changes_to(sources: Sources) -> dict[Attribute, Any]:
    loaded = [name for name in sources.modules if name in sys.modules]
    if new := [name for name in loaded if _examined.get(name) is not sys.modules[name].__spec__]:
        _examine(sources, new)
    return {
        attribute: value
        for attribute, value in _attributes(loaded).items()
        if _as_imported.get(attribute) not in (_VOLATILE, Fingerprint(value).digest)
        and _can_travel(attribute, value)
    }


def apply(changes: Mapping[Attribute, Any]) -> None:
    for (module, *owners, name), value in changes.items():
        setattr(reduce(getattr, owners, import_module(module)), name, value)


def _examine(sources: Sources, modules: list[str]) -> None:
    """Learn what the modules hold when they are imported. Later edits to the files then win."""

    def afresh() -> dict[Attribute, str]:
        with sources.importable(), warnings.catch_warnings(action="ignore"):
            return _digests(modules)

    first = afresh()
    second = first if first == _digests(modules) else afresh()
    for attribute in [each for each in _as_imported if each[0] in modules]:
        del _as_imported[attribute]
    _as_imported.update(
        {each: first[each] if first[each] == second.get(each) else _VOLATILE for each in first}
    )
    _examined.update({name: sys.modules[name].__spec__ for name in modules})


def _digests(modules: Iterable[str]) -> dict[Attribute, str]:
    return {each: Fingerprint(value).digest for each, value in _attributes(modules).items()}


def _attributes(modules: Iterable[str]) -> dict[Attribute, Any]:
    found: dict[Attribute, Any] = {}
    for module in modules:
        for name, value in list(vars(import_module(module)).items()):
            if name.isidentifier() and not (name.startswith("__") or isinstance(value, ModuleType)):
                found[module, name] = value
                if isinstance(value, type | FunctionType) and value.__module__ == module:
                    found |= {(module, name, key): each for key, each in members(value).items()}
    return found


def _can_travel(attribute: Attribute, value: Any) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception as error:
        name = ".".join(attribute)
        message = f"{name} has changed, but cannot be sent ({error}); runs get it as imported"
        warnings.warn(message, stacklevel=1)
        return False
    return True
