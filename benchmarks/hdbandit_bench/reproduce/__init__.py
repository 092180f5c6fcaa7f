"""`hdbandit reproduce`: experiments that check the claims of the papers.

An experiment is a function that takes a `Lab`, plays runs with it, and returns a `Finding`: a
figure and some claims. Its docstring, up to the parameters, is its description on the page. To add
one, list it in `EXPERIMENTS`.
"""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import track

from hdbandit_bench.report.page import Page, write_csv
from hdbandit_bench.reproduce import (
    adversaries,
    alb,
    cab,
    cab_lp,
    clustering,
    contextual,
    gram,
    open_questions,
    stability,
)
from hdbandit_bench.reproduce.claims import TOLERANCE, Finding
from hdbandit_bench.reproduce.measure import Lab

EXPERIMENTS: dict[str, Callable[[Lab], Finding]] = {
    experiment.__name__.replace("_", "-"): experiment
    for experiment in (
        cab.cab_rate,
        cab.cab_dimension,
        cab.cab_variables,
        adversaries.cab_adversaries,
        adversaries.cab_switching,
        adversaries.cab_hardness,
        cab_lp.cab_lp,
        cab_lp.cab_lp_dimension,
        cab_lp.subspace_recovery,
        cab_lp.conditioning,
        gram.figure_2,
        gram.eigenvalue_growth,
        gram.off_center,
        gram.weak_directions,
        stability.stability,
        alb.alb,
        clustering.cluster_recovery,
        clustering.rounds_to_cluster,
        clustering.pooling,
        contextual.contextual_orderings,
        open_questions.optimism,
        open_questions.moving_subspace,
    )
}
"""Each experiment, by the name that `--only` takes."""

_METHOD = (
    "A claim holds if the whole 95% interval of its measurement is as needed, unless a measured "
    "control would pass too. It fails if none of the interval is, which does not refute a "
    "theorem about large sizes. The exponent needed is that of the bound itself over the same "
    f"sizes, logarithms included, give or take {TOLERANCE}. The theorems are about the paper's "
    "preset: a row for the practical one asks whether its constants keep the rate."
)
TOO_SHORT = "These sizes are too small to settle many of the claims. --full runs those that do."
_COLUMNS = ["Claim", "Setting", "Measurement", "Needed", "Verdict"]


def run_experiments(names: Sequence[str], lab: Lab, out: Path) -> tuple[pd.DataFrame, Path]:
    """Run some experiments, and write `claims.html`, `claims.csv` and their figures.

    Parameters
    ----------
    names : sequence of str
        Keys of `EXPERIMENTS`, in the order to run and show them.
    lab : Lab
        Plays the runs, and picks the quick or the full sizes.
    out : Path
        The folder to write into.

    Returns
    -------
    table : DataFrame
        A row for each claim and remark, as in `claims.csv`.
    page : Path
        The page that shows them with their figures.
    """
    findings = {}
    for name in track(names, "Experiments", console=Console(stderr=True)):
        findings[name] = EXPERIMENTS[name](lab)

    page = Page("The papers' claims, checked", out)
    if not lab.full:
        page.paragraph(TOO_SHORT)
    page.paragraph(_METHOD)
    tables = []
    for name, finding in findings.items():
        description = _description(EXPERIMENTS[name])
        table = _claims_table(finding)
        page.heading(name)
        page.paragraph(description)
        page.figure(finding.figure, name, description)
        page.table(table)
        tables.append(table.assign(Experiment=name))
    all_claims = pd.concat(tables, ignore_index=True)
    write_csv(all_claims, out / "claims.csv")
    return all_claims, page.write("claims.html")


def _description(experiment: Callable[[Lab], Finding]) -> str:
    docstring = inspect.getdoc(experiment) or ""
    return docstring.partition("\n\nParameters\n")[0]


def _claims_table(finding: Finding) -> pd.DataFrame:
    rows = []
    for claim in finding.claims:
        rows.append(
            (claim.statement, claim.setting, claim.measurement, claim.needed, claim.verdict)
        )
    for remark in finding.remarks:
        rows.append((remark.subject, remark.setting, remark.measurement, "", "no claim"))
    return pd.DataFrame(rows, columns=_COLUMNS)
