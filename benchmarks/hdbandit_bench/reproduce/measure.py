"""Play the runs of an experiment, and store them, through the ordinary runner."""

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
PRESETS = ("paper", "practical")

RANDOM_PLAY_ROUNDS = 10**4
"""Random play's regret is in proportion to the horizon, so this many rounds are scaled up."""

_FIRST_DOUBLING = 1000

_Size = TypeVar("_Size")


@dataclass(frozen=True)
class Lab:
    """What an experiment plays its runs with.

    Attributes
    ----------
    runner : Runner
        Plays the runs, and reads those that are already stored.
    full : bool, default False
        Whether to use the sizes that settle the claims, which take about three core-hours in all.
    first_seed : int, default 0
        Where the seeds begin. The full sizes were fixed after pilots on seeds from 1000.
    """

    runner: Runner
    full: bool = False
    first_seed: int = 0

    def size(self, quick: _Size, *, full: _Size) -> _Size:
        """Pick one of two sizes, such as horizons or numbers of seeds.

        Parameters
        ----------
        quick : object
            The size for a quick look.
        full : object
            The size for `--full`.
        """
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
        """Play one agent on one task, with an instance for each seed.

        Parameters
        ----------
        env : str
            The middle of an environment's ID, such as "FewVars".
        agent : str
            An agent with its settings, such as "cab,preset=paper".
        horizon : int
            The rounds of each run.
        seeds : int, default 10
            The number of runs.
        hide : str, optional
            A field of the problem that the agent is not told.
        diagnostics : sequence of Diagnostic, optional
            What to measure besides the usual diagnostics.
        **arguments
            The environment's arguments.

        Raises
        ------
        RuntimeError
            If any run fails, since a claim is about all of them.
        """
        task = {"env": f"HDBandit-{env}-v0", "args": arguments, "horizon": horizon, "hide": hide}
        suite = Suite.checked({"tasks": task, "agents": agent, "seeds": seeds})
        results = self.runner.run(expand(suite, self.first_seed), diagnostics)
        if self.runner.failures:
            raise RuntimeError(self.runner.failures[0])
        runs_by_agent = by_task(results)[0].agents
        return next(iter(runs_by_agent.values()))

    def regrets(self, env: str, agent: str, horizon: int, **arguments: Any) -> Floats:
        """Play as `play` does, and return each seed's final regret.

        Parameters
        ----------
        env, agent : str
            As for `play`.
        horizon : int
            The rounds of each run.
        **arguments
            Any other arguments of `play`.
        """
        return self.play(env, agent, horizon, **arguments).finals(REGRET)

    def doublings(self, env: str, agent: str, horizon: int, **arguments: Any) -> dict[int, Floats]:
        """Play as `play` does, and return each seed's regret wherever the rounds have doubled.

        For an agent that never uses its horizon, this gives a whole sweep for the price of one run.

        Parameters
        ----------
        env, agent : str
            As for `play`.
        horizon : int
            The rounds of each run.
        **arguments
            Any other arguments of `play`.

        Returns
        -------
        dict of int to ndarray of shape (seeds,)
            By round, in rising order: the checkpoints that are nearest to the horizon, to half of
            it, and so on down to 1,000.
        """
        runs = self.play(env, agent, horizon, **arguments)
        halvings = int(np.log2(horizon / _FIRST_DOUBLING))
        targets = horizon / 2.0 ** np.arange(halvings, -1, -1)
        distances = np.abs(np.log(runs.rounds / targets[:, None]))  # target by checkpoint
        rounds = runs.rounds[distances.argmin(axis=1)]
        return dict(zip(rounds.tolist(), at_rounds(runs, rounds, REGRET), strict=True))


def at_rounds(runs: Runs, rounds: Iterable[int], column: str) -> list[Floats]:
    """Return the seeds' values at each of some checkpoints.

    Parameters
    ----------
    runs : Runs
        What `Lab.play` returned.
    rounds : iterable of int
        Some of `runs.rounds`.
    column : str
        The column to read.
    """
    curves = runs.curves(column)
    checkpoints = runs.rounds.tolist()
    return [curves[:, checkpoints.index(n)] for n in rounds]


def last_points(curve: dict[int, Floats], count: int) -> dict[int, Floats]:
    """Keep the end of a curve.

    Parameters
    ----------
    curve : dict of int to ndarray
        Regrets by round, in rising order.
    count : int
        The most points to keep.
    """
    return dict(list(curve.items())[-count:])
