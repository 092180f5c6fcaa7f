"""Which knobs explain the rewards: stepwise regression on a parabola in each."""

import math

import numpy as np

from hdbandit_gym.support.arrays import Floats, Ints

MOST_KNOBS = 64
_SHORTLIST = 128


class Stepwise:
    """Adds the `steps` knobs that explain most, beyond what the `nuisance` columns do."""

    def __init__(self, points: Floats, rewards: Floats, nuisance: Floats, steps: int) -> None:
        self._d, self._freedom = points.shape[1], len(points) - nuisance.shape[1]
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
        for _ in range(min(steps, len(self._knobs), self._freedom // 5)):
            self._toggle(int(np.where(self._chosen, -1, self._changes()).argmax()))

    def ranking(self) -> Ints:
        """The likeliest knobs first."""
        return self._knobs[np.lexsort((-self._changes(), ~self._chosen))][:MOST_KNOBS]

    def shares(self, something_matters: bool) -> Floats:
        """Drop the knobs that could be chance, and share out what each of the others explains.

        The best of d idle knobs has a χ² near 2 ln d. The bar is lower where many remain.
        """
        while (count := int(self._chosen.sum())) > something_matters:
            changes = np.where(self._chosen, self._changes(), np.inf)
            lost = changes.min() / self._table[-1, -1]
            if (self._freedom - 2 * count) * math.log1p(lost) > 2 * math.log(self._d / count) + 9:
                break
            self._toggle(int(changes.argmin()))
        shares = np.zeros(self._d)
        shares[self._knobs] = self._chosen * self._changes()
        return shares / (shares.sum() or 1)

    def _changes(self) -> Floats:
        """For each knob, by how much adding or dropping it would change the residual squares."""
        (a, b), (aa, bb) = (
            np.split(v[:-1], 2) for v in (self._table[:, -1], self._table.diagonal())
        )
        ab = self._table.diagonal(len(a))[: len(a)]
        return np.asarray(np.abs(a**2 / aa + (b - ab / aa * a) ** 2 / (bb - ab**2 / aa)))

    def _toggle(self, knob: int) -> None:
        """Goodnight's sweep, which undoes itself, on the knob's two columns."""
        table = self._table
        for k in (knob, knob + len(self._knobs)):
            column, row, pivot = table[:, k].copy(), table[k] / table[k, k], table[k, k]
            table -= np.outer(column, row)
            table[k], table[:, k], table[k, k] = row, -column / pivot, 1 / pivot
        self._chosen[knob] ^= True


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
