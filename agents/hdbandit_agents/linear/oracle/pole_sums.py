"""The inner loop of the secular equation, for four roots at once in vector instructions.

The roots that are being refined share a table, with a column for each root and these rows:

- `ORIGIN` and `OFFSET` hold the root's guess μ = origin + offset.
- `TOTAL` gets Σ weight / (pole − μ).
- `SLOPE_BELOW` and `SLOPE_ABOVE` get Σ weight / (pole − μ)², over the poles below and above μ.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from hdbandit_gym.kernels.decorators import emitted_by
from hdbandit_gym.kernels.lanes import LANES, VECTOR, broadcast
from hdbandit_gym.support.arrays import Floats

N_ROWS = 5
ORIGIN, OFFSET, TOTAL, SLOPE_BELOW, SLOPE_ABOVE = range(N_ROWS)

_ALIGNMENT = 8  # bytes. A row is aligned only as its floats are, and not as a whole vector.


def _emit_pole_sums(_: Any, table: Any, poles: Any, weights: Any, n: Any) -> Any:
    """Return the signature of `pole_sums` for these types, and the function that writes its IR."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def data_of(argument: int) -> Any:
            array_class = context.make_array(signature.args[argument])
            return array_class(context, builder, arguments[argument]).data

        def in_every_lane(data: Any, index: Any) -> Any:
            return broadcast(builder, builder.load(builder.gep(data, [index])))

        def accumulate(total: Any, term: Any) -> None:
            builder.store(builder.fadd(builder.load(total), term), total)

        table_data = builder.bitcast(data_of(0), VECTOR.as_pointer())
        poles_data = data_of(1)
        weights_data = data_of(2)
        n_poles = arguments[3]
        rows = [builder.gep(table_data, [ir.IntType(64)(row)]) for row in range(N_ROWS)]
        origin = builder.load(rows[ORIGIN], align=_ALIGNMENT)
        offset = builder.load(rows[OFFSET], align=_ALIGNMENT)

        zero = VECTOR([0.0] * LANES)
        one = VECTOR([1.0] * LANES)
        total = cgutils.alloca_once_value(builder, zero)
        slope_below = cgutils.alloca_once_value(builder, zero)
        slope_above = cgutils.alloca_once_value(builder, zero)
        with cgutils.for_range(builder, n_poles) as loop:
            pole = in_every_lane(poles_data, loop.index)
            weight = in_every_lane(weights_data, loop.index)
            gap = builder.fsub(builder.fsub(pole, origin), offset)
            inverse = builder.fdiv(one, gap)
            term = builder.fmul(weight, inverse)
            slope = builder.fmul(term, inverse)
            is_below = builder.fcmp_ordered("<", gap, zero)
            accumulate(total, term)
            accumulate(slope_below, builder.select(is_below, slope, zero))
            accumulate(slope_above, builder.select(is_below, zero, slope))

        builder.store(builder.load(total), rows[TOTAL], align=_ALIGNMENT)
        builder.store(builder.load(slope_below), rows[SLOPE_BELOW], align=_ALIGNMENT)
        builder.store(builder.load(slope_above), rows[SLOPE_ABOVE], align=_ALIGNMENT)

    return types.none(table, poles, weights, types.intp), emit


@emitted_by(_emit_pole_sums)
def pole_sums(table: Floats, poles: Floats, weights: Floats, n: int) -> None:
    """Write the rows `TOTAL`, `SLOPE_BELOW` and `SLOPE_ABOVE` of the table.

    This body says what the emitted code computes. It runs only with NUMBA_DISABLE_JIT=1.

    Parameters
    ----------
    table : ndarray of shape (N_ROWS, LANES)
        A column for each root, with its `ORIGIN` and `OFFSET` filled in.
    poles : ndarray
        The poles of the secular equation.
    weights : ndarray
        The weight z² of each pole.
    n : int
        How many poles are in use.
    """
    gaps = (poles[:n, None] - table[ORIGIN]) - table[OFFSET]
    terms = weights[:n, None] / gaps
    slopes = terms / gaps
    table[TOTAL] = terms.sum(axis=0)
    table[SLOPE_BELOW] = np.where(gaps < 0, slopes, 0.0).sum(axis=0)
    table[SLOPE_ABOVE] = np.where(gaps > 0, slopes, 0.0).sum(axis=0)
