"""How a finished trial becomes a row for the search: a place in its cube, and a reward."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from optuna.study import StudyDirection
from optuna.trial import TrialState

from hdbandit_agents import Auto
from hdbandit_agents.auto.search.arm import Arm
from hdbandit_agents.auto.search.search import Search
from hdbandit_agents.auto.search.statistics import Gain, Moments, unbounded
from hdbandit_agents.optuna.ranges import SearchRange, single_valued
from hdbandit_agents.optuna.space import Space
from hdbandit_agents.optuna.trial_attributes import FIXED

_LARGEST_VALUE = 1e300  # so that sums of values stay finite


class Learner:
    """Feeds finished trials to `Auto`'s search. The same trials always lead to the same state.

    Parameters
    ----------
    direction : optuna.study.StudyDirection
        Whether the study minimizes or maximizes.
    defaults : mapping
        The start of some parameters, by name.
    steps : mapping
        The size of some numbers' first probes, by name and in their own units.

    Attributes
    ----------
    defaults, steps : mapping
        As given.
    trials : list of optuna.trial.FrozenTrial
        Every trial that it has been given, in that order.
    space : Space
        The parameters that those trials have revealed.
    search : Search
        The search, in the cube of `space`.
    """

    def __init__(
        self, direction: Any, defaults: Mapping[str, Any], steps: Mapping[str, float]
    ) -> None:
        self.defaults = defaults
        self.steps = steps
        self.trials: list[Any] = []
        self.space = Space({}, defaults, steps)
        self.search = Search(self.space.layout, Auto.constants)
        self._sign = 1 if direction == StudyDirection.MAXIMIZE else -1
        self._ranges: dict[str, SearchRange] = {}
        self._trial_of_row: list[Any] = []  # Not every trial becomes a row of the search.
        # By step: how much the value of a complete trial changed after its report at that step.
        self._change_after_step = defaultdict[int, Moments](Moments)
        self._pruned_arms: set[Arm] = set()

    def learn(self, trial: Any) -> None:
        """Learn from the next trial.

        Parameters
        ----------
        trial : optuna.trial.FrozenTrial
            A trial that is complete, pruned or failed.
        """
        self.trials.append(trial)
        if not trial.params and trial.state != TrialState.COMPLETE:
            return  # It ended before it asked for anything, so it has no place in the cube.
        self._update_ranges(trial)
        self._update_space()

        self._trial_of_row.append(trial)
        box = self.space.box(trial)
        if trial.state == TrialState.COMPLETE:
            self._learn_from_reports(trial)
        elif trial.state == TrialState.PRUNED:
            arms = self.search.duels.arms
            self._pruned_arms |= {arm for arm in arms if box.holds(arm.point)}
        reward, violation = self._reward_and_violation(trial)
        self.search.learn(self.space.point(trial.params), box, reward, violation)

    def params(self, arm: Arm) -> dict[str, Any]:
        """Return a value for every parameter, for one of the settings that the search compares.

        If a trial has played the setting, its values are used: they are exact, and known to be
        possible. The setting's point supplies those that the trial did not ask for.

        Parameters
        ----------
        arm : Arm
            The setting, such as the search's recommendation.
        """
        params = self.space.decode(arm.point)
        if arm.row is not None:
            played = self._trial_of_row[arm.row].params
            for name in played.keys() & self.space.varying.keys():
                params[name] = played[name]
        return params

    def gain(self) -> Gain:
        """Return the search's gain. It has no interval if it rests on a pruned trial's guess."""
        recommended = self.search.recommended()
        default = self.search.duels.default
        gain = self.search.gain()
        was_pruned = recommended in self._pruned_arms or default in self._pruned_arms
        if recommended is not default and was_pruned:
            return unbounded(gain.estimate)
        return gain

    def _update_ranges(self, trial: Any) -> None:
        held_fixed = trial.system_attrs.get(FIXED, ())
        for name, asked in trial.distributions.items():
            if name in held_fixed:
                asked = single_valued(trial.params[name], asked)
            if name not in self._ranges:
                self._ranges[name] = SearchRange(asked)
            self._ranges[name].note(asked)
            if self._ranges[name].changes > 0:
                # Where a range depends on other parameters, only a trial shows what is possible.
                self.search.only_played = True

    def _update_space(self) -> None:
        """If a parameter is new or its range has changed, move the search to the new cube."""
        distributions = {name: each.searched for name, each in self._ranges.items()}
        if distributions == self.space.distributions:
            return
        old = self.space
        defaults = {**old.start, **self.defaults}  # A start stays, though its range's middle moves.
        self.space = Space(distributions, defaults, self.steps)
        self.search.reshape(self.space.layout, self.space.relabeling(old))

    def _learn_from_reports(self, trial: Any) -> None:
        """Note how far each report of a complete trial was from its final value."""
        weight = len(self.trials)  # Later trials are more like those that will be pruned next.
        for step, report in trial.intermediate_values.items():
            change = trial.value - report
            if math.isfinite(change):
                self._change_after_step[step].add(change, weight)

    def _reward_and_violation(self, trial: Any) -> tuple[float, float]:
        """Return the reward, or NaN for a failure, and by how much constraints were exceeded."""
        value = self._value(trial)
        violation = sum(max(excess, 0.0) for excess in trial.constraints.values())
        if not math.isfinite(violation):
            return math.nan, 0.0  # Such a violation does not show the way out.
        if violation or not math.isfinite(value):
            return math.nan, violation
        return self._sign * min(max(value, -_LARGEST_VALUE), _LARGEST_VALUE), violation

    def _value(self, trial: Any) -> float:
        """Return a trial's value, a guess of it if the trial was pruned, or else NaN."""
        if trial.state == TrialState.COMPLETE:
            return float(trial.value)
        if trial.state == TrialState.PRUNED and trial.last_step in self._change_after_step:
            last_report = trial.intermediate_values[trial.last_step]
            return float(last_report + self._change_after_step[trial.last_step].mean)
        return math.nan
