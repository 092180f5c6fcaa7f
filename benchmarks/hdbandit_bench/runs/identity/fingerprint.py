"""Tell live objects apart by what they hold, alike in every process.

A pickle will not do: its bytes vary with hash seeds, memory addresses and line numbers.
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

_BOOKKEEPING = {
    "__dict__",
    "__doc__",
    "__weakref__",
    "__slotnames__",
    "__firstlineno__",
    "_abc_impl",
}


def digest(content: str | bytes, length: int = 16) -> str:
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:length]


def members(item: Any) -> dict[str, Any]:
    """The attributes of a class or function, without those that Python keeps for itself."""
    return {name: value for name, value in vars(item).items() if name not in _BOOKKEEPING}


def importable_name(item: Any) -> str | None:
    """The dotted name under which another process finds `item`, if there is one."""
    if isinstance(item, ModuleType):
        return item.__name__
    with suppress(AttributeError, KeyError, TypeError):
        module, name = item.__module__, item.__qualname__
        if module != "__main__" and attrgetter(name)(sys.modules[module]) is item:
            return f"{module}.{name}"
    return None


class Fingerprint:
    """The `digest` of an object. What can be imported counts by name, and is listed in `names`.

    Other functions and classes, such as a script's, count by their code and the globals it reads.
    """

    def __init__(self, item: Any) -> None:
        self.names: set[str] = set()
        self._seen: dict[int, tuple[str, Any]] = {}  # Holding an object keeps its id its own.
        self.digest = digest(self._describe(item))

    def _describe(self, item: Any) -> str:
        if item is None or type(item) in (bool, int, float, complex, str, bytes):
            return repr(item)
        if name := importable_name(item):
            self.names.add(name)
            return name
        if id(item) not in self._seen:
            self._seen[id(item)] = "itself", item
            parts = [self._describe(part) for part in self._parts(item)]
            ordered = sorted(parts) if isinstance(item, set | frozenset) else parts
            self._seen[id(item)] = digest(repr([type(item).__name__, *ordered])), item
        return self._seen[id(item)][0]

    def _parts(self, item: Any) -> list[Any]:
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
        if hasattr(item, "__wrapped__"):  # A static method, or a cached or compiled function.
            return [item.__wrapped__]
        return _state(item)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        read = {}
        for code in _nested(function.__code__):
            for step in dis.get_instructions(code):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    read[step.argval] = function.__globals__.get(step.argval)
                elif step.opname == "IMPORT_NAME":
                    module = step.argval
                    self.names.add(module)
                elif step.opname == "IMPORT_FROM":
                    self.names.add(f"{module}.{step.argval}")
        enclosed = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # It has no value yet.
                enclosed.append(cell.cell_contents)
        defaults = function.__defaults__, function.__kwdefaults__
        return [function.__code__, defaults, read, enclosed, members(function)]


def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """What code does. Its raw bytes and its constants would change with a docstring."""
    return [(step.opname, _operand(step, code)) for step in dis.get_instructions(code)]


def _operand(step: dis.Instruction, code: CodeType) -> Any:
    if step.opcode in dis.hasconst and step.arg is not None:
        return code.co_consts[step.arg]  # `argval` leaves out the names of a call's keywords.
    return step.argval


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _state(item: Any) -> list[Any]:
    """What a pickle would rebuild the object from. A lock or a socket has nothing."""
    with suppress(Exception):
        if hasattr(item, "__dlpack__") and not isinstance(item, np.ma.MaskedArray):
            array = np.asarray(item)  # A tensor's pickle holds its address.
            content = array.tolist() if array.dtype.hasobject else digest(array.tobytes())
            return [str(array.dtype), array.shape, content]
    with suppress(Exception):
        recipe = item.__reduce_ex__(4)
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]
    with suppress(Exception):
        return [cloudpickle.dumps(item)]
    return []
