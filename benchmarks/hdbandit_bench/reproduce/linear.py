"""The claims of Banerjee, Ghosh, Ray Chowdhury and Gopalan (AISTATS 2023, arXiv:2207.11597)."""

import math
from itertools import combinations_with_replacement
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_agents.linear.clustering.grouping import lemma_threshold
from hdbandit_bench.play.diagnostics import Diagnostic
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import Estimate, mean_of, means, paired, ratio_of
from hdbandit_bench.report.names import bracketed
from hdbandit_bench.reproduce.claims import (
    TOLERANCE,
    Claim,
    Finding,
    bound_exponent,
    exponent,
    share,
    steepest,
)
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import REGRET, Lab, at_rounds
from hdbandit_gym.support.arrays import Floats

THETA = np.array([0.5, -0.3, 0.6, 0.4, -0.37])
"""One generic θ for all runs, so that their Gram matrices can be averaged."""
_THOMPSON = "lin-ts,preset=paper"


def figure_2(lab: Lab) -> Finding:
    """Figure 2: Thompson sampling on the sphere with θ = e₁, over 20 runs."""
    figure, (axes,) = panels("", [("Round n", "log λ_min / log n, mean ± 3 sd")])
    claims = []
    for d in (3, 5, 10):
        runs = lab.play("LinearSphere", _THOMPSON, 100_000, seeds=20, theta=np.eye(d)[0])
        rounds = runs.rounds[runs.rounds >= 30]
        ratios = np.log(runs.curves("lambda_min")[:, -len(rounds) :]) / np.log(rounds)
        mean = means(ratios)
        spread = 3 * np.sqrt((means(ratios**2) - mean**2) * 20 / 19)
        band = map(Estimate, mean[0], mean[0] - spread[0], mean[0] + spread[0])
        draw(axes, rounds, list(band), f"d = {d}")
        least = (mean - spread)[:, rounds >= 5000].min(axis=1)
        claims.append(
            Claim(
                "Figure 2: the band stays above ½, here from n = 5,000",
                f"LinTS, paper; d = {d}",
                "lowest point",
                Estimate.of(least),
                control=0.0,
                at_least=0.5,
            )
        )
    axes.plot(rounds, np.full(len(rounds), 0.5), ":", color="black", linewidth=1, label="½")
    return Finding(finish(figure, log_y=False), claims)


def _gram_entry(name: str, i: int, j: int) -> Diagnostic:
    return Diagnostic(name, name, lambda at: at.agent.gram[i, j])


def _rounds(lab: Lab) -> list[int]:
    return [3_162, 10_000, 31_623, 100_000, 316_228, 1_000_000][: lab.size(5, full=6)]


def _grams(lab: Lab, env: str) -> Floats:
    """The Gram matrix V of each of many runs on one instance, at each of `_rounds`."""
    rounds, seeds = _rounds(lab), lab.size(20, full=400 if env == "LCH" else 100)
    places = {
        f"gram_{i}{j}": (i, j) for i, j in combinations_with_replacement(range(len(THETA)), 2)
    }
    entries = [_gram_entry(name, *place) for name, place in places.items()]
    instance: dict[str, Any] = {"theta": THETA, "instance_seed": 0}
    runs = lab.play(
        f"Linear{env}", _THOMPSON, rounds[-1], seeds=seeds, diagnostics=entries, **instance
    )
    grams = np.empty((seeds, len(rounds), len(THETA), len(THETA)))
    for name, (i, j) in places.items():
        grams[..., i, j] = grams[..., j, i] = np.transpose(at_rounds(runs, rounds, name))
    return grams


