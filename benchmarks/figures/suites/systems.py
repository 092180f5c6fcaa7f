"""Small real systems to tune. Rewards are shares of the attainable gain: the default has a mean
of 0, and the best setting known a mean of 1. CMA-ES found that one on noise-free means.

The inventory, the classifier and the ranker had no part in the design of the search.
"""

import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from hdbandit_gym.support.arrays import Floats
from knobs import Choice, Number
from objectives import Objective, Params, data

Rng = np.random.Generator
TRIALS_FOR_A_MEAN = 400


def compressor(at: Params, rng: Rng) -> float:
    """zlib on 40 rows of a table. Bytes cost, and so do its memory and its effort."""
    table = (data("breast_cancer")[0] * 100).astype(">u4")[rng.integers(520) :][:40]
    table = table.T if at["by_column"] else table
    words = np.frombuffer(table.tobytes(), np.uint8).reshape(-1, 4)
    raw = (words.T if at["shuffle_bytes"] else words).ravel()
    raw = np.diff(raw, prepend=np.uint8(0)) if at["delta"] else raw
    packer = zlib.compressobj(at["level"], wbits=at["window"], memLevel=at["memory"],
                              strategy=at["strategy"])  # fmt: skip
    size = sum(
        len(
            packer.compress(raw[start : start + at["block"]].tobytes()) + packer.flush(zlib.Z_BLOCK)
        )
        for start in range(0, len(raw), at["block"])
    )
    return float(-size - 8 * at["level"] - (2 ** at["window"] + 128 * 2 ** at["memory"]) / 512)


def pid(at: Params, rng: Rng) -> float:
    """Three lags with dead time, under random loads. Too much gain makes a loop unstable."""
    cost = 0.0
    for loop, (lag, dead_time) in enumerate([(10, 2), (25, 6), (5, 4)]):
        p, i, d = (at[f"{term}{loop}"] for term in "pid")
        pole = np.exp(-1 / lag)
        plant = np.append(np.zeros(dead_time + 1), (1 - pole) * rng.uniform(0.8, 1.2))
        closed = np.convolve(plant, [p + i + d, -p - 2 * d, d])
        closed[:3] += [1, -1 - pole, pole]
        load = np.repeat(rng.normal(size=8), 40) + rng.normal(0, 0.3, 320)
        cost += min(np.abs(lfilter(np.convolve(plant, [1, -1]), closed, load)).mean(), 2)
    return -cost


def game(at: Params, rng: Rng) -> float:
    """The share of 20 games of Pig won against a player who holds at 20."""
    rolls, wins = iter(rng.integers(1, 7, 6_000).tolist()), 0
    for first in range(20):
        scores, player = [0, 0], first % 2
        while max(scores) < 100:
            ours, theirs = scores
            hold = at["hold"] + at["behind"] * max(theirs - ours, 0) + at["late"] * ours / 100
            hold += at["ahead"] * max(ours - theirs, 0) + 100 * (theirs >= at["all_in"])
            hold += 100 * (ours >= at["finish"])
            goal, turn = min(20 if player else max(hold, 1), 100 - scores[player]), 0
            while turn < goal and (roll := next(rolls)) > 1:
                turn += roll
            scores[player] += turn if turn >= goal else 0
            player = 1 - player
        wins += scores[0] >= 100
    return wins / 20


def inventory(at: Params, rng: Rng) -> float:
    """Twelve products, reordered up to a level when they run low. They share a truck."""
    low, extra = (np.array([at[f"{name}{i}"] for i in range(12)]) for name in ("low", "extra"))
    stock, ordered, cost = np.full(12, 20.0), np.zeros(12), 0.0
    for demand in rng.poisson(np.geomspace(1, 12, 12), (30, 12)):
        left = stock - demand
        stock = np.maximum(left, 0) + ordered
        ordered = (stock <= low) * (low + extra - stock)
        cost += (0.2 * stock + 3 * np.maximum(-left, 0) + 6 * (ordered > 0)).sum()
        cost += 0.3 * max(ordered.sum() - 90, 0)
    return -cost / 30


def classifier(at: Params, rng: Rng) -> float:
    """The accuracy of nearest neighbors on 78 wines, given the other 100."""
    x, y = (each[order] for order in [rng.permutation(178)] for each in data("wine"))
    x = np.log(x) if at["logarithm"] else x
    x = x / x[:100].std(axis=0) ** at["scaling"] * [at[f"weight{i}"] for i in range(13)]
    distances = cdist(x[100:], x[:100], at["metric"])
    nearest = distances.argsort(axis=1)[:, : at["neighbors"]]
    votes = (np.take_along_axis(distances, nearest, 1) + 1e-9) ** -at["closeness"]
    tally = (votes[..., None] * np.eye(3)[y[nearest]]).sum(axis=1)
    return float(np.mean(tally.argmax(axis=1) == y[100:]))


