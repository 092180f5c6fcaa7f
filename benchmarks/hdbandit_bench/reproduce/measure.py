"""Runs for an experiment, played and stored by the ordinary runner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from hdbandit_bench.play.diagnostics import Diagnostic
from hdbandit_bench.report.tasks import Runs, by_task
from hdbandit_bench.runs.expand import expand
from hdbandit_bench.runs.runner import Runner
from hdbandit_bench.runs.suite import Suite
from hdbandit_gym.support.arrays import Floats

REGRET = "cumulative_regret"
PRESETS = "paper", "practical"
Size = TypeVar("Size")


@dataclass(frozen=True)
class Lab:
    runner: Runner
    full: bool = False
    first_seed: int = 0

    def size(self, quick: Size, *, full: Size) -> Size:
        """The full sizes were fixed after pilots on seeds from 1000."""
        return full if self.full else quick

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
        """One agent on a row of instances. `diagnostics` are measured besides the usual ones."""
        task = {"env": f"HDBandit-{env}-v0", "args": arguments, "horizon": horizon, "hide": hide}
        suite = Suite.checked({"tasks": task, "agents": agent, "seeds": seeds})
        results = self.runner.run(expand(suite, self.first_seed), diagnostics)
        if self.runner.failures:
            raise RuntimeError(self.runner.failures[0])
        return next(iter(by_task(results)[0].agents.values()))

    def regrets(self, env: str, agent: str, horizon: int, **arguments: Any) -> Floats:
        return self.play(env, agent, horizon, **arguments).finals(REGRET)

    def doublings(self, env: str, agent: str, horizon: int, **arguments: Any) -> dict[int, Floats]:
        """The regrets of one set of runs, wherever the rounds have doubled, from 1,000 on."""
        runs = self.play(env, agent, horizon, **arguments)
        targets = horizon / 2.0 ** np.arange(int(np.log2(horizon / 1000)), -1, -1)
        rounds = runs.rounds[np.abs(np.log(runs.rounds / targets[:, None])).argmin(axis=1)]
        return dict(zip(rounds.tolist(), at_rounds(runs, rounds, REGRET), strict=True))


def at_rounds(runs: Runs, rounds: Iterable[int], column: str) -> list[Floats]:
    """The runs' values at each of these checkpoints."""
    return [runs.curves(column)[:, runs.rounds.tolist().index(n)] for n in rounds]
