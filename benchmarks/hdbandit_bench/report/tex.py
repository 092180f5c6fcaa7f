"""Tables for pdflatex. They are ASCII, need only booktabs, and fit an article's page."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from hdbandit_bench.report.tables import Best, Tied

# In characters and lines. A table of the full width is shrunk to about two thirds.
_WIDTH, _HEIGHT = 130, 36
_WIDEST_CELL, _WIDEST_HEADING = 28, 20

_SYMBOLS = {
    **{character: "\\" + character for character in "&%#_"},
    **{character: "{" + character + "}" for character in "[]*"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"$\\{character}$" for character in "{}$"},
    "\\": r"$\backslash$",
    "~": r"$\sim$",
    "^": r"\^{}",
    '"': "''",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    **{
        letter: rf"$\{unicodedata.name(letter).split()[-1].lower().replace('md', 'mbd')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{
        letter: rf"$\{unicodedata.name(letter).split()[-1].title().replace('md', 'mbd')}$"
        for letter in "ΓΔΘΛΞΠΣΦΨΩ"
    },
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))

# LaTeX makes \@nodocument a \relax once a document has begun.
_OPENING = r"""% Compile this with pdflatex, or \input it into a document that uses booktabs.
\expandafter\ifx\csname @nodocument\endcsname\relax
\def\finishtables{}
\else
\documentclass{article}
\usepackage{booktabs,graphicx}
\def\finishtables{\end{document}}
\begin{document}
\fi
"""
_BLOCK = r"""\par\medskip\noindent\begin{minipage}{\linewidth}\footnotesize
{\expandafter\def\csname @captype\endcsname{table}\raggedright\caption{%s}}
\smallskip\centering\setlength{\tabcolsep}{4pt}\def\arraystretch{1.15}
\setbox0\hbox{%%
%s\unskip}
\ifdim\wd0>\linewidth\ifdefined\resizebox\setbox0\hbox{\resizebox{\linewidth}{!}{\box0}}\fi\fi
\leavevmode\box0
\end{minipage}\par\medskip
"""


def write_document(tables: Iterable[str], path: Path) -> None:
    path.write_text(
        "\n".join([_OPENING, *tables, "\\leavevmode\\finishtables\n"]), encoding="ascii"
    )


def latex(caption: str, table: pd.DataFrame) -> str:
    """A table, in as many parts as it takes. Each repeats the named index, or the first column.

    They do not float, as LaTeX holds only a few dozen floats at a time.
    """
    if not any(table.index.names):
        table = table.set_index(table.columns[0])
    keys = table.index.nlevels
    table = table.reset_index(allow_duplicates=True)
    header = [_lines(name, _WIDEST_HEADING) for name in table.columns]
    body = [[_lines(cell, _WIDEST_CELL) for cell in row] for row in table.to_numpy()]
    widths = [2 + max(map(len, chain(*column))) for column in zip(header, *body, strict=True)]
    across = math.ceil(sum(widths[keys:]) / max(_WIDTH - sum(widths[:keys]), _WIDTH / 2))
    lines = sum(max(map(len, row)) for row in body)
    down = math.ceil(lines / max(_HEIGHT - len(caption) / 55, _HEIGHT / 3))

    parts: list[str] = []
    continued = caption.partition(". ")[0].removesuffix(".") + ", continued."
    for rows in np.array_split(range(len(body)), down):
        for columns in np.array_split(range(keys, len(header)), max(across, 1)):
            sides = dict.fromkeys(range(keys), "l") | dict.fromkeys(columns.tolist(), "r")
            shown = [header, *(body[i] for i in rows)]
            head, *cells = ([_cell(row[j], side) for j, side in sides.items()] for row in shown)
            style = pd.DataFrame(cells, columns=head).style.hide(axis="index")
            tabular = style.to_latex(column_format="".join(sides.values()), hrules=True)
            parts.append(_BLOCK % (_breakable(continued if parts else caption), tabular))
    return "\n".join(parts)


def escaped(text: str) -> str:
    """A character that the standard fonts lack appears as its code point."""
    plain = unicodedata.normalize("NFKC", " ".join(text.split()))
    return re.sub(r"(?<![^ \[])-(?=\d)|(?<={\[})-", "$-$", "".join(map(_character, plain)))


def _character(character: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", character))
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if " " <= character <= "~":
        return character
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{U+{ord(character):04X}}}"


def _lines(cell: object, width: int) -> list[str]:
    """Marked cells are numbers, which stay whole and keep their mark."""
    return [cell] if isinstance(cell, Best | Tied) else textwrap.wrap(str(cell), width) or [""]


def _cell(lines: list[str], side: str) -> str:
    if len(lines) > 1:
        stacked = r"\\".join(map(escaped, lines))
        return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"
    command = {Best: r"\textbf", Tied: r"\underline"}.get(type(lines[0]))
    return f"{command}{{{escaped(lines[0])}}}" if command else escaped(lines[0])


def _breakable(caption: str) -> str:
    pieces = (map(escaped, textwrap.wrap(word, 20)) for word in caption.split())
    return " ".join(map(r"\allowbreak{}".join, pieces))
