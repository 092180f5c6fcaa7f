"""CAB-LP's solver, the finite-armed routines and the zoom agents."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import gymnasium as gym
import numpy as np

from hdbandit_agents import (
    CAB,
    SparseZoom,
    SubspaceZoom,
    recover_subspace,
)
from hdbandit_agents.continuum import dantzig
from hdbandit_agents.continuum.routines.exp3 import Exp3
from hdbandit_bench.peers import CMAES
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from timings.timers import Figure, Timer, playing, ratio, seconds


def selector() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    instance = gym.make("HDBandit-LowRank-v0", d=50).get_wrapper_attr("instance")
    with patch.object(dantzig, "solve_with_admm", wraps=dantzig.solve_with_admm) as spy:
        recover_subspace(
            lambda x: instance.mean_reward(x) + 0.1 * rng.normal(),
            50,
            2,
            3_610,
            noise_std=0.1,
            seed=0,
        )
    fast, slow = (
        partial(solve, *spy.call_args.args)
        for solve in (dantzig.solve_with_admm, dantzig.solve_with_cvxpy)
    )
    ours, theirs = (np.linalg.norm(solve(), "nuc") for solve in (fast, slow))
    yield Figure(
        "ADMM solves in one by cvxpy with SCS",
        ratio(partial(seconds, slow), partial(seconds, fast), 3),
        at_least=100,
    )
    yield Figure("Their relative difference in objective", abs(ours / theirs - 1), at_most=1e-4)


@kernel
def _spin(routine: Exp3, rounds: int) -> None:
    for _ in range(rounds):
        arm = routine.choose()
        routine.observe(arm, arm % 10 / 10)


def exp3() -> Iterator[Figure]:
    def timer(n_arms: int, share: float) -> Timer:
        routine = Exp3.start(n_arms, 0.1, share, Stream.drawn_from(np.random.default_rng(0)))
        _spin(routine, 1)
        return partial(seconds, partial(_spin, routine, 300_000))

    for name, share in (("Exp3", 0.0), ("Exp3.S", 1e-6)):
        yield Figure(
            f"A round of {name}, 100,000 arms over 100",
            ratio(timer(100_000, share), timer(100, share)),
            at_most=3,
        )


def routines() -> Iterator[Figure]:
    def timer(routine: str, resolution: int) -> Timer:
        # The paper's family has 45 partitions here, and so there are 45 M² arms.
        cab = partial(CAB, preset="paper", routine=routine, resolution=resolution, doubling=False)
        return playing("FewVarsAdversarial" if routine == "inf" else "FewVars", cab, 5_000_000)

    yield Figure(
        "A round of CAB with UCB-1 over one with MOSS, 10,000 arms",
        ratio(timer("ucb1", 15), timer("moss", 15), 3),
        at_most=5,
    )
    for name, routine in (("UCB-1", "ucb1"), ("INF", "inf")):
        yield Figure(
            f"A round of CAB with {name}, 100,000 arms over 1,000",
            ratio(timer(routine, 47), timer(routine, 5), 3),
            at_most=4,
        )


def zoom() -> Iterator[Figure]:
    for env_id, agent, target in (("FewVars", SparseZoom, 30), ("LowRank", SubspaceZoom, 1)):
        theirs, ours = (playing(env_id, each, 100_000, d=100) for each in (CMAES, agent))
        yield Figure(
            f"{agent.__name__} rounds in one of CMA-ES, d = 100",
            theirs() / np.median([ours() for _ in range(3)]),
            at_least=target,
        )


SPEED = selector, exp3, routines, zoom
