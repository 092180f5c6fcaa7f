"""Tables for pdflatex. They are ASCII, need only booktabs, and fit an article's page."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from hdbandit_bench.report.tables import Best, Tied

# Widths are in characters, and heights in lines. A table of the full width is shrunk to about two
# thirds.
_PAGE_WIDTH = 130
_PAGE_HEIGHT = 36
_WIDEST_CELL = 28
_WIDEST_HEADING = 20
_COLUMN_PADDING = 2
_CAPTION_WIDTH = 55
_LONGEST_UNBROKEN_WORD = 20

_Cell = list[str]  # its lines of text


class _Verbatim(str):
    """A cell whose LaTeX a suite has given on purpose."""


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    if letter.isupper():
        name = name.title()
    return rf"$\{name}$"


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
    **{letter: _greek_command(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"},
}
_ACCENT_COMMANDS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}
# A hyphen that begins a number, or that follows the escaped opening bracket of an interval.
_MINUS_SIGN = r"(?<![^ \[])-(?=\d)|(?<={\[})-"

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
# It takes a caption and a tabular, and shrinks a tabular that is too wide, if graphicx is loaded.
_BLOCK = r"""\par\medskip\noindent\begin{minipage}{\linewidth}\footnotesize
{\expandafter\def\csname @captype\endcsname{table}\raggedright\caption{%s}\label{tab:%s}}
\smallskip\centering\setlength{\tabcolsep}{4pt}\def\arraystretch{1.15}
\setbox0\hbox{%%
%s\unskip}
\ifdim\wd0>\linewidth\ifdefined\resizebox\setbox0\hbox{\resizebox{\linewidth}{!}{\box0}}\fi\fi
\leavevmode\box0
\end{minipage}\par\medskip
"""


def write_document(tables: Iterable[str], path: Path) -> None:
    """Write a file of tables that compiles alone, and that another document can also input.

    Parameters
    ----------
    tables : iterable of str
        What `latex` returned for each table.
    path : Path
        The file to write.
    """
    text = "\n".join([_OPENING, *tables, "\\leavevmode\\finishtables\n"])
    path.write_text(text, encoding="ascii")


def latex(caption: str, table: pd.DataFrame, label: str, forms: Mapping[str, str]) -> str:
    """Typeset a table, in as many parts as it takes to fit a page.

    The parts do not float, as LaTeX holds only a few dozen floats at a time.

    Parameters
    ----------
    caption : str
        Plain text. The parts after the first repeat only its first sentence.
    table : DataFrame
        Cells of text, which may be `Best` or `Tied`. Every part repeats the key columns: the index
        if it has a name, and else the first column.
    label : str
        Letters, digits and hyphens. The table's label is `tab:LABEL`, and later parts add a number.
    forms : mapping of str to str
        The LaTeX that stands for some cells and headings, by their text.
    """
    if not any(table.index.names):
        table = table.set_index(table.columns[0])
    n_keys = table.index.nlevels
    table = table.reset_index(allow_duplicates=True)
    header = [_wrap(name, _WIDEST_HEADING, forms) for name in table.columns]
    body = [[_wrap(cell, _WIDEST_CELL, forms) for cell in row] for row in table.to_numpy()]

    first_sentence = caption.partition(". ")[0].removesuffix(".")
    row_groups = _split_rows(body, caption)
    column_groups = _split_columns(header, body, n_keys)
    parts: list[str] = []
    for rows in row_groups:
        for columns in column_groups:
            alignments = dict.fromkeys(range(n_keys), "l") | dict.fromkeys(columns, "r")
            tabular = _tabular(header, [body[row] for row in rows], alignments)
            own_caption = f"{first_sentence}, continued." if parts else caption
            own_label = f"{label}:{len(parts) + 1}" if parts else label
            parts.append(_BLOCK % (_escape_caption(own_caption, forms), own_label, tabular))
    return "\n".join(parts)


def _split_rows(body: list[list[_Cell]], caption: str) -> list[list[int]]:
    """Split the indices of the rows into groups that each fit a page below the caption."""
    height = sum(max(len(cell) for cell in row) for row in body)
    room = max(_PAGE_HEIGHT - len(caption) / _CAPTION_WIDTH, _PAGE_HEIGHT / 3)
    groups = np.array_split(range(len(body)), math.ceil(height / room))
    return [group.tolist() for group in groups]


def _split_columns(header: list[_Cell], body: list[list[_Cell]], n_keys: int) -> list[list[int]]:
    """Split the indices of the other columns into groups that each fit beside the key columns."""
    widths = []
    for column in zip(header, *body, strict=True):
        longest = max(len(line) for cell in column for line in cell)
        widths.append(_COLUMN_PADDING + longest)
    room = max(_PAGE_WIDTH - sum(widths[:n_keys]), _PAGE_WIDTH / 2)
    n_groups = max(math.ceil(sum(widths[n_keys:]) / room), 1)
    groups = np.array_split(range(n_keys, len(header)), n_groups)
    return [group.tolist() for group in groups]


def _tabular(header: list[_Cell], rows: list[list[_Cell]], alignments: dict[int, str]) -> str:
    """Typeset the columns whose indices are the keys of `alignments`."""

    def typeset(row: list[_Cell]) -> list[str]:
        return [_typeset_cell(row[column], side) for column, side in alignments.items()]

    frame = pd.DataFrame([typeset(row) for row in rows], columns=typeset(header))
    styler = frame.style.hide(axis="index")
    return str(styler.to_latex(column_format="".join(alignments.values()), hrules=True))


def _wrap(cell: object, width: int, forms: Mapping[str, str]) -> _Cell:
    if str(cell) in forms and not isinstance(cell, Best | Tied):
        return [_Verbatim(forms[str(cell)])]
    if isinstance(cell, Best | Tied):  # These are numbers, which stay whole and keep their mark.
        return [cell]
    return textwrap.wrap(str(cell), width) or [""]


def _typeset_cell(cell: _Cell, alignment: str) -> str:
    if len(cell) > 1:
        stacked = r"\\".join(map(_escape, cell))
        return rf"\begin{{tabular}}[t]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"
    (text,) = cell
    if isinstance(text, _Verbatim):
        return f"{{{text}}}"
    if isinstance(text, Best):
        return rf"\textbf{{{_escape(text)}}}"
    if isinstance(text, Tied):
        return rf"\underline{{{_escape(text)}}}"
    return _escape(text)


def _escape_caption(caption: str, forms: Mapping[str, str]) -> str:
    """Escape a caption. A sentence that begins with an agent's name gets that name's form."""
    sentences = []
    for sentence in caption.split(". "):
        names = (name for name in forms if sentence.startswith((f"{name} is ", f"{name} plays ")))
        subject = next(names, "")
        rest = _escape_words(sentence.removeprefix(subject))
        sentences.append(f"{{{forms[subject]}}} {rest}" if subject else rest)
    return ". ".join(sentences)


def _escape_words(text: str) -> str:
    """Escape text, and let a line break within its long words, such as labels."""
    words = []
    for word in text.split():
        pieces = textwrap.wrap(word, _LONGEST_UNBROKEN_WORD)
        words.append(r"\allowbreak{}".join(map(_escape, pieces)))
    return " ".join(words)


def _escape(text: str) -> str:
    one_line = " ".join(text.split())
    plain = unicodedata.normalize("NFKC", one_line)  # For one, the micro sign becomes a Greek mu.
    escaped = "".join(map(_escape_character, plain))
    return re.sub(_MINUS_SIGN, "$-$", escaped)


def _escape_character(character: str) -> str:
    """Return LaTeX for a character. One that the standard fonts lack appears as its code point."""
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii() and character.isprintable():
        return character
    base, *marks = list(unicodedata.normalize("NFD", character))
    is_latin = base.isascii() and base.isalpha()
    if is_latin and len(marks) == 1 and marks[0] in _ACCENT_COMMANDS:
        return f"\\{_ACCENT_COMMANDS[marks[0]]}{{{base}}}"
    return f"{{U+{ord(character):04X}}}"
