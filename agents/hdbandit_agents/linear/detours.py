"""Steer a linear agent around actions that keep failing. Its rewards say nothing of them."""

import numpy as np
from scipy.spatial.distance import cdist

from hdbandit_gym.action_sets import ActionSet, FiniteSet
from hdbandit_gym.action_sets.shape import reach
from hdbandit_gym.support.arrays import Floats, Ints

_MEMORY = 200
_STEPS = 32


class Detours:
    """Remembers recent outcomes. A point is suspect if failures lie nearer to it than any success.

    Its strikes count the failures there. A suspect with s strikes is tried again once in s³
    rounds, so a fluke costs little, and a point that always fails is tried about n^¼ times.
    """

    def __init__(self, actions: ActionSet) -> None:
        self._actions, self._units = actions, reach(actions)
        self._arms = actions.points if isinstance(actions, FiniteSet) else None
        self._points = np.zeros((0, actions.d))
        self._strikes = np.zeros(0, np.int64)  # 0 for a success

    def succeeded(self, action: Floats) -> None:
        self._record(action, 0)

    def failed(self, action: Floats, in_a_row: bool) -> None:
        """After another failure, it may be that everything fails for now."""
        strikes = int(self.strikes(action[None])[0])
        self._record(action, max(strikes + (not in_a_row), 1))

    def strikes(self, points: Floats) -> Ints:
        distances = cdist(points / self._units, self._points / self._units)
        nearest_success = distances[:, self._strikes == 0].min(axis=1, initial=np.inf)
        # An arm answers for itself alone.
        radius = nearest_success[:, None] if self._arms is None else 1e-6
        strikes: Ints = np.max(self._strikes * (distances < radius), axis=1, initial=0)
        return strikes

    def around(self, proposal: Floats, theta: Floats, rng: np.random.Generator) -> Floats:
        """The proposal, or else what to play in its place."""
        luck, strikes = rng.random(), self.strikes(proposal[None])[0]
        if luck * strikes**3 < 1:
            return proposal
        if luck * strikes**2 < 1:  # The agent explores with the suspect in mind, and not the rest.
            theta = rng.normal(size=len(theta)) / self._units
        tried = self.best(proposal, theta, tolerated=luck ** (-1 / 3))
        if self._arms is not None or luck * strikes >= 1:
            return tried
        # Feel for the edge of the failing region, and along it.
        way = proposal - tried
        aside = np.linalg.norm(way / self._units) / np.sqrt(len(way)) * self._units
        steps = way * (rng.random((_STEPS, len(way))) < 0.7)
        steps += aside * rng.random((_STEPS, 1)) ** 2 * rng.normal(size=steps.shape)
        steps *= np.geomspace(0.03, 1, _STEPS)[:, None]
        points = np.array([tried, *map(self._actions.project, tried + steps)])
        return self._best_of(points, theta, 0, tried)

    def best(self, proposal: Floats, theta: Floats, tolerated: float) -> Floats:
        """The best action for θ with no more strikes than that: the proposal, or a known one."""
        known = self._points[self._strikes == 0] if self._arms is None else self._arms
        if self.strikes(proposal[None])[0] <= tolerated:
            return proposal
        return self._best_of(known, theta, tolerated, proposal)

    def _best_of(
        self, points: Floats, theta: Floats, tolerated: float, otherwise: Floats
    ) -> Floats:
        allowed = points[self.strikes(points) <= tolerated]
        best: Floats = allowed[np.argmax(allowed @ theta)].copy() if len(allowed) else otherwise
        return best

    def _record(self, action: Floats, strikes: int) -> None:
        """It replaces the record of the same point, or else the oldest of the commoner kind."""
        kept = np.abs((self._points - action) / self._units).max(axis=1) > 1e-6
        if kept.sum() >= _MEMORY and self._arms is None:
            failures = self._strikes > 0
            kept[np.argmax(failures == (failures.mean() > 0.5))] = False
        self._points = np.vstack([self._points[kept], action])
        self._strikes = np.append(self._strikes[kept], strikes)
