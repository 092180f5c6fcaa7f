"""Draw many adversaries at once, and find the best fixed action against each."""

from typing import Any

import numpy as np

from hdbandit_gym.kernels import long_kernel, put, row
from hdbandit_gym.kernels.generators import Generators
from hdbandit_gym.rewards.adversarial import Adversary, Schedule
from hdbandit_gym.support.arrays import Floats, Ints

# A peak travels from one of these ranges to the other. They are ½ apart, which is a tent's
# half-width, so that the peak's start is worth nothing once it has arrived.
_LEFT_RANGE = (0.05, 0.25)
_RIGHT_RANGE = (0.75, 0.95)


def draw_adversaries(
    rngs: Generators,
    *,
    schedule: Schedule,
    d: int,
    k: int,
    alpha: float,
    hardness: int,
    horizon: int,
) -> tuple[Adversary, Floats]:
    """Draw an adversary from each generator.

    Parameters
    ----------
    rngs : Generators
        The sources of the tuples and of the peaks' positions.
    schedule : Schedule
        How the peaks move.
    d : int
        The number of coordinates.
    k : int
        The number of coordinates that are active in a round.
    alpha : float
        The Hölder exponent of the tents.
    hardness : int
        The number of stretches.
    horizon : int
        The number of rounds.

    Returns
    -------
    adversaries : Adversary
        A `stack` of them.
    optimal_values : ndarray of shape (generators,)
        The mean reward per round of the best fixed action against each.
    """
    tuples = _draw_tuples(rngs, d, k, hardness)
    start, end = _draw_ends(rngs, d)
    count = len(tuples)

    def for_each(value: Any) -> Any:
        return np.repeat([value], count, axis=0)

    adversaries = Adversary(
        schedule=Schedule(*map(for_each, schedule)),
        alpha=for_each(alpha),
        horizon=for_each(horizon),
        tuples=tuples,
        start=start,
        end=end,
        optimal_action=np.full((count, d), 0.5),  # Only active coordinates get another value.
    )
    n_stages = len(schedule.path)
    stretches = boundaries(hardness, horizon)
    stages = boundaries(n_stages, horizon)
    shared_rounds: Any = np.diff(np.clip(stages, stretches[:-1, None], stretches[1:, None]))
    by_coordinate = np.argsort(tuples.reshape(count, -1), axis=1)
    totals = np.zeros(count)
    _find_optima(adversaries, by_coordinate, shared_rounds, np.zeros((3, n_stages)), totals)
    return adversaries, totals / (k * horizon)


def boundaries(parts: int, horizon: int) -> Ints:
    """Return the rounds at which ⌊t · parts / horizon⌋ steps up, from 0 to the horizon.

    Parameters
    ----------
    parts : int
        The number of stages, or of stretches.
    horizon : int
        The number of rounds.
    """
    multiples = np.arange(parts + 1) * horizon
    return -(-multiples // parts)  # a division that rounds up


@long_kernel
def _find_optima(
    adversaries: Adversary, by_coordinate: Ints, shared_rounds: Ints, room: Floats, totals: Floats
) -> None:
    """Write each adversary's `optimal_action`, and add what its coordinates earn to `totals`.

    A row of `by_coordinate` lists the entries of an adversary's tuples, sorted by their values.
    `shared_rounds` has the rounds that each stretch shares with each stage.
    """
    k = adversaries.tuples.shape[2]
    rounds_by_stage = room[0]
    for n in range(len(totals)):
        adversary = row(adversaries, n)
        entries = by_coordinate[n]
        for place, entry in enumerate(entries):
            for stage in range(len(rounds_by_stage)):
                rounds_by_stage[stage] += shared_rounds[entry // k, stage]
            i = adversary.tuples[entry // k, entry % k]
            if place + 1 < len(entries):
                following = entries[place + 1]
                if adversary.tuples[following // k, following % k] == i:
                    continue  # The coordinate is active in a further stretch.
            totals[n] += adversary.write_best_value(i, rounds_by_stage, room[1:])
            for stage in range(len(rounds_by_stage)):
                rounds_by_stage[stage] = 0.0


def _draw_ends(rngs: Generators, d: int) -> tuple[Floats, Floats]:
    """Draw each peak's start and end: one on the left and one on the right, in random order."""
    lows, highs = np.transpose([_LEFT_RANGE, _RIGHT_RANGE])
    shares = rngs.random(2 * d).reshape(-1, d, 2)
    left, right = np.moveaxis(lows + (highs - lows) * shares, -1, 0)
    starts_left = rngs.low_bits(d) == 1
    return np.where(starts_left, left, right), np.where(starts_left, right, left)


def _draw_tuples(rngs: Generators, d: int, k: int, hardness: int) -> Ints:
    """Draw the active coordinates of each stretch, so that each tuple is unlike the one before.

    The second half returns to coordinates of the first, which by then have other peaks: what a
    learner has found out turns against it.
    """
    count = len(rngs.spares)
    tuples = np.empty((count, hardness, k), np.int64)
    tuples[:, 0] = rngs.choice(d, k, replace=False)
    pools = np.tile(np.arange(d), (count, 1))  # A row begins with the coordinates to choose from,
    sizes = np.full(count, d)  # which are so many.
    first_half = (hardness + 1) // 2
    for stretch in range(1, hardness):
        rows = np.arange(count)  # those that still need this stretch's tuple
        while len(rows):
            if stretch == first_half:
                pools[rows], sizes[rows] = _used_pools(rngs, rows, tuples[rows, :stretch], d)
            drawn = pools[rows[:, None], _choice(rngs, rows, sizes[rows], k)]
            tuples[rows, stretch] = drawn
            rows = rows[_are_alike(drawn, tuples[rows, stretch - 1], d)]
    return tuples


def _used_pools(rngs: Generators, rows: Ints, earlier: Ints, d: int) -> tuple[Ints, Ints]:
    """Return pools of the coordinates that some rows' earlier tuples have used, and their sizes."""
    k = earlier.shape[-1]
    is_unused = np.ones((len(rows), d), bool)
    np.put_along_axis(is_unused, earlier.reshape(len(rows), -1), False, axis=1)
    pools = np.argsort(is_unused, axis=1, kind="stable")
    sizes = d - is_unused.sum(axis=1)
    if k < d:  # With only k coordinates, it takes one more to form another tuple.
        short = np.flatnonzero(sizes == k)
        extra = _choice(rngs, rows[short], d - k, size=1)[:, 0]
        pools[short, k] = pools[short, k + extra]
        sizes[short] += 1
    return pools, sizes


def _choice(rngs: Generators, rows: Ints, counts: int | Ints, size: int) -> Ints:
    """Let some of the generators choose distinct integers."""
    chosen = rngs.rows(rows)
    drawn = chosen.choice(counts, size, replace=False)
    put(rngs, rows, chosen)
    return drawn


def _are_alike(first: Ints, second: Ints, d: int) -> Any:
    if first.shape[1] < d:  # With all d coordinates, only the order can change.
        first = np.sort(first)
        second = np.sort(second)
    return (first == second).all(axis=1)
