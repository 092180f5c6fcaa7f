"""What the peers that read contexts share.

Features come as a matrix. It has one row that all arms share, or else a row for each arm.
"""

import numpy as np

from hdbandit_agents import ContextualAgent
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class ContextualPeer(ContextualAgent):
    """Another library's contextual bandit as an agent.

    A subclass writes `_library_choice`, `_library_update` and `_library_scores`. They get the
    features as the library should: centered, if `center` is set, and always in their own scale.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have `Arms` and a `context_shape`.
    seed : int or None
        Fixes the peer's random choices.
    center : bool
        Whether to subtract each feature's mean over the rounds so far, as our agents do.
    """

    def __init__(self, problem: Problem, seed: int | None, *, center: bool) -> None:
        super().__init__(problem, seed=seed)
        self._centers_features = checks.flag("center", center)
        self._feature_totals = np.zeros(problem.d)

    def choose(self, context: Floats) -> int:
        return self._library_choice(self._features(context))

    def absorb(self, context: Floats, arm: int, reward: float) -> None:
        self._library_update(self._features(context), arm, reward)
        self._feature_totals += context.mean(axis=0)

    def scores(self, context: Floats) -> Floats:
        matrix = self._read("context", context)
        return self._library_scores(self._features(matrix))

    def _library_choice(self, features: Floats) -> int:
        """Return the arm that the library plays."""
        raise NotImplementedError

    def _library_update(self, features: Floats, arm: int, reward: float) -> None:
        """Hand a round to the library."""
        raise NotImplementedError

    def _library_scores(self, features: Floats) -> Floats:
        """Return the library's score for each arm."""
        raise NotImplementedError

    def _features(self, context: Floats) -> Floats:
        if not self._centers_features:
            return context
        # The mean counts this round too, so that the first one is centered as well.
        mean = (self._feature_totals + context.mean(axis=0)) / (self.rounds + 1)
        centered: Floats = context - mean
        return centered
