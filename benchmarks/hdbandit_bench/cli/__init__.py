"""The `hdbandit` command. `commands` has what it does, and `terminal` how it prints and stops."""

import io
import sys
from pathlib import Path

from hdbandit_bench.cli.commands import app
from hdbandit_bench.cli.terminal import ExitStatus

__all__ = ["app", "main"]


def main() -> None:
    """Run the command in `sys.argv`. Bad input and a full disk get one line, and no traceback."""
    sys.path.append(str(Path.cwd()))  # A user's agent may import its neighbors as it plays.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every encoding has a θ.
    try:
        app()
    except (ValueError, OSError, ModuleNotFoundError) as error:
        one_line = " ".join(str(error).split())
        print("error:", one_line, file=sys.stderr)
        sys.exit(ExitStatus.BAD_INPUT)
