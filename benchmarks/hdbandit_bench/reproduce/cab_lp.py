"""CAB-LP's claims, in Tyagi, Stich and Gärtner (Theory of Computing Systems 58, 2016)."""

import gymnasium as gym
import numpy as np

from hdbandit_agents import theorem3_sizes
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.reproduce.claims import TOLERANCE, Claim, Finding, exponent, rate_claim
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import PRESETS, Lab
from hdbandit_gym.support.arrays import Floats


def cab_lp(lab: Lab) -> Finding:
    """CAB-LP's regret against the horizon, on the bump in 20 dimensions."""
    figure, row = panels("", [("Horizon n", f"Regret, {preset} preset") for preset in PRESETS])
    horizons, claims = [lab.size(2**15, full=2**20) << i for i in range(5)], []
    for preset, axes in zip(PRESETS, row, strict=True):
        # Theorem 3 has a term n^(4/(k+2)), which says nothing for k ≤ 2. Remark 3 covers those.
        for source, k, gain in (("Remark 3", 2, 0.5 / 4), ("Theorem 3", 3, 1 / 5)):
            regrets = {
                n: lab.regrets("LowRank", f"cab-lp,preset={preset}", n, k=k) for n in horizons
            }
            draw(axes, horizons, list(regrets.values()), f"k = {k}")
            draw_bound(axes, horizons, 1 - gain, gain)
            setting = f"CAB-LP, {preset}, phase 1 cut to fit; k = {k}"
            claims.append(rate_claim(source, setting, regrets, 1 - gain, gain))
    alpha = gym.make("HDBandit-LowRank-v0", k=3).get_wrapper_attr("instance").conditioning(1_000)
    needed = theorem3_sizes(20, 3, 10**6, 0.1, alpha, smoothness=4.0).rounds
    remark = "Phase 1 with Theorem 3's own sizes", "k = 3, n = 10⁶", f"{needed:.0e} rounds"
    return Finding(finish(figure), claims, [remark])


def subspace_recovery(lab: Lab) -> Finding:
    """The error of CAB-LP's subspace against the repeats N, on the bump with d = 10 and k = 2."""
    figure, (axes,) = panels("", [("Repeats N of 2,010 probes", "Subspace error")])
    repeats, claims = [10, 30, 100, 300, 1_000, 3_000, 10_000][: lab.size(4, full=7)], []
    for preset, seeds in zip(PRESETS, lab.size((10, 10), full=(100, 50)), strict=True):
        agent = f"cab-lp,preset={preset},resolution=1,n_directions=200"
        errors = [
            lab.play("LowRank", f"{agent},repeats={n}", 2_010 * n + 1, seeds=seeds, d=10).finals(
                "subspace_error"
            )
            for n in repeats
        ]
        draw(axes, repeats, errors, preset)
        draw_bound(axes, repeats, -0.25)
        claims.append(
            Claim(
                "Proposition 1: the subspace error falls as N^−0.25 or faster",
                f"CAB-LP, {preset}; N from 10 to {repeats[-1]:,}",
                "exponent of N",
                exponent(repeats, errors),
                control=0.0,
                at_most=TOLERANCE - 0.25,
            )
        )
    return Finding(finish(figure), claims)


def conditioning(lab: Lab) -> Finding:
    """The conditioning α of (11) against d, for a reward of Proposition 3's class."""

    def alphas(d: int) -> Floats:
        env = gym.make("HDBandit-LowRank-v0", d=d, reward="saddle")
        instance = env.get_wrapper_attr("instance")
        return np.array([instance.conditioning(samples=1_000, seed=seed) for seed in range(10)])

    figure, (axes,) = panels("", [("Dimension d", "Conditioning α")])
    dimensions = [300, 1000, 3000, 10_000]
    saddle = [alphas(d) for d in dimensions]
    draw(axes, dimensions, saddle, "saddle")
    draw_bound(axes, dimensions, -1)
    claim = Claim(
        "Proposition 3: α = Θ(1/d)",
        "saddle; k = 2",
        "exponent of d",
        exponent(dimensions, saddle),
        control=0.0,
        at_least=-1 - TOLERANCE,
        at_most=-1 + TOLERANCE,
    )
    return Finding(finish(figure), [claim])
