"""Compile functions and methods, and call them from Python at little cost."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from hdbandit_gym.kernels._numba.compilation import compile_intrinsic, compile_kernel
from hdbandit_gym.kernels._numba.dispatch import entry_point

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function, or a method of a NamedTuple, on its first call.

    Python and other kernels call a kernel alike, and it is inlined into the kernels that call it.
    The rules for writing one are these:

    - Allocate nothing, and return no array: write into arrays that you are given. That lets numba
      drop reference counting, which would cost more than the rest of a round.
    - Keep scratch space, and numbers that change, as arrays in the state.
    - Do not let two fields be views of one array, since a pickle would part them.
    - Index a matrix's rows. If you iterate over them, numba forgets that they are contiguous.
    - Do not put `:=` around a call, which numba cannot type.

    A division by zero gives an infinity or NaN, as in NumPy, and no index is checked. There is no
    `fastmath`, so a kernel rounds alike wherever it is inlined, and the compiled loop agrees with
    the step loop to the last bit.

    The library's own kernels are cached on disk, in `NUMBA_CACHE_DIR` if that is set. Those that
    involve your classes compile once in each process. With `NUMBA_DISABLE_JIT=1`, every kernel
    runs as plain Python, which helps in debugging.

    Parameters
    ----------
    function : callable
        A function of numbers, arrays and states. A method's first parameter must be named `self`.

    Returns
    -------
    callable
        The kernel. Call it with positional arguments.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> import numpy as np
    >>> from hdbandit_gym.kernels import kernel
    >>> class RunningMean(NamedTuple):
    ...     count: np.ndarray
    ...     mean: np.ndarray
    ...
    ...     @kernel
    ...     def add(self, value):
    ...         self.count[0] += 1
    ...         self.mean[0] += (value - self.mean[0]) / self.count[0]
    >>> @kernel
    ... def add_all(state, values):
    ...     for value in values:
    ...         state.add(value)
    >>> state = RunningMean(count=np.zeros(1), mean=np.zeros(1))
    >>> state.add(1.0)
    >>> add_all(state, np.array([2.0, 6.0]))
    >>> print(state.mean)
    [3.]
    """
    return cast(Function, compile_kernel(function, inline=True))


def long_kernel(function: Function) -> Function:
    """Compile a kernel that is not inlined, as it is so long that this would only slow compilation.

    Parameters
    ----------
    function : callable
        A function or a method that keeps the rules of `kernel`.

    Returns
    -------
    callable
        The kernel.

    Examples
    --------
    >>> import numpy as np
    >>> from hdbandit_gym.kernels import long_kernel
    >>> @long_kernel
    ... def accumulate(values):
    ...     for i in range(1, len(values)):
    ...         values[i] += values[i - 1]
    >>> values = np.ones(4)
    >>> accumulate(values)
    >>> print(values)
    [1. 2. 3. 4.]
    """
    return cast(Function, compile_kernel(function, inline=False))


def emitted_by(emitter: Callable[..., Any]) -> Callable[[Function], Function]:
    """Define an operation for kernels that is written in LLVM's instructions.

    Only kernels can call the result. The decorated function says in plain Python what the
    operation does, and it is what runs with `NUMBA_DISABLE_JIT=1`.

    Parameters
    ----------
    emitter : callable
        The definition of a numba intrinsic. It takes a typing context and the arguments' types,
        and returns a signature and a function that emits the instructions.
    """

    def decorate(plain: Function) -> Function:
        return cast(Function, compile_intrinsic(emitter, plain))

    return decorate


class Bound:
    """A state's method with its leading arguments fixed, for a call from Python in every round.

    It takes microseconds to work out the type of a NamedTuple, so this does it once. Every call
    must therefore pass arguments of the types that the first one passed, and that is not checked.

    Parameters
    ----------
    state : NamedTuple
        The state whose method is called.
    method : str
        The method's name.
    *leading : object
        The arguments that come before those of each call.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> from hdbandit_gym.kernels import Bound, kernel
    >>> class Line(NamedTuple):
    ...     slope: float
    ...
    ...     @kernel
    ...     def height(self, intercept, x):
    ...         return intercept + self.slope * x
    >>> height = Bound(Line(slope=2.0), "height", 10.0)
    >>> height(1.0), height(3.0)
    (12.0, 16.0)
    """

    def __init__(self, state: Any, method: str, *leading: Any) -> None:
        self._recipe = (state, method, *leading)
        self._call: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if self._call is None:
            state, method, *leading = self._recipe
            function = getattr(type(state), method)
            compiled = entry_point(function, (state, *leading, *arguments))
            self._call = partial(compiled, state, *leading)
        return self._call(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        # Machine code cannot be pickled, so a copy looks it up again.
        return Bound, self._recipe
