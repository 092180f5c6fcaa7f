"""The orderings that the papers on contextual bandits report, each on its paper's setting."""

import numpy as np

from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import paired, ratio_of
from hdbandit_bench.report.names import bracketed
from hdbandit_bench.report.tasks import Runs
from hdbandit_bench.reproduce.claims import Claim, Finding
from hdbandit_bench.reproduce.drawing import draw, finish
from hdbandit_bench.reproduce.measure import REGRET, Lab

_ORDERINGS = {  # a setting: the source, the agent that it favors, and those that it ranks lower
    "kim-paik": ("Kim and Paik", "dr-lasso", "lasso-bandit"),
    "oh": ("Oh et al.", "sa-lasso", "dr-lasso", "lasso-bandit"),
    "ariu": ("Ariu et al.", "th-lasso", "sa-lasso", "dr-lasso"),
    "ariu-hard": ("Ariu et al.", "th-lasso", "sa-lasso", "dr-lasso"),
    "chakraborty": (
        "Chakraborty et al.",
        "sparse-ts",
        "sa-lasso",
        "th-lasso",
        "dr-lasso",
        "lin-ucb",
        "lin-ts",
    ),
    "wheel": ("Riquelme et al.", "lin-ts", "greedy"),
}
_HORIZONS = {"chakraborty": 400, "wheel": 2000}
_SOURCES_PENALTIES = {"chakraborty": {"sa-lasso": 2.63, "th-lasso": 0.85}}
"""Where a source's code runs a rival with another penalty than the rival's own paper."""
_OTHER_PENALTIES = {
    "ariu": {"sa-lasso": 0.16},  # tuned for this setting
    "chakraborty": {"sa-lasso": 0.4, "th-lasso": 0.02},  # those of their own papers
}
"""Rivals that are played once more, to show how much of an ordering is down to tuning."""


def contextual_orderings(lab: Lab) -> Finding:
    """Regret on each paper's setting, with the constants that this paper's experiments use."""
    figure, row = panels("", [("Round n", f"Regret on {setting}") for setting in _ORDERINGS])
    claims, remarks = [], []
    for axes, (setting, (_, *names)) in zip(row, _ORDERINGS.items(), strict=True):
        penalties = _SOURCES_PENALTIES.get(setting, {})
        played = {name: _play(lab, setting, name, penalties.get(name)) for name in names}
        for name, runs in played.items():
            draw(axes, runs.rounds[9:], list(runs.curves(REGRET).T[9:]), AGENTS[name].label)
        claims += _claims(setting, played, "regret", [REGRET])
        if setting == "ariu":
            errors = ["false_positives", "false_negatives"]
            claims += _claims(setting, played, "errors in the support", errors)

        favored = names[0]
        for name, penalty in _OTHER_PENALTIES.get(setting, {}).items():
            rival = _play(lab, setting, name, penalty)
            ratio = ratio_of(paired(played[favored].finals(REGRET), rival.finals(REGRET)))
            subject = f"{AGENTS[favored].label} over {AGENTS[name].label} in regret"
            where = f"{setting}; {AGENTS[name].label} at penalty={penalty}"
            remarks.append((subject, where, f"ratio {bracketed(ratio, 2)}"))
    figure = finish(figure)
    figure.set_figheight(6.8)
    return Finding(figure, claims, remarks)


def _play(lab: Lab, setting: str, name: str, penalty: float | None) -> Runs:
    agent = f"{name},preset=paper" if penalty is None else f"{name},preset=paper,{penalty=}"
    horizon, seeds = _HORIZONS.get(setting, 1000), lab.size(10, full=40)
    if setting == "wheel":
        return lab.play("Wheel", agent, horizon, seeds=seeds)
    return lab.play("Contextual", agent, horizon, seeds=seeds, preset=setting)


def _claims(
    setting: str, played: dict[str, Runs], quantity: str, columns: list[str]
) -> list[Claim]:
    """That the favored agent beats each of the others, in the sum of these columns."""
    source, favored, *others = _ORDERINGS[setting]
    finals = {name: np.sum([*map(runs.finals, columns)], axis=0) for name, runs in played.items()}
    claims = []
    for other in others:
        where = setting
        if penalty := _SOURCES_PENALTIES.get(setting, {}).get(other):
            where += f"; {AGENTS[other].label} at penalty={penalty}"
        statement = f"{source}: {AGENTS[favored].label} beats {AGENTS[other].label} in {quantity}"
        ratio = ratio_of(paired(finals[favored], finals[other]))
        claims.append(Claim(statement, where, "ratio", ratio, control=np.inf, at_most=1.0))
    return claims
