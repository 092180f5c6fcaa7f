"""Play what is missing of some cells, into a folder."""

import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import pandas as pd
from rich.console import Console
from rich.progress import track

from hdbandit_agents import CannotPlay, PolicyAgent
from hdbandit_bench import catalog
from hdbandit_bench.play.diagnostics import DIAGNOSTICS, Diagnostic
from hdbandit_bench.runs import job, tuning
from hdbandit_bench.runs.arguments import as_json, located
from hdbandit_bench.runs.identity.code import Code
from hdbandit_bench.runs.identity.conflicts import Versions
from hdbandit_bench.runs.identity.missing import Changed, note_plans, take_inventory
from hdbandit_bench.runs.identity.opened_files import MISSING, PREFIX, content_digest
from hdbandit_bench.runs.job import Refusal, RunError
from hdbandit_bench.runs.packing import PackedJob
from hdbandit_bench.runs.results import PLAN_COLUMNS, load_plans, with_plans
from hdbandit_bench.runs.specs import Cell, Task
from hdbandit_bench.runs.store import SCHEMA, RunId, Store, cell_of, read
from hdbandit_bench.runs.trained import require_fair_test
from hdbandit_bench.runs.workers import Outcome, Workers
from hdbandit_gym import Problem


class Runner:
    """A run that fails is listed in `failures`, and the rest go on. `notify` gets other news."""

    def __init__(
        self,
        out: str | Path | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        time_limit: float | None = None,
        reuse_changed: bool = False,
        progress: bool = False,
        imports: Sequence[str] = (),
        notify: Callable[[str], object] = lambda note: print(note, file=sys.stderr),
    ) -> None:
        self._workers = Workers(jobs, scheduler, time_limit)
        self._scratch = tempfile.TemporaryDirectory()
        self._store = Store(self._scratch.name if out is None else out)
        self._reuse_changed, self._progress = reuse_changed, progress
        self._imports, self._notify = imports, notify
        self.failures: list[str] = []
        self._diagnostics: list[Diagnostic] = []
        self._own: dict[str, Code] = {}
        self._refusals: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()
        self._scratch.cleanup()

    def run(self, asked: list[Cell], more_diagnostics: Iterable[Diagnostic] = ()) -> pd.DataFrame:
        """The results of these cells. Nothing is written before all have been validated."""
        store = self._store
        self._diagnostics = [*DIAGNOSTICS.values(), *more_diagnostics]
        self._own = _own_diagnostics(self._diagnostics)
        self._refusals = {}
        cells = self._playable(asked)

        self._clear_conflicts(cells)
        note_plans(cells, store)
        runs = self._play(self._tune(cells), store)

        results = read(store.path(run) for own in runs.values() for run in own)
        self._note_unknown_regrets(results)
        if results.empty and not self.failures:
            raise ValueError("; ".join(["nothing to run", *sorted({*self._refusals.values()})]))
        return with_plans(results, load_plans(store))

    def tuned(self, cell: Cell) -> Cell:
        """The cell with the best of its settings. Only its tuning runs are played."""
        if not (chosen := self._tune(self._playable([cell]))):
            reasons = [*self.failures, *self._refusals.values()]
            raise RunError(f"no setting of {cell.label} got through tuning: {reasons[0]}")
        return chosen[0]

    def _playable(self, cells: list[Cell]) -> list[Cell]:
        """Without those that a built-in agent refuses. Bad arguments and settings raise."""
        trials = [trial for cell in cells for trial in cell.trials]
        plain = [cell for cell in cells if not cell.trials]
        problems: dict[Task, Problem] = {}
        for listed, store in (plain, self._store), (trials, Store(self._store.tuning)):
            missing = take_inventory(listed, store, self._reuse_changed).missing
            for cell in dict.fromkeys(missing.values()):
                with located(cell.place):
                    if cell.task not in problems:
                        env, problems[cell.task] = cell.task.make(cell.seeds[0])
                        env.close()
                    if _is_trained(cell.agent.build):
                        require_fair_test(cell.task)
                    if reason := _refusal(cell, problems[cell.task]):
                        self._refusals[cell.key] = reason
        return [cell for cell in cells if not self._skips(cell)]

    def _skips(self, cell: Cell) -> bool:
        reasons = [self._refusals.get(each.key) for each in cell.trials or [cell]]
        if all(reasons) and not cell.optional:
            self._notify(f"skipped {cell.label}: {reasons[0]}")
        return all(reasons)

    def _clear_conflicts(self, cells: list[Cell]) -> None:
        store, before = self._store, self._store.finished()
        versions = Versions(cells, {name: code.digest for name, code in self._own.items()}, store)
        self._supersede(versions.outdated_runs(), store)
        if trials := [trial for cell in cells for trial in cell.trials]:
            tried = Store(store.tuning)
            self._supersede(Versions(trials, {}, tried).outdated_runs(), tried)
        after = store.finished()
        for key, plan in store.plans().items():
            if not after[key] and (before[key] or versions.change(key, plan.columns)):
                store.forget(key)

    def _tune(self, cells: list[Cell]) -> list[Cell]:
        """The cells, each with the best of its settings."""
        store, chosen = Store(self._store.tuning), []
        trials = {trial.key: trial for cell in cells for trial in cell.trials}
        runs = self._play([trials[key] for key in trials if key not in self._refusals], store)
        for cell in cells:
            if not cell.trials:
                self._store.save_choice(cell.key, [])
                chosen.append(cell)
                continue
            results = [read(map(store.path, runs.get(trial.key, []))) for trial in cell.trials]
            best, tried = tuning.choose(cell, results)
            self._store.save_choice(cell.key, tried)
            if best:
                chosen.append(best)
            else:
                self._give_up(cell)
            if not set(cell.seeds).isdisjoint(cell.tuning_seeds):
                self._notify(f"{cell.label} is played on seeds that it was tuned on")
        return chosen

    def _give_up(self, cell: Cell) -> None:
        """No setting got through tuning, so the one that was chosen before must go too."""
        old = self._store.finished()[cell_of(cell.key)]
        self._supersede(dict.fromkeys(old, f"the setting behind {cell.agent.label}"), self._store)
        if self._skips(cell):
            self._store.forget(cell.key)
        else:
            note_plans([cell], self._store)
            self._fail(cell, cell.seeds, "every setting failed in tuning", self._store)

    def _play(self, cells: list[Cell], store: Store) -> dict[str, list[RunId]]:
        """The runs of each cell, by its key, once those that were missing have been played."""
        stored, missing, changed = take_inventory(cells, store, self._reuse_changed)
        self._supersede(changed, store)
        note_plans(cells, store)
        if self._progress and cells:
            what = "runs" if store is self._store else "tuning runs"
            done = sum(map(len, stored.values()))
            print(f"{len(missing)} {what} to play, {done} already stored", flush=True)

        refused: dict[Cell, list[int]] = {}
        with closing(self._outcomes(missing, store)) as outcomes:
            for run, outcome in outcomes:
                if isinstance(outcome, Refusal):
                    self._refusals[run.key] = str(outcome)
                    refused.setdefault(missing[run], []).append(run.seed)
                elif isinstance(outcome, RunError):
                    self._fail(missing[run], [run.seed], str(outcome), store)
                else:
                    self._save(run, missing[run], outcome, store)
        for cell, seeds in refused.items():
            if len(seeds) < len(cell.seeds):  # To pick its instances would flatter an agent.
                self._fail(cell, seeds, self._refusals.pop(cell.key), store)
            elif self._skips(cell):
                store.forget(cell.key)

        stored = take_inventory(cells, store, self._reuse_changed).stored
        return {cell.key: runs for cell, runs in stored.items()}

    def _outcomes(
        self, runs: dict[RunId, Cell], store: Store
    ) -> Generator[tuple[RunId, Outcome], None, None]:
        packed = cache(self._parcel)
        # Lazily, since another command may finish a run in the meantime.
        waiting = (run for run in runs if not store.path(run).exists())
        work = ((run, partial(job.play, packed(runs[run]), run.seed)) for run in waiting)
        outcomes = self._workers.play(work) if runs else []
        console, hidden = Console(stderr=True), not (self._progress and runs)
        with warnings.catch_warnings():
            # A worker whose memory has grown, as it does by compiling, is replaced between runs.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield from track(outcomes, "Playing", len(runs), console=console, disable=hidden)

    def _parcel(self, cell: Cell) -> PackedJob:
        imported = [Code.behind(import_module(module), {}) for module in self._imports]
        more, remote = [*self._own.values(), *imported], bool(self._workers.scheduler)
        return PackedJob.of(cell, self._diagnostics, more, self._imports, remote)

    def _save(self, run: RunId, cell: Cell, measured: dict[str, Any], store: Store) -> None:
        files = {
            name: content
            for name, content in measured.pop("files").items()
            # A Dask worker may have its own disk.
            if content_digest(Path(name.removeprefix(PREFIX))) != MISSING
        }
        used = {column: code.digest for column, code in self._own.items() if column in measured}
        hashes = {
            "diagnostic_code": as_json(used),
            "dependencies": as_json(cell.dependencies | files),
        }
        store.save(run, measured | cell.columns | hashes)

    def _fail(self, cell: Cell, seeds: Iterable[int], error: str, store: Store) -> None:
        self.failures += [f"failed: {cell.label}, seed {seed}: {error}" for seed in seeds]
        if plan := store.plan_of(cell.key):
            plan.errors |= dict.fromkeys(seeds, error)
            store.save_plan(cell.key, plan)

    def _note_unknown_regrets(self, results: pd.DataFrame) -> None:
        """A worker cannot tell a regret that is NaN from the start from one that is unknown."""
        runs = results.drop_duplicates(["task", "agent", "seed"])
        unknown = runs["regret_against"] == "nothing"
        for run in runs[unknown & runs["task"].isin(runs["task"][~unknown])].itertuples():
            cell = f"{run.agent} on {run.task}"
            self.failures.append(f"failed: {cell}, seed {run.seed}: its regret is NaN")

    def _supersede(self, changed: Changed, store: Store) -> None:
        def is_reused(what: str) -> bool:
            return self._reuse_changed and what.startswith("the code")

        for what, count in Counter(changed.values()).items():
            fate = "are reused as asked" if is_reused(what) else "move to superseded/"
            self._notify(f"{what} has changed: {count} stored runs {fate}")
        for run, what in changed.items():
            if not is_reused(what):
                store.set_aside(run)


def _own_diagnostics(diagnostics: list[Diagnostic]) -> dict[str, Code]:
    """The code of each diagnostic that the user has added."""
    own = [each for each in diagnostics if not catalog.is_built_in(each.measure)]
    taken = [*SCHEMA.names[SCHEMA.names.index("env_args") :], *PLAN_COLUMNS]
    if clashes := [each.column for each in own if each.column in taken]:
        raise ValueError(f"a diagnostic cannot take the results' own column {clashes[0]!r}")
    return {each.column: Code.behind(each.measure, {}) for each in own}


def _is_trained(build: Any) -> bool:
    return isinstance(build, type) and issubclass(build, PolicyAgent)


def _refusal(cell: Cell, problem: Problem) -> str | None:
    """Why a built-in agent cannot play. A user's may hang or exit, so only workers build it."""
    agent = cell.agent
    try:
        if catalog.is_built_in(agent.build):
            catalog.build_agent(agent.build, problem, cell.seeds[0], agent.settings)
    except Exception as error:
        # With no settings to blame, the problem is past a limit.
        if agent.settings and not isinstance(error, CannotPlay | ModuleNotFoundError):
            raise ValueError(f"agent {agent.label}: {error}") from error
        return str(error)
    return None
