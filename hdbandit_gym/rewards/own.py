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
"""A user's reward, which takes the k hidden variables."""

UNLIMITED = (-math.inf, math.inf)
"""The `limits` of a reward that may have any finite value."""

# Rounding may lift a value above the peak by these shares of how much the function varies, and
# of the peak's own size. How much it varies is measured at a few random points.
_SLACK_OF_SPREAD = 1e-9
_SLACK_OF_PEAK = 1e-13
_SPREAD_SAMPLES = 5


class PythonShape(NamedTuple):
    """A `Shape` that calls plain Python, so that a user's function need not be compiled.

    Attributes
    ----------
    function : Callback
        Returns the value, as one number.
    scratch : ndarray of shape (1,)
        Receives that number.
    """

    function: Callback
    scratch: Floats

    @kernel
    def value(self, u: Floats) -> float:
        call(self.function, u, self.scratch)
        return float(self.scratch[0])


class OwnReward(NamedTuple):
    """A user's reward, checked and ready to be hidden in many dimensions.

    Attributes
    ----------
    shape : PythonShape
        The function.
    best : ndarray of shape (k,)
        The maximizer that the user has stated.
    peak : float
        The function's value there.
    slack : float
        By how much rounding may lift another value above `peak`.
    """

    shape: PythonShape
    best: Floats
    peak: float
    slack: float


def own_reward(
    reward: Function | str,
    *,
    best: ArrayLike | None,
    k: int | None,
    domain: Callable[[int], ActionSet],
    limits: tuple[float, float] = UNLIMITED,
) -> OwnReward | None:
    """Check an environment's `reward` and `best`, if the reward is the user's own.

    Parameters
    ----------
    reward : callable or str
        A function, its "module:name", or the name of a built-in reward.
    best : array_like of shape (k,) or None
        The function's maximizer. A built-in reward takes none.
    k : int or None
        The number of variables, if the user has given it. It must be the length of `best`.
    domain : callable
        Takes k, and returns the set in which the variables lie.
    limits : tuple of two floats, optional
        The least and the largest value that the function may return.

    Returns
    -------
    OwnReward or None
        None if `reward` is a plain name, which the caller must look up among its built-in ones.

    Raises
    ------
    ValueError
        If `best` is missing, needless or outside the domain, or if the function is noisy.
    """
    if isinstance(reward, str) and ":" not in reward:
        if best is not None:
            raise ValueError(f"best is for a function of your own, and conflicts with {reward=}")
        return None
    function = _as_function(reward)
    point, variables = _checked_best(best, k, domain)
    callback = Callback(partial(_checked_value, function, limits), size=1)
    shape = PythonShape(callback, scratch=np.empty(1))

    peak = shape.value(point)
    again = shape.value(point)
    if again != peak:
        raise ValueError(
            f"reward must be free of noise, which noise_std adds; got {peak} and {again} at best"
        )
    return OwnReward(shape=shape, best=point, peak=peak, slack=_slack(shape, peak, variables))


def _as_function(reward: Function | str) -> Function:
    function: Function = checks.imported("reward", reward) if isinstance(reward, str) else reward
    if not callable(function):
        allowed = "a built-in name, a function or 'module:name'"
        raise ValueError(f"reward must be {allowed}, got {checks.brief(reward)}")
    return function


def _checked_best(
    best: ArrayLike | None, k: int | None, domain: Callable[[int], ActionSet]
) -> tuple[Floats, ActionSet]:
    """Return the maximizer as a point of the domain, and that domain."""
    if best is None:
        raise ValueError("a reward of your own needs best, the k numbers that maximize it")
    numbers = np.atleast_1d(checks.array("best", best))  # For k = 1, a bare number will do.
    point = checks.array("best", numbers, (None,))
    variables = domain(checks.implied("k", k, len(point), "best"))
    if not variables.contains(point):
        span = f"{variables}, which runs from {variables.low[0]:g} to {variables.high[0]:g}"
        raise ValueError(f"best must lie in {span}, got {checks.brief(best)}")
    return variables.project(point), variables


def _slack(shape: PythonShape, peak: float, variables: ActionSet) -> float:
    rng = np.random.default_rng(0)
    gaps = []
    for _ in range(_SPREAD_SAMPLES):
        value = shape.value(variables.sample(rng))
        gaps.append(abs(value - peak))
    spread = float(np.median(gaps))
    return _SLACK_OF_SPREAD * spread + _SLACK_OF_PEAK * abs(peak)


def _checked_value(function: Function, limits: tuple[float, float], u: Floats) -> float:
    point = u.tolist()  # for the message, as the function may change its argument
    value = function(u)
    low, high = limits
    try:
        return checks.reward("it", value, low, high)
    except ValueError as error:
        raise ValueError(f"the reward at {checks.brief(point)} is refused: {error}") from None
