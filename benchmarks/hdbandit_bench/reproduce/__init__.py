"""`hdbandit reproduce`: experiments that check the claims of both papers."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import track

from hdbandit_bench.report.page import Page, write_csv
from hdbandit_bench.reproduce import continuum, linear
from hdbandit_bench.reproduce.claims import TOLERANCE, Finding
from hdbandit_bench.reproduce.measure import Lab
from hdbandit_bench.runs.runner import Runner

EXPERIMENTS: dict[str, Callable[[Lab], Finding]] = {
    experiment.__name__.replace("_", "-"): experiment
    for experiment in (
        continuum.cab_rate,
        continuum.cab_dimension,
        continuum.cab_adversaries,
        continuum.cab_lp,
        continuum.conditioning,
        linear.figure_2,
        linear.eigenvalue_growth,
        linear.weak_directions,
        linear.alb,
        linear.cluster_recovery,
        linear.pooling,
    )
}
_METHOD = (
    "A claim holds if the whole 95% interval of its measurement is as needed, and the experiment "
    "could have come out otherwise. It fails if none of the interval is, which does not refute a "
    "theorem about large sizes. The exponent needed is that of the bound itself over the same "
    f"sizes, logarithms included, give or take {TOLERANCE}. The theorems are about the paper's "
    "preset: a row for the practical one asks whether its constants keep the rate."
)
_COLUMNS = ["Claim", "Setting", "Measurement", "Needed", "Verdict"]


def run_experiments(
    names: Sequence[str], out: Path, jobs: int | None = None
) -> tuple[pd.DataFrame, Path]:
    """Returns the table of claims, and the page that shows them with their figures.

    The runs are stored in `out` like any others, and those already there are not played again.
    """
    with Runner(out, jobs) as runner:
        listed = track(names, "Experiments", console=Console(stderr=True))
        findings = {name: EXPERIMENTS[name](Lab(runner)) for name in listed}
    page, tables = Page("The papers' claims, checked", out), []
    page.paragraph(_METHOD)
    for name, (figure, claims, remarks) in findings.items():
        rows = [(c.statement, c.setting, c.measurement, c.needed, c.verdict) for c in claims]
        rows += [(*remark, "", "no claim") for remark in remarks]
        tables.append(pd.DataFrame(rows, columns=_COLUMNS).assign(Experiment=name))
        description = inspect.getdoc(EXPERIMENTS[name]) or ""
        page.heading(name)
        page.paragraph(description)
        page.figure(figure, name, description)
        page.table(tables[-1].drop(columns="Experiment"))
    table = pd.concat(tables, ignore_index=True)
    write_csv(table, out / "claims.csv")
    return table, page.write("claims.html")
