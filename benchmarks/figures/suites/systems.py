"""Small real systems to tune, as the environment of `systems.toml`.

Rewards are shares of the attainable gain: the default has a mean of 0, and the best setting known a
mean of 1. CMA-ES found that one on noise-free means.

Each system has a function that runs one noisy trial, and a table of its knobs. The inventory, the
classifier and the ranker had no part in the design of the search.
"""

import zlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from hdbandit_gym.support.arrays import Floats
from knobs import AnyKnob, CategoricalKnob, NumericKnob
from objectives import HELD_OUT_SEED, Objective, Params, load_dataset

TRIALS_FOR_A_MEAN = 400

_SWITCH = CategoricalKnob((False, True))


class _KnobSpec(NamedTuple):
    """A knob, with its value in the default setting and in the best one known."""

    knob: AnyKnob
    default: Any
    best: Any


class _SystemSpec(NamedTuple):
    """A function that runs one trial and returns its raw reward, and the knobs that it reads."""

    run_trial: Callable[[Params, Generator], float]
    knobs: dict[str, _KnobSpec]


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
    "level": _KnobSpec(NumericKnob(1, 9, step=1), default=6, best=1),
    "window": _KnobSpec(NumericKnob(9, 15, step=1), default=15, best=9),
    "memory": _KnobSpec(NumericKnob(1, 9, step=1), default=8, best=5),
    "strategy": _KnobSpec(CategoricalKnob((0, 1, 2, 3, 4)), default=0, best=3),
    "block": _KnobSpec(NumericKnob(64, 8192, step=1, log=True), default=4096, best=7175),
    "by_column": _KnobSpec(_SWITCH, default=False, best=True),
    "shuffle_bytes": _KnobSpec(_SWITCH, default=False, best=True),
    "delta": _KnobSpec(_SWITCH, default=False, best=True),
}

# The PID controllers

_LAGS_AND_DEAD_TIMES = [(10, 2), (25, 6), (5, 4)]  # of each loop, in time steps
_LOAD_LEVELS = 8
_STEPS_AT_A_LEVEL = 40
_COST_OF_INSTABILITY = 2


def _pid(params: Params, rng: Generator) -> float:
    """Control three lags with dead time, under random loads. Too much gain makes one unstable."""
    cost = 0.0
    for loop, (lag, dead_time) in enumerate(_LAGS_AND_DEAD_TIMES):
        p = params[f"p{loop}"]
        i = params[f"i{loop}"]
        d = params[f"d{loop}"]
        # These are polynomials in the delay z⁻¹. The plant is `plant` / (1 − pole · z⁻¹), and the
        # controller is `controller` / (1 − z⁻¹).
        pole = np.exp(-1 / lag)
        plant_gain = rng.uniform(0.8, 1.2)
        plant = np.append(np.zeros(dead_time + 1), (1 - pole) * plant_gain)
        controller = [p + i + d, -p - 2 * d, d]
        numerator = np.convolve(plant, [1, -1])
        denominator = np.convolve(plant, controller)
        denominator[:3] += [1, -1 - pole, pole]

        levels = np.repeat(rng.normal(size=_LOAD_LEVELS), _STEPS_AT_A_LEVEL)
        load = levels + rng.normal(0, 0.3, len(levels))
        errors = lfilter(numerator, denominator, load)
        cost += min(np.abs(errors).mean(), _COST_OF_INSTABILITY)
    return -cost


def _pid_gain(default: float, best: float) -> _KnobSpec:
    return _KnobSpec(NumericKnob(default / 30, default * 30, log=True), default, best)


_PID_KNOBS = {
    "p0": _pid_gain(default=0.6, best=3.3),
    "i0": _pid_gain(default=0.06, best=0.82),
    "d0": _pid_gain(default=0.3, best=3.9),
    "p1": _pid_gain(default=0.6, best=4.3),
    "i1": _pid_gain(default=0.06, best=0.33),
    "d1": _pid_gain(default=0.3, best=9.0),
    "p2": _pid_gain(default=0.6, best=1.1),
    "i2": _pid_gain(default=0.06, best=0.25),
    "d2": _pid_gain(default=0.3, best=2.3),
}

