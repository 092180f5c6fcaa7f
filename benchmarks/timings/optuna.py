"""The time of a trial with 50 parameters, in a study that is already long."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna

from hdbandit_agents.optuna import HDBanditSampler
from timings.timers import Figure, Timer, ratio, seconds


def optuna_trial() -> Iterator[Figure]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rng = np.random.default_rng(1)

    def objective(trial: Any) -> float:
        numbers = [trial.suggest_float(f"x{i}", -1, 1) for i in range(22)]
        numbers += [trial.suggest_int(f"n{i}", -10, 10) / 10 for i in range(22)]
        numbers += [trial.suggest_categorical(f"c{i}", (0, 0.2, 0.3, 0.5)) for i in range(6)]
        return float(np.sum((np.array(numbers) - 0.3) ** 2) + 0.1 * rng.normal())

    def continuing(trials: list[Any], sampler: Any) -> Timer:
        study = optuna.create_study(sampler=sampler)
        study.add_trials(trials)
        study.optimize(objective, n_trials=1)
        return lambda: seconds(lambda: study.optimize(objective, n_trials=10), per=10)

    long = optuna.create_study(sampler=HDBanditSampler(seed=0))
    rivals = (1_000, optuna.samplers.TPESampler, 1), (10_000, optuna.samplers.RandomSampler, 2)
    for length, rival, limit in rivals:
        long.optimize(objective, n_trials=length - len(long.get_trials(deepcopy=False)))
        trials = long.get_trials(deepcopy=False)
        ours, theirs = (continuing(trials, each(seed=0)) for each in (HDBanditSampler, rival))
        what = f"A trial of HDBanditSampler over one of {rival.__name__}, after {length:,} trials"
        yield Figure(what, ratio(ours, theirs), at_most=limit)


SPEED = [optuna_trial]
