"""Measurements on questions that the two papers leave open. They are remarks, and no claims."""

import math
from typing import Any

import numpy as np

from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import mean_of, paired, ratio_of
from hdbandit_bench.report.names import bracketed, power_of_ten
from hdbandit_bench.reproduce.claims import Finding, Remark
from hdbandit_bench.reproduce.drawing import draw, draw_regret, finish
from hdbandit_bench.reproduce.measure import REGRET, Lab, at_rounds

_D = 5
_QUICK_HORIZONS = [1_000, 10_000, 100_000]
_FULL_HORIZONS = [*_QUICK_HORIZONS, 1_000_000, 10_000_000]

_STRETCHES = 4
_SEEDS = 10


def optimism(lab: Lab) -> Finding:
    """Regret on the sphere with d = 5 and σ = ‖θ‖ = 1, over σ(d − 1)√n.

    That is what it costs to buy the best amount of information about each direction at the start.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    horizons = lab.size(_QUICK_HORIZONS, full=_FULL_HORIZONS)
    # These two never use the horizon, so one run gives every point.
    regrets = {
        name: at_rounds(lab.play("LinearSphere", name, horizons[-1], d=_D), horizons, REGRET)
        for name in ("oful", "lin-ts")
    }
    regrets["dither"] = [lab.regrets("LinearSphere", "dither", n, d=_D) for n in horizons]

    figure, (axes,) = panels("", [("Horizon n", "Regret over σ(d − 1)√n")])
    remarks = []
    for name, by_horizon in regrets.items():
        label = AGENTS[name].label
        shares = [
            mean_of(regret / ((_D - 1) * math.sqrt(n)))
            for n, regret in zip(horizons, by_horizon, strict=True)
        ]
        draw(axes, horizons, shares, label)
        for place in 1, -1:
            setting = f"{label}; n = {power_of_ten(horizons[place])}"
            remarks.append(Remark("Regret over σ(d − 1)√n", setting, bracketed(shares[place], 2)))
    axes.set_ylim(bottom=0)
    return Finding(finish(figure, log_y=False), [], remarks)


def moving_subspace(lab: Lab) -> Finding:
    """Regret on the bump with d = 20 and k = 2, when A and the peak change three times unannounced.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    stretch = lab.size(1_000, full=10_000)
    horizon = _STRETCHES * stretch
    task: dict[str, Any] = {"seeds": _SEEDS, "hardness": _STRETCHES, "hide": "hardness"}
    figure, (axes,) = panels("", [("Round n", "Regret")])
    remarks = []
    highest = 0.0
    for name in "subspace-zoom", "auto", "default":
        label = AGENTS[name].label
        runs = lab.play("LowRankSwitching", name, horizon, **task)
        draw_regret(axes, runs, label)
        regrets = runs.finals(REGRET)
        setting = f"{label}; n = {horizon:,}"
        remarks.append(Remark("Regret with three switches", setting, bracketed(mean_of(regrets))))
        if name == "default":
            continue
        highest = max(highest, regrets.max())
        # A new agent in each stretch plays so many independent instances of LowRank.
        apart = lab.regrets("LowRank", name, stretch, seeds=_STRETCHES * _SEEDS)
        restarted = np.reshape(apart, (_STRETCHES, _SEEDS)).sum(axis=0)
        ratio = bracketed(ratio_of(paired(regrets, restarted)), digits=2)
        remarks.append(Remark("That over its regret if restarted at each switch", setting, ratio))
    axes.set_ylim(0, highest)  # Doing nothing soon leaves the panel.
    axes.set_xticks(range(0, horizon + 1, stretch))  # at the switches
    return Finding(finish(figure, log_x=False), [], remarks)
