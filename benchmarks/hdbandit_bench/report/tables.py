"""Statistics as text, for the terminal, HTML, LaTeX and spreadsheets."""

import json
import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

from hdbandit_bench.report.bootstrap import Estimate
from hdbandit_bench.report.names import env_name, proper_names, spelled
from hdbandit_bench.report.tex import latex as latex


def number(value: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0:.3g}"


def bracketed(estimate: Estimate, digits: int | None = None) -> str:
    value, low, high = (
        number(v) if digits is None or math.isnan(v) else f"{v:z.{digits}f}" for v in estimate
    )
    return value if math.isnan(estimate.low) else f"{value} [{low}, {high}]"


def with_interval(row: Any, name: str, digits: int | None = None) -> str:
    return bracketed(Estimate(row[name], row[f"{name}_low"], row[f"{name}_high"]), digits)


def plus_minus(estimate: Estimate) -> str:
    """With half the width of the interval, and as many decimals as that deserves."""
    margin = (estimate.high - estimate.low) / 2
    if not margin > 1e-9 * abs(estimate.value):
        return number(estimate.value)
    decimals = max(0, 1 - math.floor(math.log10(max(margin, abs(estimate.value) / 100))))
    if decimals > 5 or abs(estimate.value) >= 1e9:
        return f"{estimate.value:.3g} ± {margin:.1g}"
    return f"{estimate.value:z,.{decimals}f} ± {margin:,.{decimals}f}"


def readable_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """One task's rows of `summarize`. A column that says nothing on this task is left out."""
    rows, names = summary.to_dict("records"), proper_names(summary["agent"])
    table = pd.DataFrame(
        {
            "Agent": names[row["agent"]],
            "Setting": row["setting"] if "=" not in row["agent"] and row["setting"] else "–",
            "Seeds": str(row["seeds"]),
            "Gain a round over Default": with_interval(row, "gain"),
            f"{row['measure'].capitalize()} [95%]": with_interval(row, "mean"),
            "Paired gap to the best": with_interval(row, "behind_best") if rank else "best",
            "Simple regret": with_interval(row, "simple_regret"),
            "Recommendation's reward": with_interval(row, "recommended_reward"),
            "Log-log slope": with_interval(row, "slope", 2),
            "µs a round": number(1e6 * row["seconds_per_round"]),
            "Loop": "compiled" if row["compiled"] else "step",
        }
        for rank, row in enumerate(rows)
    )
    return table.loc[:, (table != "–").any()]


def readable_scores(scores: pd.DataFrame) -> pd.DataFrame:
    names = proper_names(scores["agent"])
    return pd.DataFrame(
        {
            "Environment": env_name(row["env"]),
            "Agent": names[row["agent"]],
            "Tasks": str(row["tasks"]),
            "Score [95%]": with_interval(row, "score"),
        }
        for row in scores.to_dict("records")
    )


def readable_exponents(exponents: pd.DataFrame) -> pd.DataFrame:
    names = proper_names(exponents["agent"])
    return pd.DataFrame(
        {
            "Sweep": f"{row['argument']} on {row['fixed']}",
            "Agent": names[row["agent"]],
            "Exponent [95%]": with_interval(row, "exponent", 2),
            "Theorem": number(round(row["theorem"], 2)),
        }
        for row in exponents.to_dict("records")
    )


def readable_tuning(tuning: pd.DataFrame) -> pd.DataFrame:
    """One task's rows of `load_tuning`."""
    names = proper_names(tuning["agent"])
    return pd.DataFrame(
        {
            "Tuned agent": names[row["agent"]],
            "Setting tried": spelled(json.loads(row["setting"])),
            "Tuning seeds": str(row["seeds"]),
            f"Mean {row['measure'].replace('_', ' ')}": number(row["mean"]),
            "Chosen": "yes" if row["chosen"] else "",
        }
        for row in tuning.to_dict("records")
    )


def readable_choices(tuning: pd.DataFrame) -> pd.DataFrame:
    """How often each setting of `load_tuning` was tried and chosen."""
    names = proper_names(tuning["agent"])
    return pd.DataFrame(
        {
            "Tuned agent": names[agent],
            "Setting tried": spelled(json.loads(setting)),
            "Chosen": f"on {chosen.sum()} of {len(chosen)} tasks",
        }
        for (agent, setting), chosen in tuning.groupby(["agent", "setting"])["chosen"]
    )


def crossed(table: pd.DataFrame, across: str, name: str, count: str) -> pd.DataFrame:
    """A row for each agent and a column for each value of `across`, with the estimate `name`.

    An agent whose `count` of tasks is short of its column's has that count beside its estimate.
    """
    names, most = proper_names(table["agent"]), table.groupby(across)[count].max()
    cells: dict[str, dict[str, str]] = {}
    for row in table.to_dict("records"):
        fewer = f" on {row[count]}" if row[count] < most[row[across]] else ""
        column = f"{env_name(row[across])} ({most[row[across]]})"
        cells.setdefault(column, {})[names[row["agent"]]] = with_interval(row, name) + fewer
    return pd.DataFrame(cells).fillna("").rename_axis("Agent")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A spreadsheet would run text that looks like a formula, unless an apostrophe precedes it."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"[=+\-@\s]", cell) else cell

    table.map(inert).rename(columns=inert).to_csv(path, index=False)
