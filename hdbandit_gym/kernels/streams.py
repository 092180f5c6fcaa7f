"""Randomness: independent streams from one seed, and a generator that kernels can draw from."""

import math
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels._numba.intrinsics import multiply_high
from hdbandit_gym.support.arrays import Floats


class Tag(IntEnum):
    """Keeps the streams of one seed apart: an agent seeded 0 must not redraw instance 0."""

    INSTANCE = 0x1D01
    NOISE = 0x1D02
    AGENT = 0x1D03
    ACTION_SET = 0x1D04
    RESAMPLED_INSTANCE = 0x1D05  # Training must not share its draws with a benchmark.
    EPISODES = 0x1D06


def generator(seed: int | None, tag: Tag) -> np.random.Generator:
    """The stream of a seed for one purpose. None takes fresh entropy."""
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(tag,))))


class Normals(Protocol):
    """A `Generator`, or many at once, whose results then have one more leading axis."""

    def standard_normal(self, size: tuple[int, ...], /) -> Floats: ...


def unit_vectors(rng: Normals, count: int, d: int) -> Floats:
    """Uniform points of the unit sphere, one a row."""
    points = rng.standard_normal((count, d))
    points /= np.sqrt(np.add.reduce(points * points, axis=-1, keepdims=True))
    return points


def orthonormal_rows(rng: Normals, count: int, d: int) -> Floats:
    """A uniformly random (count, d) matrix with orthonormal rows."""
    basis, triangle = np.linalg.qr(rng.standard_normal((d, count)))
    signs = np.sign(triangle.diagonal(axis1=-2, axis2=-1))
    return np.ascontiguousarray(basis.swapaxes(-1, -2) * signs[..., None])


def _ziggurat() -> tuple[Floats, Floats]:
    """Edges and heights of 256 layers of equal area under exp(−x²/2) (Marsaglia and Tsang)."""
    tail, area = 3.6541528853610088, 0.004928673233974655
    edges = [area / math.exp(-(tail**2) / 2), tail]
    while len(edges) < 256:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    edges.append(0.0)
    return np.array(edges), np.array([math.exp(-(edge**2) / 2) for edge in edges])


_EDGES, _HEIGHTS = _ziggurat()
_MULTIPLIER_HIGH, _MULTIPLIER_LOW = np.uint64(0x2360ED051FC65DA4), np.uint64(0x4385DF649FCCF645)


class Stream(NamedTuple):
    """NumPy's PCG64, word for word, with its state in an array.

    Handing a `Generator` to a kernel costs more than a whole step, and blocks of draws would have
    to be refilled in every loop. An array needs neither, and it pickles and stacks like any state.
    """

    words: NDArray[np.uint64]  # high and low half of the state, then of the increment

    @classmethod
    def take_over(cls, rng: np.random.Generator) -> "Stream":
        """Continue a PCG64 generator's sequence. The caller must not use `rng` again."""
        state = rng.bit_generator.state["state"]
        halves = (*divmod(state["state"], 2**64), *divmod(state["inc"], 2**64))
        return cls(np.array(halves, np.uint64))

    @classmethod
    def drawn_from(cls, rng: np.random.Generator) -> "Stream":
        """A new stream, independent of what `rng` gives from here on."""
        return cls(rng.bit_generator.random_raw(4) | np.uint64(1))

    @kernel
    def bits(self) -> np.uint64:
        high, low = self.words[0], self.words[1]
        high = multiply_high(low, _MULTIPLIER_LOW) + low * _MULTIPLIER_HIGH + high * _MULTIPLIER_LOW
        low = low * _MULTIPLIER_LOW + self.words[3]
        high += self.words[2] + np.uint64(low < self.words[3])
        self.words[0], self.words[1] = high, low
        mixed, turn = high ^ low, high >> np.uint64(58)
        return np.uint64((mixed >> turn) | (mixed << ((np.uint64(64) - turn) & np.uint64(63))))

    @kernel
    def uniform(self) -> float:
        """Uniform on [0, 1)."""
        return float(self.bits() >> np.uint64(11)) * 2.0**-53

    @kernel
    def below(self, count: int) -> int:
        """Uniform on 0, …, count − 1."""
        return int(self.uniform() * count)

    @kernel
    def sign(self) -> float:
        return 2.0 * self.below(2) - 1.0

    @kernel
    def normal(self) -> float:
        """Standard normal, by the ziggurat method."""
        while True:
            bits = self.bits()
            layer = int(np.int64(bits & np.uint64(255)))
            x: float = (float(bits >> np.uint64(11)) * 2.0**-52 - 1.0) * _EDGES[layer]
            if abs(x) < _EDGES[layer + 1]:
                return x
            while layer == 0:
                excess: float = -math.log(1.0 - self.uniform()) / _EDGES[1]
                if -2.0 * math.log(1.0 - self.uniform()) > excess * excess:
                    return math.copysign(_EDGES[1] + excess, x)
            height = _HEIGHTS[layer] + self.uniform() * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
            if height < math.exp(-0.5 * x * x):
                return x
