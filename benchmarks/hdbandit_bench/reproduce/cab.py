"""The claims of Tyagi, Stich and Gärtner (Theory of Computing Systems 58, 2016)."""

from itertools import product
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_agents import theorem3_sizes
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.reproduce.claims import (
    TOLERANCE,
    Claim,
    Finding,
    bound_exponent,
    draw,
    exponent,
    finish,
    steepest,
)
from hdbandit_bench.reproduce.measure import Lab
from hdbandit_gym.support.arrays import Floats

HORIZONS = np.array([20_000, 50_000, 150_000, 400_000, 1_000_000])
PRESETS = ("paper", "practical")


def _rate(
    source: str, setting: str, regrets: dict[int, Floats], power: float, log_power: float
) -> Claim:
    """That regret grows as n^power · (log n)^log_power at most. Without learning it grows as n."""
    return Claim(
        f"{source}: regret grows as n^{power:.3g} at most",
        setting,
        "exponent of n",
        exponent(list(regrets), list(regrets.values())),
        control=1.0,
        at_most=bound_exponent(list(regrets), power, log_power) + TOLERANCE,
    )


def cab_rate(lab: Lab) -> Finding:
    """CAB's regret against the horizon, on the cone in 20 dimensions."""
    figure, row = panels("", [("Horizon n", f"Regret, {preset} preset") for preset in PRESETS])
    # The practical preset's regret hangs on how near its one grid comes to the peak, so it needs
    # more instances. Its rounds are cheaper.
    sizes = (HORIZONS, 10), (np.append([3_000, 8_000], HORIZONS), 20)
    claims = []
    for preset, axes, (horizons, seeds) in zip(PRESETS, row, sizes, strict=True):
        for alpha, k in (1.0, 1), (0.5, 1), (1.0, 2), (1.0, 3):
            agent, shape = f"cab,preset={preset}", f"α = {alpha:g}, k = {k}"
            regrets = {
                n: lab.regrets("FewVars", agent, n, seeds=seeds, alpha=alpha, k=k) for n in horizons
            }
            draw(axes, horizons, list(regrets.values()), shape)
            powers = (alpha + k) / (2 * alpha + k), alpha / (2 * alpha + k)
            claims.append(_rate("Theorem 1", f"CAB, {preset}; {shape}", regrets, *powers))
    return Finding(finish(figure), claims)


def cab_dimension(lab: Lab) -> Finding:
    """CAB's regret against d at 300,000 rounds, on the cone with k = 2."""
    figure, (axes,) = panels("", [("Dimension d", "Regret")])
    dimensions, horizon, claims = [8, 20, 64, 256, 1024], 300_000, []
    blind = [lab.regrets("FewVars", "uniform", horizon, d=8)] * len(dimensions)
    for preset in PRESETS:
        agent = f"cab,preset={preset}"
        regrets = [lab.regrets("FewVars", agent, horizon, d=d) for d in dimensions]
        draw(axes, dimensions, regrets, f"CAB, {preset}")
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
    draw(axes, dimensions, blind, "Uniform")
    return Finding(finish(figure), claims)


