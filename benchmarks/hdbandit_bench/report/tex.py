"""Tables for pdflatex. They are ASCII, need only booktabs, and are cut to fit an article's page."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.font_manager import get_font

# An article's line and page, in the digits and lines of \footnotesize.
_PAGE_WIDTH, _PAGE_HEIGHT = 79, 42
_COLUMN_GAP = 2
_WIDEST_CELL, _WIDEST_HEADING = 28, 22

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
\usepackage{booktabs}
\def\finishtables{\end{document}}
\begin{document}
\fi
"""


class Best(str):
    """A cell that is set in bold."""


class Tied(str):
    """A cell that is underlined."""


def write_document(tables: Iterable[str], path: Path) -> None:
    path.write_text(
        "\n".join([_OPENING, *tables, "\\leavevmode\\finishtables\n"]), encoding="ascii"
    )


def latex(caption: str, table: pd.DataFrame) -> str:
    """A table, in as many parts as it takes. Each repeats the named index, or the first column.

    They do not float, as LaTeX holds only a few dozen floats at a time.
    """
    keys = table.index.nlevels if any(table.index.names) else 1
    table = table.reset_index(allow_duplicates=True) if any(table.index.names) else table
    rows = [[_lines(cell, _WIDEST_CELL) for cell in row] for row in table.to_numpy()]
    header = [_lines(name, _WIDEST_HEADING) for name in table.columns]
    if keys > 1 and sum(_widths(header, rows)[:keys]) > 0.6 * _PAGE_WIDTH:
        joined = table.iloc[:, :keys].apply(lambda row: ", ".join(row.index + "=" + row), axis=1)
        return latex(caption, table.iloc[:, keys:].set_axis(pd.Index(joined, name="Task")))

    parts: list[str] = []
    height = _PAGE_HEIGHT - len(caption) / 55  # A caption has larger letters.
    for chosen in _pack([max(map(len, row)) for row in rows], height):
        widths = _widths(header, [rows[i] for i in chosen])
        for columns in _pack(widths[keys:], _PAGE_WIDTH - sum(widths[:keys])):
            sides = dict.fromkeys(range(keys), "l") | {keys + j: "r" for j in columns}
            filled = [rows[i] for i in chosen if any(rows[i][keys + j][0] for j in columns)]
            if columns and not filled:
                continue
            shown = [header, *(filled or rows)]
            head, *body = ([_cell(row[j], side) for j, side in sides.items()] for row in shown)
            style = pd.DataFrame(body, columns=head).style.hide(axis="index")
            tabular = style.to_latex(column_format="".join(sides.values()), hrules=True)
            parts.append(_block("" if parts else caption, tabular))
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


def _lines(cell: str, width: int) -> list[str]:
    """Marked cells are numbers, which stay whole and keep their mark."""
    if isinstance(cell, Best | Tied):
        return [cell]
    text = str(cell)
    narrowness = min(1, 1.2 * len(text) / (_width(text) or 1))
    return textwrap.wrap(text, max(3, int(width * narrowness))) or [""]


def _width(text: str) -> float:
    """In digits."""
    plain = unicodedata.normalize("NFKC", text)
    return sum(map(_advance, plain)) / _advance("0") * (1.16 if isinstance(text, Best) else 1)


@cache
def _advance(character: str) -> float:
    """In Matplotlib's copy of LaTeX's own font. Any symbol counts as a wide letter."""
    if _character(character).startswith("{U+"):
        return 10 * _advance("0")
    font = get_font(Path(mpl.get_data_path(), "fonts", "ttf", "cmr10.ttf"))
    font.set_size(8, 72)
    plain = character.isascii() and (character not in _SYMBOLS or character in "[]")
    return font.load_char(ord(character if plain else "M")).linearHoriAdvance


def _widths(header: list[list[str]], rows: list[list[list[str]]]) -> list[float]:
    return [
        _COLUMN_GAP + max(_width(line) for cell in column for line in cell)
        for column in zip(header, *rows, strict=True)
    ]


def _pack(sizes: Iterable[float], room: float) -> Iterator[list[int]]:
    """Runs of positions whose sizes fit the room."""
    run: list[int] = []
    used = 0.0
    for position, size in enumerate(sizes):
        if run and used + size > room:
            yield run
            run, used = [], 0.0
        run.append(position)
        used += size
    yield run


def _cell(lines: list[str], side: str) -> str:
    if len(lines) > 1:
        stacked = r"\\".join(map(escaped, lines))
        return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"
    command = {Best: r"\textbf", Tied: r"\underline"}.get(type(lines[0]))
    return f"{command}{{{escaped(lines[0])}}}" if command else escaped(lines[0])


def _block(caption: str, tabular: str) -> str:
    words = " ".join(
        r"\allowbreak{}".join(map(escaped, textwrap.wrap(word, 20))) for word in caption.split()
    )
    title = rf"\expandafter\def\csname @captype\endcsname{{table}}\raggedright\caption{{{words}}}"
    return "\n".join(
        [
            r"\par\medskip\noindent\begin{minipage}{\linewidth}\footnotesize",
            *([f"{{{title}}}"] if caption else []),
            r"\smallskip\centering\setlength{\tabcolsep}{4pt}\def\arraystretch{1.15}",
            tabular + r"\end{minipage}\par\medskip",
            "",
        ]
    )
