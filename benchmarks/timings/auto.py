"""Auto's time and memory, through `act` and `update`."""

import pickle
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from hdbandit_agents import GPUCB, Auto, BAxUS, TuRBO
from hdbandit_bench.peers import CMAES
from timings.figures import Figure, Timer, memory_growth, slowdown, speedup, time_taken
from timings.timers import seconds


def auto() -> Iterator[Figure]:
    """Time Auto against CMA-ES, in long runs, and with many knobs."""
    _play(Auto, 1_000)  # This compiles.
    yield speedup(
        "A round of `Auto`, d = 100",
        _round_of(Auto, 10**4),
        "one of CMA-ES",
        _round_of(CMAES, 10**4),
        at_least=1,
        repeats=3,
    )
    yield slowdown(
        "A round of `Auto` in a run of 10⁵",
        _round_of(Auto, 10**5),
        "in a run of 10⁴",
        _round_of(Auto, 10**4),
        at_most=1.5,
        repeats=1,
    )
    large = _megabytes_after(10**5)
    small = _megabytes_after(10**4)
    yield memory_growth("`Auto`'s state after 10⁵ rounds", large, "after 10⁴", small, at_most=1.5)
    yield time_taken("A round of `Auto`, d = 10,000", _round_of(Auto, 3_000, d=10_000)())


def bayesian() -> Iterator[Figure]:
    """Time Auto against the Bayesian optimizers."""
    ours = _round_of(Auto, 300, d=20)
    ours()
    what = "A round of `Auto` in a run of 300, d = 20"
    for kind in TuRBO, BAxUS, GPUCB:
        theirs = _round_of(kind, 300, d=20)
        yield speedup(what, ours, f"one of `{kind.__name__}`", theirs, at_least=20, repeats=3)


def _play(kind: Any, rounds: int, d: int = 100) -> tuple[float, Any]:
    """Return the seconds a round, the environment's step included, and the agent."""
    env = gym.make("HDBandit-FewVars-v0", d=d, horizon=rounds)
    agent = kind(env.get_wrapper_attr("problem"), seed=0)
    env.reset(seed=0)

    def play() -> None:
        for _ in range(rounds):
            action = agent.act()
            reward = env.step(action)[1]
            agent.update(action, reward)

    return seconds(play, per=rounds), agent


def _round_of(kind: Any, rounds: int, d: int = 100) -> Timer:
    return lambda: _play(kind, rounds, d)[0]


def _megabytes_after(rounds: int) -> float:
    _, agent = _play(Auto, rounds)
    return len(pickle.dumps(agent)) / 1e6


GROUPS = auto, bayesian
