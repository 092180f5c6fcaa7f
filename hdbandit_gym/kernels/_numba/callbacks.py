"""How a kernel holds a `Callback`, and the instructions with which it calls one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

_BYTE_POINTER = ir.IntType(8).as_pointer()
_FLOAT64_BYTES = 8


class _CallbackType(types.Opaque):  # type: ignore[misc]
    """Numba's type of every callback. In compiled code it is a pointer to the Python object."""


register_model(_CallbackType)(models.OpaqueModel)


@unbox(_CallbackType)  # type: ignore[untyped-decorator]
def _unbox_callback(callback_type: Any, reference: Any, unboxing_context: Any) -> Any:
    """Borrow the reference, since the state that holds the callback outlives the call."""
    return NativeValue(reference)


def register_callback_class(callback_class: type) -> None:
    """Let the objects of a class be arguments of kernels, and fields of their states.

    Parameters
    ----------
    callback_class : type
        Its objects are called with the bytes of a float64 array, and return those of another.
    """
    typeof_impl.register(callback_class)(lambda *_: _CallbackType("callback"))


def call_emitter(typing_context: Any, callback_type: Any, given_type: Any, out_type: Any) -> Any:
    """Define `callbacks.call`. It needs the GIL, which kernels never release.

    Parameters
    ----------
    typing_context : Context
        It is not used.
    callback_type, given_type, out_type : Type
        Numba's types of the arguments.
    """
    for array_type in (given_type, out_type):
        if not (array_type.is_c_contig and array_type.dtype == types.float64):
            raise TypeError(f"expected contiguous float64 arrays, got {given_type} and {out_type}")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        callback, given_value, out_value = arguments
        python = context.get_python_api(builder)
        given = context.make_array(given_type)(context, builder, given_value)
        out = context.make_array(out_type)(context, builder, out_value)

        length = builder.mul(given.nitems, given.itemsize)
        start = builder.bitcast(given.data, _BYTE_POINTER)
        given_bytes = python.bytes_from_string_and_size(start, length)
        result = python.call_function_objargs(callback, [given_bytes])
        python.decref(given_bytes)

        # A null result means that Python has raised, and the kernel passes that on.
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)

        result_start = python.bytes_as_string(result)
        cgutils.raw_memcpy(builder, out.data, result_start, out.nitems, _FLOAT64_BYTES)
        python.decref(result)

    return types.none(callback_type, given_type, out_type), emit
