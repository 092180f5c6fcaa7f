"""All that touches numba's internals. The author of a kernel needs none of it."""
