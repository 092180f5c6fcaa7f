"""Kernels: functions and methods that numba compiles, so that a whole episode can run as one loop.

State is a NamedTuple of arrays and numbers, and its methods are kernels. Python and other kernels
call them alike, as `state.method(...)`, so one generic loop serves every reward and every policy.
`kernel` lists the rules for writing one.

| Module | What it gives the author of a kernel |
|---|---|
| `decorators` | `kernel`, `long_kernel` and `Bound` |
| `arithmetic` | Vector and matrix operations that allocate nothing |
| `streams` | Seeding, and random draws inside a kernel |
| `generators` | NumPy's own draws, for many sub-envs at once |
| `stacks` | Many states of one class as one |
| `callbacks` | Calls from a kernel to plain Python |
| `lanes` | The vectorized inner loops of `arithmetic` |

All that touches the internals of numba and llvmlite is in `_numba`.
"""

from hdbandit_gym.kernels.decorators import Bound, kernel, long_kernel
from hdbandit_gym.kernels.stacks import put, row, stack

__all__ = ["Bound", "kernel", "long_kernel", "put", "row", "stack"]
