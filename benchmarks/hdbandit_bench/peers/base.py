"""What every peer without contexts shares: the box that it searches, and failed proposals."""

import math
from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.ask_and_tell import AskAndTell
from hdbandit_agents.failures import Failures
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball
from hdbandit_gym.seeding import seeded
from hdbandit_gym.support.arrays import Floats


class Peer(AskAndTell):
    """Another library's optimizer as an agent. A subclass writes `ask()` and `tell(reward)`.

    `ask` returns an action, and `tell` gets its reward, which is to be maximized. The two are
    called strictly in turn. An optimizer that works in the unit cube starts at `unit_start`, and
    `from_unit` turns its points into actions. Unless a subclass writes `recommend`, that gives the
    action with the highest reward.

    The library never hears of a skipped proposal. That is tried again close by, and if it keeps
    failing, the library is told the worst reward so far.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have no contexts.
    seed : int or None
        Fixes `rng`, from which the library should be seeded.

    Attributes
    ----------
    distribution : str
        The package that the peer adapts, as pip names it. Its version is part of a result's
        identity. A subclass sets it.
    largest_reward : float
        Rewards are clipped to this size before `tell` gets them. A subclass sets it if the
        library's arithmetic may overflow.
    low, high : ndarray of shape (d,)
        The corners of the box to search. For a ball of radius R its half-width is 2R/√d, at most R,
        widened to hold the default. For any other set it is the bounding box.

    Examples
    --------
    This peer climbs a hill by random steps.

    >>> from hdbandit_bench.peers import Peer
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> class HillClimber(Peer):
    ...     distribution = "numpy"
    ...
    ...     def ask(self):
    ...         best = self.to_unit(self.recommend())
    ...         return self.from_unit(self.rng.normal(best, 0.05))
    ...
    ...     def tell(self, reward):
    ...         pass  # `recommend` already remembers the best action.
    >>> agent = HillClimber(Problem(Cube(1, 0, 10)), seed=0)
    >>> for _ in range(100):
    ...     x = agent.act()
    ...     agent.update(x, -abs(x[0] - 8))
    >>> agent.recommend().round().tolist()
    [8.0]
    """

    distribution: str
    largest_reward = math.inf

    def __init__(self, problem: Problem, seed: int | None) -> None:
        super().__init__(problem, seed)
        if isinstance(problem.action_set, Ball):
            self.low, self.high = _box_for_ball(problem)
        self._failures = Failures()
        self._asked_action = problem.start  # the library's latest, for which others may stand in

    def skip(self, action: ArrayLike | None = None) -> None:
        """Abandon a proposal that could not be evaluated.

        Points close by stand in for it. Once those have failed too, it counts as a round with the
        worst reward so far.

        Parameters
        ----------
        action : array_like, optional
            The proposal. By default it is the latest.
        """
        if not self.abandon(action):
            return
        self._failures.streak += 1
        has_a_worst_reward = self.rounds > 0
        if self._failures.is_hopeless(self.rounds) and has_a_worst_reward:
            self._finish_round(self._lowest_reward)

    def own_global_random_state(self) -> AbstractContextManager[None]:
        """Return a context for calls of a library that draws from `np.random`.

        Within it the global generators are seeded from this agent. Afterwards they are restored.
        """
        return seeded(self.rng)

    def _propose(self) -> Floats:
        if self._failures.streak:
            action_set = self.problem.action_set
            return self._failures.stand_in(self._asked_action, action_set, self.rounds, self.rng)
        self._asked_action = super()._propose()
        return self._asked_action

    def _finish_round(self, reward: float) -> None:
        self._failures.end_streak(self.rounds)
        self._lowest_reward = min(self._lowest_reward, reward)
        clipped = min(max(reward, -self.largest_reward), self.largest_reward)
        super()._finish_round(clipped)


def _box_for_ball(problem: Problem) -> tuple[Floats, Floats]:
    """Return the corners of a box that gives an optimizer of boxes a fair chance on a ball.

    Nearly all of the bounding box lies outside the ball. A coordinate of a typical point of the
    ball has a size of R/√d, so this box reaches twice as far.
    """
    share_of_radius = min(1, 2 / math.sqrt(problem.d))
    reach = problem.action_set.high * share_of_radius
    return np.minimum(-reach, problem.start), np.maximum(reach, problem.start)


def padded(point: Floats) -> Floats:
    """Return a point with at least two coordinates, as `cma` needs. `from_unit` drops the extra.

    Parameters
    ----------
    point : ndarray of shape (d,)
        If it has one coordinate, that is repeated.
    """
    return np.resize(point, max(len(point), 2))
