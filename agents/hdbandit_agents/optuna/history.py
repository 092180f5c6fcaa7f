"""What the search has learnt from a study: a function of the stored trials, kept up to date."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from optuna.study import StudyDirection
from optuna.trial import TrialState

from hdbandit_agents import Auto
from hdbandit_agents.auto.search.comparison import Arm
from hdbandit_agents.auto.search.search import Search
from hdbandit_agents.auto.search.statistics import Gain, Moments, clip, unbounded
from hdbandit_agents.optuna.settings import Settings
from hdbandit_agents.optuna.space import Range, Space, only

# System attributes of a trial
ORDER = "hdbandit:order"
"""One more than that of any trial known to have finished before it. Clocks may go back."""
CONFIRMS = "hdbandit:confirms"
"""For a trial of an A/B test: the number of trials that had finished when the test began."""
FIXED = "hdbandit:fixed"
"""The parameters that a `PartialFixedSampler` held, which it does not record itself."""
_OURS = {ORDER, "hdbandit:point"}  # Older studies have the second.
_LARGEST_VALUE = 1e300  # so that sums of values stay finite


class Learner:
    """Feeds finished trials to the search."""

    def __init__(
        self, direction: Any, defaults: Mapping[str, Any], steps: Mapping[str, float]
    ) -> None:
        self.defaults, self.steps = defaults, steps
        self.trials: list[Any] = []
        self.space = Space({}, defaults, steps)
        self.search = Search(self.space.layout, Auto.constants)
        self._sign = 1 if direction == StudyDirection.MAXIMIZE else -1
        self._ranges: dict[str, Range] = {}
        self._rows: list[Any] = []
        self._still_to_come = defaultdict[int, Moments](Moments)
        self._guessed: set[Arm] = set()

    def learn(self, trial: Any) -> None:
        self.trials.append(trial)
        if not trial.params and trial.state != TrialState.COMPLETE:
            return
        for name, asked in trial.distributions.items():
            if name in trial.system_attrs.get(FIXED, ()):
                asked = only(trial.params[name], asked)
            if name not in self._ranges:
                self._ranges[name] = Range(asked)
            self._ranges[name].note(asked)
            # Where a range depends on other parameters, only a trial shows what is possible.
            self.search.only_played |= self._ranges[name].changes > 0
        distributions = {name: each.searched for name, each in self._ranges.items()}
        if distributions != self.space.distributions:
            old = self.space
            self.space = Space(distributions, {**old.start, **self.defaults}, self.steps)
            self.search.reshape(self.space.layout, self.space.relabeling(old))
        self._rows.append(trial)
        box, value = self.space.box(trial), self._value(trial)
        if trial.state == TrialState.PRUNED:
            self._guessed |= {arm for arm in self.search.comparison.arms if box.holds(arm.point)}
        violation = sum(max(excess, 0.0) for excess in trial.constraints.values())
        works = math.isfinite(value) and not violation
        reward = self._sign * clip(value, _LARGEST_VALUE) if works else math.nan
        self.search.learn(box, reward, violation if math.isfinite(violation) else 0.0)

    def params(self, arm: Arm) -> dict[str, Any]:
        """Those of a trial that played the arm, and the arm's own for knobs that it left out."""
        played = {} if arm.row is None else self._rows[arm.row].params
        varying = {name: played[name] for name in played.keys() & self.space.varying.keys()}
        return self.space.decode(arm.point) | varying

    def gain(self) -> Gain:
        """A pruned trial has no value, so a comparison that rests on one has no interval."""
        arms, gain = {self.search.recommended(), self.search.comparison.default}, self.search.gain()
        return unbounded(gain.estimate) if len(arms) == 2 and arms & self._guessed else gain

    def _value(self, trial: Any) -> float:
        """For a pruned trial, its last report plus what complete ones added after that step."""
        reports = trial.intermediate_values
        if trial.state == TrialState.COMPLETE:
            for step, value in reports.items():
                if math.isfinite(trial.value - value):
                    self._still_to_come[step].add(trial.value - value, len(self.trials))
            return float(trial.value)
        if trial.state == TrialState.PRUNED and trial.last_step in self._still_to_come:
            return float(reports[trial.last_step] + self._still_to_come[trial.last_step].mean)
        return math.nan


class StudyFollower:
    """Keeps a learner up with a study. Trials are learnt in the order in which they finished."""

    def __init__(self, direction: Any) -> None:
        self._direction = direction
        self.learner = Learner(direction, {}, {})
        self.unfinished: list[Any] = []
        self.test: int | None = None
        """What the trials of the A/B test under way hold in `CONFIRMS`."""
        self.read_for: int | None = None  # the trial for which it last caught up
        self._last_of_test: dict[int, int] = {}
        self._seen = self.seed = 0
        self._enqueued: dict[str, Any] | None = None

    def catch_up(self, trials: list[Any], settings: Settings) -> None:
        """`trials` are all of the study's, by number. As a rule, only the new ones cost time."""
        fresh = [trials[each.number] for each in self.unfinished] + trials[self._seen :]
        self._seen = len(trials)
        self.unfinished = [each for each in fresh if not each.state.is_finished()]
        for trial in fresh:
            self._note(trial)
        self.seed, defaults, steps = settings
        defaults = {**(self._enqueued or {}), **defaults}
        old, new = self.learner.trials, [each for each in fresh if each.state.is_finished()]
        late = old and any(order(each) < order(old[-1]) for each in new)
        if late or (defaults, steps) != (self.learner.defaults, self.learner.steps):
            self.learner, self.test = Learner(self._direction, defaults, steps), None
            new = old + new
        for trial in sorted(new, key=order):
            self._follow_tests(trial.number)
            self.learner.learn(trial)
        self._follow_tests(0)

    def _note(self, trial: Any) -> None:
        attributes = trial.system_attrs
        if CONFIRMS in attributes:
            began = attributes[CONFIRMS]
            self._last_of_test[began] = max(self._last_of_test.get(began, 0), trial.number)
        elif self._enqueued is None:
            # The first enqueued trial is the start, unless the search had begun before it.
            searching = trial.state == TrialState.RUNNING or _OURS & attributes.keys()
            late = searching and trial.number
            self._enqueued = attributes.get("fixed_params", {} if late else None)

    def _follow_tests(self, number: int) -> None:
        """A test holds the recommendation until a trial that came after its own has finished."""
        if len(self.learner.trials) in self._last_of_test:
            self.test = len(self.learner.trials)
        if self.test is not None and number > self._last_of_test[self.test]:
            self.test = None
        self.learner.search.comparison.confirm(self.test is not None)


def order(trial: Any) -> tuple[int, int]:
    return trial.system_attrs.get(ORDER, trial.number), trial.number
