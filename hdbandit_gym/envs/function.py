"""HDBandit-Function-v0."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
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
    mean_reward: Callable[..., float]
    """The function itself, with whatever noise it has."""
    optimal_value: float | None
    optimal_action: None = None


class FunctionEnv(BlackBoxEnv):
    """Maximize your own `function`, or the one that "module:name" names, from `low` to `high`.

    `k` and `noise_std` only tell agents what you know: no noise is added. With `optimal_value`, a
    round's regret is that value minus the reward, noise included. `default` is the point that you
    would keep otherwise. `d` is needed only where neither it nor a bound is a list. `reset(seed)`
    fixes the function's noise, whether it takes a parameter `rng` or has generators of its own.
    """

    instance: FunctionInstance
    _generators: list[Any] | None = None
    _calls = 0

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
            points = {"low": low, "high": high, "default": 0 if default is None else default}
            sizes = [checks.array(name, point).size for name, point in points.items()]
            d = next((size for size in sizes if size != 1), 1)
        facts = {"k": k, "noise_std": noise_std, "default": default}
        super().__init__(Cube(d, low, high), facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> FunctionInstance:
        return self.instance

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_generators": None}  # Copies are not what the function draws from.

    def _begin_episode(self) -> None:
        self._calls = 0

    def _evaluate(self, point: Floats) -> tuple[float, float]:
        function, best = self.instance.mean_reward, self.instance.optimal_value
        self._calls += 1
        # It may make a generator when it is first needed, so look again as the calls double.
        if self._generators is None or self._calls.bit_count() == 1:
            self._generators = generators_behind(function)
        rng = np.random.default_rng(int(self.stream.bits()))
        with seeded(rng, self._generators):
            value = function(point, rng=rng) if self._takes_rng else function(point)
        return value, math.nan if best is None else best
