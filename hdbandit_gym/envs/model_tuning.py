"""HDBandit-ModelTuning-v0: the hyperparameters of a scikit-learn classifier, on real data."""

from typing import Unpack

from numpy.typing import ArrayLike

from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.black_box import TrialEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.classifiers import MODELS
from hdbandit_gym.rewards.datasets import bundled

_DATASETS = ("digits", "breast_cancer", "wine")
_MAX_DECOYS = checks.MAX_DIMENSION // 2


class ModelTuningEnv(TrialEnv):
    """Choose the settings of a scikit-learn classifier, and get its accuracy on a random split.

    This is hyperparameter tuning on real data, made small enough that a round takes milliseconds.
    The question is whether an agent can beat the library's defaults, when each measurement is noisy
    and many settings hardly matter. It needs the `sklearn` extra.

    ## Action Space

    A `Box` of shape `(d,)`, from 0 to 1. An action outside it is clipped. Each coordinate runs over
    the range of one setting, in the order below, and `decoys` more follow, which do nothing.
    `env.unwrapped.settings(x)` names the values.

    | `model` | Setting | Range | Scale | Default |
    |---|---|---|---|---|
    | `"svc"` | A factor for each of the n features | 0.1 to 10 | logarithmic | 1 |
    | | `C` | 0.001 to 1,000 | logarithmic | 1 |
    | | `gamma` | 0.01/n to 100/n | logarithmic | 1/n |
    | `"boosting"` | `n_estimators` | 2 to 20 | logarithmic, rounded | 20 |
    | | `learning_rate` | 0.005 to 2 | logarithmic | 0.1 |
    | | `max_depth` | 1 to 8 | linear, rounded | 3 |
    | | `min_samples_split` | 2 to 50 | logarithmic, rounded | 2 |
    | | `min_samples_leaf` | 1 to 30 | logarithmic, rounded | 1 |
    | | `subsample` | 0.2 to 1 | linear | 1 |
    | | `max_features` | 0.05 to 1 | logarithmic | 1 |

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    A round fits the classifier to 100 random rows of the standardized data, and pays its accuracy
    on 300 others (78 for "wine"). The optimum is unknown, so `info` has no regret. Compare rewards
    with those of the default.

    ## Starting State

    `reset(seed=...)` fixes the splits, of which each round takes a new one. `problem.default`,
    where agents start, gives each setting the default in the table.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    model : {"svc", "boosting"}, default "svc"
        The classifier: scikit-learn's `SVC`, or its `GradientBoostingClassifier`.
    dataset : {"digits", "breast_cancer", "wine"}, default "digits"
        The data set, which comes with scikit-learn. They have n = 64, 30 and 13 features.
    decoys : int, default 0
        The number of further coordinates that do nothing, at most 500,000.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : TrialInstance
        `mean_reward(x)` scores any action on eight splits that `instance_seed` fixes: repeatably,
        at the cost of eight rounds, and with the error of so small a sample. `optimal_action` and
        `optimal_value` are None.

    Notes
    -----
    To keep a round short, boosting gets at most 20 trees, where scikit-learn's default is 100, and
    only tells odd classes from even ones. The other defaults are scikit-learn's. Five of boosting's
    lie on the boundary of the cube.

    References
    ----------
    - "breast_cancer": Wolberg, Street and Mangasarian, Breast Cancer Wisconsin (Diagnostic), UCI
      repository.
    - "digits": Alpaydin and Kaynak, Optical Recognition of Handwritten Digits, UCI repository.
    - "wine": Aeberhard and Forina, Wine, UCI repository.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-ModelTuning-v0", dataset="wine")
    >>> default = env.unwrapped.problem.default
    >>> round(env.unwrapped.settings(default)["C"], 6)
    1.0
    >>> round(env.unwrapped.instance.mean_reward(default), 2)
    0.98
    """

    distributions = ("scikit-learn",)

    def __init__(
        self, model: str = "svc", dataset: str = "digits", decoys: int = 0, **common: Unpack[Common]
    ) -> None:
        build_tuning = MODELS[checks.choice("model", model, MODELS)]
        decoys = checks.integer("decoys", decoys, low=0, high=_MAX_DECOYS)
        dataset = checks.choice("dataset", dataset, _DATASETS)
        features, labels = bundled(dataset, extra="sklearn")
        self._tuning = build_tuning(features, labels, decoys)
        facts = {"reward_range": (0.0, 1.0), "default": self._tuning.default}
        super().__init__(self._tuning, facts, **common)

    def settings(self, x: ArrayLike) -> dict[str, float]:
        """Return the classifier's settings at an action, by name.

        Parameters
        ----------
        x : array_like of shape (d,)
            The action, which is clipped to the unit cube.
        """
        return self._tuning.settings(self.problem.action_set.project(x))
