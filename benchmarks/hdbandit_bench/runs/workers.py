"""Where runs and episodes are played: in processes of their own, here or on a Dask cluster."""

import faulthandler
import multiprocessing
import os
import re
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, wait
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from numba.core.event import Listener, install_listener

from hdbandit_bench.runs.job import RunError
from hdbandit_gym.inputs import checks

Key = TypeVar("Key")
Play: TypeAlias = Callable[[], dict[str, Any]]
"""A piece of work that can be pickled. It returns its columns, or raises a `RunError`."""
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
_on_this_thread = threading.local()


def worker_count(jobs: int | None) -> int:
    """None or −1 means every core."""
    return int(cpu_count()) if jobs in (None, -1) else checks.integer("jobs", jobs, high=4096)


class Workers:
    """Plays runs, and yields each outcome as it ends. Processes last until it is closed."""

    def __init__(self, jobs: int | None, scheduler: str | None, time_limit: float | None) -> None:
        count = worker_count(jobs)
        if time_limit is not None:
            time_limit = checks.real("time_limit", time_limit, above=0, at_most=1e8)
        self.scheduler, self._time_limit = scheduler, time_limit
        self._local = [_Worker() for _ in range(count)]

    def play(self, work: Iterable[tuple[Key, Play]]) -> Iterator[tuple[Key, Outcome]]:
        return self._on_cluster(work) if self.scheduler else self._locally(iter(work))

    def close(self) -> None:
        for worker in self._local:
            worker.stop()

    def _locally(self, waiting: Iterator[tuple[Key, Play]]) -> Iterator[tuple[Key, Outcome]]:
        free, busy, ended = self._local.copy(), {}, list[tuple[Key, Outcome]]()
        while True:
            for run, play in islice(waiting, len(free)):
                worker = free.pop()
                busy[worker.begin(play, self._time_limit)] = run, worker
            yield from ended  # Only now, so that no worker waits while results are stored.
            if not busy:
                return
            done = [busy.pop(future) for future in wait(busy, return_when=FIRST_COMPLETED).done]
            ended = [(run, worker.outcome()) for run, worker in done]
            free += [worker for _, worker in done]

    def _on_cluster(self, work: Iterable[tuple[Key, Play]]) -> Iterator[tuple[Key, Outcome]]:
        """Results come back over the network, so the workers need no shared disk."""
        distributed = checks.extra("distributed", "dask")
        with distributed.Client(self.scheduler, timeout=10, set_as_default=False) as client:
            try:
                runs = {
                    client.submit(_play_apart, play, self._time_limit, pure=False): run
                    for run, play in work
                }
                for future in distributed.as_completed(runs, loop=client.loop):
                    error = future.exception()
                    yield runs.pop(future), _death(error) if error else future.result()
            except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
                raise ConnectionError(
                    f"lost the Dask scheduler at {self.scheduler}; give the same command again, "
                    "which keeps any runs that are stored"
                ) from error


def _play_apart(play: Play, time_limit: float | None) -> Outcome:
    """If a run took its Dask worker down, Dask would blame every run that was waiting there."""
    multiprocessing.current_process().daemon = False  # A daemon may not start a process.
    worker: _Worker = vars(_on_this_thread).setdefault("worker", _Worker())
    worker.begin(play, time_limit)
    return worker.outcome()


class _Worker:
    """A process with an executor to itself: in a shared pool, one death fails all runs in it."""

    def __init__(self) -> None:
        self._executor: Any = None

    def begin(self, play: Play, time_limit: float | None) -> Any:
        if self._executor is None:
            self._pipe = multiprocessing.Pipe(duplex=False)
            self._executor = ProcessPoolExecutor(
                1, timeout=10, env=_ONE_THREAD, initializer=_serve, initargs=self._pipe[:1]
            )
        self._time_limit = time_limit
        if time_limit is None:
            self._future = self._executor.submit(play)
        else:
            self._folder = tempfile.TemporaryDirectory()
            self._stack = Path(self._folder.name, "stack")
            self._stack.touch()
            self._future = self._executor.submit(_play_within, time_limit, self._stack, play)
        return self._future

    def outcome(self) -> Outcome:
        error, stack = self._future.exception(), ""
        if self._time_limit is not None:
            with self._folder:
                stack = self._stack.read_text(errors="replace")
        if isinstance(error, RunError | None):
            return error or dict(self._future.result())
        self.stop()
        if not stack:
            return _death(error)
        # The main thread comes last, with its innermost frame first.
        frames = re.findall(r'File "(.*)", (line \d+)', stack.rpartition("most recent")[2])
        where = "".join(f" ({Path(file).name}, {line})" for file, line in frames[:1])
        return RunError(f"it passed the time limit of {self._time_limit:g} s{where}")

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _death(error: BaseException) -> RunError:
    return RunError(f"its worker died ({type(error).__name__})")


def _serve(pipe: Any) -> None:
    """Leave Ctrl-C to the parent, and end when it does. On any system, that closes its pipe."""

    def follow() -> None:
        with suppress(EOFError, OSError):
            pipe.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def _play_within(seconds: float, stack: Path, play: Play) -> dict[str, Any]:
    with stack.open("w") as file:
        clock = _Countdown(seconds, file)
        clock.resume()
        try:
            with install_listener("numba:compiler_lock", clock):
                return play()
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
