"""NumPy's generators for many sub-envs at once, draw for draw.

Seeding a `Generator`, or calling one, costs more than a sub-env's whole episode. So this file
repeats NumPy's algorithms on a stack of streams, and a test holds it to NumPy's results, bit for
bit. Measured against a `Generator` for each sub-env, it is 16 to 23 times as fast.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.kernels import kernel, long_kernel, row, stack
from hdbandit_gym.kernels._numba.ziggurat import (
    HEIGHTS,
    INNER_LIMITS,
    INVERSE_TAIL_START,
    STEP_WIDTHS,
    TAIL_START,
)
from hdbandit_gym.kernels.streams import (
    STREAM_WORDS,
    Stream,
    Tag,
    generator,
)
from hdbandit_gym.support.arrays import Floats, Ints

_Halves: TypeAlias = NDArray[np.uint32]
"""Half a word for each generator."""

_NO_SPARE = -1
_MAX_FLOYD_SIZE = 200
"""Past this size of a subset, NumPy may choose it by another algorithm than Floyd's."""

# The constants of NumPy's `SeedSequence`. It hashes a seed into a pool of 32-bit numbers, mixes
# those with each other, and hashes them again into a generator's first state.
_POOL_SIZE = 4
_POOL_BYTES = 4 * _POOL_SIZE
_POOL_HASH_KEY = 0x43B0D7E5
_POOL_HASH_FACTOR = 0x931E8875
_OUTPUT_HASH_KEY = 0x8B51F9DD
_OUTPUT_HASH_FACTOR = 0x58F38DED
_MIX_TARGET_FACTOR = np.uint32(0xCA01F9DD)
_MIX_SOURCE_FACTOR = np.uint32(0x4973F715)
_XOR_SHIFT = 16


