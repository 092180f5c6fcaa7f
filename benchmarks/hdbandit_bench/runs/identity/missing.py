"""Which stored runs still count, and which runs are left to play."""

from collections.abc import Iterable
from typing import NamedTuple

from hdbandit_bench.runs.specs import Cell
from hdbandit_bench.runs.store import Planned, RunId, Store, cell_of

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
        (plan.tuning_seeds if cell.by_hand else plan.seeds).update(asked)
        store.save_plan(cell.key, plan)
