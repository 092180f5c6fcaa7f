"""Let a kernel call `state.method(...)`, where the state is a NamedTuple and the method a kernel.

Numba compiles a call in two steps. Typing finds the method and its signature, and lowering emits
the instructions. Importing this file teaches it the first for every NamedTuple, and
`register_method` the second for one method.
"""

from typing import Any

import numba
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin


@infer_getattr
class _KernelMethods(AttributeTemplate):  # type: ignore[misc]
    """Types `state.method`. Unlike `overload_method`, it shadows no other tuple's fields."""

    key = types.BaseNamedTuple

    def generic_resolve(self, state_type: Any, name: str) -> Any:
        method = getattr(state_type.instance_class, name, None)
        if not isinstance(method, Dispatcher):
            return None
        return types.BoundFunction(_call_template(state_type, method), state_type)


def _call_template(state_type: Any, method: Any) -> Any:
    """Return the class that types a call of this method on a state of this type."""

    class Call(AbstractTemplate):  # type: ignore[misc]
        key = method.py_func  # By this, numba finds the lowering of `register_method`.

        def generic(self, argument_types: Any, keyword_types: Any) -> Any:
            # A literal's type would have the method compiled anew for each constant.
            all_types = (state_type, *map(types.unliteral, argument_types))
            signature = numba.typeof(method).get_call_type(self.context, all_types, keyword_types)
            return signature.as_method()

    return Call


def register_method(method: Any) -> None:
    """Have numba lower `state.method(...)` as a call of the kernel, with the state first.

    Parameters
    ----------
    method : Dispatcher
        The kernel.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        implementation = context.get_function(numba.typeof(method), signature)
        context.add_linking_libs(implementation.libs)
        return implementation(builder, arguments)

    lower_builtin(method.py_func, types.VarArg(types.Any))(emit)
