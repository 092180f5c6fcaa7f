"""Running suites, and reading their results."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import hdbandit_bench as bench
from hdbandit_bench.runs.store import SCHEMA, RunId, Store
from timings.timers import Figure, seconds


def suites() -> Iterator[Figure]:
    def with_workers(jobs: int) -> float:
        return seconds(
            lambda: bench.compare(
                "HDBandit-LinearSphere-v0", ["oful"], horizon=1_000_000, seeds=12, jobs=jobs
            )
        )

    bench.compare("HDBandit-LinearSphere-v0", ["oful"], seeds=1)
    yield Figure("Speed-up from a second worker", with_workers(1) / with_workers(2), at_least=1.7)
    short = partial(bench.compare, agents=["default"], horizon=1, jobs=1)
    short(seeds=1)
    yield Figure("Milliseconds to send, play and store a run", seconds(lambda: short(seeds=1_000)))
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hdbandit_bench", "run", "quick", "--out", folder]
        quick = partial(subprocess.run, command, check=True, capture_output=True)
        cold = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        yield Figure(
            "Seconds for `quick`, compilation included",
            seconds(lambda: quick(env=cold)),
            at_most=180,
        )
        yield Figure("Seconds to run it again", seconds(quick), at_most=5)
    small, large = _folder_times(1_000), _folder_times(10_000)
    for name, few, many in zip(("load", "report"), small, large, strict=True):
        yield Figure(f"`{name}` on 10,000 runs over 1,000", many / few, at_most=12)


def _folder_times(runs: int) -> tuple[float, float]:
    """One real run is stored many times over, as 10 agents with 50 seeds on each task."""
    columns = {
        name: column.to_numpy()
        for name, column in bench.compare(agents=["uniform"], seeds=1).items()
        if name in SCHEMA.names
    }
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        for i in range(runs):
            agent = "uniform" + "+" * (i // 50 % 10)
            store.save(
                RunId(f"{i:x}", i % 50, "0"),
                columns | {"task": f"task {i // 500}", "agent": agent, "seed": i % 50},
            )
        return seconds(lambda: bench.load(folder)), seconds(lambda: bench.write_report(folder))


SPEED = (suites,)
