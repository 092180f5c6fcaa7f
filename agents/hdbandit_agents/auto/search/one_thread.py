"""Keep BLAS to one thread.

The search's matrices are small. On a busy machine, more threads make it twenty times as slow.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.RLock()  # The limit holds for the whole process, so searches take turns.


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS for a block or a call, and then restore the user's setting."""
    with _lock, _controller().limit(limits=1):
        yield


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
