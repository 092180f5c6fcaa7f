"""Functions of a few variables u, which the environments hide in many dimensions."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.support.arrays import Floats


class Shape(Protocol):
    def value(self, u: Floats) -> float: ...


class Cone(NamedTuple):
    """1 − (‖u − c‖ / √k)^α, which is α-Hölder with constant k^(−α/2)."""

    center: Floats
    alpha: float

    @kernel
    def value(self, u: Floats) -> float:
        distance = math.sqrt(squared_distance(u, self.center) / len(u))
        return 1 - (distance if self.alpha == 1 else math.pow(distance, self.alpha))


class Quadratic(NamedTuple):
    center: Floats

    @kernel
    def value(self, u: Floats) -> float:
        return 1 - squared_distance(u, self.center)


class Gaussians(NamedTuple):
    """The sum, or the largest, of height · exp(−‖u − center‖² / width) over several bumps."""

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
            total = total + bump if self.summed else max(total, bump)
        return total


class Interaction(NamedTuple):
    """½ + ½ ∏ cos 2π(uᵢ − cᵢ). For k > 1 no variable has an effect on average."""

    center: Floats

    @kernel
    def value(self, u: Floats) -> float:
        product = 1.0
        for i in range(len(u)):
            product *= math.cos(2 * math.pi * (u[i] - self.center[i]))
        return 0.5 + 0.5 * product


_BRANIN_LEAST, _BRANIN_LARGEST = 5 / (4 * math.pi), 308.12909601160663


class Branin(NamedTuple):
    """Branin's function, with its domain [−5, 10] × [0, 15] mapped to [low, 1]²."""

    low: float

    @property
    def optimum(self) -> Floats:
        return np.array([self.low + (1 - self.low) * share / 15 for share in (math.pi + 5, 2.275)])

    @kernel
    def value(self, u: Floats) -> float:
        x = 15 * (u[0] - self.low) / (1 - self.low) - 5
        y = 15 * (u[1] - self.low) / (1 - self.low)
        valley: float = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
        loss = valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10
        return 1 - (loss - _BRANIN_LEAST) / (_BRANIN_LARGEST - _BRANIN_LEAST)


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
    """Hartmann's function of six variables, negated and divided by its peak."""

    peak: float = 3.3223680114155156

    @property
    def optimum(self) -> Floats:
        return np.array(
            [0.201689511, 0.150010692, 0.476873974, 0.275332430, 0.311651617, 0.657300534]
        )

    @kernel
    def value(self, u: Floats) -> float:
        total = 0.0
        for term in range(4):
            exponent = 0.0
            for i in range(6):
                exponent -= _HARTMANN_SHARPNESS[term, i] * (u[i] - _HARTMANN_CENTERS[term, i]) ** 2
            total += _HARTMANN_HEIGHTS[term] * math.exp(exponent)
        return total / self.peak


class Levy(NamedTuple):
    """Levy's function on a box of side 20, with its optimum moved to `center`.

    It is divided by the largest value that the envelope of its oscillations takes in the box.
    """

    center: Floats

    @kernel
    def value(self, u: Floats) -> float:
        loss, envelope = math.sin(5 * math.pi * (u[0] - self.center[0])) ** 2, 1.0
        for i in range(len(u)):
            offset = 5 * (u[i] - self.center[i])
            reach = 5 * max(self.center[i], 1 - self.center[i])
            if i < len(u) - 1:
                loss += offset**2 * (1 + 10 * math.sin(math.pi * offset + 1) ** 2)
                envelope += 11 * reach**2
            else:
                loss += offset**2 * (1 + math.sin(2 * math.pi * offset) ** 2)
                envelope += 2 * reach**2
        return 1 - loss / envelope


class Ackley(NamedTuple):
    """Ackley's function on a box of side 65.536, with its optimum moved to `center`."""

    center: Floats

    @kernel
    def value(self, u: Floats) -> float:
        squares = cosines = 0.0
        for i in range(len(u)):
            z = 65.536 * (u[i] - self.center[i])
            squares += z * z
            cosines += math.cos(2 * math.pi * z)
        funnel = 20 * (1 - math.exp(-0.2 * math.sqrt(squares / len(u))))
        ripples = math.e - math.exp(cosines / len(u))
        return 1 - (funnel + ripples) / (20 + math.e - 1 / math.e)


class Garland(NamedTuple):
    """x(1 − x)(4 − √|sin 60x|), divided by its value at the highest cusp. It is ½-Hölder."""

    cusp: float = math.pi / 6

    @kernel
    def value(self, u: Floats) -> float:
        x: float = u[0]
        # A shift by whole periods makes the sine exactly 0 at the optimum.
        dent = math.sqrt(abs(math.sin(60 * (x - self.cusp))))
        return x * (1 - x) * (4 - dent) / (4 * self.cusp * (1 - self.cusp))
