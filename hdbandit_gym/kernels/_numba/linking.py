"""Optimize a tree of kernels once, at its root.

Numba optimizes each function, wraps it for Python and turns it into machine code, with all that it
calls linked in. A kernel five calls deep would go through that five times, which is more than half
of a compilation. So a kernel that another calls is only translated, and then linked.
"""

import copy
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from hdbandit_gym.kernels._numba.dispatch import ByClass


def linkable(function: Callable[..., Any], inline: bool, options: dict[str, Any]) -> Any:
    """Like `numba.njit`, but other kernels get a twin that Python cannot call."""
    root = _Root(function, targetoptions={"nopython": True, **options})
    root._twin = numba.njit(
        forceinline=inline, no_cpython_wrapper=True, pipeline_class=_Translator, **options
    )(function)
    return root


class _Root(ByClass):
    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._twin)


class _Translator(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        codegen = copy.copy(self.state.targetctx.codegen())
        codegen.set_env = lambda *_: None  # Our kernels use no Python object.
        self.state.library = _LinkedOnly(codegen, "twin")
        return super().define_pipelines()


class _LinkedOnly(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0
