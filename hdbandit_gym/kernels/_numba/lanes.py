"""The vector instructions behind `kernels/lanes.py`, which says what each operation does and why.

Every sum here has a fixed order, on which the results of seeded runs depend to the last bit.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

LANES = 4
"""How many float64 a vector holds, as AVX's do. The sums across lanes are written for four."""
VECTOR = ir.VectorType(ir.DoubleType(), LANES)
"""LLVM's type of such a vector."""

_LANE_INDEX = ir.IntType(32)
_LANE_INDICES = ir.VectorType(_LANE_INDEX, LANES)
_ALIGNMENT = 8
"""In bytes. A row may start at any float64, while LLVM would assume a whole vector's alignment."""


def broadcast(builder: Any, number: Any) -> Any:
    """Emit a vector with one number in every lane.

    Parameters
    ----------
    builder : IRBuilder
        Writes the instructions.
    number : Value
        A float64.
    """
    in_first_lane = builder.insert_element(VECTOR(None), number, _LANE_INDEX(0))
    return builder.shuffle_vector(in_first_lane, in_first_lane, _LANE_INDICES([0] * LANES))


def dot_emitter(typing_context: Any, left_type: Any, right_type: Any, groups_type: Any) -> Any:
    """Define `lanes.dot`. Each lane keeps a sum of its own, and the four are added at the end.

    Parameters
    ----------
    typing_context : Context
        It is not used.
    left_type, right_type, groups_type : Type
        Numba's types of the arguments.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, groups = arguments
        left_groups = _as_groups(context, builder, left_type, left)
        right_groups = _as_groups(context, builder, right_type, right)

        accumulator = _new_accumulator(builder)
        with cgutils.for_range(builder, groups) as loop:
            left_group = _load_group(builder, left_groups, loop.index)
            right_group = _load_group(builder, right_groups, loop.index)
            _accumulate(builder, accumulator, builder.fmul(left_group, right_group))

        vector = builder.load(accumulator)
        sums = [builder.extract_element(vector, _LANE_INDEX(lane)) for lane in range(LANES)]
        even = builder.fadd(sums[0], sums[2])
        odd = builder.fadd(sums[1], sums[3])
        return builder.fadd(even, odd)

    return types.float64(left_type, right_type, types.intp), emit


def add_scaled_emitter(
    typing_context: Any, out_type: Any, factor_type: Any, x_type: Any, groups_type: Any
) -> Any:
    """Define `lanes.add_scaled`.

    Parameters
    ----------
    typing_context : Context
        It is not used.
    out_type, factor_type, x_type, groups_type : Type
        Numba's types of the arguments.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, factor, x, groups = arguments
        out_groups = _as_groups(context, builder, out_type, out)
        x_groups = _as_groups(context, builder, x_type, x)
        factors = broadcast(builder, factor)

        with cgutils.for_range(builder, groups) as loop:
            scaled = builder.fmul(factors, _load_group(builder, x_groups, loop.index))
            total = builder.fadd(_load_group(builder, out_groups, loop.index), scaled)
            _store_group(builder, out_groups, loop.index, total)

    return types.none(out_type, types.float64, x_type, types.intp), emit


def multiply_lower_emitter(
    typing_context: Any, out_type: Any, matrix_type: Any, x_type: Any, group_type: Any
) -> Any:
    """Define `lanes.multiply_lower`. Four rows run side by side, and share each load of x.

    Parameters
    ----------
    typing_context : Context
        It is not used.
    out_type, matrix_type, x_type, group_type : Type
        Numba's types of the arguments.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, matrix, x, group = arguments
        out_groups = _as_groups(context, builder, out_type, out)
        matrix_groups = _as_groups(context, builder, matrix_type, matrix)
        x_groups = _as_groups(context, builder, x_type, x)
        x_shape = context.make_array(x_type)(context, builder, x).shape
        width = builder.extract_value(x_shape, 0)

        rows = _rows_of_group(builder, matrix_groups, width, group)
        accumulators = [_new_accumulator(builder) for _ in rows]
        groups_to_diagonal = builder.add(group, group.type(1))
        with cgutils.for_range(builder, groups_to_diagonal) as loop:
            x_group = _load_group(builder, x_groups, loop.index)
            for row, accumulator in zip(rows, accumulators, strict=True):
                row_group = _load_group(builder, row, loop.index)
                _accumulate(builder, accumulator, builder.fmul(row_group, x_group))

        # Two rounds of adding neighbors leave each row's total in that row's lane.
        sums = [builder.load(accumulator) for accumulator in accumulators]
        upper_rows = _add_neighbors(builder, sums[0], sums[1])
        lower_rows = _add_neighbors(builder, sums[2], sums[3])
        totals = _add_neighbors(builder, upper_rows, lower_rows)
        _store_group(builder, out_groups, group, totals)

    return types.none(out_type, matrix_type, x_type, types.intp), emit


def _as_groups(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """Return an array's data, as a pointer to groups of `LANES` entries."""
    if not (array_type.is_c_contig and array_type.dtype == types.float64):
        raise TypeError(f"expected a contiguous float64 array, got {array_type}")
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, VECTOR.as_pointer())


def _rows_of_group(builder: Any, matrix_groups: Any, width: Any, group: Any) -> list[Any]:
    """Return a pointer to the groups of each of `LANES` neighboring rows of a matrix."""
    integer = width.type
    # The width need not be a whole number of groups, so a row's start is counted in entries.
    entries = builder.bitcast(matrix_groups, ir.DoubleType().as_pointer())
    first_row = builder.mul(group, integer(LANES))
    rows = []
    for lane in range(LANES):
        row = builder.add(first_row, integer(lane))
        start = builder.gep(entries, [builder.mul(row, width)])
        rows.append(builder.bitcast(start, VECTOR.as_pointer()))
    return rows


def _load_group(builder: Any, groups: Any, index: Any) -> Any:
    return builder.load(builder.gep(groups, [index]), align=_ALIGNMENT)


def _store_group(builder: Any, groups: Any, index: Any, vector: Any) -> None:
    builder.store(vector, builder.gep(groups, [index]), align=_ALIGNMENT)


def _new_accumulator(builder: Any) -> Any:
    """Return a pointer to a vector of zeros, which LLVM will keep in a register."""
    return cgutils.alloca_once_value(builder, VECTOR([0.0] * LANES))


def _accumulate(builder: Any, accumulator: Any, vector: Any) -> None:
    total = builder.fadd(builder.load(accumulator), vector)
    builder.store(total, accumulator)


def _add_neighbors(builder: Any, left: Any, right: Any) -> Any:
    """Return the vector (left₀ + left₁, left₂ + left₃, right₀ + right₁, right₂ + right₃)."""
    even = builder.shuffle_vector(left, right, _LANE_INDICES([0, 2, 4, 6]))
    odd = builder.shuffle_vector(left, right, _LANE_INDICES([1, 3, 5, 7]))
    return builder.fadd(even, odd)
