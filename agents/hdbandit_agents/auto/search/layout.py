"""How the search sees a setting: numbers of unit range, and then a coordinate for each choice."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.support.arrays import Floats, Ints

SAME_PLACE = 1e-5
"""Points this close are one setting. It allows for actions that were rounded to float32."""
LEAST_STEP = 5 * SAME_PLACE


class Layout(NamedTuple):
    """The settings that there are. A *point* has the numbers first, and then the categories.

    A category has a coordinate for each of its choices, which is 1 for the one chosen.

    Attributes
    ----------
    numbers : ActionSet
        The set that the numbers lie in.
    default : ndarray
        The point to start from, and to compare with.
    steps : ndarray of shape (numbers.d,)
        The size of each number's first probes.
    nearest : callable
        Returns the point that would be played for any other.
    categories : sequence of slice
        The coordinates of each category.
    """

    numbers: ActionSet
    default: Floats
    steps: Floats
    nearest: Callable[[Floats], Floats]
    categories: Sequence[slice] = ()


class Box(NamedTuple):
    """The points that a row stands for: more than one, if it was clipped or left knobs out.

    Attributes
    ----------
    low, high : ndarray
        The corners.
    """

    low: Floats
    high: Floats

    def holds(self, point: Floats) -> bool:
        """Return whether playing a point would have given this row.

        Parameters
        ----------
        point : ndarray
            Any point of the layout.
        """
        if not self.low[0] - SAME_PLACE < point[0] < self.high[0] + SAME_PLACE:
            return False  # The first coordinate settles most rows.
        return bool(np.maximum(self.low - point, point - self.high).max() < SAME_PLACE)


class Row(NamedTuple):
    """One round.

    Attributes
    ----------
    number : int
        How many came before it.
    point : ndarray
        What was played.
    reward : float
        What it earned, or NaN if it failed.
    violation : float
        By how much it broke a constraint, if that is why it failed.
    """

    number: int
    point: Floats
    reward: float
    violation: float = 0.0


class Relabeling(NamedTuple):
    """The affine map from the points of one layout to those of another.

    Attributes
    ----------
    source : ndarray of int
        The old coordinate that each new one comes from.
    slopes, offsets : ndarray
        The line from that to the new one. A knob that is new has a slope of 0.
    """

    source: Ints
    slopes: Floats
    offsets: Floats

    def __call__(self, points: Floats) -> Floats:
        return self.offsets + self.slopes * points[..., self.source]


def in_unit_cube(points: Floats) -> np.ndarray:
    """Return whether each point lies in [0, 1]ᵈ, but for rounding.

    Parameters
    ----------
    points : ndarray of shape (d,) or (n, d)
        One point, or several.
    """
    return np.asarray(np.abs(points - 0.5).max(axis=-1) < 0.5 + SAME_PLACE)
