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
from timings.figures import Figure, slowdown, speedup, time_taken
from timings.timers import seconds, timing

_SEEDS, _AGENTS = 50, 10  # on each task of a made-up folder


def suites() -> Iterator[Figure]:
    """Time the workers, the suite `quick`, and large folders of results."""
    oful = partial(bench.compare, "HDBandit-LinearSphere-v0", ["oful"])
    oful(seeds=1)  # This compiles.
    long_runs = partial(oful, horizon=1_000_000, seeds=12)
    yield speedup(
        "Twelve long runs on two workers",
        timing(partial(long_runs, jobs=2)),
        "on one",
        timing(partial(long_runs, jobs=1)),
        at_least=1.7,
        repeats=1,
    )
    empty_runs = partial(bench.compare, agents=["default"], horizon=1, jobs=1)
    empty_runs(seeds=1)
    overhead = seconds(partial(empty_runs, seeds=1_000), per=1_000)
    yield time_taken("Sending, playing and storing a run of one round", overhead)
    yield from _quick_suite()
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        _fill(small, runs=1_000)
        _fill(large, runs=10_000)
        for read in bench.load, bench.write_report:
            yield slowdown(
                f"`{read.__name__}` on 10,000 runs",
                timing(partial(read, large)),
                "on 1,000",
                timing(partial(read, small)),
                at_most=12,
                repeats=1,
            )


def _quick_suite() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hdbandit_bench", "run", "quick", "--out", folder]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        without_cache = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        first = seconds(partial(run, env=without_cache))
        yield time_taken("The suite `quick`, with compilation", first, at_most=180)
        yield time_taken("The same command again", seconds(run), at_most=5)


def _fill(folder: str, runs: int) -> None:
    """Store one real run many times over."""
    real_run = bench.compare(agents=["uniform"], seeds=1)
    columns = {name: real_run[name].to_numpy() for name in real_run if name in SCHEMA.names}
    store = Store(folder)
    for i in range(runs):
        pair, seed = divmod(i, _SEEDS)
        task, agent = divmod(pair, _AGENTS)
        labels = {"task": f"task {task}", "agent": "uniform" + "+" * agent, "seed": seed}
        store.save(RunId(f"{i:x}", seed, "0"), columns | labels)


GROUPS = (suites,)
