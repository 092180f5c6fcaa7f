"""The time of a trial with 50 parameters, in a study that is already long."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import optuna

from hdbandit_agents.optuna import HDBanditSampler
from timings.figures import Figure, Timer, speedup
from timings.timers import timing

_TIMED_TRIALS = 10


def optuna_trial() -> Iterator[Figure]:
    """Time our sampler against Optuna's, each going on from the same trials."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    objective = partial(_objective, rng=np.random.default_rng(1))
    long_study = optuna.create_study(sampler=HDBanditSampler(seed=0))
    for length, rival, target in (
        (1_000, optuna.samplers.TPESampler, 1),
        (10_000, optuna.samplers.RandomSampler, 0.5),
    ):
        missing = length - len(long_study.get_trials(deepcopy=False))
        long_study.optimize(objective, n_trials=missing)
        trials = long_study.get_trials(deepcopy=False)
        yield speedup(
            f"A trial of `HDBanditSampler`, after {length:,} trials",
            _continuing(trials, HDBanditSampler(seed=0), objective),
            f"one of `{rival.__name__}`",
            _continuing(trials, rival(seed=0), objective),
            at_least=target,
        )


def _objective(trial: Any, rng: np.random.Generator) -> float:
    numbers = [trial.suggest_float(f"x{i}", -1, 1) for i in range(22)]
    numbers += [trial.suggest_int(f"n{i}", -10, 10) / 10 for i in range(22)]
    numbers += [trial.suggest_categorical(f"c{i}", (0, 0.2, 0.3, 0.5)) for i in range(6)]
    return float(np.sum((np.array(numbers) - 0.3) ** 2) + 0.1 * rng.normal())


def _continuing(trials: list[Any], sampler: Any, objective: Any) -> Timer:
    study = optuna.create_study(sampler=sampler)
    study.add_trials(trials)
    study.optimize(objective, n_trials=1)  # A sampler reads the whole study once.
    return timing(partial(study.optimize, objective, n_trials=_TIMED_TRIALS), per=_TIMED_TRIALS)


GROUPS = (optuna_trial,)
