"""Work out what is missing from a folder, and play it."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import track

from hdbandit_agents import CannotPlay
from hdbandit_bench import catalog
from hdbandit_bench.runs import provenance, store, tuning, workers
from hdbandit_bench.runs.arguments import as_json, located
from hdbandit_bench.runs.code import Code
from hdbandit_bench.runs.job import Refusal, RunError
from hdbandit_bench.runs.specs import Match, Task
from hdbandit_bench.runs.store import RunId, Store
from hdbandit_bench.runs.suites import Suite
from hdbandit_gym import Problem
from hdbandit_gym.support import checks
from hdbandit_gym.support.sources import is_ours


@dataclass
class Plan:
    """What a command has to do in a folder, and afterwards what came of it."""

    store: Store
    reused: list[RunId] = field(default_factory=list)
    missing: dict[RunId, Match] = field(default_factory=dict)
    stale: list[RunId] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    reuse_changed: bool = False
    untuned: list[Match] = field(default_factory=list)
    """The matches whose runs are known only once `trials` have been played."""

    def __post_init__(self) -> None:
        self._finished = self.store.finished()
        self._runs: dict[str, dict[int, RunId]] = {}  # by match and seed
        self._refusals: dict[str, str] = {}
        self._choices: dict[str, list[dict[str, Any]]] = {}
        self._changed: Counter[tuple[str, str]] = Counter()
        self._problems: dict[Task, Problem] = {}

    @classmethod
    def make(cls, suite: Suite, out: str | Path, reuse_changed: bool = False) -> "Plan":
        """Validate every match that has runs to do. Nothing is written."""
        plan = cls(Store(out), reuse_changed=reuse_changed)
        if taken := sorted(plan._diagnostics.keys() & store.DESCRIPTIVE_COLUMNS):
            raise ValueError(f"a diagnostic cannot take the results' own column {taken[0]!r}")
        for where, match in _distinct(suite):
            with located(where):
                for trial in tuning.trials(match):
                    plan.trials._add(trial)
                (plan.untuned.append if match.entrant.candidates else plan._add)(match)
        if not plan.trials.missing:
            plan._choose()
        plan._note_changes()
        plan._require_runs()
        return plan

    @cached_property
    def trials(self) -> "Plan":
        """The runs on the tuning seeds."""
        trials = Plan(Store(self.store.tuning), reuse_changed=self.reuse_changed)
        trials.failures, trials._changed = self.failures, self._changed
        trials._problems, trials._diagnostics = self._problems, self._diagnostics
        return trials

    @property
    def runs_to_play(self) -> int:
        """At most: a tuned agent's runs are kept if its setting stays the best."""
        after_tuning = sum(len(match.seeds) for match in self.untuned)
        return len(self.trials.missing) + len(self.missing) + after_tuning

    def execute(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: bool = False,
        time_limit: float | None = None,
    ) -> None:
        """Store each run as it ends. One that fails is listed in `failures`, and the rest go on."""
        jobs = workers.worker_count(jobs)
        if time_limit is not None:
            time_limit = checks.real("time_limit", time_limit, above=0, at_most=1e8)
        self.store.runs.mkdir(parents=True, exist_ok=True)
        self.trials._play(jobs, scheduler, time_limit, "Tuning" if progress else None)
        self._choose()
        self._note_changes()
        for row, tried in self._choices.items():
            self.store.save_choice(row, tried)
        self._play(jobs, scheduler, time_limit, "Playing" if progress else None)
        self._require_runs()

    def results(self) -> pd.DataFrame:
        return self._read([*self.reused, *self.missing])

    @cached_property
    def _diagnostics(self) -> dict[str, Code]:
        return provenance.own_diagnostics()

    def _add(self, match: Match) -> None:
        code = provenance.code_digest(match)
        stored = self._finished.get(match.row, [])
        alike = [run for run in stored if run.match == match.key]
        current = [run for run in alike if run.code == code and self._measured_alike(run)]
        usable = {run.seed: run for run in (alike if self.reuse_changed else []) + current}
        missing = [RunId(match.key, seed, code) for seed in match.seeds if seed not in usable]
        if missing and (reason := self._refusal(match)):
            self._skip(match, reason)
            return
        self._changed["code", match.entrant.label] += len(alike) - len(current)
        self._changed["setting", match.entrant.label] += len(stored) - len(alike)
        kept = set(alike if self.reuse_changed else current)
        self.stale += [run for run in stored if run not in kept]
        reused = [usable[seed] for seed in match.seeds if seed in usable]
        self.reused += reused
        self.missing |= dict.fromkeys(missing, match)
        self._runs.setdefault(match.key, {}).update({run.seed: run for run in reused + missing})
        self._choices[match.row] = []

    def _measured_alike(self, run: RunId) -> bool:
        """A diagnostic of the user's counts only in the runs that have its column."""
        if not self._diagnostics:
            return True
        used = json.loads(self._read([run])["diagnostic_code"].fillna("{}").iloc[0])
        now = self._diagnostics
        return all(used[column] == now[column].digest for column in used.keys() & now.keys())

    def _refusal(self, match: Match) -> str | None:
        """Why a built-in agent cannot play, if it says so. Bad arguments and settings raise."""
        task, entrant, seed = match.task, match.entrant, match.seeds[0]
        if task not in self._problems:
            env, self._problems[task] = task.make(seed)
            env.close()
        if not is_ours(str(getattr(entrant.build, "__module__", ""))):
            return None  # A user's agent may hang or exit, so only workers build it.
        try:
            catalog.build_agent(entrant.build, self._problems[task], seed, entrant.settings)
        except (CannotPlay, ModuleNotFoundError) as error:
            return str(error)
        except Exception as error:
            if entrant.settings:
                raise ValueError(f"agent {entrant.label}: {error}") from error
            return str(error)  # With no settings to blame, the problem is past a limit.
        return None

    def _skip(self, match: Match, reason: str) -> None:
        if match.key not in self._refusals and not match.optional:
            self.notes.append(f"skipped {match.label}: {reason}")
        self._refusals[match.key] = reason

    def _choose(self) -> None:
        for match in self.untuned:
            trials, played = tuning.trials(match), self.trials._runs
            results = [
                self._read([played[trial.key][seed] for seed in trial.seeds], self.trials.store)
                if trial.key in played
                else self._read([])
                for trial in trials
            ]
            if choice := tuning.choose(match, results):
                self._add(choice.match)
                self._choices[match.row] = choice.tried
                if not set(match.seeds).isdisjoint(match.tuning_seeds):
                    self.notes.append(f"{match.label} is played on seeds that it was tuned on")
            else:
                reason = self.trials._refusals.get(trials[0].key, "every setting failed in tuning")
                self._skip(match, reason)
        self.untuned = []

    def _note_changes(self) -> None:
        for (what, agent), count in (+self._changed).items():
            reused = self.reuse_changed and what == "code"
            fate = "are reused as asked" if reused else "move to superseded/"
            self.notes.append(f"the {what} behind {agent} has changed: {count} stored runs {fate}")
        self._changed.clear()

    def _require_runs(self) -> None:
        playable = any(run.match not in self._refusals for run in self.missing)
        if not (self.reused or playable or self.untuned or self.failures):
            raise ValueError("; ".join(["nothing to run", *self.notes]))

    def _play(
        self, jobs: int, scheduler: str | None, time_limit: float | None, title: str | None
    ) -> None:
        parcels = {
            match: provenance.Parcel.of(match, self._diagnostics, remote=bool(scheduler))
            for match in set(self.missing.values())
        }
        for run in self.stale:
            self.store.set_aside(run)
        if not self.missing:
            return
        # Lazily, since another command may finish a run in the meantime.
        work = (
            (run, (parcels[match], run.seed))
            for run, match in self.missing.items()
            if not self.store.path(run).exists() and match.key not in self._refusals
        )
        outcomes: Any = (
            workers.play_on_cluster(work, scheduler, time_limit)
            if scheduler
            else workers.play_locally(work, jobs, time_limit)
        )
        bar: dict[str, Any] = {"console": Console(stderr=True), "disable": not title}
        with closing(outcomes), warnings.catch_warnings():
            # A worker whose memory has grown, as it does by compiling, is replaced between runs.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            for run, outcome in track(outcomes, title or "", len(self.missing), **bar):
                self._record(run, outcome)

    def _record(self, run: RunId, outcome: workers.Outcome) -> None:
        match = self.missing[run]
        if isinstance(outcome, Refusal):
            self._skip(match, str(outcome))
        elif isinstance(outcome, RunError):
            self.failures.append(f"failed: {match.label}, seed {run.seed}: {outcome}")
        else:
            used = {
                name: code.digest for name, code in self._diagnostics.items() if name in outcome
            }
            self.store.save(run, outcome | match.columns | {"diagnostic_code": as_json(used)})

    def _read(self, runs: list[RunId], folder: Store | None = None) -> pd.DataFrame:
        return store.read(filter(Path.exists, map((folder or self.store).path, runs)))


def _distinct(suite: Suite) -> Iterator[tuple[str, Match]]:
    """A match that is listed twice is played once, on all of its seeds."""

    def identity(match: Match) -> list[str]:
        played = tuning.trials(match) or [match]
        return [match.key, *(each.key + provenance.code_digest(each) for each in played)]

    found: dict[tuple[str, str], tuple[str, Match]] = {}
    for where, listed in suite.items():
        for match in listed:
            place = match.task.label, match.entrant.label
            if place in found:
                first = found[place][1]
                if identity(first) != identity(match):
                    raise ValueError(
                        f"two different agents or tasks are both named {match.label}; "
                        "give each agent a label of its own"
                    )
                seeds = tuple(dict.fromkeys(first.seeds + match.seeds))
                match = replace(match, seeds=seeds, optional=first.optional and match.optional)
            found[place] = where, match
    yield from found.values()