def eigenvalue_growth(lab: Lab) -> Finding:
    """λ_min of the mean Gram matrix, in 5 dimensions. Finite arms show how slowly it can grow."""
    figure, (axes,) = panels("", [("Round n", "λ_min of the mean of V")])
    rounds, powers = _rounds(lab), {}
    for env in ("Sphere", "Ellipsoid", "LCH", "Lp", "Finite"):
        least = np.linalg.eigvalsh(means(_grams(lab, env)))[..., 0]
        draw(axes, rounds, [Estimate.of(each) for each in least.T], env)
        if env not in ("Lp", "Finite"):
            draw_bound(axes, rounds, 0.5)
        powers[env] = Estimate.of(np.polyfit(np.log(rounds), np.log(least.T), 1)[0])
    finite = powers.pop("Finite")
    claims = [
        Claim(
            "Theorem F.2: λ_min grows as a power of n, faster than with finite arms"
            if env == "Lp"
            else "Theorem 2.3: λ_min grows as √n at least",
            f"LinTS, paper; {env}",
            "exponent of n",
            power,
            control=finite.value,
            at_least=finite.high if env == "Lp" else 0.5 - TOLERANCE,
        )
        for env, power in powers.items()
    ]
    remark = "λ_min with finite arms", "LinTS, paper", f"exponent of n {bracketed(finite, 2)}"
    return Finding(finish(figure), claims, [remark])


def weak_directions(lab: Lab) -> Finding:
    """The largest cosine between the optimum and any eigenvector of V but the first."""
    figure, (axes,) = panels("", [("Round n", "Largest cosine")])
    claims = []
    for env in ("Sphere", "Ellipsoid", "LCH"):
        bandit = gym.make(f"HDBandit-Linear{env}-v0", theta=THETA, instance_seed=0)
        optimum = bandit.get_wrapper_attr("instance").optimal_action
        weak = np.linalg.eigh(_grams(lab, env))[1][..., :-1]
        cosines = np.abs(optimum @ weak).max(axis=-1) / np.linalg.norm(optimum)
        draw(axes, _rounds(lab), list(cosines.T), env)
        claims.append(
            Claim(
                "Remark 2.7: weak directions are nearly orthogonal to the optimum",
                f"LinTS, paper; {env}",
                f"cosine at n = {_rounds(lab)[-1]:,}",
                mean_of(cosines[:, -1]),
                control=1 / math.sqrt(len(THETA)),  # that of a random direction
                at_most=0.1,
            )
        )
    return Finding(finish(figure), claims)


def alb(lab: Lab) -> Finding:
    """ALB on the sphere with d = 5 and ‖θ‖ = 1, when it is given a loose bound b on that."""
    horizon = lab.size(30_000, full=300_000)
    labels = ("Round n", "Norm estimate − ‖θ‖"), ("Bound b", f"Regret at {horizon:,} rounds")
    figure, (by_round, by_bound) = panels("", labels)
    bounds, ends = [10, 100, 1000, 10_000], 100 * (2 ** np.arange(6, 12) - 1)
    runs = lab.play("LinearSphere", "alb,preset=paper", 250_000, norm_bound=100)
    excess = at_rounds(runs, runs.rounds[np.searchsorted(runs.rounds, ends + 1)], "norm_estimate")
    excess = [each - 1 for each in excess]  # after each of six epochs
    draw(by_round, ends, excess, "ALB, paper")
    bound = bound_exponent(ends / 100, -0.25, 1)
    draw_bound(by_round, ends, bound)
    claims = [
        Claim(
            "Lemma 3.1: the norm estimate nears ‖θ‖ as n^−0.25, up to a logarithm",
            "ALB, paper",
            "exponent of n",
            exponent(ends, excess),
            control=0.0,
            at_most=bound + TOLERANCE,
        )
    ]
    regrets = {
        name: [lab.regrets("LinearSphere", agent, horizon, norm_bound=b) for b in bounds]
        for name, agent in (
            ("ALB, paper", "alb,preset=paper"),
            ("ALB, practical", "alb"),
            ("OFUL, practical", "oful"),
        )
    }
    for name, own in regrets.items():
        draw(by_bound, bounds, own, name)
        if name.startswith("ALB"):
            claims.append(
                Claim(
                    "Corollary 3.2: regret does not grow with the bound b",
                    f"{name}; b from 10 to 10⁴",
                    "exponent of b",
                    exponent(bounds, own),
                    control=steepest(bounds, own[0], horizon),  # Uniform loses ‖θ‖ a round.
                    at_most=TOLERANCE,
                )
            )
    oful = regrets.pop("OFUL, practical")
    growth = f"exponent of b {bracketed(exponent(bounds, oful), 2)}"
    remarks = [("OFUL's regret against b", "OFUL, practical", growth)]
    for name, own in regrets.items():
        ratio = bracketed(ratio_of(paired(own[1], oful[1])), 2)
        remarks.append(("ALB's regret over that OFUL's", f"{name}; b = 100", ratio))
    return Finding(finish(figure), claims, remarks)


