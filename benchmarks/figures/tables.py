"""Fill in the manual's tables from stored results. tables.toml says what each one shows."""

import re
import tomllib
from typing import Any

import pandas as pd

from figures.cells import cell
from figures.stored_results import EVERY_ROW, HERE, ROOT, STORED, select
from hdbandit_bench.report.names import natural_order, number

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TABLES = tomllib.loads((HERE / "tables.toml").read_text(encoding="utf-8"))

_PLACE = re.compile(r"<!-- table: ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)
_HYPHEN_AS_MINUS = re.compile(r"(?<![\w=])-(?=\d)")


def filled(page: str) -> str:
    """Return a page with each of its tables written afresh.

    Parameters
    ----------
    page : str
        Markdown. A table stands between `<!-- table: NAME -->` and `<!-- end -->`.
    """
    return _PLACE.sub(lambda place: _markdown(name=place[1]), page)


def _markdown(name: str) -> str:
    frame = _table(**TABLES[name])
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"<!-- table: {name} -->\n\n{_HYPHEN_AS_MINUS.sub('−', lines)}\n<!-- end -->"


def _table(
    columns: Any, source: str, by: Any = None, where: str = EVERY_ROW, across: str = ""
) -> pd.DataFrame:
    """The parameters are the keys that tables.toml explains."""
    if source.endswith(".csv"):
        return pd.read_csv(STORED / source, dtype=str).query(where)[columns].fillna("")
    chosen = select(source, where)
    rows = []
    for headings, own in chosen.groupby([chosen[key].map(_heading) for key in by]):
        rows.append([*headings, *(_cell(own, words) for words in columns.values())])
    rows.sort(key=lambda row: [natural_order(text.replace(",", "")) for text in row[: len(by)]])
    frame = pd.DataFrame(rows, columns=[*by.values(), *columns])
    return _widened(frame, by[across]) if across else frame


def _cell(own: pd.DataFrame, words: list[str]) -> str:
    tasks = list(dict.fromkeys(own["of"]))
    row_agent = own["agent"].iloc[0]
    return cell(tasks, *(row_agent if word == "*" else word for word in words))


def _widened(frame: pd.DataFrame, across: str) -> pd.DataFrame:
    """Turn the values of one of three columns into columns of their own."""
    down, value = frame.columns.drop(across)
    wide = frame.pivot(index=down, columns=across, values=value)
    return wide.reindex(frame[down].unique()).fillna("").reset_index()


def _heading(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if pd.isna(value) else number(value)
