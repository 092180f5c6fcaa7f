"""A map of the rewards far from the center: a Gaussian process on the few things that matter."""

import math

import numpy as np

from hdbandit_agents.auto.lens import Lens, Rows
from hdbandit_agents.auto.relevance import MOST_KNOBS, Relevance
from hdbandit_agents.auto.tally import Estimate
from hdbandit_agents.parts.surrogate import Surrogate, spread_out
from hdbandit_gym.support.arrays import Floats

_CAPACITY, _TRAIL, _FEWEST_ROWS = 192, 144, 4
_FLOOR = -2.5  # How bad the worst places are says nothing about where the best ones lie.
_CEILING = 1e3


class Atlas:
    """Holds far rows, with NaN for a failure. When it is full, it merges neighbors."""

    def __init__(self, d: int) -> None:
        self.points, self.rewards, self.counts = np.zeros((0, d)), np.zeros(0), np.zeros(0)
        self.lens = Lens(np.arange(min(d, MOST_KNOBS)))
        self.model: Surrogate | None = None
        self.offset, self.scale = 0.0, 0.0
        self._trail: list[tuple[Floats, float, int]] = []
        self._added = self._focused_at = 0

    def __len__(self) -> int:
        return len(self.rewards)

    def add(self, point: Floats, reward: float, count: float = 1.0) -> None:
        if len(self) == _CAPACITY:
            self._merge_neighbors()
        self.points = np.vstack([self.points, point])
        self.rewards, self.counts = np.append(self.rewards, reward), np.append(self.counts, count)
        self._added += 1

    def note(self, point: Floats, reward: float) -> None:
        """Keep the first rows near the center: the climb shows which knobs matter too."""
        if len(self._trail) < _TRAIL:
            self._trail.append((point, reward, len(self._trail) + 1))

    def relevance(self, steps: int = MOST_KNOBS) -> Relevance | None:
        far = zip(self.points, self.rewards, np.zeros(len(self)), strict=True)
        paid = [row for row in (*far, *self._trail) if not math.isnan(row[1])]
        if len(paid) < _FEWEST_ROWS:
            return None
        points, rewards, times = map(np.array, zip(*paid, strict=True))
        # Idle knobs drift with the center, and would seem to explain the progress along the trail.
        progress = np.column_stack([times >= 0, times > 0, np.log1p(times / 5), times / 100])
        return Relevance(points, rewards, progress, steps)

    def fit(self, center: Floats, value: Estimate | None, noise: float) -> None:
        """`value` is the center's reward, if that is known."""
        self._standardize(noise)
        if not self.scale:
            self.model = None
            return
        variances = (noise / self.scale) ** 2 / self.counts
        rows = Rows(self.points, self._scores(), variances, self.counts)
        if value is not None:
            own = center, self.score(value.mean), (min(value.error, noise) / self.scale) ** 2, 1.0
            rows = Rows(*(np.concatenate([old, [new]]) for old, new in zip(rows, own, strict=True)))
        if self._added >= 1.2 * self._focused_at and (relevance := self.relevance(steps=6)):
            self._focused_at = self._added
            self.lens = self.lens.refocused(rows, relevance.ranking())
        self.model = self.lens.fitted(rows)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Posterior means and standard deviations, as scores."""
        assert self.model is not None
        means, explained = self.model.predict(self.lens.view(points))
        variances = self.model.covariance.variance - np.sum(explained**2, axis=0)
        return means, np.sqrt(np.maximum(variances, 1e-12))

    def likely_better_than(self, point: Floats) -> Floats | None:
        """One of the places, or a mean of the best: in many knobs, no row lies near the peak."""
        if self.model is None:
            return None
        ranked = self.points[np.argsort(-self.predict(self.points)[0])[:32]]
        blends = ranked.cumsum(axis=0) / np.arange(1, len(ranked) + 1)[:, None]
        places = np.vstack([point, ranked, blends])
        means, deviations = self.predict(places)
        best = int(np.argmax(means - deviations))
        return places[best] if means[best] - deviations[best] / 2 > means[0] else None

    def surely_better_than(self, level: Estimate, noise: float) -> Floats | None:
        if self.model is None:
            return None
        means, deviations = self.predict(self.points)
        lower = means - 2 * np.hypot(deviations, min(level.error, noise) / self.scale)
        best = int(lower.argmax())
        return self.points[best] if lower[best] > self.score(level.mean + noise / 5) else None

    def estimate(self, point: Floats) -> Estimate | None:
        """The posterior at a point, widened by what the model fails to explain."""
        if self.model is None:
            return None
        (mean,), (deviation,) = self.predict(point[None])
        error = self.scale * math.hypot(deviation, self.lens.misfit)
        return Estimate(float(self.offset + self.scale * mean), error, len(self))

    def score(self, reward: float) -> float:
        return min(max((reward - self.offset) / self.scale, _FLOOR), _CEILING)

    def _standardize(self, noise: float) -> None:
        """Choose units in which neither a few wild rewards nor a long lower tail matter."""
        paid = np.sort(self.rewards[~np.isnan(self.rewards)])
        self.scale = 0.0
        if len(paid) >= _FEWEST_ROWS:
            self.offset = float(paid[len(paid) // 2])
            upper = paid[-1 - (len(paid) + 5) // 10] - self.offset
            lower = self.offset - paid[len(paid) // 4]
            self.scale = float(max(upper, lower, noise) or paid[-1] - paid[0])

    def _scores(self) -> Floats:
        with np.errstate(over="ignore"):
            scores = np.maximum((self.rewards - self.offset) / self.scale, _FLOOR)
        paid = np.sort(scores[~np.isnan(scores)])
        # One reward far above the rest earns a second look, and no more.
        highest = min(paid[-2] + 2, _CEILING)
        return np.asarray(np.nan_to_num(np.minimum(scores, highest), nan=min(paid[0], -1.0)))

    def _merge_neighbors(self) -> None:
        # Not along the directions: merged so, the rows could never again show them to be wrong.
        _, group = spread_out(self.points[:, self.lens.knobs], _CAPACITY * 2 // 3)
        members = (group == np.unique(group)[:, None]) * self.counts
        rewards = self.offset + self.scale * self._scores() if self.scale else self.rewards
        self.counts = members.sum(axis=1)
        shares = members / self.counts[:, None]
        self.points = shares @ self.points
        self.rewards = np.bincount(group, shares.sum(axis=0) * rewards).astype(float)
