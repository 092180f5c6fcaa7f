"""What `Auto` has learnt from a study. It is a function of the stored trials, kept up to date."""

import math
from collections.abc import Mapping
from typing import Any

from optuna.study import StudyDirection
from optuna.trial import TrialState

from hdbandit_agents import Auto
from hdbandit_agents.optuna.space import Range, Space
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube

POINT = "hdbandit:point"
"""The system attribute of a trial that holds its proposal, before rounding."""


class StudyAuto(Auto):
    """`Auto` for a few hundred trials in generous ranges: wider probes, and fewer scouts."""

    tuning = Auto.tuning._replace(first_radius=0.16, rest=0.1, stake_share=0.0)


class Learner:
    """Feeds finished trials to `Auto`. When the space changes, a new agent takes over its place.

    Replaying the old trials would not lead there: they are probes around the old agent's path.
    """

    def __init__(self, direction: Any, defaults: Mapping[str, Any]) -> None:
        self.defaults = defaults
        self.trials: list[Any] = []
        self.ranges: dict[str, Range] = {}
        self.space = Space({}, defaults)
        self.agent = _agent(self.space)
        self._sign = 1 if direction == StudyDirection.MAXIMIZE else -1
        self._earlier_importance: dict[str, float] = {}
        self._rows = 0

    def learn(self, trial: Any) -> None:
        self.trials.append(trial)
        for name, asked in trial.distributions.items():
            if name not in self.ranges:
                self.ranges[name] = Range(asked)
            self.ranges[name].note(asked)
        distributions = {name: each.searched for name, each in self.ranges.items()}
        if distributions != self.space.distributions:
            self._hand_over(distributions)
        if not trial.params:
            return
        row = self.space.row(trial, trial.system_attrs.get(POINT, {}))
        self._rows += 1
        if _succeeded(trial):
            self.agent.update(row, self._sign * trial.value)
        else:
            self.agent.skip(row)

    def recommend(self) -> dict[str, Any]:
        best = self.space.decode(self.space.split(self.agent.recommend()))
        return {name: each.fit(best.get(name)) for name, each in self.ranges.items()}

    def importance(self) -> dict[str, float]:
        """Each agent's shares, times the number of trials that it learnt from."""
        shares = self.space.split(self._rows * self.agent.importance())
        earlier = self._earlier_importance
        return {name: earlier.get(name, 0.0) + sum(shares.get(name, ())) for name in self.ranges}

    def _hand_over(self, distributions: Mapping[str, Any]) -> None:
        old, place = self.space, self.space.split(self.agent.recommend())
        self._earlier_importance, self._rows = self.importance(), 0
        self.space = Space(distributions, {**old.decode(old.start), **self.defaults})
        self.agent = _agent(self.space)
        self.agent.move_to(self.space.join(self.space.carried(place, old)))


class History:
    """Keeps a learner up with a study. Trials are learnt in the order in which they finished."""

    def __init__(self, direction: Any) -> None:
        self._direction = direction
        self.learner = Learner(direction, {})
        self.unfinished: list[Any] = []
        self._seen = 0
        self._enqueued: dict[str, Any] | None = None

    def catch_up(self, trials: list[Any], defaults: Mapping[str, Any]) -> None:
        """`trials` are all of the study's, by number. As a rule, only the new ones cost time."""
        fresh = [trials[each.number] for each in self.unfinished] + trials[self._seen :]
        self._seen = len(trials)
        self.unfinished = [each for each in fresh if not each.state.is_finished()]
        for attributes in (each.system_attrs for each in fresh):
            # The first enqueued trial is the start, unless the search had begun before it.
            if self._enqueued is None and ("fixed_params" in attributes or POINT in attributes):
                self._enqueued = attributes.get("fixed_params", {})
        defaults = {**(self._enqueued or {}), **defaults}

        old, new = self.learner.trials, [each for each in fresh if each.state.is_finished()]
        late = old and any(_finish(each) < _finish(old[-1]) for each in new)
        if late or defaults != self.learner.defaults:
            self.learner, new = Learner(self._direction, defaults), old + new
        for trial in sorted(new, key=_finish):
            self.learner.learn(trial)


def _agent(space: Space) -> Auto:
    start = space.join({})
    agent = StudyAuto(Problem(Cube(len(start)), default=start), seed=0)
    agent.act()  # That is the default itself, which trial 0 plays once for all the workers.
    return agent


def _finish(trial: Any) -> tuple[Any, int]:
    return trial.datetime_complete, trial.number


def _succeeded(trial: Any) -> bool:
    return (
        trial.state == TrialState.COMPLETE
        and math.isfinite(trial.value)
        and all(excess <= 0 for excess in trial.constraints.values())
    )
