"""Named knobs of mixed kinds as a cube, and an Optuna study as an agent that plays it.

A knob has a *value*, such as a learning rate of 0.01 or the kernel "rbf". Its *place* is the
coordinate in [0, 1] that stands for that value in an action.
"""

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


class NumericKnob(NamedTuple):
    """A knob whose value is a number in a range.

    `value` and `place` convert between the two, and `suggest` asks an Optuna trial for a value.

    Attributes
    ----------
    low, high : float
        The ends of the range.
    step : float, optional
        The values are multiples of this. With 1 they are integers, and by default continuous.
    log : bool, default False
        Whether the places are even in the logarithm of the value.
    """

    low: float
    high: float
    step: float | None = None
    log: bool = False

    def suggest(self, trial: Any, name: str) -> Any:
        if self.step == 1:
            return trial.suggest_int(name, self.low, self.high, log=self.log)
        return trial.suggest_float(name, self.low, self.high, step=self.step, log=self.log)

    def value(self, place: float) -> Any:
        if self.log:
            value = self.low * (self.high / self.low) ** place
        else:
            value = self.low + place * (self.high - self.low)
        value = min(value, self.high)  # Rounding may have taken it past the end.
        if self.step:
            return self.step * round(value / self.step)
        return value

    def place(self, value: float) -> float:
        points = np.asarray([self.low, value, self.high])
        low, between, high = np.log(points) if self.log else points
        return float((between - low) / (high - low))


class CategoricalKnob(NamedTuple):
    """A knob with a few unordered values. It has the same methods as `NumericKnob`.

    Attributes
    ----------
    choices : tuple
        The values. Each has an equal part of [0, 1], and its place is the middle of that part.
    """

    choices: tuple[Any, ...]

    def suggest(self, trial: Any, name: str) -> Any:
        return trial.suggest_categorical(name, self.choices)

    def value(self, place: float) -> Any:
        count = len(self.choices)
        return self.choices[min(int(place * count), count - 1)]

    def place(self, value: Any) -> float:
        return (self.choices.index(value) + 0.5) / len(self.choices)


AnyKnob = NumericKnob | CategoricalKnob


class KnobCube(Cube):
    """The unit cube, with a coordinate for each knob.

    Parameters
    ----------
    knobs : mapping of str to NumericKnob or CategoricalKnob
        The knobs by name, in the order of the coordinates.
    only_if : mapping of str to (str, list)
        For each conditional knob, an earlier knob and those of its values with which it is used.
    """

    def __init__(
        self, knobs: Mapping[str, AnyKnob], only_if: Mapping[str, tuple[str, list[Any]]]
    ) -> None:
        self.knobs = knobs
        self.only_if = only_if
        super().__init__(len(knobs))

    def params(self, x: Any) -> dict[str, Any]:
        """Return every knob's value at a point, by its name.

        Parameters
        ----------
        x : array_like of shape (d,)
            A point of the cube.
        """
        return {name: knob.value(float(x[i])) for i, (name, knob) in enumerate(self.knobs.items())}

    def point(self, params: Mapping[str, Any]) -> Floats:
        """Return the point of the cube that stands for some values.

        Parameters
        ----------
        params : mapping
            Every knob's value, by its name.
        """
        return np.array([knob.place(params[name]) for name, knob in self.knobs.items()])

    def suggest(self, trial: Any) -> None:
        """Ask for a value of each knob that is in use.

        Parameters
        ----------
        trial : optuna.Trial
            A running trial. The values end up in its `params`.
        """
        for name, knob in self.knobs.items():
            if name in self.only_if:
                other, values = self.only_if[name]
                if trial.params.get(other) not in values:
                    continue
            knob.suggest(trial, name)


class Study:
    """An Optuna study as an agent. Each round is a trial, and the first is the problem's default.

    Parameters
    ----------
    problem : Problem
        A problem whose action set is a `KnobCube`.
    seed : int
        The sampler's seed.
    sampler : {"ours", "tpe", "gp"}
        A key of `SAMPLERS`.
    workers : int, default 1
        How many trials run at once. A result arrives once the other workers have a trial.
    resume_at : int, optional
        After so many trials, the study goes through a database and on with a new sampler.
    **settings
        The sampler's other arguments.
    """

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
        self._cube = cast(KnobCube, problem.action_set)
        self._defaults = self._cube.params(problem.start)
        self._sampler = sampler
        self._settings = settings | {"seed": seed}
        self._workers = workers
        self._resume_at = resume_at
        self._running: deque[tuple[Any, float]] = deque()  # trials, with the rewards still to tell
        self._study = self._new_study()
        self._study.enqueue_trial(self._defaults)

    def act(self, obs: object = None) -> Floats:
        self._trial = self._study.ask()
        self._cube.suggest(self._trial)
        return self._point(self._trial.params)

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self._running.append((self._trial, reward))
        if len(self._running) == self._workers:
            oldest_trial, its_reward = self._running.popleft()
            self._study.tell(oldest_trial, its_reward)
        if self._trial.number + 1 == self._resume_at:
            self._resume()

    def recommend(self) -> Floats:
        """Return our sampler's advice, or with another sampler the best trial."""
        if self._sampler == "ours":
            return self._point(self._study.sampler.recommend(self._study))
        return self._point(self._study.best_params)

    def _point(self, params: dict[str, Any]) -> Floats:
        """The knobs that a trial does not use stay at their defaults."""
        return self._cube.point(self._defaults | params)

    def _resume(self) -> None:
        """Keep only what survives a database, as when a study is loaded in another process."""
        with tempfile.TemporaryDirectory() as folder:
            stored = optuna.create_study(storage=f"sqlite:///{folder}/study.db")
            stored.add_trials(self._study.trials)
            self._study = self._new_study()  # It goes on in memory, which is far faster.
            self._study.add_trials(stored.trials)

    def _new_study(self) -> Any:
        sampler = SAMPLERS[self._sampler](**self._settings)
        return optuna.create_study(direction="maximize", sampler=sampler)
