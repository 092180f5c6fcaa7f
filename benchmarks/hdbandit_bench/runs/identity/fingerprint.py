"""Tell live objects apart by what they hold, alike in every process.

A pickle will not do: its bytes vary with hash seeds, memory addresses and line numbers.
Fingerprints are a part of stored runs' names, so describing an object otherwise orphans its runs.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

DIGEST_LENGTH = 16
"""The hexadecimal digits of a hash, unless its use asks for fewer."""
_BOOKKEEPING = {
    "__dict__",
    "__doc__",
    "__weakref__",
    "__slotnames__",
    "__firstlineno__",
    "_abc_impl",
}
"""Attributes that Python keeps for itself, and that do not affect what code does."""
_PICKLE_PROTOCOL = 4
"""It is fixed, as an object may describe itself otherwise under another."""


def digest(content: str | bytes, length: int = DIGEST_LENGTH) -> str:
    """Return the first hexadecimal digits of a SHA-256.

    Parameters
    ----------
    content : str or bytes
        What to hash.
    length : int, default 16
        How many digits to keep.
    """
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:length]


def members(item: Any) -> dict[str, Any]:
    """Return an object's attributes, without those that Python keeps for itself.

    Parameters
    ----------
    item : class or function
        The object.
    """
    return {name: value for name, value in vars(item).items() if name not in _BOOKKEEPING}


def importable_name(item: Any) -> str | None:
    """Return the dotted name under which another process finds an object, if there is one.

    Parameters
    ----------
    item : object
        Anything. An instance, a lambda, and whatever a script defines have no such name.
    """
    if isinstance(item, ModuleType):
        return item.__name__
    with suppress(AttributeError, KeyError, TypeError):
        module = item.__module__
        name = item.__qualname__
        if module != "__main__" and attrgetter(name)(sys.modules[module]) is item:
            return f"{module}.{name}"
    return None


class Fingerprint:
    """A hash of what an object holds.

    What can be imported counts by its name alone. Other functions and classes, such as a script's,
    count by their code and the globals that it reads. Docstrings and comments do not count.

    Parameters
    ----------
    item : object
        Anything.

    Attributes
    ----------
    digest : str
        The hash.
    names : set of str
        The dotted names of all that counted by name, or that its code imports. The caller may
        hash the source behind them.

    Examples
    --------
    >>> Fingerprint(lambda x: 2 * x).digest == Fingerprint(lambda x: 2 * x).digest
    True
    >>> Fingerprint(lambda x: 2 * x).digest == Fingerprint(lambda x: 3 * x).digest
    False
    """

    def __init__(self, item: Any) -> None:
        self.names: set[str] = set()
        self._descriptions: dict[int, str] = {}  # by the id of each object that has been met
        self._kept_alive: list[Any] = []  # A freed object's id could pass to another.
        self.digest = digest(self._describe(item))

    def _describe(self, item: Any) -> str:
        """Return a short text that differs if the object does."""
        if item is None or type(item) in (bool, int, float, complex, str, bytes):
            return repr(item)
        if name := importable_name(item):
            self.names.add(name)
            return name
        if id(item) in self._descriptions:
            return self._descriptions[id(item)]

        self._kept_alive.append(item)
        self._descriptions[id(item)] = "itself"  # for a part that refers back to it
        parts = [self._describe(part) for part in self._parts(item)]
        if isinstance(item, set | frozenset):
            parts.sort()  # Their order varies with the process's hash seed.
        description = digest(repr([type(item).__name__, *parts]))
        self._descriptions[id(item)] = description
        return description

    def _parts(self, item: Any) -> list[Any]:
        """List the objects that together make up this one."""
        if type(item) in (list, tuple, set, frozenset):
            return list(item)
        if type(item) in (dict, MappingProxyType):
            return list(item.items())
        if isinstance(item, FunctionType):
            return self._function_parts(item)
        if isinstance(item, CodeType):
            return [_instructions(item), item.co_varnames]
        if isinstance(item, type):
            return [item.__bases__, members(item)]
        if isinstance(item, property):
            return [item.fget, item.fset]
        if hasattr(item, "__wrapped__"):  # a static method, or a cached or compiled function
            return [item.__wrapped__]
        return _state(item)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        globals_read = {}
        module = ""  # that of the latest import statement
        for code in _with_nested_code(function.__code__):
            for instruction in dis.get_instructions(code):
                name = instruction.argval
                if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    globals_read[name] = function.__globals__.get(name)
                elif instruction.opname == "IMPORT_NAME":
                    module = name
                    self.names.add(module)
                elif instruction.opname == "IMPORT_FROM":
                    self.names.add(f"{module}.{name}")
        defaults = (function.__defaults__, function.__kwdefaults__)
        enclosed = _enclosed_values(function)
        return [function.__code__, defaults, globals_read, enclosed, members(function)]


def _enclosed_values(function: FunctionType) -> list[Any]:
    values = []
    for variable in function.__closure__ or ():
        with suppress(ValueError):  # It has no value yet.
            values.append(variable.cell_contents)
    return values


def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """List what code does. Its raw bytes and its constants would change with a docstring."""
    return [
        (instruction.opname, _operand(instruction, code))
        for instruction in dis.get_instructions(code)
    ]


def _operand(instruction: dis.Instruction, code: CodeType) -> Any:
    if instruction.opcode in dis.hasconst and instruction.arg is not None:
        # `argval` leaves out the names of a call's keywords.
        return code.co_consts[instruction.arg]
    return instruction.argval


def _with_nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yield this code, and that of every function, class and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested_code(constant)


def _state(item: Any) -> list[Any]:
    """List what a pickle would rebuild the object from. A lock or a socket has nothing."""
    # An array or a tensor counts by its numbers, as a tensor's pickle holds its address.
    with suppress(Exception):
        if hasattr(item, "__dlpack__") and not isinstance(item, np.ma.MaskedArray):
            array = np.asarray(item)
            content = array.tolist() if array.dtype.hasobject else digest(array.tobytes())
            return [str(array.dtype), array.shape, content]
    with suppress(Exception):
        recipe = item.__reduce_ex__(_PICKLE_PROTOCOL)
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]
    with suppress(Exception):
        return [cloudpickle.dumps(item)]
    return []