def cab_adversaries(lab: Lab) -> Finding:
    """CAB with Exp3 and Exp3.S against the trap, with k = 2, and against the number of tuples Q.

    Where the tuple changes, regret against a fixed action turns negative, and then meets any bound.
    So it is taken against the best Q-hard sequence of actions, which the proof of Lemma 2 bounds.
    """

    def tracking(agent: str, horizon: int, hardness: int, hide: str = "") -> Floats:
        # For an even Q, the best action of each round, which earns 1, changes only with the tuple.
        arguments: dict[str, Any] = {"adversary": "trap", "hardness": hardness}
        runs = lab.play("FewVarsSwitching", agent, horizon, hide=hide, **arguments)
        return horizon - runs.finals("cumulative_reward")

    labels = ("Horizon n", "Regret"), ("Hardness Q", "Regret at 1,000,000 rounds")
    figure, (by_horizon, by_hardness) = panels("", labels)
    claims, hardnesses = [], [2, 4, 6, 8]
    for preset in PRESETS:
        agent = f"cab,preset={preset}"
        fixed = {n: lab.regrets("FewVarsAdversarial", agent, n, adversary="trap") for n in HORIZONS}
        for source, case, by_n in (
            ("Theorem 1", "the trap", fixed),
            ("Lemma 2's proof", "Q = 2", {n: tracking(agent, n, 2) for n in HORIZONS}),
        ):
            draw(by_horizon, HORIZONS, list(by_n.values()), f"{preset}, {case}")
            claims.append(_rate(source, f"CAB, {preset}; {case}", by_n, 0.75, 0.25))

    blind = [100 * tracking("uniform", 10**4, q) for q in hardnesses]
    for preset, (source, hide, power) in product(
        PRESETS, [("Lemma 2's proof", "", 0.25), ("Remark 2's proof", "hardness", 1.0)]
    ):
        regrets = [tracking(f"cab,preset={preset}", 10**6, q, hide) for q in hardnesses]
        case = "Q unknown" if hide else "Q known"
        draw(by_hardness, hardnesses, regrets, f"{preset}, {case}")
        claims.append(
            Claim(
                f"{source}: regret grows as Q^{power:g} at most",
                f"CAB, {preset}; {case}, from 2 to 8",
                "exponent of Q",
                exponent(hardnesses, regrets),
                control=steepest(hardnesses, regrets[0], blind[-1].mean()),
                at_most=power + TOLERANCE,
            )
        )
    draw(by_hardness, hardnesses, blind, "Uniform")
    return Finding(finish(figure), claims)


def cab_lp(lab: Lab) -> Finding:
    """CAB-LP on the bump in 20 dimensions: its subspace against the repeats N, and its regret."""
    labels = ("Repeats N of 10,010 probes", "Subspace error"), ("Horizon n", "Regret")
    figure, (by_repeats, by_horizon) = panels("", labels)
    repeats, claims = [3, 10, 30, 100], []
    for preset in PRESETS:
        agent = f"cab-lp,preset={preset},routine=moss"  # A round of UCB-1 looks at every arm.
        errors = [
            lab.play(
                "LowRank", f"{agent},n_directions=1000,repeats={each}", 10_010 * each + 1
            ).finals("subspace_error")
            for each in repeats
        ]
        draw(by_repeats, repeats, errors, preset)
        claims.append(
            Claim(
                "Proposition 1: the subspace error falls as N^−0.25 or faster",
                f"CAB-LP, {preset}; k = 2",
                "exponent of N",
                exponent(repeats, errors),
                control=0.0,
                at_most=TOLERANCE - 0.25,
            )
        )
        # Theorem 3 has a term n^(4/(k+2)), which says nothing for k ≤ 2. Remark 3 covers those.
        for source, k, spare in (("Remark 3", 2, 0.5), ("Theorem 3", 3, 1.0)):
            regrets = {n: lab.regrets("LowRank", agent, n, k=k) for n in HORIZONS}
            draw(by_horizon, HORIZONS, list(regrets.values()), f"{preset}, k = {k}")
            setting, gain = (
                f"CAB-LP, {preset}, with MOSS, phase 1 cut to fit; k = {k}",
                spare / (k + 2),
            )
            claims.append(_rate(source, setting, regrets, 1 - gain, gain))
    alpha = gym.make("HDBandit-LowRank-v0", k=3).get_wrapper_attr("instance").conditioning(1_000)
    needed = theorem3_sizes(20, 3, 10**6, 0.1, alpha, smoothness=4.0).rounds
    remark = "Phase 1 with Theorem 3's own sizes", "k = 3, n = 10⁶", f"{needed:.0e} rounds"
    return Finding(finish(figure), claims, [remark])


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
