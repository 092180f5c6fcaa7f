"""Claims on clusters of users, in Banerjee, Ghosh, Ray Chowdhury and Gopalan (AISTATS 2023).

Each user plays OFUL. Users whose estimates of θ are within a threshold η form a cluster, and then
pool their data. The true clusters lie at least Δ apart. The paper is arXiv:2207.11597.
"""

import math
from typing import Any

import numpy as np

from hdbandit_bench.play.diagnostics import Diagnostic
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import Estimate, paired, ratio_of
from hdbandit_bench.report.names import bracketed
from hdbandit_bench.report.tasks import Runs
from hdbandit_bench.reproduce.claims import (
    TOLERANCE,
    Claim,
    Finding,
    Remark,
    exponent,
    success_rate,
)
from hdbandit_bench.reproduce.drawing import draw, draw_bound, draw_regret, finish
from hdbandit_bench.reproduce.measure import REGRET, Lab
from hdbandit_gym.support.arrays import Floats

_RECOVERY_SEEDS = 40  # If all of these succeed, the interval lies above the share that is needed.
_NEEDED_SHARE = 0.9
_SMALL_PROBLEM = {"d": 2, "n_users": 4, "n_clusters": 2, "separation": 2.0}
_LARGE_PROBLEM = {"n_users": 12, "n_clusters": 3, "separation": 1.0}

_SEPARATIONS = [1.4, 1.1, 0.85, 0.65, 0.5]
_POWER_OF_CLOSENESS = 4
_AMPLE_ROUNDS = 6_000  # for Δ = 1

_POOLING_HORIZON = 50_000
_POOLING_CLUSTERS = 2
_USERS_IN_A_CLUSTER = 10
_NEEDED_SHARE_OF_THE_GAIN = 0.75


def cluster_recovery(lab: Lab) -> Finding:
    """The share of 40 runs that recover the clusters exactly, after n rounds of OFUL.

    The paper's preset takes the threshold η of Lemma 3.4, which needs a separation Δ above 2η. Only
    a small problem offers that soon: 4 users in 2 clusters, with d = 2 and Δ = 2. Both η and Δ/2
    are also tried on 12 users in 3 clusters, with d = 5 and Δ = 1.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    figure, (axes,) = panels("", [("Rounds n", "Share recovered")])
    lemma_rounds = [30, 300, 3_000, 30_000]
    small = [_clustered_at(lab, "", n, _SMALL_PROBLEM) for n in lemma_rounds]
    large = [_clustered_at(lab, "", n, _LARGE_PROBLEM) for n in lemma_rounds]
    halved_rounds = [30, 300, 3_000]
    halved = [_clustered_at(lab, ",threshold=0.5", n, _LARGE_PROBLEM) for n in halved_rounds]
    draw(axes, lemma_rounds, list(map(_share_recovered, small)), "The lemma's η, 4 users")
    draw(axes, lemma_rounds, list(map(_share_recovered, large)), "The lemma's η, 12 users")
    draw(axes, halved_rounds, list(map(_share_recovered, halved)), "Δ/2, 12 users")

    largest_eta = small[-1].finals("eta").max()
    claims = [
        Claim(
            statement="Lemma 3.4: with Δ > 2η, its η recovers the clusters",
            setting=f"Cluster, paper; 4 users, Δ = 2, η up to {largest_eta:.2f}, n = 30,000",
            quantity="share",
            measured=_share_recovered(small[-1]),
            control=_share_recovered(small[0]).value,
            at_least=_NEEDED_SHARE,
        ),
        Claim(
            statement="Section 3.2.2: Δ/2 does so once n is large",
            setting="Cluster, paper; 12 users, Δ = 1, threshold 0.5, n = 3,000",
            quantity="share",
            measured=_share_recovered(halved[-1]),
            control=_share_recovered(halved[0]).value,
            at_least=_NEEDED_SHARE,
        ),
    ]
    remarks = [
        Remark(
            subject="The lemma's η where Δ is under 2η",
            setting=f"Cluster, paper; 12 users, Δ = 1, n = {runs['horizon']:,}",
            measurement=(
                f"share {bracketed(_share_recovered(runs), digits=2)}, "
                f"with η = {runs.finals('eta').mean():.1f}"
            ),
        )
        for runs in (large[1], large[-1])
    ]
    return Finding(finish(figure, log_y=False), claims, remarks)


def _clustered_at(lab: Lab, settings: str, rounds: int, problem: dict[str, Any]) -> Runs:
    """Play Algorithm 2: the episode ends with the first clustering."""
    agent = f"cluster,preset=paper,cluster_at={rounds}{settings}"
    eta = Diagnostic("eta", "η", measure=lambda checkpoint: checkpoint.agent.eta)
    seeds = _RECOVERY_SEEDS
    return lab.play("Clustered", agent, rounds, seeds=seeds, diagnostics=[eta], **problem)


def _share_recovered(runs: Runs) -> Estimate:
    return success_rate(runs.finals("cluster_agreement") == 1)


def rounds_to_cluster(lab: Lab) -> Finding:
    """The rounds after which the threshold Δ/2 has the clusters right for good, against 1/Δ.

    There are 12 users in 3 clusters, with d = 5. They are clustered at each doubling of the rounds.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    separations = lab.size(_SEPARATIONS[:3], full=_SEPARATIONS)
    needed = [_rounds_needed(lab, separation) for separation in separations]
    inverses = 1 / np.array(separations)
    figure, (axes,) = panels("", [("1/Δ", "Rounds needed")])
    draw(axes, inverses, needed, "Cluster, paper")
    draw_bound(axes, inverses, _POWER_OF_CLOSENESS)
    claim = Claim(
        statement="Section 3.2.2: that n grows as 1/Δ⁴ at most",
        setting=f"Cluster, paper; threshold Δ/2, Δ from {separations[0]} to {separations[-1]}",
        quantity="exponent of 1/Δ",
        measured=exponent(inverses, needed),
        at_most=_POWER_OF_CLOSENESS + TOLERANCE,
    )
    return Finding(finish(figure), [claim])