def ranker(at: Params, rng: Rng) -> float:
    """Clicks in 30 searches for similar digits, of which few end in one. Each has 20 hits."""
    pixels, digits = data("digits")
    query, hits = rng.integers(len(digits), size=(30, 1)), rng.integers(len(digits), size=(30, 20))
    rows = np.abs(pixels[hits] - pixels[query]).reshape(30, 20, 8, 8).mean(axis=3)
    scores = -rows @ [at[f"row{i}"] for i in range(8)] + at["fresh"] * hits / 100
    scores += at["ink"] * pixels[hits].mean(axis=2)
    shown = np.take_along_axis(hits, np.argsort(-scores, axis=1)[:, :3], 1)
    chances = (0.02 + 0.4 * (digits[shown] == digits[query])) / [1, 2, 3]
    return float((rng.random((30, 3)) < chances).sum())


class Task(NamedTuple):
    trial: Callable[[Params, Rng], float]
    knobs: dict[str, tuple[Number | Choice, Any]]
    """Each with its default."""
    best: list[Any]


SWITCH = Choice((False, True))
TASKS = {
    "compressor": Task(compressor, {
        "level": (Number(1, 9, 1), 6), "window": (Number(9, 15, 1), 15),
        "memory": (Number(1, 9, 1), 8), "strategy": (Choice((0, 1, 2, 3, 4)), 0),
        "block": (Number(64, 8192, 1, log=True), 4096), "by_column": (SWITCH, False),
        "shuffle_bytes": (SWITCH, False), "delta": (SWITCH, False),
    }, [1, 9, 5, 3, 7175, True, True, True]),
    "pid": Task(pid, {
        f"{term}{loop}": (Number(usual / 30, usual * 30, log=True), usual)
        for loop in range(3) for term, usual in zip("pid", (0.6, 0.06, 0.3), strict=True)
    }, [3.3, 0.82, 3.9, 4.3, 0.33, 9.0, 1.1, 0.25, 2.3]),
    "game": Task(game, {
        "hold": (Number(2, 50, 1), 12), "behind": (Number(-0.5, 0.5), 0.0),
        "ahead": (Number(-0.5, 0.5), 0.0), "late": (Number(-20, 20), 0.0),
        "all_in": (Number(40, 100, 1), 100), "finish": (Number(40, 100, 1), 100),
    }, [19, 0.3, 0.069, 1.3, 72, 100]),
    "inventory": Task(inventory, {
        f"{name}{i}": (Number(low, 60, 1), usual)
        for name, low, usual in [("low", 0, 15), ("extra", 1, 20)] for i in range(12)
    }, [1, 0, 2, 3, 4, 5, 7, 9, 11, 15, 18, 24, 7, 9, 9, 10, 12, 13, 15, 16, 18, 19, 21, 18]),
    "classifier": Task(classifier, {
        "neighbors": (Number(1, 50, 1, log=True), 5), "closeness": (Number(0, 4), 0.0),
        "metric": (Choice(("euclidean", "cityblock", "chebyshev", "cosine")), "euclidean"),
        "scaling": (Number(0, 1.5), 0.0), "logarithm": (SWITCH, False),
        **{f"weight{i}": (Number(0.1, 10, log=True), 1.0) for i in range(13)},
    }, [1, 0.89, "cityblock", 0.36, True,
        9.9, 0.84, 3.1, 0.41, 1.1, 0.11, 2.2, 0.22, 0.29, 1.9, 5.9, 2.4, 6.3]),
    "ranker": Task(ranker, {
        "fresh": (Number(-2, 2), 1.0), "ink": (Number(-10, 10), 0.0),
        **{f"row{i}": (Number(-1, 3), 0.5) for i in range(8)},
    }, [-0.015, 0.56, 1.5, 0.72, 2.9, 2.6, 2.2, 2.3, 1.7, 1.6]),
}  # fmt: skip


@cache
def mean(task: str, values: tuple[Any, ...]) -> float:
    trial, knobs, _ = TASKS[task]
    at, rng = dict(zip(knobs, values, strict=True)), np.random.default_rng(2**40)
    return float(np.mean([trial(at, each) for each in rng.spawn(TRIALS_FOR_A_MEAN)]))


class System(Objective):
    regret_against = "nothing"

    def __init__(self, task: str, instance_seed: int = 0) -> None:
        super().__init__(instance_seed, idle=False)
        self._task, (self._trial, knobs, best) = task, TASKS[task]
        defaults = {name: usual for name, (_, usual) in knobs.items()}
        self.knobs |= {name: knob for name, (knob, _) in knobs.items()}
        self.finish(**defaults)
        self._zero = mean(task, tuple(defaults.values()))
        self._attainable = mean(task, tuple(best)) - self._zero

    def mean_reward(self, x: Floats) -> float:
        values = tuple(self.cube.params(x).values())
        return (mean(self._task, values) - self._zero) / self._attainable

    def step(self, action: Floats) -> tuple[int, float, bool, bool, Params]:
        reward = self._trial(self.cube.params(action), self.np_random)
        return 0, (reward - self._zero) / self._attainable, False, False, {}
