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
_LONGEST_UNBROKEN_CELL = 36  # in characters
_PIXELS_PER_INCH = 125  # How large the page shows a figure. Its file has more, for fine screens.
_STARTS_LIKE_A_FORMULA = r"[=+\-@\s]"


class Page:
    """An HTML page that is built from top to bottom, and needs no other file.

    All text that is added is escaped. Figures are embedded, and also saved beside the page.

    Parameters
    ----------
    title : str
        The page's title and first heading.
    folder : Path
        Where the page will lie. It is created at once, with a subfolder `figures`.

    Attributes
    ----------
    files : list of str
        The files that belong with the page, relative to its folder.
    """

    def __init__(self, title: str, folder: Path) -> None:
        self.files: list[str] = []
        self._title = title
        self._folder = folder
        self._headings: list[str] = []
        self._parts: list[str] = []
        (folder / "figures").mkdir(parents=True, exist_ok=True)

    def new_file(self, name: str) -> Path:
        """Note a file in `files`, and return the path to write it to.

        Parameters
        ----------
        name : str
            Its path relative to the page's folder.
        """
        self.files.append(name)
        return self._folder / name

    def heading(self, text: str) -> None:
        """Begin a section, to which the top of the page will link.

        Parameters
        ----------
        text : str
            The section's title.
        """
        self._parts.append(f'<h2 id="part-{len(self._headings)}">{escape(text)}</h2>')
        self._headings.append(text)

    def paragraph(self, text: str) -> None:
        """Add a paragraph.

        Parameters
        ----------
        text : str
            Plain text.
        """
        self._parts.append(f"<p>{escape(text)}</p>")

    @contextmanager
    def folded(self, title: str, *, opened: bool = False) -> Iterator[None]:
        """Fold away what is added within the `with` block, until a click on its title.

        Parameters
        ----------
        title : str
            The line that always shows.
        opened : bool, default False
            Whether the content shows from the start.
        """
        tag = "<details open>" if opened else "<details>"
        self._parts.append(f"{tag}<summary>{escape(title)}</summary>")
        yield
        self._parts.append("</details>")

    def table(self, table: pd.DataFrame) -> None:
        """Add a table.

        Parameters
        ----------
        table : DataFrame
            Cells of text, which may be `Best` or `Tied`. The index is shown if it has a name.
        """
        if any(table.index.names):
            table = table.reset_index(allow_duplicates=True)
        cells = table.map(_cell_html).rename(columns=lambda name: escape(str(name)))
        html = cells.to_html(index=False, border=0, justify="left", escape=False)
        self._parts.append(f'<div class="scroll">{html}</div>')

    def figure(self, figure: Figure, stem: str, description: str) -> None:
        """Add a figure, and save it in `figures` as PNG and PDF.

        Parameters
        ----------
        figure : Figure
            A finished figure. Its layout is frozen.
        stem : str
            A safe name for its files, without a suffix.
        description : str
            What it shows, for those who cannot see it.
        """
        # Laying it out takes longer than drawing it, so that is done once for both files.
        figure.draw_without_rendering()
        figure.set_layout_engine(None)
        png = self.new_file(f"figures/{stem}.png")
        figure.savefig(png, dpi=200)
        figure.savefig(self.new_file(f"figures/{stem}.pdf"))

        data = base64.b64encode(png.read_bytes()).decode()
        width = _PIXELS_PER_INCH * figure.get_figwidth()
        self._parts.append(
            f'<img alt="{escape(description)}" title="figures/{escape(stem)}.pdf" '
            f'width="{width:.0f}" src="data:image/png;base64,{data}">'
        )

    def write(self, name: str) -> Path:
        """Write the page into its folder, and return its path.

        Parameters
        ----------
        name : str
            The name of its file.
        """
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
    """Write a table as CSV that is safe to open in a spreadsheet.

    Text that the spreadsheet would run as a formula gets a leading apostrophe.

    Parameters
    ----------
    table : DataFrame
        Its index is not written.
    path : Path
        The file to write.
    """
    table.map(_quote_formula).rename(columns=_quote_formula).to_csv(path, index=False)


def _quote_formula(cell: Any) -> Any:
    if isinstance(cell, str) and re.match(_STARTS_LIKE_A_FORMULA, cell):
        return f"'{cell}"
    return cell


def _cell_html(cell: object) -> str:
    html = escape(str(cell))
    if isinstance(cell, Best):
        html = f"<b>{html}</b>"
    elif isinstance(cell, Tied):
        html = f"<u>{html}</u>"
    if len(str(cell)) <= _LONGEST_UNBROKEN_CELL:
        html = f"<span>{html}</span>"  # The style sheet keeps a span on one line.
    return html