def _rounds_needed(lab: Lab, separation: float) -> Floats:
    """Return the last round at which each run's clusters are wrong. That may be the horizon."""
    agent = f"cluster,preset=paper,pool=false,cluster_at=10,threshold={separation / 2}"
    horizon = round(_AMPLE_ROUNDS / separation**_POWER_OF_CLOSENESS)
    problem: dict[str, Any] = _LARGE_PROBLEM | {"separation": separation}
    runs = lab.play("Clustered", agent, horizon, seeds=lab.size(10, full=30), **problem)
    is_wrong = runs.curves("cluster_agreement") != 1
    last_wrong: Floats = np.max(is_wrong * runs.rounds, axis=1).astype(float)
    return last_wrong


def pooling(lab: Lab) -> Finding:
    """Regret for each of 20 users in 2 clusters, which are formed at round 500, or never.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    usual = "cluster,cluster_at=500,optimism=1"  # Less optimism would add a gain of its own.
    agents = {
        "Never pooled": f"{usual},pool=false",
        "Clustered without exploring": usual,
        "Exploring for 500 rounds": f"{usual},explore=true",
    }
    n_users = _POOLING_CLUSTERS * _USERS_IN_A_CLUSTER
    figure, (axes,) = panels("", [("Round n", "Regret for each user")])
    regrets = []
    for label, agent in agents.items():
        runs = lab.play(
            "Clustered", agent, _POOLING_HORIZON, n_users=n_users, n_clusters=_POOLING_CLUSTERS
        )
        draw_regret(axes, runs, label)
        regrets.append(runs.finals(REGRET))
    alone, pooled, exploring = regrets

    setting = "Cluster, practical, with OFUL's full radius"
    claims = [
        Claim(
            statement="Remark 3.5: pooling 10 users gains √10 = 3.16, here within a quarter",
            setting=setting,
            quantity="regret alone over pooled",
            measured=ratio_of(paired(alone, pooled)),
            at_least=_NEEDED_SHARE_OF_THE_GAIN * math.sqrt(_USERS_IN_A_CLUSTER),
        ),
        Claim(
            statement="Section 3.2: clustering without exploration saves regret",
            setting=setting,
            quantity="regret with exploration over without",
            measured=ratio_of(paired(exploring, pooled)),
            at_least=1.0,
        ),
    ]
    return Finding(finish(figure), claims)
