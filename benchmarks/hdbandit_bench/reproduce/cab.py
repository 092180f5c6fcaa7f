"""Theorem 1 of Tyagi, Stich and Gärtner (Theory of Computing Systems 58, 2016), under noise.

For an α-Hölder reward of k out of d coordinates, it bounds CAB's regret in n rounds by a multiple
of n^((α+k)/(2α+k)) · (log n · log d · k^((k+6)/2))^(α/(2α+k)).
"""

import numpy as np

from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.names import power_of_ten
from hdbandit_bench.reproduce.claims import (
    TOLERANCE,
    Claim,
    Finding,
    exponent,
    rate_claim,
    steepest_exponent,
)
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import PRESETS, RANDOM_PLAY_ROUNDS, Lab, last_points
from hdbandit_gym.support.arrays import Floats

_ALPHAS_AND_KS = ((1.0, 1), (0.5, 1), (1.0, 2), (1.0, 3))
_QUICK_HORIZONS = [3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000]
_FULL_HORIZONS = [*_QUICK_HORIZONS, 3_000_000, 10_000_000]
_DRAWN_POINTS = 10
_FITTED_DOUBLINGS = 5  # With the paper's constants the rate appears late, so only the last count.

_DIMENSIONS = [8, 20, 64, 256, 1024]
_POWER_OF_LOG_D = 0.25  # α/(2α+k) for α = 1 and k = 2


def cab_rate(lab: Lab) -> Finding:
    """CAB's regret against the horizon, on the cone in 20 dimensions.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    figure, row = panels("", [("Horizon n", f"Regret, {preset} preset") for preset in PRESETS])
    claims = []
    for preset, axes in zip(PRESETS, row, strict=True):
        for alpha, k in _ALPHAS_AND_KS:
            if preset == "paper":
                curve = _paper_regrets(lab, alpha, k)
                fitted = last_points(curve, _FITTED_DOUBLINGS)
            else:
                curve = _practical_regrets(lab, alpha, k)
                fitted = curve
            power = (alpha + k) / (2 * alpha + k)
            log_power = alpha / (2 * alpha + k)
            case = f"α = {alpha:g}, k = {k}"
            drawn = last_points(curve, _DRAWN_POINTS)
            draw(axes, list(drawn), list(drawn.values()), case)
            draw_bound(axes, list(fitted), power, log_power)
            setting = f"CAB, {preset}; {case}"
            claims.append(rate_claim("Theorem 1", setting, fitted, power, log_power))
    return Finding(finish(figure), claims)


def _paper_regrets(lab: Lab, alpha: float, k: int) -> dict[int, Floats]:
    """The paper's preset never uses the horizon, so one run gives every point."""
    horizon = lab.size(4 * 10**6, full=10**9 if k == 3 else 10**8)
    return lab.doublings("FewVars", "cab,preset=paper", horizon, alpha=alpha, k=k)


def _practical_regrets(lab: Lab, alpha: float, k: int) -> dict[int, Floats]:
    """Its regret hangs on how near its one grid comes to the peak, so it plays many instances."""
    seeds = lab.size(20, full=100)
    return {
        horizon: lab.regrets(
            "FewVars", "cab,preset=practical", horizon, seeds=seeds, alpha=alpha, k=k
        )
        for horizon in lab.size(_QUICK_HORIZONS, full=_FULL_HORIZONS)
    }


def cab_dimension(lab: Lab) -> Finding:
    """CAB's regret against d, on the cone with k = 2.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    horizon = lab.size(300_000, full=1_000_000)
    seeds = lab.size(10, full=40)
    figure, (axes,) = panels("", [("Dimension d", f"Regret at {horizon:,} rounds")])
    # The regret of random play is the same for every d.
    short_run = lab.regrets("FewVars", "uniform", RANDOM_PLAY_ROUNDS, seeds=seeds, d=_DIMENSIONS[0])
    random_play = horizon / RANDOM_PLAY_ROUNDS * short_run
    log_dimensions = np.log(_DIMENSIONS)
    claims = []
    for preset in PRESETS:
        agent = f"cab,preset={preset}"
        regrets = [lab.regrets("FewVars", agent, horizon, seeds=seeds, d=d) for d in _DIMENSIONS]
        draw(axes, _DIMENSIONS, regrets, f"CAB, {preset}")
        draw_bound(axes, _DIMENSIONS, power=0, log_power=_POWER_OF_LOG_D)
        claims.append(
            Claim(
                statement=f"Theorem 1: regret grows as (log d)^{_POWER_OF_LOG_D} at most",
                setting=f"CAB, {preset}; d from {_DIMENSIONS[0]} to {_DIMENSIONS[-1]:,}",
                quantity="exponent of log d",
                measured=exponent(log_dimensions, regrets),
                control=steepest_exponent(log_dimensions, regrets[0], ceiling=random_play.mean()),
                at_most=_POWER_OF_LOG_D + TOLERANCE,
            )
        )
    draw(axes, _DIMENSIONS, [random_play] * len(_DIMENSIONS), "Uniform")
    return Finding(finish(figure), claims)


def cab_variables(lab: Lab) -> Finding:
    """CAB's regret against k from 1 to 4, on the cone in 20 dimensions, beside the whole bound.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    horizon = lab.size(300_000, full=10_000_000)
    ks = np.arange(1, 5)
    logarithms = np.log(horizon) * np.log(20)
    bounds = (horizon ** (1.0 + ks) * logarithms * ks ** ((ks + 6) / 2)) ** (1 / (2 + ks))
    figure, (axes,) = panels("", [("The bound, for k = 1 to 4", f"Regret at {horizon:,} rounds")])
    short_run = lab.regrets("FewVars", "uniform", RANDOM_PLAY_ROUNDS, k=int(ks[-1]))
    random_play = horizon / RANDOM_PLAY_ROUNDS * short_run.mean()
    claims = []
    for preset in PRESETS:
        agent = f"cab,preset={preset}"
        regrets = [lab.regrets("FewVars", agent, horizon, k=k) for k in ks.tolist()]
        draw(axes, bounds, regrets, f"CAB, {preset}")
        draw_bound(axes, bounds, power=1)
        claims.append(
            Claim(
                statement="Theorem 1: regret grows with k no faster than its bound",
                setting=f"CAB, {preset}; k from 1 to 4, n = {power_of_ten(horizon)}",
                quantity="exponent of the bound",
                measured=exponent(bounds, regrets),
                control=steepest_exponent(bounds, regrets[0], ceiling=random_play),
                at_most=1 + TOLERANCE,
            )
        )
    return Finding(finish(figure), claims)
