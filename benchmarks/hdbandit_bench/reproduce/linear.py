"""The claims of Banerjee, Ghosh, Ray Chowdhury and Gopalan (2022)."""

from typing import Any

import numpy as np

from hdbandit_bench.play.diagnostics import least_eigenvalue
from hdbandit_bench.reproduce.measure import Claim, Finding, draw, exponent, panels, play

THETA = np.array([0.5, -0.3, 0.6, 0.4, -0.37])
"""One generic θ for all runs, so that their Gram matrices can be averaged."""


def figure_2() -> Finding:
    """Figure 2: Thompson sampling on the sphere with θ = e₁, over 20 runs."""
    figure, (axes,) = panels(("Round n", "log λ_min / log n, mean ± 3 sd"), yscale="linear")
    claims = []
    for d in (3, 5, 10):
        runs = play("LinearSphere", "lin-ts,preset=paper", 100_000, seeds=20, theta=np.eye(d)[0])
        rounds = runs.rounds[runs.rounds >= 30]
        ratios = np.log(runs["lambda_min"][:, -len(rounds) :]) / np.log(rounds)
        mean, spread = ratios.mean(axis=0), 3 * ratios.std(axis=0, ddof=1)
        draw(axes, rounds, mean, f"d = {d}")
        axes.fill_between(
            rounds, mean - spread, mean + spread, color=axes.lines[-1].get_color(), alpha=0.15
        )
        last_below = rounds[mean - spread <= 0.5].max(initial=0)
        claims.append(
            Claim(
                f"Figure 2: the band ends above ½ (d = {d})",
                f"above ½ after n = {last_below:,}",
                last_below < rounds[-1],
            )
        )
    draw(axes, rounds, np.full(len(rounds), 0.5), "½", reference=True)
    return Finding(figure, claims)


def eigenvalue_growth() -> Finding:
    """λ_min of each run's Gram matrix V, and of the mean of V over 20 runs of one instance."""
    figure, (own, averaged) = panels(
        ("Round n", "Mean of λ_min(V)"), ("Round n", "λ_min(mean of V)")
    )
    horizons, claims = [10**4, 10**5, 10**6], []
    for env in ("Sphere", "Ellipsoid", "LCH", "Lp", "Finite"):
        grams = [
            play(
                f"Linear{env}",
                "lin-ts",
                n,
                seeds=20,
                inspect=lambda agent, _: agent.gram,
                theta=THETA,
                instance_seed=0,
            ).inspected
            for n in horizons
        ]
        each = [np.mean([least_eigenvalue(gram) for gram in runs]) for runs in grams]
        of_mean = [least_eigenvalue(np.mean(runs, axis=0)) for runs in grams]
        draw(own, horizons, each, env)
        draw(averaged, horizons, of_mean, env)
        powers = exponent(horizons, each), exponent(horizons, of_mean)
        statement, holds = {
            "Lp": ("Theorem F.2: λ_min grows as a power of n", min(powers) > 0.25),
            "Finite": ("Remark 2.5: λ_min grows far slower than √n", max(powers) < 0.3),
        }.get(env, ("Theorem 2.3: λ_min grows as √n", min(powers) > 0.45))
        claims.append(
            Claim(
                f"{statement} ({env})",
                "n^{:.2f} for V, n^{:.2f} for its mean".format(*powers),
                holds,
            )
        )
    return Finding(figure, claims)


def _weak_alignment(agent: Any, instance: Any) -> float:
    weak = np.linalg.eigh(agent.gram)[1][:, :-1]
    return float(
        np.abs(instance.optimal_action @ weak).max() / np.linalg.norm(instance.optimal_action)
    )


def weak_directions() -> Finding:
    """The largest cosine between the optimum and any eigenvector of V but the first."""
    figure, (axes,) = panels(("Round n", "Largest cosine"))
    horizons, claims = [10**2, 10**3, 10**4, 10**5], []
    for env in ("Sphere", "Ellipsoid", "LCH"):
        cosines = [
            np.mean(play(f"Linear{env}", "lin-ts", n, seeds=20, inspect=_weak_alignment).inspected)
            for n in horizons
        ]
        draw(axes, horizons, cosines, env)
        claims.append(
            Claim(
                f"Remark 2.7: weak directions turn orthogonal to the optimum ({env})",
                f"cosine {cosines[0]:.2f} at 10², {cosines[-1]:.3f} at 10⁵",
                cosines[-1] < 0.1,
            )
        )
    return Finding(figure, claims)


