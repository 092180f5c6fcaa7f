"""HDBandit-Lasso-v0."""

import math
from typing import Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import BanditEnv, Common
from hdbandit_gym.rewards import lasso
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class LassoEnv(BanditEnv):
    """Choose a Lasso penalty for each feature of a real data set, and get R² on a random split.

    A round's regret is against the best ordinary Lasso on the same split, and can be negative.
    """

    instance: lasso.LassoInstance
    regret_against = "reference"

    def __init__(self, dataset: str = "diabetes", **common: Unpack[Common]) -> None:
        self._data = lasso.load(checks.choice("dataset", dataset, lasso.DATASETS))
        super().__init__(Cube(self._data[0].shape[1]), {"reward_range": (-1.0, 1.0)}, **common)

    def draw_instance(self, rng: np.random.Generator) -> lasso.LassoInstance:
        return lasso.LassoInstance(rng, *self._data)

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        self.played[:] = self.problem.action_set.project(action)
        split = self.stream.below(lasso.N_SPLITS)
        reward = self.instance.splits[split].score(self.instance.penalties(self.played))
        self.user_rewards[0] = reward
        return (
            reward,
            float(self.instance.reference_scores[split]) - reward,
            math.dist(action, self.played),
        )
