"""Operations that kernels cannot write for themselves."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types

from hdbandit_gym.kernels.decorators import emitted_by
from hdbandit_gym.support.arrays import Floats


def _multiply_high(_: Any, left: Any, right: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


@emitted_by(_multiply_high)
def multiply_high(left: np.uint64, right: np.uint64) -> np.uint64:
    """The upper half of the 128-bit product of two words."""
    return np.uint64(int(left) * int(right) >> 64)


def _matrix_product(out: Floats, left: Floats, right: Floats) -> None:
    np.dot(left, right, out)


matrix_product: Callable[[Floats, Floats, Floats], None] = numba.njit(_nrt=True)(_matrix_product)
"""out = left · right by BLAS, which numba will call only with reference counting on."""
