"""Randomness: independent streams from one seed, and a generator that kernels can draw from."""

import math
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels._numba.intrinsics import multiply_high
from hdbandit_gym.support.arrays import Floats

# The slots of `Stream.words`. PCG64 has a state and an increment of 128 bits, or two words, each.
STATE_HIGH, STATE_LOW, INCREMENT_HIGH, INCREMENT_LOW = range(4)
STREAM_WORDS = 4
"""How many words a `Stream` has."""

# The two halves of PCG64's multiplier.
_MULTIPLIER_HIGH = np.uint64(0x2360ED051FC65DA4)
_MULTIPLIER_LOW = np.uint64(0x4385DF649FCCF645)
_ROTATION_SHIFT = np.uint64(58)
"""The top 6 bits of the state say how far PCG64 rotates its output."""
_WORD_BITS = np.uint64(64)
_SURPLUS_BITS = np.uint64(11)
"""A word has this many bits more than the 53 that a float64 holds."""

_LAYERS = 256
"""The number of the ziggurat's layers. One byte of a word picks one."""
_TAIL_START = 3.6541528853610088
"""With that many layers, this is where the lowest one ends and the tail begins."""
_LAYER_AREA = 0.004928673233974655
"""The area of each layer. The tail counts as a part of the lowest."""


class Tag(IntEnum):
    """The purpose of a random stream. It keeps the streams of one seed apart.

    Without it, an agent seeded 0 would draw the θ of instance 0 as its first action.

    Attributes
    ----------
    INSTANCE : int
        The hidden truth of an environment.
    NOISE : int
        What an environment draws during an episode.
    AGENT : int
        An agent's own draws.
    ACTION_SET : int
        A random action set.
    RESAMPLED_INSTANCE : int
        The instances that are drawn anew for each episode. They have a tag of their own, so that
        training shares no draw with a benchmark.
    EPISODES : int
        The seeds of the episodes of a data set.
    TEST_NOISE, TEST_INSTANCE : int
        In place of `NOISE` and `RESAMPLED_INSTANCE`, for the test split.
    """

    INSTANCE = 0x1D01
    NOISE = 0x1D02
    AGENT = 0x1D03
    ACTION_SET = 0x1D04
    RESAMPLED_INSTANCE = 0x1D05
    EPISODES = 0x1D06
    TEST_NOISE = 0x1D07
    TEST_INSTANCE = 0x1D08


def generator(seed: int | None, tag: Tag) -> np.random.Generator:
    """Return the generator of a seed for one purpose.

    Parameters
    ----------
    seed : int or None
        Fixes the draws. None takes fresh entropy from the system.
    tag : Tag
        The purpose. Generators of different tags are independent.
    """
    sequence = np.random.SeedSequence(seed, spawn_key=(tag,))
    return np.random.Generator(np.random.PCG64(sequence))


class Normals(Protocol):
    """A source of normal draws: a NumPy `Generator`, or the many of a `Generators`."""

    def standard_normal(self, size: tuple[int, ...], /) -> Floats:
        """Return independent draws from N(0, 1).

        Parameters
        ----------
        size : tuple of int
            Their shape. Many generators put one more axis before it.
        """


def unit_vectors(rng: Normals, count: int, d: int) -> Floats:
    """Draw uniform points of the unit sphere.

    Parameters
    ----------
    rng : Generator or Generators
        The source of the draws.
    count : int
        The number of points.
    d : int
        The number of coordinates.

    Returns
    -------
    ndarray of shape (count, d)
        A point in each row. Many generators put one more axis before these.
    """
    points = rng.standard_normal((count, d))
    squared_lengths = np.add.reduce(points * points, axis=-1, keepdims=True)
    points /= np.sqrt(squared_lengths)
    return points


def orthonormal_rows(rng: Normals, count: int, d: int) -> Floats:
    """Draw a uniformly random matrix with orthonormal rows.

    Parameters
    ----------
    rng : Generator or Generators
        The source of the draws.
    count : int
        The number of rows, at most d.
    d : int
        The number of columns.

    Returns
    -------
    ndarray of shape (count, d)
        The matrix. Many generators put one more axis before these.
    """
    basis, triangle = np.linalg.qr(rng.standard_normal((d, count)))
    # QR picks each vector's sign by a rule that would bias it. A positive diagonal undoes that.
    signs = np.sign(triangle.diagonal(axis1=-2, axis2=-1))
    rows = basis.swapaxes(-1, -2) * signs[..., None]
    return np.ascontiguousarray(rows)


def _bell(x: float) -> float:
    return math.exp(-(x**2) / 2)


def _ziggurat_edges() -> list[float]:
    """Return the widths of layers of equal area that cover exp(−x²/2), from the lowest up."""
    edges = [_LAYER_AREA / _bell(_TAIL_START), _TAIL_START]
    while len(edges) < _LAYERS:
        width = edges[-1]
        top = _LAYER_AREA / width + _bell(width)
        edges.append(math.sqrt(-2 * math.log(top)))
    edges.append(0.0)
    return edges


