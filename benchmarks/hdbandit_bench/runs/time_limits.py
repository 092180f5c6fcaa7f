"""End a worker whose run takes too long, and tell which line it was in.

Python's `faulthandler` keeps the time in a thread of its own, so it ends even a loop that never
returns to the interpreter. Before that it writes the stack to a file, for the parent to read.
"""

import faulthandler
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, TypeVar

from numba.core.event import Listener, install_listener

Result = TypeVar("Result")

_SHORTEST_TIMEOUT = 1e-3
"""In seconds. `faulthandler` takes no timeout of 0 or less."""
_FRAME = re.compile(r'File "(?P<file>.*)", (?P<line>line \d+)')


def call_within(seconds: float, stack_file: Path, function: Callable[[], Result]) -> Result:
    """Call a function, and end this whole process if it takes too long.

    Parameters
    ----------
    seconds : float
        The limit. Numba's compilation does not count, as only the first run has to wait for it.
    stack_file : Path
        It gets the stack of every thread if the limit is passed, and is left empty otherwise.
    function : callable
        It takes no arguments, and its result is returned.
    """
    with stack_file.open("w") as file:
        countdown = _Countdown(seconds, file)
        countdown.resume()
        try:
            with install_listener("numba:compiler_lock", countdown):
                return function()
        finally:
            countdown.pause()


def timeout_message(seconds: float, stack: str) -> str:
    """Say that a run passed its limit, and where.

    Parameters
    ----------
    seconds : float
        The limit.
    stack : str
        What `call_within` left in its file.
    """
    message = f"it passed the time limit of {seconds:g} s"
    # Each thread has a heading with these words. The main one comes last, innermost frame first.
    main_thread = stack.rpartition("most recent")[2]
    if frame := _FRAME.search(main_thread):
        message += f" ({Path(frame['file']).name}, {frame['line']})"
    return message


class _Countdown(Listener):  # type: ignore[misc]
    """A timer that stands still while numba holds its compiler lock."""

    def __init__(self, seconds: float, file: IO[str]) -> None:
        self._seconds_left = seconds
        self._file = file
        self._nested_compilations = 0

    def resume(self) -> None:
        self._resumed_at = time.monotonic()
        timeout = max(self._seconds_left, _SHORTEST_TIMEOUT)
        faulthandler.dump_traceback_later(timeout, file=self._file, exit=True)

    def pause(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._seconds_left -= time.monotonic() - self._resumed_at

    def on_start(self, event: object) -> None:
        self._nested_compilations += 1
        if self._nested_compilations == 1:
            self.pause()

    def on_end(self, event: object) -> None:
        self._nested_compilations -= 1
        if self._nested_compilations == 0:
            self.resume()
