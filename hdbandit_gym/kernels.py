"""The `kernel` decorator: all that this project knows about numba.

State is a NamedTuple of arrays and numbers, and its methods are kernels. Python and other kernels
call them alike, as `state.method(...)`, so one generic loop serves every reward and every policy.
"""

import hashlib
import inspect
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

Function = TypeVar("Function", bound=Callable[..., Any])
State = TypeVar("State")

_OUR_PREFIX = "hdbandit_"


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


def _compile(function: Function, inline: bool) -> Function:
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(forceinline=inline, **options)(function)
    if function.__module__.startswith(_OUR_PREFIX):
        compiled._cache = _SourceKeyedCache(function)
    if "self" in inspect.signature(function).parameters:
        _lower_as_method(compiled)
    return cast(Function, compiled)


class Bound:
    """`state.method` with its leading arguments fixed, for a call from Python in every round.

    Numba takes microseconds to work out the type of a NamedTuple, so this does it once. Every
    call must therefore pass arguments of the types that the first one passed.
    """

    def __init__(self, state: Any, method: str, *leading: Any) -> None:
        self._recipe = (state, method, *leading)
        self._entry: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if self._entry is None:
            state, method, *leading = self._recipe
            signature = tuple(map(numba.typeof, (state, *leading, *arguments)))
            self._entry = partial(getattr(type(state), method).compile(signature), state, *leading)
        return self._entry(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bound, self._recipe


def stack(states: Sequence[Any]) -> Any:
    """Join states of one class into one whose every field has a new leading axis."""
    first = states[0]
    if isinstance(first, tuple):
        return type(first)(*map(stack, zip(*states, strict=True)))
    return None if first is None else np.array(states)


def put(stacked: Any, index: int, state: Any) -> None:
    """Overwrite one row of a stack."""
    if isinstance(state, tuple):
        for rows, field in zip(stacked, state, strict=True):
            put(rows, index, field)
    else:
        stacked[index] = state


def _row(_: Any, stacked: Any, index: Any) -> Any:
    def row_type(kind: Any) -> Any:
        if isinstance(kind, types.BaseNamedTuple):
            return types.BaseTuple.from_types([row_type(f) for f in kind], kind.instance_class)
        if kind == types.none:
            return kind
        return kind.dtype if kind.ndim == 1 else kind.copy(ndim=kind.ndim - 1)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def take(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseNamedTuple):
                fields = [take(f, builder.extract_value(value, i)) for i, f in enumerate(kind)]
                return context.make_tuple(builder, row_type(kind), fields)
            if kind == types.none:
                return value
            getitem = context.get_function(operator.getitem, row_type(kind)(kind, index))
            return getitem(builder, (value, arguments[1]))

        return take(stacked, arguments[0])

    return row_type(stacked)(stacked, index), emit


row: Callable[[State, int], State] = intrinsic(_row)
"""Inside a kernel, `row(stacked, i)` is state i of a `stack`. Its arrays are views."""


def _multiply_high(_: Any, left: Any, right: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


multiply_high: Callable[[np.uint64, np.uint64], np.uint64] = intrinsic(_multiply_high)
"""Inside a kernel, the upper half of the 128-bit product of two words."""


def _matrix_product(out: Floats, left: Floats, right: Floats) -> None:
    np.dot(left, right, out)


matrix_product: Callable[[Floats, Floats, Floats], None] = numba.njit(_nrt=True)(_matrix_product)
"""out = left · right by BLAS, which numba will call only with reference counting on."""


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
                return (
                    types.Dispatcher(method)
                    .get_call_type(self.context, plain, keywords)
                    .as_method()
                )

        return types.BoundFunction(Call, state)


def _lower_as_method(method: Any) -> None:
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        implementation = context.get_function(types.Dispatcher(method), signature)
        context.add_linking_libs(implementation.libs)
        return implementation(builder, arguments)

    lower_builtin(method.py_func, types.VarArg(types.Any))(call)


class _SourceKeyedCache(FunctionCache):  # type: ignore[misc]
    """A disk cache that any change to the packages behind a kernel invalidates.

    Numba's own watches only the kernel's file, and would serve stale code after an upgrade that
    changes a helper. A file for each signature also keeps parallel workers from mixing up theirs.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, context) if self._select(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._select(signature):
            super().save_overload(signature, compiled)

    def _select(self, signature: Any) -> bool:
        modules = {__name__, self._py_func.__module__, *_state_modules(signature)}
        packages = sorted({module.partition(".")[0] for module in modules})
        if not all(package.startswith(_OUR_PREFIX) for package in packages):
            return False  # A user's class may change, or be missing in the next process.
        name = hashlib.sha256(str(signature).encode()).hexdigest()[:16]
        self._cache_file = IndexDataCacheFile(
            self._cache_path, f"{self._impl.filename_base}.{name}", [*map(source_digest, packages)]
        )
        return True


def _state_modules(kinds: Any) -> Iterator[str]:
    for kind in kinds:
        if isinstance(kind, types.BaseNamedTuple):
            yield kind.instance_class.__module__
            yield from _state_modules(kind)


@cache
def source_digest(package: str) -> str:
    """A hash of every Python file in an imported package."""
    files = sorted(Path(sys.modules[package].__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
