"""Find the compiled code for a call from Python.

Numba's own lookup knows a NamedTuple by its name and its fields. It would run one class's kernels
on another of the same name: the same cell of a notebook before an edit, or a copy of a module.
"""

import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.registry import CPUDispatcher

_SCALARS = (int, float, type(None))


class ClassAwareDispatcher(CPUDispatcher):  # type: ignore[misc]
    """A dispatcher that tells NamedTuples apart by their class.

    It hides each signature that has a tuple from numba's own lookup. That lookup then misses, and
    falls back on `_compile_for_args`, which here is a lookup by class.
    """

    def add_overload(self, compiled: Any) -> None:
        """Take in the code for one more signature. Numba calls this.

        Parameters
        ----------
        compiled : CompileResult
            The code, fresh from the compiler or from the cache.
        """
        signature = tuple(compiled.signature.args)
        if any(isinstance(argument_type, types.BaseTuple) for argument_type in signature):
            self.overloads[signature] = compiled
        else:
            super().add_overload(compiled)

    def _compile_for_args(self, *arguments: Any) -> Callable[..., Any]:
        """Return the code for arguments of these types. It is compiled if it is new."""
        key = _type_key(arguments)
        if key not in self._entry_points:
            with _garbage_left_alone():
                self._entry_points[key] = super()._compile_for_args(*arguments)
        return self._entry_points[key]

    @cached_property
    def _entry_points(self) -> dict[Hashable, Callable[..., Any]]:
        return {}


@contextmanager
def _garbage_left_alone() -> Iterator[None]:
    """The compiler makes so many objects that collecting would take a seventh of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def entry_point(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """Return a kernel's code for arguments like these, which skips the lookup at each call.

    Parameters
    ----------
    function : callable
        The kernel. A function that is not compiled is returned as it is.
    arguments : tuple
        Examples of its arguments. The code does not check that later ones have the same types.
    """
    if isinstance(function, ClassAwareDispatcher):
        return function._compile_for_args(*arguments)
    return function


def _type_key(value: Any) -> Any:
    """Return a key that tells apart all that `numba.typeof` does, in a twentieth of the time."""
    value_class = type(value)
    if value_class is np.ndarray:
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return value_class, *map(_type_key, value)
    if isinstance(value, _SCALARS):
        return value_class
    return numba.typeof(value)
