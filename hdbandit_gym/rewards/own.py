"""A user's function of the k hidden variables, with the maximizer that the user states."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.callbacks import Callback, call
from hdbandit_gym.support.arrays import Floats

Function = Callable[[Floats], float]


class PythonShape(NamedTuple):
    function: Callback
    scratch: Floats

    @kernel
    def value(self, u: Floats) -> float:
        call(self.function, u, self.scratch)
        return float(self.scratch[0])


class OwnReward(NamedTuple):
    shape: PythonShape
    best: Floats
    peak: float
    slack: float
    """By how much rounding may lift a value above `peak`."""


def own_reward(
    reward: Function | str,
    best: ArrayLike | None,
    k: int | None,
    domain: Callable[[int], ActionSet],
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> OwnReward | None:
    """None if `reward` is neither a function nor "module:name", and so should name a built-in."""
    if isinstance(reward, str) and ":" not in reward:
        if best is not None:
            raise ValueError(f"best is for a function of your own, and conflicts with {reward=}")
        return None
    function = checks.imported("reward", reward) if isinstance(reward, str) else reward
    if not callable(function):
        allowed = "a built-in name, a function or 'module:name'"
        raise ValueError(f"reward must be {allowed}, got {checks.brief(reward)}")
    if best is None:
        raise ValueError("a reward of your own needs best, the k numbers that maximize it")
    point = checks.array("best", np.atleast_1d(checks.array("best", best)), (None,))
    actions = domain(checks.implied("k", k, len(point), "best"))
    if not actions.contains(point):
        span = f"{actions}, which runs from {actions.low[0]:g} to {actions.high[0]:g}"
        raise ValueError(f"best must lie in {span}, got {checks.brief(best)}")
    shape = PythonShape(Callback(partial(_value, function, limits), 1), np.empty(1))
    point = actions.project(point)
    peak, again, rng = shape.value(point), shape.value(point), np.random.default_rng(0)
    if again != peak:
        raise ValueError(
            f"reward must be free of noise, which noise_std adds; got {peak} and {again} at best"
        )
    spread = np.median([abs(shape.value(actions.sample(rng)) - peak) for _ in range(5)])
    return OwnReward(shape, point, peak, 1e-9 * float(spread) + 1e-13 * abs(peak))


def _value(function: Function, limits: tuple[float, float], u: Floats) -> float:
    at = u.tolist()  # The function may change its argument.
    value = function(u)
    try:
        return checks.reward("it", value, *limits)
    except ValueError as error:
        raise ValueError(f"the reward at {checks.brief(at)} is refused: {error}") from None
