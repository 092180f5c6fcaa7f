"""The linear agents, and memory."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_agents import CLUB, OFUL, ClusterWithoutExplore, Dither, LinTS
from hdbandit_bench import rollout
from hdbandit_gym.support.arrays import Floats
from timings import textbook
from timings.figures import Figure, amount, memory_growth, slowdown, speedup
from timings.timers import peak_megabytes, playing, timing

_HORIZON_FOR_DIMENSION = {5: 100_000, 20: 50_000, 100: 10_000}
_TEXTBOOK_SHARE = 5  # The textbook plays one round in this many, as its rounds all cost alike.
_CROWD = {"n_users": 5_000, "n_clusters": 50, "d": 10, "horizon": 2_000}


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
        (LinTS, textbook.thompson_sampling, {5: 25, 20: 25, 100: 30}),
        (OFUL, textbook.oful, {5: 50, 20: 35, 100: 18}),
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


def diagnostics() -> Iterator[Figure]:
    """Time what the default diagnostics add to a rollout."""
    for horizon in 500, 2_000:
        play = partial(_whole_rollout, LinTS, np.ones(300) / np.sqrt(300), horizon)
        play()
        yield slowdown(
            f"A rollout of `LinTS` with the diagnostics, d = 300, {horizon:,} rounds",
            timing(play),
            "without",
            timing(partial(play, diagnostics=[])),
            at_most=1.5,
        )


def clusters() -> Iterator[Figure]:
    """Time the two agents for many users against each other."""
    many_users = partial(playing, "Clustered", horizon=500, n_users=500, d=20)
    club = many_users(CLUB)
    ours = many_users(ClusterWithoutExplore)
    what = "A round of `CLUB`, with 500 users and d = 20"
    yield slowdown(what, club, "one of `ClusterWithoutExplore`", ours, at_most=1.5, repeats=3)


def dither() -> Iterator[Figure]:
    """Time Dither on sparse problems with many coordinates."""
    sparse = partial(playing, "LinearSphere", k=5, noise_std=0.1)
    ours = sparse(Dither, 10_000, d=1000)
    thompson = sparse(LinTS, 2_000, d=1000)
    wide = sparse(Dither, 10_000, d=10_000)
    what = "A compiled round of `Dither`, d = "
    yield speedup(what + "1,000", ours, "one of `LinTS`", thompson, at_least=20, repeats=3)
    yield slowdown(what + "10,000", wide, "at d = 1,000", ours, at_most=12, repeats=3)


def _whole_rollout(agent: Any, theta: Floats, horizon: int, **options: Any) -> None:
    env = gym.make("HDBandit-LinearSphere-v0", theta=theta, horizon=horizon)
    rollout(env, agent(env.get_wrapper_attr("problem"), seed=0), **options)


GROUPS = memory, linear, diagnostics, clusters, dither
