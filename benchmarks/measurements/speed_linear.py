"""The linear agents, and memory."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import textbook
from hdbandit_agents import (
    OFUL,
    ClusterWithoutExplore,
    LinTS,
)
from measurements.timing import peak_megabytes, playing, ratio, seconds
from targets import Figure


def memory() -> Iterator[Figure]:
    for env_id in ("FewVars", "FewVarsSwitching"):
        peak_megabytes(env_id, "CAB")  # Compiling takes memory too, so do it first.
        short, long = (peak_megabytes(env_id, "CAB", horizon=n) for n in (10**4, 10**7))
        yield Figure(f"Memory of CAB on {env_id}, 10⁷ rounds over 10⁴", long / short, at_most=1.05)
    yield Figure(
        "MB for CAB at d = 100,000", peak_megabytes("FewVars", "CAB", d=100_000), at_most=1000
    )
    crowd = {"n_users": 5_000, "n_clusters": 50, "d": 10, "horizon": 2_000}
    yield Figure(
        "MB for 5,000 users",
        peak_megabytes("Clustered", "ClusterWithoutExplore", **crowd),
        at_most=2000,
    )

    planning = []

    class Timed(ClusterWithoutExplore):
        def next_phase(self) -> Any:
            planning.append(-time.perf_counter())
            phase = super().next_phase()
            planning.append(time.perf_counter())
            return phase

    total = playing("Clustered", Timed, **crowd)() * crowd["horizon"]
    yield Figure(
        "Their time clustering over playing", sum(planning) / (total - sum(planning)), at_most=1
    )


def linear() -> Iterator[Figure]:
    for agent, reference, target in (
        (LinTS, textbook.thompson_sampling, 25),
        (OFUL, textbook.oful, 12),
    ):
        for d, rounds in ((5, 10_000), (20, 5_000), (100, 1_500)):
            slow = partial(seconds, partial(reference, np.ones(d) / np.sqrt(d), rounds), rounds)
            fast = playing("LinearSphere", agent, 10 * rounds, d=d)
            yield Figure(
                f"{agent.__name__} rounds in a textbook round, d = {d}",
                ratio(slow, fast, 3),
                at_least=target,
            )


SPEED = memory, linear
