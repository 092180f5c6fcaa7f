"""Claims on clusters of users, in Banerjee, Ghosh, Ray Chowdhury and Gopalan (AISTATS 2023).

Each user plays OFUL. Users whose estimates of θ are within a threshold η form a cluster, and then
pool their data. The true clusters lie at least Δ apart. The paper is arXiv:2207.11597.
"""

import math
from typing import Any, NamedTuple

from hdbandit_agents.linear.clustering.grouping import lemma_threshold
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import Estimate, paired, ratio_of
from hdbandit_bench.reproduce.claims import Claim, Finding, success_rate
from hdbandit_bench.reproduce.drawing import draw, draw_regret, finish
from hdbandit_bench.reproduce.measure import REGRET, Lab

_RECOVERY_SEEDS = 40  # If all of these succeed, the interval lies above the share that is needed.
_NEEDED_SHARE = 0.9
_FAILURE_CHANCE = 0.1

_POOLING_HORIZON = 50_000
_POOLING_CLUSTERS = 2
_USERS_IN_A_CLUSTER = 10
_NEEDED_SHARE_OF_THE_GAIN = 0.75


class _RecoveryCase(NamedTuple):
    """One claim of `cluster_recovery`.

    Attributes
    ----------
    statement : str
        What the paper says, and where.
    threshold : float
        The η with which the agent clusters.
    rounds : list of int
        After how many rounds it does so. The last is the claim's, and the first is its control.
    env_args : dict
        The environment's arguments, with the separation Δ.
    """

    statement: str
    threshold: float
    rounds: list[int]
    env_args: dict[str, Any]


def cluster_recovery(lab: Lab) -> Finding:
    """The share of 40 runs that recover the clusters exactly, after n rounds of OFUL.

    Lemma 3.4 needs a separation Δ above 2η, which only a small problem can offer: 4 users in 2
    clusters, d = 2, γ = 3, and the δ that promises 90%. Δ/2 is tried on 12 users in 3, with d = 5.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    cases = [
        _case_of_lemma_3_4(),
        _RecoveryCase(
            statement="Section 3.2.2: Δ/2 does so once n is large",
            threshold=0.5,
            rounds=[30, 300, 3_000],
            env_args={"n_users": 12, "n_clusters": 3, "separation": 1.0},
        ),
        _RecoveryCase(
            statement="Section 3.2.2: that n grows as 1/Δ⁴ at most",
            threshold=0.35,
            rounds=[125, 1_250, 12_500],  # Those of the case before, over 0.7⁴
            env_args={"n_users": 12, "n_clusters": 3, "separation": 0.7},
        ),
    ]
    figure, (axes,) = panels("", [("Rounds n", "Share recovered")])
    claims = []
    for case in cases:
        shares = [_share_recovered(lab, case, rounds) for rounds in case.rounds]
        label = f"threshold {case.threshold:.2f}, Δ = {case.env_args['separation']:g}"
        draw(axes, case.rounds, shares, label)
        claims.append(
            Claim(
                statement=case.statement,
                setting=f"Cluster, paper; {label}, n = {case.rounds[-1]:,}",
                quantity="share",
                measured=shares[-1],
                control=shares[0].value,
                at_least=_NEEDED_SHARE,
            )
        )
    return Finding(finish(figure, log_y=False), claims)


def _case_of_lemma_3_4() -> _RecoveryCase:
    d = 2
    n_users = 4
    rounds = [3, 30, 30_000]
    delta = _FAILURE_CHANCE / (4 * math.comb(n_users, 2))  # The lemma risks 4δ on each pair.
    eta = lemma_threshold(rounds[-1], d=d, gamma=3, delta=delta)
    separation = math.ceil(200 * eta) / 100  # 2η, rounded up to two decimals
    return _RecoveryCase(
        statement="Lemma 3.4: with Δ > 2η, its η recovers the clusters",
        threshold=eta,
        rounds=rounds,
        env_args={"d": d, "n_users": n_users, "n_clusters": 2, "separation": separation},
    )


def _share_recovered(lab: Lab, case: _RecoveryCase, rounds: int) -> Estimate:
    agent = f"cluster,preset=paper,threshold={case.threshold:.3f},cluster_at={rounds}"
    runs = lab.play("Clustered", agent, rounds, seeds=_RECOVERY_SEEDS, **case.env_args)
    return success_rate(runs.finals("cluster_agreement") == 1)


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
            control=1.0,
            at_least=_NEEDED_SHARE_OF_THE_GAIN * math.sqrt(_USERS_IN_A_CLUSTER),
        ),
        Claim(
            statement="Section 3.2: clustering without exploration saves regret",
            setting=setting,
            quantity="regret with exploration over without",
            measured=ratio_of(paired(exploring, pooled)),
            control=0.0,
            at_least=1.0,
        ),
    ]
    return Finding(finish(figure), claims)
