"""The linear agents, and memory."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_agents import OFUL, ClusterWithoutExplore, Dither, LinTS
from hdbandit_bench import rollout
from hdbandit_gym.support.arrays import Floats
from timings import textbook
from timings.figures import Figure, amount, memory_growth, slowdown, speedup
from timings.timers import peak_megabytes, playing, printed_by, timing

_HORIZON_FOR_DIMENSION = {5: 100_000, 20: 50_000, 100: 10_000}
_TEXTBOOK_SHARE = 5  # The textbook plays one round in this many, as its rounds all cost alike.
_CROWD = {"n_users": 5_000, "n_clusters": 50, "d": 10, "horizon": 2_000}
_FIRST_ROLLOUT = """
import time
import gymnasium as gym, hdbandit_agents as agents, hdbandit_bench as bench
began = time.perf_counter()
env = gym.make("HDBandit-{name}-v0", horizon=100)
bench.rollout(env, agents.{agent}(env.unwrapped.problem, seed=0))
print(time.perf_counter() - began)
"""


def memory() -> Iterator[Figure]:
    """Measure the memory of long runs, of many coordinates and of many users."""
    for name in "FewVars", "FewVarsSwitching":
        peak_megabytes(name, "CAB")  # Compiling takes memory too, so do it first.
        large = peak_megabytes(name, "CAB", horizon=10**7)
        small = peak_megabytes(name, "CAB", horizon=10**4)
        what = f"10⁷ rounds of `CAB` on {name}"
        yield memory_growth(what, large, "10⁴ rounds", small, at_most=1.05)
    wide = peak_megabytes("FewVars", "CAB", d=100_000)
    yield amount("`CAB` at d = 100,000", wide, "MB", at_most=1000)
    crowded = peak_megabytes("Clustered", "ClusterWithoutExplore", **_CROWD)
    yield amount("`ClusterWithoutExplore` with 5,000 users", crowded, "MB", at_most=2000)

    planning: list[float] = []

    class Timed(ClusterWithoutExplore):
        def next_phase(self) -> Any:
            began = time.perf_counter()
            phase = super().next_phase()
            planning.append(time.perf_counter() - began)
            return phase

    total = playing("Clustered", Timed, **_CROWD)() * _CROWD["horizon"]
    yield slowdown(
        "Clustering those users",
        lambda: sum(planning),
        "playing their 2,000 rounds",
        lambda: total - sum(planning),
        at_most=1,
    )


def linear() -> Iterator[Figure]:
    """Time whole rollouts, with construction and checkpoints, against textbook NumPy."""
    for agent, reference, targets in (
        (LinTS, textbook.thompson_sampling, {5: 25, 20: 25, 100: 20}),
        (OFUL, textbook.oful, {5: 50, 20: 35, 100: 25}),
    ):
        for d, horizon in _HORIZON_FOR_DIMENSION.items():
            theta = np.ones(d) / np.sqrt(d)
            _whole_rollout(agent, theta, 10)  # This compiles.
            textbook_rounds = horizon // _TEXTBOOK_SHARE
            yield speedup(
                f"A compiled round of `{agent.__name__}`, d = {d}",
                timing(partial(_whole_rollout, agent, theta, horizon), per=horizon),
                "a textbook round",
                timing(partial(reference, theta, textbook_rounds), per=textbook_rounds),
                at_least=targets[d],
                repeats=5,
            )


def compilation() -> Iterator[Figure]:
    """Time a first rollout, which has to compile."""
    yield slowdown(
        "`OFUL`'s first rollout, with compilation",
        partial(_first_rollout, "LinearSphere", "OFUL"),
        "`CAB`'s",
        partial(_first_rollout, "FewVars", "CAB"),
        at_most=2,
        repeats=1,
    )


def dither() -> Iterator[Figure]:
    """Time Dither on sparse problems with many coordinates."""
    sparse = partial(playing, "LinearSphere", k=5, noise_std=0.1)
    ours = sparse(Dither, 10_000, d=1000)
    thompson = sparse(LinTS, 2_000, d=1000)
    wide = sparse(Dither, 10_000, d=10_000)
    what = "A compiled round of `Dither`, d = "
    yield speedup(what + "1,000", ours, "one of `LinTS`", thompson, at_least=20, repeats=3)
    yield slowdown(what + "10,000", wide, "at d = 1,000", ours, at_most=12, repeats=3)


def _whole_rollout(agent: Any, theta: Floats, horizon: int) -> None:
    env = gym.make("HDBandit-LinearSphere-v0", theta=theta, horizon=horizon)
    rollout(env, agent(env.get_wrapper_attr("problem"), seed=0))


def _first_rollout(name: str, agent: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return printed_by(_FIRST_ROLLOUT.format(name=name, agent=agent), NUMBA_CACHE_DIR=cache)


GROUPS = memory, linear, compilation, dither
