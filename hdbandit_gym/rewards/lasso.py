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
"""The number of an instance's splits into training rows and held-out rows."""
LEAST_SCORE = -1.0
"""R² is cut off here, so that rewards are bounded."""

_DECADES = 3  # A penalty spans so many powers of ten as its coordinate runs from 0 to 1.
_N_REFERENCE_PENALTIES = 13  # four to a decade
# In R². Penalties that score this far below a larger one overfit, and smaller ones only more.
_PAST_THE_PEAK = 0.02
_TOLERANCE = 1e-6
_MAX_SWEEPS = 10**7  # The smallest penalties take some 10⁵.


def load(name: str) -> tuple[Floats, Floats]:
    """Load a data set as a regression problem.

    Parameters
    ----------
    name : str
        One of `DATASETS`.

    Returns
    -------
    features : ndarray of shape (rows, d)
        The standardized features. Those of "diabetes" include its quadratic terms.
    target : ndarray of shape (rows,)
        The standardized target. That of "digits" is whether the digit is odd.
    """
    features, target = bundled(name, extra="lasso")
    if name == "diabetes":
        first, second = np.triu_indices(features.shape[1])
        products = features[:, first] * features[:, second]
        features = np.column_stack([features, products])
    if name == "digits":
        target = target % 2
    return standardized(features), standardized(target)


class Split(NamedTuple):
    """Training rows and held-out rows, both centered by the training means.

    Attributes
    ----------
    features : ndarray of shape (TRAINING_ROWS, d)
        The features of the training rows.
    target : ndarray of shape (TRAINING_ROWS,)
        The target of the training rows.
    test_features : ndarray of shape (other rows, d)
        The features of the held-out rows.
    test_target : ndarray of shape (other rows,)
        The target of the held-out rows.
    """

    features: Floats
    target: Floats
    test_features: Floats
    test_target: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator, features: Floats, target: Floats) -> "Split":
        """Split a data set at random.

        Parameters
        ----------
        rng : Generator
            Chooses the training rows.
        features : ndarray of shape (rows, d)
            The features of all rows.
        target : ndarray of shape (rows,)
            The target of all rows.
        """
        train, test = np.split(rng.permutation(len(target)), [TRAINING_ROWS])
        # Centering takes the place of an intercept.
        features = features - features[train].mean(axis=0)
        target = target - target[train].mean()
        return cls(
            features=features[train],
            target=target[train],
            test_features=features[test],
            test_target=target[test],
        )

    def score(self, penalties: Floats) -> float:
        """Fit a weighted Lasso, and return its R² on the held-out rows, or at least −1.

        Parameters
        ----------
        penalties : ndarray of shape (d,)
            The λⱼ in ‖y − Xw‖²/2n + Σ λⱼ|wⱼ|.
        """
        errors = self.test_target - self.test_features @ self._fit(penalties)
        r_squared = 1 - float(np.mean(errors**2) / self.test_target.var())
        return max(LEAST_SCORE, r_squared)

    def _fit(self, penalties: Floats) -> Floats:
        """Return the weights w of the weighted Lasso on the training rows."""
        from sklearn.linear_model import lasso_path

        # Dividing each feature by its penalty turns a weighted Lasso into a plain one.
        scaled = np.asfortranarray(self.features / penalties)
        _, path, _ = lasso_path(
            scaled,
            self.target.copy(),  # The original is read-only.
            alphas=[1.0],
            precompute=scaled.T @ scaled,
            Xy=self.target @ scaled,
            check_input=False,
            tol=_TOLERANCE,
            max_iter=_MAX_SWEEPS,
        )
        weights: Floats = path[:, 0] / penalties
        return weights


class LassoInstance(Frozen):
    """A fixed set of splits. The optimum is unknown, so regret is against a reference.

    The reference is the ordinary Lasso: the best among 13 actions that give all features one
    penalty. An agent can beat it.

    Parameters
    ----------
    rng : Generator
        Draws the splits.
    features : ndarray of shape (rows, d)
        The standardized features.
    target : ndarray of shape (rows,)
        The standardized target.

    Attributes
    ----------
    splits : tuple of Split
        The `N_SPLITS` splits, of which each round takes one.
    optimal_action : ndarray of shape (d,)
        The reference.
    optimal_value : float
        The reference's mean score.
    reference_scores : ndarray of shape (N_SPLITS,)
        The reference's score on each split.
    """

    def __init__(self, rng: np.random.Generator, features: Floats, target: Floats) -> None:
        self.splits = tuple(Split.draw(rng, features, target) for _ in range(N_SPLITS))
        # At this penalty, an ordinary Lasso on all the data drops every feature.
        self._largest_penalty = float(np.abs(target @ features).max() / len(target))
        reference, scores = self._best_ordinary_lasso(d=features.shape[1])
        self.optimal_action: Floats = reference
        self.reference_scores: Floats = np.array(scores)
        self.optimal_value = float(self.reference_scores.mean())

    def penalties(self, x: Floats) -> Floats:
        """Return each feature's penalty, λⱼ = λ_max·10^(3(xⱼ − 1)).

        Parameters
        ----------
        x : ndarray of shape (d,)
            An action.
        """
        return self._largest_penalty * 10.0 ** (_DECADES * (x - 1))

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        """Return the mean score over all splits, which takes a fit for each.

        Parameters
        ----------
        x : array_like of shape (d,)
            The point, which is not projected onto the cube.
        t : int, default 0
            The round, which makes no difference.
        """
        point = checks.array("x", x, self.optimal_action.shape)
        return float(np.mean(self._scores(point)))

    def _scores(self, x: Floats) -> list[float]:
        penalties = self.penalties(x)
        return [split.score(penalties) for split in self.splits]

    def _best_ordinary_lasso(self, d: int) -> tuple[Floats, list[float]]:
        """Try ever smaller uniform penalties. Return the best action, and its scores."""
        levels = np.linspace(1, 0, _N_REFERENCE_PENALTIES)
        actions = np.outer(levels, np.ones(d))
        scores = []
        means = []
        for action in actions:
            scores.append(self._scores(action))
            means.append(np.mean(scores[-1]))
            if means[-1] < max(means) - _PAST_THE_PEAK:
                break  # The fits that remain are by far the slowest.
        best = int(np.argmax(means))
        return actions[best], scores[best]
