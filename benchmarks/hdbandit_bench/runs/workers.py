"""Where runs and episodes are played: in processes of their own, here or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, wait
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from hdbandit_bench.runs.job import RunError
from hdbandit_bench.runs.time_limits import call_within, timeout_message
from hdbandit_gym.inputs import checks

Name = TypeVar("Name")
"""Whatever the caller knows a piece of work by."""
Work: TypeAlias = Callable[[], dict[str, Any]]
"""A piece of work that can be pickled. It returns its columns, or raises a `RunError`."""
Outcome: TypeAlias = dict[str, Any] | RunError
"""What a piece of work returned, or why it did not."""

MAX_JOBS = 4096
MAX_TIME_LIMIT = 1e8
"""In seconds, which is about three years."""
_CONNECT_SECONDS = 10
"""How long to wait for a Dask scheduler to answer."""
_IDLE_SECONDS = 300
"""A process that has had no work for this long ends. Another starts if more work comes."""
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "BLIS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
"""A worker's environment. Threads would compete for the cores, and change the rounding."""

_spare_workers: list[tuple[object, "_Worker"]] = []
"""Those that earlier calls have left, each with the `_surroundings` that it began in."""
_dask_thread = threading.local()
"""On a cluster, each thread keeps its process here as `worker`."""

if hasattr(os, "register_at_fork"):  # A forked child must leave its parent's processes alone.
    os.register_at_fork(after_in_child=_spare_workers.clear)


def worker_count(jobs: int | None) -> int:
    """Return how many local processes to use.

    Parameters
    ----------
    jobs : int or None
        As the user gave it. None or −1 means one for each core.
    """
    if jobs in (None, -1):
        return int(cpu_count())
    return checks.integer("jobs", jobs, high=MAX_JOBS)


