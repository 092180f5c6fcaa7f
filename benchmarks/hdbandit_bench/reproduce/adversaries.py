"""CAB against adversaries, in Tyagi, Stich and Gärtner (Theory of Computing Systems 58, 2016).

Where the peak or the tuple of relevant coordinates changes, regret against a fixed action turns
negative, and then meets any bound. So Theorem 1's adversary keeps one reward, and Lemma 2's regret
is taken against the best Q-hard sequence of actions, which its proof bounds. The hardness Q is the
number of stretches of rounds that each have one tuple.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from hdbandit_agents.continuum.cab import lemma_resolution
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.names import power_of_ten
from hdbandit_bench.reproduce.claims import (
    TOLERANCE,
    Claim,
    Finding,
    Remark,
    bound_exponent,
    exponent,
    rate_claim,
    steepest_exponent,
)
from hdbandit_bench.reproduce.drawing import draw, draw_bound, finish
from hdbandit_bench.reproduce.measure import PRESETS, RANDOM_PLAY_ROUNDS, Lab, last_points
from hdbandit_gym.support.arrays import Floats, Ints

# The environments' defaults, for which the bounds are n^0.75 · (log n)^0.25.
_D = 20
_K = 2
_ALPHA = 1.0
_POWER = 0.75
_LOG_POWER = 0.25

_N_HORIZONS = 7  # Each is twice the one before.

# The computed regret of Exp3 is a mean over random peaks, in epochs far longer than any run.
_EPOCH_LENGTHS = [2**power for power in range(8, 40)]
_N_PEAKS = 20
_LOWEST_PEAK = 0.2
_HIGHEST_PEAK = 0.8


def _horizons(lab: Lab) -> Ints:
    """Avoid powers of two, at which the adversary would switch just as an epoch begins."""
    shortest = 3 * lab.size(2**12, full=2**18)
    return shortest * 2 ** np.arange(_N_HORIZONS)


def cab_adversaries(lab: Lab) -> Finding:
    """CAB with Exp3, against an adversary that plays the cone with k = 2 in every round.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    horizons = _horizons(lab)
    task: dict[str, Any] = {"seeds": lab.size(10, full=20), "noise_std": 0}
    # The paper's preset never uses the horizon, so one run gives every point.
    paper = lab.doublings("FewVars", "cab,routine=exp3,preset=paper", horizons[-1], **task)
    practical = {
        horizon: lab.regrets("FewVars", "cab,routine=exp3,preset=practical", horizon, **task)
        for horizon in horizons
    }
    regrets_by_preset = {"paper": last_points(paper, _N_HORIZONS), "practical": practical}

    figure, (axes,) = panels("", [("Horizon n", "Regret")])
    claims = []
    for preset, regrets in regrets_by_preset.items():
        draw(axes, list(regrets), list(regrets.values()), f"CAB, {preset}")
        draw_bound(axes, list(regrets), _POWER, _LOG_POWER)
        setting = f"CAB, {preset}, with Exp3"
        claims.append(rate_claim("Theorem 1", setting, regrets, _POWER, _LOG_POWER))

    # No run is long enough to show the rate with Exp3, so a computed curve goes on from there.
    epoch_ends = 2.0 * np.array(_EPOCH_LENGTHS)
    computed = np.cumsum([_regret_with_mean_weights(rounds) for rounds in _EPOCH_LENGTHS])
    at_horizons = np.interp(horizons, epoch_ends, computed)
    axes.plot(horizons, at_horizons, ":k", label="Paper, by mean weights")
    remark = _remark_on_the_rate(epoch_ends, computed, longest_run=horizons[-1])
    return Finding(finish(figure), claims, [remark])


def _regret_with_mean_weights(rounds: int) -> float:
    """Compute the regret of one epoch, if each arm's weight in round t were exp(−η · gap · t)."""
    resolution = math.ceil(lemma_resolution(rounds, d=_D, k=_K, alpha=_ALPHA))
    n_partitions = math.ceil(_K * math.e**_K * math.log(_D))
    n_arms = n_partitions * resolution**_K
    gamma = min(1, math.sqrt(n_arms * math.log(n_arms) / ((math.e - 1) * rounds)))  # exploration
    eta = gamma / n_arms

    # Each arm is given by its two relevant coordinates. Half of the partitions put these in one
    # part, and so have only the grid's diagonal.
    grid = (np.indices((resolution, resolution)).reshape(_K, -1).T + 1) / resolution
    diagonal = grid[:, [0, 0]]
    arms = np.vstack([grid, diagonal])

    regrets = []
    for peak in np.random.default_rng(0).uniform(_LOWEST_PEAK, _HIGHEST_PEAK, (_N_PEAKS, _K)):
        gaps = np.linalg.norm(arms - peak, axis=1) / math.sqrt(_K)
        # The weighted mean of the gaps, integrated over t
        weighted = -math.log(np.mean(np.exp(-eta * rounds * gaps))) / eta
        regrets.append(gamma * rounds * gaps.mean() + (1 - gamma) * weighted)
    return float(np.mean(regrets))


