"""What a session has changed in its own modules since it imported them, as by `mine.SCALE = 2`.

Workers import those modules afresh, so the changes are found here and made again there. To find
them, each module is imported once more, and the fingerprints of its globals are compared.
"""

import sys
import warnings
from collections.abc import Iterable, Mapping
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import cloudpickle

from hdbandit_bench.runs.identity.fingerprint import Fingerprint, members
from hdbandit_bench.runs.identity.user_code import SourceFiles

Attribute: TypeAlias = tuple[str, ...]
"""The name of a module and of a global, and then perhaps of an attribute of that global."""

_VOLATILE = "volatile"
"""It stands for a value that differs between imports, like the time or an unseeded generator."""
_digests_as_imported: dict[Attribute, str] = {}
"""The fingerprint that each attribute has right after an import, or `_VOLATILE`."""
_examined_specs: dict[str, object] = {}
"""The `__spec__` that each module had when it was examined. A reload replaces that."""


def changes_to(sources: SourceFiles) -> dict[Attribute, Any]:
    """Find the attributes that differ from what a fresh import gives.

    One that cannot be pickled is left out, with a warning.

    Parameters
    ----------
    sources : SourceFiles
        The user's modules. Those that the session has not imported have no changes.

    Returns
    -------
    dict
        The session's value of each such attribute.
    """
    loaded = [name for name in sources.modules if name in sys.modules]
    unexamined = [
        name for name in loaded if _examined_specs.get(name) is not sys.modules[name].__spec__
    ]
    if unexamined:
        _examine(sources, unexamined)

    changes = {}
    for attribute, value in _attributes(loaded).items():
        as_imported = _digests_as_imported.get(attribute)
        has_changed = as_imported not in (_VOLATILE, Fingerprint(value).digest)
        if has_changed and _can_be_sent(attribute, value):
            changes[attribute] = value
    return changes


def apply(changes: Mapping[Attribute, Any]) -> None:
    """Make a session's changes again, in a worker.

    Parameters
    ----------
    changes : dict
        What `changes_to` returned.
    """
    for attribute, value in changes.items():
        module, *owner_names, name = attribute
        owner = import_module(module)
        for owner_name in owner_names:
            owner = getattr(owner, owner_name)
        setattr(owner, name, value)


def _examine(sources: SourceFiles, modules: list[str]) -> None:
    """Learn what the modules hold when they are imported.

    This is done only once, so that a later edit to a file does not make the session's old values
    look like changes.
    """
    first = _digests_after_import(sources, modules)
    # Where the session differs from an import, only a second one tells a change from volatility.
    second = first
    if first != _digests(modules):
        second = _digests_after_import(sources, modules)

    for attribute in list(_digests_as_imported):
        if attribute[0] in modules:
            del _digests_as_imported[attribute]
    for attribute, digest in first.items():
        is_stable = digest == second.get(attribute)
        _digests_as_imported[attribute] = digest if is_stable else _VOLATILE
    for name in modules:
        _examined_specs[name] = sys.modules[name].__spec__


def _digests_after_import(sources: SourceFiles, modules: list[str]) -> dict[Attribute, str]:
    with sources.imported_afresh(), warnings.catch_warnings(action="ignore"):
        return _digests(modules)


def _digests(modules: Iterable[str]) -> dict[Attribute, str]:
    values = _attributes(modules)
    return {attribute: Fingerprint(value).digest for attribute, value in values.items()}


def _attributes(modules: Iterable[str]) -> dict[Attribute, Any]:
    """Gather the modules' globals, and the attributes of the classes and functions they define."""
    found: dict[Attribute, Any] = {}
    for module in modules:
        module_globals = vars(import_module(module)).copy()
        for name, value in module_globals.items():
            if not name.isidentifier() or name.startswith("__") or isinstance(value, ModuleType):
                continue
            found[module, name] = value
            if isinstance(value, type | FunctionType) and value.__module__ == module:
                for member_name, member in members(value).items():
                    found[module, name, member_name] = member
    return found


def _can_be_sent(attribute: Attribute, value: Any) -> bool:
    """Whether a value can be pickled. If not, warn that the runs will not have it."""
    try:
        cloudpickle.dumps(value)
    except Exception as error:
        name = ".".join(attribute)
        message = f"{name} has changed, but cannot be sent ({error}); runs get it as imported"
        warnings.warn(message, stacklevel=1)
        return False
    return True
