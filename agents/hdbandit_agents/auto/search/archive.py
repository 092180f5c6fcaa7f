"""Stored rows, and a surrogate that finds the best place among them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from hdbandit_agents.auto.search.importance import shares
from hdbandit_agents.auto.search.points import Row
from hdbandit_agents.auto.search.screening import MOST_KNOBS, Stepwise
from hdbandit_agents.models.surrogate import Data, Matern, Surrogate
from hdbandit_gym.support.arrays import Floats, Ints

_FAR_ROWS, _FIRST_ROWS, _ELITE, _FEWEST_ROWS = 256, 144, 32, 4
_KNOB_COUNTS = 1, 2, 3, 4, 6, 12, MOST_KNOBS
_LENGTHS = 0.08, 0.14, 0.25, 0.45, 0.8, 1.4  # for each √knob
_NOISES = 0.05, 0.2, 0.5, 0.8


class Guess(NamedTuple):
    row: Row
    point: Floats
    """That row's, or a mean of the best rows: in many knobs, none lies near the peak."""
    gain: float
    steps: Floats  # how the best rows are spread


class Archive:
    """The first rows near the center, and the latest and the best of the others."""

    def __init__(self) -> None:
        self.near: list[Row] = []
        self.far: list[Row] = []

    def add(self, row: Row, far: bool) -> None:
        if far:
            self.far.append(row)
            if len(self.far) > _FAR_ROWS:
                rewards = np.array([each.reward for each in self.far])
                del self.far[int(np.argmax(rewards <= np.sort(rewards)[-_ELITE - 1]))]
        elif len(self.near) < _FIRST_ROWS:
            self.near.append(row)

    def importance(self, d: int) -> Floats:
        rows = self.far + self.near
        points = np.reshape([row.point for row in rows], (len(rows), d))
        return shares(points, np.array([row.reward for row in rows]))

    def guess(self, default: Floats) -> Guess | None:
        """The best far row by a Gaussian process, if that is surely better than the default.

        It fits the normal scores of the ranks, so neither outliers nor steep walls blur the peak.
        """
        if len(rows := self.far + self.near) < _FEWEST_ROWS:
            return None
        _, points, rewards = map(np.array, zip(*rows, strict=True))
        # Idle knobs drift with the center, and would seem to explain its progress.
        times = np.maximum(np.arange(len(rows)) + 1 - len(self.far), 0)
        progress = np.column_stack([times >= 0, times > 0, np.log1p(times / 5), times / 100])
        ranking = Stepwise(points, rewards, progress, steps=6).ranking()
        ordered = np.sort(rewards)
        ranks = sum(np.searchsorted(ordered, rewards, side) for side in ("left", "right"))
        scores = ndtri(ranks / (2 * len(rewards)))
        knobs, model = _fitted(points, scores, ranking)
        if model.negative_log_likelihood + 1 + math.log(len(default)) > scores @ scores / 2:
            return None  # Noise explains them as well.
        best = np.argsort(-model.predict(points[:, knobs])[0])[:_ELITE]
        blends = points[best].cumsum(axis=0) / np.arange(1, len(best) + 1)[:, None]
        means, explained = model.predict(np.vstack([default, blends])[:, knobs])
        errors = np.sqrt(np.maximum(model.covariance.variance - np.sum(explained**2, axis=0), 0))
        top = 1 + int(np.argmax((means - errors)[1:]))
        if means[top] - means[0] < math.hypot(errors[top], errors[0]):
            return None
        before, after = np.interp(means[[0, top]], np.sort(scores), ordered)
        steps = points[best[: max(top, 8)]].std(axis=0) + 0.01
        return Guess(rows[best[0]], blends[top - 1], float(after - before), steps)


def _fitted(points: Floats, scores: Floats, ranking: Ints) -> tuple[Ints, Surrogate]:
    """Choose the knobs, the length and the noise in turn, by their marginal likelihood."""

    def fit(count: int, length: float, noise: float) -> Surrogate:
        data = Data(points[:, ranking[:count]], scores, np.full(len(scores), noise**2))
        covariance = Matern(1.0, length * math.sqrt(data.points.shape[1]), 0.2)
        return Surrogate(data, np.zeros(len(scores)), covariance)

    count = min(_KNOB_COUNTS, key=lambda count: fit(count, 0.45, 0.5).negative_log_likelihood)
    noise = min(_NOISES, key=lambda noise: fit(count, 0.45, noise).negative_log_likelihood)
    fits = (fit(count, length, noise) for length in _LENGTHS)
    return ranking[:count], min(fits, key=lambda model: model.negative_log_likelihood)