def _remark_on_the_rate(horizons: Floats, regrets: Floats, longest_run: int) -> Remark:
    """Fit windows of a curve as the claims do, and say where its exponent meets the bound's."""
    fits = []
    for stop in range(_N_HORIZONS, len(horizons)):
        window = slice(stop - _N_HORIZONS, stop)
        slope, _ = np.polyfit(np.log(horizons[window]), np.log(regrets[window]), deg=1)
        fits.append((horizons[window], slope))
    slope_here = next(slope for sizes, slope in fits if sizes[-1] >= longest_run)
    meets_the_bound_at = next(
        sizes[-1]
        for sizes, slope in fits
        if slope <= bound_exponent(sizes, _POWER, _LOG_POWER) + TOLERANCE
    )
    return Remark(
        subject="Exp3 with its mean weights, computed",
        setting="CAB, paper",
        measurement=(
            f"exponent of n {slope_here:.2f} here, "
            f"and as needed from n = {power_of_ten(meets_the_bound_at)}"
        ),
    )


def _tracking_regrets(
    lab: Lab, agent: str, horizon: int, hardness: int, **arguments: Any
) -> Floats:
    """Return each seed's regret against the best Q-hard sequence of actions, on the trap."""
    runs = lab.play(
        "FewVarsSwitching", agent, horizon, adversary="trap", hardness=hardness, **arguments
    )
    # For an even Q, the best action of each round, which earns 1, changes only with the tuple.
    return horizon - runs.finals("cumulative_reward")


def cab_switching(lab: Lab) -> Finding:
    """CAB with Exp3.S against the trap, with k = 2 and one change of the tuple.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    horizons = _horizons(lab)
    seeds = lab.size(10, full=20)
    figure, (axes,) = panels("", [("Horizon n", "Regret against the best sequence")])
    claims = []
    for preset in PRESETS:
        agent = f"cab,preset={preset}"
        regrets = {
            horizon: _tracking_regrets(lab, agent, horizon, hardness=2, seeds=seeds)
            for horizon in horizons
        }
        draw(axes, horizons, list(regrets.values()), f"CAB, {preset}")
        draw_bound(axes, horizons, _POWER, _LOG_POWER)
        setting = f"CAB, {preset}; Q = 2"
        claims.append(rate_claim("Lemma 2's proof", setting, regrets, _POWER, _LOG_POWER))
    return Finding(finish(figure), claims)


class _HardnessSweep(NamedTuple):
    """One panel of `cab_hardness`.

    Attributes
    ----------
    source : str
        Where the paper bounds this regret.
    is_known : bool
        Whether the agent is told Q.
    power : float
        The bound's power of Q.
    horizon : int
        The rounds of each run.
    hardnesses : list of int
        The values of Q, which are even.
    seeds : int
        The number of runs at each.
    """

    source: str
    is_known: bool
    power: float
    horizon: int
    hardnesses: list[int]
    seeds: int

    @property
    def case(self) -> str:
        return "known" if self.is_known else "unknown"


def cab_hardness(lab: Lab) -> Finding:
    """CAB with Exp3.S against the number of tuples Q, known (Lemma 2) or not (Remark 2).

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    known = _HardnessSweep(
        source="Lemma 2's proof",
        is_known=True,
        power=0.25,
        horizon=lab.size(10**6, full=3 * 2**21),
        hardnesses=lab.size([2, 4, 6, 8], full=[2, 4, 8, 16, 32]),
        seeds=lab.size(10, full=20),
    )
    unknown = _HardnessSweep(
        source="Remark 2's proof",
        is_known=False,
        power=1.0,
        horizon=3 * 2**23,  # In fewer rounds, regret cannot grow as Q before it is random play's.
        hardnesses=[2, 4, 6],
        seeds=10,
    )
    sweeps = lab.size([known], full=[known, unknown])
    labels = [(f"Q, {sweep.case}", f"Regret at {sweep.horizon:,} rounds") for sweep in sweeps]
    figure, row = panels("", labels)
    claims = []
    for axes, sweep in zip(row, sweeps, strict=True):
        claims += _check_hardness(lab, sweep, axes)
    return Finding(finish(figure), claims)


def _check_hardness(lab: Lab, sweep: _HardnessSweep, axes: Axes) -> list[Claim]:
    """Play and draw one sweep, and return a claim for each preset."""
    hardnesses = sweep.hardnesses
    hide = "" if sweep.is_known else "hardness"
    scale = sweep.horizon / RANDOM_PLAY_ROUNDS
    random_play = [
        scale * _tracking_regrets(lab, "uniform", RANDOM_PLAY_ROUNDS, hardness)
        for hardness in hardnesses
    ]
    claims = []
    for preset in PRESETS:
        agent = f"cab,preset={preset}"
        regrets = [
            _tracking_regrets(lab, agent, sweep.horizon, hardness, seeds=sweep.seeds, hide=hide)
            for hardness in hardnesses
        ]
        draw(axes, hardnesses, regrets, f"CAB, {preset}")
        draw_bound(axes, hardnesses, sweep.power)
        claims.append(
            Claim(
                statement=f"{sweep.source}: regret grows as Q^{sweep.power:g} at most",
                setting=f"CAB, {preset}; Q {sweep.case}, from {hardnesses[0]} to {hardnesses[-1]}",
                quantity="exponent of Q",
                measured=exponent(hardnesses, regrets),
                control=steepest_exponent(hardnesses, regrets[0], ceiling=random_play[-1].mean()),
                at_most=sweep.power + TOLERANCE,
            )
        )
    draw(axes, hardnesses, random_play, "Uniform")
    return claims
