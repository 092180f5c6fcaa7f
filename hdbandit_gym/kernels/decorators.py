"""Compile functions and methods, and call them from Python at little cost."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin

from hdbandit_gym.kernels._numba.cache import SourceKeyedCache
from hdbandit_gym.kernels._numba.dispatch import ByClass
from hdbandit_gym.kernels._numba.linking import linkable
from hdbandit_gym.sources import is_ours

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function, or a method of a NamedTuple, on its first call.

    A kernel allocates nothing and returns no array: it writes into arrays that it is given. That
    lets numba drop reference counting, which would cost more than the rest of a round. Without
    `fastmath`, a kernel rounds alike wherever it is inlined, so both loops agree to the last bit.
    """
    return _compile(function, inline=True)


def long_kernel(function: Function) -> Function:
    """A kernel that does so much that inlining it would only slow compilation down."""
    return _compile(function, inline=False)


def emitted_by(emitter: Callable[..., Any]) -> Callable[[Function], Function]:
    """An operation for kernels, as a numba intrinsic. Its body runs with NUMBA_DISABLE_JIT=1."""

    def decorate(plain: Function) -> Function:
        return plain if numba.config.DISABLE_JIT else cast(Function, intrinsic(emitter))

    return decorate


def _compile(function: Function, inline: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # Compiled arithmetic is silent too.
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    if is_ours(function.__module__):
        compiled = linkable(function, inline, options)
        compiled._cache = SourceKeyedCache(function)
    else:
        options |= {"nopython": True, "forceinline": inline}
        compiled = ByClass(function, targetoptions=options)
    if "self" in inspect.signature(function).parameters:
        _lower_as_method(compiled)
    return cast(Function, compiled)


class Bound:
    """`state.method` with its leading arguments fixed, for a call from Python in every round.

    It takes microseconds to work out the type of a NamedTuple, so this does it once. Every
    call must therefore pass arguments of the types that the first one passed.
    """

    def __init__(self, state: Any, method: str, *leading: Any) -> None:
        self._recipe = (state, method, *leading)
        self._entry: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if self._entry is None:
            state, method, *leading = self._recipe
            entry = getattr(type(state), method)
            if isinstance(entry, ByClass):
                entry = entry.entry(state, *leading, *arguments)
            self._entry = partial(entry, state, *leading)
        return self._entry(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bound, self._recipe


@infer_getattr
class _KernelMethods(AttributeTemplate):  # type: ignore[misc]
    """Types `state.method(...)`. Unlike `overload_method`, it shadows no other tuple's fields."""

    key = types.BaseNamedTuple

    def generic_resolve(self, state: Any, name: str) -> Any:
        method = getattr(state.instance_class, name, None)
        if not isinstance(method, Dispatcher):
            return None

        class Call(AbstractTemplate):  # type: ignore[misc]
            key = cast(Any, method).py_func

            def generic(self, arguments: Any, keywords: Any) -> Any:
                plain = (state, *map(types.unliteral, arguments))
                return numba.typeof(method).get_call_type(self.context, plain, keywords).as_method()

        return types.BoundFunction(Call, state)


def _lower_as_method(method: Any) -> None:
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        implementation = context.get_function(numba.typeof(method), signature)
        context.add_linking_libs(implementation.libs)
        return implementation(builder, arguments)

    lower_builtin(method.py_func, types.VarArg(types.Any))(call)
