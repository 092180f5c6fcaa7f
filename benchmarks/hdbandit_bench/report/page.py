"""A self-contained HTML page, and the CSV files beside it."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from hdbandit_bench.report.tables import Best, Tied

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222 }
body { max-width: 84rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; font-size: 1.3rem }
h2, p, summary { overflow-wrap: anywhere }
p { max-width: 52rem }
img { max-width: 100%; vertical-align: top; margin: .5rem 1rem .5rem 0 }
nav ul { display: flex; flex-wrap: wrap; gap: .2rem 1.5rem; padding: 0; list-style: none }
summary { cursor: pointer; padding: .15rem 0 }
details > :not(summary) { margin-left: 1.1rem }
.scroll { overflow-x: auto; margin-bottom: 1.5rem }
table { border-collapse: collapse; font-size: .85rem; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .55rem; text-align: left; border-bottom: 1px solid #ddd }
th { border-bottom: 2px solid #222; vertical-align: bottom }
td span { white-space: nowrap }
td b { background: #d9f0d3 }
"""
_SHORT = 36
"""A cell of at most so many characters is kept on one line."""


class Page:
    """Everything that is added is escaped. Figures are also saved beside the page."""

    def __init__(self, title: str, folder: Path) -> None:
        self._title, self._folder = title, folder
        self._headings: list[str] = []
        self._parts: list[str] = []
        self.files: list[str] = []
        (folder / "figures").mkdir(parents=True, exist_ok=True)

    def new_file(self, name: str) -> Path:
        """The path for a file beside the page, which is noted in `files`."""
        self.files.append(name)
        return self._folder / name

    def heading(self, text: str) -> None:
        self._parts.append(f'<h2 id="part-{len(self._headings)}">{escape(text)}</h2>')
        self._headings.append(text)

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    @contextmanager
    def folded(self, title: str, *, opened: bool = False) -> Iterator[None]:
        """What is added within shows after a click on the title."""
        self._parts.append(f"<details{' open' * opened}><summary>{escape(title)}</summary>")
        yield
        self._parts.append("</details>")

    def table(self, table: pd.DataFrame) -> None:
        """The index is shown if it has a name."""
        table = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
        cells = table.map(_cell).rename(columns=lambda name: escape(str(name)))
        html = cells.to_html(index=False, border=0, justify="left", escape=False)
        self._parts.append(f'<div class="scroll">{html}</div>')

    def figure(self, figure: Figure, stem: str, description: str) -> None:
        png = self.new_file(f"figures/{stem}.png")
        figure.draw_without_rendering()
        figure.set_layout_engine(None)  # Laying it out takes longer than drawing it.
        figure.savefig(png, dpi=200)
        figure.savefig(self.new_file(f"figures/{stem}.pdf"))
        data, width = base64.b64encode(png.read_bytes()).decode(), 125 * figure.get_figwidth()
        self._parts.append(
            f'<img alt="{escape(description)}" title="figures/{escape(stem)}.pdf" '
            f'width="{width:.0f}" src="data:image/png;base64,{data}">'
        )

    def write(self, name: str) -> Path:
        links = "".join(
            f'<li><a href="#part-{i}">{escape(text)}</a></li>'
            for i, text in enumerate(self._headings)
        )
        lines = [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(self._title)}</title><style>{_STYLE}</style></head><body>",
            f"<h1>{escape(self._title)}</h1><nav><ul>{links}</ul></nav>",
            *self._parts,
            "</body></html>",
        ]
        path = self._folder / name
        path.write_text("\n".join(lines), encoding="utf-8")
        return path


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A spreadsheet would run text that looks like a formula, unless an apostrophe precedes it."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"[=+\-@\s]", cell) else cell

    table.map(inert).rename(columns=inert).to_csv(path, index=False)


def _cell(cell: object) -> str:
    text = escape(str(cell))
    if isinstance(cell, Best | Tied):
        tag = "b" if isinstance(cell, Best) else "u"
        text = f"<{tag}>{text}</{tag}>"
    return f"<span>{text}</span>" if len(str(cell)) <= _SHORT else text
