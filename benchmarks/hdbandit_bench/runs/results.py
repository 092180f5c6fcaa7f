"""A results folder as data frames."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from hdbandit_bench.runs.grids import ends_in_rows
from hdbandit_bench.runs.store import TUNING_SCHEMA, Plan, Store, read_file, read_runs
from hdbandit_bench.runs.suite import FIRST_TUNING_SEED

PLAN_COLUMNS = {"title": "", "color": "", "latex": "", "failed": 0, "unplayed": 0}
"""What the results take from `planned/`, with the values for runs that have no entry there."""


def load(folder: str | Path, *, superseded: bool = False) -> pd.DataFrame:
    """Read every run in a results folder, whichever release wrote it.

    Parameters
    ----------
    folder : str or Path
        The `out` of `compare`, of `run_suite` or of a command. Its subfolder `tuning` is a results
        folder too, with the runs on the tuning seeds.
    superseded : bool, default False
        Whether to read instead the runs that were set aside when their code or settings changed.

    Returns
    -------
    pandas.DataFrame
        A row for each run and checkpoint, sorted by task, agent, seed and round. A column that a
        run lacks is NaN. The columns are these:

        - `env`, `task`, `agent`: the environment's ID, and the labels of the task and the agent.
        - `seed`, `round`, `horizon`: the run, the checkpoint, and the rounds in the whole run.
        - `cumulative_regret`, `cumulative_reward`: the totals so far. Regret is NaN if unknown.
        - `regret_against`: "optimum", "reference" or "nothing".
        - A column for each diagnostic, such as `simple_regret`, with NaN where it does not apply.
        - `env_args`, `agent_args`: the arguments as given or chosen, as JSON. A value of over
          4,096 characters is cut short, with its hash.
        - `agent_name`, `hide`, `tuned`: the agent without settings, the hidden facts, and the
          settings that tuning chose.
        - `theorem_slope`, `theorem_exponents`: the power of the horizon in the agent's regret
          bound, or NaN, and all of its powers as JSON.
        - `compiled`, `seconds_per_round`: which loop ran, and the time of agent and environment,
          without compilation or construction.
        - `code`, `diagnostic_code`, `dependencies`: hashes of what the run used.
        - `versions`, `format_version`: the libraries' versions as JSON, and that of the file.
        - `title`, `color`, `latex`: as the latest suite gave them, or empty.
        - `failed`: how many of this agent's runs on this task failed, and so have no rows.
        - `unplayed`: how many runs on this task, of any agent, are still to be played.

    Raises
    ------
    ValueError
        If the folder has no runs, or if a file is damaged or comes from a later release.

    Examples
    --------
    >>> import tempfile
    >>> from hdbandit_bench import load, run_suite
    >>> suite = {"tasks": {"env": "HDBandit-FewVars-v0"}, "agents": ["center"], "horizon": 3}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run_suite(suite, folder, seeds=1, jobs=1)
    ...     results = load(folder)
    >>> results[["task", "agent", "seed", "round"]]
              task   agent  seed  round
    0  FewVars n=3  center     0      1
    1  FewVars n=3  center     0      2
    2  FewVars n=3  center     0      3
    """
    store = Store(folder)
    source = store.superseded if superseded else store.runs
    paths = _parquet_files(source)
    if not paths:
        raise ValueError(f"there are no results in {str(source)!r}")
    results = read_runs(paths)
    plans = load_plans(store)
    if superseded:
        plans = plans.head(0)  # They describe the runs that took the place of these.
    return with_plans(results, plans)


def load_tuning(folder: str | Path) -> pd.DataFrame:
    """Read which settings tuning tried in a results folder, and which it chose.

    Parameters
    ----------
    folder : str or Path
        The `out` of `compare`, of `run_suite` or of a command.

    Returns
    -------
    pandas.DataFrame
        A row for each task, agent and setting. It is empty if nothing was tuned.

        - `task`, `agent`: their labels.
        - `setting`: the values that were tried, as JSON.
        - `measure`: "regret", or "reward" where regret is unknown.
        - `mean`: the mean of that measure at the horizon, or NaN if a tuning seed failed.
        - `seeds`: on how many tuning seeds the setting finished.
        - `chosen`: whether it was the best.
        - `at_grid_end`: for a chosen setting, the numbers that were the lowest or the highest
          tried. A wider grid may do better there.

    Examples
    --------
    >>> import tempfile
    >>> from hdbandit_bench import load_tuning, run_suite
    >>> agent = {"name": "lin-ts", "tune": {"posterior_scale": [1, 1000]}}
    >>> task = {"env": "HDBandit-LinearSphere-v0", "args": {"d": 2, "noise_std": 0.1}}
    >>> suite = {"tasks": task, "agents": [agent], "horizon": 100}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run_suite(suite, folder, seeds=1, tuning_seeds=1, jobs=1)
    ...     tried = load_tuning(folder)
    >>> tried[["setting", "chosen"]].to_numpy().tolist()
    [['{"posterior_scale":1}', True], ['{"posterior_scale":1000}', False]]
    """
    tables = [read_file(path) for path in _parquet_files(Store(folder).choices)]
    table = pa.concat_tables([TUNING_SCHEMA.empty_table(), *tables])
    table = table.sort_by([("task", "ascending"), ("agent", "ascending")])
    rows = table.drop_columns("format_version").to_pandas()

    ends = []
    for _, cell_rows in rows.groupby(["task", "agent"], sort=False):
        ends += ends_in_rows(cell_rows["setting"], cell_rows["chosen"])
    return rows.assign(at_grid_end=pd.Series(ends, dtype=str))


def load_plans(store: Store) -> pd.DataFrame:
    """Read what commands have asked of a folder, and count the runs that it lacks.

    Parameters
    ----------
    store : Store
        The folder.

    Returns
    -------
    pandas.DataFrame
        A row for each cell, with the fields of its `Plan` and the columns that describe it.
        `errors` has only the seeds that still lack a run, and `failed` counts them. `waiting`
        counts the cell's other missing runs, and `unplayed` those of all agents on its task.
    """
    finished = store.finished()
    rows = []
    for key, plan in store.plans().items():
        asked_seeds = plan.seeds or plan.tuning_seeds
        missing_seeds = asked_seeds - {run.seed for run in finished[key]}
        failed_seeds = sorted(missing_seeds & plan.errors.keys())
        row = PLAN_COLUMNS | plan.columns | dict(plan)
        row["errors"] = {seed: plan.errors[seed] for seed in failed_seeds}
        row["failed"] = len(failed_seeds)
        row["waiting"] = len(missing_seeds) - len(failed_seeds)
        rows.append(row)

    if rows:
        plans = pd.DataFrame(rows)
    else:
        names = ["task", "agent", *PLAN_COLUMNS, *Plan.model_fields, "waiting"]
        plans = pd.DataFrame({name: [] for name in names})
    return plans.assign(unplayed=plans.groupby("task")["waiting"].transform("sum"))


def with_plans(results: pd.DataFrame, plans: pd.DataFrame) -> pd.DataFrame:
    """Add the `PLAN_COLUMNS` to some results, in place, and return them.

    Parameters
    ----------
    results : pandas.DataFrame
        Rows of runs.
    plans : pandas.DataFrame
        What `load_plans` returns for their folder.
    """
    cell_of_each_row = pd.MultiIndex.from_frame(results[["task", "agent"]])
    plan_of_each_row = plans.set_index(["task", "agent"]).reindex(cell_of_each_row)
    for name, default in PLAN_COLUMNS.items():
        values = plan_of_each_row[name].astype(object)
        filled = values.where(values.notna(), default)
        results[name] = filled.astype(type(default)).to_numpy()
    return results


def seeds_tuned_on(results: pd.DataFrame, plans: pd.DataFrame) -> set[int]:
    """Return the seeds that a report should leave out, as commands tuned on them by hand.

    Parameters
    ----------
    results : pandas.DataFrame
        What `load` returns for a folder.
    plans : pandas.DataFrame
        What `load_plans` returns for it.

    Returns
    -------
    set of int
        It is empty if the folder has no other seeds to report.
    """
    stored_seeds = set(results["seed"].unique().tolist())
    tuned_on: set[int] = set()
    for seeds in plans["tuning_seeds"]:
        tuned_on.update(seeds)
    if FIRST_TUNING_SEED in stored_seeds:  # Formats 1 and 2 have no plans to tell by.
        tuned_on.update(seed for seed in stored_seeds if seed >= FIRST_TUNING_SEED)
    for seeds in plans["seeds"]:
        tuned_on.difference_update(seeds)

    # A study of very many seeds reaches the tuning seeds by counting up from 0.
    is_one_long_count = FIRST_TUNING_SEED - 1 in stored_seeds
    if is_one_long_count or stored_seeds <= tuned_on:
        return set()
    return tuned_on


def _parquet_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.parquet"))
