"""Software to tune: a compressor, a cache, an annealer and a solver."""

import math
import zlib
from collections import OrderedDict

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from knobs import CategoricalKnob, NumericKnob
from objectives import Params, load_dataset
from systems.spec import SWITCH, KnobSpec, SystemSpec, row_of_knobs, row_of_values

# The compressor

_TABLE_ROWS = 40
_FIRST_ROWS = 520  # A table starts at one of so many rows of the data.
_BYTES_FOR_A_LEVEL = 8  # What effort costs
_MEMORY_FOR_A_BYTE = 512  # What memory costs


def _compressor(params: Params, rng: Generator) -> float:
    """Pack 40 rows of a table with zlib. Bytes cost, and so do its memory and its effort."""
    features, _ = load_dataset("breast_cancer")
    first_row = rng.integers(_FIRST_ROWS)
    table = (features * 100).astype(">u4")[first_row : first_row + _TABLE_ROWS]
    if params["by_column"]:
        table = table.T
    words = np.frombuffer(table.tobytes(), np.uint8).reshape(-1, 4)
    if params["shuffle_bytes"]:  # All the first bytes of the words, then all the second, and so on
        words = words.T
    raw = words.ravel()
    if params["delta"]:
        raw = np.diff(raw, prepend=np.uint8(0))

    packer = zlib.compressobj(
        params["level"],
        wbits=params["window"],
        memLevel=params["memory"],
        strategy=params["strategy"],
    )
    size = 0
    for start in range(0, len(raw), params["block"]):
        block = raw[start : start + params["block"]].tobytes()
        size += len(packer.compress(block) + packer.flush(zlib.Z_BLOCK))
    memory = 2 ** params["window"] + 128 * 2 ** params["memory"]  # in proportion to zlib's
    return float(-size - _BYTES_FOR_A_LEVEL * params["level"] - memory / _MEMORY_FOR_A_BYTE)


_COMPRESSOR_KNOBS = {
    "level": KnobSpec(NumericKnob(1, 9, step=1), default=6),
    "window": KnobSpec(NumericKnob(9, 15, step=1), default=15),
    "memory": KnobSpec(NumericKnob(1, 9, step=1), default=8),
    "strategy": KnobSpec(CategoricalKnob((0, 1, 2, 3, 4)), default=0),
    "block": KnobSpec(NumericKnob(64, 8192, step=1, log=True), default=4096),
    "by_column": KnobSpec(SWITCH, default=False),
    "shuffle_bytes": KnobSpec(SWITCH, default=False),
    "delta": KnobSpec(SWITCH, default=False),
}

# The cache

_REQUESTS = 400
_POPULAR_ITEMS = 300
_CACHE_BYTES = 120
_SCAN_SHARE = 0.3  # of the requests are for an item that is never asked for again
_ITEM_SIZES = np.random.default_rng(0).geometric(0.2, _POPULAR_ITEMS + _REQUESTS).tolist()
_POPULARITY = 1 / np.arange(1, _POPULAR_ITEMS + 1)


def _cache(params: Params, rng: Generator) -> float:
    """Return the hit rate of an LRU cache with a second segment, for items that were hit."""
    popular = rng.choice(_POPULAR_ITEMS, _REQUESTS, p=_POPULARITY / _POPULARITY.sum())
    scanned = _POPULAR_ITEMS + np.arange(_REQUESTS)
    requests = np.where(rng.random(_REQUESTS) < _SCAN_SHARE, scanned, popular).tolist()

    on_trial = OrderedDict[int, int]()  # Both hold the sizes of their items, oldest first.
    protected = OrderedDict[int, int]()
    used_bytes = 0
    counts: dict[int, int] = {}
    hits = 0
    for time, item in enumerate(requests):
        if time % params["reset_counts_every"] == 0:
            counts.clear()
        counts[item] = counts.get(item, 0) + 1
        size = _ITEM_SIZES[item]
        if item in protected:
            hits += 1
            protected.move_to_end(item)
        elif item in on_trial:
            hits += 1
            if counts[item] >= params["promote_at"]:
                protected[item] = on_trial.pop(item)
        elif counts[item] >= params["admit_at"] and size <= params["largest_item"]:
            on_trial[item] = size
            used_bytes += size
        if len(protected) > params["protected_items"]:
            demoted, its_size = protected.popitem(last=False)
            on_trial[demoted] = its_size
        while used_bytes > _CACHE_BYTES:
            used_bytes -= (on_trial or protected).popitem(last=False)[1]
    return hits / _REQUESTS


