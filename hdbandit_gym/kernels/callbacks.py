"""Call plain Python from a kernel, so that users' functions and sets need not be compiled."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hdbandit_gym.kernels._numba.callbacks import call_emitter, register_callback_class
from hdbandit_gym.kernels.decorators import emitted_by
from hdbandit_gym.support.arrays import Floats


class Callback:
    """A Python function as a field of a kernel's state. The kernel runs it with `call`.

    What the function raises passes through the kernels to their caller. All callbacks have one
    type, so a new function costs no compilation.

    Parameters
    ----------
    function : callable
        It takes a flat float64 array, which it may keep or change, and returns `size` numbers.
    size : int
        How many numbers the function returns.
    """

    def __init__(self, function: Callable[[Floats], Any], size: int) -> None:
        self.function = function
        self.size = size

    def __call__(self, given: bytes) -> bytes:
        # Arrays cross as bytes, since a kernel cannot make an array object for Python.
        argument = np.frombuffer(given).copy()
        result = np.asarray(self.function(argument), np.float64)
        return result.reshape(self.size).tobytes()


register_callback_class(Callback)


@emitted_by(call_emitter)
def call(callback: Callback, given: Floats, out: Floats) -> None:
    """Inside a kernel, write what a callback's function returns into `out`.

    Parameters
    ----------
    callback : Callback
        Holds the function.
    given : ndarray
        The function's argument. It must be contiguous, and may overlap `out`.
    out : ndarray of shape (callback.size,)
        Gets the result. It must be contiguous, and its length is not checked.
    """
    out[:] = np.frombuffer(callback(given.tobytes()))
