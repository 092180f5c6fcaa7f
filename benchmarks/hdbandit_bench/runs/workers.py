"""Where runs are played: in local processes, or on a Dask cluster."""

import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Any, TypeAlias, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from hdbandit_bench.runs.job import RunError, play
from hdbandit_gym.support import checks

Key = TypeVar("Key")
Outcome: TypeAlias = dict[str, Any] | RunError

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def worker_count(jobs: int | None) -> int:
    """None and −1 mean every core."""
    return int(cpu_count()) if jobs in (None, -1) else checks.integer("jobs", jobs, high=4096)


def play_locally(
    work: Iterable[tuple[Key, tuple[Any, ...]]], jobs: int
) -> Iterator[tuple[Key, Outcome]]:
    """Yield each run's outcome as it ends.

    Each process has its own executor: in a shared pool, one death would fail all runs in flight.
    """
    idle: list[Any] = []
    busy: dict[Any, tuple[Key, Any]] = {}
    waiting = iter(work)
    try:
        while True:
            while len(busy) < jobs and (item := next(waiting, None)):
                executor = idle.pop() if idle else _executor()
                busy[executor.submit(play, *item[1])] = item[0], executor
            if not busy:
                return
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                key, executor = busy.pop(future)
                if isinstance(future.exception(), RunError | None):
                    idle.append(executor)
                yield key, _outcome(future)
    finally:
        for executor in [*idle, *(executor for _, executor in busy.values())]:
            executor.shutdown(kill_workers=True)


def _executor() -> Any:
    # The parent answers Ctrl-C. The timeout ends a worker whose parent was killed.
    ignore_interrupts = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return ProcessPoolExecutor(1, timeout=10, env=_ONE_THREAD, **ignore_interrupts)


def play_on_cluster(
    work: Iterable[tuple[Key, tuple[Any, ...]]], address: str
) -> Iterator[tuple[Key, Outcome]]:
    """Results come back over the network, so the workers need no shared disk."""
    distributed = checks.extra("distributed", "dask")
    with distributed.Client(address, timeout=10, set_as_default=False) as client:
        keys = {client.submit(play, *arguments, pure=False): key for key, arguments in work}
        for future in distributed.as_completed(keys, loop=client.loop):
            yield keys.pop(future), _outcome(future)


def _outcome(future: Any) -> Outcome:
    error = future.exception()
    if error is None:
        return dict(future.result())
    return (
        error
        if isinstance(error, RunError)
        else RunError(f"its worker died ({type(error).__name__})")
    )