class Generators(NamedTuple):
    """Many NumPy generators as one, with those methods of `Generator` that instances need.

    Each result has a leading axis, with a row for each generator.

    Attributes
    ----------
    streams : Stream
        A stack, whose `words` have shape (generators, 4).
    spares : ndarray of int, of shape (generators,)
        NumPy draws a small integer from half a word, and keeps the other half for the next one.
        This is that half, or −1 if there is none.
    """

    streams: Stream
    spares: Ints

    @classmethod
    def blank(cls, count: int) -> "Generators":
        """Return room for generators, which `put` must fill before any draw.

        Parameters
        ----------
        count : int
            The number of generators.
        """
        words = np.zeros((count, STREAM_WORDS), np.uint64)
        return cls(Stream(words), np.full(count, _NO_SPARE))

    @classmethod
    def seeded(cls, seeds: Sequence[int], tag: Tag) -> "Generators":
        """Return the equal of `generator(seed, tag)` for each seed.

        Parameters
        ----------
        seeds : sequence of int
            At least one seed, and no negative one.
        tag : Tag
            The purpose of the draws.
        """
        return cls(seeded_streams(seeds, tag), np.full(len(seeds), _NO_SPARE))

    def rows(self, chosen: Ints) -> "Generators":
        """Return copies of some of the generators. Their draws do not advance the originals.

        Parameters
        ----------
        chosen : ndarray of int
            Their indices.
        """
        return Generators(Stream(self.streams.words[chosen]), self.spares[chosen])

    def each(self, draw: Callable[[np.random.Generator], Any]) -> list[Any]:
        """Call a function with each generator, and list the results.

        This allows any draw that NumPy has, but it is no faster than NumPy.

        Parameters
        ----------
        draw : callable
            It takes a `Generator`, and must not keep it.
        """
        return [draw(rng) for rng in self.in_turn()]

    def in_turn(self) -> Iterator[np.random.Generator]:
        """Yield one NumPy `Generator` again and again, in the state of each of these in turn.

        What is drawn from it advances that generator once the iteration moves on.
        """
        rng = np.random.default_rng(0)
        for i in range(len(self.spares)):
            self._copy_to(i, rng)
            yield rng
            self._copy_from(i, rng)

    def random(self, size: int) -> Floats:
        """Draw uniformly from [0, 1).

        Parameters
        ----------
        size : int
            The number of draws from each generator.
        """
        out = np.empty((len(self.spares), size))
        _fill_uniform(self.streams, out)
        return out

    def standard_normal(self, size: tuple[int, ...]) -> Floats:
        """Draw from N(0, 1).

        Parameters
        ----------
        size : tuple of int
            The shape of the draws from each generator.
        """
        out = np.empty((len(self.spares), math.prod(size)))
        _fill_normal(self.streams, out)
        return out.reshape(-1, *size)

    def choice(self, count: int | Ints, size: int, *, replace: bool) -> Ints:
        """Draw integers from 0 to count − 1.

        Parameters
        ----------
        count : int or ndarray
            The number of integers to choose from, for all generators or for each.
        size : int
            The number of draws from each generator.
        replace : bool
            Whether an integer may come twice. Only up to 200 draws without replacement are fast.
        """
        counts = np.full(len(self.spares), count)
        if replace or size > _MAX_FLOYD_SIZE:
            pairs = zip(self.in_turn(), counts, strict=True)
            return np.array([rng.choice(own_count, size, replace) for rng, own_count in pairs])
        out = np.empty((len(self.spares), size), np.int64)
        self._fill_subsets(counts, out)
        return out

    def low_bits(self, size: int) -> Ints:
        """Draw 0 or 1, as NumPy's `permuted` does for a pair, which it swaps at a 0.

        Parameters
        ----------
        size : int
            The number of draws from each generator.
        """
        out = np.empty((len(self.spares), size), np.int64)
        self._fill_low_bits(out)
        return out

    def _copy_to(self, i: int, rng: np.random.Generator) -> None:
        state_high, state_low, increment_high, increment_low = self.streams.words[i].tolist()
        rng.bit_generator.state = {
            "bit_generator": "PCG64",
            "state": {
                "state": (state_high << 64) | state_low,
                "inc": (increment_high << 64) | increment_low,
            },
            "has_uint32": int(self.spares[i] != _NO_SPARE),
            "uinteger": max(self.spares[i], 0),
        }

    def _copy_from(self, i: int, rng: np.random.Generator) -> None:
        state = rng.bit_generator.state
        pcg = state["state"]
        self.streams.words[i] = divmod(pcg["state"], 2**64) + divmod(pcg["inc"], 2**64)
        self.spares[i] = state["uinteger"] if state["has_uint32"] else _NO_SPARE

    @long_kernel
    def _fill_low_bits(self, out: Ints) -> None:
        for i in range(len(out)):
            for j in range(out.shape[1]):
                out[i, j] = self._half_word(i) & 1

    @long_kernel
    def _fill_subsets(self, counts: Ints, out: Ints) -> None:
        """Write distinct integers below its count into each row of `out`, in a random order."""
        for i in range(len(out)):
            chosen = out[i]

            # Floyd's algorithm: the range grows by one with each draw, and a draw that repeats an
            # earlier one takes the range's new end.
            for place in range(len(chosen)):
                last = counts[i] - len(chosen) + place
                chosen[place] = self._integer_up_to(i, last)
                for earlier in range(place):
                    if chosen[earlier] == chosen[place]:
                        chosen[place] = last

            # The Fisher–Yates shuffle.
            for place in range(len(chosen) - 1, 0, -1):
                other = self._integer_up_to(i, place)
                chosen[place], chosen[other] = chosen[other], chosen[place]

    @long_kernel
    def _integer_up_to(self, i: int, last: int) -> int:
        """Draw uniformly from 0, …, last with generator i, by Lemire's method on half a word."""
        if last == 0:
            return 0
        outcomes = last + 1
        while True:
            product = self._half_word(i) * outcomes
            # Rejecting the lowest remainders leaves equally many products for each outcome.
            if product % 2**32 >= 2**32 % outcomes:
                return product >> 32

    @kernel
    def _half_word(self, i: int) -> int:
        half = self.spares[i]
        self.spares[i] = _NO_SPARE
        if half == _NO_SPARE:
            bits = row(self.streams, i).bits()
            half = np.int64(bits & np.uint64(2**32 - 1))
            self.spares[i] = bits >> np.uint64(32)
        return int(half)


Rng: TypeAlias = np.random.Generator | Generators
"""What code takes that draws one instance, or many at once."""


@contextmanager
def as_generators(rng: Rng) -> Iterator[Generators]:
    """Lend one generator's state to code that is written for many, and take it back afterwards.

    Parameters
    ----------
    rng : Generator or Generators
        `Generators` are yielded as they are. A `Generator` must be a PCG64.
    """
    if isinstance(rng, Generators):
        yield rng
        return
    rngs = Generators.blank(1)
    rngs._copy_from(0, rng)
    yield rngs
    rngs._copy_to(0, rng)


def seeded_streams(seeds: Sequence[int], tag: Tag) -> Stream:
    """Return a stack with `Stream.take_over(generator(seed, tag))` for each seed.

    Parameters
    ----------
    seeds : sequence of int
        At least one seed, and no negative one. It is fast if all are below 2¹²⁸.
    tag : Tag
        The purpose of the draws.
    """
    if max(seeds) >= 2 ** (8 * _POOL_BYTES):
        streams: Stream = stack([Stream.take_over(generator(seed, tag)) for seed in seeds])
        return streams
    pool = _entropy_pool(seeds, tag)
    start_high, start_low, sequence_high, sequence_low = _seed_words(pool)

    # PCG64 takes 2 · sequence + 1 as its increment, adds that to the start, and steps once.
    increment_high = (sequence_high << 1) | (sequence_low >> 63)
    increment_low = (sequence_low << 1) | 1
    state_low = start_low + increment_low
    carry = (state_low < increment_low).astype(np.uint64)
    state_high = start_high + increment_high + carry
    streams = Stream(np.column_stack([state_high, state_low, increment_high, increment_low]))
    _fill_uniform(streams, np.empty((len(seeds), 1)))
    return streams


