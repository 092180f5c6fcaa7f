"""Functions of a few variables u, which the environments hide in many dimensions.

The literature's test functions are losses on domains of their own. Here each is turned into a
reward that is at most 1, on the unit cube.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.support.arrays import Floats


class Shape(Protocol):
    """A function of k variables: a NamedTuple whose `value` is a kernel."""

    def value(self, u: Floats) -> float:
        """Return the function's value, which is free of noise.

        Parameters
        ----------
        u : ndarray of shape (k,)
            The variables.
        """


class Cone(NamedTuple):
    """1 − (‖u − c‖ / √k)^α, which is α-Hölder with constant k^(−α/2).

    Attributes
    ----------
    center : ndarray of shape (k,)
        The tip c.
    alpha : float
        The exponent α. The smaller it is, the sharper the tip.
    """

    center: Floats
    alpha: float

    @kernel
    def value(self, u: Floats) -> float:
        drop = math.sqrt(squared_distance(u, self.center) / len(u))
        if self.alpha != 1:  # The usual case is spared the slow power.
            drop = math.pow(drop, self.alpha)
        return 1 - drop


class Quadratic(NamedTuple):
    """1 − ‖u − c‖².

    Attributes
    ----------
    center : ndarray of shape (k,)
        The maximizer c.
    """

    center: Floats

    @kernel
    def value(self, u: Floats) -> float:
        return 1 - squared_distance(u, self.center)


class Gaussians(NamedTuple):
    """The sum, or the largest, of height · exp(−‖u − center‖² / width) over several bumps.

    Attributes
    ----------
    centers : ndarray of shape (bumps, k)
        The center of each bump.
    heights : ndarray of shape (bumps,)
        The value of each bump at its center.
    widths : ndarray of shape (bumps,)
        The squared distance at which each bump has fallen to 1/e of its height.
    summed : bool
        Whether the bumps are added up. Otherwise the largest counts.
    """

    centers: Floats
    heights: Floats
    widths: Floats
    summed: bool

    @kernel
    def value(self, u: Floats) -> float:
        total = 0.0
        for i in range(len(self.heights)):
            exponent = -squared_distance(u, self.centers[i]) / self.widths[i]
            bump = self.heights[i] * math.exp(exponent)
            if self.summed:
                total += bump
            else:
                total = max(total, bump)
        return total


class Interaction(NamedTuple):
    """½ + ½ ∏ cos 2π(uᵢ − cᵢ). For k > 1, no variable has an effect on average.

    Attributes
    ----------
    center : ndarray of shape (k,)
        The point c, which is one of the maximizers.
    """

    center: Floats

    @kernel
    def value(self, u: Floats) -> float:
        product = 1.0
        for i in range(len(u)):
            product *= math.cos(2 * math.pi * (u[i] - self.center[i]))
        return 0.5 + 0.5 * product


# Branin's own domain is [−5, 10] × [0, 15].
_BRANIN_SIDE = 15
_BRANIN_LEFT = -5
_BRANIN_MINIMIZER = (math.pi, 2.275)  # one of three
_BRANIN_LEAST = 5 / (4 * math.pi)
_BRANIN_LARGEST = 308.12909601160663  # in the corner (−5, 0)


class Branin(NamedTuple):
    """Branin's function of two variables, negated and scaled to run from 0 to 1.

    Attributes
    ----------
    low : float
        Its domain, [−5, 10] × [0, 15], is mapped to [low, 1]².
    """

    low: float

    @property
    def optimum(self) -> Floats:
        """One of the three maximizers."""
        x, y = _BRANIN_MINIMIZER
        from_corner = np.array([x - _BRANIN_LEFT, y])
        optimum: Floats = self.low + (1 - self.low) * from_corner / _BRANIN_SIDE
        return optimum

    @kernel
    def value(self, u: Floats) -> float:
        x = _BRANIN_SIDE * (u[0] - self.low) / (1 - self.low) + _BRANIN_LEFT
        y = _BRANIN_SIDE * (u[1] - self.low) / (1 - self.low)
        valley: float = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
        loss = valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10
        return 1 - (loss - _BRANIN_LEAST) / (_BRANIN_LARGEST - _BRANIN_LEAST)


# Hartmann's function is a sum of four bumps in six variables. These have a row for each bump.
_HARTMANN_BUMPS = 4
_HARTMANN_VARIABLES = 6
_HARTMANN_HEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
_HARTMANN_SHARPNESS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_HARTMANN_CENTERS = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


class Hartmann6(NamedTuple):
    """Hartmann's function of six variables, negated and divided by its peak.

    Attributes
    ----------
    peak : float
        The largest value of the sum of its bumps.
    """

    peak: float = 3.3223680114155156

    @property
    def optimum(self) -> Floats:
        """The maximizer."""
        return np.array(
            [0.201689511, 0.150010692, 0.476873974, 0.275332430, 0.311651617, 0.657300534]
        )

    @kernel
    def value(self, u: Floats) -> float:
        total = 0.0
        for bump in range(_HARTMANN_BUMPS):
            exponent = 0.0
            for i in range(_HARTMANN_VARIABLES):
                offset = u[i] - _HARTMANN_CENTERS[bump, i]
                exponent -= _HARTMANN_SHARPNESS[bump, i] * offset**2
            total += _HARTMANN_HEIGHTS[bump] * math.exp(exponent)
        return total / self.peak


_LEVY_SCALE = 5  # the box's side of 20, over the 4 by which Levy's function divides its variables


class Levy(NamedTuple):
    """Levy's function on a box of side 20, negated, with its optimum moved to `center`.

    It is divided by the largest value that the envelope of its oscillations takes in the box.

    Attributes
    ----------
    center : ndarray of shape (k,)
        The maximizer.
    """

    center: Floats

    @kernel
    def value(self, u: Floats) -> float:
        # The envelope has each term of the loss with its sine at 1, in the farthest corner.
        loss = math.sin(_LEVY_SCALE * math.pi * (u[0] - self.center[0])) ** 2
        envelope = 1.0
        for i in range(len(u)):
            offset = _LEVY_SCALE * (u[i] - self.center[i])
            largest_offset = _LEVY_SCALE * max(self.center[i], 1 - self.center[i])
            if i < len(u) - 1:
                loss += offset**2 * (1 + 10 * math.sin(math.pi * offset + 1) ** 2)
                envelope += 11 * largest_offset**2
            else:
                loss += offset**2 * (1 + math.sin(2 * math.pi * offset) ** 2)
                envelope += 2 * largest_offset**2
        return 1 - loss / envelope


_ACKLEY_SIDE = 65.536
_ACKLEY_DEPTH = 20  # of the funnel
_ACKLEY_DECAY = 0.2  # the rate at which the funnel levels off
_ACKLEY_BOUND = _ACKLEY_DEPTH + math.e - 1 / math.e  # on the funnel and the ripples together


class Ackley(NamedTuple):
    """Ackley's function on a box of side 65.536, negated, with its optimum moved to `center`.

    Attributes
    ----------
    center : ndarray of shape (k,)
        The maximizer.
    """

    center: Floats

    @kernel
    def value(self, u: Floats) -> float:
        squares = 0.0
        cosines = 0.0
        for i in range(len(u)):
            offset = _ACKLEY_SIDE * (u[i] - self.center[i])
            squares += offset * offset
            cosines += math.cos(2 * math.pi * offset)
        distance = math.sqrt(squares / len(u))
        funnel = _ACKLEY_DEPTH * (1 - math.exp(-_ACKLEY_DECAY * distance))
        ripples = math.e - math.exp(cosines / len(u))
        return 1 - (funnel + ripples) / _ACKLEY_BOUND


class Garland(NamedTuple):
    """x(1 − x)(4 − √|sin 60x|), divided by its value at the highest cusp. It is ½-Hölder.

    Attributes
    ----------
    cusp : float
        The highest cusp: of all the zeros of sin 60x, the nearest to ½.
    """

    cusp: float = math.pi / 6

    @property
    def optimum(self) -> Floats:
        """The maximizer."""
        return np.array([self.cusp])

    @kernel
    def value(self, u: Floats) -> float:
        x: float = u[0]
        # A shift by whole periods makes the sine exactly 0 at the optimum.
        dent = math.sqrt(abs(math.sin(60 * (x - self.cusp))))
        peak = 4 * self.cusp * (1 - self.cusp)
        return x * (1 - x) * (4 - dent) / peak
