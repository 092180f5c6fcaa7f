"""HDBandit-Function-v0: a user's own function, between bounds."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.black_box import BlackBoxEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.seeding import generators_behind, seeded
from hdbandit_gym.support.arrays import Floats


@dataclass(frozen=True)
class FunctionInstance:
    """What is known of a user's function.

    Attributes
    ----------
    mean_reward : callable
        The function itself, with whatever noise it has.
    optimal_value : float or None
        Its largest mean, if the user has stated it.
    optimal_action : None
        It is unknown.
    """

    mean_reward: Callable[..., float]
    optimal_value: float | None
    optimal_action: None = None


class FunctionEnv(BlackBoxEnv):
    """Maximize your own function, between the bounds `low` and `high`.

    This turns any Python function of a vector, such as a simulation or a measurement, into an
    environment that agents and the benchmark can play. Each round calls it once.

    ## Action Space

    A `Box` of shape `(d,)`, from `low` to `high`. An action outside it is clipped.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The reward is `function(x)`, and no noise is added to it. With `optimal_value`, `info["regret"]`
    is that value minus the reward, the function's own noise included. Without it, `info` has no
    regret. The function's mean is unknown either way, so the benchmark scores no recommendation.

    If the function raises an error or gives no finite number, `step` raises
    `hdbandit_gym.envs.EvaluationError` with the round's number, and the round is not used up.

    ## Starting State

    `reset(seed=...)` fixes the function's own noise. The simplest way to have that is a parameter
    named `rng`, which gets a NumPy generator in each call. The notes say what else is seeded.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    function : callable or str
        Takes a float64 array of shape `(d,)`, and returns a number. It may be named as
        "module:name".
    low, high : float or array_like of shape (d,)
        The bounds: one number for all coordinates, or one for each.
    optimal_value : float, optional
        The function's largest mean, if you know it.
    k : int, optional
        Tells agents that at most so many coordinates matter.
    noise_std : float, optional
        Tells agents the standard deviation of the function's own noise.
    d : int, optional
        The number of coordinates. By default it is the length of `low`, `high` or `default`, or 1
        if none of them is a list.
    default : array_like of shape (d,), optional
        The point that you would keep otherwise. Agents start there.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : FunctionInstance
        `mean_reward` is the function itself, with its noise. `optimal_value` is the one that you
        gave, and `optimal_action` is None.

    Notes
    -----
    These are seeded for each call, and restored afterwards: the global generators of NumPy, Python
    and PyTorch, and the generators that the function reaches through its module, its closure or its
    object. A generator that the function creates in each call, with a seed or without, stays its
    own.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> def bowl(x):
    ...     return -((x[0] - 1) ** 2) - x[1] ** 2
    >>> env = gym.make("HDBandit-Function-v0", function=bowl, low=-5, high=5, d=2, optimal_value=0)
    >>> obs, info = env.reset(seed=0)
    >>> obs, reward, terminated, truncated, info = env.step([3, 1])
    >>> reward, info["regret"]
    (-5.0, 5.0)
    """

    instance: FunctionInstance

    def __init__(
        self,
        function: Callable[..., float] | str,
        low: ArrayLike,
        high: ArrayLike,
        optimal_value: float | None = None,
        k: int | None = None,
        noise_std: float | None = None,
        d: int | None = None,
        default: ArrayLike | None = None,
        **common: Unpack[Common],
    ) -> None:
        function = _as_callable(function)
        if optimal_value is None:
            self.regret_against = "nothing"  # So `info` has no regret.
        else:
            optimal_value = checks.real("optimal_value", optimal_value)
        self.instance = FunctionInstance(function, optimal_value)
        self._takes_rng = _takes_rng(function)
        self._generators: list[Any] | None = None  # those that the function can reach
        self._calls = 0  # in this episode

        if d is None:
            d = _implied_dimension(low, high, default)
        facts = {"k": k, "noise_std": noise_std, "default": default}
        super().__init__(Cube(d, low, high), facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> FunctionInstance:
        return self.instance

    def __getstate__(self) -> dict[str, Any]:
        # Copies of the generators would not be those that the function draws from.
        return vars(self) | {"_generators": None}

    def _begin_episode(self) -> None:
        self._calls = 0

    def _evaluate(self, point: Floats) -> tuple[float, float]:
        """Return the function's value, and the optimal value or NaN."""
        function = self.instance.mean_reward
        self._calls += 1
        # The function may make a generator when it first needs one, so look again as calls double.
        is_power_of_two = self._calls.bit_count() == 1
        if self._generators is None or is_power_of_two:
            self._generators = generators_behind(function)

        seed = int(self.stream.bits())  # from the episode's noise, which `reset` seeds
        rng = np.random.default_rng(seed)
        with seeded(rng, self._generators):
            value = function(point, rng=rng) if self._takes_rng else function(point)
        best = self.instance.optimal_value
        return value, math.nan if best is None else best


def _as_callable(given: Callable[..., float] | str) -> Callable[..., float]:
    function: Callable[..., float]
    function = checks.imported("function", given) if isinstance(given, str) else given
    if not callable(function):
        raise ValueError(f"function must be callable or 'module:name', got {checks.brief(given)}")
    return function


def _takes_rng(function: Callable[..., float]) -> bool:
    try:
        return "rng" in inspect.signature(function).parameters
    except ValueError:  # Some built-in functions have no signature.
        return False


def _implied_dimension(low: ArrayLike, high: ArrayLike, default: ArrayLike | None) -> int:
    """Return the length of the first of these that is more than one number, or else 1."""
    points = [checks.array("low", low), checks.array("high", high)]
    if default is not None:
        points.append(checks.array("default", default))
    for point in points:
        if point.size != 1:
            return point.size
    return 1
