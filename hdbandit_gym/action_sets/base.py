"""The Python face of an action set. The mathematics is in its `geometry`."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import Names
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen

LEAST_EXTENT, LARGEST_EXTENT = 1e-150, 1e150
"""Between these, squared lengths neither vanish nor overflow."""


class Geometry(Protocol):
    """A set's kernels. Each writes a point of the set into `out`, which must not be the input."""

    def project(self, x: Floats, out: Floats) -> None: ...
    def argmax(self, theta: Floats, out: Floats) -> None: ...
    def sample(self, stream: Stream, out: Floats) -> None: ...


class ActionSet(Frozen):
    """A compact subset of ℝᵈ, with its `center`, inside the box from `low` to `high`."""

    names: Names | None = None
    """Those of the coordinates, if the set was built from a data frame or a named row."""

    def __init__(self, geometry: Geometry, center: Floats, low: Floats, high: Floats) -> None:
        within_reach(f"the points of a {type(self).__name__}", np.array([low, high]))
        if 0 < (width := np.max(high - low)) < LEAST_EXTENT:
            raise ValueError(
                f"a {type(self).__name__} must be at least {LEAST_EXTENT:g} wide, got {width:g}"
            )
        self.geometry = geometry
        self.center, self.low, self.high = center, low, high
        self.d = len(center)

    def project(self, x: ArrayLike) -> Floats:
        """The point of the set that an environment plays when it is given x."""
        out = np.empty(self.d)
        self.geometry.project(checks.array("x", x, (self.d,)), out)
        return out

    def contains(self, x: ArrayLike) -> bool:
        """Whether x lies in the set, up to the rounding of float32."""
        point = checks.numbers("x", x, None)
        if point.shape != (self.d,) or not np.isfinite(point).all():
            return False
        slack = 2e-7 * np.abs(self.center) + 5e-7 * (self.high - self.low)
        return bool((np.abs(self.project(point) - point) <= slack).all())

    def sample(self, rng: np.random.Generator) -> Floats:
        """A uniform point; on a surface, the projection of a uniform direction."""
        out = np.empty(self.d)
        self.geometry.sample(Stream.drawn_from(rng), out)
        return out

    def argmax(self, theta: ArrayLike) -> Floats:
        """A point of the set that maximizes ⟨x, θ⟩."""
        out = np.empty(self.d)
        self.geometry.argmax(checks.array("theta", theta, (self.d,)), out)
        return out

    def __repr__(self) -> str:
        return f"{type(self).__name__}(d={self.d})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            np.array_equal(value, getattr(other, name))
            for name, value in vars(self).items()
            if name not in ("geometry", "names")
        )

    def __hash__(self) -> int:
        return hash(repr(self))


def dimension(d: object) -> int:
    return checks.integer("d", d, high=checks.MAX_DIMENSION)


def within_reach(name: str, values: Floats) -> Floats:
    if not abs(farthest := values.flat[np.abs(values).argmax()]) <= LARGEST_EXTENT:
        raise ValueError(f"{name} must lie within ±{LARGEST_EXTENT:g}, got {farthest:g}")
    return values
