"""The sampler."""

import threading
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import optuna
from optuna.trial import TrialState, create_trial

from hdbandit_agents.auto.search.statistics import Gain
from hdbandit_agents.optuna import settings
from hdbandit_agents.optuna.history import CONFIRMS, FIXED, ORDER, StudyFollower, order
from hdbandit_agents.optuna.knobs import Number, knob
from hdbandit_gym.inputs import checks

FIRST_STEP = 0.03
"""How far from its start a number is drawn, while no trial has finished."""
REDRAWS = 20
MOST_CONFIRMING_TRIALS = 100_000

_logger = optuna.logging.get_logger(f"optuna.{__name__}")  # It follows Optuna's verbosity.


class HDBanditSampler(optuna.samplers.BaseSampler):  # type: ignore[misc]
    """Tunes many parameters under noise with `Auto`, where the cost of every trial counts.

    It starts from `defaults`, or from the first enqueued trial, or from the middle of each range.
    `steps` are the sizes of some numbers' first probes, in their own units. The study is its only
    memory, and keeps these two and the first `seed` that it meets, so it can be resumed and shared.
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        defaults: Mapping[str, Any] | None = None,
        steps: Mapping[str, float] | None = None,
        warn_independent_sampling: bool = True,
    ) -> None:
        self._settings = settings.checked(seed, defaults, steps)
        self._announce = checks.flag("warn_independent_sampling", warn_independent_sampling)
        self._names_unchecked = True
        self._proposals: dict[tuple[int, int], dict[str, Any]] = {}
        self._lock = threading.RLock()
        self._histories: WeakKeyDictionary[Any, StudyFollower] = WeakKeyDictionary()

    def recommend(self, study: Any) -> dict[str, Any]:
        """The start, until there is evidence for a trial's setting. It has every parameter seen."""
        with self._history(study, needs_success=True) as history:
            return history.learner.params(history.learner.search.recommended())

    def importance(self, study: Any) -> dict[str, float]:
        """Each parameter's share, largest first. They sum to 1, or are 0 while nothing is known."""
        with self._history(study, needs_success=True) as history:
            space, shares = history.learner.space, history.learner.search.importance()
        named = {
            name: float(shares[space.slices.get(name, slice(0))].sum()) for name in space.start
        }
        return dict(sorted(named.items(), key=lambda item: -item[1]))

    def gain(self, study: Any) -> Gain:
        """(estimate, low, high) at 95%: by how much `recommend` beats the start.

        It is in the objective's units, and positive is better in either direction.
        """
        with self._history(study, needs_success=True) as history:
            return history.learner.gain()

    def confirm(self, study: Any, n_trials: int = 100) -> None:
        """Enqueue an A/B test of the recommendation against the start, or prolong one.

        Until a later trial finishes, `gain` counts only these, and may be looked at after each.
        """
        n_trials = checks.integer("n_trials", n_trials, high=MOST_CONFIRMING_TRIALS)
        with self._history(study, needs_success=True) as history:
            learner, search = history.learner, history.learner.search
            arms = [
                learner.params(arm) for arm in (search.recommended(), search.comparison.default)
            ]
            test = len(learner.trials) if history.test is None else history.test
            rng = _generator(history, len(learner.trials), 0, 0)
        for arm in np.ravel([rng.permutation(2) for _ in range(0, n_trials, 2)])[:n_trials]:
            attributes = {"fixed_params": arms[arm], CONFIRMS: test}
            study.add_trial(create_trial(state=TrialState.WAITING, system_attrs=attributes))

    def before_trial(self, study: Any, trial: Any) -> None:
        self._raise_error_if_multi_objective(study)
        settings.store(study, self._settings)

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, Any]:
        with self._history(study, trial) as history:
            return history.learner.space.varying

    def sample_relative(
        self, study: Any, trial: Any, search_space: dict[str, Any]
    ) -> dict[str, Any]:
        """Trials 1 and 2 are a pair of the search's, as are 3 and 4, whoever runs them."""
        if not search_space or trial.number == 0:
            return {}
        pair, side = divmod(trial.number + 1, 2)
        with self._history(study, trial) as history:
            space, search = history.learner.space, history.learner.search
            running = [each.params for each in history.unfinished if each.number != trial.number]
            for attempt in range(REDRAWS):
                normals = _generator(history, pair, attempt).normal(size=space.layout.numbers.d + 2)
                rng = _generator(history, trial.number, attempt, 2)
                params = space.decode(search.propose(-normals if side else normals, rng))
                if not any(other and other.items() <= params.items() for other in running):
                    break
        self._proposals[study._study_id, trial._trial_id] = params
        return {name: value for name, value in params.items() if name in search_space}

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: Any
    ) -> Any:
        """Optuna asks here for a parameter that is new, or whose proposal is out of its range."""
        with self._history(study, trial) as history:
            learner = history.learner
        if param_name not in learner.space.start:
            for complaint in settings.complaints(self._settings, param_name, param_distribution):
                raise ValueError(complaint)
        asked = knob(param_distribution)
        start = asked.nearest(learner.defaults.get(param_name, ...))
        if proposal := self._proposals.get((study._study_id, trial._trial_id)):
            self._announce_fallback(param_name, trial.number)
            return asked.nearest(proposal.get(param_name, start))
        if trial.number == 0 or not isinstance(asked, Number):
            return start
        rng = _generator(history, trial.number, zlib.crc32(ascii(param_name).encode()), 1)
        at, step = asked.place(start), learner.steps.get(param_name)
        return asked.decode([rng.normal(at, asked.place(start, step) - at if step else FIRST_STEP)])

    def after_trial(
        self, study: Any, trial: Any, state: Any, values: Sequence[float] | None
    ) -> None:
        self._proposals.pop((study._study_id, trial._trial_id), None)
        with self._history(study) as history:
            finished, known = history.learner.trials, history.learner.space.distributions
            place = order(finished[-1])[0] + 1 if finished else 0
        study._storage.set_trial_system_attr(trial._trial_id, ORDER, place)
        if fixed := getattr(study.sampler, "_fixed_params", None):
            study._storage.set_trial_system_attr(trial._trial_id, FIXED, list(fixed))
        # Only a complete trial has asked for all its parameters.
        if state == TrialState.COMPLETE and self._names_unchecked:
            self._names_unchecked = False
            for warning in settings.doubts(self._settings, {**known, **trial.distributions}):
                warnings.warn(warning, stacklevel=2)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_histories": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock(), _histories=WeakKeyDictionary())

    @contextmanager
    def _history(
        self, study: Any, trial: Any = None, needs_success: bool = False
    ) -> Iterator[StudyFollower]:
        """The study's history for this thread alone, brought up to date once for a `trial`."""
        self._raise_error_if_multi_objective(study)
        study = getattr(study, "_study", study)  # Hyperband shows a sampler only one bracket.
        with self._lock:
            # It is put back only once whole, since Ctrl-C may strike in the middle.
            history = self._histories.pop(study, None) or StudyFollower(study.direction)
            if trial is None or trial.number != history.read_for:
                stored = settings.load(study, self._settings)
                history.catch_up(study.get_trials(deepcopy=False), stored)
            history.read_for, self._histories[study] = trial and trial.number, history
            if needs_success and history.learner.search.best is None:
                count = len(history.learner.trials)
                raise ValueError(
                    f"study {study.study_name!r} has no finished trial that has a value and keeps "
                    f"the constraints: {count} failed, were pruned or were infeasible"
                )
            yield history

    def _announce_fallback(self, name: str, number: int) -> None:
        with self._lock:
            announce, self._announce = self._announce, False
        if announce:
            _logger.warning(
                f"HDBanditSampler samples {name!r} independently in trial {number}, since it is "
                "new or its range has changed. It still learns from such trials. This is said "
                "once; warn_independent_sampling=False silences it."
            )


def _generator(history: StudyFollower, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(history.seed, spawn_key=key))
