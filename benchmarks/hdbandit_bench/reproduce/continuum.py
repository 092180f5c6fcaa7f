"""The claims of Tyagi, Stich and Gärtner (2016)."""

import gymnasium as gym
import numpy as np

from hdbandit_agents import theorem3_sizes
from hdbandit_bench.reproduce.measure import Claim, Finding, draw, exponent, panels, play

HORIZONS = np.array([10**4, 3 * 10**4, 10**5, 3 * 10**5, 10**6, 3 * 10**6])
LOG_FACTORS = 0.07
"""How far a measured exponent may pass a theorem's, which leaves out logarithms."""


def cab_rate() -> Finding:
    """CAB's regret against the horizon, on the cone in 20 dimensions."""
    figure, (axes,) = panels(("Horizon", "Regret"))
    claims = []
    for agent, alpha, k in [
        *(("cab", a, k) for k in (1, 2, 3) for a in (1.0, 0.5)),
        ("cab,preset=paper", 1.0, 2),
    ]:
        regrets = [play("FewVars", agent, n, alpha=alpha, k=k).final() for n in HORIZONS]
        measured, rate = exponent(HORIZONS, regrets), (alpha + k) / (2 * alpha + k)
        name = f"{agent}, α = {alpha:g}, k = {k}"
        draw(axes, HORIZONS, regrets, name)
        claims.append(
            Claim(
                f"Theorem 1: regret grows as n^{rate:.2f} at most ({name})",
                f"n^{measured:.2f}",
                measured <= rate + LOG_FACTORS,
            )
        )
    return Finding(figure, claims)


def cab_dimension() -> Finding:
    """CAB's regret against d, beside a full grid: CAB told that k = d, with two levels an axis."""
    figure, (axes,) = panels(("Dimension d", "Regret at 100,000 rounds"))
    wide, narrow = [4, 8, 16, 100, 1000, 10_000], [4, 8, 12, 16, 20]
    ours = [play("FewVars", "cab", 100_000, d=d).final() for d in wide]
    full = [play("FewVars", f"cab,k={d},resolution=2", 100_000, d=d).final() for d in narrow]
    draw(axes, wide, ours, "CAB")
    draw(axes, narrow, full, "Full grid")
    growth, allowed = ours[-1] / ours[0], (np.log(wide[-1]) / np.log(wide[0])) ** 0.25
    return Finding(
        figure,
        [
            Claim(
                f"Theorem 1: regret grows as (log d)^¼: {allowed:.1f} times from d = 4 to 10⁴",
                f"{growth:.1f} times",
                growth <= 1.25 * allowed,
            ),
            Claim(
                "A full grid is far worse already at d = 16",
                f"{full[3] / ours[2]:.1f} times CAB's regret",
                full[3] > 3 * ours[2],
            ),
        ],
    )


def cab_adversaries() -> Finding:
    """CAB with Exp3 and Exp3.S against adversaries, and against the number of tuples Q."""
    figure, (by_horizon, by_hardness) = panels(
        ("Horizon", "Regret a round"), ("Hardness Q", "Regret a round at 10⁶"), yscale="linear"
    )
    claims, horizons = [], HORIZONS[[0, 2, 4, 5]]
    for env, source in (("FewVarsAdversarial", "Theorem 1"), ("FewVarsSwitching", "Lemma 2")):
        for adversary in ("drift", "trap"):
            each = np.array(
                [play(env, "cab", n, adversary=adversary).final() / n for n in horizons]
            )
            draw(by_horizon, horizons, each, f"{env}, {adversary}")
            bound = each[0] * (horizons[-1] / horizons[0]) ** (LOG_FACTORS - 0.25)
            claims.append(
                Claim(
                    f"{source}: regret a round falls as n^−0.25 or faster ({env}, {adversary})",
                    f"{each[0]:.3f} at 10⁴, {each[-1]:.3f} at 3·10⁶",
                    each[-1] <= max(bound, 0),
                )
            )

    hardness = np.array([2, 5, 20, 100, 500])
    for name, hide in (("Q known", ""), ("Q unknown", "hardness")):
        each = np.array(
            [
                play(
                    "FewVarsSwitching", "cab", 10**6, hide=hide, adversary="trap", hardness=q
                ).final()
                / 10**6
                for q in hardness
            ]
        )
        draw(by_hardness, hardness, each, name)
        # Regret against a fixed action may start below zero, so the growth is judged from Q = 20.
        power = exponent(hardness[2:], each[2:])
        (source, allowed) = ("Remark 2", 1.0) if hide else ("Lemma 2", 0.25)
        claims.append(
            Claim(
                f"{source}: regret grows as Q^{allowed:g} at most ({name})",
                f"Q^{power:.2f} from Q = 20 to 500",
                power <= allowed + LOG_FACTORS,
            )
        )
    return Finding(figure, claims)


