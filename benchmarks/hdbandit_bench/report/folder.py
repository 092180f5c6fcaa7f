"""A results folder as a page, figures and tables."""

import json
from pathlib import Path

import pandas as pd

from hdbandit_bench.report import plots, statistics, tables
from hdbandit_bench.report.page import Page
from hdbandit_bench.runs import store

_METHOD = (
    "Seed i plays instance i, so all agents meet the same instances. Intervals and bands are 95% "
    "bootstrap intervals over seeds, and run narrow when seeds are few. A paired gap compares an "
    "agent with the best one, seed by seed. Slopes are fitted to the last tenfold of rounds, and "
    "the theorem's is an upper bound for large horizons. Times leave out compilation."
)
_SCORE = (
    "The interquartile mean of regret relative to random play: 1 is no better than Uniform, and 0 "
    "is perfect. Compare agents only where they have played the same tasks."
)


def write_report(folder: str | Path) -> Path:
    """Write report.html, figures/, and the tables as CSV and LaTeX. Returns the page's path."""
    folder = Path(folder)
    results = store.load(folder)
    summary, scores = statistics.summarize(results), statistics.scores(results)
    page = Page("Bandit benchmark", folder)
    page.heading("How to read this")
    page.paragraph(_METHOD)
    _describe_code(page, results)

    latex = []
    if len(scores):
        page.heading("Scores across tasks")
        page.paragraph(_SCORE)
        page.table(tables.readable_scores(scores))
        latex.append(tables.latex("Scores across tasks", tables.readable_scores(scores)))
    looks, rows_by_task = plots.styles(results), dict(list(summary.groupby("task")))
    for task, entrants in statistics.by_task(results):
        table = tables.readable_summary(rows_by_task[task])
        page.heading(task)
        page.figure(
            plots.task_figure(task, entrants, looks), plots.file_stem(task), f"Curves of {task}"
        )
        page.table(table)
        latex.append(tables.latex(task, table))

    tables.write_csv(summary, folder / "summary.csv")
    tables.write_csv(scores, folder / "scores.csv")
    tables.write_csv(statistics.paired_differences(results), folder / "differences.csv")
    (folder / "summary.tex").write_text("\n".join(latex), encoding="utf-8")
    return page.write("report.html")


def _describe_code(page: Page, results: pd.DataFrame) -> None:
    used = sorted(
        {pair for text in results["versions"].unique() for pair in json.loads(text).items()}
    )
    page.paragraph("Run with " + ", ".join(f"{name} {version}" for name, version in used) + ".")
    # A user's function is part of the code, so its tasks differ from all others.
    ordinary = results[results["env"] != "HDBandit-Function-v0"]
    codes = pd.concat(
        [
            ordinary.groupby("agent")["code"].nunique(),
            results.groupby(["agent", "task"])["code"].nunique().droplevel("task"),
        ]
    )
    if mixed := sorted(set(codes[codes > 1].index)):
        page.paragraph(
            f"Caution: the runs of {', '.join(mixed)} come from more than one version of the code."
        )
