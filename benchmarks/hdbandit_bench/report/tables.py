"""The summary as text, for the terminal, HTML, LaTeX and spreadsheets."""

import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "µ": r"$\mu$",
    "…": r"\dots{}",
    "–": "--",
    **{character: "{" + character + "}" for character in "[]*"},
    **{character: "\\" + character for character in "&%$#_{}"},
}


def number(value: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def with_interval(row: Any, name: str, digits: int | None = None) -> str:
    values = row[name], row[f"{name}_low"], row[f"{name}_high"]
    middle, low, high = (
        number(v) if digits is None or math.isnan(v) else f"{v:.{digits}f}" for v in values
    )
    return middle if math.isnan(values[1]) else f"{middle} [{low}, {high}]"


def readable_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """One task's rows of `summarize`."""
    return pd.DataFrame(
        {
            "Agent": row["agent"],
            "Seeds": str(row["seeds"]),
            f"{row['measure'].capitalize()} [95%]": with_interval(row, "mean"),
            "Paired gap to the best": with_interval(row, "behind_best") if rank else "best",
            "Log-log slope": with_interval(row, "slope", 2),
            "Theorem": number(round(row["theorem_slope"], 2)),
            "µs a round": number(1e6 * row["seconds_per_round"]),
            "Loop": "compiled" if row["compiled"] else "step",
        }
        for rank, (_, row) in enumerate(summary.iterrows())
    )


def readable_scores(scores: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Environment": row["env"],
            "Agent": row["agent"],
            "Tasks": str(row["tasks"]),
            "Score [95%]": with_interval(row, "score"),
        }
        for _, row in scores.iterrows()
    )


def latex(caption: str, table: pd.DataFrame) -> str:
    """A table that needs only the booktabs package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))

    header, *rows = (
        " & ".join(map(escaped, row)) + r" \\" for row in [table.columns, *table.to_numpy()]
    )
    return "\n".join(
        [
            r"\begin{table}[ht]\centering\footnotesize",
            rf"\caption{{{escaped(caption)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}",
            r"\toprule", header, r"\midrule", *rows, r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )  # fmt: skip


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A spreadsheet would run text that looks like a formula, unless an apostrophe precedes it."""
    inert = table.map(
        lambda cell: f"'{cell}" if isinstance(cell, str) and re.match(r"[=+\-@\s]", cell) else cell
    )
    inert.to_csv(path, index=False)
