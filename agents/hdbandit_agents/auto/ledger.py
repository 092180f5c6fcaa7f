"""What the center and the default pay, from plays of those very places."""

import math

import numpy as np

from hdbandit_agents.auto.atlas import Atlas
from hdbandit_agents.auto.climber import Climber
from hdbandit_agents.auto.tally import Estimate, Gain, Tally, difference
from hdbandit_gym.support.arrays import Floats

SAME_PLACE = 1e-5
_AT_CENTER = 0.05  # a mean of z²
_CLEAR_GAIN = 15  # in spreads: more plays of the default would cost much, and tell little


class Ledger:
    def __init__(self, climber: Climber, default: Floats) -> None:
        self._climber, self._default = climber, default
        self._at_default, self._nearby = Tally(), Tally()
        self._rows = self._next_review = 0
        self.gained = 0.0
        self.outdated = False
        """Whether the center pays so much less than it did that the rewards must have changed."""
        self.leave_center()

    def leave_center(self) -> None:
        self._at_center = Tally()
        self._value: Estimate | None = None
        self._assured = -math.inf

    def is_default(self, point: Floats) -> bool:
        close = abs(point[0] - self._default[0]) < SAME_PLACE  # This settles most rows.
        return bool(close and np.abs(point - self._default).max() < SAME_PLACE)

    def record(self, reward: float, size: float, at_default: bool) -> None:
        """Take note of a row whose mean z² is `size`."""
        self._rows += 1
        if size < math.inf:
            self._nearby.add(reward)
        if at_default:
            self._at_default.add(reward)
        elif size < _AT_CENTER:
            self._at_center.add(reward)
            if self._rows >= self._next_review:
                self._review()

    def default_is_due(self) -> bool:
        """About 16 plays in 600 rounds give the gain to within 0.6 spreads. Few follow later."""
        plays = self._at_default.plays
        if plays >= 3 and self.gained > _CLEAR_GAIN * self._climber.noise:
            return False
        return plays < min(1 + self._rows / 36, 7 + math.log2(self._rows + 1))

    def gain(self, atlas: Atlas) -> Gain:
        """From plays of both places, whose noise had no part in choosing them; else the atlas's."""
        center = self._center_estimate() or atlas.estimate(self._climber.center)
        default = self._at_default.estimate()
        if default is None and self._at_default.plays == len(self._at_default):  # It never failed.
            default = atlas.estimate(self._default)
        if center is None or default is None:
            return Gain(0.0, -math.inf, math.inf)
        return difference(self._doubted(center), self._doubted(default))

    def _doubted(self, estimate: Estimate) -> Estimate:
        """Equal rewards prove little where others occur, as when wins are rare."""
        if estimate.error or (nearby := self._nearby.estimate()) is None:
            return estimate
        rows, nearby_rows = estimate.freedom + 1, nearby.freedom + 1
        return estimate._replace(error=nearby.error * math.sqrt(nearby_rows / rows))

    def _center_estimate(self) -> Estimate | None:
        """From the plays in the later half of the center's age."""
        return self._at_center.estimate(max(self._climber.age * self._climber.tuning.rest / 3, 4))

    def level(self) -> Estimate | None:
        """What another place must beat: the center's own plays, or its probes if they pay more."""
        probes = self._climber.level()
        if probes and self._value and self._value.mean > probes.mean:
            return self._value
        return probes

    def _review(self) -> None:
        self._next_review = self._rows + min(self._rows // 20, 30)
        self._value, default = self._center_estimate(), self._at_default.estimate()
        if self._value is None:
            return
        if len(self._at_center) >= 10:
            drop = self._assured - float(np.sort(self._at_center.last(5))[2])
            self.outdated = drop > max(2 * self._climber.noise, self.gained / 4)
            self._assured = max(self._assured, self._value.mean - 3 * self._value.error)
        if default:
            self.gained = max(self._value.mean - default.mean, 0.0)
