"""What to recommend: frozen settings, and the evidence that they beat the default.

A *duel* is one round of a frozen setting and one of the default, close in time and in random order.
Only duels count for the gain, so neither drift, nor the model, nor the search's luck can bias it.
"""

import math
from collections import deque

from hdbandit_agents.auto.search.arm import Arm
from hdbandit_agents.auto.search.constants import Constants
from hdbandit_agents.auto.search.layout import Box, Row
from hdbandit_agents.auto.search.reliability import Reliability
from hdbandit_agents.auto.search.repeats import Repeats
from hdbandit_agents.auto.search.statistics import (
    Gain,
    Moments,
    interval,
    standard_score,
    unbounded,
)
from hdbandit_gym.support.arrays import Floats

_PAIRED_WITHIN = 24  # rounds
_MOST_PRIOR_DUELS = 20  # The search's rows count as at most so many duels, for their variance.
_TRIES_OF_THE_DEFAULT = 3  # Its first failures may be flukes.
_PLAYS_IN_DOUBT = 0.6  # of the default, over √rounds
_SHARE_IN_DOUBT = 0.06  # of the rounds, if that is more. A small gain, as in clicks, takes many.

# These are in standard errors.
_CLEAR_LEAD = 4.0  # Once duels can be expected to show this, more would only cost.
_OVERRULED = -1.5  # At this lead in the duels, the model's word or the user's no longer counts.


