"""Run what is missing from a folder. `compare` and `run_suite` are the same machinery."""

import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import track

from hdbandit_agents import CannotPlay
from hdbandit_bench import catalog
from hdbandit_bench.runs import provenance, store, suites, workers
from hdbandit_bench.runs.job import RunError
from hdbandit_bench.runs.specs import Entrant, Match, Task
from hdbandit_bench.runs.store import RunId, Store
from hdbandit_gym import Problem


@dataclass
class Plan:
    """What a command has to do in a folder, and afterwards what came of it."""

    store: Store
    reused: list[RunId] = field(default_factory=list)
    missing: dict[RunId, Match] = field(default_factory=dict)
    stale: list[RunId] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def make(
        cls, suite: Mapping[str, Sequence[Match]], out: str | Path, reuse_changed: bool = False
    ) -> "Plan":
        """Validate every match that has runs to do. Nothing is written."""
        plan = cls(Store(out))
        finished, problems = plan.store.finished(), dict[Task, Problem]()
        for where, match in _distinct(suite):
            code = provenance.code_digest(match)
            stored = sorted(finished.get(match.key, []), key=lambda run: run.code == code)
            changed = [run for run in stored if run.code != code]
            usable = {run.seed: run for run in stored if reuse_changed or run.code == code}
            missing = [RunId(match.key, seed, code) for seed in match.seeds if seed not in usable]
            if missing:
                with suites.located(where):
                    if match.task not in problems:
                        problems[match.task] = match.task.make(match.seeds[0])[1]
                    refusal = _refusal(match, problems[match.task])
                if refusal:
                    plan.notes += [] if match.optional else [f"skipped {match.label}: {refusal}"]
                    continue
            if changed:
                fate = (
                    "are reused as asked" if reuse_changed else f"move to {plan.store.superseded}"
                )
                plan.notes.append(
                    f"the code of {match.label} has changed: {len(changed)} stored runs {fate}"
                )
                plan.stale += [] if reuse_changed else changed
            plan.reused += [usable[seed] for seed in match.seeds if seed in usable]
            plan.missing |= dict.fromkeys(missing, match)
        if not plan.reused and not plan.missing:
            raise ValueError("; ".join(["nothing to run", *plan.notes]))
        return plan

    def execute(
        self, jobs: int | None = None, scheduler: str | None = None, progress: bool = False
    ) -> None:
        """Store each run as it ends. One that fails is listed in `failures`, and the rest go on."""
        jobs = workers.worker_count(jobs)
        self.store.runs.mkdir(parents=True, exist_ok=True)
        for run in self.stale:
            self.store.set_aside(run)
        if not self.missing:
            return
        parcels = {match: provenance.Parcel.of(match) for match in set(self.missing.values())}
        # Lazily, since another command may finish a run in the meantime.
        work = (
            (run, (parcels[match], run.seed))
            for run, match in self.missing.items()
            if not self.store.path(run).exists()
        )
        outcomes: Any = (
            workers.play_on_cluster(work, scheduler)
            if scheduler
            else workers.play_locally(work, jobs)
        )
        bar: dict[str, Any] = {
            "total": len(self.missing),
            "console": Console(stderr=True),
            "disable": not progress,
        }
        with closing(outcomes), warnings.catch_warnings():
            # A worker whose memory has grown, as it does by compiling, is replaced between runs.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            for run, outcome in track(outcomes, "Playing", **bar):
                if isinstance(outcome, RunError):
                    self.failures.append(
                        f"failed: {self.missing[run].label}, seed {run.seed}: {outcome}"
                    )
                else:
                    self.store.save(run, outcome)

    def results(self) -> pd.DataFrame:
        paths = map(self.store.path, [*self.reused, *self.missing])
        return store.read(path for path in paths if path.exists())