def cab_lp() -> Finding:
    """CAB-LP on the bump with d = 20 and k = 2: its subspace against probes, and its regret."""
    figure, (by_budget, by_horizon) = panels(("Probes", "Subspace error"), ("Horizon", "Regret"))
    repeats, claims = np.array([1, 3, 10, 30, 100]), []
    probes = repeats * 10 * 1001
    for name, settings in (
        ("paper", "preset=paper"),
        ("centered", "centering=true"),
        ("least squares", "solver=least_squares"),
    ):
        agents = (f"cab-lp,{settings},n_directions=1000,repeats={each}" for each in repeats)
        errors = [
            play("LowRank", agent, n + 1).final("subspace_error")
            for agent, n in zip(agents, probes, strict=True)
        ]
        draw(by_budget, probes, errors, name)
        if name == "paper":
            power = exponent(probes, errors)
            claims.append(
                Claim(
                    "Proposition 1: the subspace error falls as probes^−0.25 or faster",
                    f"probes^{power:.2f}, to {errors[-1]:.2f} at 10⁶",
                    power <= LOG_FACTORS - 0.25,
                )
            )
    for agent in ("cab-lp", "cab-lp,preset=paper"):
        regrets = [play("LowRank", agent, n).final() for n in HORIZONS[:5]]
        draw(by_horizon, HORIZONS[:5], regrets, agent)
        power = exponent(HORIZONS[:5], regrets)
        claims.append(
            Claim(
                f"(35): regret grows as n^0.75 at most ({agent})",
                f"n^{power:.2f}",
                power <= 0.75 + LOG_FACTORS,
            )
        )
    conditioning = gym.make("HDBandit-LowRank-v0").get_wrapper_attr("instance").conditioning()
    needed = theorem3_sizes(20, 2, 10**6, 0.1, conditioning, smoothness=4.0).rounds
    claims.append(
        Claim(
            "Theorem 3: its own sizes fit a budget of 10⁶ rounds",
            f"phase 1 would take {needed:.0e} rounds",
            needed < 10**6,
        )
    )
    return Finding(figure, claims)


def conditioning() -> Finding:
    """The conditioning α of (11) against d, for a reward of Proposition 3's class."""
    figure, (axes,) = panels(("Dimension d", "α"))
    dimensions = np.array([30, 100, 300, 1000, 3000])
    envs = (gym.make("HDBandit-LowRank-v0", d=d, reward="saddle") for d in dimensions)
    alphas = [env.get_wrapper_attr("instance").conditioning() for env in envs]
    draw(axes, dimensions, alphas, "saddle")
    draw(axes, dimensions, alphas[-1] * dimensions[-1] / dimensions, "1/d", reference=True)
    power = exponent(dimensions, alphas)
    return Finding(
        figure, [Claim("Proposition 3: α = Θ(1/d)", f"d^{power:.2f}", abs(power + 1) < 0.1)]
    )
