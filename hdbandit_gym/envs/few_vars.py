"""HDBandit-FewVars-v0."""

import math
from typing import Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import Common, SyntheticEnv
from hdbandit_gym.envs.round import NOISES
from hdbandit_gym.rewards.few_variables import FAMILIES, FewVarsInstance, draw_instance
from hdbandit_gym.support import checks


class FewVarsEnv(SyntheticEnv):
    """Actions in [0, 1]ᵈ, and a reward that depends on k hidden coordinates.

    Unless `reward` or `noise` implies them, k is 2, `alpha` is 1 and `noise_std` is 0.1.
    """

    instance: FewVarsInstance

    def __init__(
        self,
        d: int = 20,
        k: int | None = None,
        reward: str = "cone",
        alpha: float | None = None,
        noise: str = "gaussian",
        noise_std: float | None = None,
        **common: Unpack[Common],
    ) -> None:
        cube = Cube(d)
        self.reward_name = checks.choice("reward", reward, FAMILIES)
        family, source = FAMILIES[reward], f"reward={reward!r}"
        if family.k is not None:
            k = checks.implied("k", k, family.k, source)
            checks.integer(f"d, with {source},", d, low=family.k)
        if family.alpha is not None:
            alpha = checks.implied("alpha", alpha, family.alpha, source)
        if checks.choice("noise", noise, NOISES) == "bernoulli":
            noise_std = checks.implied("noise_std", noise_std, 0.5, "noise='bernoulli'")
        noise_std = checks.real("noise_std", 0.1 if noise_std is None else noise_std, at_least=0)
        facts = {
            "structure": "few_variables",
            "k": min(2, cube.d) if k is None else k,
            "alpha": 1.0 if alpha is None else alpha,
            "noise_std": noise_std,
            "reward_range": _reward_range(noise, noise_std),
        }
        super().__init__(cube, facts, noise, **common)

    def draw_instance(self, rng: np.random.Generator) -> FewVarsInstance:
        problem = self.problem
        assert problem.k is not None
        assert problem.alpha is not None
        return draw_instance(rng, FAMILIES[self.reward_name], problem.d, problem.k, problem.alpha)


def _reward_range(noise: str, noise_std: float) -> tuple[float, float] | None:
    if noise == "bernoulli" or noise_std == 0:
        return 0.0, 1.0
    if noise == "uniform":
        return -math.sqrt(3) * noise_std, 1 + math.sqrt(3) * noise_std
    return None