# The game of Pig

_GAMES = 20
_WINNING_SCORE = 100
_OPPONENT_HOLDS_AT = 20
_ROLLS_FOR_ALL_GAMES = 6_000
_US = 0
_OPPONENT = 1


def _game(params: Params, rng: Generator) -> float:
    """Return the share of 20 games of Pig won against a player who holds at 20."""
    rolls = iter(rng.integers(1, 7, _ROLLS_FOR_ALL_GAMES).tolist())
    wins = 0
    for game in range(_GAMES):
        scores = [0, 0]
        player = game % 2
        while max(scores) < _WINNING_SCORE:
            hold_at: float = _OPPONENT_HOLDS_AT
            if player == _US:
                hold_at = _our_hold(params, ours=scores[_US], theirs=scores[_OPPONENT])
            scores[player] += _play_turn(rolls, goal=min(hold_at, _WINNING_SCORE - scores[player]))
            player = 1 - player
        if scores[_US] >= _WINNING_SCORE:
            wins += 1
    return wins / _GAMES


def _our_hold(params: Params, ours: int, theirs: int) -> float:
    """Return the total of a turn at which the tuned player stops rolling."""
    hold: float = params["hold"]
    hold += params["behind"] * max(theirs - ours, 0)
    hold += params["late"] * ours / _WINNING_SCORE
    # From `all_in` or `finish` on, it rolls for the win.
    all_in = _WINNING_SCORE if theirs >= params["all_in"] else 0
    hold += params["ahead"] * max(ours - theirs, 0) + all_in
    if ours >= params["finish"]:
        hold += _WINNING_SCORE
    return max(hold, 1)


def _play_turn(rolls: Iterator[int], goal: float) -> int:
    """Roll until the total reaches the goal, and return it. A roll of 1 loses it all."""
    total = 0
    while total < goal:
        roll = next(rolls)
        if roll == 1:
            return 0
        total += roll
    return total


_GAME_KNOBS = {
    "hold": _KnobSpec(NumericKnob(2, 50, step=1), default=12, best=19),
    "behind": _KnobSpec(NumericKnob(-0.5, 0.5), default=0.0, best=0.3),
    "ahead": _KnobSpec(NumericKnob(-0.5, 0.5), default=0.0, best=0.069),
    "late": _KnobSpec(NumericKnob(-20, 20), default=0.0, best=1.3),
    "all_in": _KnobSpec(NumericKnob(40, 100, step=1), default=100, best=72),
    "finish": _KnobSpec(NumericKnob(40, 100, step=1), default=100, best=100),
}

# The inventory

_PRODUCTS = 12
_DAYS = 30
_FIRST_STOCK = 20.0
_HOLDING_COST = 0.2  # for each item and day
_LOST_SALE_COST = 3
_ORDER_COST = 6
_TRUCK_CAPACITY = 90
_OVERLOAD_COST = 0.3  # for each item beyond that capacity


def _inventory(params: Params, rng: Generator) -> float:
    """Reorder twelve products up to a level when they run low. They share a truck."""
    reorder_points = np.array([params[f"low{i}"] for i in range(_PRODUCTS)])
    extras = np.array([params[f"extra{i}"] for i in range(_PRODUCTS)])
    mean_demands = np.geomspace(1, 12, _PRODUCTS)
    stock = np.full(_PRODUCTS, _FIRST_STOCK)
    ordered = np.zeros(_PRODUCTS)
    cost = 0.0
    for demand in rng.poisson(mean_demands, (_DAYS, _PRODUCTS)):
        lost_sales = np.maximum(demand - stock, 0)
        stock = np.maximum(stock - demand, 0) + ordered  # Yesterday's order arrives.
        ordered = np.where(stock <= reorder_points, reorder_points + extras - stock, 0)
        order_costs = np.where(ordered > 0, _ORDER_COST, 0)
        cost += (_HOLDING_COST * stock + _LOST_SALE_COST * lost_sales + order_costs).sum()
        cost += _OVERLOAD_COST * max(ordered.sum() - _TRUCK_CAPACITY, 0)
    return -cost / _DAYS


