"""The sampler: Optuna's hooks, and the questions that a user can ask of a study."""

import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import optuna
from optuna.trial import TrialState, create_trial

from hdbandit_agents.auto.search.statistics import Gain
from hdbandit_agents.optuna import settings
from hdbandit_agents.optuna.follower import StudyFollower
from hdbandit_agents.optuna.knobs import NO_VALUE, NumericKnob, knob_for
from hdbandit_agents.optuna.proposals import draw_near_start, draw_test_order, propose
from hdbandit_agents.optuna.trial_attributes import (
    CONFIRMS,
    ENQUEUED_PARAMS,
    FIXED,
    ORDER,
    finishing_order,
)
from hdbandit_gym.inputs import checks

_MAX_TEST_TRIALS = 100_000

_logger = optuna.logging.get_logger(f"optuna.{__name__}")  # It follows Optuna's verbosity.


class HDBanditSampler(optuna.samplers.BaseSampler):  # type: ignore[misc]
    """`Auto` as an Optuna sampler, for many parameters under noise where every trial's cost counts.

    The first trial is the start. From there it climbs by Thompson sampling, and now and then
    compares its best setting with the start. It is a heuristic, with no regret guarantee. TPE may
    find a better final setting, if the start is far from any good one.

    Ask `recommend` for the result, as `study.best_params` is only the luckiest trial. That method,
    `gain`, `importance` and `confirm` work on any study, even one that another sampler ran.

    The study is the sampler's only memory. It keeps `defaults`, `steps` and the first `seed` that
    it meets. So workers can share it, and a resumed study plays what an unbroken one would.

    Parameters
    ----------
    seed : int, optional
        Fixes every draw, unless the study has a seed already.
    defaults : mapping, optional
        The setting that you run today, by the parameters' names. A parameter that it leaves out
        starts as in the first enqueued trial, or else in the middle of its range, or at its first
        choice. By default they are those that the study holds.
    steps : mapping, optional
        The size of some numbers' first probes, by name and in their own units. A step may be as
        large as its number's range. By default they are those that the study holds.
    warn_independent_sampling : bool, default True
        Whether to log, once, that a parameter was sampled apart from the others because it is new
        or its range has changed.

    Notes
    -----
    - Floats, integers, steps and log scales take one coordinate of the search each. A category
      takes one for each choice, so their order means nothing. Every choice is tried.
    - A conditional parameter counts as at its start in trials that do not ask for it. If a range
      depends on another parameter, the union is searched.
    - A parameter that a `PartialFixedSampler` holds has that one value, for the start too.
    - Enqueued and added trials, and those of other samplers, are each learnt at their own point.
    - A trial that fails, gives NaN or infinity, or violates a constraint is a point to steer away
      from. A pruned one counts as its last report, plus what complete trials added after that step.
    - A default or a step outside its range raises a `ValueError` when the parameter is first asked
      for, or warns if the study has it already. One that no trial uses warns after the first
      complete trial. A study with several objectives raises a `ValueError`.

    Examples
    --------
    >>> import optuna
    >>> from hdbandit_agents.optuna import HDBanditSampler
    >>> def latency(trial):
    ...     threads = trial.suggest_int("threads", 1, 16)
    ...     codec = trial.suggest_categorical("codec", ["gzip", "lz4"])
    ...     return 20 + abs(threads - 6) + {"gzip": 3, "lz4": 0}[codec]
    >>> optuna.logging.set_verbosity(optuna.logging.WARNING)
    >>> sampler = HDBanditSampler(seed=0, defaults={"threads": 2, "codec": "gzip"})
    >>> study = optuna.create_study(direction="minimize", sampler=sampler)
    >>> study.optimize(latency, n_trials=80)
    >>> sampler.recommend(study)
    {'codec': 'lz4', 'threads': 6}
    >>> round(sampler.gain(study).estimate, 1)
    7.0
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
        # The whole proposal for each running trial, by the ids of its study and of itself.
        self._proposals: dict[tuple[int, int], dict[str, Any]] = {}
        self._lock = threading.RLock()
        self._followers: WeakKeyDictionary[Any, StudyFollower] = WeakKeyDictionary()

    def recommend(self, study: Any) -> dict[str, Any]:
        """Return the setting to use. It is the start, until there is evidence for a better one.

        It keeps the constraints, if any trial did.

        Parameters
        ----------
        study : optuna.Study
            Any study with one objective.

        Returns
        -------
        dict
            A value for every parameter that a trial has asked for, conditional ones included.

        Raises
        ------
        ValueError
            If no trial has succeeded.
        """
        with self._following(study) as follower:
            _require_success(study, follower)
            learner = follower.learner
            return learner.params(learner.search.recommended())

    def importance(self, study: Any) -> dict[str, float]:
        """Return each parameter's share of the variance that the parameters explain.

        Parameters
        ----------
        study : optuna.Study
            Any study with one objective.

        Returns
        -------
        dict
            The shares by name, largest first. They sum to 1, or are all 0 while nothing is known.
            A share of 0 means that no effect stands out from the noise yet, not that there is none.

        Raises
        ------
        ValueError
            If no trial has succeeded.
        """
        with self._following(study) as follower:
            _require_success(study, follower)
            space = follower.learner.space
            coordinate_shares = follower.learner.search.importance()
        shares = dict.fromkeys(space.start, 0.0)
        for name, where in space.slices.items():
            shares[name] = float(coordinate_shares[where].sum())
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def gain(self, study: Any) -> Gain:
        """Estimate by how much `recommend` beats the start.

        That takes repeated trials of both settings, which this sampler plays, as does `confirm`.
        Without them, or if either setting was ever pruned, the interval is infinite.

        Parameters
        ----------
        study : optuna.Study
            Any study with one objective.

        Returns
        -------
        Gain
            The estimate and the ends of its 95% interval, in the objective's units. Positive is
            better, whichever the study's direction.

        Raises
        ------
        ValueError
            If no trial has succeeded.
        """
        with self._following(study) as follower:
            _require_success(study, follower)
            return follower.learner.gain()

    def confirm(self, study: Any, n_trials: int = 100) -> None:
        """Enqueue an A/B test of the recommendation against the start, or prolong one.

        Until a later trial finishes, `gain` counts only the test's trials, and may be looked at
        after each. The search goes on after the test.

        Parameters
        ----------
        study : optuna.Study
            Any study with one objective. Its `optimize` then runs the trials.
        n_trials : int, default 100
            How many trials to enqueue, half for each setting. It is at most 100,000.

        Raises
        ------
        ValueError
            If no trial has succeeded.
        """
        n_trials = checks.integer("n_trials", n_trials, high=_MAX_TEST_TRIALS)
        with self._following(study) as follower:
            _require_success(study, follower)
            learner = follower.learner
            recommended = learner.params(learner.search.recommended())
            start = learner.params(learner.search.duels.default)
            test = len(learner.trials) if follower.test is None else follower.test
            schedule = draw_test_order(follower, recommended, start, n_trials)
        for params in schedule:
            attributes = {ENQUEUED_PARAMS: params, CONFIRMS: test}
            study.add_trial(create_trial(state=TrialState.WAITING, system_attrs=attributes))

    # Optuna calls the next five for each trial, in this order. `BaseSampler` documents them.

    def before_trial(self, study: Any, trial: Any) -> None:
        self._raise_error_if_multi_objective(study)
        settings.store(study, self._settings)

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, Any]:
        with self._following(study, trial) as follower:
            return follower.learner.space.varying

    def sample_relative(
        self, study: Any, trial: Any, search_space: dict[str, Any]
    ) -> dict[str, Any]:
        if not search_space or trial.number == 0:
            return {}
        with self._following(study, trial) as follower:
            params = propose(follower, trial.number)
        self._proposals[study._study_id, trial._trial_id] = params
        return {name: value for name, value in params.items() if name in search_space}

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: Any
    ) -> Any:
        # Optuna asks here for a parameter that is new, or whose proposal is out of its range.
        with self._following(study, trial) as follower:
            learner = follower.learner
        if param_name not in learner.space.start:
            for message in settings.range_errors(self._settings, param_name, param_distribution):
                raise ValueError(message)
        knob = knob_for(param_distribution)
        start = knob.nearest(learner.defaults.get(param_name, NO_VALUE))

        proposal = self._proposals.get((study._study_id, trial._trial_id))
        if proposal:
            self._announce_independent_sampling(param_name, trial.number)
            return knob.nearest(proposal.get(param_name, start))
        if trial.number == 0 or not isinstance(knob, NumericKnob):
            return start
        # The search has nothing to propose yet, as when workers begin together.
        return draw_near_start(follower, trial.number, name=param_name, knob=knob, start=start)

    def after_trial(
        self, study: Any, trial: Any, state: Any, values: Sequence[float] | None
    ) -> None:
        self._proposals.pop((study._study_id, trial._trial_id), None)
        with self._following(study) as follower:
            known_ranges = follower.learner.space.distributions
            place = _next_place_in_order(follower.learner.trials)
        study._storage.set_trial_system_attr(trial._trial_id, ORDER, place)
        held_fixed = getattr(study.sampler, "_fixed_params", None)  # by a PartialFixedSampler
        if held_fixed:
            study._storage.set_trial_system_attr(trial._trial_id, FIXED, list(held_fixed))

        # Only a complete trial has asked for all its parameters.
        if state == TrialState.COMPLETE and self._names_unchecked:
            self._names_unchecked = False
            used = {**known_ranges, **trial.distributions}
            for message in settings.likely_mistakes(self._settings, used):
                warnings.warn(message, stacklevel=2)

    # A lock cannot be pickled, and the followers are rebuilt from their studies.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_followers": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._lock = threading.RLock()
        self._followers = WeakKeyDictionary()

    @contextmanager
    def _following(self, study: Any, trial: Any = None) -> Iterator[StudyFollower]:
        """Lend the study's follower to this thread alone, after bringing it up to date.

        Optuna calls several hooks for one `trial`, and the study is read only for the first.
        """
        self._raise_error_if_multi_objective(study)
        study = _whole_study(study)
        number = None if trial is None else trial.number
        with self._lock:
            # It is put back only once whole, since Ctrl-C may strike in the middle.
            follower = self._followers.pop(study, None) or StudyFollower(study.direction)
            if number is None or number != follower.caught_up_for:
                study_settings = settings.load(study, self._settings)
                follower.catch_up(study.get_trials(deepcopy=False), study_settings)
            follower.caught_up_for = number
            self._followers[study] = follower
            yield follower

    def _announce_independent_sampling(self, name: str, number: int) -> None:
        with self._lock:
            if not self._announce:
                return
            self._announce = False
        _logger.warning(
            f"HDBanditSampler samples {name!r} independently in trial {number}, since it is "
            "new or its range has changed. It still learns from such trials. This is said "
            "once; warn_independent_sampling=False silences it."
        )


def _whole_study(study: Any) -> Any:
    """Look past Hyperband, which shows a sampler only one bracket of the study."""
    return getattr(study, "_study", study)


def _require_success(study: Any, follower: StudyFollower) -> None:
    if not follower.learner.search.has_succeeded:
        name = _whole_study(study).study_name
        count = len(follower.learner.trials)
        raise ValueError(
            f"study {name!r} has no finished trial that has a value and keeps "
            f"the constraints: {count} failed, were pruned or were infeasible"
        )


def _next_place_in_order(finished: list[Any]) -> int:
    if not finished:
        return 0
    latest_place, _ = finishing_order(finished[-1])
    return latest_place + 1
