"""Play what is missing of some cells, into a folder."""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import pandas as pd
from rich.console import Console
from rich.progress import track

from hdbandit_bench import catalog
from hdbandit_bench.play.diagnostics import DIAGNOSTICS, Diagnostic
from hdbandit_bench.runs import job, tuning
from hdbandit_bench.runs.arguments import as_json
from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.identity.code import Code
from hdbandit_bench.runs.identity.data_files import FILE_PREFIX, MISSING, content_digest
from hdbandit_bench.runs.identity.inventory import Inventory, stale_runs, take_inventory
from hdbandit_bench.runs.identity.staleness import (
    Change,
    CurrentVersion,
    StoredVersion,
    find_change,
)
from hdbandit_bench.runs.job import Refusal, RunError
from hdbandit_bench.runs.packing import PackedJob
from hdbandit_bench.runs.plans import note_failure, note_plans
from hdbandit_bench.runs.preflight import Preflight
from hdbandit_bench.runs.results import PLAN_COLUMNS, load_plans, with_plans
from hdbandit_bench.runs.store import SCHEMA, RunId, Store, read_runs
from hdbandit_bench.runs.workers import Outcome, Work, Workers


def _print_to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


class Runner:
    """Plays cells on workers, and stores their runs. Use it in a `with`, which ends the workers.

    A run that fails is listed in `failures`, and the rest go on.

    Parameters
    ----------
    out : str or Path, optional
        The results folder. By default it is a temporary one, which goes with the runner.
    jobs : int, optional
        The number of local worker processes. By default there is one for each core.
    scheduler : str, optional
        The address of a Dask cluster to play on instead.
    time_limit : float, optional
        The seconds after which a run fails.
    reuse_changed : bool, default False
        Whether to keep using stored runs whose code or data has changed.
    progress : bool, default False
        Whether to print how many runs there are, and show a progress bar.
    imports : sequence of str, optional
        The modules that each worker imports first, as they add agents, diagnostics or IDs.
    notify : callable, optional
        It gets a message for each skipped agent and each change. By default they go to stderr.

    Attributes
    ----------
    failures : list of str
        A line for each run that has failed.
    """

    def __init__(
        self,
        out: str | Path | None = None,
        jobs: int | None = None,
        *,
        scheduler: str | None = None,
        time_limit: float | None = None,
        reuse_changed: bool = False,
        progress: bool = False,
        imports: Sequence[str] = (),
        notify: Callable[[str], object] = _print_to_stderr,
    ) -> None:
        self.failures: list[str] = []
        self._workers = Workers(jobs, scheduler, time_limit)
        self._are_workers_clean = not imports
        self._scratch = tempfile.TemporaryDirectory()
        self._store = Store(self._scratch.name if out is None else out)
        self._tuning_store = Store(self._store.tuning)
        self._reuse_changed = reuse_changed
        self._progress = progress
        self._imports = imports
        self._notify = notify
        self._diagnostics: list[Diagnostic] = []
        self._diagnostic_code: dict[str, Code] = {}  # of those that the user added, by column
        self._refusals: dict[str, str] = {}  # why an agent cannot play, by its cell's key

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close(are_clean=self._are_workers_clean)
        self._scratch.cleanup()

    def run(self, cells: list[Cell], more_diagnostics: Iterable[Diagnostic] = ()) -> pd.DataFrame:
        """Tune and play the cells. Nothing is written before all of them have been checked.

        Parameters
        ----------
        cells : list of Cell
            What to play. One whose agent cannot play its task is skipped.
        more_diagnostics : iterable of Diagnostic, optional
            What to measure besides the registered diagnostics.

        Returns
        -------
        pandas.DataFrame
            The runs of these cells on their seeds, with the columns of `load`.

        Raises
        ------
        ValueError
            If an argument or a setting is bad, or if every cell is skipped.
        """
        self._diagnostics = [*DIAGNOSTICS.values(), *more_diagnostics]
        self._diagnostic_code = _code_of_users_diagnostics(self._diagnostics)
        self._refusals = {}

        cells = self._playable(cells)
        self._clear_out_other_versions(cells)
        note_plans(cells, self._store)
        cells = self._tune(cells)
        runs_by_key = self._play(cells, self._store)

        runs = [run for cell_runs in runs_by_key.values() for run in cell_runs]
        results = read_runs(self._store.path(run) for run in runs)
        self._note_nan_regrets(results)
        if results.empty and not self.failures:
            reasons = sorted(set(self._refusals.values()))
            raise ValueError("; ".join(["nothing to run", *reasons]))
        return with_plans(results, load_plans(self._store))

    def tuned(self, cell: Cell) -> Cell:
        """Return a cell with the best of its settings. Only its tuning runs are played.

        Parameters
        ----------
        cell : Cell
            A cell whose agent has candidates.

        Raises
        ------
        RunError
            If every setting fails or is refused.
        """
        chosen = self._tune(self._playable([cell]))
        if not chosen:
            reasons = [*self.failures, *self._refusals.values()]
            raise RunError(f"no setting of {cell.label} got through tuning: {reasons[0]}")
        return chosen[0]

    # Agents that cannot play

    def _playable(self, cells: list[Cell]) -> list[Cell]:
        """Check whatever is left to play, and drop the cells that a built-in agent refuses."""
        preflight = Preflight()
        untuned = [cell for cell in cells if not cell.trials]
        for group, store in [(untuned, self._store), (_trials_of(cells), self._tuning_store)]:
            unfinished = dict.fromkeys(self._inventory(group, store).missing.values())
            self._refusals |= preflight.refusals(unfinished)

        playable = []
        for cell in cells:
            if reason := self._refusal_of(cell):
                self._announce_skip(cell, reason)
            else:
                playable.append(cell)
        return playable

    def _refusal_of(self, cell: Cell) -> str | None:
        """Return why a cell's agent cannot play. A tuned one must refuse with every setting."""
        reasons = [self._refusals.get(each.key) for each in cell.trials or [cell]]
        return reasons[0] if all(reasons) else None

    def _announce_skip(self, cell: Cell, reason: str) -> None:
        if not cell.is_optional:
            self._notify(f"skipped {cell.label}: {reason}")

    # Stale runs

    def _inventory(self, cells: list[Cell], store: Store) -> Inventory:
        return take_inventory(cells, store, self._reuse_changed)

    def _clear_out_other_versions(self, cells: list[Cell]) -> None:
        """Set aside every run in the folder that could not be compared with these cells' runs."""
        store = self._store
        runs_before = store.finished()
        hashes = {column: code.digest for column, code in self._diagnostic_code.items()}
        current = CurrentVersion.of_cells(cells, hashes, runs_before)
        self._supersede(stale_runs(store, current), store)

        if trials := _trials_of(cells):
            tuning_store = self._tuning_store
            current_in_tuning = CurrentVersion.of_cells(trials, {}, tuning_store.finished())
            self._supersede(stale_runs(tuning_store, current_in_tuning), tuning_store)

        # A report would list a plan of another version as a gap, if it had no runs.
        runs_after = store.finished()
        for key, plan in store.plans().items():
            if runs_after[key]:
                continue
            lost_its_runs = bool(runs_before[key])
            if lost_its_runs or find_change(StoredVersion.in_columns(key, plan.columns), current):
                store.forget(key)

    def _supersede(self, stale: dict[RunId, Change], store: Store) -> None:
        """Tell the user what has changed, and set the stale runs aside unless they are reused."""
        for change, count in Counter(stale.values()).items():
            fate = "are reused as asked" if self._reuses(change) else "move to superseded/"
            self._notify(f"{change} has changed: {count} stored runs {fate}")
        for run, change in stale.items():
            if not self._reuses(change):
                store.set_aside(run)

    def _reuses(self, change: Change) -> bool:
        return self._reuse_changed and change.allows_reuse

    # Tuning

    def _tune(self, cells: list[Cell]) -> list[Cell]:
        """Return the cells, each with its best setting. One that has none is dropped."""
        store = self._tuning_store
        trials_by_key = {trial.key: trial for trial in _trials_of(cells)}  # Cells may share one.
        trials = [trial for key, trial in trials_by_key.items() if key not in self._refusals]
        runs_by_key = self._play(trials, store)
        results_by_key = {
            key: read_runs(store.path(run) for run in runs_by_key.get(key, []))
            for key in trials_by_key
        }

        chosen = []
        for cell in cells:
            if not cell.trials:
                self._store.save_choice(cell.key, [])  # Its label may have been tuned before.
                chosen.append(cell)
                continue
            results = [results_by_key[trial.key] for trial in cell.trials]
            best, tried = tuning.choose(cell, results)
            self._store.save_choice(cell.key, tried)
            if best is None:
                self._give_up(cell)
            else:
                chosen.append(best)
            if not set(cell.seeds).isdisjoint(cell.tuning_seeds):
                self._notify(f"{cell.label} is played on seeds that it was tuned on")
        return chosen

    def _give_up(self, cell: Cell) -> None:
        """No setting got through tuning, so the runs of one that was chosen before must go too."""
        store = self._store
        self._supersede(self._inventory([cell], store).stale, store)
        if reason := self._refusal_of(cell):
            self._announce_skip(cell, reason)
            store.forget(cell.key)
        else:
            note_plans([cell], store)
            self._fail(cell, cell.seeds, "every setting failed in tuning", store)

    # Playing

    def _play(self, cells: list[Cell], store: Store) -> dict[str, list[RunId]]:
        """Play the missing runs. Return all of each cell's stored runs, by its key."""
        inventory = self._inventory(cells, store)
        self._supersede(inventory.stale, store)
        note_plans(cells, store)
        if self._progress and cells:
            kind = "runs" if store is self._store else "tuning runs"
            done = sum(len(runs) for runs in inventory.stored.values())
            print(f"{len(inventory.missing)} {kind} to play, {done} already stored", flush=True)

        refused_seeds: dict[Cell, list[int]] = {}
        with closing(self._outcomes(inventory.missing, store)) as outcomes:
            for run, outcome in outcomes:
                cell = inventory.missing[run]
                if isinstance(outcome, Refusal):
                    self._refusals[run.key] = str(outcome)
                    refused_seeds.setdefault(cell, []).append(run.seed)
                elif isinstance(outcome, RunError):
                    self._fail(cell, [run.seed], str(outcome), store)
                else:
                    self._save(run, cell, outcome, store)

        for cell, seeds in refused_seeds.items():
            if len(seeds) < len(cell.seeds):  # To pick its instances would flatter an agent.
                self._fail(cell, seeds, self._refusals.pop(cell.key), store)
            elif reason := self._refusal_of(cell):
                self._announce_skip(cell, reason)
                store.forget(cell.key)

        stored = self._inventory(cells, store).stored
        return {cell.key: runs for cell, runs in stored.items()}

    def _outcomes(
        self, runs: dict[RunId, Cell], store: Store
    ) -> Generator[tuple[RunId, Outcome], None, None]:
        """Have the workers play the runs, and yield each with its outcome as it ends."""
        if not runs:
            return
        outcomes = self._workers.play(self._work(runs, store))
        yield from track(
            outcomes,
            description="Playing",
            total=len(runs),
            console=Console(stderr=True),
            disable=not self._progress,
        )

    def _work(self, runs: dict[RunId, Cell], store: Store) -> Iterator[tuple[RunId, Work]]:
        """Yield the runs only as workers ask, since another command may finish one meanwhile."""
        packed: dict[Cell, PackedJob] = {}
        for run, cell in runs.items():
            if store.path(run).exists():
                continue
            if cell not in packed:
                packed[cell] = self._pack(cell)
                self._are_workers_clean &= packed[cell].is_all_built_in
            yield run, partial(job.play, packed[cell], run.seed)

    def _pack(self, cell: Cell) -> PackedJob:
        imported_code = [Code.behind(import_module(module), {}) for module in self._imports]
        return PackedJob.of(
            cell,
            diagnostics=self._diagnostics,
            other_code=[*self._diagnostic_code.values(), *imported_code],
            imports=self._imports,
            remote=bool(self._workers.scheduler),
        )

    def _save(self, run: RunId, cell: Cell, measured: dict[str, Any], store: Store) -> None:
        dependencies = dict(cell.dependencies)
        for name, content in measured.pop("files").items():
            # A file that only a Dask worker's disk has could never be checked from here.
            if content_digest(Path(name.removeprefix(FILE_PREFIX))) != MISSING:
                dependencies[name] = content
        diagnostic_hashes = {
            column: code.digest
            for column, code in self._diagnostic_code.items()
            if column in measured
        }
        columns = measured | cell.columns
        columns["diagnostic_code"] = as_json(diagnostic_hashes)
        columns["dependencies"] = as_json(dependencies)
        store.save(run, columns)

    def _fail(self, cell: Cell, seeds: Sequence[int], error: str, store: Store) -> None:
        self.failures += [f"failed: {cell.label}, seed {seed}: {error}" for seed in seeds]
        note_failure(cell, seeds, error, store)

    def _note_nan_regrets(self, results: pd.DataFrame) -> None:
        """List as failed each run that has no regret, on a task where others have one.

        A worker cannot tell a regret that is NaN from the start from one that is unknown.
        """
        runs = results.drop_duplicates(["task", "agent", "seed"])
        lacks_regret = runs["regret_against"] == "nothing"
        tasks_with_regret = runs["task"][~lacks_regret]
        for run in runs[lacks_regret & runs["task"].isin(tasks_with_regret)].itertuples():
            label = f"{run.agent} on {run.task}"
            self.failures.append(f"failed: {label}, seed {run.seed}: its regret is NaN")


def _trials_of(cells: list[Cell]) -> list[Cell]:
    return [trial for cell in cells for trial in cell.trials]


def _code_of_users_diagnostics(diagnostics: list[Diagnostic]) -> dict[str, Code]:
    """Return the code of each diagnostic that the user has added, by its column."""
    added = [each for each in diagnostics if not catalog.is_built_in(each.measure)]
    # A user's diagnostic may replace a built-in one. Those come before this column.
    reserved_from = SCHEMA.names.index("env_args")
    reserved = [*SCHEMA.names[reserved_from:], *PLAN_COLUMNS]
    for each in added:
        if each.column in reserved:
            raise ValueError(f"a diagnostic cannot take the results' own column {each.column!r}")
    return {each.column: Code.behind(each.measure, {}) for each in added}
