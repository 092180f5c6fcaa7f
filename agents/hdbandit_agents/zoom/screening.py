"""Find one more coordinate that matters, with O(log d) probes.

1. Race random settings of the unknown coordinates, until two differ in reward.
2. Cross the two on half of the coordinates where they differ, and keep the half that carries the
   gap. Repeat that until one coordinate is left.
3. Confirm that one on fresh rewards.

No step needs a main effect: a coordinate is found even if it matters only together with others.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from hdbandit_agents.continuum.probes import Probes, clear_winner_or_start
from hdbandit_agents.models.noise import NoiseMeter
from hdbandit_agents.zoom.constants import sparse as tuned
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.support.arrays import Floats, Ints

_ROUNDING = 1e-13  # The share of its size by which a mean reward may be off, even without noise.
_LEAST_GAP_PER_NOISE = 1e-6  # It keeps the repeats that a gap needs finite.
_TINY = 1e-300  # It keeps a divisor from being zero.


@dataclass(eq=False)
class ProbedPoint:
    """An action, and what it has earned.

    Attributes
    ----------
    point : ndarray of shape (d,)
        The action.
    mean : float
        Its mean reward.
    count : int
        The number of rewards in that mean.
    """

    point: Floats
    mean: float = 0.0
    count: int = 0

    def add(self, mean: float, count: int) -> None:
        """Pool further rewards with those so far.

        Parameters
        ----------
        mean : float
            Their mean.
        count : int
            Their number.
        """
        self.count += count
        self.mean += (mean - self.mean) * (count / self.count)


class ScreeningResult(Enum):
    """How a screening ended.

    Attributes
    ----------
    FOUND
        One coordinate was confirmed to matter.
    FLAT
        The unknown coordinates made no difference.
    DIFFUSE
        They made one, but no single coordinate carries it.
    """

    FOUND = auto()
    FLAT = auto()
    DIFFUSE = auto()


class Screening:
    """One search for a coordinate. Play `next_probes` until it is None, and then read `result`.

    Parameters
    ----------
    cube : ActionSet
        The action set.
    anchor : ndarray of shape (d,)
        The first candidate of the race. The others differ from it in the unknown coordinates alone.
    unknown : ndarray of int
        The coordinates that are not known to matter.
    n_candidates : int
        How many points the race starts with.
    repeats : int
        How often each is played in the first heat. Every later heat doubles that.
    patience : float
        It gives up on a gap that needs more repeats of a point than this. The race may raise it.
    noise : NoiseMeter
        The agent's meter. The screening adds its repeats to it.
    rng : numpy.random.Generator
        The source of randomness.

    Attributes
    ----------
    result : ScreeningResult or None
        None until the screening ends.
    suspects : ndarray of int
        The coordinates that may carry the gap. If the result is `FOUND`, just one is left.
    candidates : list of ProbedPoint
        All the points of the race.
    race_winner : ndarray of shape (d,)
        The anchor, until the race has shown a gap.
    high, low : ProbedPoint
        The two ends of the gap. They differ in the suspects alone.
    """

    def __init__(
        self,
        cube: ActionSet,
        *,
        anchor: Floats,
        unknown: Ints,
        n_candidates: int,
        repeats: int,
        patience: float,
        noise: NoiseMeter,
        rng: np.random.Generator,
    ) -> None:
        self.result: ScreeningResult | None = None
        self.suspects = rng.permutation(unknown)
        first = ProbedPoint(anchor.copy())
        self.candidates = [first]
        for _ in range(n_candidates - 1):
            self.candidates.append(ProbedPoint(_random_setting(cube, anchor, unknown, rng)))
        self.race_winner = anchor
        self.high = first
        self.low = first
        self._noise = noise
        self._patience = patience
        self._judge = self._judge_heat  # What is called once the present probes have been played.
        self._probe(self.candidates, repeats)

    def next_probes(self) -> Probes | None:
        """Learn from the latest probes, and return the next ones, or None if there is a result."""
        probes = self._probes
        if probes.played[0]:
            self._noise.add(probes)
            for probed, mean in zip(self._in_play, probes.means, strict=True):
                probed.add(float(mean), probes.repeats)
            self._judge()
        if self.result is not None:
            return None
        return self._probes

    def leader(self) -> Floats:
        """Return the winner of the race, or during its first heat a candidate that stands out."""
        is_past_first_heat = self.candidates[0].count > 0
        if is_past_first_heat:
            return self.race_winner.copy()
        probes = self._probes
        return clear_winner_or_start(
            start=self.race_winner,
            points=probes.points,
            means=probes.means,
            counts=probes.counts,
            noise_std=self._noise.including(probes).std,
        )

    # Step 1: the race.

    def _judge_heat(self) -> None:
        """Start to halve if the best and the worst differ clearly, or else race the extremes on."""
        ranked = sorted(self._in_play, key=lambda probed: probed.mean)
        self.low = ranked[0]
        self.high = ranked[-1]
        if self._z_score(self.high, self.low) > tuned.WORTH_SPLITTING:
            self._patience = max(self._patience, tuned.PATIENCE_FACTOR * self._repeats_to_decide())
            self.race_winner = self.high.point
            self._follow_gap()
        elif len(ranked) > 2:
            quarter = max(1, len(ranked) // 4)
            self._probe(ranked[:quarter] + ranked[-quarter:], 2 * self._probes.repeats)
        else:
            self.result = ScreeningResult.FLAT

    # Step 2: the halving.

    def _follow_gap(self) -> None:
        """Split the suspects, confirm the last one, or give up on a gap that has faded."""
        has_faded = self._z_score(self.high, self.low) < tuned.LEAST_GAP
        if has_faded or self._repeats_to_decide() > self._patience:
            self.result = ScreeningResult.DIFFUSE
        elif len(self.suspects) == 1:
            self._start_confirmation()
        else:
            self._start_split()

    def _start_split(self) -> None:
        """Play the high end, with the low end's values in the first half of the suspects."""
        first_half = self.suspects[: len(self.suspects) // 2]
        cross = ProbedPoint(self.high.point.copy())
        cross.point[first_half] = self.low.point[first_half]
        self._judge = self._judge_split
        self._probe([cross], math.ceil(self._repeats_to_decide() / 2))

    def _judge_split(self) -> None:
        """Let the cross replace the end that it is nearer to in reward, once that is clear."""
        cross = self._in_play[0]
        above_midpoint = cross.mean - (self.high.mean + self.low.mean) / 2
        variance_factor = 1 / cross.count + (1 / self.high.count + 1 / self.low.count) / 4
        standard_error = self._noise.std * math.sqrt(variance_factor)
        is_close_call = abs(above_midpoint) < tuned.SURE_OF_SIDE * standard_error
        most_repeats = tuned.MOST_TESTS_AT_SIDE * min(self._repeats_to_decide(), self._patience)
        if is_close_call and cross.count < most_repeats:
            doubtful_ends = [end for end in (self.high, self.low) if end.count < cross.count]
            self._probe([cross, *doubtful_ends], self._probes.repeats)
            return

        half = len(self.suspects) // 2
        if above_midpoint > 0:  # The first half made little difference.
            replaced = self.high
            self.high = cross
            self.suspects = self.suspects[half:]
        else:
            replaced = self.low
            self.low = cross
            self.suspects = self.suspects[:half]
        if abs(self._z_score(cross, replaced)) < tuned.SAME_REWARD:
            cross.add(replaced.mean, replaced.count)  # Most likely the two have the same reward.
        self._follow_gap()

    # Step 3: the confirmation.

    def _start_confirmation(self) -> None:
        """Play both ends afresh. Their rewards so far were selected for differing."""
        fresh_ends = [ProbedPoint(self.high.point), ProbedPoint(self.low.point)]
        self._judge = self._judge_confirmation
        self._probe(fresh_ends, 2 * self._repeats_to_decide())

    def _judge_confirmation(self) -> None:
        """Accept the last suspect, reject it, or test it once more."""
        high, low = self._in_play
        z_score = self._z_score(high, low)
        tests = high.count // self._probes.repeats
        if z_score > tuned.CONFIRMED:
            self.result = ScreeningResult.FOUND
        elif tests >= tuned.MOST_TESTS or z_score < tuned.LEAST_PROGRESS * math.sqrt(tests - 1):
            self.result = ScreeningResult.DIFFUSE
        else:
            self._probe(self._in_play, self._probes.repeats)

    # What all steps use.

    def _probe(self, probed_points: list[ProbedPoint], repeats: int) -> None:
        """Make these points the next probes."""
        points = np.array([probed.point for probed in probed_points])
        self._in_play = probed_points
        self._probes = Probes.at(points, max(repeats, self._noise.least_repeats))

    def _repeats_to_decide(self) -> int:
        """Return the repeats with which half the gap is `SURE_OF_SIDE` standard errors."""
        noise_std = self._noise.std
        gap = max(self.high.mean - self.low.mean, _LEAST_GAP_PER_NOISE * noise_std, _TINY)
        return max(1, math.ceil((2 * tuned.SURE_OF_SIDE * noise_std / gap) ** 2))

    def _z_score(self, first: ProbedPoint, second: ProbedPoint) -> float:
        """Return their difference in standard errors. Without noise, rounding is the error."""
        standard_error = self._noise.std * math.sqrt(1 / first.count + 1 / second.count)
        rounding = _ROUNDING * (abs(first.mean) + abs(second.mean)) + _TINY
        return (first.mean - second.mean) / (standard_error + rounding)


def _random_setting(
    cube: ActionSet, anchor: Floats, unknown: Ints, rng: np.random.Generator
) -> Floats:
    """Return a copy of the anchor with random values in the unknown coordinates."""
    # The arcsine law favors the ends of each range, where effects tend to be largest.
    shares = np.sin(rng.uniform(0, math.pi / 2, len(unknown))) ** 2
    low = cube.low[unknown]
    high = cube.high[unknown]
    point = anchor.copy()
    point[unknown] = np.minimum(low + shares * (high - low), high)  # It may round up.
    return point
