"""Where runs are played: in processes of their own, here or on a Dask cluster."""

import faulthandler
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, ClassVar, TypeAlias, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from numba.core.event import Listener, install_listener

from hdbandit_bench.runs.job import RunError, play
from hdbandit_gym.support import checks

Key = TypeVar("Key")
Outcome: TypeAlias = dict[str, Any] | RunError

_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ),
    "1",
)


def worker_count(jobs: int | None) -> int:
    """None and −1 mean every core."""
    return int(cpu_count()) if jobs in (None, -1) else checks.integer("jobs", jobs, high=4096)


def play_locally(
    work: Iterable[tuple[Key, tuple[Any, ...]]], jobs: int, time_limit: float | None = None
) -> Iterator[tuple[Key, Outcome]]:
    """Yield each run's outcome as it ends."""
    waiting = iter(work)
    busy: dict[Any, tuple[Key, _Worker]] = {}
    ended: list[tuple[Key, Outcome]] = []
    hosts: set[_Worker] = set()  # A user's modules may have imported what will change unnoticed.
    try:
        while True:
            while len(busy) < jobs and (item := next(waiting, None)):
                worker = _Worker.free()
                busy[worker.begin(item[1], time_limit)] = item[0], worker
                hosts |= {worker} if item[1][0].sources else set()
            yield from ended  # Only now, so that no worker waits while results are stored.
            if not busy:
                return
            done = [busy.pop(future) for future in wait(busy, return_when=FIRST_COMPLETED).done]
            ended = [(key, worker.outcome()) for key, worker in done]
    finally:
        for worker in hosts.union(worker for _, worker in busy.values()):
            worker.stop()


def play_on_cluster(
    work: Iterable[tuple[Key, tuple[Any, ...]]], address: str, time_limit: float | None = None
) -> Iterator[tuple[Key, Outcome]]:
    """Results come back over the network, so the workers need no shared disk."""
    distributed = checks.extra("distributed", "dask")
    with distributed.Client(address, timeout=10, set_as_default=False) as client:
        keys = {client.submit(_play_apart, job, time_limit, pure=False): key for key, job in work}
        for future in distributed.as_completed(keys, loop=client.loop):
            error = future.exception()
            yield keys.pop(future), _death(error) if error else future.result()


def _play_apart(job: tuple[Any, ...], time_limit: float | None) -> Outcome:
    """If a run took its Dask worker down, Dask would blame every run that was waiting there."""
    multiprocessing.current_process().daemon = False  # A daemon may not start a process.
    worker = _Worker.free()
    worker.begin(job, time_limit)
    return worker.outcome()


class _Worker:
    """A process with an executor to itself: in a shared pool, one death fails all runs in it.

    Starting one takes seconds, so it waits ten for another run, be it of another `compare`.
    """

    _idle: ClassVar[list["_Worker"]] = []

    def __init__(self) -> None:
        self._inherited = _heritage()
        self._executor = ProcessPoolExecutor(
            1, timeout=10, env=_ONE_THREAD, initializer=_serve, initargs=(os.getpid(),)
        )

    @classmethod
    def free(cls) -> "_Worker":
        with suppress(IndexError):
            while not (worker := cls._idle.pop())._is_like_new():
                worker.stop()
            return worker
        return cls()

    def begin(self, job: tuple[Any, ...], time_limit: float | None) -> Any:
        self._time_limit = time_limit
        if time_limit is None:
            self._future = self._executor.submit(play, *job)
        else:
            self._folder = tempfile.TemporaryDirectory()
            self._stack = Path(self._folder.name, "stack")
            self._stack.touch()
            self._future = self._executor.submit(_play_within, time_limit, self._stack, *job)
        return self._future

    def outcome(self) -> Outcome:
        error, stack = self._future.exception(), ""
        if self._time_limit is not None:
            with self._folder:
                stack = self._stack.read_text(errors="replace")
        if isinstance(error, RunError | None):
            outcome = error or dict(self._future.result())
            self._idle.append(self)
            return outcome
        self.stop()
        if not stack:
            return _death(error)
        # The main thread comes last, with its innermost frame first.
        frames = re.findall(r'File "(.*)", (line \d+)', stack.rpartition("most recent")[2])
        where = "".join(f" ({Path(file).name}, {line})" for file, line in frames[:1])
        return RunError(f"it passed the time limit of {self._time_limit:g} s{where}")

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def _is_like_new(self) -> bool:
        state = self._executor._flags
        return self._inherited == _heritage() and not (state.broken or state.shutdown)


def _heritage() -> tuple[object, ...]:
    """What a process takes from the one that starts it."""
    return os.getpid(), Path.cwd(), sys.path.copy(), os.environ.copy()


def _death(error: BaseException) -> RunError:
    return RunError(f"its worker died ({type(error).__name__})")


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=follow, daemon=True).start()


def _play_within(seconds: float, stack: Path, *job: Any) -> dict[str, Any]:
    with stack.open("w") as file:
        clock = _Countdown(seconds, file)
        clock.resume()
        try:
            with install_listener("numba:compiler_lock", clock):
                return play(*job)
        finally:
            clock.pause()


class _Countdown(Listener):  # type: ignore[misc]
    """Writes the stack and ends the process, even in a loop that never returns to Python.

    It stands still while numba compiles, which only the first run has to wait for.
    """

    def __init__(self, seconds: float, file: IO[str]) -> None:
        self._left, self._file, self._compilations = seconds, file, 0

    def resume(self) -> None:
        self._since = time.monotonic()
        faulthandler.dump_traceback_later(max(self._left, 1e-3), file=self._file, exit=True)

    def pause(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._left -= time.monotonic() - self._since

    def on_start(self, event: object) -> None:
        self._compilations += 1
        if self._compilations == 1:
            self.pause()

    def on_end(self, event: object) -> None:
        self._compilations -= 1
        if self._compilations == 0:
            self.resume()
