"""`hdbandit reproduce`: experiments that check the claims of both papers."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from joblib import parallel_config
from rich.console import Console
from rich.progress import track

from hdbandit_bench.report.page import Page
from hdbandit_bench.report.tables import write_csv
from hdbandit_bench.reproduce import continuum, linear
from hdbandit_bench.reproduce.measure import Finding
from hdbandit_bench.runs.workers import worker_count

EXPERIMENTS: dict[str, Callable[[], Finding]] = {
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
_FAILS = "fails at the sizes run"


def run_experiments(
    names: Sequence[str], out: Path, jobs: int | None = None
) -> tuple[pd.DataFrame, Path]:
    """Returns the table of claims, and the page that shows them with their figures."""
    workers = worker_count(jobs)
    page, tables = Page("The papers' claims, checked", out), []
    page.paragraph(
        "The theorems are asymptotic and leave out constants and logarithms. A measured exponent "
        f"may pass a theorem's by {continuum.LOG_FACTORS}, and a measured factor by a quarter."
    )
    for name in track(names, "Experiments", console=Console(stderr=True)):
        with parallel_config(n_jobs=workers):
            figure, claims = EXPERIMENTS[name]()
        rows = [
            (claim.statement, claim.measurement, "holds" if claim.holds else _FAILS)
            for claim in claims
        ]
        tables.append(pd.DataFrame(rows, columns=["Claim", "Measurement", "Verdict"]))
        description = inspect.getdoc(EXPERIMENTS[name]) or ""
        page.heading(name)
        page.paragraph(description)
        page.figure(figure, name, description)
        page.table(tables[-1])
    table = pd.concat(tables, ignore_index=True)
    write_csv(table, out / "claims.csv")
    return table, page.write("claims.html")
