"""CAB against adversaries, in Tyagi, Stich and Gärtner (Theory of Computing Systems 58, 2016).

Where the peak or the tuple changes, regret against a fixed action turns negative, and then meets
any bound. So Theorem 1's adversary keeps one reward, and Lemma 2's regret is taken against the best
Q-hard sequence of actions, which its proof bounds.
"""

import math
from typing import Any

import numpy as np

from hdbandit_agents.continuum.cab import lemma_resolution
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.names import power_of_ten
from hdbandit_bench.reproduce.claims import (
    TOLERANCE,
    Claim,
    Finding,
    bound_exponent,
    exponent,
    rate_claim,
    steepest,
)
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import PRESETS, Lab
from hdbandit_gym.support.arrays import Floats, Ints

_POWERS, _POINTS = (0.75, 0.25), 7


def _horizons(lab: Lab) -> Ints:
    """No powers of two, at which the adversary would switch just as an epoch begins."""
    return 3 * 2 ** np.arange(_POINTS) * lab.size(2**12, full=2**18)


def cab_adversaries(lab: Lab) -> Finding:
    """CAB with Exp3, against an adversary that plays the cone with k = 2 in every round."""
    figure, (axes,) = panels("", [("Horizon n", "Regret")])
    agent, horizons = "cab,routine=exp3,preset=", _horizons(lab)
    task: dict[str, Any] = {"seeds": lab.size(10, full=20), "noise_std": 0}
    anytime = lab.doublings("FewVars", f"{agent}paper", horizons[-1], **task)
    claims = []
    for preset, regrets in {
        "paper": dict(list(anytime.items())[-_POINTS:]),
        "practical": {n: lab.regrets("FewVars", f"{agent}practical", n, **task) for n in horizons},
    }.items():
        draw(axes, list(regrets), list(regrets.values()), f"CAB, {preset}")
        draw_bound(axes, list(regrets), *_POWERS)
        claims.append(rate_claim("Theorem 1", f"CAB, {preset}, with Exp3", regrets, *_POWERS))

    ends, expected = 2.0 ** np.arange(9, 41), np.cumsum([_expected(2**j) for j in range(8, 40)])
    axes.plot(horizons, np.interp(horizons, ends, expected), ":k", label="Paper, by mean weights")
    windows = [slice(last - _POINTS, last) for last in range(_POINTS, len(ends))]
    fitted = [(ends[w], np.polyfit(np.log(ends[w]), np.log(expected[w]), 1)[0]) for w in windows]
    now = next(slope for n, slope in fitted if n[-1] >= horizons[-1])
    met = next(n[-1] for n, slope in fitted if slope <= bound_exponent(n, *_POWERS) + TOLERANCE)
    found = f"exponent of n {now:.2f} here, and as needed from n = {power_of_ten(met)}"
    remark = "Exp3 with its mean weights, computed", "CAB, paper", found
    return Finding(finish(figure), claims, [remark])


def _expected(rounds: int) -> float:
    """The regret of an epoch if each arm's weight were exp(−η · its gap · t), with d = 20."""
    resolution = math.ceil(lemma_resolution(rounds, 20, 2, 1.0))
    n_arms = math.ceil(2 * math.e**2 * math.log(20)) * resolution**2
    gamma = min(1, math.sqrt(n_arms * math.log(n_arms) / ((math.e - 1) * rounds)))
    levels = (np.indices((resolution, resolution)).reshape(2, -1).T + 1) / resolution
    arms = np.vstack([levels, levels[:, [0, 0]]])  # Half of the partitions miss the pair.
    eta, regrets = gamma / n_arms, []
    for peak in np.random.default_rng(0).uniform(0.2, 0.8, (20, 2)):
        gaps = np.linalg.norm(arms - peak, axis=1) / math.sqrt(2)
        weighted = -math.log(np.mean(np.exp(-eta * rounds * gaps))) / eta  # summed over t
        regrets.append(gamma * rounds * gaps.mean() + (1 - gamma) * weighted)
    return float(np.mean(regrets))


def _tracking(lab: Lab, agent: str, horizon: int, hardness: int, **more: Any) -> Floats:
    # For an even Q, the best action of each round, which earns 1, changes only with the tuple.
    runs = lab.play("FewVarsSwitching", agent, horizon, adversary="trap", hardness=hardness, **more)
    return horizon - runs.finals("cumulative_reward")


def cab_switching(lab: Lab) -> Finding:
    """CAB with Exp3.S against the trap, with k = 2 and one change of the tuple."""
    figure, (axes,) = panels("", [("Horizon n", "Regret against the best sequence")])
    horizons, seeds, claims = _horizons(lab), lab.size(10, full=20), []
    for preset in PRESETS:
        regrets = {n: _tracking(lab, f"cab,preset={preset}", n, 2, seeds=seeds) for n in horizons}
        draw(axes, horizons, list(regrets.values()), f"CAB, {preset}")
        draw_bound(axes, horizons, *_POWERS)
        claims.append(rate_claim("Lemma 2's proof", f"CAB, {preset}; Q = 2", regrets, *_POWERS))
    return Finding(finish(figure), claims)


def cab_hardness(lab: Lab) -> Finding:
    """CAB with Exp3.S against the number of tuples Q, known (Lemma 2) or not (Remark 2)."""
    known = lab.size((10**6, [2, 4, 6, 8], 10), full=(3 * 2**21, [2, 4, 8, 16, 32], 20))
    cases = [("Lemma 2's proof", "known", 0.25, *known)]
    if lab.full:  # In fewer rounds, regret has no room to grow as Q before it is random play's.
        cases.append(("Remark 2's proof", "unknown", 1.0, 3 * 2**23, [2, 4, 6], 10))
    figure, row = panels("", [(f"Q, {case[1]}", f"Regret at {case[3]:,} rounds") for case in cases])
    claims = []
    for axes, (source, case, power, horizon, hardnesses, seeds) in zip(row, cases, strict=True):
        more = {"seeds": seeds, "hide": "" if case == "known" else "hardness"}
        blind = [horizon / 10**4 * _tracking(lab, "uniform", 10**4, q) for q in hardnesses]
        for preset in PRESETS:
            agent = f"cab,preset={preset}"
            regrets = [_tracking(lab, agent, horizon, q, **more) for q in hardnesses]
            draw(axes, hardnesses, regrets, f"CAB, {preset}")
            draw_bound(axes, hardnesses, power)
            claims.append(
                Claim(
                    f"{source}: regret grows as Q^{power:g} at most",
                    f"CAB, {preset}; Q {case}, from 2 to {hardnesses[-1]}",
                    "exponent of Q",
                    exponent(hardnesses, regrets),
                    control=steepest(hardnesses, regrets[0], blind[-1].mean()),
                    at_most=power + TOLERANCE,
                )
            )
        draw(axes, hardnesses, blind, "Uniform")
    return Finding(finish(figure), claims)
