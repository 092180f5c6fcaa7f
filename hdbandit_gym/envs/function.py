"""HDBandit-Function-v0."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import BanditEnv, Common
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class EvaluationError(RuntimeError):
    """The function gave no reward. The round was not played: `skip` the action and go on."""


@dataclass(frozen=True)
class FunctionInstance:
    mean_reward: Callable[..., float]
    """The function itself, with whatever noise it has."""
    optimal_value: float | None
    optimal_action: None = None


class FunctionEnv(BanditEnv):
    """Maximize your own `function`, or the one that "module:name" names, from `low` to `high`.

    `k` and `noise_std` only tell agents what you know: no noise is added. With `optimal_value`, a
    round's regret is that value minus the reward, noise included. `d` is needed only where both
    bounds are single numbers. A function with a parameter `rng` gets a NumPy generator for its
    noise, which `reset(seed)` fixes.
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
        **common: Unpack[Common],
    ) -> None:
        found = checks.imported("function", function) if isinstance(function, str) else function
        if not callable(found):
            raise ValueError(
                f"function must be callable or 'module:name', got {checks.brief(function)}"
            )
        if optimal_value is None:
            self.regret_against = "nothing"
        else:
            optimal_value = checks.real("optimal_value", optimal_value)
        self.instance = FunctionInstance(found, optimal_value)
        self._takes_rng = False
        with suppress(ValueError):  # Some built-in functions have no signature.
            self._takes_rng = "rng" in inspect.signature(found).parameters
        if d is None:
            d = max(checks.array("low", low).size, checks.array("high", high).size)
        super().__init__(Cube(d, low, high), {"k": k, "noise_std": noise_std}, **common)

    def draw_instance(self, rng: np.random.Generator) -> FunctionInstance:
        return self.instance

    def _begin_episode(self) -> None:
        self._rng = np.random.Generator(np.random.PCG64(int(self.stream.bits())))

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        point = self.problem.action_set.project(action)
        try:
            extra = {"rng": self._rng} if self._takes_rng else {}
            reward = checks.reward("its value", self.instance.mean_reward(point.copy(), **extra))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise EvaluationError(f"the function failed in round {t + 1}: {cause}") from error
        self.played[:], self.user_rewards[0] = point, reward
        best = self.instance.optimal_value
        return reward, math.nan if best is None else best - reward, math.dist(action, point)
