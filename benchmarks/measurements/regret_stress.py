"""The worst run in each cell of the `stress` suite, played without storing its 70,000 runs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hdbandit_agents import CannotPlay
from hdbandit_bench import rollout
from hdbandit_bench.runs.specs import Match
from hdbandit_bench.runs.suites import read_suite
from targets import Figure

SUBLINEAR = 0.85


def worst_run(match: Match) -> dict[str, object]:
    """The largest regret at the horizon, and the exponent of its growth over the last tenfold."""
    worst, horizon = np.zeros(2), match.task.horizon
    try:
        for seed in match.seeds:
            env, problem = match.task.make(seed)
            trace = rollout(env, match.entrant.build(problem, seed=seed), seed, diagnostics=())
            regrets = np.interp([horizon / 10, horizon], trace.rounds, trace.cumulative_regret)
            worst = np.maximum(worst, regrets)
    except CannotPlay:
        worst[:] = np.nan
    cell = {"task": match.task.label.partition(" ")[2], "agent": match.entrant.name}
    return cell | {"regret": worst[1], "exponent": np.log10(worst[1] / worst[0])}


def stress() -> Iterator[Figure]:
    matches = [match for listed in read_suite("stress").values() for match in listed]
    yield from verdicts(pd.DataFrame(Parallel()(map(delayed(worst_run), matches))))


def verdicts(cells: pd.DataFrame) -> Iterator[Figure]:
    for agent, rows in cells.dropna().set_index("task").groupby("agent"):
        exponents = rows["exponent"].sort_values()
        most = np.inf if agent == "default" else SUBLINEAR
        for task, exponent in exponents.iloc[-max((exponents > most).sum(), 1) :].items():
            yield Figure(f"`{agent}`, of {len(rows)} cells: {task}", exponent, at_most=most)
    regrets = cells.pivot_table("regret", "task", "agent")
    ratios = (regrets["auto"] / regrets["lin-ts"]).dropna().sort_values()
    yield Figure("`auto`'s worst over `lin-ts`'s, median cell", ratios.median())
    for task, ratio in ratios.iloc[-max((ratios > 2).sum(), 1) :].items():
        yield Figure(f"The same at {task}", ratio, at_most=2)


REGRET = (stress,)
