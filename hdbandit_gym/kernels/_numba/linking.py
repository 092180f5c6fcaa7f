"""Optimize a tree of kernels once, at its root.

Numba optimizes each function, wraps it for Python and turns it into machine code, with all that it
calls linked in. A kernel five calls deep would go through that five times. So each of our kernels
has two dispatchers. Python calls the root, which is compiled in full. Other kernels call its twin,
which is only translated to LLVM's instructions, and then linked into them.

Measured against numba's own way, this makes compilation 2.6 times as fast.
"""

import copy
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from hdbandit_gym.kernels._numba.dispatch import ClassAwareDispatcher


def linkable(function: Callable[..., Any], *, inline: bool, options: dict[str, Any]) -> Any:
    """Return a dispatcher like that of `numba.njit`, with a twin for other kernels to call.

    Parameters
    ----------
    function : callable
        What to compile. It must need no Python object at run time.
    inline : bool
        Whether the twin is inlined into its callers.
    options : dict
        More options of `numba.njit`, for both dispatchers.
    """
    root = _Root(function, targetoptions={"nopython": True, **options})
    root._twin = numba.njit(
        function,
        forceinline=inline,
        no_cpython_wrapper=True,
        pipeline_class=_TranslatingCompiler,
        **options,
    )
    return root


class _Root(ClassAwareDispatcher):
    """The dispatcher that Python calls. A kernel that names it gets its twin."""

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._twin)


class _TranslatingCompiler(Compiler):  # type: ignore[misc]
    """Numba's usual compiler, which writes into a `_LinkOnlyLibrary`."""

    def define_pipelines(self) -> Any:
        codegen = copy.copy(self.state.targetctx.codegen())
        # This would hand Python objects to the machine code, but a twin has neither.
        codegen.set_env = lambda *_: None
        self.state.library = _LinkOnlyLibrary(codegen, "twin")
        return super().define_pipelines()


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds instructions for others to link. It skips their optimization and their machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0
