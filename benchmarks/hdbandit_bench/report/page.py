"""A self-contained HTML page."""

import base64
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222 }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; font-size: 1.2rem; overflow-wrap: anywhere }
p { max-width: 48rem }
img { max-width: 100%; max-height: 36rem }
nav ul { columns: 2 24rem; font-size: .9rem; overflow-wrap: anywhere }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; text-align: left; border-bottom: 1px solid #ddd }
th { border-bottom: 2px solid #222 }
"""


class Page:
    """Everything that is added is escaped. Figures are also saved beside the page."""

    def __init__(self, title: str, folder: Path) -> None:
        self._title, self._folder = title, folder
        self._headings: list[str] = []
        self._parts: list[str] = []
        (folder / "figures").mkdir(parents=True, exist_ok=True)

    def heading(self, text: str) -> None:
        self._parts.append(f'<h2 id="part-{len(self._headings)}">{escape(text)}</h2>')
        self._headings.append(text)

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, table: pd.DataFrame) -> None:
        self._parts.append(
            f'<div class="scroll">{table.to_html(index=False, border=0, justify="left")}</div>'
        )

    def figure(self, figure: Figure, stem: str, description: str) -> None:
        png = self._folder / "figures" / f"{stem}.png"
        figure.savefig(png, dpi=130)
        figure.savefig(png.with_suffix(".pdf"))
        data = base64.b64encode(png.read_bytes()).decode()
        self._parts.append(f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">')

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
