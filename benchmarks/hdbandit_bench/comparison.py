"""`hdbandit compare` and `hdbandit run`, as functions."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from hdbandit_bench.runs import DEFAULT_SEEDS
from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.expand import expand
from hdbandit_bench.runs.runner import Runner
from hdbandit_bench.runs.selection import select
from hdbandit_bench.runs.suite import DEFAULT_TUNING_SEEDS, opened

AgentLike: TypeAlias = str | Callable[..., Any] | Mapping[str, Any]
"""An agent as `compare` takes it: by its name, as its class, or as a dict."""


def compare(
    env: str | Callable[..., Any] = "HDBandit-FewVars-v0",
    agents: Iterable[AgentLike] | None = None,
    *,
    env_args: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Any] | None = None,
    horizon: int | None = None,
    seeds: int | Iterable[int] = DEFAULT_SEEDS,
    tuning_seeds: int = DEFAULT_TUNING_SEEDS,
    hide: str | Iterable[str] = (),
    title: str | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    reuse_changed: bool = False,
    progress: bool = False,
    time_limit: float | None = None,
) -> pd.DataFrame:
    """Play agents on the same instances of an environment, and return their results.

    Each run is played in a worker process, so an agent that raises, exits or hangs past
    `time_limit` costs only its own run. An agent that cannot play the environment is skipped. Both
    are reported as warnings.

    Parameters
    ----------
    env : str, class or function, default "HDBandit-FewVars-v0"
        A registered ID, `"module:ID"`, `"module:Class"`, or what builds a Gymnasium environment,
        such as a class or a `functools.partial` of one. A step is a round, and an episode that ends
        before the horizon is reset. An environment that states no `problem` must have a bounded
        `Box` of actions. One whose `info` has no `regret` or `cumulative_regret` is ranked by
        reward. It is given `instance_seed` and `horizon` if it takes them.
    agents : list, optional
        By default, every built-in agent that can play does, but for the slow ones and the peers.
        Each is `"NAME[,key=value…]"`, where NAME is registered or is `module:Class`, and a value is
        JSON or plain text. Or it is a class, a `functools.partial` of one, or a dict:

        - `name`: any of those. This key is required.
        - `label`: its name in results and reports, of up to 80 characters.
        - `color`: its color in figures, such as "teal" or "#0077BB".
        - `latex`: its name in a report's LaTeX tables, as LaTeX.
        - `tune_once`: whether `tune` chooses one setting for all the tasks of the sweep.
        - `args`: its fixed settings, which may be any objects that can be pickled.
        - `sweep`: a list of values for some settings. Each combination is an agent of its own.
        - `tune`: the same, but for each task only the best combination is played. That has the
          least mean regret on the tuning seeds, or the most reward where regret is unknown. One
          that fails on a tuning seed is out.
    env_args : dict, optional
        The environment's arguments.
    sweep : dict or list of dict, optional
        A list of values for some further arguments. Each combination is a task of its own. A list
        of such dicts takes the combinations of each, here and in an agent's `sweep` and `tune`. Put
        a value that is itself a list inside another list.
    horizon : int, optional
        The rounds in a run. By default it is the environment's own, or else 10,000.
    seeds : int or list of int, default 10
        A count of seeds from 0, or the seeds themselves. Seed i means instance i, the noise of
        `reset(seed=i)`, and an agent seeded with i. If both the environment and the agent are your
        own, the agent gets another seed that follows from i. Seeds from 1000 are for tuning: if
        the lowest is 1000, a report leaves these runs out, unless the folder has no others.
    tuning_seeds : int, default 3
        On how many seeds, from 1000, each combination of a `tune` is tried.
    hide : str or list of str, optional
        The facts of the `Problem` to withhold from agents: any of "horizon", "k", "noise_std",
        "alpha", "norm_bound", "hardness", "reward_range", "structure" and "default". One text may
        list several, with commas between.
    title : str, optional
        The task's name in figures and tables, of up to 80 characters.
    out : str or Path, optional
        A folder that gets the runs and a plot. Runs that are there already are not played again,
        so the same call resumes after an interruption. If the code, data or settings behind a
        stored run have changed, it moves to `superseded/` with a warning, and is played again.
        By default nothing is kept.
    jobs : int, optional
        The number of worker processes, each with one BLAS thread. By default, or with −1, there is
        one for each core. Only the timings depend on it.
    scheduler : str, optional
        The address of a Dask cluster to play on, which needs the `dask` extra. Its workers need
        the same version of this library, and no shared disk.
    reuse_changed : bool, default False
        Whether to keep using stored runs whose code or data has changed, as after an upgrade. Runs
        whose label has come to stand for other settings always move.
    progress : bool, default False
        Whether to print how many runs there are, and show a progress bar.
    time_limit : float, optional
        The seconds after which a run fails. Imports count, and numba's compilation does not.

    Returns
    -------
    pandas.DataFrame
        A row for each run and checkpoint, with the columns that `load` describes. Its
        `attrs["failures"]` has a line for each run that failed.

    Raises
    ------
    ValueError
        If an argument is bad, or no agent can play. Your own agent's settings are checked only
        in its runs, and all else before the first run.
    RuntimeError
        If every run fails.

    Examples
    --------
    >>> from hdbandit_bench import compare
    >>> results = compare(
    ...     "HDBandit-LinearSphere-v0",
    ...     ["lin-ts", "uniform"],
    ...     env_args={"d": 2, "noise_std": 0.1},
    ...     horizon=100,
    ...     seeds=2,
    ...     jobs=1,
    ... )
    >>> last_round = results[results["round"] == 100]
    >>> last_round.groupby("agent")["cumulative_regret"].mean().round().to_dict()
    {'lin-ts': 2.0, 'uniform': 95.0}
    """
    task = {"env": env, "args": env_args, "sweep": sweep, "horizon": horizon, "title": title}
    stated = {
        "tasks": task,
        "agents": agents,
        "seeds": seeds,
        "tuning_seeds": tuning_seeds,
        "hide": hide,
    }
    with opened(stated) as suite:
        results = _play(
            expand(suite),
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            reuse_changed=reuse_changed,
            progress=progress,
        )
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
    """Play a suite of tasks, or a part of it, as `compare` plays one environment.

    Parts that are played into one folder add up to the whole suite.

    Parameters
    ----------
    suite : str, Path or dict
        "quick", "standard", "stress", "contextual" or "outside", a TOML file in UTF-8, or a dict.
        A file's modules may lie beside it or in the current folder, and its paths start from the
        current folder. The keys are:

        - `tasks`: a list of tables. Each has an `env`, and may have `args` and a `sweep`, which
          are the `env`, `env_args` and `sweep` of `compare`.
        - `agents`, `horizon`, `seeds`, `tuning_seeds`, `hide` and `title`: as for `compare`, but
          `horizon` may be a list. A task may have any of these too, in place of the suite's.
        - `define`: words that stand for an agent, or for a list of agents.
    out : str or Path, optional
        A folder that keeps the runs, as for `compare`. `write_report` draws its figures.
    agents : list, optional
        Agents, as for `compare`, that join the suite's own on every task.
    seeds : int or list of int, optional
        A count or a list of seeds, in place of the suite's.
    first_seed : int, default 0
        It is added to every seed. From 1000 on, the runs count as tuning by hand: a report leaves
        them out, unless the folder has no others.
    tuning_seeds : int, optional
        A count of tuning seeds, in place of the suite's.
    peers : bool, default True
        Whether the agents of other libraries play.
    only : list of str, optional
        The names or labels of the only agents to play.
    skip : list of str, optional
        The names or labels of agents to leave out.
    tasks : list of str, optional
        Texts such as "BBOB d=40". A task is played if its label has all the words of one of them.
        A word may hold a `*`.
    jobs : int, optional
        The number of worker processes. By default there is one for each core.
    scheduler : str, optional
        The address of a Dask cluster to play on.
    reuse_changed : bool, default False
        Whether to keep using stored runs whose code or data has changed.
    progress : bool, default False
        Whether to print how many runs there are, and show a progress bar.
    time_limit : float, optional
        The seconds after which a run fails.

    Returns
    -------
    pandas.DataFrame
        A row for each run and checkpoint of the part that was asked for, as from `compare`.

    Raises
    ------
    ValueError
        If the suite or an argument is bad, or no agent can play.
    RuntimeError
        If every run fails.

    Examples
    --------
    >>> from hdbandit_bench import run_suite
    >>> suite = {
    ...     "tasks": [{"env": "HDBandit-FewVars-v0", "sweep": {"d": [5, 50]}}],
    ...     "agents": ["center", "uniform"],
    ...     "horizon": 10,
    ... }
    >>> results = run_suite(suite, seeds=1, skip=["uniform"], jobs=1)
    >>> sorted(set(zip(results["task"], results["agent"])))
    [('FewVars d=5 n=10', 'center'), ('FewVars d=50 n=10', 'center')]
    """
    with opened(suite) as stated:
        cells = expand(
            stated, first_seed, agents=agents or None, seeds=seeds, tuning_seeds=tuning_seeds
        )
        return _play(
            select(cells, only=only, skip=skip, tasks=tasks, peers=peers),
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            reuse_changed=reuse_changed,
            progress=progress,
        )


def _play(cells: list[Cell], **runner_options: Any) -> pd.DataFrame:
    """Play the cells, and turn the runner's messages into warnings at the user's call."""
    messages: list[str] = []
    with Runner(**runner_options, notify=messages.append) as runner:
        results = runner.run(cells)
    if results.empty:
        raise RuntimeError(f"every run {runner.failures[0]}")  # Each begins with "failed:".
    for message in messages + runner.failures:
        warnings.warn(message, stacklevel=3)
    results.attrs["failures"] = runner.failures
    return results
