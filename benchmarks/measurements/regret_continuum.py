"""CAB, CAB-LP, SPSA and the zoom agents."""

import math
from collections.abc import Iterator

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

from hdbandit_agents import SparseZoom, recover_subspace
from hdbandit_bench import rollout
from hdbandit_bench.play.diagnostics import subspace_error
from measurements.playing import UNTOLD, regret
from targets import Figure


def cab() -> Iterator[Figure]:
    for d, k, told, untold in (
        (20, 2, 5000, 6500),
        (1000, 2, 5000, 6500),
        (100, 3, 9500, math.inf),
    ):
        yield Figure(f"CAB, `cone` ({d}, {k})", regret("FewVars", "cab", d=d, k=k), at_most=told)
        yield Figure(
            "The same with no horizon",
            regret("FewVars", "cab", hide="horizon", d=d, k=k),
            at_most=untold,
        )
    for env in ("FewVarsAdversarial", "FewVarsSwitching"):
        for adversary in ("drift", "trap"):
            short, long = (regret(env, "cab", n, adversary=adversary) / n for n in (10**5, 10**6))
            uniform = regret(env, "uniform", 10**6, adversary=adversary) / 10**6
            yield Figure(
                f"{env}, `{adversary}`, 10⁶ rounds: CAB over `Uniform`", long / uniform, at_most=0.5
            )
            yield Figure("Its regret a round, against that at 10⁵ rounds", long, at_most=short)


def cab_lp() -> Iterator[Figure]:
    def error(seed: int, noise_std: float, budget: int) -> float:
        instance = gym.make(
            "hdbandit_gym:HDBandit-LowRank-v0", instance_seed=seed
        ).get_wrapper_attr("instance")
        rng = np.random.default_rng(seed)
        found = recover_subspace(
            lambda x: instance.mean_reward(x) + noise_std * rng.normal(),
            20,
            2,
            budget,
            noise_std=noise_std,
            seed=seed,
        )
        return subspace_error(found, instance.A)

    for noise_std, budget, target in ((0.1, 100_000, 0.22), (0.0, 10_000, 0.02)):
        errors = [error(seed, noise_std, budget) for seed in range(10)]
        yield Figure(
            f"Subspace error, σ = {noise_std}, {budget:,} probes",
            float(np.mean(errors)),
            at_most=target,
        )
    for reward, most in (("bump", 4500), ("decoy", 7500)):
        yield Figure(
            f"`CABLP`, `{reward}` (20, 2)", regret("LowRank", "cab-lp", reward=reward), at_most=most
        )


def _finds_active_set(seed: int) -> bool:
    reward, (d, k) = ("cone", "bumps", "interaction")[seed % 3], ((1000, 2), (100, 3))[seed % 2]
    env = gym.make("hdbandit_gym:HDBandit-FewVars-v0", d=d, k=k, reward=reward, instance_seed=seed)
    agent = SparseZoom(env.get_wrapper_attr("problem"), seed=seed)
    rollout(env, agent, seed)
    return np.array_equal(agent.active, env.get_wrapper_attr("instance").active)


def _told_and_untold(
    env: str, agent: str, cases: list[tuple[str, int, int, int, float]]
) -> Iterator[Figure]:
    for reward, d, k, horizon, most in cases:
        told, untold = (
            regret(env, agent, horizon, hide=hide, reward=reward, d=d, k=k) for hide in ("", UNTOLD)
        )
        yield Figure(f"`{agent}`, `{reward}` ({d}, {k}), {horizon:,} rounds", told, at_most=most)
        yield Figure("Told neither k, noise nor horizon, over that", untold / told, at_most=2)


def sparse_zoom() -> Iterator[Figure]:
    cases: list[tuple[str, int, int, int, float]] = [
        ("cone", 1000, 2, 100_000, 500),
        ("cone", 100, 3, 100_000, 1300),
        *(
            (reward, d, k, 100_000, 800)
            for reward in ("bumps", "interaction")
            for d, k in ((1000, 2), (100, 3))
        ),
        ("cone", 20, 2, 1000, 70),
        ("cone", 100, 2, 10_000, 200),
    ]
    yield from _told_and_untold("FewVars", "sparse-zoom", cases)
    price = regret("FewVars", "sparse-zoom", d=10_000) / regret("FewVars", "sparse-zoom", d=20)
    yield Figure("`sparse-zoom`, `cone`: d = 10,000 over d = 20", price, at_most=1.5)
    found = Parallel()(delayed(_finds_active_set)(seed) for seed in range(200))
    yield Figure(
        "Share of 200 runs of 10,000 rounds with the exact active set",
        float(np.mean(found)),
        at_least=0.99,
    )


def subspace_zoom() -> Iterator[Figure]:
    targets = {
        ("bump", 20, 2): 1200,
        ("decoy", 20, 2): 3500,
        ("bump", 50, 3): 7000,
        ("decoy", 50, 3): 12000,
    }
    yield from _told_and_untold(
        "LowRank", "subspace-zoom", [(*case, 100_000, most) for case, most in targets.items()]
    )


def spsa() -> Iterator[Figure]:
    """What it costs to measure the scale of rewards, on tasks where that scale is about 1."""
    tasks = [
        ("FewVars", "cone", 20, 1000),
        *(("FewVars", reward, 100, 10_000) for reward in ("cone", "interaction", "hartmann6")),
        *(("LowRank", reward, 20, 10_000) for reward in ("bump", "saddle", "branin")),
    ]
    for env, reward, d, horizon in tasks:
        measured, told = (
            regret(env, agent, horizon, reward=reward, d=d)
            for agent in ("spsa", "spsa,reward_scale=1")
        )
        yield Figure(f"`spsa`, {env} `{reward}`, d = {d}, {horizon:,} rounds", measured)
        yield Figure("Over that with `reward_scale=1`", measured / told, at_most=1.2)


def no_structure() -> Iterator[Figure]:
    for env, reward, agents in (
        ("FewVars", "cone", ("sparse-zoom", "subspace-zoom")),
        ("LowRank", "quadratic", ("subspace-zoom",)),
    ):
        for agent in (*agents, "spsa", "center"):
            yield Figure(
                f"`{agent}`, `{reward}` with k = d = 20",
                regret(env, agent, hide=UNTOLD, reward=reward, d=20, k=20),
            )


REGRET = cab, cab_lp, sparse_zoom, subspace_zoom, spsa, no_structure