class Workers:
    """Processes that play pieces of work. A death or a timeout costs only the piece in play.

    Processes start when they are first needed, and end with `close` or with this process. A start
    takes longer than a small comparison, so `close` can leave them to the next `Workers`.

    Parameters
    ----------
    jobs : int or None
        The number of local processes. None or −1 means one for each core.
    scheduler : str or None
        The address of a Dask cluster to use instead, with a process for each of its threads.
    time_limit : float or None
        The seconds after which a piece of work fails.

    Attributes
    ----------
    scheduler : str or None
        As given.
    """

    def __init__(self, jobs: int | None, scheduler: str | None, time_limit: float | None) -> None:
        count = worker_count(jobs)
        if time_limit is not None:
            time_limit = checks.real("time_limit", time_limit, above=0, at_most=MAX_TIME_LIMIT)
        self.scheduler = scheduler
        self._time_limit = time_limit
        self._surroundings = _surroundings()
        self._local_workers = [_spare_or_new(self._surroundings) for _ in range(count)]

    def play(self, work: Iterable[tuple[Name, Work]]) -> Iterator[tuple[Name, Outcome]]:
        """Yield the name and the outcome of each piece of work, in the order in which they end.

        Parameters
        ----------
        work : iterable of tuple
            A name and a function for each piece. Local processes draw one only when they are free.

        Raises
        ------
        ConnectionError
            If the Dask scheduler is lost.
        """
        with _quiet_replacements():
            yield from self._on_cluster(work) if self.scheduler else self._locally(iter(work))

    def close(self, *, are_clean: bool = False) -> None:
        """End the local processes, even those that are playing.

        Parameters
        ----------
        are_clean : bool, default False
            Whether they have met none of the user's code or data, and so hold nothing that could go
            stale. The idle ones are then kept.
        """
        is_unmoved = _surroundings() == self._surroundings
        for worker in self._local_workers:
            if are_clean and is_unmoved and worker.is_idle:
                _spare_workers.append((self._surroundings, worker))
            else:
                worker.stop()
        self._local_workers = []

    def _locally(self, waiting: Iterator[tuple[Name, Work]]) -> Iterator[tuple[Name, Outcome]]:
        free = self._local_workers.copy()
        busy = {}  # the name and the worker behind each future
        ended: list[tuple[Name, Outcome]] = []
        while True:
            for name, piece in islice(waiting, len(free)):
                worker = free.pop()
                future = worker.begin(piece, self._time_limit)
                busy[future] = (name, worker)
            # Outcomes are handed on only here, so that no worker waits while they are stored.
            yield from ended
            if not busy:
                return

            ended = []
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                name, worker = busy.pop(future)
                ended.append((name, worker.outcome()))
                free.append(worker)

    def _on_cluster(self, work: Iterable[tuple[Name, Work]]) -> Iterator[tuple[Name, Outcome]]:
        """Outcomes come back over the network, so the workers need no shared disk."""
        distributed = checks.extra("distributed", "dask")
        client = distributed.Client(self.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        with client:
            try:
                names = {}
                for name, piece in work:
                    future = client.submit(_in_own_process, piece, self._time_limit, pure=False)
                    names[future] = name
                for future in distributed.as_completed(names, loop=client.loop):
                    error = future.exception()
                    outcome = _death(error) if error else future.result()
                    yield names.pop(future), outcome
            except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
                raise ConnectionError(
                    f"lost the Dask scheduler at {self.scheduler}; give the same command again, "
                    "which keeps any runs that are stored"
                ) from error


@contextmanager
def _quiet_replacements() -> Iterator[None]:
    """A worker whose memory has grown, as it does by compiling, is replaced between two pieces."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        yield


def _surroundings() -> object:
    """Return all that a new process takes over from this one."""
    folder = Path.cwd()  # Another folder may have taken its name.
    return folder, folder.stat().st_ino, dict(os.environ), list(sys.path)


def _spare_or_new(surroundings: object) -> "_Worker":
    with suppress(IndexError):  # There are no more, or another thread has taken the last.
        while True:
            began_in, worker = _spare_workers.pop()
            if began_in == surroundings and worker.answers():
                return worker
            worker.stop()
    return _Worker()


def _in_own_process(piece: Work, time_limit: float | None) -> Outcome:
    """Play a piece on a Dask worker, in a child process.

    If a run took the Dask worker itself down, Dask would blame every run that was waiting there.
    """
    multiprocessing.current_process().daemon = False  # A daemon may not start a process.
    if not hasattr(_dask_thread, "worker"):
        _dask_thread.worker = _Worker()
    worker: _Worker = _dask_thread.worker
    worker.begin(piece, time_limit)
    return worker.outcome()


class _Worker:
    """A process with an executor to itself: in a shared pool, one death fails all runs in it."""

    def __init__(self) -> None:
        self._executor: Any = None
        self._future: Any = None

    @property
    def is_idle(self) -> bool:
        """Whether it has an executor, and no work."""
        return self._executor is not None and self._future.done()

    def answers(self) -> bool:
        """Return whether an idle worker is still alive."""
        with suppress(BrokenExecutor), _quiet_replacements():
            return self._executor.submit(int).exception() is None
        return False

    def begin(self, piece: Work, time_limit: float | None) -> Any:
        """Start a piece of work, and return its future. `outcome` must follow before the next."""
        if self._executor is None:
            self._start_process()
        self._time_limit = time_limit
        if time_limit is None:
            self._future = self._executor.submit(piece)
        else:
            self._stack_folder = tempfile.TemporaryDirectory()
            self._stack_file = Path(self._stack_folder.name, "stack")
            self._stack_file.touch()
            self._future = self._executor.submit(call_within, time_limit, self._stack_file, piece)
        return self._future

    def outcome(self) -> Outcome:
        """Wait for the piece of work to end, and return what came of it."""
        error = self._future.exception()
        timeout = self._timeout()
        if error is None:
            return dict(self._future.result())
        if isinstance(error, RunError):
            return error
        self.stop()  # The executor is broken, and the next piece gets a new one.
        return timeout or _death(error)

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None

    def _start_process(self) -> None:
        # Nothing is ever sent. The pipe closes when this process ends, however that comes about.
        self._pipe = multiprocessing.Pipe(duplex=False)
        receiving_end, _ = self._pipe
        self._executor = ProcessPoolExecutor(
            max_workers=1,
            timeout=_IDLE_SECONDS,
            env=_ONE_THREAD,
            initializer=_tie_to_parent,
            initargs=(receiving_end,),
        )

    def _timeout(self) -> RunError | None:
        """Return an error if the piece passed its time limit. Remove its stack file either way."""
        if self._time_limit is None:
            return None
        with self._stack_folder:
            stack = self._stack_file.read_text(errors="replace")
        if not stack:
            return None
        return RunError(timeout_message(self._time_limit, stack))


def _death(error: BaseException) -> RunError:
    return RunError(f"its worker died ({type(error).__name__})")


def _tie_to_parent(pipe: Any) -> None:
    """Make a new process leave Ctrl-C to its parent, and end when the parent's pipe closes."""

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            pipe.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
