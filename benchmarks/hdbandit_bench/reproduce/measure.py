"""Runs for an experiment, played and stored by the ordinary runner."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from hdbandit_bench.play.diagnostics import DIAGNOSTICS, Diagnostic
from hdbandit_bench.report import statistics
from hdbandit_bench.report.curves import Curves
from hdbandit_bench.runs.runner import Plan, suite_from_flags
from hdbandit_gym.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Runs:
    """One agent on instances 0, 1, …. `runs[name]` has a row a run, and a column a checkpoint."""

    curves: Curves

    @property
    def rounds(self) -> Ints:
        return self.curves.rounds

    def __getitem__(self, name: str) -> Floats:
        column = f"cumulative_{name}" if name in ("regret", "reward") else name
        if column not in self.curves.rows:
            raise KeyError(name)
        return self.curves.table(column)

    def finals(self, name: str = "regret") -> Floats:
        return self[name][:, -1]

    def at(self, rounds: Iterable[int], name: str = "regret") -> list[Floats]:
        """The runs' values at each of these checkpoints."""
        return [self[name][:, self.rounds.tolist().index(n)] for n in rounds]

    def mean(self, name: str = "regret") -> Floats:
        return np.asarray(self[name].mean(axis=0))

    def final(self, name: str = "regret") -> float:
        return float(self.mean(name)[-1])

    def slope(self, name: str = "regret") -> float:
        return statistics.slope(self.rounds, self[name]).value


@dataclass(frozen=True)
class Lab:
    """Where runs are kept, if anywhere, and how many workers play them."""

    out: Path | None = None
    jobs: int | None = None

    def play(
        self,
        env: str,
        agent: str,
        horizon: int,
        *,
        seeds: int = 10,
        hide: str = "",
        diagnostics: Sequence[Diagnostic] = (),
        **arguments: Any,
    ) -> Runs:
        """`diagnostics` are measured besides the usual ones."""
        suite = suite_from_flags(f"HDBandit-{env}-v0", [agent], arguments, horizon, seeds, hide)
        with (
            nullcontext(self.out) if self.out else tempfile.TemporaryDirectory() as folder,
            patch.dict(DIAGNOSTICS, {each.column: each for each in diagnostics}),
        ):
            plan = Plan.make(suite, folder)
            plan.execute(self.jobs)
            if plan.failures:
                raise RuntimeError(plan.failures[0])
            return Runs(Curves(plan.results()))


TEMPORARY = Lab()
play = TEMPORARY.play