_CACHE_KNOBS = {
    "admit_at": KnobSpec(NumericKnob(1, 5, step=1), default=1),
    "promote_at": KnobSpec(NumericKnob(1, 8, step=1), default=6),
    "protected_items": KnobSpec(NumericKnob(0, 40, step=1), default=0),
    "largest_item": KnobSpec(NumericKnob(1, 60, step=1), default=60),
    "reset_counts_every": KnobSpec(NumericKnob(5, 1000, step=1, log=True), default=50),
}

# The annealer

_CITIES = 14
_MOVES = 150
_CITY_PLACES = np.random.default_rng(0).random((_CITIES, 2))
_ROADS = cdist(_CITY_PLACES, _CITY_PLACES).tolist()


def _annealer(params: Params, rng: Generator) -> float:
    """Shorten a random round trip by simulated annealing, and return minus its length."""
    progress = np.linspace(0, 1, _MOVES) ** params["cooling_shape"]
    first = params["first_temperature"]
    temperatures = first * (params["last_temperature"] / first) ** progress
    tolerances = temperatures * rng.exponential(size=_MOVES)  # This is Metropolis's rule.
    starts = rng.integers(_CITIES, size=_MOVES)
    if params["sweep"]:
        starts = np.arange(_MOVES) % _CITIES
    spans = rng.integers(1, params["longest_span"] + 1, _MOVES)

    tour = rng.permutation(_CITIES).tolist()
    length = shortest = _tour_length(tour)
    for start, span, tolerance in zip(starts.tolist(), spans.tolist(), tolerances, strict=True):
        moved = tour[start:] + tour[:start]
        if params["move"] == "swap":
            moved[0], moved[span] = moved[span], moved[0]
        elif params["move"] == "insert":
            moved.insert(span, moved.pop(0))
        else:
            moved[: span + 1] = moved[span::-1]
        new_length = _tour_length(moved)
        if new_length < length + tolerance:
            tour = moved
            length = new_length
            shortest = min(shortest, length)
    return -(shortest if params["keep_best"] else length)


def _tour_length(tour: list[int]) -> float:
    return float(sum([_ROADS[tour[i - 1]][tour[i]] for i in range(_CITIES)]))


_ANNEALER_KNOBS = {
    "move": KnobSpec(CategoricalKnob(("swap", "insert", "reverse")), default="swap"),
    "first_temperature": KnobSpec(NumericKnob(1e-3, 10, log=True), default=1.0),
    "last_temperature": KnobSpec(NumericKnob(1e-4, 1, log=True), default=0.03),
    "cooling_shape": KnobSpec(NumericKnob(0.2, 5, log=True), default=1.0),
    "longest_span": KnobSpec(NumericKnob(1, _CITIES - 1, step=1), default=3),
    "sweep": KnobSpec(SWITCH, default=False),
    "keep_best": KnobSpec(SWITCH, default=False),
}

# The solver

_GRID_POINTS = 24
_SOLVER_STEPS = 12
_DIVERGED = 1e3  # The residual at which it gives up, over the first one


def _solver(params: Params, rng: Generator) -> float:
    """Return the digits gained on a heat equation by Jacobi steps with weights and momentum."""
    residual = rng.normal(size=_GRID_POINTS)
    first_norm = np.linalg.norm(residual)
    coupling = rng.uniform(0.46, 0.5)
    change = np.zeros(_GRID_POINTS)
    for weight in row_of_values(params, "weight", _SOLVER_STEPS):
        correction = np.convolve(residual, [-coupling, 1, -coupling], mode="same")
        change = params["momentum"] * change - weight * correction
        residual = residual + change
    share_left = float(np.linalg.norm(residual) / first_norm)
    return -math.log10(min(share_left, _DIVERGED))


_SOLVER_KNOBS = {
    "momentum": KnobSpec(NumericKnob(0, 0.95), default=0.0),
    **row_of_knobs("weight", NumericKnob(0.1, 10, log=True), default=0.67, count=_SOLVER_STEPS),
}

SYSTEMS = {
    "compressor": SystemSpec(_compressor, _COMPRESSOR_KNOBS),
    "cache": SystemSpec(_cache, _CACHE_KNOBS),
    "annealer": SystemSpec(_annealer, _ANNEALER_KNOBS),
    "solver": SystemSpec(_solver, _SOLVER_KNOBS),
}
