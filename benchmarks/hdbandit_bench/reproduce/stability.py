"""Appendix D of Banerjee, Ghosh, Ray Chowdhury and Gopalan (AISTATS 2023, arXiv:2207.11597).

Theorem 2.3 is about the mean of the Gram matrix V, and the paper's applications need it of single
runs (Assumption 2.8). Theorem D.3 derives that from Assumption D.1: no round moves the expected sum
of the later xxᵀ by more than a constant C. V less its mean is then a martingale with steps of at
most 2 + C, so its size can grow as √n at most. That consequence can be measured.
"""

import math

import numpy as np

from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import Estimate, jackknife_means
from hdbandit_bench.reproduce.claims import TOLERANCE, Claim, Finding, Remark
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.gram_runs import AGENTS, D, GramRuns
from hdbandit_bench.reproduce.measure import Lab

_POWER = 0.5
_DELTA = 0.05


def stability(lab: Lab) -> Finding:
    """How far single runs on the sphere lie from their mean, in λ_min and in all of V.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    labels = [("Round n", "λ_min of a run, mean − 3 sd"), ("Round n", "Spread of V")]
    figure, (by_eigenvalue, by_spread) = panels("", labels)
    claims = []
    remarks = []
    for agent in AGENTS:
        runs = GramRuns.played(lab, agent, "Sphere")
        own = np.linalg.eigvalsh(runs.grams)[..., 0]  # seed by round
        means = jackknife_means(own)
        lower_edge = means - 3 * np.sqrt(jackknife_means(own**2) - means**2)
        variances = jackknife_means(runs.grams**2) - jackknife_means(runs.grams) ** 2
        spread = np.sqrt(variances.sum(axis=(2, 3)))  # the root mean square of ‖V − its mean‖_F
        for axes, replicates in (by_eigenvalue, lower_edge), (by_spread, spread):
            draw(axes, runs.rounds, [Estimate.of(each) for each in replicates.T], agent)
            draw_bound(axes, runs.rounds, _POWER)

        setting = f"{agent}, paper; Sphere"
        claims += [
            Claim(
                statement="Assumption 2.8: λ_min of nearly every run grows as √n at least",
                setting=setting,
                quantity="exponent of n, of the mean less 3 sd,",
                measured=runs.exponent(lower_edge),
                at_least=_POWER - TOLERANCE,
            ),
            Claim(
                statement="Assumption D.1: the spread of V grows as √n at most",
                setting=setting,
                quantity="exponent of n",
                measured=runs.exponent(spread),
                at_most=_POWER + TOLERANCE,
            ),
        ]
        gamma = runs.lambda_min()[0, -1] / math.sqrt(runs.rounds[-1])
        needed = 2 * math.sqrt(8 * math.log(D / _DELTA))
        remarks.append(
            Remark(
                subject=f"Theorem D.3 says something at δ = {_DELTA} only if γ > {needed:.1f}",
                setting=setting,
                measurement=f"γ = {gamma:.1f}",
            )
        )
    return Finding(finish(figure), claims, remarks)
