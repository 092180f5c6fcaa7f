"""The linear and the clustering agents."""

import math
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize

from hdbandit_agents import OFUL
from hdbandit_bench import rollout
from hdbandit_bench.reproduce.measure import Runs, play
from measurements.playing import regret
from targets import Figure


def linear() -> Iterator[Figure]:
    def twenty(env: str, agent: str, **arguments: Any) -> Runs:
        return play(f"Linear{env}", agent, 100_000, seeds=20, **arguments)

    growth = twenty("Sphere", "lin-ts").final("lambda_min") / math.sqrt(100_000)
    yield Figure("λ_min/√n of `LinTS`", growth, 0.9 * math.sqrt(2), 1.1 * math.sqrt(2))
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


def bounds() -> Iterator[Figure]:
    for agent in ("lin-ts", "oful", "alb"):
        exact, loose = (
            regret("LinearSphere", agent, 1000, seeds=30, d=2, noise_std=0.1, norm_bound=bound)
            for bound in (1, 1e6)
        )
        yield Figure(
            f"`{agent}`, d = 2: a bound of 10⁶ over the true one", loose / exact, at_most=1.5
        )
    for slack in (1, 100):
        small, large = (
            regret(
                "LinearSphere", "alb", 1000, theta_norm=c, noise_std=c / 10, norm_bound=slack * c
            )
            / c
            for c in (1, 100)
        )
        what = f"`alb`, bound {slack}·‖θ‖: regret/‖θ‖ at 100 times the scale, over that at 1"
        yield Figure(what, large / small, 1 / 1.2, 1.2)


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
    alone, pooled = (
        regret("Clustered", f"cluster,preset=paper,pool={pool}", seeds=2) for pool in (False, True)
    )
    yield Figure("The paper's preset, pooled over `pool=False`", pooled / alone, at_most=1.5)


REGRET = linear, bounds, lp, clusters
