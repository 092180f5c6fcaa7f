"""Claims on the Gram matrix, in Banerjee, Ghosh, Ray Chowdhury and Gopalan (AISTATS 2023).

The Gram matrix V sums xxᵀ over the actions played. On a rich action set, an agent with low regret
explores without meaning to: the least eigenvalue λ_min of V grows as √n. The paper is
arXiv:2207.11597.
"""

import math
from itertools import combinations_with_replacement

import gymnasium as gym
import numpy as np

from hdbandit_bench.play.diagnostics import Diagnostic
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import Estimate, jackknife_means, mean_of
from hdbandit_bench.report.names import bracketed
from hdbandit_bench.reproduce.claims import TOLERANCE, Claim, Finding, Remark
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import Lab, at_rounds
from hdbandit_gym.support.arrays import Floats

_THOMPSON = "lin-ts,preset=paper"
_POWER = 0.5  # of n, in the growth of λ_min

_FIGURE_2_SEEDS = 20
_FIGURE_2_HORIZON = 100_000
_BAND_DEVIATIONS = 3
_DRAWN_FROM = 30  # These two are rounds.
_CHECKED_FROM = 5000

# One generic θ for all runs, so that their Gram matrices can be averaged.
_THETA = np.array([0.5, -0.3, 0.6, 0.4, -0.37])
_D = len(_THETA)
_CURVED_SETS = ("Sphere", "Ellipsoid", "LCH")  # The action sets that Theorem 2.3 covers
_QUICK_ROUNDS = [3_162, 10_000, 31_623, 100_000, 316_228]  # checkpoints, half a decade apart
_FULL_ROUNDS = [*_QUICK_ROUNDS, 1_000_000]
_NEARLY_ORTHOGONAL = 0.1  # the largest cosine that counts as such


def figure_2(lab: Lab) -> Finding:
    """Figure 2: Thompson sampling on the sphere with θ = e₁, over 20 runs.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    figure, (axes,) = panels("", [("Round n", "log λ_min / log n, mean ± 3 sd")])
    claims = []
    for d in (3, 5, 10):
        theta = np.eye(d)[0]
        runs = lab.play(
            "LinearSphere", _THOMPSON, _FIGURE_2_HORIZON, seeds=_FIGURE_2_SEEDS, theta=theta
        )
        rounds = runs.rounds[runs.rounds >= _DRAWN_FROM]
        lambda_min = runs.curves("lambda_min")[:, -len(rounds) :]
        powers = np.log(lambda_min) / np.log(rounds)

        # Row 0 of these is of all runs. The other rows give the lowest point its interval.
        mean = jackknife_means(powers)
        variance = (jackknife_means(powers**2) - mean**2) * _FIGURE_2_SEEDS / (_FIGURE_2_SEEDS - 1)
        half_width = _BAND_DEVIATIONS * np.sqrt(variance)
        lower_edge = mean - half_width
        upper_edge = mean + half_width
        band = [
            Estimate(*point) for point in zip(mean[0], lower_edge[0], upper_edge[0], strict=True)
        ]
        draw(axes, rounds, band, f"d = {d}")

        lowest_point = lower_edge[:, rounds >= _CHECKED_FROM].min(axis=1)
        claims.append(
            Claim(
                statement=f"Figure 2: the band stays above ½, here from n = {_CHECKED_FROM:,}",
                setting=f"LinTS, paper; d = {d}",
                quantity="lowest point",
                measured=Estimate.of(lowest_point),
                control=0.0,
                at_least=_POWER,
            )
        )
    axes.plot(rounds, np.full(len(rounds), _POWER), ":", color="black", linewidth=1, label="½")
    return Finding(finish(figure, log_y=False), claims)


def eigenvalue_growth(lab: Lab) -> Finding:
    """λ_min of the mean Gram matrix, in 5 dimensions. Finite arms show how slowly it can grow.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    rounds = _rounds(lab)
    figure, (axes,) = panels("", [("Round n", "λ_min of the mean of V")])
    exponents = {}
    for action_set in (*_CURVED_SETS, "Lp", "Finite"):
        mean_grams = jackknife_means(_gram_matrices(lab, action_set))
        lambda_min = np.linalg.eigvalsh(mean_grams)[..., 0].T  # round by replicate
        draw(axes, rounds, [Estimate.of(replicates) for replicates in lambda_min], action_set)
        if action_set in _CURVED_SETS:
            draw_bound(axes, rounds, _POWER)
        slopes, _ = np.polyfit(np.log(rounds), np.log(lambda_min), deg=1)
        exponents[action_set] = Estimate.of(slopes)

    finite = exponents.pop("Finite")  # No theorem covers finite arms, so they are the control.
    claims = []
    for action_set, measured in exponents.items():
        if action_set in _CURVED_SETS:
            statement = "Theorem 2.3: λ_min grows as √n at least"
            at_least = _POWER - TOLERANCE
        else:
            statement = "Theorem F.2: λ_min grows as a power of n, faster than with finite arms"
            at_least = finite.high
        claims.append(
            Claim(
                statement=statement,
                setting=f"LinTS, paper; {action_set}",
                quantity="exponent of n",
                measured=measured,
                control=finite.value,
                at_least=at_least,
            )
        )
    remark = Remark(
        subject="λ_min with finite arms",
        setting="LinTS, paper",
        measurement=f"exponent of n {bracketed(finite, digits=2)}",
    )
    return Finding(finish(figure), claims, [remark])


