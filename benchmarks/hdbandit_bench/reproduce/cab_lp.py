"""CAB-LP's claims, in Tyagi, Stich and Gärtner (Theory of Computing Systems 58, 2016).

The reward depends on k linear combinations of d coordinates. In phase 1 CAB-LP estimates their
subspace from probes that it repeats N times each, and in phase 2 it plays on that subspace.
"""

import gymnasium as gym
import numpy as np

from hdbandit_agents import theorem3_sizes
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.names import bracketed
from hdbandit_bench.reproduce.claims import TOLERANCE, Claim, Finding, Remark, exponent, rate_claim
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import PRESETS, Lab
from hdbandit_gym.support.arrays import Floats

_N_HORIZONS = 5  # Each is twice the one before.

# The source of the bound n^(1−p) · (log n)^p, with its k and p. Theorem 3 has p = 1/(k+2), but also
# a term n^(4/(k+2)), which says nothing for k ≤ 2. Remark 3 covers those, with p = 0.5/(k+2).
_BOUNDS = (("Remark 3", 2, 0.5 / 4), ("Theorem 3", 3, 1 / 5))

_N_PROBES = 2_010  # 10 centers, each by itself and with a step in each of 200 directions
_QUICK_REPEATS = [10, 30, 100, 300]
_FULL_REPEATS = [*_QUICK_REPEATS, 1_000, 3_000, 10_000]
_POWER_OF_REPEATS = -0.25

_DIMENSIONS = [300, 1000, 3000, 10_000]
_POWER_OF_D = -1
_CONDITIONING_SAMPLES = 1_000
_CONDITIONING_SEEDS = 10


def cab_lp(lab: Lab) -> Finding:
    """CAB-LP's regret against the horizon, on the bump in 20 dimensions.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    shortest = lab.size(2**15, full=2**20)
    horizons = [shortest * 2**doublings for doublings in range(_N_HORIZONS)]
    figure, row = panels("", [("Horizon n", f"Regret, {preset} preset") for preset in PRESETS])
    remarks = []
    for preset, axes in zip(PRESETS, row, strict=True):
        agent = f"cab-lp,preset={preset}"
        for source, k, log_power in _BOUNDS:
            power = 1 - log_power
            regrets = {horizon: lab.regrets("LowRank", agent, horizon, k=k) for horizon in horizons}
            draw(axes, horizons, list(regrets.values()), f"k = {k}")
            draw_bound(axes, horizons, power, log_power)
            setting = f"CAB-LP, {preset}, phase 1 cut to fit; k = {k}"
            rate = rate_claim(source, setting, regrets, power, log_power)
            subject = f"Beside {source}'s n^{power:.3g}"  # No theorem covers such a phase 1.
            remarks.append(Remark(subject, rate.setting, rate.measurement))
    return Finding(finish(figure), [], [*remarks, _remark_on_phase_1()])


def cab_lp_dimension(lab: Lab) -> Finding:
    """CAB-LP's regret against d, on the saddle with k = 2, which is of Corollary 1's class.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    horizon = lab.size(2**17, full=2**21)
    dimensions = [5, 10, 20, 40]
    subject = "Beside Corollary 1's d^8"
    figure, (axes,) = panels("", [("Dimension d", f"Regret at {horizon:,} rounds")])
    remarks = []
    for name, agent in {
        "CAB-LP, paper, phase 1 cut to fit": "cab-lp,preset=paper",
        "CAB-LP, practical, phase 1 cut to fit": "cab-lp",
        "Default": "default",
    }.items():
        regrets = [lab.regrets("LowRank", agent, horizon, d=d, reward="saddle") for d in dimensions]
        draw(axes, dimensions, regrets, name)
        if agent != "default":
            growth = bracketed(exponent(dimensions, regrets), digits=2)
            remarks.append(Remark(subject, f"{name}; d from 5 to 40", f"exponent of d {growth}"))

    lengths = [
        float(theorem3_sizes(d, 2, horizon, 0.1, _saddle_conditionings(d).mean()).rounds)
        for d in _DIMENSIONS
    ]
    power, _ = np.polyfit(np.log(_DIMENSIONS), np.log(lengths), deg=1)
    setting = "The rounds of phase 1 with the theorem's own sizes, computed; d from 300 to 10,000"
    remarks.append(Remark(subject, setting, f"exponent of d {power:.2f}"))
    return Finding(finish(figure), [], remarks)


