"""Which knobs explain the rewards: stepwise selection of a Gaussian process's inputs.

A regression on parabolas would not do. Where they miss the shape, a few distant rows have large
residuals, and some idle knob explains those.
"""

import math

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

from hdbandit_agents.models.surrogate import Matern
from hdbandit_gym.support.arrays import Floats

_MOST_KNOBS, _FEWEST_ROWS = 16, 8
_EVIDENCE = 3.0  # the log likelihood that a knob must add, beyond the price of picking it from d
_PATIENCE = 2.0  # and what it may lack at first, since several knobs may show only together
# For the length, the noise and the background: first values, and the factors that tune them.
_SETTINGS, _FACTORS = np.array([1.0, 0.3, 0.1]), (1.7, 2.0, 4.0)
_WEIGHTS = 1.0, 0.4  # of a knob in the distance
_BOUNDS = np.array([[0.03, 0.003, 1e-5], [10, 30, 0.3]])


def shares(points: Floats, rewards: Floats) -> Floats:
    """Sobol's total index of each knob that stands out, over the rows, scaled to a sum of 1."""
    table = np.unique(np.column_stack([points, rewards]), axis=0)  # Exact repeats say nothing.
    points, rewards = table[:, :-1], table[:, -1]
    count, d = points.shape
    effects = np.zeros(d)
    if count < _FEWEST_ROWS or not np.ptp(rewards):
        return effects
    model = _selected(_Rows(points, rewards))
    fitted, others = model.predict(points), np.random.default_rng(0).permuted(points, axis=0)
    for knob in model.knobs:
        moved = np.where(np.arange(d) == knob, others, points)
        effects[knob] = np.mean((model.predict(moved) - fitted) ** 2)
    return effects / (effects.sum() or 1)


class _Rows:
    def __init__(self, points: Floats, rewards: Floats) -> None:
        self.points, centered = points, points - points.mean(axis=0)
        self.parabolas = np.hstack([centered, centered**2])
        self.background = Matern(1, 0.6 * math.sqrt(points.shape[1]), 0).at(cdist(points, points))
        gaps = rewards - np.median(rewards)
        usual = np.quantile(np.abs(gaps[gaps != 0]), 0.75)
        scores = np.arcsinh(gaps / (3 * usual))  # This pulls in the outliers.
        self.scores = (scores - scores.mean()) / scores.std()


class _Model:
    """A function of the weighted `knobs`, a background in all knobs for the rest, and noise."""

    def __init__(self, rows: _Rows, knobs: dict[int, float], settings: Floats) -> None:
        self.rows, self.knobs, self._settings = rows, knobs, settings
        (length, noise, background), count = settings, len(rows.scores)
        self._covariance = Matern(1, length, 0)
        prior = self._with_rows(rows.points) + background * rows.background
        self._root = cholesky(prior + noise**2 * np.eye(count), lower=True)
        white = self._white = solve_triangular(self._root, rows.scores, lower=True)
        # At the likeliest amplitude:
        self._cost = count / 2 * math.log(white @ white) + np.log(self._root.diagonal()).sum()

    def surprise(self) -> float:
        """Minus the log of its likelihood, and of the chance to pick these knobs."""
        return float(self._cost + math.log(math.comb(self.rows.points.shape[1], len(self.knobs))))

    def predict(self, points: Floats) -> Floats:
        return np.asarray(self._with_rows(points) @ solve_triangular(self._root.T, self._white))

    def grown(self) -> "_Model":
        """With the best of the three knobs whose parabolas explain most of the residuals."""
        columns = solve_triangular(self._root, self.rows.parabolas, lower=True)
        fits = (self._white @ columns) ** 2 / (np.sum(columns**2, axis=0) + 1e-12)
        ranked = np.argsort(-fits.reshape(2, -1).sum(axis=0))
        new = ranked[~np.isin(ranked, list(self.knobs))][:3]
        return self._best([self.knobs | {i: weight} for i in new for weight in _WEIGHTS])

    def shrunk(self) -> "_Model":
        pairs = self.knobs.items()
        return self._best([dict(pairs - {pair}) for pair in pairs])

    def tuned(self) -> "_Model":
        best = self
        for factors in np.exp(np.vstack([np.diag(np.log(_FACTORS) * sign) for sign in (-1, 1)])):
            for _ in range(4):
                trial = _Model(self.rows, self.knobs, (best._settings * factors).clip(*_BOUNDS))
                if trial._cost > best._cost - 0.3:
                    break
                best = trial
        return best

    def _best(self, choices: list[dict[int, float]]) -> "_Model":
        models = (_Model(self.rows, knobs, self._settings) for knobs in choices)
        return min(models, key=_Model.surprise).tuned()

    def _with_rows(self, points: Floats) -> Floats:
        knobs, weights = list(self.knobs), list(self.knobs.values())
        new, known = (each[:, knobs] * weights for each in (points, self.rows.points))
        return 1 + self._covariance.at(cdist(new, known))


def _selected(rows: _Rows) -> _Model:
    model = _Model(rows, {}, _SETTINGS).tuned()
    while len(model.knobs) < min(rows.points.shape[1], _MOST_KNOBS):
        if (grown := model.grown()).surprise() > model.surprise() + _PATIENCE:
            break
        model = grown
    while model.knobs and (shrunk := model.shrunk()).surprise() < model.surprise() + _EVIDENCE:
        model = shrunk
    return model