# Layer i is the rectangle from 0 to _EDGES[i], between _HEIGHTS[i] and _HEIGHTS[i + 1].
_EDGES = np.array(_ziggurat_edges())
_HEIGHTS = np.array([_bell(edge) for edge in _EDGES.tolist()])


class Stream(NamedTuple):
    """A random generator for kernels: NumPy's PCG64, word for word, with its state in an array.

    Both alternatives were measured, and are slower. Handing a `Generator` to a kernel costs more
    than a whole step, and blocks of draws would have to be refilled in every loop. An array needs
    neither, and it pickles and stacks like any state.

    Each draw advances `words`. Only `bits` and `uniform` give the numbers that NumPy would.

    Attributes
    ----------
    words : ndarray of uint64, of shape (4,)
        The high and the low half of the state, and then of the increment.

    References
    ----------
    O'Neill, PCG: A Family of Simple Fast Space-Efficient Statistically Good Algorithms for Random
    Number Generation, 2014.

    Marsaglia and Tsang, The Ziggurat Method for Generating Random Variables, Journal of
    Statistical Software, 2000.
    """

    words: NDArray[np.uint64]

    @classmethod
    def take_over(cls, rng: np.random.Generator) -> "Stream":
        """Return a stream that continues a generator's sequence.

        Parameters
        ----------
        rng : Generator
            It must be a PCG64. Do not use it again, as it would repeat the stream's draws.
        """
        pcg = rng.bit_generator.state["state"]
        state_high, state_low = divmod(pcg["state"], 2**64)
        increment_high, increment_low = divmod(pcg["inc"], 2**64)
        return cls(np.array([state_high, state_low, increment_high, increment_low], np.uint64))

    @classmethod
    def drawn_from(cls, rng: np.random.Generator) -> "Stream":
        """Return a new stream, which is independent of what a generator gives from here on.

        Parameters
        ----------
        rng : Generator
            Seeds the stream, and stays of use.
        """
        words = rng.bit_generator.random_raw(STREAM_WORDS)
        return cls(words | np.uint64(1))  # The increment must be odd.

    @kernel
    def bits(self) -> np.uint64:
        """Draw 64 random bits."""
        old_high = self.words[STATE_HIGH]
        old_low = self.words[STATE_LOW]

        # The state becomes state · multiplier + increment, modulo 2¹²⁸.
        high = multiply_high(old_low, _MULTIPLIER_LOW)
        high += old_low * _MULTIPLIER_HIGH
        high += old_high * _MULTIPLIER_LOW
        low = old_low * _MULTIPLIER_LOW + self.words[INCREMENT_LOW]
        carry = np.uint64(low < self.words[INCREMENT_LOW])
        high += self.words[INCREMENT_HIGH] + carry
        self.words[STATE_HIGH] = high
        self.words[STATE_LOW] = low

        # The output is the exclusive or of the halves, rotated to the right.
        mixed = high ^ low
        right = high >> _ROTATION_SHIFT
        left = (_WORD_BITS - right) % _WORD_BITS
        return np.uint64((mixed >> right) | (mixed << left))

    @kernel
    def uniform(self) -> float:
        """Draw uniformly from [0, 1)."""
        return float(self.bits() >> _SURPLUS_BITS) * 2.0**-53

    @kernel
    def below(self, count: int) -> int:
        """Draw uniformly from 0, …, count − 1.

        Parameters
        ----------
        count : int
            The number of outcomes, up to 2⁵³.
        """
        return int(self.uniform() * count)

    @kernel
    def sign(self) -> float:
        """Draw −1 or 1, with equal chances."""
        return 2.0 * self.below(2) - 1.0

    @kernel
    def normal(self) -> float:
        """Draw from N(0, 1), by the ziggurat method."""
        while True:
            # One word picks a layer, and a point of its width on either side of 0.
            bits = self.bits()
            layer = int(np.int64(bits & np.uint64(_LAYERS - 1)))
            share = float(bits >> _SURPLUS_BITS) * 2.0**-52 - 1.0  # uniform on [−1, 1)
            x: float = share * _EDGES[layer]
            if abs(x) < _EDGES[layer + 1]:  # There, the whole layer lies under the curve.
                return x

            # The rest of the lowest layer stands for the tail, which has a rejection test too.
            while layer == 0:
                excess = -math.log(1.0 - self.uniform()) / _TAIL_START
                if -2.0 * math.log(1.0 - self.uniform()) > excess * excess:
                    return math.copysign(_TAIL_START + excess, x)

            # The curve cuts through the rest of any other layer, so a height decides.
            thickness = _HEIGHTS[layer + 1] - _HEIGHTS[layer]
            height = _HEIGHTS[layer] + self.uniform() * thickness
            if height < math.exp(-0.5 * x * x):
                return x
