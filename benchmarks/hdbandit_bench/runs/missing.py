"""Which stored runs still count, and which runs are left to play."""

import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hdbandit_bench.runs.specs import Cell
from hdbandit_bench.runs.store import Planned, RunId, Store, cell_of, read_file
from hdbandit_bench.runs.suite import FIRST_TUNING_SEED
from hdbandit_gym.support.sources import PACKAGES

Changed = dict[RunId, str]
"""Stored runs, each with what has changed since."""


class Inventory(NamedTuple):
    stored: dict[Cell, list[RunId]]
    missing: dict[RunId, Cell]
    changed: Changed


def take_inventory(cells: Iterable[Cell], store: Store, reuse_changed: bool) -> Inventory:
    finished, found = store.finished(), Inventory({}, {}, {})
    for cell in cells:
        usable = {}
        for run in sorted(finished[cell_of(cell.key)], key=lambda run: run.code == cell.code):
            if run.key != cell.key:
                found.changed[run] = f"the setting behind {cell.agent.label}"
                continue
            if run.code != cell.code:
                found.changed[run] = f"the code behind {cell.agent.label}"
            if run.code == cell.code or reuse_changed:
                usable[run.seed] = run
        found.stored[cell] = [usable[seed] for seed in cell.seeds if seed in usable]
        left = (RunId(cell.key, seed, cell.code) for seed in cell.seeds if seed not in usable)
        found.missing.update(dict.fromkeys(left, cell))
    return found


def outdated(cells: list[Cell], store: Store, diagnostics: Mapping[str, str]) -> Changed:
    """The runs, of any cell, that used another version of something that these cells use."""
    current: dict[str, set[str]] = {}
    for cell in cells:
        measured = {f"{cell.task.label} ({name})": code for name, code in diagnostics.items()}
        for name, code in (cell.dependencies | measured).items():
            current.setdefault(name, set()).add(code)
    users_tasks = {
        cell.task.label
        for cell in cells
        if not all(name.startswith((*PACKAGES, "package ")) for name in cell.task.code.parts)
    }

    def change(run: RunId) -> str | None:
        task, used, is_whole = _recorded(path := store.path(run), path.stat().st_mtime_ns)
        if not is_whole and task in users_tasks:
            return task
        differing = [name for name in used.keys() & current if used[name] not in current[name]]
        return min(differing, key=lambda name: (name == task, name), default=None)

    found = {}
    for runs in store.finished().values():
        # Runs of one key and code differ only in their diagnostics, so one can speak for all.
        first = {(run.key, run.code): run for run in runs}
        for run in runs:
            if what := change(run if diagnostics else first[run.key, run.code]):
                found[run] = f"the code behind {what}"
    return found


def note_plans(cells: Iterable[Cell], store: Store) -> None:
    """Seeds that were asked for earlier stay, if they were played, or failed with this code."""
    finished = store.finished()
    for cell in cells:
        old = store.plan_of(cell.key) or Planned(columns={})
        asked, code = set(cell.seeds), cell.code + ("" if cell.agent.tuned else cell.key)
        errors = {
            seed: error
            for seed, error in old.errors.items()
            if old.code == code and seed not in asked
        }
        kept = errors.keys() | {run.seed for run in finished[cell_of(cell.key)]}
        plan = Planned(
            columns=cell.columns | {"title": cell.task.title, "color": cell.agent.color},
            code=code,
            seeds=old.seeds & kept,
            tuning_seeds=old.tuning_seeds & kept,
            errors=errors,
        )
        by_hand = min(asked) >= FIRST_TUNING_SEED and max(asked) - min(asked) < len(asked)
        (plan.tuning_seeds if by_hand else plan.seeds).update(asked)
        store.save_plan(cell.key, plan)


@lru_cache(maxsize=4096)
def _recorded(path: Path, modified: int) -> tuple[str, dict[str, str], bool]:
    """A run's task, the hashes of what it used, and whether its format records them all."""
    row = read_file(path).slice(0, 1).to_pylist()[0]
    used = json.loads(row.get("dependencies", "{}"))
    for name, code in json.loads(row.get("diagnostic_code", "{}")).items():
        used[f"{row['task']} ({name})"] = code
    return row["task"], used, "dependencies" in row
