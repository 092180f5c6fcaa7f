"""A user's action set, written in plain Python."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.action_sets.base import ActionSet, dimension
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.callbacks import Callback, call
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

METHODS = "project", "argmax", "sample"
MAX_DIMENSION = 10_000
"""Its box is found by two calls for each coordinate."""


class PythonGeometry(NamedTuple):
    projecting: Callback
    maximizing: Callback
    sampling: Callback

    @kernel
    def project(self, x: Floats, out: Floats) -> None:
        call(self.projecting, x, out)

    @kernel
    def argmax(self, theta: Floats, out: Floats) -> None:
        call(self.maximizing, theta, out)

    @kernel
    def sample(self, stream: Stream, out: Floats) -> None:
        out[0] = stream.below(2**53)  # the seed
        call(self.sampling, out[:1], out)


class OwnSet(ActionSet):
    """Any object with `project(x)`, `argmax(theta)` and `sample(rng)`, and perhaps a `center`."""

    def __init__(self, own: Any) -> None:
        self._own, name = own, type(own).__name__
        first = checks.array(f"{name}.sample(rng)", own.sample(np.random.default_rng(0)), (None,))
        d = checks.integer(f"d, of a {name},", dimension(len(first)), high=MAX_DIMENSION)
        calls = [partial(_answer, own, method, d) for method in METHODS]
        low, high = (
            np.array([calls[1](sign * np.eye(1, d, i)[0])[i] for i in range(d)]) for sign in (-1, 1)
        )
        center = checks.array(f"{name}.center", getattr(own, "center", (low + high) / 2), (d,))
        super().__init__(PythonGeometry(*(Callback(each, d) for each in calls)), center, low, high)
        slack = 1e-6 * (high - low).max()
        if (outside := (first < low - slack) | (first > high + slack)).any():
            i = int(outside.argmax())
            raise ValueError(
                f"{name}.argmax must maximize ⟨x, theta⟩, but by it coordinate {i} runs from "
                f"{low[i]:g} to {high[i]:g}, and sample gave {first[i]:g}"
            )
        for source, point in ("sample", first), ("argmax", self.argmax(first - center + slack)):
            if np.abs(self.project(point) - point).max() > slack:
                raise ValueError(
                    f"{name}.project must leave the set's points alone, but it moves "
                    f"{checks.brief(point)}, which {source} gave"
                )

    def __repr__(self) -> str:
        return f"{type(self._own).__name__}(d={self.d})"


def _answer(own: Any, method: str, d: int, given: Floats) -> Floats:
    if method == "sample":
        answer = own.sample(np.random.default_rng(int(given[0])))
    elif method == "argmax" and not given.any():  # Any point is best, and θ/‖θ‖ would be NaN.
        answer = own.argmax(np.sin(np.arange(1.0, d + 1) ** 2))
    else:
        answer = getattr(own, method)(given)
    return checks.array(f"the result of {type(own).__name__}.{method}", answer, (d,))


def as_action_set(given: Any) -> ActionSet:
    if isinstance(given, ActionSet) and "geometry" in vars(given):
        return given
    missing = [name for name in METHODS if not callable(getattr(given, name, None))]
    if missing or isinstance(given, type):
        fault = f"lacks {', '.join(missing)}" if missing else "is a class: make one of it"
        raise ValueError(
            "action_set must come from hdbandit_gym.action_sets, such as Cube(10), or be an object "
            f"with project, argmax and sample; got {checks.brief(given)}, which {fault}"
        )
    return OwnSet(given)