def weak_directions(lab: Lab) -> Finding:
    """The largest cosine between the optimum and any eigenvector of V but the first.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    rounds = _rounds(lab)
    figure, (axes,) = panels("", [("Round n", "Largest cosine")])
    claims = []
    for action_set in _CURVED_SETS:
        env = gym.make(f"HDBandit-Linear{action_set}-v0", theta=_THETA, instance_seed=0)
        optimum = env.get_wrapper_attr("instance").optimal_action
        _, eigenvectors = np.linalg.eigh(_gram_matrices(lab, action_set))
        weak = eigenvectors[..., :-1]  # The last column has the largest eigenvalue.
        cosines = np.abs(optimum @ weak).max(axis=-1) / np.linalg.norm(optimum)  # seed by round
        draw(axes, rounds, list(cosines.T), action_set)
        claims.append(
            Claim(
                statement="Remark 2.7: weak directions are nearly orthogonal to the optimum",
                setting=f"LinTS, paper; {action_set}",
                quantity=f"cosine at n = {rounds[-1]:,}",
                measured=mean_of(cosines[:, -1]),
                control=1 / math.sqrt(_D),  # that of a random direction
                at_most=_NEARLY_ORTHOGONAL,
            )
        )
    return Finding(finish(figure), claims)


def _rounds(lab: Lab) -> list[int]:
    return lab.size(_QUICK_ROUNDS, full=_FULL_ROUNDS)


def _gram_matrices(lab: Lab, action_set: str) -> Floats:
    """Play many runs on one instance, and return V in the shape (seeds, rounds, d, d)."""
    rounds = _rounds(lab)
    seeds = lab.size(20, full=400 if action_set == "LCH" else 100)
    # A diagnostic is one number, so each entry of the upper triangle has its own.
    entries = {f"gram_{i}{j}": (i, j) for i, j in combinations_with_replacement(range(_D), 2)}
    runs = lab.play(
        f"Linear{action_set}",
        _THOMPSON,
        horizon=rounds[-1],
        seeds=seeds,
        diagnostics=[_gram_entry(column, i, j) for column, (i, j) in entries.items()],
        theta=_THETA,
        instance_seed=0,
    )
    grams = np.empty((seeds, len(rounds), _D, _D))
    for column, (i, j) in entries.items():
        entry = np.transpose(at_rounds(runs, rounds, column))
        grams[..., i, j] = entry
        grams[..., j, i] = entry
    return grams


def _gram_entry(column: str, i: int, j: int) -> Diagnostic:
    return Diagnostic(column, title=column, measure=lambda checkpoint: checkpoint.agent.gram[i, j])