class _Hasher:
    """The hash of `SeedSequence`, whose key is multiplied by a factor at each use."""

    def __init__(self, key: int, factor: int) -> None:
        self._key = key
        self._factor = factor

    def __call__(self, values: _Halves) -> _Halves:
        values = values ^ np.uint32(self._key)
        self._key = self._key * self._factor % 2**32
        values = values * np.uint32(self._key)
        return _xor_shift(values)


def _mix(target: _Halves, source: _Halves) -> _Halves:
    return _xor_shift(_MIX_TARGET_FACTOR * target - _MIX_SOURCE_FACTOR * source)


def _xor_shift(values: _Halves) -> _Halves:
    """Fold the upper bits of each number into its lower ones, which a product cannot do."""
    return np.asarray(values ^ (values >> _XOR_SHIFT), np.uint32)


def _entropy_pool(seeds: Sequence[int], tag: Tag) -> list[_Halves]:
    """Return the pool of `SeedSequence(seed, spawn_key=(tag,))`, for all seeds at once."""
    packed = b"".join([seed.to_bytes(_POOL_BYTES, "little") for seed in seeds])
    entropy = np.frombuffer(packed, "<u4").reshape(-1, _POOL_SIZE)
    hashed = _Hasher(_POOL_HASH_KEY, _POOL_HASH_FACTOR)
    pool = [hashed(column) for column in entropy.T]

    for source in range(_POOL_SIZE):
        for target in range(_POOL_SIZE):
            if target != source:
                pool[target] = _mix(pool[target], hashed(pool[source]))

    tags = np.full(len(seeds), tag, np.uint32)
    for target in range(_POOL_SIZE):
        pool[target] = _mix(pool[target], hashed(tags))
    return pool


def _seed_words(pool: list[_Halves]) -> NDArray[np.uint64]:
    """Return the four words that seed each PCG64, as an array of shape (4, seeds)."""
    hashed = _Hasher(_OUTPUT_HASH_KEY, _OUTPUT_HASH_FACTOR)
    halves = [hashed(pool[i % _POOL_SIZE]) for i in range(2 * STREAM_WORDS)]
    words = np.column_stack(halves).astype("<u4").view("<u8")
    return words.T


@long_kernel
def _fill_uniform(streams: Stream, out: Floats) -> None:
    """Fill each row of `out` with uniform draws from its own stream."""
    for i in range(len(out)):
        for j in range(out.shape[1]):
            out[i, j] = row(streams, i).uniform()


@long_kernel
def _fill_normal(streams: Stream, out: Floats) -> None:
    """Fill each row of `out` with normal draws from its own stream."""
    for i in range(len(out)):
        for j in range(out.shape[1]):
            out[i, j] = _numpy_normal(row(streams, i))


@kernel
def _numpy_normal(stream: Stream) -> float:
    """Draw by the ziggurat of `Stream.normal`, but with NumPy's tables and its use of the bits."""
    while True:
        # From its lowest bit, a word has 8 bits of a layer, 1 of a sign, and 52 of a magnitude.
        bits = int(np.int64(stream.bits()))
        layer = bits & (2**8 - 1)
        sign = _sign_of_bit(bits, 8)
        magnitude = (bits >> 9) & (2**52 - 1)
        x: float = magnitude * STEP_WIDTHS[layer] * sign
        if magnitude < INNER_LIMITS[layer]:  # There, the whole layer lies under the curve.
            return x

        # The rest of the lowest layer stands for the tail, whose sign comes from another bit.
        while layer == 0:
            excess: float = -INVERSE_TAIL_START * math.log1p(-stream.uniform())
            if -2 * math.log1p(-stream.uniform()) > excess * excess:
                return float((TAIL_START + excess) * _sign_of_bit(magnitude, 8))

        # The curve cuts through the rest of any other layer, so a height decides.
        thickness = HEIGHTS[layer - 1] - HEIGHTS[layer]
        height = thickness * stream.uniform() + HEIGHTS[layer]
        if height < math.exp(-0.5 * x * x):
            return x


@kernel
def _sign_of_bit(bits: int, place: int) -> int:
    """Return −1 if that bit is set, and otherwise 1. A branch would be mispredicted too often."""
    return 1 - 2 * ((bits >> place) & 1)
