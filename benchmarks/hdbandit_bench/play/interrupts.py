"""Hold Ctrl-C back until it is safe to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def ctrl_c_held() -> Iterator[None]:
    """Deliver a Ctrl-C once the block is done, or at once if it is pressed again."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # No exception will come of it here.
        return
    presses = []

    def hold(*press: Any) -> None:
        presses.append(press)
        if len(presses) > 1:
            handler(*press)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if len(presses) == 1:
            handler(*presses[0])
