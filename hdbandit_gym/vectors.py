"""Vector arithmetic for kernels, which may not allocate."""

import math

from hdbandit_gym.kernels import Floats, kernel


@kernel
def dot(left: Floats, right: Floats) -> float:
    # Four sums keep the processor busy, in an order that no compiler may change.
    a = b = c = d = 0.0
    blocks = len(left) // 4
    for block in range(blocks):
        a += left[4 * block] * right[4 * block]
        b += left[4 * block + 1] * right[4 * block + 1]
        c += left[4 * block + 2] * right[4 * block + 2]
        d += left[4 * block + 3] * right[4 * block + 3]
    for i in range(4 * blocks, len(left)):
        a += left[i] * right[i]
    return (a + b) + (c + d)


@kernel
def norm(x: Floats) -> float:
    return math.sqrt(dot(x, x))


@kernel
def squared_distance(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += (left[i] - right[i]) ** 2
    return total


@kernel
def fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@kernel
def assign(out: Floats, x: Floats) -> None:
    for i in range(len(out)):
        out[i] = x[i]


@kernel
def scale(out: Floats, factor: float) -> None:
    for i in range(len(out)):
        out[i] *= factor


@kernel
def add_scaled(out: Floats, factor: float, x: Floats) -> None:
    for i in range(len(out)):
        out[i] += factor * x[i]


@kernel
def multiply(out: Floats, matrix: Floats, x: Floats) -> None:
    """out = matrix · x"""
    for i in range(len(out)):
        out[i] = dot(matrix[i], x)


@kernel
def add_rows(out: Floats, weights: Floats, matrix: Floats) -> None:
    """out += matrixᵀ · weights"""
    for i in range(len(matrix)):
        add_scaled(out, weights[i], matrix[i])


@kernel
def add_outer(out: Floats, factor: float, left: Floats, right: Floats) -> None:
    """out += factor · left · rightᵀ"""
    for i in range(len(out)):
        add_scaled(out[i], factor * left[i], right)


@kernel
def all_finite(x: Floats) -> bool:
    finite = True
    for value in x.flat:
        finite &= abs(value) < math.inf
    return finite
