"""Named knobs of mixed kinds as a cube, and an Optuna study as an agent that plays it."""

import tempfile
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import optuna

from hdbandit_agents.optuna import HDBanditSampler
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.support.arrays import Floats

SAMPLERS = {
    "ours": HDBanditSampler,
    "tpe": optuna.samplers.TPESampler,
    "gp": optuna.samplers.GPSampler,
}


class Number(NamedTuple):
    low: float
    high: float
    step: float | None = None
    log: bool = False

    def suggest(self, trial: Any, name: str) -> Any:
        if self.step == 1:
            return trial.suggest_int(name, self.low, self.high, log=self.log)
        return trial.suggest_float(name, self.low, self.high, step=self.step, log=self.log)

    def value(self, place: float) -> Any:
        low, high, step, log = self
        value = min(low * (high / low) ** place if log else low + place * (high - low), high)
        return step * round(value / step) if step else value

    def place(self, value: float) -> float:
        low, at, high = (np.log if self.log else np.asarray)([self.low, value, self.high])
        return float((at - low) / (high - low))


class Choice(NamedTuple):
    choices: tuple[Any, ...]

    def suggest(self, trial: Any, name: str) -> Any:
        return trial.suggest_categorical(name, self.choices)

    def value(self, place: float) -> Any:
        return self.choices[min(int(place * len(self.choices)), len(self.choices) - 1)]

    def place(self, value: Any) -> float:
        return (self.choices.index(value) + 0.5) / len(self.choices)


class Knobs(Cube):
    """A coordinate for each knob. One in `only_if` is used if another has one of some values."""

    def __init__(
        self, knobs: Mapping[str, Number | Choice], only_if: Mapping[str, tuple[str, list[Any]]]
    ) -> None:
        self.knobs, self.only_if = knobs, only_if
        super().__init__(len(knobs))

    def params(self, x: Any) -> dict[str, Any]:
        return {name: knob.value(float(x[i])) for i, (name, knob) in enumerate(self.knobs.items())}

    def point(self, params: Mapping[str, Any]) -> Floats:
        return np.array([knob.place(params[name]) for name, knob in self.knobs.items()])

    def suggest(self, trial: Any) -> None:
        for name, knob in self.knobs.items():
            other, values = self.only_if.get(name, ("", [None]))
            if trial.params.get(other) in values:
                knob.suggest(trial, name)


class Study:
    """The default is its first trial. A result arrives once the other `workers` have a trial."""

    def __init__(
        self,
        problem: Problem,
        seed: int,
        sampler: str,
        workers: int = 1,
        resume_at: int | None = None,
        **settings: Any,
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._knobs = cast(Knobs, problem.action_set)
        self._defaults, self._sampler = self._knobs.params(problem.start), sampler
        self._settings, self._workers = settings | {"seed": seed}, workers
        self._resume_at, self._running = resume_at, deque[tuple[Any, float]]()
        self._study = self._new_study()
        self._study.enqueue_trial(self._defaults)

    def act(self, obs: object = None) -> Any:
        self._trial = self._study.ask()
        self._knobs.suggest(self._trial)
        return self._knobs.point(self._defaults | self._trial.params)

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self._running.append((self._trial, reward))
        if len(self._running) == self._workers:
            self._study.tell(*self._running.popleft())
        if self._trial.number + 1 == self._resume_at:
            with tempfile.TemporaryDirectory() as folder:
                stored = optuna.create_study(storage=f"sqlite:///{folder}/study.db")
                stored.add_trials(self._study.trials)
                self._study = self._new_study()  # It goes on in memory, which is far faster.
                self._study.add_trials(stored.trials)

    def recommend(self) -> Any:
        study = self._study
        best = study.sampler.recommend(study) if self._sampler == "ours" else study.best_params
        return self._knobs.point(self._defaults | best)

    def _new_study(self) -> Any:
        sampler = SAMPLERS[self._sampler](**self._settings)
        return optuna.create_study(direction="maximize", sampler=sampler)
