"""Keep note of what commands have asked for, so that a report can tell what is missing."""

from collections.abc import Iterable

from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.store import Plan, Store, cell_of


def note_plans(cells: Iterable[Cell], store: Store) -> None:
    """Record that these cells' seeds are asked for.

    A seed that was asked for earlier stays in a plan if it was played, or if it failed with the
    same code. So a command that was given up leaves no gap once a smaller one has taken its place.

    Parameters
    ----------
    cells : iterable of Cell
        What the command plays.
    store : Store
        Its folder.
    """
    finished = store.finished()
    for cell in cells:
        earlier = store.plan_of(cell.key) or Plan(columns={})
        played_seeds = {run.seed for run in finished[cell_of(cell.key)]}
        store.save_plan(cell.key, _updated(earlier, cell, played_seeds))


def note_failure(cell: Cell, seeds: Iterable[int], error: str, store: Store) -> None:
    """Record in a cell's plan why some of its runs have no results.

    Parameters
    ----------
    cell : Cell
        The cell. If it has no plan, nothing is recorded.
    seeds : iterable of int
        The seeds that failed.
    error : str
        The reason.
    store : Store
        Its folder.
    """
    plan = store.plan_of(cell.key)
    if plan is not None:
        plan.errors |= dict.fromkeys(seeds, error)
        store.save_plan(cell.key, plan)


def _updated(earlier: Plan, cell: Cell, played_seeds: set[int]) -> Plan:
    asked_seeds = set(cell.seeds)
    # A tuned cell is noted both before and after tuning, with two keys, so its key cannot count.
    code = cell.code_hash if cell.agent.tuned else cell.code_hash + cell.key

    errors = {}
    if earlier.code == code:  # Otherwise the cause of the errors may be gone.
        errors = {seed: error for seed, error in earlier.errors.items() if seed not in asked_seeds}
    kept_seeds = errors.keys() | played_seeds

    looks = {"title": cell.task.title, "color": cell.agent.color, "latex": cell.agent.latex}
    plan = Plan(
        columns=cell.columns | looks,
        code=code,
        seeds=earlier.seeds & kept_seeds,
        tuning_seeds=earlier.tuning_seeds & kept_seeds,
        errors=errors,
    )
    if cell.is_manual_tuning:
        plan.tuning_seeds.update(asked_seeds)
    else:
        plan.seeds.update(asked_seeds)
    return plan
