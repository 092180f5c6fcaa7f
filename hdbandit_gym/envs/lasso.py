"""HDBandit-Lasso-v0: the penalties of a weighted Lasso, on real data."""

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

    The Lasso is a linear regression that drops the features which do not earn their penalty. The
    ordinary one gives all features the same penalty. Here each has its own, which makes a real
    tuning problem with dozens of settings, of which few matter. It needs the `sklearn` extra.

    ## Action Space

    A `Box` of shape `(d,)`, from 0 to 1, with a coordinate for each feature. An action outside it
    is clipped. Feature j gets the penalty λⱼ = λ_max·10^(3(xⱼ − 1)), where λ_max is the penalty
    that drops every feature.

    | `dataset` | d | Target |
    |---|---|---|
    | `"diabetes"` | 65, which are its 10 features and their quadratic terms | Disease progression |
    | `"breast_cancer"` | 30 | The diagnosis |
    | `"digits"` | 64 | Whether the digit is odd |

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    A round picks one of 64 splits of the standardized data. It minimizes ‖y − Xw‖²/2n + Σ λⱼ|wⱼ| on
    100 rows, and pays R² on the others, but no less than −1. Small penalties make a round slower,
    as each fit runs until it converges.

    The optimum is unknown, so `info["regret"]` is against a reference on the same split: the best
    of 13 ordinary Lassos. An agent can beat it, and regret is then negative.

    ## Starting State

    `instance_seed` fixes the 64 splits, and `reset(seed=...)` which of them each round takes.
    `problem.default`, where agents start, is the center of the cube: the ordinary Lasso in the
    middle of the range of penalties.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    dataset : {"diabetes", "breast_cancer", "digits"}, default "diabetes"
        The data set, which comes with scikit-learn.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : LassoInstance
        The splits. `optimal_action` and `optimal_value` are those of the reference. `penalties(x)`
        gives each λⱼ, and `mean_reward(x)` the mean score over all 64 splits.

    References
    ----------
    - "diabetes": Efron, Hastie, Johnstone and Tibshirani, Least Angle Regression, 2004.
    - "breast_cancer": Wolberg, Street and Mangasarian, Breast Cancer Wisconsin (Diagnostic), UCI
      repository.
    - "digits": Alpaydin and Kaynak, Optical Recognition of Handwritten Digits, UCI repository.

    Examples
    --------
    The reference explains more of the variance than the default does:

    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-Lasso-v0")
    >>> instance = env.unwrapped.instance
    >>> round(instance.optimal_value, 2)
    0.44
    >>> round(instance.mean_reward(env.unwrapped.problem.default), 2)
    0.35
    """

    instance: lasso.LassoInstance
    regret_against = "reference"
    distributions = ("scikit-learn",)

    def __init__(self, dataset: str = "diabetes", **common: Unpack[Common]) -> None:
        dataset = checks.choice("dataset", dataset, lasso.DATASETS)
        self._features, self._target = lasso.load(dataset)
        cube = Cube(self._features.shape[1])
        facts = {"reward_range": (lasso.LEAST_SCORE, 1.0), "default": cube.center}
        super().__init__(cube, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> lasso.LassoInstance:
        return lasso.LassoInstance(rng, self._features, self._target)

    def _evaluate(self, point: Floats) -> tuple[float, float]:
        index = self.stream.below(lasso.N_SPLITS)
        split = self.instance.splits[index]
        reward = split.score(self.instance.penalties(point))
        return reward, float(self.instance.reference_scores[index])