def cluster_recovery(lab: Lab) -> Finding:
    """The share of 40 runs that recover the clusters exactly, after n rounds of OFUL.

    Lemma 3.4 needs a separation Δ above 2η, which only a small problem can offer: 4 users in 2
    clusters, d = 2, γ = 3, and the δ that promises 90%. Δ/2 is tried on 12 users in 3, with d = 5.
    """

    def recovered(threshold: float, n: int, **arguments: Any) -> Estimate:
        agent = f"cluster,preset=paper,threshold={threshold:.3f},cluster_at={n}"
        runs = lab.play("Clustered", agent, n, seeds=40, **arguments)
        return share(runs.finals("cluster_agreement") == 1)

    figure, (axes,) = panels("", [("Rounds n", "Share recovered")])
    eta = lemma_threshold(30_000, d=2, gamma=3, delta=0.1 / (4 * math.comb(4, 2)))
    small = {"d": 2, "n_users": 4, "n_clusters": 2, "separation": math.ceil(200 * eta) / 100}
    larger = {"n_users": 12, "n_clusters": 3}
    claims = []
    for statement, threshold, rounds, arguments in (
        ("Lemma 3.4: with Δ > 2η, its η recovers the clusters", eta, [3, 30, 30_000], small),
        (
            "Section 3.2.2: Δ/2 does so once n is large",
            0.5,
            [30, 300, 3_000],
            larger | {"separation": 1.0},
        ),
        (
            "Section 3.2.2: that n grows as 1/Δ⁴ at most",
            0.35,
            [125, 1_250, 12_500],
            larger | {"separation": 0.7},
        ),
    ):
        shares = [recovered(threshold, n, **arguments) for n in rounds]
        case = f"threshold {threshold:.2f}, Δ = {arguments['separation']:g}"
        draw(axes, rounds, shares, case)
        setting = f"Cluster, paper; {case}, n = {rounds[-1]:,}"
        claims.append(Claim(statement, setting, "share", shares[-1], shares[0].value, at_least=0.9))
    return Finding(finish(figure, log_y=False), claims)


def pooling(lab: Lab) -> Finding:
    """Regret for each of 20 users in 2 clusters, which are formed at round 500, or never."""
    figure, (axes,) = panels("", [("Round n", "Regret for each user")])
    at_500 = "cluster,cluster_at=500,optimism=1"  # Less optimism would add a gain of its own.
    agents = {
        "Never pooled": f"{at_500},pool=false",
        "Clustered without exploring": at_500,
        "Exploring for 500 rounds": f"{at_500},explore=true",
    }
    played = {
        name: lab.play("Clustered", agent, 50_000, n_users=20, n_clusters=2)
        for name, agent in agents.items()
    }
    for name, runs in played.items():
        draw(axes, runs.rounds[9:], list(runs.curves(REGRET).T[9:]), name)
    alone, pooled, exploring = (runs.finals(REGRET) for runs in played.values())
    claims = [
        Claim(
            "Remark 3.5: pooling 10 users gains √10 = 3.16, here within a quarter",
            "Cluster, practical, with OFUL's full radius",
            "regret alone over pooled",
            ratio_of(paired(alone, pooled)),
            control=1.0,
            at_least=0.75 * math.sqrt(10),
        ),
        Claim(
            "Section 3.2: clustering without exploration saves regret",
            "Cluster, practical, with OFUL's full radius",
            "regret with exploration over without",
            ratio_of(paired(exploring, pooled)),
            control=0.0,
            at_least=1.0,
        ),
    ]
    return Finding(finish(figure), claims)