def _remark_on_phase_1() -> Remark:
    """Say how long phase 1 would take if it were not cut to fit the horizon."""
    instance = gym.make("HDBandit-LowRank-v0", k=3).get_wrapper_attr("instance")
    alpha = instance.conditioning(_CONDITIONING_SAMPLES)
    sizes = theorem3_sizes(
        d=20, k=3, horizon=10**6, noise_std=0.1, conditioning=alpha, smoothness=4.0
    )
    return Remark(
        subject="Phase 1 with Theorem 3's own sizes",
        setting="k = 3, n = 10⁶",
        measurement=f"{sizes.rounds:.0e} rounds",
    )


def subspace_recovery(lab: Lab) -> Finding:
    """The error of CAB-LP's subspace against the repeats N, on the bump with d = 10 and k = 2.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    repeats = lab.size(_QUICK_REPEATS, full=_FULL_REPEATS)
    seeds_by_preset = {"paper": lab.size(10, full=100), "practical": lab.size(10, full=50)}
    figure, (axes,) = panels("", [(f"Repeats N of {_N_PROBES:,} probes", "Subspace error")])
    claims = []
    for preset, seeds in seeds_by_preset.items():
        errors = [_subspace_errors(lab, preset, count, seeds) for count in repeats]
        draw(axes, repeats, errors, preset)
        draw_bound(axes, repeats, _POWER_OF_REPEATS)
        claims.append(
            Claim(
                statement="Proposition 1: the subspace error falls as N^−0.25 or faster",
                setting=f"CAB-LP, {preset}; N from {repeats[0]} to {repeats[-1]:,}",
                quantity="exponent of N",
                measured=exponent(repeats, errors),
                at_most=_POWER_OF_REPEATS + TOLERANCE,
            )
        )
    return Finding(finish(figure), claims)


def _subspace_errors(lab: Lab, preset: str, repeats: int, seeds: int) -> Floats:
    """Play phase 1 and a single round more, and return each seed's error."""
    agent = f"cab-lp,preset={preset},resolution=1,n_directions=200,repeats={repeats}"
    horizon = _N_PROBES * repeats + 1
    return lab.play("LowRank", agent, horizon, seeds=seeds, d=10).finals("subspace_error")


def conditioning(lab: Lab) -> Finding:
    """The conditioning α of (11) against d, for a reward of Proposition 3's class.

    Parameters
    ----------
    lab : Lab
        It is not used, as α belongs to the reward and no agent plays.
    """
    alphas = [_saddle_conditionings(d) for d in _DIMENSIONS]
    figure, (axes,) = panels("", [("Dimension d", "Conditioning α")])
    draw(axes, _DIMENSIONS, alphas, "saddle")
    draw_bound(axes, _DIMENSIONS, _POWER_OF_D)
    claim = Claim(
        statement="Proposition 3: α = Θ(1/d)",
        setting="saddle; k = 2",
        quantity="exponent of d",
        measured=exponent(_DIMENSIONS, alphas),
        at_least=_POWER_OF_D - TOLERANCE,
        at_most=_POWER_OF_D + TOLERANCE,
    )
    return Finding(finish(figure), [claim])


def _saddle_conditionings(d: int) -> Floats:
    """Estimate α of one instance several times, each from other samples."""
    env = gym.make("HDBandit-LowRank-v0", d=d, reward="saddle")
    instance = env.get_wrapper_attr("instance")
    seeds = range(_CONDITIONING_SEEDS)
    return np.array([instance.conditioning(_CONDITIONING_SAMPLES, seed=seed) for seed in seeds])
