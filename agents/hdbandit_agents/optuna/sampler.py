"""The sampler."""

import difflib
import threading
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import optuna
from optuna.trial import TrialState

from hdbandit_agents.auto.tally import Gain
from hdbandit_agents.optuna.history import POINT, History
from hdbandit_agents.optuna.knobs import allows, knob
from hdbandit_gym.support import checks

DEFAULTS = "hdbandit:defaults"
"""The system attribute of a study that holds the defaults."""
FIRST_RADIUS = 0.1
"""How far from its start a parameter is drawn, when no trial has shown it before."""
REDRAWS = 20

_logger = optuna.logging.get_logger(f"optuna.{__name__}")  # It follows Optuna's verbosity.


class HDBanditSampler(optuna.samplers.BaseSampler):  # type: ignore[misc]
    """Tunes many parameters under noise with `Auto`, where the cost of every trial counts.

    It starts from `defaults`, or from the first enqueued trial, or from the middle of each range.
    The study is its only memory, and a trial's random draws depend on `seed` and on the trial's
    number, so a study can be resumed and shared. Pruned, failed, infinite and infeasible trials
    count as points to avoid.
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        defaults: Mapping[str, Any] | None = None,
        warn_independent_sampling: bool = True,
    ) -> None:
        seed = None if seed is None else checks.integer("seed", seed, low=0)
        self._entropy = np.random.SeedSequence(seed).entropy
        self._defaults = _checked_defaults(defaults)
        self._announce = checks.flag("warn_independent_sampling", warn_independent_sampling)
        self._defaults_unconfirmed = bool(self._defaults)
        self._lock = threading.RLock()
        self._histories: WeakKeyDictionary[Any, History] = WeakKeyDictionary()

    def recommend(self, study: Any) -> dict[str, Any]:
        """The setting believed to be best. It has every parameter seen, conditional ones too."""
        with self._history(study, needs_trials=True) as history:
            return history.learner.recommend()

    def importance(self, study: Any) -> dict[str, float]:
        """Each parameter's share, largest first. They sum to 1, or are 0 while nothing is known."""
        with self._history(study, needs_trials=True) as history:
            weights = history.learner.importance()
        total = sum(weights.values()) or 1.0
        return {name: weights[name] / total for name in sorted(weights, key=lambda n: -weights[n])}

    def gain(self, study: Any) -> Gain:
        """(estimate, low, high) at 95%: by how much `recommend` beats the start.

        It is in the objective's units, and positive is better in either direction.
        """
        with self._history(study, needs_trials=True) as history:
            return history.learner.agent.gain()

    def before_trial(self, study: Any, trial: Any) -> None:
        self._raise_error_if_multi_objective(study)
        if self._defaults and self._defaults != _stored_defaults(study):
            study._storage.set_study_system_attr(study._study_id, DEFAULTS, self._defaults)

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, Any]:
        with self._history(study) as history:
            return {name: each.distribution for name, each in history.learner.space.knobs.items()}

    def sample_relative(
        self, study: Any, trial: Any, search_space: dict[str, Any]
    ) -> dict[str, Any]:
        if not search_space or trial.number == 0:
            return {}
        with self._history(study) as history:
            agent, space = history.learner.agent, history.learner.space
            agent.rng = self._generator(trial.number)
            running = [each.params for each in history.unfinished if each.number != trial.number]
            for _ in range(REDRAWS):
                points = space.split(agent.act())
                params = space.decode(points)
                if not any(other and other.items() <= params.items() for other in running):
                    break
        study._storage.set_trial_system_attr(trial._trial_id, POINT, points)
        return {name: value for name, value in params.items() if name in search_space}

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: Any
    ) -> Any:
        """Optuna asks here for a parameter that is new, or whose proposal is out of its range."""
        with self._history(study) as history:
            space, defaults = history.learner.space, history.learner.defaults
        asked, known = knob(param_distribution), space.knobs.get(param_name)
        untried = param_name in self._defaults and param_name not in space.distributions
        if untried and (complaint := _complaint(self._defaults, param_name, param_distribution)):
            raise ValueError(complaint)
        default = defaults.get(param_name, ...)
        if trial.number == 0 and allows(param_distribution, default):
            return asked.nearest(default)
        points = trial.system_attrs.get(POINT, {})
        if points:  # Without them the study has only just begun.
            self._announce_fallback(param_name, trial.number)
        proposed = points.get(param_name, ())
        if known and len(proposed) == known.size and type(known) is type(asked):
            return asked.nearest(known.decode(proposed))
        rng = self._generator(trial.number, zlib.crc32(ascii(param_name).encode()))
        radius = FIRST_RADIUS if trial.number else 0.0
        return asked.decode(rng.normal(asked.encode(default), radius).tolist())

    def after_trial(
        self, study: Any, trial: Any, state: Any, values: Sequence[float] | None
    ) -> None:
        """Only a complete trial shows which names the objective uses."""
        if state != TrialState.COMPLETE or not self._defaults_unconfirmed:
            return
        self._defaults_unconfirmed = False
        with self._history(study) as history:
            used = {**history.learner.space.distributions, **trial.distributions}
        for name in self._defaults:
            if name not in used:
                close = difflib.get_close_matches(name, used.keys() - self._defaults, n=1)
                hint = f"did you mean {close[0]!r}?" if close else "is it conditional, or misspelt?"
                warnings.warn(
                    f"defaults has {name!r}, which no trial has used; {hint}", stacklevel=2
                )
            elif complaint := _complaint(self._defaults, name, used[name]):
                warnings.warn(complaint, stacklevel=2)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_histories": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock(), _histories=WeakKeyDictionary())

    @contextmanager
    def _history(self, study: Any, needs_trials: bool = False) -> Iterator[History]:
        """The study's history, up to date, for this thread alone."""
        self._raise_error_if_multi_objective(study)
        study = getattr(study, "_study", study)  # Hyperband shows a sampler only one bracket.
        with self._lock:
            # It is put back only once whole, since Ctrl-C may strike in the middle.
            history = self._histories.pop(study, None) or History(study.direction)
            defaults = self._defaults or _stored_defaults(study)
            history.catch_up(study.get_trials(deepcopy=False), defaults)
            self._histories[study] = history
            if needs_trials and not history.learner.trials:
                raise ValueError(f"study {study.study_name!r} has no finished trial yet")
            yield history

    def _generator(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=key))

    def _announce_fallback(self, name: str, number: int) -> None:
        with self._lock:
            announce, self._announce = self._announce, False
        if announce:
            _logger.warning(
                f"HDBanditSampler samples {name!r} independently in trial {number}, since it is "
                "new or its range has changed. It still learns from such trials. This is said "
                "once; warn_independent_sampling=False silences it."
            )


def _stored_defaults(study: Any) -> Any:
    return study._storage.get_study_system_attrs(study._study_id).get(DEFAULTS, {})


def _checked_defaults(defaults: Mapping[str, Any] | None) -> dict[str, Any]:
    if defaults is None:
        return {}
    if not isinstance(defaults, Mapping) or not all(isinstance(name, str) for name in defaults):
        raise ValueError(
            f"defaults must map the names of parameters to values, got {checks.brief(defaults)}"
        )
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in defaults.items()
    }


def _complaint(defaults: Mapping[str, Any], name: str, distribution: Any) -> str | None:
    if allows(distribution, defaults[name]):
        return None
    return f"defaults[{name!r}] must lie in {distribution}, got {checks.brief(defaults[name])}"
