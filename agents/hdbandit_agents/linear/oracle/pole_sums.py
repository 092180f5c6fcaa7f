"""The inner loop of the secular equation, for four roots at once in vector instructions."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from hdbandit_gym.kernels.decorators import emitted_by
from hdbandit_gym.kernels.lanes import LANES, VECTOR, broadcast
from hdbandit_gym.support.arrays import Floats

ORIGIN, OFFSET, TOTAL, BELOW, ABOVE = ROWS = range(5)


def _emitter(_: Any, table: Any, poles: Any, weights: Any, n: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells, *columns = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:3], arguments, strict=False)
        )
        vectors, zero = builder.bitcast(cells, VECTOR.as_pointer()), VECTOR([0.0] * LANES)
        rows = [builder.gep(vectors, [ir.IntType(64)(row)]) for row in ROWS]
        origin, offset = (builder.load(row, align=8) for row in rows[:TOTAL])
        sums = [cgutils.alloca_once_value(builder, zero) for _ in rows[TOTAL:]]
        with cgutils.for_range(builder, arguments[3]) as loop:
            pole, weight = (
                broadcast(builder, builder.load(builder.gep(c, [loop.index]))) for c in columns
            )
            gap = builder.fsub(builder.fsub(pole, origin), offset)
            inverse = builder.fdiv(VECTOR([1.0] * LANES), gap)
            slope = builder.fmul(term := builder.fmul(weight, inverse), inverse)
            below = builder.fcmp_ordered("<", gap, zero)
            parts = term, builder.select(below, slope, zero), builder.select(below, zero, slope)
            for total, part in zip(sums, parts, strict=True):
                builder.store(builder.fadd(builder.load(total), part), total)
        for row, total in zip(rows[TOTAL:], sums, strict=True):
            builder.store(builder.load(total), row, align=8)

    return types.none(table, poles, weights, types.intp), emit


@emitted_by(_emitter)
def pole_sums(table: Floats, poles: Floats, weights: Floats, n: int) -> None:
    """Each column holds a μ = origin + offset. Fill in Σ weight / (pole − μ) over n poles, and
    the parts of its slope from the poles below and above μ.
    """
    gaps = (poles[:n, None] - table[ORIGIN]) - table[OFFSET]
    terms = weights[:n, None] / gaps
    table[TOTAL:] = np.sum([terms, terms / gaps * (gaps < 0), terms / gaps * (gaps > 0)], axis=1)