def _row_of_knobs(
    prefix: str, knob: AnyKnob, default: Any, best: list[Any]
) -> dict[str, _KnobSpec]:
    """Return numbered knobs that differ only in their best values."""
    return {f"{prefix}{i}": _KnobSpec(knob, default, value) for i, value in enumerate(best)}


_BEST_REORDER_POINTS = [1, 0, 2, 3, 4, 5, 7, 9, 11, 15, 18, 24]
_BEST_EXTRAS = [7, 9, 9, 10, 12, 13, 15, 16, 18, 19, 21, 18]
_INVENTORY_KNOBS = {
    **_row_of_knobs("low", NumericKnob(0, 60, step=1), default=15, best=_BEST_REORDER_POINTS),
    **_row_of_knobs("extra", NumericKnob(1, 60, step=1), default=20, best=_BEST_EXTRAS),
}

# The classifier

_KNOWN_WINES = 100
_CULTIVARS = 3
_LEAST_DISTANCE = 1e-9  # A neighbor at no distance would get an infinite vote.


def _classifier(params: Params, rng: Generator) -> float:
    """Return the accuracy of nearest neighbors on 78 wines, given the other 100."""
    features, labels = load_dataset("wine")
    order = rng.permutation(len(labels))
    x = features[order]
    y = labels[order]
    if params["logarithm"]:
        x = np.log(x)
    weights = [params[f"weight{i}"] for i in range(x.shape[1])]
    x = x / x[:_KNOWN_WINES].std(axis=0) ** params["scaling"] * weights

    distances = cdist(x[_KNOWN_WINES:], x[:_KNOWN_WINES], params["metric"])
    nearest = distances.argsort(axis=1)[:, : params["neighbors"]]
    nearest_distances = np.take_along_axis(distances, nearest, axis=1)
    votes = (nearest_distances + _LEAST_DISTANCE) ** -params["closeness"]
    one_hot_labels = np.eye(_CULTIVARS)[y[nearest]]
    tally = (votes[..., None] * one_hot_labels).sum(axis=1)
    return float(np.mean(tally.argmax(axis=1) == y[_KNOWN_WINES:]))


_METRIC = CategoricalKnob(("euclidean", "cityblock", "chebyshev", "cosine"))
_BEST_WEIGHTS = [9.9, 0.84, 3.1, 0.41, 1.1, 0.11, 2.2, 0.22, 0.29, 1.9, 5.9, 2.4, 6.3]
_CLASSIFIER_KNOBS = {
    "neighbors": _KnobSpec(NumericKnob(1, 50, step=1, log=True), default=5, best=1),
    "closeness": _KnobSpec(NumericKnob(0, 4), default=0.0, best=0.89),
    "metric": _KnobSpec(_METRIC, default="euclidean", best="cityblock"),
    "scaling": _KnobSpec(NumericKnob(0, 1.5), default=0.0, best=0.36),
    "logarithm": _KnobSpec(_SWITCH, default=False, best=True),
    **_row_of_knobs("weight", NumericKnob(0.1, 10, log=True), default=1.0, best=_BEST_WEIGHTS),
}

# The ranker

_SEARCHES = 30
_HITS = 20
_SHOWN_HITS = 3
_IMAGE_SIDE = 8
_CHANCE_OF_ANY_CLICK = 0.02
_CHANCE_ADDED_BY_A_MATCH = 0.4


