"""How the commands print, and how they stop."""

import inspect
import signal
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd

# Widths are in characters.
_TEXT_WIDTH = 80
_FULL_TABLE_WIDTH = 150
"""A narrower terminal gets a summary without its `_SECONDARY_COLUMNS`."""
_PIPE_WIDTH = 200
"""The width of output that goes to a file or a pipe."""
_SECONDARY_COLUMNS = ["Setting", "Paired gap to the first", "Log-log slope", "Loop"]


class ExitStatus(IntEnum):
    """How a command can go wrong. As in a shell, a signal gives 128 and its number."""

    RUN_FAILED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130
    TERMINATED = 143


def print_entry(name: str, build: object, arguments: dict[str, Any]) -> None:
    """Print an environment or an agent for `hdbandit list`.

    Parameters
    ----------
    name : str
        The heading.
    build : class or function
        The first paragraph of its docstring is printed.
    arguments : dict
        The default of each argument, or `catalog.REQUIRED`.
    """
    docstring = inspect.getdoc(build) or ""
    summary = docstring.partition("\n\n")[0]
    signature = ", ".join(
        key if default is inspect.Parameter.empty else f"{key}={default!r}"
        for key, default in arguments.items()
    )
    indent = "    "
    print(name)
    for paragraph in (summary, signature or "no arguments"):
        print(
            textwrap.fill(paragraph, _TEXT_WIDTH, initial_indent=indent, subsequent_indent=indent)
        )
    print()


def print_summaries(results: "pd.DataFrame") -> None:
    """Print a table of the agents for each task.

    Parameters
    ----------
    results : pandas.DataFrame
        The rows of some runs.
    """
    from hdbandit_bench.report import summaries, tables, tasks  # They take a while to load.

    for task in tasks.by_task(results):
        table = tables.summary_table(task, summaries.summarize([task]))
        if _console().width < _FULL_TABLE_WIDTH:
            table = table.drop(columns=_SECONDARY_COLUMNS, errors="ignore")
        print_table(task.label, table)


def print_table(title: str, frame: "pd.DataFrame", spaced: bool = False) -> None:
    """Print a table under a title.

    Parameters
    ----------
    title : str
        It is printed in bold.
    frame : pandas.DataFrame
        A table of texts.
    spaced : bool, default False
        Whether to leave a line between rows, which helps when they take several lines each.
    """
    table = Table(
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
        show_lines=spaced,
        leading=1 if spaced else 0,
    )
    # In a `Text`, the brackets of a name are not read as markup.
    for name in frame.columns:
        table.add_column(Text(name), overflow="fold")
    for row in frame.to_numpy():
        texts = [Text(value) for value in row]
        table.add_row(*texts)
    _console().print(Text(title, style="bold"), table)


def _console() -> Console:
    if sys.stdout.isatty():
        return Console()
    return Console(width=_PIPE_WIDTH)


def exit_if_failed(failures: list[str]) -> None:
    """If any runs have failed, print them and end the command.

    Parameters
    ----------
    failures : list of str
        A line for each.
    """
    if failures:
        print("\n".join(failures), file=sys.stderr)
        raise typer.Exit(ExitStatus.RUN_FAILED)


@contextmanager
def interruptible(message: str) -> Iterator[None]:
    """Within this, Ctrl-C and SIGTERM unwind the command, and end it without a traceback.

    Parameters
    ----------
    message : str
        What to print then.
    """
    earlier_handler = signal.signal(signal.SIGTERM, _raise_terminated)
    try:
        yield
    except KeyboardInterrupt as interruption:
        print(message, file=sys.stderr)
        if isinstance(interruption, _Terminated):
            raise typer.Exit(ExitStatus.TERMINATED) from None
        raise typer.Exit(ExitStatus.INTERRUPTED) from None
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)


class _Terminated(KeyboardInterrupt):
    """SIGTERM stops a command as Ctrl-C does."""


def _raise_terminated(*_: object) -> None:
    raise _Terminated
