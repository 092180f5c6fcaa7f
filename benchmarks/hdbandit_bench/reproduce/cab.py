"""Theorem 1 of Tyagi, Stich and Gärtner (Theory of Computing Systems 58, 2016), under noise."""

import numpy as np

from hdbandit_bench.report.canvas import panels
from hdbandit_bench.reproduce.claims import (
    TOLERANCE,
    Claim,
    Finding,
    exponent,
    rate_claim,
    steepest,
)
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import PRESETS, Lab

_HORIZONS = [3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000, 10_000_000]


def cab_rate(lab: Lab) -> Finding:
    """CAB's regret against the horizon, on the cone in 20 dimensions."""
    figure, row = panels("", [("Horizon n", f"Regret, {preset} preset") for preset in PRESETS])
    claims = []
    for preset, axes in zip(PRESETS, row, strict=True):
        for alpha, k in (1.0, 1), (0.5, 1), (1.0, 2), (1.0, 3):
            agent, shape = f"cab,preset={preset}", f"α = {alpha:g}, k = {k}"
            if preset == "paper":  # It never uses the horizon, so one run gives every point.
                longest = lab.size(4 * 10**6, full=10**9 if k == 3 else 10**8)
                curve = lab.doublings("FewVars", agent, longest, alpha=alpha, k=k)
                regrets = dict(list(curve.items())[-5:])
            else:  # Its regret hangs on how near its one grid comes to the peak: many instances.
                horizons, seeds = lab.size((_HORIZONS[:-2], 20), full=(_HORIZONS, 100))
                curve = regrets = {
                    n: lab.regrets("FewVars", agent, n, seeds=seeds, alpha=alpha, k=k)
                    for n in horizons
                }
            powers = (alpha + k) / (2 * alpha + k), alpha / (2 * alpha + k)
            draw(axes, list(curve)[-10:], list(curve.values())[-10:], shape)
            draw_bound(axes, list(regrets), *powers)
            claims.append(rate_claim("Theorem 1", f"CAB, {preset}; {shape}", regrets, *powers))
    return Finding(finish(figure), claims)


def cab_dimension(lab: Lab) -> Finding:
    """CAB's regret against d, on the cone with k = 2."""
    horizon, seeds = lab.size((300_000, 10), full=(1_000_000, 40))
    figure, (axes,) = panels("", [("Dimension d", f"Regret at {horizon:,} rounds")])
    dimensions, claims = [8, 20, 64, 256, 1024], []
    blind = [horizon / 10**4 * lab.regrets("FewVars", "uniform", 10**4, seeds=seeds, d=8)]
    for preset in PRESETS:
        agent = f"cab,preset={preset}"
        regrets = [lab.regrets("FewVars", agent, horizon, seeds=seeds, d=d) for d in dimensions]
        draw(axes, dimensions, regrets, f"CAB, {preset}")
        draw_bound(axes, dimensions, 0, 0.25)
        claims.append(
            Claim(
                "Theorem 1: regret grows as (log d)^0.25 at most",
                f"CAB, {preset}; d from 8 to 1,024",
                "exponent of log d",
                exponent(np.log(dimensions), regrets),
                control=steepest(np.log(dimensions), regrets[0], blind[0].mean()),
                at_most=0.25 + TOLERANCE,
            )
        )
    draw(axes, dimensions, blind * len(dimensions), "Uniform")
    return Finding(finish(figure), claims)
