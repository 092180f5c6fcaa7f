"""Operations that kernels cannot write for themselves."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types

from hdbandit_gym.kernels.decorators import emitted_by
from hdbandit_gym.support.arrays import Floats


def _multiply_high_emitter(typing_context: Any, left_type: Any, right_type: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
        upper_half = builder.lshr(product, wide(64))
        return builder.trunc(upper_half, ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


@emitted_by(_multiply_high_emitter)
def multiply_high(left: np.uint64, right: np.uint64) -> np.uint64:
    """Return the upper half of the 128-bit product of two words.

    Parameters
    ----------
    left, right : uint64
        The factors.
    """
    product = int(left) * int(right)
    return np.uint64(product >> 64)


def _matrix_product(out: Floats, left: Floats, right: Floats) -> None:
    np.dot(left, right, out)


matrix_product: Callable[[Floats, Floats, Floats], None] = numba.njit(_nrt=True)(_matrix_product)
"""`matrix_product(out, left, right)` writes left · right into `out`, by BLAS.

Kernels can call it, but it is not one itself: numba calls BLAS only with reference counting on.
"""
