"""A quick ranking of the knobs: stepwise regression on a parabola in each."""

import numpy as np

from hdbandit_gym.support.arrays import Floats, Ints

MOST_KNOBS = 64
_SHORTLIST = 128


class Stepwise:
    """Adds the `steps` knobs that explain most, beyond what the `nuisance` columns do."""

    def __init__(self, points: Floats, rewards: Floats, nuisance: Floats, steps: int) -> None:
        centered = points - points.mean(axis=0)
        linear, square, scores = (
            _unit_residuals(values, nuisance)
            for values in (centered, centered**2, _tamed(rewards)[:, None])
        )
        promise = (scores.T @ linear)[0] ** 2 + (scores.T @ square)[0] ** 2
        self._knobs = np.argsort(-promise)[:_SHORTLIST]
        columns = np.hstack([linear[:, self._knobs], square[:, self._knobs], scores])
        self._table = columns.T @ columns + 1e-6 * np.eye(columns.shape[1])
        self._chosen = np.zeros(len(self._knobs), bool)
        for _ in range(min(steps, len(self._knobs), (len(points) - nuisance.shape[1]) // 5)):
            self._add(int(np.where(self._chosen, -1, self._changes()).argmax()))

    def ranking(self) -> Ints:
        """The likeliest knobs first."""
        return self._knobs[np.lexsort((-self._changes(), ~self._chosen))][:MOST_KNOBS]

    def _changes(self) -> Floats:
        """For each knob, by how much adding or dropping it would change the residual squares."""
        (a, b), (aa, bb) = (
            np.split(v[:-1], 2) for v in (self._table[:, -1], self._table.diagonal())
        )
        ab = self._table.diagonal(len(a))[: len(a)]
        return np.asarray(np.abs(a**2 / aa + (b - ab / aa * a) ** 2 / (bb - ab**2 / aa)))

    def _add(self, knob: int) -> None:
        """Goodnight's sweep on the knob's two columns."""
        table = self._table
        for k in (knob, knob + len(self._knobs)):
            column, row, pivot = table[:, k].copy(), table[k] / table[k, k], table[k, k]
            table -= np.outer(column, row)
            table[k], table[:, k], table[k, k] = row, -column / pivot, 1 / pivot
        self._chosen[knob] = True


def _tamed(rewards: Floats) -> Floats:
    """From 0 to 1, with the extreme 3% at each end pulled in."""
    ordered, trimmed = np.sort(rewards), (len(rewards) + 25) // 33
    if ordered[trimmed] == ordered[-1 - trimmed]:
        trimmed = 0
    low, high = ordered[trimmed], ordered[-1 - trimmed]
    return np.asarray((rewards.clip(low, high) - low) / ((high - low) or 1))


def _unit_residuals(values: Floats, nuisance: Floats) -> Floats:
    residuals = values - nuisance @ (np.linalg.pinv(nuisance) @ values)
    return np.asarray(residuals / (np.linalg.norm(residuals, axis=0) + 1e-6))
