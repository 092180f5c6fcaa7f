"""Claims on the Gram matrix, in Banerjee, Ghosh, Ray Chowdhury and Gopalan (AISTATS 2023).

The Gram matrix V sums xxᵀ over the actions played. On a curved set around the origin, an agent with
low regret explores without meaning to: the least eigenvalue λ_min of V grows as √n. The paper is
arXiv:2207.11597.
"""

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes

from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import Estimate, jackknife_means, mean_of
from hdbandit_bench.report.names import bracketed
from hdbandit_bench.reproduce.claims import TOLERANCE, Claim, Finding, Remark
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.gram_runs import AGENTS, THETA, GramRuns
from hdbandit_bench.reproduce.measure import Lab

_POWER = 0.5  # of n, in the growth of λ_min

_FIGURE_2_SEEDS = 20
_FIGURE_2_HORIZON = 100_000
_BAND_DEVIATIONS = 3
_DRAWN_FROM = 30  # These two are rounds.
_CHECKED_FROM = 5000

_CURVED_SETS = ("Sphere", "Ellipsoid", "LCH")  # The action sets that Theorem 2.3 covers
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
            "LinearSphere", AGENTS["LinTS"], _FIGURE_2_HORIZON, seeds=_FIGURE_2_SEEDS, theta=theta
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
    figure, row = panels("", [("Round n", f"λ_min of the mean of V, {name}") for name in AGENTS])
    claims = []
    remarks = []
    for agent, axes in zip(AGENTS, row, strict=True):
        # No theorem covers finite arms, so they are the control.
        finite = _draw_growth(axes, GramRuns.played(lab, agent, "Finite"), "Finite")
        remarks.append(_exponent_remark("λ_min with finite arms", f"{agent}, paper", finite))
        for action_set in _CURVED_SETS:
            runs = GramRuns.played(lab, agent, action_set)
            setting = f"{agent}, paper; {action_set}"
            claim = Claim(
                statement="Theorem 2.3: λ_min grows as √n at least",
                setting=setting,
                quantity="exponent of n",
                measured=_draw_growth(axes, runs, action_set),
                control=finite.value,
                at_least=_POWER - TOLERANCE,
            )
            draw_bound(axes, runs.rounds, _POWER)
            claims.append(claim)
            remarks.append(_remark_on_the_premise(runs, setting))
            if action_set == "LCH":
                remarks += _remarks_on_the_pieces(lab, agent, runs)
        if agent == "LinTS":  # OFUL's optimism is only approximate on an ℓ_p sphere.
            claim = Claim(
                statement="Theorem F.2: λ_min grows as a power of n, faster than with finite arms",
                setting=f"{agent}, paper; Lp",
                quantity="exponent of n",
                measured=_draw_growth(axes, GramRuns.played(lab, agent, "Lp"), "Lp"),
                control=finite.value,
                at_least=finite.high,
            )
            claims.append(claim)
    return Finding(finish(figure), claims, remarks)


def off_center(lab: Lab) -> Finding:
    """λ_min of the mean Gram matrix on a unit sphere around −θ, whose best action is the origin.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    theta = THETA / np.linalg.norm(THETA)
    figure, (axes,) = panels("", [("Round n", "λ_min of the mean of V")])
    claims = []
    remarks = []
    for agent in AGENTS:
        runs = GramRuns.played(
            lab, agent, "Ellipsoid", theta=theta, center=-theta, condition_number=1
        )
        setting = f"{agent}, paper; a sphere around −θ"
        claims.append(
            Claim(
                statement="Section A.3: Theorem 2.3 holds on an ellipsoid with any center",
                setting=setting,
                quantity="exponent of n",
                measured=_draw_growth(axes, runs, agent),
                at_least=_POWER - TOLERANCE,
            )
        )
        draw_bound(axes, runs.rounds, _POWER)
        remarks.append(_remark_on_the_premise(runs, setting))
    return Finding(finish(figure), claims, remarks)


def _draw_growth(axes: Axes, runs: GramRuns, label: str) -> Estimate:
    """Draw λ_min against the round, and return its exponent."""
    lambda_min = runs.lambda_min()
    draw(axes, runs.rounds, [Estimate.of(replicates) for replicates in lambda_min.T], label)
    return runs.exponent(lambda_min)


def _exponent_remark(subject: str, setting: str, exponent: Estimate) -> Remark:
    return Remark(subject, setting, f"exponent of n {bracketed(exponent, digits=2)}")


def _remark_on_the_premise(runs: GramRuns, setting: str) -> Remark:
    exponent = runs.exponent(jackknife_means(runs.regrets))
    return _exponent_remark("The theorem's premise: regret grows as √n", setting, exponent)


def _remarks_on_the_pieces(lab: Lab, agent: str, runs: GramRuns) -> list[Remark]:
    """Set the LCH surface, which is a union of ellipsoids, beside the one with its optimum."""
    env = gym.make("HDBandit-LinearLCH-v0", theta=THETA, instance_seed=0)
    matrices = env.get_wrapper_attr("problem").action_set.matrices
    own_piece = max(matrices, key=lambda matrix: THETA @ matrix @ THETA)
    alone = GramRuns.played(lab, agent, "Ellipsoid", matrix=own_piece)
    remarks = []
    for name, each in ("LCH", runs), ("only the ellipsoid of LCH's optimum", alone):
        lambda_min = each.lambda_min()
        first, *_, last = lambda_min[0] / np.sqrt(each.rounds)
        exponent = bracketed(each.exponent(lambda_min), digits=2)
        measurement = f"from {first:.2f} to {last:.2f}; exponent of n {exponent}"
        remarks.append(Remark("λ_min/√n, first and last", f"{agent}, paper; {name}", measurement))
    return remarks


def weak_directions(lab: Lab) -> Finding:
    """The largest cosine between the optimum and any eigenvector of V but the first.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    figure, (axes,) = panels("", [("Round n", "Largest cosine")])
    claims = []
    for action_set in _CURVED_SETS:
        env = gym.make(f"HDBandit-Linear{action_set}-v0", theta=THETA, instance_seed=0)
        optimum = env.get_wrapper_attr("instance").optimal_action
        rounds, grams, _ = GramRuns.played(lab, "LinTS", action_set)
        _, eigenvectors = np.linalg.eigh(grams)
        weak = eigenvectors[..., :-1]  # The last column has the largest eigenvalue.
        cosines = np.abs(optimum @ weak).max(axis=-1) / np.linalg.norm(optimum)  # seed by round
        draw(axes, rounds, list(cosines.T), action_set)
        claims.append(
            Claim(
                statement="Remark 2.7: weak directions are nearly orthogonal to the optimum",
                setting=f"LinTS, paper; {action_set}",
                quantity=f"cosine at n = {rounds[-1]:,}",
                measured=mean_of(cosines[:, -1]),
                at_most=_NEARLY_ORTHOGONAL,
            )
        )
    return Finding(finish(figure), claims)
