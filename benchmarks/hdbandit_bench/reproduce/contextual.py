"""The orderings that the papers on contextual bandits report, each on its paper's setting."""

from dataclasses import dataclass, field

import numpy as np

from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.canvas import panels
from hdbandit_bench.report.intervals import paired, ratio_of
from hdbandit_bench.report.names import bracketed
from hdbandit_bench.report.tasks import Runs
from hdbandit_bench.reproduce.claims import Claim, Finding, Remark
from hdbandit_bench.reproduce.drawing import draw_regret, finish
from hdbandit_bench.reproduce.measure import REGRET, Lab

_SUPPORT_ERRORS = ["false_positives", "false_negatives"]
_FIGURE_HEIGHT = 6.8  # in inches, for two rows of panels with their legends


@dataclass(frozen=True)
class _Ordering:
    """A paper's report that one agent beats some others.

    Attributes
    ----------
    setting : str
        A preset of the Contextual environment, or "wheel" for the Wheel.
    source : str
        The paper's authors.
    favored : str
        The name of the agent that it ranks first.
    rivals : list of str
        The names of those that it ranks lower.
    horizon : int
        The rounds of each run.
    compares_supports : bool
        Whether it also ranks them by their errors in the support.
    penalties : dict of str to float
        Where the source's code runs a rival with another penalty than the rival's own paper.
    other_penalties : dict of str to float
        Rivals that are played once more, to show how much of the ordering is down to tuning.
    """

    setting: str
    source: str
    favored: str
    rivals: list[str]
    horizon: int = 1000
    compares_supports: bool = False
    penalties: dict[str, float] = field(default_factory=dict)
    other_penalties: dict[str, float] = field(default_factory=dict)


_ORDERINGS = (
    _Ordering("kim-paik", source="Kim and Paik", favored="dr-lasso", rivals=["lasso-bandit"]),
    _Ordering("oh", source="Oh et al.", favored="sa-lasso", rivals=["dr-lasso", "lasso-bandit"]),
    _Ordering(
        "ariu",
        source="Ariu et al.",
        favored="th-lasso",
        rivals=["sa-lasso", "dr-lasso"],
        compares_supports=True,
        other_penalties={"sa-lasso": 0.16},  # tuned for this setting
    ),
    _Ordering(
        "ariu-hard", source="Ariu et al.", favored="th-lasso", rivals=["sa-lasso", "dr-lasso"]
    ),
    _Ordering(
        "chakraborty",
        source="Chakraborty et al.",
        favored="sparse-ts",
        rivals=["sa-lasso", "th-lasso", "dr-lasso", "lin-ucb", "lin-ts"],
        horizon=400,
        penalties={"sa-lasso": 2.63, "th-lasso": 0.85},
        other_penalties={"sa-lasso": 0.4, "th-lasso": 0.02},  # those of their own papers
    ),
    _Ordering("wheel", source="Riquelme et al.", favored="lin-ts", rivals=["greedy"], horizon=2000),
)


def contextual_orderings(lab: Lab) -> Finding:
    """Regret on each paper's setting, with the constants that this paper's experiments use.

    Parameters
    ----------
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    """
    figure, row = panels("", [("Round n", f"Regret on {each.setting}") for each in _ORDERINGS])
    claims = []
    remarks = []
    for axes, ordering in zip(row, _ORDERINGS, strict=True):
        played = {}
        for name in (ordering.favored, *ordering.rivals):
            played[name] = _play(lab, ordering, name, penalty=ordering.penalties.get(name))
            draw_regret(axes, played[name], AGENTS[name].label)
        claims += _claims(ordering, played, "regret", [REGRET])
        if ordering.compares_supports:
            claims += _claims(ordering, played, "errors in the support", _SUPPORT_ERRORS)
        remarks += _remarks_on_tuning(lab, ordering, played[ordering.favored])
    finish(figure)
    figure.set_figheight(_FIGURE_HEIGHT)
    return Finding(figure, claims, remarks)


def _play(lab: Lab, ordering: _Ordering, name: str, penalty: float | None) -> Runs:
    agent = f"{name},preset=paper"
    if penalty is not None:
        agent += f",penalty={penalty}"
    seeds = lab.size(10, full=40)
    if ordering.setting == "wheel":
        return lab.play("Wheel", agent, ordering.horizon, seeds=seeds)
    return lab.play("Contextual", agent, ordering.horizon, seeds=seeds, preset=ordering.setting)


def _claims(
    ordering: _Ordering, played: dict[str, Runs], quantity: str, columns: list[str]
) -> list[Claim]:
    """Claim that the favored agent beats each rival, in the sum of these columns."""
    totals = {
        name: np.sum([runs.finals(column) for column in columns], axis=0)
        for name, runs in played.items()
    }
    winner = AGENTS[ordering.favored].label
    return [
        Claim(
            statement=f"{ordering.source}: {winner} beats {AGENTS[rival].label} in {quantity}",
            setting=_describe(ordering, rival, ordering.penalties.get(rival)),
            quantity="ratio",
            measured=ratio_of(paired(totals[ordering.favored], totals[rival])),
            at_most=1.0,
        )
        for rival in ordering.rivals
    ]


def _remarks_on_tuning(lab: Lab, ordering: _Ordering, favored: Runs) -> list[Remark]:
    """Play the rivals at their other penalties, and compare the favored agent's runs with them."""
    remarks = []
    for name, penalty in ordering.other_penalties.items():
        rival = _play(lab, ordering, name, penalty)
        ratio = ratio_of(paired(favored.finals(REGRET), rival.finals(REGRET)))
        remarks.append(
            Remark(
                subject=f"{AGENTS[ordering.favored].label} over {AGENTS[name].label} in regret",
                setting=_describe(ordering, name, penalty),
                measurement=f"ratio {bracketed(ratio, digits=2)}",
            )
        )
    return remarks


def _describe(ordering: _Ordering, rival: str, penalty: float | None) -> str:
    if penalty is None:
        return ordering.setting
    return f"{ordering.setting}; {AGENTS[rival].label} at penalty={penalty}"