class Duels:
    """The default, and the settings that are measured against it.

    Parameters
    ----------
    default : ndarray
        The default's point.
    constants : Constants
        The tuned constants.

    Attributes
    ----------
    default : Arm
        The setting to beat.
    incumbent : Arm
        It is recommended, if it seems to beat the default.
    challenger : Arm or None
        It replaces the incumbent, once it has had its duels and seems to beat the default too.
        Where there is no noise, it must beat the incumbent itself.
    suspect : Arm or None
        A setting to replay at once, as its only reward may have been a rare event.
    tested : Arm or None
        The setting of an A/B test that is under way.
    repeats : Repeats
        What the plays of these say of the noise.
    """

    def __init__(self, default: Floats, constants: Constants) -> None:
        self.default = self.incumbent = Arm(default)
        self.challenger: Arm | None = None
        self.suspect: Arm | None = None
        self.tested: Arm | None = None
        self.repeats = Repeats()
        self._constants = constants
        self._rows = 0
        self._test_duels = Moments()
        self._unpaired = deque[tuple[Arm, Row]](maxlen=_PAIRED_WITHIN)
        self._jumps = Moments()  # between successive rewards near the search's center
        self._latest_nearby = math.nan
        self._reliability = Reliability(self.default)

    @property
    def arms(self) -> list[Arm]:
        """All the frozen settings, the default first."""
        arms = self.default, self.tested, self.incumbent, self.challenger, self.suspect
        return list(dict.fromkeys(filter(None, arms)))

    @property
    def recommended(self) -> Arm:
        """The setting to use."""
        if self.tested:
            return self.tested
        return self.incumbent if self.is_supported(self.incumbent) else self.default

    def record(self, row: Row, box: Box, is_nearby: bool) -> Arm | None:
        """Count a row, and return the arm that it played, if any.

        Parameters
        ----------
        row : Row
            The round.
        box : Box
            The points that it stands for.
        is_nearby : bool
            Whether it lies near the search's center.
        """
        self._rows += 1
        failed = math.isnan(row.reward)
        played = [arm for arm in self.arms if box.holds(arm.point)]
        if is_nearby and self.default not in played:
            self._record_nearby(row.reward)
        if played:
            self._reliability.add_replay(played[0], failed)
        for arm in played:
            arm.plays += 1
            arm.failures += failed
        if failed:
            return next(iter(played), None)
        if not played:
            self.repeats.add_other(row.reward)
            return None

        if not math.isnan(played[0].latest):
            self.repeats.add_repeat(row.reward, played[0].latest)
        for arm in played:
            arm.latest = row.reward
            arm.row = row.number
        if played[0] is self.default or played[0] is not self.suspect:
            self._pair(played[0], row)
        return played[0]

    def wanted(self) -> tuple[Arm, Arm] | None:
        """Return two arms that should be played soon, if there are any."""
        if self.tested:
            return self.tested, self.default
        default = self.default
        is_given_up = default.is_broken and default.plays >= _TRIES_OF_THE_DEFAULT
        for arm in (self.incumbent, self.challenger):
            if arm and self._needs_plays(arm):
                return arm, (arm if is_given_up else default)
            if arm and (pair := self._reliability.wanted(arm, self._rows)):
                return pair
        # While nothing is known to beat the default, playing it costs little.
        is_in_doubt = self.recommended is default and not (is_given_up or self.repeats.are_exact)
        enough = max(_PLAYS_IN_DOUBT * math.sqrt(self._rows), _SHARE_IN_DOUBT * self._rows) - 1
        if is_in_doubt and default.plays < enough:
            return self.challenger or default, default
        return None

    def decide(self) -> None:
        """Let the challenger replace the incumbent, or drop it, if it is time."""
        challenger = self.challenger
        if challenger is None:
            return
        has_nothing_to_lose = not self.is_supported(self.incumbent)
        is_ready = has_nothing_to_lose or not self._needs_plays(challenger)
        if self.repeats.are_exact and challenger.latest < self.recommended.latest:
            self.challenger = None
        elif is_ready and self.is_supported(challenger):
            self.incumbent = challenger
            self.challenger = None

    def confirm(self, on: bool) -> None:
        """Begin an A/B test of the recommendation, go on with it, or end it.

        Parameters
        ----------
        on : bool
            False ends it.
        """
        if not on:
            self.tested = None
        elif self.tested is None:
            self.tested = self.recommended
            self._test_duels = Moments()
            self._unpaired.clear()

    def is_supported(self, arm: Arm) -> bool:
        """Return whether there is evidence that an arm beats the default.

        Parameters
        ----------
        arm : Arm
            Any arm.
        """
        if arm is self.default or arm.is_broken or self._reliability.fails_more(arm):
            return False
        if self._reliability.is_distrusted(arm):
            return False
        if self.default.is_broken:
            return arm.trusted or arm.row is not None
        if self._is_exact(arm):
            return arm.latest > self.default.latest
        lead = 0.0
        if arm.duels.count:
            lead = standard_score(arm.duels.mean, arm.duels.error(*self._prior()))
        if arm.trusted or arm.forecast.lead > self._constants.evidence:
            return lead > _OVERRULED
        return lead > self._constants.evidence

    def gain(self) -> Gain:
        """Return what the recommendation pays over the default."""
        arm = self.recommended
        if arm is self.default:
            return Gain(0.0, 0.0, 0.0) if self._rows else unbounded(0.0)
        difference = arm.latest - self.default.latest
        duels = self._test_duels if self.tested else arm.duels
        if self._is_exact(arm) and not self.tested:
            margin = _CLEAR_LEAD * math.sqrt(2) * self.repeats.noise
            gain = Gain(difference, difference - margin, difference + margin)
        elif duels.count:
            gain = interval(duels, *self._prior(), anytime=self.tested is not None)
        else:
            gain = unbounded(arm.forecast.gain)
        # Nobody has said what a failure costs, so no gain is sure to make up for more of them.
        return gain if self._reliability.is_as_good(arm) else gain._replace(low=-math.inf)

    def _record_nearby(self, reward: float) -> None:
        weight = self._rows**3
        self._reliability.add_nearby(math.isnan(reward), weight)
        if math.isnan(reward):
            return
        if not math.isnan(self._latest_nearby):
            self._jumps.add(reward - self._latest_nearby, weight)
        self._latest_nearby = reward

    def _is_exact(self, arm: Arm) -> bool:
        """Whether the latest rewards of an arm and of the default are their means."""
        is_replayed = self.default.plays > 1 and not math.isnan(arm.latest - self.default.latest)
        return is_replayed and self.repeats.are_exact

    def _pair(self, arm: Arm, row: Row) -> None:
        """Make a duel with the latest play of the other side that has none yet, or else wait."""
        for place in reversed(range(len(self._unpaired))):
            other, earlier = self._unpaired[place]
            is_recent = row.number - earlier.number < _PAIRED_WITHIN
            if is_recent and (arm is self.default) != (other is self.default):
                del self._unpaired[place]
                if arm is self.default:
                    self._add_duel(other, earlier.reward - row.reward)
                else:
                    self._add_duel(arm, row.reward - earlier.reward)
                return
        self._unpaired.append((arm, row))

    def _add_duel(self, arm: Arm, difference: float) -> None:
        arm.duels.add(difference)
        if arm is self.tested:
            self._test_duels.add(difference)

    def _prior(self) -> tuple[float, float]:
        """Return the standard deviation that a duel should have, and how many duels that is worth.

        The search's many rows show rare events, which a few duels may miss.
        """
        count = min(max(self._jumps.count - 1, 1e-3), _MOST_PRIOR_DUELS)
        return self._jumps.std, count

    def _needs_plays(self, arm: Arm) -> bool:
        if arm is self.default or arm.is_broken or self._reliability.fails_more(arm):
            return False
        if self.default.is_broken or self.repeats.are_exact:
            return arm.plays == arm.failures
        enough = 1 + self._constants.duels * math.sqrt(self._rows)
        if arm.forecast.gain > 0:
            noise_ratio = min(self._jumps.std / arm.forecast.gain, enough)
            enough = min(enough, max((_CLEAR_LEAD * noise_ratio) ** 2, 1))
        return arm.duels.count < round(enough) - 0.5
