"""Whether a setting fails more often than the default.

Nobody has said what a failure costs, so no gain is sure to make up for many more of them. A few
plays may all work by luck. So a setting is presumed to fail as often as the search's rows around
it, until its own plays show otherwise. Those rows prove nothing, though: beside a cliff many of
them fail, and the setting never does.
"""

import math

from hdbandit_agents.auto.search.arm import Arm
from hdbandit_agents.auto.search.statistics import Moments

_MARGIN = 0.15  # An excess in the rate of failures from which a setting is no gain
_EVIDENCE = 1.3  # standard errors, which is 90% confidence
_PROOF = 2.0  # Plays go on up to so many, or they would stop just when chance is against a setting.
_PRESUMED_PLAYS = 20  # The search's rows count as so many plays of a setting.
_PRESUMED_SUCCESSES = 4  # of the default, lest one unlucky play of it excuse many failures
_CHECKS = 1.0  # The replays that look for a first failure by chance, over √rounds


class Reliability:
    """Holds the failures of frozen settings against those of the default.

    Parameters
    ----------
    default : Arm
        The setting to beat.
    """

    def __init__(self, default: Arm) -> None:
        self._default = default
        self._nearby = Moments()  # 1 for each row near the center that failed, and 0 for the others
        self._is_by_chance = False  # whether one setting has both worked and failed
        self._checks = 0

    def add_nearby(self, failed: bool, weight: float) -> None:
        """Count a row near the search's center.

        Parameters
        ----------
        failed : bool
            Whether it failed.
        weight : float
            Later rows weigh more, as the center moves.
        """
        self._nearby.add(failed, weight)

    def add_replay(self, arm: Arm, failed: bool) -> None:
        """Count a play of a frozen setting.

        Parameters
        ----------
        arm : Arm
            The setting, whose record does not have this play yet.
        failed : bool
            Whether it failed.
        """
        has_worked = arm.row is not None
        self._is_by_chance |= has_worked if failed else arm.failures > 0
        self._checks += has_worked and self._is_in_doubt(arm)

    def wanted(self, arm: Arm, rounds: int) -> tuple[Arm, Arm] | None:
        """Return the two plays that would settle a doubt about a setting, if there is one.

        Parameters
        ----------
        arm : Arm
            The setting.
        rounds : int
            How many rounds there have been.
        """
        if not self._is_undecided(arm, rounds):
            return None
        # The default pays less, so it is played only where its own rate is the question.
        needs_default = arm.failures > 0 and self._default.plays < arm.plays
        return arm, (self._default if needs_default else arm)

    def is_distrusted(self, arm: Arm) -> bool:
        """Return whether failures come by chance, and a setting seems to have far more of them.

        Parameters
        ----------
        arm : Arm
            The setting.
        """
        return self._is_by_chance and self._is_in_doubt(arm)

    def fails_more(self, arm: Arm, evidence: float = _EVIDENCE) -> bool:
        """Return whether a setting's own plays fail more often, by a test of two proportions.

        Parameters
        ----------
        arm : Arm
            The setting.
        evidence : float, default 1.3
            The excess that it takes, in standard errors.
        """
        default = self._default
        if not (arm.failures and default.plays):
            return False
        rate = (arm.failures + default.failures) / (arm.plays + default.plays)
        error = math.sqrt(rate * (1 - rate) * (1 / arm.plays + 1 / default.plays))
        excess = arm.failures / arm.plays - default.failures / default.plays
        return excess > evidence * error

    def is_as_good(self, arm: Arm) -> bool:
        """Return whether far more failures are ruled out, by a test of non-inferiority.

        Parameters
        ----------
        arm : Arm
            The setting.
        """
        excess, error = self._excess(arm)
        return excess + _EVIDENCE * error < _MARGIN and not self.fails_more(arm)

    def _is_undecided(self, arm: Arm, rounds: int) -> bool:
        """A sequential test: it ends when the setting is shown to be as good, or to be worse."""
        if arm is self._default or arm.is_broken or self.fails_more(arm, _PROOF):
            return False
        if self._is_by_chance:
            return not self.is_as_good(arm)
        # The setting may lie beside a cliff, and then no number of its plays would fail.
        return self._is_in_doubt(arm) and self._checks < _CHECKS * math.sqrt(rounds)

    def _is_in_doubt(self, arm: Arm) -> bool:
        excess, _ = self._excess(arm)
        return arm is not self._default and excess > _MARGIN

    def _excess(self, arm: Arm) -> tuple[float, float]:
        """Return a setting's rate of failures less the default's, and its standard error."""
        presumed_plays = _PRESUMED_PLAYS
        if not self._is_by_chance:  # Then each real play takes the place of a presumed one.
            presumed_plays = max(presumed_plays - arm.plays, 0)
        plays = arm.plays + presumed_plays
        rate = (arm.failures + presumed_plays * self._nearby.mean) / plays
        default_plays = self._default.plays + _PRESUMED_SUCCESSES
        default_rate = self._default.failures / default_plays
        variance = rate * (1 - rate) / plays + default_rate * (1 - default_rate) / default_plays
        return rate - default_rate, math.sqrt(variance)
