"""A results folder as data frames."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from hdbandit_bench.runs.grids import ends_in_rows
from hdbandit_bench.runs.store import TUNING_SCHEMA, Planned, Store, read, read_file
from hdbandit_bench.runs.suite import FIRST_TUNING_SEED

PLAN_COLUMNS = {"title": "", "color": "", "failed": 0, "unplayed": 0}
"""What the results take from `planned/`, with the values for runs that have no entry there."""
_PLAN_FIELDS = (*PLAN_COLUMNS, *Planned.model_fields, "waiting")


def load(folder: str | Path, *, superseded: bool = False) -> pd.DataFrame:
    """Every run in a results folder, with a row for each run and checkpoint.

    With `superseded`, the runs that were set aside when their code or settings changed.
    """
    store = Store(folder)
    source = store.superseded if superseded else store.runs
    if not (paths := sorted(source.glob("[!.]*.parquet"))):
        raise ValueError(f"there are no results in {str(source)!r}")
    return with_plans(read(paths), load_plans(store).head(0 if superseded else None))


def load_tuning(folder: str | Path) -> pd.DataFrame:
    """A row for each setting that was tried, with its mean on the tuning seeds.

    For a chosen one, `at_grid_end` names the numbers that were the lowest or the highest tried.
    """
    paths = sorted(Store(folder).choices.glob("[!.]*.parquet"))
    table = pa.concat_tables([TUNING_SCHEMA.empty_table(), *map(read_file, paths)])
    order = [("task", "ascending"), ("agent", "ascending")]
    rows = table.sort_by(order).drop_columns("format_version").to_pandas()
    cells = (own for _, own in rows.groupby(["task", "agent"], sort=False))
    ends = [end for own in cells for end in ends_in_rows(own["setting"], own["chosen"])]
    return rows.assign(at_grid_end=pd.Series(ends, dtype=str))


def load_plans(store: Store) -> pd.DataFrame:
    """A row for each cell that was asked for, with the runs that failed or were never played."""
    finished, rows = store.finished(), []
    for key, plan in store.plans().items():
        missing = (plan.seeds or plan.tuning_seeds) - {run.seed for run in finished[key]}
        errors = {seed: plan.errors[seed] for seed in sorted(missing & plan.errors.keys())}
        counts = {"failed": len(errors), "waiting": len(missing) - len(errors)}
        rows.append(plan.columns | dict(plan) | counts | {"errors": errors})
    plans = pd.DataFrame(rows or {name: [] for name in ("task", "agent", *_PLAN_FIELDS)})
    return plans.assign(unplayed=plans.groupby("task")["waiting"].transform("sum"))


def with_plans(results: pd.DataFrame, plans: pd.DataFrame) -> pd.DataFrame:
    cells = pd.MultiIndex.from_frame(results[["task", "agent"]])
    known = plans.set_index(["task", "agent"]).reindex(cells)
    for name, blank in PLAN_COLUMNS.items():
        values = known[name].astype(object)
        results[name] = values.where(values.notna(), blank).astype(type(blank)).to_numpy()
    return results


def seeds_tuned_on(results: pd.DataFrame, plans: pd.DataFrame) -> set[int]:
    """Those of commands that tuned by hand, if the folder has others to report."""
    seeds = set(results["seed"].unique().tolist())
    by_hand = set[int]().union(*plans["tuning_seeds"])
    if FIRST_TUNING_SEED in seeds:  # Formats 1 and 2 have no plans.
        by_hand |= {seed for seed in seeds if seed >= FIRST_TUNING_SEED}
    by_hand = by_hand.difference(*plans["seeds"])
    return by_hand if seeds - by_hand and FIRST_TUNING_SEED - 1 not in seeds else set()
