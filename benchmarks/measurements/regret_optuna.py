"""HDBanditSampler against Optuna's default TPE and GP samplers, which get the same first trial.

Studies are stored, so after a change to `Auto` only those of our sampler run again.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from hdbandit_gym.support.arrays import Floats
from measurements.studies import CHECKPOINT, TRIALS, Outcome, outcome
from measurements.tuning_objectives import NOISELESS, NOISY, OBJECTIVES
from targets import Figure

SEEDS = 10
VARIANT_SEEDS = 3
GP_TRIALS = {
    "ripples": 400,
    "svc": 200,
    "branches": 100,
    "bowl": 200,
    "wide bowl": 50,
    "bowl, 40 idle": 25,
}
"""The GP sampler takes up to seconds for a trial, so it plays one seed, for this many trials."""


def optuna_tpe() -> Iterator[Figure]:
    for name in NOISY:
        yield _ratio(f"{name}: regret over TPE's", [name], "ours", "TPE")
        yield _ratio(
            f"{name}: `recommend` over TPE's `best_params`", [name], "answer", "TPE answer"
        )
    yield _ratio("Regret over TPE's", NOISY, "ours", "TPE", 0.75)
    yield _ratio("Regret over that of keeping the defaults", NOISY, "ours", "defaults", 1)
    yield _ratio("TPE's regret over that of keeping the defaults", NOISY, "TPE", "defaults")
    yield _ratio("`recommend` over TPE's `best_params`", NOISY, "answer", "TPE answer", 0.75)
    yield _ratio("`best_params` over `recommend`, in our studies", NOISY, "luckiest", "answer")
    for name in NOISELESS:
        yield _ratio(f"{name}: regret over TPE's", [name], "ours", "TPE")
        yield _ratio(
            f"{name}: `recommend` over TPE's `best_params`", [name], "answer", "TPE answer"
        )


def optuna_gp() -> Iterator[Figure]:
    ratios = []
    for name, trials in GP_TRIALS.items():
        ours, theirs = (
            each.losses[trials // CHECKPOINT - 1] - trials * _least_loss(name)
            for each in (outcome(name, "ours", 0), outcome(name, "GP", 0, trials))
        )
        ratios.append(ours / theirs)
        yield Figure(f"{name}, seed 0, {trials} trials: regret over the GP's", ratios[-1])
    logs = np.log(ratios)
    means = np.random.default_rng(0).choice(logs, (2_000, len(logs))).mean(1)
    what = f"Regret over the GP's {_interval(np.exp(means))}"
    yield Figure(what, float(np.exp(logs.mean())), at_most=1)


def optuna_sharing() -> Iterator[Figure]:
    yield _ratio("Resumed from SQLite, over plain", NOISY, "ours, resumed", "ours", 1.3, 1)
    yield _ratio("Four workers, over plain", NOISY, "ours, 4 workers", "ours", 1.5, VARIANT_SEEDS)


def _ratio(
    what: str,
    names: Iterable[str],
    above: str,
    below: str,
    at_most: float = np.inf,
    seeds: int = SEEDS,
) -> Figure:
    """The geometric mean, over objectives, of a ratio of mean losses. Seeds are resampled."""
    rng = np.random.default_rng(0)
    logs = []
    for name in names:
        resamples = np.vstack([np.arange(seeds), rng.integers(seeds, size=(2_000, seeds))])
        top, bottom = (_excess(name, kind, seeds)[resamples].mean(1) for kind in (above, below))
        logs.append(np.log(top / bottom))
    ratios = np.exp(np.mean(logs, axis=0))
    return Figure(f"{what} {_interval(ratios[1:]) * (seeds > 1)}", ratios[0], at_most=at_most)


def _interval(resampled: Any) -> str:
    return "(95%: {:.2f} to {:.2f})".format(*np.quantile(resampled, [0.025, 0.975]))


@cache
def _excess(name: str, kind: str, seeds: int) -> Floats:
    """For each seed, the loss above the least: that of an answer, or the mean of a study."""

    def loss(seed: int) -> float:
        match kind:
            case "defaults":
                objective = OBJECTIVES[name](seed)
                return objective.true_loss(objective.defaults)
            case "answer":
                return outcome(name, "ours", seed).answer
            case "luckiest":
                return outcome(name, "ours", seed).luckiest
            case "TPE answer":
                return outcome(name, "TPE", seed).answer
        return outcome(name, kind, seed).losses[-1] / TRIALS

    return np.array([max(loss(seed) - _least_loss(name), 1e-6) for seed in range(seeds)])


@cache
def _least_loss(name: str) -> float:
    """Nobody knows a real model's optimum, so it is the best answer of any study."""
    if not OBJECTIVES[name](0).real:
        return 0.0
    studies: list[Outcome] = [outcome(name, by, i) for by in ("ours", "TPE") for i in range(SEEDS)]
    return min(min(each.answer, each.luckiest) for each in studies)


REGRET = [optuna_tpe, optuna_gp, optuna_sharing]
