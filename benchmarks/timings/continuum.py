"""CAB-LP's solver, the finite-armed routines and the zoom agents."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import gymnasium as gym
import numpy as np

from hdbandit_agents import CAB, SparseZoom, SubspaceZoom, recover_subspace
from hdbandit_agents.continuum import dantzig
from hdbandit_agents.continuum.routines.exp3 import Exp3
from hdbandit_bench.peers import CMAES
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats
from timings.figures import Figure, Timer, amount, slowdown, speedup
from timings.timers import playing, timing

_EXP3_ROUNDS = 300_000
_RESOLUTION_FOR_ARMS = {1_000: 5, 10_000: 15, 100_000: 47}
"""The paper's family has 45 partitions at d = 20, and so a resolution M gives 45 M² arms."""


def selector() -> Iterator[Figure]:
    """Time our solver of the Dantzig selector against cvxpy's, on a real first phase."""
    rng = np.random.default_rng(0)
    instance = gym.make("HDBandit-LowRank-v0", d=50).get_wrapper_attr("instance")

    def noisy_reward(x: Floats) -> float:
        return float(instance.mean_reward(x) + 0.1 * rng.normal())

    with patch.object(dantzig, "solve_with_admm", wraps=dantzig.solve_with_admm) as spy:
        recover_subspace(noisy_reward, d=50, k=2, budget=3_610, noise_std=0.1, seed=0)
    ours = partial(dantzig.solve_with_admm, *spy.call_args.args, **spy.call_args.kwargs)
    theirs = partial(dantzig.solve_with_cvxpy, *spy.call_args.args, **spy.call_args.kwargs)
    gap = abs(np.linalg.norm(ours(), "nuc") / np.linalg.norm(theirs(), "nuc") - 1)
    what = "The Dantzig selector by ADMM, d = 50"
    yield speedup(what, timing(ours), "cvxpy with SCS", timing(theirs), at_least=100, repeats=3)
    yield amount("The relative gap between their objectives", float(gap), at_most=1e-4)


def exp3() -> Iterator[Figure]:
    """Time how a round of Exp3 grows with the arms."""
    for name, share in {"Exp3": 0.0, "Exp3.S": 1e-6}.items():
        many = _exp3_round(100_000, share)
        few = _exp3_round(100, share)
        yield slowdown(f"A round of {name} on 100,000 arms", many, "on 100", few, at_most=3)


def routines() -> Iterator[Figure]:
    """Time CAB's other routines."""
    yield slowdown(
        "A round of `CAB` with UCB-1 on 10,000 arms",
        _cab_round("ucb1", 10_000),
        "with MOSS",
        _cab_round("moss", 10_000),
        at_most=5,
        repeats=3,
    )
    for name, routine in {"UCB-1": "ucb1", "INF": "inf"}.items():
        yield slowdown(
            f"A round of `CAB` with {name} on 100,000 arms",
            _cab_round(routine, 100_000),
            "on 1,000",
            _cab_round(routine, 1_000),
            at_most=4,
            repeats=3,
        )


def zoom() -> Iterator[Figure]:
    """Time the zoom agents against CMA-ES."""
    for name, agent, target in ("FewVars", SparseZoom, 30), ("LowRank", SubspaceZoom, 1):
        ours = playing(name, agent, 100_000, d=100)
        theirs = playing(name, CMAES, 100_000, d=100)
        ours()
        what = f"A compiled round of `{agent.__name__}`, d = 100"
        yield speedup(what, ours, "one of CMA-ES", theirs, at_least=target, repeats=1)


def _exp3_round(n_arms: int, share: float) -> Timer:
    stream = Stream.drawn_from(np.random.default_rng(0))
    routine = Exp3.start(n_arms, 0.1, share, stream)
    _spin(routine, 1)
    return timing(partial(_spin, routine, _EXP3_ROUNDS), per=_EXP3_ROUNDS)


@kernel
def _spin(routine: Exp3, rounds: int) -> None:
    for _ in range(rounds):
        arm = routine.choose()
        routine.observe(arm, arm % 10 / 10)


def _cab_round(routine: str, arms: int) -> Timer:
    resolution = _RESOLUTION_FOR_ARMS[arms]
    cab = partial(CAB, preset="paper", routine=routine, resolution=resolution, doubling=False)
    return playing("FewVarsAdversarial" if routine == "inf" else "FewVars", cab, 5_000_000)


GROUPS = selector, exp3, routines, zoom
