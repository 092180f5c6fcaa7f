"""Steer a linear agent around actions that keep failing. Its rewards say nothing of them."""

import numpy as np
from scipy.spatial.distance import cdist

from hdbandit_gym.action_sets import ActionSet, FiniteSet
from hdbandit_gym.action_sets.shape import reach
from hdbandit_gym.support.arrays import Floats, Ints

_MEMORY = 200  # outcomes, unless the set is finite
_SAME_POINT = 1e-6  # Points this close are one, with each coordinate in its unit.

# The search for the edge of a failing region tries steps from a safe point toward the proposal.
_STEPS = 32
_SHORTEST_STEP = 0.03  # as a share of the whole way
_SHARE_OF_COORDINATES = 0.7  # A step leaves some out, as often only a few cause the failure.


class FailureMap:
    """Remembers where one user's recent actions have failed, and where they have worked.

    A point has the strikes of a failure that lies nearer to it than any success does. A proposal
    with s strikes is tried again once in s³ rounds. So a fluke costs little, and a point that
    always fails is tried about n^¼ times in n rounds.

    Parameters
    ----------
    action_set : ActionSet
        The set that is played. On a finite one, a failure counts against its own arm alone.
    """

    def __init__(self, action_set: ActionSet) -> None:
        self._action_set = action_set
        self._units = reach(action_set)
        self._arms = action_set.points if isinstance(action_set, FiniteSet) else None
        self._points = np.zeros((0, action_set.d))  # the oldest first
        self._strikes = np.zeros(0, np.int64)  # for each point, and 0 for a success

    def add_success(self, action: Floats) -> None:
        """Record that an action has worked, which clears its strikes.

        Parameters
        ----------
        action : ndarray of shape (d,)
            What was played.
        """
        self._record(action, strikes=0)

    def add_failure(self, action: Floats, in_a_row: bool) -> None:
        """Record that an action has failed.

        Parameters
        ----------
        action : ndarray of shape (d,)
            What was tried.
        in_a_row : bool
            Whether the round before failed too. It may then be that everything fails for a while,
            so the action gets a first strike, but no further one.
        """
        strikes = self.strikes_at(action)
        if strikes == 0 or not in_a_row:
            strikes += 1
        self._record(action, strikes)

    def strikes_at(self, action: Floats) -> int:
        """Return the number of failures that count against an action.

        Parameters
        ----------
        action : ndarray of shape (d,)
            Any point of the set.
        """
        return int(self._strikes_of(action[None])[0])

    def steer(self, proposal: Floats, theta: Floats, rng: np.random.Generator) -> Floats:
        """Return the proposal, or else what to play in its place.

        With s strikes, the proposal itself is played once in s³ rounds. Up to once in s² rounds
        the substitute is for a random θ, and up to once in s it probes the failing region's edge.
        Otherwise it is the best action that is known to work.

        Parameters
        ----------
        proposal : ndarray of shape (d,)
            What the policy would play.
        theta : ndarray of shape (d,)
            The θ for which a substitute should be best.
        rng : numpy.random.Generator
            The agent's source of randomness.
        """
        draw = rng.random()
        strikes = self.strikes_at(proposal)
        if draw * strikes**3 < 1:
            return proposal
        if draw * strikes**2 < 1:
            # The policy explores with its proposal in mind, and would neglect the other actions.
            theta = rng.normal(size=len(theta)) / self._units
        # Other points with strikes get their retries by the same rule.
        safe = self.best_safe(proposal, theta, tolerated=draw ** (-1 / 3))
        if self._arms is not None or draw * strikes >= 1:
            return safe
        candidates = self._steps_toward(proposal, safe, rng)
        return self._best_among(candidates, theta, tolerated=0, otherwise=safe)

    def best_safe(self, proposal: Floats, theta: Floats, tolerated: float) -> Floats:
        """Return the proposal if it has few enough strikes, and else the best known substitute.

        If there is no substitute, the result is the proposal after all.

        Parameters
        ----------
        proposal : ndarray of shape (d,)
            What the agent would play.
        theta : ndarray of shape (d,)
            The θ for which a substitute should be best.
        tolerated : float
            The most strikes that an action may have.
        """
        if self.strikes_at(proposal) <= tolerated:
            return proposal
        known = self._points[self._strikes == 0] if self._arms is None else self._arms
        return self._best_among(known, theta, tolerated, otherwise=proposal)

    def _strikes_of(self, points: Floats) -> Ints:
        """Return the strikes of each row."""
        distances = cdist(points / self._units, self._points / self._units)
        if self._arms is None:
            to_successes = distances[:, self._strikes == 0]
            radius = to_successes.min(axis=1, initial=np.inf)[:, None]
        else:
            radius = _SAME_POINT
        nearby_strikes = np.where(distances < radius, self._strikes, 0)
        strikes: Ints = np.max(nearby_strikes, axis=1, initial=0)
        return strikes

    def _steps_toward(self, proposal: Floats, safe: Floats, rng: np.random.Generator) -> Floats:
        """Return `safe`, and random points of the set between it and the proposal, or aside."""
        way = proposal - safe
        d = len(way)
        shape = (_STEPS, d)
        steps = way * (rng.random(shape) < _SHARE_OF_COORDINATES)

        # Steps aside, mostly short ones, let the search move along the edge.
        typical_length = np.linalg.norm(way / self._units) / np.sqrt(d) * self._units
        spreads = typical_length * rng.random((_STEPS, 1)) ** 2
        steps += spreads * rng.normal(size=shape)

        steps *= np.geomspace(_SHORTEST_STEP, 1, _STEPS)[:, None]
        points = [self._action_set.project(point) for point in safe + steps]
        return np.array([safe, *points])

    def _best_among(
        self, points: Floats, theta: Floats, tolerated: float, otherwise: Floats
    ) -> Floats:
        allowed = points[self._strikes_of(points) <= tolerated]
        if len(allowed) == 0:
            return otherwise
        best: Floats = allowed[np.argmax(allowed @ theta)]
        return best.copy()

    def _record(self, action: Floats, strikes: int) -> None:
        """Replace the record of the same point, or in a full memory the commoner kind's oldest."""
        distances = np.abs((self._points - action) / self._units).max(axis=1)
        kept = distances > _SAME_POINT
        if self._arms is None and kept.sum() >= _MEMORY:
            is_failure = self._strikes > 0
            failures_are_commoner = is_failure.mean() > 0.5
            oldest = np.argmax(is_failure == failures_are_commoner)
            kept[oldest] = False
        self._points = np.vstack([self._points[kept], action])
        self._strikes = np.append(self._strikes[kept], strikes)
