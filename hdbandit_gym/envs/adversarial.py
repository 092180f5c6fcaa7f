"""HDBandit-FewVarsAdversarial-v0 and HDBandit-FewVarsSwitching-v0."""

from typing import Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import Common, SyntheticEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.adversarial import SCRIPTS, AdversarialInstance, draw_instance

MAX_HARDNESS = 100_000


class FewVarsSwitchingEnv(SyntheticEnv):
    """An adversary changes the reward, and changes the k active coordinates `hardness` − 1 times.

    Rewards lie in [0, 1] and have no noise. Regret is against the best fixed action over the whole
    horizon, so a round's regret can be negative.
    """

    instance: AdversarialInstance

    def __init__(
        self,
        d: int = 20,
        k: int = 2,
        alpha: float = 1.0,
        adversary: str = "drift",
        hardness: int = 5,
        **common: Unpack[Common],
    ) -> None:
        cube = Cube(d)
        self.reward_name = checks.choice("adversary", adversary, SCRIPTS)
        self._k = checks.integer("k", k, high=cube.d)
        self._alpha = checks.real("alpha", alpha, above=0, at_most=1)
        self._hardness = checks.integer("hardness", hardness, high=MAX_HARDNESS)
        if cube.d == 1 and self._hardness > 1:
            raise ValueError(f"hardness must be 1 with d=1, which has one tuple, got {hardness}")
        checks.size(
            f"hardness={hardness} with k={k}", 64 * self._hardness * self._k, "lower either"
        )
        facts = {
            "structure": "few_variables",
            "k": self._k,
            "alpha": self._alpha,
            "noise_std": 0.0,
            "reward_range": (0.0, 1.0),
            "adversarial": True,
            "hardness": self._hardness,
        }
        super().__init__(cube, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> AdversarialInstance:
        script, d = SCRIPTS[self.reward_name], self.problem.d
        return draw_instance(rng, script, d, self._k, self._alpha, self._hardness, self.horizon)


class FewVarsAdversarialEnv(FewVarsSwitchingEnv):
    """An adversary changes the reward over time, on k coordinates that stay the same."""

    def __init__(
        self,
        d: int = 20,
        k: int = 2,
        alpha: float = 1.0,
        adversary: str = "drift",
        **common: Unpack[Common],
    ) -> None:
        super().__init__(d, k, alpha, adversary, 1, **common)
