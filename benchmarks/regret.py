"""Regret and inference, on instances from seed 0: python benchmarks/regret.py [GROUP…]"""

import math
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed, parallel_config
from scipy.optimize import minimize

from hdbandit_agents import OFUL, SparseZoom, recover_subspace
from hdbandit_bench import rollout
from hdbandit_bench.play.diagnostics import subspace_error
from hdbandit_bench.reproduce.measure import Runs, play
from targets import Figure, main

UNTOLD = "horizon,k,noise_std"


def regret(env: str, agent: str, horizon: int = 100_000, **arguments: Any) -> float:
    return play(env, agent, horizon, **arguments).final()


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


def linear() -> Iterator[Figure]:
    def twenty(env: str, agent: str, **arguments: Any) -> Runs:
        return play(f"Linear{env}", agent, 100_000, seeds=20, **arguments)

    for d in (3, 5, 10):
        runs = twenty("Sphere", "lin-ts,preset=paper", theta=np.eye(d)[0])
        late = runs.rounds >= 5000
        exponents = np.log(runs["lambda_min"][:, late]) / np.log(runs.rounds[late])
        lowest = np.min(exponents.mean(axis=0) - 3 * exponents.std(axis=0, ddof=1))
        yield Figure(f"Figure 2, d = {d}: least mean − 3 sd from n = 5,000", lowest, at_least=0.5)
    growth = twenty("Sphere", "lin-ts").final("lambda_min") / math.sqrt(100_000)
    yield Figure("λ_min/√n of `LinTS`", growth, 0.9 * math.sqrt(2), 1.1 * math.sqrt(2))
    for env in ("Sphere", "Ellipsoid", "LCH", "Finite"):
        limits = (-math.inf, 0.25) if env == "Finite" else (0.45, 0.6)
        yield Figure(
            f"Slope of log λ_min on {env}", twenty(env, "lin-ts").slope("lambda_min"), *limits
        )
    many = play("LinearLCH", "lin-ts", 100_000, seeds=200)
    yield Figure("Slope of log λ_min on LCH, 200 instances", many.slope("lambda_min"))
    for sigma, most in ((1.0, 1.4), (0.1, 1.4), (0.01, 2.0)):
        worst = max(
            twenty("Sphere", "lin-ts", d=d, noise_std=sigma).final() / d for d in (3, 5, 10, 20, 50)
        )
        yield Figure(
            f"`LinTS` regret over σd√n, σ = {sigma}, worst d up to 50",
            worst / sigma / math.sqrt(100_000),
            at_most=most,
        )
    loose = twenty("Sphere", "alb", norm_bound=100).final() / twenty("Sphere", "oful").final()
    yield Figure("`ALB` with a bound of 100 over `OFUL` with the true one", loose, at_most=1.15)
    for agent in ("lin-ts", "oful"):
        runs = play("LinearSphere", agent, 100_000, seeds=200)
        held = np.all(runs["estimation_error"] <= runs["error_bound"], axis=1).mean()
        yield Figure(
            f"Share of 200 `{agent}` runs where `error_bound()` always holds", held, at_least=0.95
        )
        shrinkage = runs.final("error_bound") / runs["error_bound"][:, runs.rounds == 1000].mean()
        yield Figure("That bound at 100,000 rounds over 1,000", shrinkage, at_most=0.5)


def _lp_loss(seed: int) -> float:
    """OFUL's optimistic value on the ℓ₄ sphere, short of the best of 60 local searches."""
    rng, horizon = np.random.default_rng(seed), 3 ** (seed % 8)
    env = gym.make("hdbandit_gym:HDBandit-LinearLp-v0", instance_seed=seed, horizon=horizon)
    agent = OFUL(env.get_wrapper_attr("problem"), seed=seed)
    rollout(env, agent, seed)
    covariance = np.linalg.inv(agent.gram + agent.regularization * np.eye(5))
    estimate, radius = agent.theta_hat, agent.confidence_radius

    def loss(direction: Any) -> float:
        x = direction / np.sum(direction**4) ** 0.25
        return float(-x @ estimate - radius * math.sqrt(x @ covariance @ x))

    ours = loss(agent.act())
    return float(1 - ours / min(ours, *(minimize(loss, rng.normal(size=5)).fun for _ in range(60))))


def lp() -> Iterator[Figure]:
    losses = Parallel()(delayed(_lp_loss)(seed) for seed in range(80))
    yield Figure(
        "Share of the optimistic value that `OFUL` misses on ℓ₄, mean of 80 states",
        float(np.mean(losses)),
    )
    yield Figure("The same at worst", max(losses))


def clusters() -> Iterator[Figure]:
    for what, agent, horizon, count in (
        ("Exact recovery at 1,000 rounds", "cluster", 1000, 5),
        ("A single cluster is left whole", "cluster", 1000, 1),
        ("Exact recovery with Δ/2 at 2,000 rounds", "cluster,threshold=0.5", 2000, 5),
    ):
        runs = play("Clustered", agent, horizon, seeds=40, n_clusters=count)
        yield Figure(what, np.mean(runs["cluster_agreement"][:, -1] == 1), at_least=0.95)
    for separation, least in ((1.0, 2.5), (0.2, 1.0)):
        alone, pooled = (
            regret("Clustered", agent, seeds=5, separation=separation)
            for agent in ("cluster,pool=false", "cluster")
        )
        yield Figure(
            f"Regret with `pool=False` over pooled, separation {separation}",
            alone / pooled,
            at_least=least,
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


if __name__ == "__main__":
    with parallel_config(n_jobs=-1):
        main(cab, cab_lp, linear, lp, clusters, sparse_zoom, subspace_zoom, no_structure)
