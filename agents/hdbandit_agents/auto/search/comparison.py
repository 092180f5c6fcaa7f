"""What to recommend: frozen settings, and the evidence that they beat the default."""

import math
from collections import deque
from dataclasses import dataclass, field

from hdbandit_agents.auto.search.constants import Constants
from hdbandit_agents.auto.search.points import Box, Row
from hdbandit_agents.auto.search.statistics import (
    Gain,
    Moments,
    interval,
    standard_score,
    unbounded,
)
from hdbandit_gym.support.arrays import Floats

_PAIRED_WITHIN = 24  # rounds
_PRIOR_COUNT = 20
_SURE = 3.0  # standard errors
_OUTLIER, _ERROR_CODE = 10, 1e6  # spreads


@dataclass(eq=False)
class Arm:
    """A setting that is played again and again."""

    point: Floats
    row: int | None = None  # the latest in which it worked
    trusted: bool = False  # recommended until it is shown to be worse
    box: Box | None = None
    latest: float = math.nan
    plays: int = 0
    failures: int = 0
    rewards: Moments = field(default_factory=Moments)
    duels: Moments = field(default_factory=Moments)  # its rewards less the default's, close by

    @property
    def fails(self) -> bool:
        return self.failures > 0.7 * self.plays


class Comparison:
    """The `incumbent` is recommended if it seems to beat the default. A `challenger` replaces it.

    Only duels count for the gain, so neither drift nor the progress of the search can bias it.
    `nearby` is what the search has earned lately, and `lead` its standard score over the default.
    """

    def __init__(self, default: Floats, constants: Constants, rows: int = 0) -> None:
        self._constants, self.rows, self._first_row = constants, rows, rows
        self.default = self.incumbent = Arm(default)
        self.challenger: Arm | None = None
        self.test: tuple[Arm, Moments] | None = None  # an A/B test's arm, and its own duels
        self.nearby, self.lead = Moments(), 0.0
        self._repeats = Moments()  # differences between successive plays of an arm
        self._jumps, self._latest_nearby = Moments(), math.nan  # and between successive rows nearby
        self._others = deque[float](maxlen=8)  # the latest rewards of no arm
        self.ties = self._equal_pairs = self._pairs = 0  # of successive ones, and of any two
        self.first_spread = 0.0
        self._outlier: Arm | None = None  # Played again, it tells a cliff from a rare event.
        self._unpaired = deque[tuple[Arm, float, int]](maxlen=_PAIRED_WITHIN)

    @property
    def arms(self) -> list[Arm]:
        return list(filter(None, (self.default, self.incumbent, self.challenger, self._outlier)))

    @property
    def age(self) -> int:
        return self.rows - self._first_row

    @property
    def gained(self) -> float:
        default = self.default.rewards
        return max(self.nearby.mean - default.mean, 0.0) if default.count else 0.0

    @property
    def noise(self) -> float:
        repeats = self._repeats
        return math.hypot(repeats.std, repeats.mean) / math.sqrt(2) if repeats.count else math.inf

    @property
    def noise_free(self) -> bool:
        """Whether repeats have always agreed, more often than other rows do by chance."""
        chance = min((self._equal_pairs + 0.5) / (self._pairs + 0.5), 1) ** self._repeats.count
        return chance < 0.02 and self.noise <= 1e-3 * max(self.gained, self.first_spread)

    @property
    def recommended(self) -> Arm:
        if self.test:
            return self.test[0]
        return self.incumbent if self.is_supported(self.incumbent) else self.default

    def record(self, box: Box, reward: float) -> Arm | None:
        """Count a row, and return the arm that it played."""
        self.rows += 1
        arm = next((arm for arm in self.arms if box.holds(arm.point)), None)
        if arm:
            arm.plays, arm.failures = arm.plays + 1, arm.failures + math.isnan(reward)
        if math.isnan(reward):
            return arm
        if arm is None:
            self.ties += bool(self._others) and reward == self._others[-1]
            self._equal_pairs += self._others.count(reward)
            self._pairs += len(self._others)
            self._others.append(reward)
            return None
        if not math.isnan(arm.latest):
            self._repeats.add((reward - arm.latest) * (-1) ** arm.plays, self.rows**2)
        arm.latest, arm.row, arm.box = reward, self.rows - 1, box
        # The default's plays are few, so at first they are forgotten more slowly than the search's.
        arm.rewards.add(reward, (self.rows + 100) ** 3)
        self._pair(arm, reward)
        return arm

    def _pair(self, arm: Arm, reward: float) -> None:
        is_default = arm is self.default
        for waiting in reversed(self._unpaired):
            other, paid, row = waiting
            if self.rows < row + _PAIRED_WITHIN and is_default != (other is self.default):
                self._unpaired.remove(waiting)
                dueller, gap = (other, paid - reward) if is_default else (arm, reward - paid)
                dueller.duels.add(gap)
                if self.test and self.test[0] is dueller:
                    self.test[1].add(gap)
                return
        self._unpaired.append((arm, reward, self.rows))

    def record_nearby(self, row: Row, spread: float) -> None:
        reward, drop = row.reward, self._latest_nearby - row.reward
        if drop > _OUTLIER * max(spread, self.gained) and not self._outlier and self.noise_free:
            self._outlier = Arm(row.point, latest=reward)
        if not math.isnan(drop):
            self._jumps.add(-drop, self.rows**3)
        self._latest_nearby, largest = reward, _ERROR_CODE * max(spread, self.first_spread)
        if self.nearby.count < 2 or abs(reward - self.nearby.mean) <= largest:
            self.nearby.add(reward, self.rows**2)

    def review(self, spread: float) -> None:
        """Bring `lead` up to date. A mean that has swallowed an error code starts afresh."""
        if self.age < 40 or not self.first_spread:
            self.first_spread = spread  # Later it may vanish, as the steps do.
        largest = _ERROR_CODE * max(spread, self.first_spread) or math.inf
        self.nearby, self.default.rewards, self._repeats = nearby, default, _ = [
            Moments() if each.std > largest else each
            for each in (self.nearby, self.default.rewards, self._repeats)
        ]
        self.lead = 0.0
        if nearby.count > 1 and default.count:
            error = math.hypot(nearby.error(default.std, 1), default.error(nearby.std, 0.5))
            self.lead = standard_score(nearby.mean - default.mean, error)

    def leave(self) -> None:
        """The search goes on elsewhere."""
        self.nearby, self._latest_nearby = Moments(), math.nan
        self.lead, self.challenger = 0.0, None

    def confirm(self, on: bool) -> None:
        if on and self.test is None:
            self._unpaired.clear()
        self.test = self.test or (self.recommended, Moments()) if on else None

    def is_supported(self, arm: Arm) -> bool:
        if arm is self.default or arm.fails:
            return False
        own, needed = self.own_lead(arm), self._constants.evidence
        if arm.trusted or self.default.fails:
            return own > -2
        return own > (0 if self.noise_free else -1 if self.lead > needed else needed + 0.5)

    def own_lead(self, arm: Arm) -> float:
        duels = arm.duels
        return standard_score(duels.mean, duels.error(*self._prior())) if duels.count else 0.0

    def _prior(self) -> tuple[float, float]:
        """For the sd of duels. The search's many rows show rare events that a few may miss."""
        jumps = self._jumps.std / math.sqrt(2)
        std = math.hypot(jumps, max(jumps, self.default.rewards.std))
        std = 3 * self.noise if self.noise_free else std  # The best of many rows is a lucky one.
        return std, min(max(self._jumps.count - 1, 1e-3), _PRIOR_COUNT)

    def _missing_duels(self, arm: Arm) -> float:
        """Where the gain is far above the noise, they cost much and tell little."""
        if arm is self.default or self.default.fails:
            return 0.0
        wanted = 1 + self._constants.duels * math.sqrt(self.rows)
        if self._constants.precision * self.noise < self.gained * math.sqrt(wanted / 2):
            wanted = max(2 * (self._constants.precision * self.noise / self.gained) ** 2, 1)
        return wanted - arm.duels.count

    def check(self, turn: float) -> tuple[Arm, Arm] | None:
        """Two arms to play, if it is their turn. `turn` is uniform from 0 to 1."""
        constants, default, old = self._constants, self.default, self.incumbent
        if self.test:
            return self.test[0], default
        overdue = default.plays < 2 and self.rows >= 9 and self.age < 30
        if turn >= constants.urgent_checks and not overdue:
            return None
        if self._outlier and not self._outlier.plays:
            return self._outlier, old
        arm = self.challenger if self.challenger and old.plays else old
        if default.fails:  # It may have been a fluke.
            urgent = unsure = default.plays < 2 * math.log(self.rows)
        else:
            unproven = self.lead < _SURE or self.own_lead(old) < 1
            unsure = self.lead < 0 if self.noise_free else unproven
            few = default.plays**2 < 0.3 * self.rows + 2
            urgent = self._missing_duels(arm) >= 0.5 or (unsure and (few or self.lead < -1))
        if urgent or (unsure and turn < constants.checks):
            return arm, default
        return None if arm.plays else (arm, arm)

    def decide(self) -> None:
        """Once the challenger has had enough plays, it replaces the incumbent or is dropped."""
        new, old = self.challenger, self.incumbent
        if new is None or not new.plays:
            return
        if new.fails:
            self.challenger = None
        elif not self.is_supported(old) and (new.duels.count or self.default.fails):
            self.incumbent, self.challenger = new, None
        elif self._missing_duels(new) <= new.duels.count:
            # The search has learnt more since, so the challenger gets the benefit of the doubt.
            error = self.noise * math.sqrt(1 / new.rewards.count + 1 / (old.rewards.count or 1))
            worse = new.rewards.mean < old.rewards.mean - (0 if old.trusted else 1.5 * error)
            if self.is_supported(new) and not (worse and old.rewards.count):
                self.incumbent = new
            self.challenger = None

    def take(self, best: Row) -> None:
        """Without noise, one play is proof."""
        held, self.challenger = self.incumbent.rewards, None
        if not held.count or best.reward > held.mean + 3 * self.noise:
            self.incumbent = Arm(best.point, best.number, latest=best.reward, plays=1)
            self.incumbent.rewards.add(best.reward)
            if self.default.rewards.count:
                self.incumbent.duels.add(best.reward - self.default.rewards.mean)

    def gain(self) -> Gain:
        if (arm := self.recommended) is self.default:
            return Gain(0.0, 0.0, 0.0) if self.rows else unbounded(0.0)
        duels = self.test[1] if self.test else arm.duels
        return interval(duels, *self._prior(), anytime=bool(self.test), exact=self.noise_free)
