"""HDBandit-Lasso-v0."""

from typing import Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.black_box import BlackBoxEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards import lasso
from hdbandit_gym.support.arrays import Floats


class LassoEnv(BlackBoxEnv):
    """Choose a Lasso penalty for each feature of a real data set, and get R² on a random split.

    A round's regret is against the best ordinary Lasso on the same split, and can be negative.
    The default is the ordinary Lasso in the middle of the range of penalties.
    """

    instance: lasso.LassoInstance
    regret_against = "reference"
    distributions = ("scikit-learn",)

    def __init__(self, dataset: str = "diabetes", **common: Unpack[Common]) -> None:
        self._data = lasso.load(checks.choice("dataset", dataset, lasso.DATASETS))
        cube = Cube(self._data[0].shape[1])
        super().__init__(cube, {"reward_range": (-1.0, 1.0), "default": cube.center}, **common)

    def draw_instance(self, rng: np.random.Generator) -> lasso.LassoInstance:
        return lasso.LassoInstance(rng, *self._data)

    def _evaluate(self, point: Floats) -> tuple[float, float]:
        split = self.stream.below(lasso.N_SPLITS)
        reward = self.instance.splits[split].score(self.instance.penalties(point))
        return reward, float(self.instance.reference_scores[split])
