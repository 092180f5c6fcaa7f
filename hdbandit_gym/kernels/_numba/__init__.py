"""All that touches the internals of numba and llvmlite. The author of a kernel needs none of it.

These internals may change with any release, which is why `pyproject.toml` bounds numba's version.

| Module | Job |
|---|---|
| `compilation` | Turns a function into a kernel, with the next four |
| `dispatch` | Finds the compiled code for a call from Python |
| `linking` | Optimizes nested kernels only once |
| `cache` | Keeps compiled kernels on disk |
| `methods` | Lets a kernel call `state.method(...)` |
| `callbacks`, `lanes`, `stacks` | The emitters of the modules of these names in `kernels` |
| `intrinsics` | A wide product of integers, and a product of matrices |
| `ziggurat` | NumPy's tables for normal draws |

An *emitter* defines an operation in LLVM's instructions. Numba calls it with the types of the
arguments. It returns the operation's signature, and a function `emit` that gets the arguments'
values and writes the instructions with a `builder`.
"""