def _distinct(suite: Mapping[str, Sequence[Match]]) -> Iterator[tuple[str, Match]]:
    """A match that is listed twice is played once, on all of its seeds."""
    found: dict[str, tuple[str, Match]] = {}
    for where, listed in suite.items():
        for match in listed:
            first = found.get(match.key, (where, match))[1]
            if first.entrant.build is not match.entrant.build:
                raise ValueError(f"two different agents are both named {match.entrant.label}")
            seeds = tuple(dict.fromkeys(first.seeds + match.seeds))
            found[match.key] = where, replace(match, seeds=seeds)
    yield from found.values()


def _refusal(match: Match, problem: Problem) -> str | None:
    """Why the agent cannot play, if it says so. Bad settings raise."""
    entrant = match.entrant
    try:
        catalog.build_agent(entrant.build, problem, match.seeds[0], entrant.settings)
    except (CannotPlay, ModuleNotFoundError) as error:
        return str(error)
    except Exception as error:
        if entrant.name not in catalog.AGENTS:
            return None  # A bug in a user's agent fails its own runs, where it is reported.
        if entrant.settings:
            raise ValueError(f"agent {entrant.label}: {error}") from error
        return str(error)  # With no settings to blame, the problem is past a limit.
    return None


def suite_from_flags(
    env: str,
    agents: Iterable[str | Callable[..., Any]] | None,
    env_args: Mapping[str, Any] | None,
    horizon: int | None,
    seeds: int | Iterable[int],
    hide: str | Iterable[str],
) -> dict[str, list[Match]]:
    listed = [agents] if isinstance(agents, str) or callable(agents) else agents
    entrants = None if listed is None else [Entrant.checked(agent) for agent in listed]
    task = Task.checked(env, env_args or {}, horizon, hide)
    return {"": suites.matches(task, entrants, suites.seed_list(seeds))}


def without_peers(suite: Mapping[str, Sequence[Match]]) -> dict[str, list[Match]]:
    return {
        where: [match for match in listed if match.entrant.name not in catalog.PEERS]
        for where, listed in suite.items()
    }


def compare(
    env: str = "HDBandit-FewVars-v0",
    agents: Iterable[str | Callable[..., Any]] | None = None,
    *,
    env_args: Mapping[str, Any] | None = None,
    horizon: int | None = None,
    seeds: int | Iterable[int] = suites.DEFAULT_SEEDS,
    hide: str | Iterable[str] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    reuse_changed: bool = False,
    progress: bool = False,
) -> pd.DataFrame:
    """Play agents on the same instances, and return a row for each run and checkpoint.

    An agent is `"NAME[,key=value…]"` or a class; the default is every built-in one that can play.
    With `out`, the runs and a plot are stored there, and stored runs are not played again. Skipped
    agents and failed runs are reported as warnings, and the latter in `attrs["failures"]` too.
    """
    suite = suite_from_flags(env, agents, env_args, horizon, seeds, hide)
    results = _run(suite, out, jobs, scheduler, reuse_changed, progress)
    if out is not None:
        from hdbandit_bench.report.plots import save_plots  # Matplotlib takes a while to load.

        save_plots(results, Path(out))
    return results


def run_suite(
    suite: str | Path,
    out: str | Path | None = None,
    *,
    agents: Sequence[str | Callable[..., Any]] = (),
    seeds: int | Iterable[int] | None = None,
    peers: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    reuse_changed: bool = False,
    progress: bool = False,
) -> pd.DataFrame:
    """Like `compare`, for a built-in suite or a TOML file. `agents` join those that it lists."""
    listed = suites.read_suite(suite, agents, seeds)
    return _run(
        listed if peers else without_peers(listed), out, jobs, scheduler, reuse_changed, progress
    )


def _run(
    suite: Mapping[str, Sequence[Match]],
    out: str | Path | None,
    jobs: int | None,
    scheduler: str | None,
    reuse_changed: bool,
    progress: bool,
) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() if out is None else nullcontext(str(out)) as folder:
        plan = Plan.make(suite, folder, reuse_changed)
        plan.execute(jobs, scheduler, progress)
        results = plan.results()
    if results.empty:
        raise RuntimeError(f"every run {plan.failures[0]}")
    for message in plan.notes + plan.failures:
        warnings.warn(message, stacklevel=3)
    results.attrs["failures"] = plan.failures
    return results
