"""Find one more coordinate that matters, with O(log d) probes.

First, race random settings of the unknown coordinates until two differ in reward. Cross the two
on half of the coordinates where they differ, and keep the half that carries the gap, until one
coordinate is left. Last, confirm that one on fresh rewards. No step needs a main effect.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from hdbandit_agents.continuum.probes import Probes, standout
from hdbandit_agents.models.noise import NoiseMeter
from hdbandit_agents.zoom.constants import sparse as tuned
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.support.arrays import Floats, Ints


@dataclass(eq=False)
class Trial:
    point: Floats
    mean: float = 0.0
    count: int = 0

    def add(self, mean: float, count: int) -> None:
        self.count += count
        self.mean += (mean - self.mean) * (count / self.count)


class Outcome(Enum):
    FOUND = auto()
    FLAT = auto()  # The unknown coordinates made no difference.
    DIFFUSE = auto()  # They made one, but no single coordinate carries it.


class Screening:
    """Call `next_probes` until it returns None, and then read `outcome` and `suspects`.

    The race starts with `candidates` points, played `repeats` times each, and `best` is its winner.
    The screening gives up on a gap that needs more than `patience` repeats a point.
    """

    def __init__(
        self,
        cube: ActionSet,
        anchor: Floats,
        unknown: Ints,
        candidates: int,
        repeats: int,
        patience: float,
        noise: NoiseMeter,
        rng: np.random.Generator,
    ) -> None:
        self.suspects, self._noise = rng.permutation(unknown), noise
        self.candidates = [Trial(anchor.copy()) for _ in range(candidates)]
        for trial in self.candidates[1:]:
            # The arcsine law favors the ends of each range, where effects tend to be largest.
            share = np.sin(rng.uniform(0, math.pi / 2, len(unknown))) ** 2
            low, high = cube.low[unknown], cube.high[unknown]
            trial.point[unknown] = np.minimum(low + share * (high - low), high)
        self.outcome: Outcome | None = None
        self.best, self._patience = anchor, patience
        self.high = self.low = self._middle = self.candidates[0]
        self._fresh: list[Trial] = []
        self._decide, self._racing = self._race, self.candidates
        self._probe(self.candidates, repeats)

    def next_probes(self) -> Probes | None:
        probes = self._probes
        if probes.played[0]:
            self._noise.add(probes)
            for trial, mean in zip(self._trials, probes.means, strict=True):
                trial.add(float(mean), probes.repeats)
            self._decide()
        return None if self.outcome else self._probes

    def leader(self) -> Floats:
        """The winner of the race, or the candidate that stands out while it is still run."""
        if self.candidates[0].count:
            return self.best.copy()
        probes, noise_std = self._probes, self._noise.including(self._probes).std
        return standout(self.best, probes.points, probes.means, probes.counts, noise_std)

    def _race(self) -> None:
        ranked = sorted(self._racing, key=lambda trial: trial.mean)
        self.low, self.high = ranked[0], ranked[-1]
        if self._score(self.high, self.low) > tuned.WORTH_SPLITTING:
            self._patience = max(self._patience, tuned.PATIENCE_FACTOR * self._repeats_to_decide())
            self.best = self.high.point
            self._halve()
        elif len(ranked) > 2:
            ends = max(1, len(ranked) // 4)
            self._racing = ranked[:ends] + ranked[-ends:]
            self._probe(self._racing, 2 * self._probes.repeats)
        else:
            self.outcome = Outcome.FLAT

    def _halve(self) -> None:
        if self._score(self.high, self.low) < 1 or self._repeats_to_decide() > self._patience:
            self.outcome = Outcome.DIFFUSE
        elif len(self.suspects) == 1:
            self._decide = self._confirm
            self._fresh = [Trial(self.high.point), Trial(self.low.point)]
            self._probe(self._fresh, max(2, 2 * self._repeats_to_decide()))
        else:
            crossed = self.suspects[: len(self.suspects) // 2]
            self._decide, self._middle = self._split, Trial(self.high.point.copy())
            self._middle.point[crossed] = self.low.point[crossed]
            self._probe([self._middle], math.ceil(self._repeats_to_decide() / 2))

    def _split(self) -> None:
        middle, half = self._middle, len(self.suspects) // 2
        lean = middle.mean - (self.high.mean + self.low.mean) / 2
        error = self._noise.std * math.sqrt(
            1 / middle.count + (1 / self.high.count + 1 / self.low.count) / 4
        )
        enough = tuned.MOST_TESTS_AT_SIDE * min(self._repeats_to_decide(), self._patience)
        if abs(lean) < tuned.SURE_OF_SIDE * error and middle.count < enough:
            doubtful = [end for end in (self.high, self.low) if end.count < middle.count]
            self._probe([middle, *doubtful], self._probes.repeats)
            return
        replaced = self.high if lean > 0 else self.low
        if (
            abs(self._score(middle, replaced)) < tuned.SAME_REWARD
        ):  # Most likely the two have the same reward.
            middle.add(replaced.mean, replaced.count)
        if lean > 0:
            self.high, self.suspects = middle, self.suspects[half:]
        else:
            self.low, self.suspects = middle, self.suspects[:half]
        self._halve()

    def _confirm(self) -> None:
        score, tests = self._score(*self._fresh), self._fresh[0].count // self._probes.repeats
        if score > tuned.CONFIRMED:
            self.outcome = Outcome.FOUND
        elif tests >= tuned.MOST_TESTS or score < tuned.LEAST_PROGRESS * math.sqrt(tests - 1):
            self.outcome = Outcome.DIFFUSE
        else:
            self._probe(self._fresh, self._probes.repeats)

    def _probe(self, trials: list[Trial], repeats: int) -> None:
        points = np.array([trial.point for trial in trials])
        self._trials = trials
        self._probes = Probes.at(points, max(repeats, self._noise.least_repeats))

    def _repeats_to_decide(self) -> int:
        """Enough that half the gap is `SURE_OF_SIDE` standard errors."""
        gap = max(self.high.mean - self.low.mean, 1e-6 * self._noise.std, 1e-300)
        return max(1, math.ceil((2 * tuned.SURE_OF_SIDE * self._noise.std / gap) ** 2))

    def _score(self, first: Trial, second: Trial) -> float:
        """Their difference in standard errors. Without noise, rounding is the error."""
        error = self._noise.std * math.sqrt(1 / first.count + 1 / second.count)
        rounding = 1e-13 * (abs(first.mean) + abs(second.mean)) + 1e-300
        return (first.mean - second.mean) / (error + rounding)
