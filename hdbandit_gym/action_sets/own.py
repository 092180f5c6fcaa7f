"""A user's action set, written in plain Python."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.action_sets.base import ActionSet, check_dimension, generic_vector
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.callbacks import Callback, call
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_REQUIRED_METHODS = ("project", "argmax", "sample")
_MAX_DIMENSION = 10_000
"""It is lower than that of our own sets, since the bounds take two calls for each coordinate."""
_SLACK = 1e-6
"""The share of the set's width by which rounding may make a user's methods disagree."""
_SEEDS = 2**53
"""A seed reaches Python in a float64, which holds every integer below this."""


class PythonGeometry(NamedTuple):
    """The `Geometry` of a user's set, whose kernels call back into Python.

    Attributes
    ----------
    project_callback : Callback
        It takes x, and returns a point.
    argmax_callback : Callback
        It takes θ, and returns a point.
    sample_callback : Callback
        It takes an array that holds a seed, and returns a point.
    """

    project_callback: Callback
    argmax_callback: Callback
    sample_callback: Callback

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        call(self.project_callback, x, out)

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        call(self.argmax_callback, theta, out)

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        seed = out[:1]  # A kernel cannot allocate, so `out` lends the room.
        seed[0] = stream.below(_SEEDS)
        call(self.sample_callback, seed, out)


class OwnSet(ActionSet):
    """An action set made from a user's object. The compiled loop calls its methods as they are.

    d is the length of a sample, up to 10,000, and the bounds come from `argmax` along each axis.
    The center is the object's `center` if it has one, and otherwise the middle of the bounds.

    Parameters
    ----------
    own : object
        It has three methods, each of which returns a point of the set. `project(x)` may follow
        any rule that leaves the set's points alone. `argmax(theta)` maximizes ⟨x, θ⟩, and is
        never given zero. `sample(rng)` draws with a NumPy generator.

    Raises
    ------
    ValueError
        If a few trial calls show that the methods contradict each other.
    """

    def __init__(self, own: Any) -> None:
        self._own = own
        name = type(own).__name__
        drawn = own.sample(np.random.default_rng(0))
        sample = checks.array(f"{name}.sample(rng)", drawn, shape=(None,))
        d = check_dimension(len(sample))
        checks.integer(f"d, of a {name},", d, high=_MAX_DIMENSION)

        argmax = partial(_call_argmax, own, d)
        low = _extremes(argmax, d, sign=-1)
        high = _extremes(argmax, d, sign=1)
        center = getattr(own, "center", (low + high) / 2)
        center = checks.array(f"{name}.center", center, shape=(d,))

        geometry = PythonGeometry(
            project_callback=Callback(partial(_call_project, own, d), size=d),
            argmax_callback=Callback(argmax, size=d),
            sample_callback=Callback(partial(_call_sample, own, d), size=d),
        )
        super().__init__(geometry, center=center, low=low, high=high)

        slack = _SLACK * (high - low).max()
        self._check_argmax(sample, slack)
        self._check_project(sample, slack)

    def __repr__(self) -> str:
        return f"{type(self._own).__name__}(d={self.d})"

    def _check_argmax(self, sample: Floats, slack: float) -> None:
        """Refuse an `argmax` whose extremes do not enclose a sample."""
        is_outside = (sample < self.low - slack) | (sample > self.high + slack)
        if is_outside.any():
            i = int(is_outside.argmax())
            raise ValueError(
                f"{type(self._own).__name__}.argmax must maximize ⟨x, theta⟩, but by it "
                f"coordinate {i} runs from {self.low[i]:g} to {self.high[i]:g}, "
                f"and sample gave {sample[i]:g}"
            )

    def _check_project(self, sample: Floats, slack: float) -> None:
        """Refuse a `project` that moves a point which one of the other methods gave."""
        # The slack keeps θ from being zero where the sample is the center.
        theta = sample - self.center + slack
        points = {"sample": sample, "argmax": self.argmax(theta)}
        for method, point in points.items():
            if np.abs(self.project(point) - point).max() > slack:
                raise ValueError(
                    f"{type(self._own).__name__}.project must leave the set's points alone, but "
                    f"it moves {checks.brief(point)}, which {method} gave"
                )


def as_action_set(given: Any) -> ActionSet:
    """Return one of our action sets as it is, and make an `OwnSet` of a user's object.

    Parameters
    ----------
    given : ActionSet or object
        What the user gave as an action set.

    Raises
    ------
    ValueError
        If it is a class, or lacks one of `project`, `argmax` and `sample`.
    """
    # A user's subclass that writes the three methods in Python has no geometry.
    if isinstance(given, ActionSet) and "geometry" in vars(given):
        return given

    missing = [name for name in _REQUIRED_METHODS if not callable(getattr(given, name, None))]
    if missing:
        fault = f"lacks {', '.join(missing)}"
    elif isinstance(given, type):
        fault = "is a class: make one of it"
    else:
        return OwnSet(given)
    raise ValueError(
        "action_set must come from hdbandit_gym.action_sets, such as Cube(10), or be an object "
        f"with project, argmax and sample; got {checks.brief(given)}, which {fault}"
    )


def _extremes(argmax: Callable[[Floats], Floats], d: int, sign: int) -> Floats:
    """Return the largest value of each coordinate, or with a sign of −1 the least."""
    extremes = np.empty(d)
    for i in range(d):
        axis = np.zeros(d)
        axis[i] = 1.0
        extremes[i] = argmax(sign * axis)[i]
    return extremes


# The callbacks are partials of these functions, since closures could not be pickled.


def _call_project(own: Any, d: int, x: Floats) -> Floats:
    return _checked_result(own, "project", own.project(x), d)


def _call_argmax(own: Any, d: int, theta: Floats) -> Floats:
    if not theta.any():  # Any point is best, and a user's θ/‖θ‖ would be NaN.
        theta = generic_vector(d)
    return _checked_result(own, "argmax", own.argmax(theta), d)


def _call_sample(own: Any, d: int, seed: Floats) -> Floats:
    rng = np.random.default_rng(int(seed[0]))
    return _checked_result(own, "sample", own.sample(rng), d)


def _checked_result(own: Any, method: str, result: object, d: int) -> Floats:
    return checks.array(f"the result of {type(own).__name__}.{method}", result, (d,))
