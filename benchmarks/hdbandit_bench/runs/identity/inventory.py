"""Go through a results folder: which runs count, which are stale, and which are left to play."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.identity.staleness import (
    Change,
    CurrentVersion,
    StoredVersion,
    find_change,
)
from hdbandit_bench.runs.store import RunId, Store, cell_of, read_file


class Inventory(NamedTuple):
    """The runs of some cells, sorted by what is to become of them.

    Attributes
    ----------
    stored : dict
        For each cell, the runs that serve its seeds, in the order of the seeds.
    missing : dict
        The runs that are left to play, each with its cell.
    stale : dict
        The stored runs that are out of date, each with what has changed. One that is reused all
        the same is in `stored` too.
    """

    stored: dict[Cell, list[RunId]]
    missing: dict[RunId, Cell]
    stale: dict[RunId, Change]


def take_inventory(cells: Iterable[Cell], store: Store, reuse_changed: bool) -> Inventory:
    """Sort the runs of some cells by their file names. No file is opened or moved.

    Parameters
    ----------
    cells : iterable of Cell
        Cells whose tuning is over, or that need none.
    store : Store
        The folder of their runs.
    reuse_changed : bool
        Whether a run whose code has changed may serve a seed that has no run of the current code.
    """
    finished = store.finished()
    inventory = Inventory(stored={}, missing={}, stale={})
    for cell in cells:
        current = CurrentVersion.of_cell(cell)
        up_to_date = {}
        reused = {}
        for run in finished[cell_of(cell.key)]:
            change = find_change(StoredVersion.in_file_name(run, cell), current)
            if change is None:
                up_to_date[run.seed] = run
                continue
            inventory.stale[run] = change
            if reuse_changed and change.allows_reuse:
                reused[run.seed] = run

        usable = reused | up_to_date
        inventory.stored[cell] = []
        for seed in cell.seeds:
            if seed in usable:
                inventory.stored[cell].append(usable[seed])
            else:
                inventory.missing[RunId(cell.key, seed, cell.code_hash)] = cell
    return inventory


def stale_runs(store: Store, current: CurrentVersion) -> dict[RunId, Change]:
    """Find the stale runs of a whole folder, by the columns of their files.

    Parameters
    ----------
    store : Store
        The folder.
    current : CurrentVersion
        What is in use, from `CurrentVersion.of_cells`.

    Returns
    -------
    dict
        What has changed, for each run that is stale.
    """
    # Runs of one key and code differ only in the user's diagnostics, and in the files that they
    # read. Without those, it is enough to open one of them.
    seeds_may_differ = current.has_users_diagnostics or bool(current.file_readers)
    stale = {}
    for runs in store.finished().values():
        samples = {(run.key, run.code_hash): run for run in runs}
        for run in runs:
            sample = run if seeds_may_differ else samples[run.key, run.code_hash]
            path = store.path(sample)
            columns = _first_row(path, path.stat().st_mtime_ns)
            if change := find_change(StoredVersion.in_columns(run.key, columns), current):
                stale[run] = change
    return stale


@lru_cache(maxsize=4096)
def _first_row(path: Path, modified: int) -> dict[str, Any]:
    """Read a run's first row. The time `modified` keeps the cache from serving a replaced file."""
    rows = read_file(path).slice(0, 1).to_pylist()
    return dict(rows[0])
