"""All that this project knows about numba.

State is a NamedTuple of arrays and numbers, and its methods are kernels. Python and other kernels
call them alike, as `state.method(...)`, so one generic loop serves every reward and every policy.
"""

from hdbandit_gym.kernels.decorators import Bound, kernel, long_kernel
from hdbandit_gym.kernels.stacks import put, row, stack

__all__ = ["Bound", "kernel", "long_kernel", "put", "row", "stack"]