def alb() -> Finding:
    """ALB on the sphere with ‖θ‖ = 1, given a bound of 100."""
    figure, (norms, regrets) = panels(("Round n", "Estimate of ‖θ‖"), ("Round n", "Regret"))
    agents = {
        "ALB, paper": ("alb,preset=paper", 100),
        "ALB, practical": ("alb", 100),
        "OFUL, bound 100, λ = 1": ("oful,regularization=1", 100),
        "OFUL, true norm": ("oful", 1),
    }
    runs = {
        name: play("LinearSphere", agent, 10**6, norm_bound=bound)
        for name, (agent, bound) in agents.items()
    }
    for name, each in runs.items():
        draw(regrets, each.rounds, each.mean(), name)
        if name.startswith("ALB"):
            draw(norms, each.rounds, each.mean("norm_estimate"), name)
    paper, _, loose, informed = runs.values()
    estimate, valid = paper.final("norm_estimate"), bool(np.all(paper["norm_estimate"] >= 1))
    return Finding(
        figure,
        [
            Claim(
                "Lemma 3.1: the norm estimates fall to ‖θ‖ = 1, from above",
                f"{estimate:.3f} at 10⁶; least of all {paper['norm_estimate'].min():.3f}",
                estimate < 1.1 and valid,
            ),
            Claim(
                "Corollary 3.2: ALB's regret follows ‖θ‖, and not the bound",
                f"{paper.final() / informed.final():.1f} times informed OFUL's; "
                f"misinformed OFUL has {loose.final() / informed.final():.1f}",
                paper.final() < loose.final() / 2,
            ),
        ],
    )


def _recovery(agent: str, horizon: int, seeds: int, separation: float = 1.0) -> float:
    """The share of runs that cluster exactly, after `horizon` rounds of independent play."""
    runs = play(
        "Clustered", f"{agent},cluster_at={horizon}", horizon, seeds=seeds, separation=separation
    )
    return float(np.mean(runs["cluster_agreement"][:, -1] == 1))


def cluster_recovery() -> Finding:
    """Exact recovery of 5 clusters of 10 users in d = 5: 20 runs a point, or 4 from n = 10⁴."""
    figure, (by_rounds, by_separation) = panels(
        ("Rounds n, at Δ = 1", "Share recovered"),
        ("Separation Δ, at n = 2,000", "Share recovered"),
        yscale="linear",
    )
    short = [100, 300, 1000, 2000]
    long = [10_000, 30_000, 100_000]
    separations = [0.2, 0.4, 0.6, 0.8, 1.0]
    halved = [_recovery("cluster,threshold=0.5", n, 20) for n in short]
    lemma = [_recovery("cluster,preset=paper", n, 20 if n in short else 4) for n in [2000, *long]]
    draw(by_rounds, short, [_recovery("cluster", n, 20) for n in short], "Confidence sets")
    draw(by_rounds, short, halved, "Threshold Δ/2")
    draw(by_rounds, [2000, *long], lemma, "Lemma 3.4's η")
    draw(
        by_separation,
        separations,
        [_recovery("cluster", 2000, 20, gap) for gap in separations],
        "Confidence sets",
    )
    by_gap = [_recovery(f"cluster,threshold={gap / 2}", 2000, 20, gap) for gap in separations]
    draw(by_separation, separations, by_gap, "Threshold Δ/2")
    by_separation.set_xscale("linear")
    shares = ", ".join(
        f"{share:.0%} at {n:,}" for share, n in zip(lemma, [2000, *long], strict=True)
    )
    return Finding(
        figure,
        [
            Claim("Lemma 3.4: its η recovers the clusters once n is large", shares, lemma[-1] == 1),
            Claim(
                "Section 3.2.2: so does the threshold Δ/2",
                f"{halved[1]:.0%} at n = 300, {halved[-1]:.0%} at 2,000",
                halved[-1] >= 0.9,
            ),
            Claim(
                "A smaller separation is harder",
                f"{by_gap[0]:.0%} at Δ = 0.2, {by_gap[-1]:.0%} at Δ = 1",
                by_gap[0] < by_gap[-1],
            ),
        ],
    )


def pooling() -> Finding:
    """Regret for each user, when clusters of 10 pool their data and when they do not."""
    figure, (axes,) = panels(("Round n", "Regret for each user"))
    alone, pooled = (
        play("Clustered", agent, 100_000, seeds=4) for agent in ("cluster,pool=false", "cluster")
    )
    draw(axes, alone.rounds, alone.mean(), "Independent")
    draw(axes, pooled.rounds, pooled.mean(), "Pooled")
    gain = alone.final() / pooled.final()
    return Finding(
        figure,
        [Claim("Remark 3.5: pooling gains up to √10 = 3.16", f"{gain:.2f} at 10⁵", gain > 2.5)],
    )
