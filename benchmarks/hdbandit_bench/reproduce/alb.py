"""Claims on ALB, in Banerjee, Ghosh, Ray Chowdhury and Gopalan (AISTATS 2023, arXiv:2207.11597).

ALB plays OFUL in epochs of doubling length, and after each one it tightens its bound on ‖θ‖.
"""

import numpy as np
from matplotlib.axes import Axes

from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import paired, ratio_of
from hdbandit_bench.report.names import bracketed, number
from hdbandit_bench.reproduce.claims import (
    TOLERANCE,
    Claim,
    Finding,
    Remark,
    bound_exponent,
    exponent,
)
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import PRESETS, Lab, at_rounds
from hdbandit_gym.support.arrays import Floats

_TRUE_NORM = 1
_NORM_BOUNDS = [10, 100, 1000, 10_000]
_TYPICAL_NORM_BOUND = 100

_FIRST_EPOCH_ROUNDS = 100
_FITTED_EPOCHS = np.arange(6, 12)
_HORIZON_OF_ALL_EPOCHS = 250_000  # The last of them ends at round 204,700.


def alb(lab: Lab) -> Finding:
    """ALB on the sphere with d = 5 and ‖θ‖ = 1, when it is given a loose bound b on that.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    horizon = lab.size(30_000, full=300_000)
    labels = [("Round n", "Norm estimate − ‖θ‖"), ("Bound b", f"Regret at {horizon:,} rounds")]
    figure, (by_round, by_bound) = panels("", labels)
    claims = [_check_norm_estimate(lab, by_round)]

    remarks = []
    for preset in PRESETS:
        regrets = _regrets_by_bound(lab, f"alb,preset={preset}", horizon)
        oful_regrets = _regrets_by_bound(lab, f"oful,preset={preset}", horizon)
        draw(by_bound, _NORM_BOUNDS, regrets, f"ALB, {preset}")
        draw(by_bound, _NORM_BOUNDS, oful_regrets, f"OFUL, {preset}")
        claims.append(
            Claim(
                statement="Corollary 3.2: regret does not grow with the bound b",
                setting=f"ALB, {preset}; b from 10 to 10⁴",
                quantity="exponent of b",
                measured=exponent(_NORM_BOUNDS, regrets),
                control=exponent(_NORM_BOUNDS, oful_regrets).value,
                at_most=TOLERANCE,
            )
        )
        remarks += _remarks_on_oful(preset, regrets, oful_regrets)
    return Finding(finish(figure), claims, remarks)


def _check_norm_estimate(lab: Lab, axes: Axes) -> Claim:
    """Play and draw how far ALB's estimate of ‖θ‖ is too large after each of six epochs."""
    runs = lab.play(
        "LinearSphere", "alb,preset=paper", _HORIZON_OF_ALL_EPOCHS, norm_bound=_TYPICAL_NORM_BOUND
    )
    epoch_ends = _FIRST_EPOCH_ROUNDS * (2**_FITTED_EPOCHS - 1)
    next_checkpoints = runs.rounds[np.searchsorted(runs.rounds, epoch_ends + 1)]
    estimates = at_rounds(runs, next_checkpoints, "norm_estimate")
    excess = [estimate - _TRUE_NORM for estimate in estimates]
    # The lemma's logarithm is the number of the epoch.
    power = bound_exponent(epoch_ends / _FIRST_EPOCH_ROUNDS, power=-0.25, log_power=1)
    draw(axes, epoch_ends, excess, "ALB, paper")
    draw_bound(axes, epoch_ends, power)
    return Claim(
        statement="Lemma 3.1: the norm estimate nears ‖θ‖ as n^−0.25, up to a logarithm",
        setting="ALB, paper",
        quantity="exponent of n",
        measured=exponent(epoch_ends, excess),
        at_most=power + TOLERANCE,
    )


def _regrets_by_bound(lab: Lab, agent: str, horizon: int) -> list[Floats]:
    return [lab.regrets("LinearSphere", agent, horizon, norm_bound=b) for b in _NORM_BOUNDS]


def _remarks_on_oful(
    preset: str, regrets: list[Floats], oful_regrets: list[Floats]
) -> list[Remark]:
    """Say how much OFUL of the same preset suffers from a loose bound, and how ALB compares."""
    growth = bracketed(exponent(_NORM_BOUNDS, oful_regrets), digits=2)
    remarks = [Remark("OFUL's regret against b", f"OFUL, {preset}", f"exponent of b {growth}")]
    for place in 0, -1:
        ours, theirs = regrets[place], oful_regrets[place]
        ratio = bracketed(ratio_of(paired(ours, theirs)), digits=2)
        remarks.append(
            Remark(
                subject="ALB's regret over OFUL's",
                setting=f"both {preset}; b = {_NORM_BOUNDS[place]:,}",
                measurement=f"{ratio}: {number(ours.mean())} against {number(theirs.mean())}",
            )
        )
    return remarks
