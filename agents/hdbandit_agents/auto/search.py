"""Auto in unit coordinates: what to propose next, and where each row goes."""

import math

import numpy as np

from hdbandit_agents.auto import scouts
from hdbandit_agents.auto.atlas import Atlas
from hdbandit_agents.auto.climber import Climber
from hdbandit_agents.auto.ledger import SAME_PLACE, Ledger
from hdbandit_agents.auto.tally import Gain
from hdbandit_agents.auto.tuning import Tuning
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.kernels import Bound
from hdbandit_gym.support.arrays import Floats

_STRAY = 0.03  # A play of the center strays by so many radii, so that no two proposals are equal.
_FEWEST_FOR_A_GUIDE = 10


class Search:
    """Rows near the center go to the climber, and the others to the atlas.

    Only `learn` changes what is known, so the same rows lead to the same state.
    """

    def __init__(self, actions: ActionSet, default: Floats, tuning: Tuning) -> None:
        self.actions, self.default, self.tuning = actions, default, tuning
        self.climber = Climber.start(actions, default, tuning)
        self._learn, self._probe = Bound(self.climber, "learn"), Bound(self.climber, "probe")
        self._unmirrored: Floats | None = None
        self._begun = False
        self._rows = self._foreign_streak = 0
        self._unlike_probes = 0.0
        self._size_of = Bound(self.climber, "size_of")
        self._forget()

    def _forget(self) -> None:
        """Drop all that a change of the rewards would outdate. The climber tracks by itself."""
        self.atlas = Atlas(self.actions.d)
        self.ledger = Ledger(self.climber, self.default)
        self.budget = scouts.Budget(self.tuning)
        self._wins = 0

    def propose(self, rng: np.random.Generator) -> Floats:
        begun, self._begun = self._begun, True
        normals, self._unmirrored = self._unmirrored, None
        rest = self.tuning.rest
        scale = math.sqrt((1 - rest / 2) / (1 - rest))  # The mean of z² over all plays is 1.
        if not begun:
            return self.default.copy()
        if normals is not None:
            return self._probed(normals, -scale)
        if self.climber.lost:
            return self._scout(rng)
        # Errands wait their turn at random, so that a batch is not filled with one kind.
        if (turn := rng.random()) < 0.3 and self.ledger.default_is_due():
            return self.default + SAME_PLACE / 5 * (self.actions.sample(rng) - self.default)
        if turn > 0.5 and self._can_scout():
            return self._scout(rng)
        normals = rng.standard_normal(self.actions.d)
        if rng.random() < rest:
            return self._probed(normals, _STRAY)
        self._unmirrored = normals
        return self._probed(normals, scale)

    def learn(self, point: Floats, reward: float) -> None:
        """NaN stands for a failure."""
        self._begun = True
        at_default, size = self.ledger.is_default(point), self._size_of(point)
        self.ledger.record(reward, size, at_default)
        if self._is_foreign(size):
            self._learn_foreign(point, reward)
        elif math.isinf(size):
            self._learn_far(point, reward, charged=not at_default)
        else:
            self.atlas.note(point, reward)
            if not at_default:  # That is no random probe, and would pass for a costly long one.
                self._learn(point, reward)
        if self.ledger.outdated:
            self._forget()

    def importance(self) -> Floats:
        relevance = self.atlas.relevance()
        return relevance.shares(self.gain().low > 0) if relevance else np.zeros(self.actions.d)

    def gain(self) -> Gain:
        return self.ledger.gain(self.atlas)

    def _probed(self, normals: Floats, scale: float) -> Floats:
        out = np.empty(len(normals))
        self._probe(normals, scale, out)
        return out

    def _can_scout(self) -> bool:
        """A scout waits until the climb has stalled. One that has won gets a second look."""
        age = self.climber.age
        if age < self.tuning.stalled:
            return False
        allowance = self.budget.allowance(age, self.climber.noise, self.ledger.gained)
        return self.budget.spent <= allowance * (1.5 if self._wins else 1)

    def _scout(self, rng: np.random.Generator) -> Floats:
        climber, level = self.climber, self.ledger.level()
        informed = len(self.atlas) >= _FEWEST_FOR_A_GUIDE and rng.random() > self.tuning.blind_share
        if level and self.atlas.model and (informed or self._wins):
            for point in scouts.guided(climber, self.atlas, level.mean, rng):
                if climber.is_far(point):
                    return np.array(point)
        scout: Floats = scouts.blind(climber, rng, 1)[0]
        return scout

    def _is_foreign(self, size: float) -> bool:
        """Whether most recent rows were unlike probes, as in a log that someone else wrote.

        Such rows show the slope at their own middle, and the climber would follow it for ever.
        """
        self._rows += 1
        self._unlike_probes += ((size > 2) - self._unlike_probes) / min(self._rows + 2, 24)
        foreign = self._unlike_probes > 0.65 and not self.climber.lost
        self._foreign_streak = self._foreign_streak + 1 if foreign else 0
        return foreign

    def _learn_foreign(self, point: Floats, reward: float) -> None:
        self.atlas.add(point, reward)
        if self._foreign_streak % (1 + self._foreign_streak // 20) == 0:  # ever more seldom
            self.atlas.fit(self.climber.center, None, self.climber.noise)
            if (better := self.atlas.likely_better_than(self.climber.center)) is not None:
                self.move_to(better)

    def _learn_far(self, point: Floats, reward: float, charged: bool) -> None:
        climber, level = self.climber, self.ledger.level()
        self.atlas.add(point, reward)
        if climber.lost and not math.isnan(reward):
            self.move_to(point)
        if level is None:
            return
        self._wins = self._wins + 1 if reward > level.mean else 0
        if charged:
            loss, distant = level.mean - reward, scouts.is_distant(climber, point)
            self.budget.charge(loss, distant, climber.noise, self.ledger.gained)
        self.atlas.fit(climber.center, level, climber.noise)
        if self._wins >= 2:  # One good reward may be an outlier.
            better = self.atlas.surely_better_than(level, climber.noise)
            if better is not None and climber.is_far(better):
                self.atlas.add(climber.center, level.mean, count=8)  # This lets it come back.
                self.move_to(better)

    def move_to(self, point: Floats) -> None:
        self.climber.restart(self.actions.project(point))
        self.ledger.leave_center()
        self._begun, self._wins = True, 0
