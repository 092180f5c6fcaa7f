"""Run what is missing from a folder. `compare` and `run_suite` are the same machinery."""

import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from hdbandit_bench.runs import suites
from hdbandit_bench.runs.arguments import combinations, located
from hdbandit_bench.runs.plan import Plan as Plan
from hdbandit_bench.runs.specs import AgentLike, EnvLike, Match, Task
from hdbandit_bench.runs.suites import without_peers


def compare(
    env: EnvLike = "HDBandit-FewVars-v0",
    agents: Iterable[AgentLike] | None = None,
    *,
    env_args: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Any] | None = None,
    horizon: int | None = None,
    seeds: int | Iterable[int] = suites.DEFAULT_SEEDS,
    tuning_seeds: int = suites.DEFAULT_TUNING_SEEDS,
    hide: str | Iterable[str] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    reuse_changed: bool = False,
    progress: bool = False,
    time_limit: float | None = None,
) -> pd.DataFrame:
    """Play agents on the same instances, and return a row for each run and checkpoint.

    `env` is an ID, `"module:ID"`, `"module:Class"` or a class, and `sweep` lists values for some
    of its arguments. An agent is `"NAME[,key=value…]"`, a class, or a dict with a `name` and any
    of `label`, `args`, `sweep` and `tune`; the default is every built-in one that can play.
    With `out`, the runs and a plot are stored there, and stored runs are not played again. Skipped
    agents and failed runs are reported as warnings, and the latter in `attrs["failures"]` too.
    """
    suite = suite_from_flags(env, agents, env_args, horizon, seeds, hide, sweep, tuning_seeds)
    results = _run(suite, out, reuse_changed, jobs, scheduler, progress, time_limit)
    if out is not None:
        from hdbandit_bench.report.plots import save_plots  # Matplotlib takes a while to load.

        save_plots(results, Path(out))
    return results


def run_suite(
    suite: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    agents: Sequence[AgentLike] = (),
    seeds: int | Iterable[int] | None = None,
    first_seed: int = 0,
    tuning_seeds: int | None = None,
    peers: bool = True,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    tasks: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    reuse_changed: bool = False,
    progress: bool = False,
    time_limit: float | None = None,
) -> pd.DataFrame:
    """Like `compare`, for a built-in suite, a TOML file, or a dict with the keys of one.

    `agents` join those that it lists. `only`, `skip` and `tasks` pick a part of it.
    """
    listed = suites.read_suite(
        suite, agents, seeds, first_seed=first_seed, tuning_seeds=tuning_seeds
    )
    listed = suites.selected(listed, only, skip, tasks)
    listed = listed if peers else without_peers(listed)
    return _run(listed, out, reuse_changed, jobs, scheduler, progress, time_limit)


def suite_from_flags(
    env: EnvLike,
    agents: Iterable[AgentLike] | None,
    env_args: Mapping[str, Any] | None,
    horizon: int | None,
    seeds: int | Iterable[int],
    hide: str | Iterable[str],
    sweep: Mapping[str, Any] | None = None,
    tuning_seeds: int = suites.DEFAULT_TUNING_SEEDS,
) -> dict[str, list[Match]]:
    entrants = None if agents is None else suites.entrant_list(agents)
    arguments, hidden = dict(env_args or {}), Task.checked_hide(hide)
    with located("sweep"):
        variants = [arguments | each for each in combinations(sweep or {}, arguments)]
    listed, tuning = suites.seed_list(seeds), suites.tuning_seed_list(tuning_seeds)
    suites.check_size(len(variants), entrants, len(listed), len(tuning))
    tasks = [Task.checked(env, variant, horizon, hidden) for variant in variants]
    return {
        "": [each for task in tasks for each in suites.matches(task, entrants, listed, len(tuning))]
    }


def _run(
    suite: suites.Suite, out: str | Path | None, reuse_changed: bool, *how: Any
) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() if out is None else nullcontext(str(out)) as folder:
        plan = Plan.make(suite, folder, reuse_changed)
        plan.execute(*how)
        results = plan.results()
    if results.empty:
        raise RuntimeError(f"every run {plan.failures[0]}")
    for message in plan.notes + plan.failures:
        warnings.warn(message, stacklevel=3)
    results.attrs["failures"] = plan.failures
    return results
