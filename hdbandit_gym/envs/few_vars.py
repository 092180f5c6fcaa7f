"""HDBandit-FewVars-v0."""

import math
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import Common, SyntheticEnv, refuse_resampling
from hdbandit_gym.envs.round import NOISES, Guard
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.generators import Generators, Rng
from hdbandit_gym.rewards.few_variables import (
    FAMILIES,
    FewVariables,
    FewVarsInstance,
    draw_reward,
    fixed,
    instance_of,
)
from hdbandit_gym.rewards.own import Function, own_reward
from hdbandit_gym.support.arrays import Floats


class FewVarsEnv(SyntheticEnv):
    """Actions in [0, 1]ᵈ, and a reward that depends on k hidden coordinates.

    `reward` may be your own function of those, or "module:name", with its maximizer as `best`.
    Unless `reward` or `noise` implies them, k is 2, `alpha` is 1 and `noise_std` is 0.1.
    """

    instance: FewVarsInstance

    def __init__(
        self,
        d: int = 20,
        k: int | None = None,
        reward: str | Function = "cone",
        alpha: float | None = None,
        noise: str = "gaussian",
        noise_std: float | None = None,
        best: ArrayLike | None = None,
        **common: Unpack[Common],
    ) -> None:
        cube = Cube(d)
        limits = (0.0, 1.0) if noise == "bernoulli" else (-math.inf, math.inf)
        own = own_reward(reward, best, k, Cube, limits)
        if own:
            family, source = fixed(own.shape, own.best, None, own.peak), "best"
            self.guard = Guard.of(f"best={own.best.tolist()}", own.slack)
        else:
            family, source = FAMILIES[checks.choice("reward", reward, FAMILIES)], f"{reward=}"
        self._family = family
        if family.k is not None:
            k = checks.implied("k", k, family.k, source)
            checks.integer(f"d, with {source},", d, low=family.k)
        if family.k == cube.d:  # Such a shape is fixed, so only its coordinates are drawn.
            refuse_resampling(common, f"{source} and d={k}")
        if family.alpha is not None:
            alpha = checks.implied("alpha", alpha, family.alpha, source)
        if checks.choice("noise", noise, NOISES) == "bernoulli":
            noise_std = checks.implied("noise_std", noise_std, 0.5, "noise='bernoulli'")
        noise_std = checks.real("noise_std", 0.1 if noise_std is None else noise_std, at_least=0)
        unbounded = own and noise != "bernoulli"
        facts = {
            "structure": "few_variables",
            "k": min(2, cube.d) if k is None else k,
            "alpha": 1.0 if alpha is None else alpha,
            "noise_std": noise_std,
            "reward_range": None if unbounded else _reward_range(noise, noise_std),
        }
        super().__init__(cube, facts, noise, **common)

    def draw_instance(self, rng: np.random.Generator) -> FewVarsInstance:
        return instance_of(*self._draw(rng), self.problem.d)

    def draw_rewards(self, rngs: Generators) -> Any:
        return self._draw(rngs)[0] if self._family.broadcasts else super().draw_rewards(rngs)

    def _draw(self, rng: Rng) -> tuple[FewVariables, Floats]:
        problem = self.problem
        assert problem.k is not None
        assert problem.alpha is not None
        return draw_reward(rng, self._family, problem.d, problem.k, problem.alpha)


def _reward_range(noise: str, noise_std: float) -> tuple[float, float] | None:
    if noise == "bernoulli" or noise_std == 0:
        return 0.0, 1.0
    if noise == "uniform":
        return -math.sqrt(3) * noise_std, 1 + math.sqrt(3) * noise_std
    return None
