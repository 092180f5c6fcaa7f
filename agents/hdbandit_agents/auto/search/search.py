"""What to play next, and which part learns from each row."""

import math

import numpy as np

from hdbandit_agents.auto.search.archive import Archive
from hdbandit_agents.auto.search.comparison import Arm, Comparison
from hdbandit_agents.auto.search.constants import Constants
from hdbandit_agents.auto.search.exploration import Exploration
from hdbandit_agents.auto.search.points import Box, Layout, Relabeling, Row
from hdbandit_agents.auto.search.statistics import Gain, unbounded
from hdbandit_agents.auto.search.strategy import Strategy
from hdbandit_gym.support.arrays import Floats

_LONGEST_DELAY = 48  # rounds, from a proposal to its reward


class Search:
    """Only `learn` changes what is known, so the same rows lead to the same state."""

    def __init__(self, layout: Layout, constants: Constants) -> None:
        self._layout, self._constants = layout, constants
        self.best: Row | None = None
        self.only_played = False
        """Whether a setting that has not been played might be impossible."""
        self._begin(layout.default, 0)

    def _begin(self, start: Floats, rows: int) -> None:
        self._strategy = Strategy(self._layout._replace(default=start), self._constants)
        self.comparison = Comparison(self._layout.default, self._constants, rows)
        self._archive, self._exploration = Archive(), Exploration(self._strategy, self._constants)
        self._unlike_probes, self._next_guess = 0.0, 0
        self._guessed: tuple[Arm, float] | None = None
        self._central: tuple[float, Row] | None = None
        self._reviewed, self._waited, self._nominated_level = 0, 0, 0.0

    def propose(self, normals: Floats, rng: np.random.Generator) -> Floats:
        """Proposals come in pairs: the second takes the negatives of the first's d + 2 normals."""
        comparison, exploration = self.comparison, self._exploration
        turn, length = (math.erf(abs(each) / math.sqrt(2)) for each in normals[:2].tolist())
        lost = self._strategy.lost
        if (comparison.test or not lost) and (arms := comparison.check(turn)):
            return arms[int(normals[0] > 0)].point
        if turn > 0.4 and normals[0] > 0 and exploration.rival is not None:
            return exploration.rival
        if lost or (turn > 0.6 and exploration.is_open):
            return exploration.propose(normals[2:], rng)
        return self._strategy.probe(normals[2:], length, rng)

    def learn(self, box: Box, reward: float, violation: float = 0.0) -> None:
        """A reward of NaN stands for a failure, such as the `violation` of a constraint."""
        comparison = self.comparison
        row = Row(comparison.rows, self._strategy.likely_point(box), reward)
        if math.isnan(reward):
            self.only_played = True
        elif self.best is None or reward > self.best.reward:
            self.best = row
        arm = comparison.record(box, reward)
        if not (arm and comparison.test):
            self._route(row, box, arm, violation)
        due = arm or row is self.best or row.number % min(1 + row.number // 100, 8) == 0
        if due and not comparison.test:
            self._review()

    def recommended(self) -> Arm:
        arm = self.comparison.recommended
        unproven = arm.fails or (self.only_played and arm.row is None and not arm.trusted)
        return Arm(self.best.point, row=self.best.number) if self.best and unproven else arm

    def gain(self) -> Gain:
        arm, comparison = self.recommended(), self.comparison
        if self._guessed and self._guessed[0] is arm and not (arm.duels.count or comparison.test):
            return unbounded(self._guessed[1])
        return comparison.gain() if arm is comparison.recommended else unbounded(0.0)

    def importance(self) -> Floats:
        return self._archive.importance(len(self._layout.default))

    def move_to(self, point: Floats) -> None:
        self._restart(point)
        if not self.comparison.test:
            self.comparison.incumbent = Arm(point, trusted=True)

    def reshape(self, layout: Layout, carried: Relabeling) -> None:
        """Go on in another cube, with all that still applies there."""

        def kept(rows: list[Row]) -> list[Row]:
            moved = (row._replace(point=carried(row.point)) for row in rows)
            return [row for row in moved if _inside(row.point)]

        self._layout = layout
        self._strategy.reshape(layout, carried)
        self._exploration, self._central = Exploration(self._strategy, self._constants), None
        self._archive.near, self._archive.far = kept(self._archive.near), kept(self._archive.far)
        self.best = next(iter(kept([self.best] if self.best else [])), None)
        old = self.comparison
        for arm in set(old.arms):
            arm.point, arm.box = carried(arm.point), None
        inside = all(_inside(arm.point) for arm in old.arms)
        if not (inside and np.allclose(old.default.point, layout.default)):
            self.comparison = Comparison(layout.default, self._constants, old.rows)
            self._reviewed = 0
            if old.recommended is not old.default:
                self.comparison.incumbent = Arm(old.recommended.point.clip(0, 1), trusted=True)
        self.comparison.default.point = layout.default
        if not carried.slopes.all():  # A new knob needs the long moves of a small τ.
            self._restart(self._strategy.candidate())

    def _route(self, row: Row, box: Box, arm: Arm | None, violation: float) -> None:
        comparison, strategy, rival = self.comparison, self._strategy, self._exploration.rival
        (z, size), worked = strategy.locate(row.point), not math.isnan(row.reward)
        chosen = row.point[len(z) :]
        if worked and arm in (None, comparison.default):
            self._archive.add(row, math.isinf(size) or self._is_foreign)
        if arm is None:
            self._unlike_probes += ((size > 2) - self._unlike_probes) / min(comparison.rows + 2, 24)
        typical = worked and (not len(chosen) or (chosen == strategy.categories.best()).all())
        if arm is comparison.default:
            if size < 0.5:
                strategy.learn(z, chosen, row.reward, violation)
        elif arm:
            strategy.learn(0 * z, chosen, row.reward, violation)
            if typical:
                self._record_nearby(row)
        elif self._is_foreign:
            self._learn_foreign(row)
        elif rival is not None and box.holds(rival):
            if self._exploration.replayed(self._level - row.reward) and not self._is_rising:
                self._restart(rival)
        elif size < math.inf:
            strategy.learn(z, chosen, row.reward, violation)
            self._waited += row.reward != strategy.rewards.baseline
            if typical:
                if self._central is None or size <= self._central[0]:
                    self._central = size, row
                self._record_nearby(row)
        elif strategy.failing > 0.85 and worked:
            self._restart(row.point)
        elif comparison.nearby.count > 4:
            self._exploration.learn(row.point, self._level - row.reward)

    @property
    def _is_foreign(self) -> bool:
        """Whether most recent rows were unlike probes, as in a log that someone else wrote.

        Such rows show the slope at their own middle, and the strategy would follow it for ever.
        """
        unchecked = self.comparison.default.plays < 2 and self.comparison.age > 24
        return (unchecked or self._unlike_probes > 0.65) and not self._strategy.lost

    def _learn_foreign(self, row: Row) -> None:
        if self.comparison.test or (row.number < self._next_guess and row is not self.best):
            return
        self._next_guess = row.number + 1 + row.number // 8
        if guess := self._archive.guess(self.comparison.default.point):
            self.move_to(self._strategy.snapped(guess.point))
            steps = self._strategy.steps
            np.minimum(steps, guess.steps[: len(steps)], out=steps)
            if self.only_played:
                self.comparison.incumbent = Arm(guess.row.point, guess.row.number, trusted=True)
            self._guessed = self.comparison.incumbent, guess.gain

    @property
    def _level(self) -> float:
        """What the center pays."""
        own, level = self.comparison.incumbent.rewards, self.comparison.nearby.mean
        spread = self._strategy.rewards.spread
        return max(level, own.mean - own.error(spread, 2)) if own.count else level

    def _record_nearby(self, row: Row) -> None:
        """If the rewards have left their level for good, the system has changed: begin anew."""
        comparison, strategy = self.comparison, self._strategy
        if (
            abs(strategy.shift) < 8
            or comparison.incumbent is comparison.default
            or abs(row.reward - strategy.level) < comparison.first_spread
            or -comparison.gained / 4 <= row.reward - comparison.nearby.mean <= comparison.gained
        ):
            comparison.record_nearby(row, strategy.rewards.spread)
        else:
            self._begin(strategy.candidate(), comparison.rows)
            self.best, self.comparison.incumbent = row, Arm(comparison.incumbent.point)

    @property
    def _is_rising(self) -> bool:
        """If all rewards have just risen, whatever is played next seems to beat the center."""
        return self._strategy.shift > 0

    def _review(self) -> None:
        comparison, strategy, constants = self.comparison, self._strategy, self._constants
        comparison.review(strategy.rewards.spread)
        behind = comparison.lead < -constants.retreat and comparison.nearby.count > 2.5
        if behind and not self._is_rising:
            strategy.rescale(1 / 3)
            proven = comparison.own_lead(comparison.incumbent) > 2
            self._restart((comparison.incumbent if proven else comparison.default).point)
        elif strategy.caution > 1 and comparison.lead > -constants.hesitation:
            strategy.rescale(((comparison.age + 3) / (self._reviewed + 3)) ** 2)
        self._reviewed, noise_free = comparison.age, comparison.noise_free
        if self.best and noise_free:
            comparison.take(self.best)
        else:
            comparison.decide()
            self._nominate()
        default = comparison.default
        strategy.flukes = 0 if default.fails else default.failures / (default.plays or 1)
        caution, ties = (1, comparison.ties) if noise_free else (strategy.caution, 0)
        self._exploration.review(strategy.tau + comparison.ties, comparison.gained, caution, ties)

    def _nominate(self) -> None:
        """Freeze a new challenger, the sooner if the search has moved on since the last one."""
        comparison, strategy, constants = self.comparison, self._strategy, self._constants
        if self._waited < max(8, strategy.tau * constants.short_tenure):
            return
        progress = abs(comparison.nearby.mean - self._nominated_level)
        settled = progress < max(0.08 * comparison.gained, strategy.rewards.spread / 10)
        settled = settled and comparison.is_supported(comparison.incumbent)
        ignored = comparison.challenger and not comparison.challenger.plays
        tenure = _LONGEST_DELAY if ignored else strategy.tau * constants.tenure
        if (settled or comparison.challenger) and self._waited < tenure:
            return
        if ignored and self._central:
            # Someone else chooses or rounds the rows, so one of theirs must do.
            comparison.incumbent = Arm(self._central[1].point, row=self._central[1].number)
        point = strategy.candidate()
        known = comparison.default.box, comparison.incumbent.box
        comparison.challenger = None if any(b and b.holds(point) for b in known) else Arm(point)
        self._waited, self._central, self._nominated_level = 0, None, comparison.nearby.mean

    def _restart(self, point: Floats) -> None:
        self._strategy.restart(point)
        self.comparison.leave()
        self._waited, self._central = 0, None


def _inside(point: Floats) -> bool:
    return bool(np.abs(point - 0.5).max() < 0.5 + 1e-9)
