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
from timings import textbook
from timings.timers import Figure, peak_megabytes, playing, python, ratio, seconds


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
        "Time clustering those users, over that playing",
        sum(planning) / (total - sum(planning)),
        at_most=1,
    )


def _whole_rollout(agent: Any, theta: Any, horizon: int) -> None:
    env = gym.make("HDBandit-LinearSphere-v0", theta=theta, horizon=horizon)
    rollout(env, agent(env.get_wrapper_attr("problem"), seed=0))


def linear() -> Iterator[Figure]:
    """Ours is timed whole: with its construction, and the measures at each checkpoint."""
    for agent, reference, targets in (
        (LinTS, textbook.thompson_sampling, (25, 25, 20)),
        (OFUL, textbook.oful, (50, 35, 25)),
    ):
        for (d, horizon), target in zip(
            ((5, 100_000), (20, 50_000), (100, 10_000)), targets, strict=True
        ):
            theta = np.ones(d) / np.sqrt(d)
            _whole_rollout(agent, theta, 10)  # to compile
            slow = partial(seconds, partial(reference, theta, horizon // 5), horizon // 5)
            fast = partial(seconds, partial(_whole_rollout, agent, theta, horizon), horizon)
            what = f"{agent.__name__} rounds in a textbook round, d = {d}, {horizon:,} rounds"
            yield Figure(what, ratio(slow, fast, 5), at_least=target)


def _first_rollout(env_id: str, agent: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return python(
            "import time, gymnasium as gym, hdbandit_agents as agents, hdbandit_bench as bench\n"
            "began = time.perf_counter()\n"
            f"env = gym.make('HDBandit-{env_id}-v0', horizon=100)\n"
            f"bench.rollout(env, agents.{agent}(env.unwrapped.problem, seed=0))\n"
            "print(time.perf_counter() - began)",
            NUMBA_CACHE_DIR=cache,
        )


def compilation() -> Iterator[Figure]:
    oful, cab = _first_rollout("LinearSphere", "OFUL"), _first_rollout("FewVars", "CAB")
    yield Figure("Seconds for OFUL's first rollout, compilation included", oful)
    yield Figure("OFUL's first rollout over CAB's", oful / cab, at_most=2)


def dither() -> Iterator[Figure]:
    sparse = partial(playing, "LinearSphere", k=5, noise_std=0.1)
    ours = sparse(Dither, 10_000, d=1000)
    thompson, wide = sparse(LinTS, 2_000, d=1000), sparse(Dither, 10_000, d=10_000)
    yield Figure("Dither rounds in a LinTS round, d = 1,000", ratio(thompson, ours, 3), at_least=20)
    yield Figure("A Dither round at d = 10,000 over 1,000", ratio(wide, ours, 3), at_most=12)


SPEED = memory, linear, compilation, dither
