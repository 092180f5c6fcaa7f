"""The instructions with which a kernel picks one state of a stack."""

import operator
from typing import Any

from numba import types


def row_emitter(typing_context: Any, stacked_type: Any, index_type: Any) -> Any:
    """Define `stacks.row`, which indexes every array of a state along its first axis.

    Parameters
    ----------
    typing_context : Context
        It is not used.
    stacked_type, index_type : Type
        Numba's types of the arguments.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stacked, index = arguments

        def take_row(value_type: Any, value: Any) -> Any:
            if isinstance(value_type, types.BaseNamedTuple):
                fields = []
                for place, field_type in enumerate(value_type):
                    fields.append(take_row(field_type, builder.extract_value(value, place)))
                return context.make_tuple(builder, _row_type(value_type), fields)
            if isinstance(value_type, types.Array):
                getitem_signature = _row_type(value_type)(value_type, index_type)
                getitem = context.get_function(operator.getitem, getitem_signature)
                return getitem(builder, (value, index))
            return value

        return take_row(stacked_type, stacked)

    return _row_type(stacked_type)(stacked_type, index_type), emit


def _row_type(stacked_type: Any) -> Any:
    """Return the type of one row of a stack, or of a stack's field."""
    if isinstance(stacked_type, types.BaseNamedTuple):
        field_types = [_row_type(field_type) for field_type in stacked_type]
        return types.BaseTuple.from_types(field_types, stacked_type.instance_class)
    if not isinstance(stacked_type, types.Array):
        return stacked_type  # All rows share the field.
    if stacked_type.ndim == 1:
        return stacked_type.dtype
    return stacked_type.copy(ndim=stacked_type.ndim - 1)
