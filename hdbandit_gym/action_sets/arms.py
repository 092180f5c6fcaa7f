"""Numbered arms, whose rewards depend on a context."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.base import ActionSet
from hdbandit_gym.action_sets.finite import FiniteGeometry
from hdbandit_gym.inputs import checks

MAX_ARMS = 10_000


class Arms(ActionSet):
    """The integers from 0 to n − 1, as the actions of a contextual bandit.

    A `Problem` with these needs a `context_shape`. For arms that are fixed vectors, and have no
    contexts, take a `FiniteSet`.

    Parameters
    ----------
    n : int
        The number of arms, from 2 to 10,000.

    Attributes
    ----------
    n : int
        The number of arms.

    Examples
    --------
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Arms
    >>> arms = Arms(3)
    >>> arms.contains(2), arms.contains(3), arms.project(1.2)
    (True, False, 1)
    >>> problem = Problem(arms, context_shape=(20,))
    >>> problem.n_arms, problem.d
    (3, 20)
    """

    def __init__(self, n: int) -> None:
        self.n = checks.integer("the number of arms", n, low=2, high=MAX_ARMS)
        # To the base class, the arms are points on a line, and arm 0 is the center.
        points = np.arange(float(self.n))[:, None]
        super().__init__(FiniteGeometry(points), center=points[0], low=points[0], high=points[-1])

    def checked(self, name: str, value: Any) -> int:
        """Return an arm's number as an int, or raise a ValueError if it is not one.

        Parameters
        ----------
        name : str
            What to call the value in the error.
        value : object
            What the user gave.
        """
        # This runs in every round, and the full check is slow.
        if type(value) in (int, np.int64) and 0 <= value < self.n:
            return int(value)
        return checks.integer(name, value, low=0, high=self.n - 1)

    def project(self, x: ArrayLike) -> Any:
        """Return the nearest arm, as an int.

        Parameters
        ----------
        x : float
            Any finite number, or an array of one.
        """
        nearest = super().project(np.ravel(x))
        return int(nearest[0])

    def contains(self, x: ArrayLike) -> bool:
        """Return whether x is the number of an arm.

        Parameters
        ----------
        x : object
            Anything. A whole float counts as an integer.
        """
        try:
            self.checked("x", x)
        except ValueError:
            return False
        return True

    def sample(self, rng: np.random.Generator) -> Any:
        """Draw an arm uniformly, as an int.

        Parameters
        ----------
        rng : Generator
            The source of the draw.
        """
        return int(rng.integers(self.n))

    def __repr__(self) -> str:
        return f"Arms({self.n})"
