"""Auto on a unit cube or a ball of the same spread: when to climb, to scout and to move."""

import math

import numpy as np
from scipy.special import ndtr

from hdbandit_agents.auto.atlas import Atlas
from hdbandit_agents.auto.climber import RESTING, Climber
from hdbandit_agents.auto.tally import Estimate, Gain, Tally, difference
from hdbandit_agents.auto.tuning import Tuning
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.kernels import Bound
from hdbandit_gym.support.arrays import Floats

SAME_PLACE = 1e-5


class Search:
    def __init__(self, actions: ActionSet, default: Floats, tuning: Tuning) -> None:
        self.actions, self.default, self.tuning = actions, default, tuning
        self.climber = Climber.start(actions, default, tuning)
        self._learn, self._probe = Bound(self.climber, "learn"), Bound(self.climber, "probe")
        self._mirror: Floats | None = None
        self._asked = False
        self._forget()

    def _forget(self) -> None:
        self.atlas = Atlas(self.actions.d)
        self.at_center, self.at_default = Tally(), Tally()
        self.rounds = self._last_far = self._far_streak = self._scouts = 0
        self._spent = self._gained = 0.0
        self._value: Estimate | None = None
        self._promising = False
        self._next_review = 0

    @property
    def noise(self) -> float:
        return float(self.climber.recent.spread[0])

    def propose(self, rng: np.random.Generator) -> Floats:
        first, self._asked = not (self._asked or self.rounds), True
        if first:
            return self.default.copy()
        out, normals, self._mirror = np.empty(self.actions.d), self._mirror, None
        scale = math.sqrt((1 - self.tuning.rest / 2) / (1 - self.tuning.rest))
        if normals is not None:
            self._probe(normals, -scale, out)
            return out
        if self.climber.lost:
            return self._mutations(rng, 1)[0]
        chance = rng.random()
        if chance < 0.5 and self._default_is_due():
            return self.actions.project(self.default + SAME_PLACE * (rng.random(len(out)) - 0.5))
        if 1 - chance < self._scouting_chance() and (scout := self._scout(rng)) is not None:
            return scout
        normals = rng.standard_normal(len(out))
        if rng.random() < self.tuning.rest:
            scale = RESTING
        else:
            self._mirror = normals
        self._probe(normals, scale, out)
        return out

    def learn(self, point: Floats, reward: float) -> None:
        self.rounds += 1
        paid = not math.isnan(reward)
        size = self._learn(point, reward)
        at_default = (
            abs(point[0] - self.default[0]) < SAME_PLACE
            and np.abs(point - self.default).max() < SAME_PLACE
        )
        if paid and at_default:
            self.at_default.rewards.append(reward)
        if math.isinf(size):
            self._learn_far(point, reward, at_default)
            return
        self._far_streak = 0
        if paid and size < 0.05 and not (at_default and self.rounds > 1):
            self.at_center.rewards.append(reward)
            if self.rounds >= self._next_review:
                self._review()

    def _review(self) -> None:
        self._next_review = self.rounds + min(self.rounds // 20, 30)
        before = self._value
        if before and len(self.at_center) > 10:
            drop = before.mean - float(np.sort(self.at_center.last(5))[2])
            if drop > max(2.2 * self.noise, self._gained / 4):
                self._forget()
                return
        if len(self.at_center) >= 3:
            self._value = self.at_center.estimate(self._window())
            if self.at_default:
                self._gained = max(self._value.mean - self.at_default.estimate().mean, 0.0)

    def _window(self) -> float:
        return max(self.climber.age * self.tuning.rest / 3, 4)

    def _default_is_due(self) -> bool:
        plays = len(self.at_default)
        if plays >= 3 and self._gained > 15 * self.noise:
            return False
        return (
            plays < min(1 + self.rounds / 36, 7 + math.log2(self.rounds + 1))
            and self.rounds - self._last_far > 1
        )

    def _level(self) -> Estimate | None:
        climber = self.climber
        if climber.recent.counts[0] < 6 or climber.lost:
            return None
        lately = float(climber.recent.baseline[0] if climber.age < 50 else climber.now["level"][0])
        if self._value is not None and self._value.mean > lately:
            return self._value
        return Estimate(lately, self.noise / math.sqrt(max(climber.age / 4, 8)), 8)

    def _scouting_chance(self) -> float:
        tuning, rounds = self.tuning, self.rounds
        if self.climber.recent.counts[0] < 12:
            return 0.0
        allowance = tuning.noise_allowance * self.noise * math.sqrt(rounds)
        if self._gained:
            usual_loss = self._spent / max(self._scouts, 1)
            wary = (self._gained / max(usual_loss, self._gained)) ** tuning.wariness
            share = math.log1p(tuning.gain_share * rounds / tuning.gain_rounds)
            allowance += wary * self._gained * tuning.gain_rounds * share
        if self._spent > allowance * (1.3 if self._promising else 1):
            return 0.0
        return 0.5 / (1 + (rounds - self._last_far) / 20)

    def _mutations(self, rng: np.random.Generator, count: int) -> Floats:
        """Copies of the center with some knobs drawn afresh: from about one to all of them."""
        d = self.actions.d
        fresh = self._uniform(rng, count)
        shares = np.minimum(rng.uniform(0.1, 1.6, (count, 1)), 1)
        moved = rng.random((count, d)) < np.maximum(shares, 1 / d)
        return self._inside(np.where(moved, fresh, self.climber.center))

    def _uniform(self, rng: np.random.Generator, count: int) -> Floats:
        d = self.actions.d
        if self.actions.low[0] == 0:
            return rng.random((count, d))
        points = rng.standard_normal((count, d + 2))
        return self.actions.high * points[:, :d] / np.linalg.norm(points, axis=1, keepdims=True)

    def _inside(self, points: Floats) -> Floats:
        if self.actions.low[0] == 0:
            return points.clip(0, 1)
        return points / np.maximum(
            np.linalg.norm(points, axis=1, keepdims=True) / self.actions.high[0], 1
        )

    def _scout(self, rng: np.random.Generator) -> Floats | None:
        atlas, level = self.atlas, self._level()
        if atlas.model is None or level is None or len(atlas) < 10:
            return self._mutations(rng, 1)[0]
        d = self.actions.d
        leaders = atlas.points[np.argsort(-atlas.predict(atlas.points)[0])[:8]]
        nearby = leaders[rng.integers(len(leaders), size=32)] + rng.standard_normal(
            (32, d)
        ) * rng.uniform(0, 0.1, (32, 1))
        pool = np.vstack(
            [
                self._mutations(rng, 96),
                self._inside(nearby),
                self._inside(leaders + SAME_PLACE * rng.standard_normal(leaders.shape)),
            ]
        )
        means, deviations = atlas.predict(pool)
        noise = self.noise / atlas.scale
        gaps = means - atlas.score(level.mean)
        z = (gaps - 0.3 * noise) / deviations
        improvement = deviations * (z * ndtr(z) + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))
        worth = improvement / (np.maximum(-gaps, 0) + 0.3)
        for i in np.argsort(-worth):
            if worth[i] * self.rounds * self.tuning.payback < 1:
                break
            if math.isinf(self.climber.size_of(pool[i])):
                return pool[i]
        return None

    def _learn_far(self, point: Floats, reward: float, at_default: bool) -> None:
        atlas, level, climber = self.atlas, self._level(), self.climber
        atlas.add(point, reward)
        self._far_streak += 1
        self._last_far = self.rounds
        if climber.lost:
            if not math.isnan(reward):
                self._move_to(point, None)
            return
        if level is not None and not at_default:
            usual = max(self._spent / max(self._scouts, 1), self._gained, self.noise)
            loss = usual if math.isnan(reward) else level.mean - reward
            self._spent += min(max(loss, self.noise / 2, self._gained / 3), 100 * usual or math.inf)
            self._scouts += 1
            self._promising = loss < 0
        if self._far_streak % (1 + self._far_streak // 16 * 2):
            return
        atlas.fit(climber.center, level, self.noise, climber.evidence())
        if atlas.model is None:
            return
        points = np.vstack([atlas.points, climber.center])
        means, deviations = atlas.predict(points)
        if level is None:
            if climber.recent.counts[0] and self._far_streak < 8:
                return
            margins = means - means[-1] - deviations
        else:
            doubt = np.hypot(deviations, min(level.error, self.noise) / atlas.scale)
            margins = means - atlas.score(level.mean) - 2 * doubt - 0.2 * self.noise / atlas.scale
        best = int(margins.argmax())
        if margins[best] > 0 and math.isinf(climber.size_of(points[best])):
            self._move_to(points[best], level)

    def _move_to(self, point: Floats, level: Estimate | None) -> None:
        if level is not None:
            self.atlas.add(self.climber.center, level.mean, 8)
        self.climber.restart(self.actions.project(point))
        self.at_center, self._value = Tally(), None

    def importance(self) -> Floats:
        evidence = self.climber.evidence() + self.atlas.evidence()
        excess = np.maximum(evidence - 8 - 2.6 * math.log(len(evidence)), 0)
        return excess / excess.sum() if excess.any() else excess

    def gain(self) -> Gain:
        if not (self.at_center and self.at_default):
            return Gain(0.0, -math.inf, math.inf)
        return difference(self.at_center.estimate(self._window()), self.at_default.estimate())