def _ranker(params: Params, rng: Generator) -> float:
    """Count the clicks in 30 searches for similar digits. Each shows the best 3 of its 20 hits."""
    pixels, digits = load_dataset("digits")
    queries = rng.integers(len(digits), size=(_SEARCHES, 1))
    hits = rng.integers(len(digits), size=(_SEARCHES, _HITS))
    differences = np.abs(pixels[hits] - pixels[queries])
    row_differences = differences.reshape(_SEARCHES, _HITS, _IMAGE_SIDE, _IMAGE_SIDE).mean(axis=3)
    row_weights = [params[f"row{i}"] for i in range(_IMAGE_SIDE)]
    scores = -row_differences @ row_weights
    scores += params["fresh"] * hits / 100  # An image's index stands for its date.
    scores += params["ink"] * pixels[hits].mean(axis=2)

    best_first = np.argsort(-scores, axis=1)
    shown = np.take_along_axis(hits, best_first[:, :_SHOWN_HITS], axis=1)
    bonus = np.where(digits[shown] == digits[queries], _CHANCE_ADDED_BY_A_MATCH, 0)
    positions = np.arange(1, _SHOWN_HITS + 1)
    chances = (_CHANCE_OF_ANY_CLICK + bonus) / positions
    clicks = rng.random(chances.shape) < chances
    return float(clicks.sum())


_BEST_ROW_WEIGHTS = [1.5, 0.72, 2.9, 2.6, 2.2, 2.3, 1.7, 1.6]
_RANKER_KNOBS = {
    "fresh": _KnobSpec(NumericKnob(-2, 2), default=1.0, best=-0.015),
    "ink": _KnobSpec(NumericKnob(-10, 10), default=0.0, best=0.56),
    **_row_of_knobs("row", NumericKnob(-1, 3), default=0.5, best=_BEST_ROW_WEIGHTS),
}

# The environment

_SYSTEMS = {
    "compressor": _SystemSpec(_compressor, _COMPRESSOR_KNOBS),
    "pid": _SystemSpec(_pid, _PID_KNOBS),
    "game": _SystemSpec(_game, _GAME_KNOBS),
    "inventory": _SystemSpec(_inventory, _INVENTORY_KNOBS),
    "classifier": _SystemSpec(_classifier, _CLASSIFIER_KNOBS),
    "ranker": _SystemSpec(_ranker, _RANKER_KNOBS),
}


@cache
def _raw_mean(task: str, values: tuple[Any, ...]) -> float:
    """Return a setting's mean raw reward, over trials that are the same for every setting."""
    system = _SYSTEMS[task]
    params = dict(zip(system.knobs, values, strict=True))
    generators = np.random.default_rng(HELD_OUT_SEED).spawn(TRIALS_FOR_A_MEAN)
    return float(np.mean([system.run_trial(params, rng) for rng in generators]))


class System(Objective):
    """One of the six systems. A round is one trial, and pays its share of the attainable gain.

    Parameters
    ----------
    task : {"compressor", "pid", "game", "inventory", "classifier", "ranker"}
        Which system to tune.
    instance_seed : int, default 0
        It changes nothing, since every knob has its usual default.
    """

    regret_against = "nothing"

    def __init__(self, task: str, instance_seed: int = 0) -> None:
        super().__init__(instance_seed, idle=False)
        self._task = task
        specs = _SYSTEMS[task].knobs
        self.knobs |= {name: spec.knob for name, spec in specs.items()}
        self.build_problem(**{name: spec.default for name, spec in specs.items()})
        self._default_mean = _raw_mean(task, tuple(spec.default for spec in specs.values()))
        best_mean = _raw_mean(task, tuple(spec.best for spec in specs.values()))
        self._attainable = best_mean - self._default_mean

    def mean_reward(self, x: Floats) -> float:
        values = tuple(self.cube.params(x).values())
        return self._share_of_the_gain(_raw_mean(self._task, values))

    def step(self, action: Floats) -> tuple[int, float, bool, bool, Params]:
        raw_reward = _SYSTEMS[self._task].run_trial(self.cube.params(action), self.np_random)
        return 0, self._share_of_the_gain(raw_reward), False, False, {}

    def _share_of_the_gain(self, raw_reward: float) -> float:
        return (raw_reward - self._default_mean) / self._attainable
