"""Turn a Python function into a kernel, or into an intrinsic."""

import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from hdbandit_gym.kernels._numba.cache import SourceKeyedCache
from hdbandit_gym.kernels._numba.dispatch import ClassAwareDispatcher
from hdbandit_gym.kernels._numba.linking import linkable
from hdbandit_gym.kernels._numba.methods import register_method
from hdbandit_gym.sources import is_ours

_OPTIONS = {
    "_nrt": False,  # No reference counting, and so no allocation.
    "error_model": "numpy",  # A division by zero does not raise.
    "no_cfunc_wrapper": True,  # Nothing calls a kernel from C.
}


def compile_kernel(function: Callable[..., Any], *, inline: bool) -> Any:
    """Return a dispatcher, which compiles a function for each signature at its first call.

    With `NUMBA_DISABLE_JIT=1`, it returns a plain function.

    Parameters
    ----------
    function : callable
        A function, or a method of a NamedTuple.
    inline : bool
        Whether it is inlined into the kernels that call it.
    """
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # Compiled arithmetic is silent too.

    if is_ours(function.__module__):
        dispatcher = linkable(function, inline=inline, options=_OPTIONS)
        dispatcher._cache = SourceKeyedCache(function)
    else:
        # A user's kernel may need Python objects, as `print` does, which `linkable` rules out.
        options = _OPTIONS | {"nopython": True, "forceinline": inline}
        dispatcher = ClassAwareDispatcher(function, targetoptions=options)

    if "self" in inspect.signature(function).parameters:
        register_method(dispatcher)
    return dispatcher


def compile_intrinsic(emitter: Callable[..., Any], plain: Callable[..., Any]) -> Any:
    """Return an operation that kernels can call.

    Parameters
    ----------
    emitter : callable
        Its definition in LLVM's instructions.
    plain : callable
        Its definition in Python, which is returned with `NUMBA_DISABLE_JIT=1`.
    """
    if numba.config.DISABLE_JIT:
        return plain
    return intrinsic(emitter)
