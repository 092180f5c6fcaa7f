"""Keep a `Learner` up with a study, whose trials may be run by many workers and in any order."""

from typing import Any

from optuna.trial import TrialState

from hdbandit_agents.optuna.learner import Learner
from hdbandit_agents.optuna.settings import Settings
from hdbandit_agents.optuna.trial_attributes import (
    CONFIRMS,
    ENQUEUED_PARAMS,
    MARKS_OF_THE_SAMPLER,
    finishing_order,
)


class StudyFollower:
    """Hands a study's trials to a learner, in the order in which they finished.

    What the learner knows is a function of the stored study alone. So every worker, and a study
    that is resumed, comes to the same state.

    Parameters
    ----------
    direction : optuna.study.StudyDirection
        Whether the study minimizes or maximizes.

    Attributes
    ----------
    learner : Learner
        It has learnt every finished trial. `catch_up` may replace it.
    unfinished : list of optuna.trial.FrozenTrial
        The trials that were waiting or running at the latest `catch_up`.
    seed : int
        The study's seed.
    test : int or None
        The A/B test that is under way, if any. A test is known by the number of trials that had
        finished when it began.
    caught_up_for : int or None
        The number of the trial for which the sampler last read the study.
    """

    def __init__(self, direction: Any) -> None:
        self.learner = Learner(direction, defaults={}, steps={})
        self.unfinished: list[Any] = []
        self.seed = 0
        self.test: int | None = None
        self.caught_up_for: int | None = None
        self._direction = direction
        self._trials_seen = 0
        self._last_trial_of_test: dict[int, int] = {}
        self._enqueued_start: dict[str, Any] | None = None  # None while one may still come

    def catch_up(self, trials: list[Any], settings: Settings) -> None:
        """Learn what has happened since the last call. As a rule, only new trials cost time.

        Parameters
        ----------
        trials : list of optuna.trial.FrozenTrial
            All of the study's, by number.
        settings : Settings
            Those that hold for the study.
        """
        to_learn = self._newly_finished(trials)
        self.seed = settings.seed
        defaults = {**(self._enqueued_start or {}), **settings.defaults}
        has_new_settings = defaults != self.learner.defaults or settings.steps != self.learner.steps
        if has_new_settings or self._any_is_late(to_learn):
            # A learner cannot undo anything, so a new one goes through the whole study.
            to_learn = self.learner.trials + to_learn
            self.learner = Learner(self._direction, defaults, settings.steps)
            self.test = None
        for trial in sorted(to_learn, key=finishing_order):
            self._update_test(next_trial=trial)
            self.learner.learn(trial)
        self._update_test(next_trial=None)

    def _newly_finished(self, trials: list[Any]) -> list[Any]:
        """Read the trials that are new or were unfinished, and return those that have finished."""
        fresh = [trials[trial.number] for trial in self.unfinished]
        fresh += trials[self._trials_seen :]
        self._trials_seen = len(trials)
        self.unfinished = [trial for trial in fresh if not trial.state.is_finished()]
        for trial in fresh:
            if CONFIRMS in trial.system_attrs:
                self._note_test_trial(trial)
            elif self._enqueued_start is None:
                self._look_for_enqueued_start(trial)
        return [trial for trial in fresh if trial.state.is_finished()]

    def _any_is_late(self, finished: list[Any]) -> bool:
        """Whether one of these trials finished before one that has been learnt already."""
        if not self.learner.trials:
            return False
        latest = finishing_order(self.learner.trials[-1])
        return any(finishing_order(trial) < latest for trial in finished)

    def _note_test_trial(self, trial: Any) -> None:
        test = trial.system_attrs[CONFIRMS]
        self._last_trial_of_test[test] = max(self._last_trial_of_test.get(test, 0), trial.number)

    def _look_for_enqueued_start(self, trial: Any) -> None:
        """Take the first enqueued trial as the start, unless the search had begun before it."""
        attributes = trial.system_attrs
        is_ours = trial.state == TrialState.RUNNING or MARKS_OF_THE_SAMPLER & attributes.keys()
        if ENQUEUED_PARAMS in attributes:
            self._enqueued_start = attributes[ENQUEUED_PARAMS]
        elif is_ours and trial.number > 0:  # Trial 0 only plays the start.
            self._enqueued_start = {}

    def _update_test(self, next_trial: Any) -> None:
        """Begin or end an A/B test. It lasts until a trial that came after its own has finished."""
        trials_learnt = len(self.learner.trials)
        if trials_learnt in self._last_trial_of_test:
            self.test = trials_learnt
        if self.test is not None and next_trial is not None:
            is_after_the_test = next_trial.number > self._last_trial_of_test[self.test]
            if is_after_the_test:
                self.test = None
        self.learner.search.duels.confirm(self.test is not None)
