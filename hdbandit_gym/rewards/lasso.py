"""The held-out score of a weighted Lasso, on data sets that come with scikit-learn."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.datasets import TRAINING_ROWS, bundled, standardized
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen

DATASETS = ("diabetes", "breast_cancer", "digits")
N_SPLITS = 64
DECADES = 3
_PAST_THE_PEAK = 0.02
"""In R². Penalties that score this far below a larger one overfit, and smaller ones only more."""


def load(name: str) -> tuple[Floats, Floats]:
    """Standardized features and target."""
    features, target = bundled(name, "lasso")
    if name == "diabetes":
        first, second = np.triu_indices(features.shape[1])
        features = np.column_stack([features, features[:, first] * features[:, second]])
    if name == "digits":
        target = target % 2
    return standardized(features), standardized(target)


class Split(NamedTuple):
    """Training and held-out rows, both centered by the training means."""

    features: Floats
    target: Floats
    test_features: Floats
    test_target: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator, features: Floats, target: Floats) -> "Split":
        train, test = np.split(rng.permutation(len(target)), [TRAINING_ROWS])
        features, target = features - features[train].mean(axis=0), target - target[train].mean()
        return cls(features[train], target[train], features[test], target[test])

    def score(self, penalties: Floats) -> float:
        """R² on the held-out rows, and at least −1."""
        from sklearn.linear_model import lasso_path

        # Dividing a feature by its penalty turns a weighted Lasso into a plain one.
        scaled = np.asfortranarray(self.features / penalties)
        products = {"precompute": scaled.T @ scaled, "Xy": self.target @ scaled}
        stop = {"tol": 1e-6, "max_iter": 10**7}  # The smallest penalties take some 10⁵ sweeps.
        _, path, _ = lasso_path(
            scaled, self.target.copy(), alphas=[1.0], check_input=False, **products, **stop
        )
        errors = self.test_target - self.test_features @ (path[:, 0] / penalties)
        return max(-1.0, 1 - float(np.mean(errors**2) / self.test_target.var()))


class LassoInstance(Frozen):
    """A fixed set of splits. The optimum is unknown, so regret is against a reference.

    The reference is the ordinary Lasso: the best action among 13 that give all features one
    penalty. `optimal_action` and `optimal_value` are its, and an agent can beat them.
    """

    def __init__(self, rng: np.random.Generator, features: Floats, target: Floats) -> None:
        self.splits = tuple(Split.draw(rng, features, target) for _ in range(N_SPLITS))
        # At this penalty, an ordinary Lasso on all the data drops every feature.
        self._largest_penalty = float(np.abs(target @ features).max() / len(target))
        ordinary = np.outer(np.linspace(1, 0, 13), np.ones(features.shape[1]))
        scores, means = [], []
        for action in ordinary:
            scores.append(self._scores(action))
            means.append(np.mean(scores[-1]))
            if means[-1] < max(means) - _PAST_THE_PEAK:
                break  # The fits that remain are by far the slowest.
        best = int(np.argmax(means))
        self.optimal_action: Floats = ordinary[best]
        self.reference_scores: Floats = np.array(scores[best])
        self.optimal_value = float(self.reference_scores.mean())

    def penalties(self, x: Floats) -> Floats:
        return self._largest_penalty * 10.0 ** (DECADES * (x - 1))

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        return float(np.mean(self._scores(checks.array("x", x, self.optimal_action.shape))))

    def _scores(self, x: Floats) -> list[float]:
        return [split.score(self.penalties(x)) for split in self.splits]
