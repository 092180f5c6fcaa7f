"""The accuracy of scikit-learn's classifiers, as a function of their hyperparameters."""

import math
from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.rewards.datasets import TRAINING_ROWS, standardized
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen

_TEST_ROWS = 300  # or all that are left, if those are fewer


class Hyperparameter(NamedTuple):
    """A setting that runs from `low` to `high` as a coordinate runs from 0 to 1.

    Attributes
    ----------
    low, high : float
        The ends of its range.
    default : float
        The value that a user would keep otherwise.
    logarithmic : bool
        Whether equal steps of the coordinate multiply it by equal factors. Otherwise it is linear.
    whole : bool
        Whether it is rounded to an integer.
    """

    low: float
    high: float
    default: float
    logarithmic: bool = True
    whole: bool = False

    def value(self, x: float) -> float:
        """Return the setting at a coordinate.

        Parameters
        ----------
        x : float
            The coordinate, from 0 to 1.
        """
        if self.logarithmic:
            value = self.low * math.pow(self.high / self.low, x)
        else:
            value = self.low + (self.high - self.low) * x
        if self.whole:
            return round(value)
        return min(value, self.high)  # Rounding errors must not lift it out of its range.

    @property
    def default_coordinate(self) -> float:
        """The coordinate that gives the default."""
        warp = math.log10 if self.logarithmic else float
        return (warp(self.default) - warp(self.low)) / (warp(self.high) - warp(self.low))


class Tuning(Frozen):
    """A `Trial` that fits a classifier to random rows, and scores it on others.

    A subclass sets `hyperparameters` before it calls `__init__`, and implements `model`.

    Parameters
    ----------
    features : ndarray of shape (rows, columns)
        The features, which are standardized here.
    labels : ndarray of shape (rows,)
        The class of each row.
    decoys : int
        The number of coordinates that follow those of the hyperparameters, and do nothing.

    Attributes
    ----------
    hyperparameters : dict of Hyperparameter
        The settings by name, in the order of their coordinates.
    d : int
        The number of coordinates, decoys included.
    """

    hyperparameters: dict[str, Hyperparameter]

    def __init__(self, features: Floats, labels: Floats, decoys: int) -> None:
        self.features = standardized(features)
        self.labels = labels
        self.d = len(self.hyperparameters) + decoys

    @property
    def default(self) -> list[float]:
        """The point of the cube that gives every setting its default. Decoys are at ½."""
        coordinates = [each.default_coordinate for each in self.hyperparameters.values()]
        decoys = self.d - len(coordinates)
        return coordinates + [0.5] * decoys

    def settings(self, x: Floats) -> dict[str, float]:
        """Return the value of each hyperparameter, by name.

        Parameters
        ----------
        x : ndarray of shape (d,)
            A point of the unit cube.
        """
        coordinates = x.tolist()
        return {
            name: hyperparameter.value(coordinates[i])
            for i, (name, hyperparameter) in enumerate(self.hyperparameters.items())
        }

    def run(self, x: Floats, seed: int) -> float:
        from sklearn import config_context

        rows = np.random.default_rng(seed).permutation(len(self.labels))
        train = rows[:TRAINING_ROWS]
        test = rows[TRAINING_ROWS : TRAINING_ROWS + _TEST_ROWS]
        model, scales = self.model(self.settings(x), seed)
        # The data and the settings are known to be valid, and checking them would take time.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(self.features[train] * scales, self.labels[train])
            predictions = model.predict(self.features[test] * scales)
        return float(np.mean(predictions == self.labels[test]))

    def model(self, settings: dict[str, float], seed: int) -> tuple[Any, Floats | float]:
        """Build the classifier for some settings.

        Parameters
        ----------
        settings : dict
            The value of each hyperparameter.
        seed : int
            The classifier's `random_state`.

        Returns
        -------
        classifier : estimator
            It has not been fitted.
        scales : float or ndarray of shape (columns,)
            The factors by which its features are to be multiplied.
        """
        raise NotImplementedError


class _SVCTuning(Tuning):
    """A support vector classifier, with a scale for each feature, and then `C` and `gamma`."""

    def __init__(self, features: Floats, labels: Floats, decoys: int) -> None:
        n_features = features.shape[1]
        scale = Hyperparameter(low=0.1, high=10, default=1)
        self.hyperparameters = {f"scale_{i}": scale for i in range(n_features)} | {
            "C": Hyperparameter(low=1e-3, high=1e3, default=1),
            "gamma": Hyperparameter(
                low=0.01 / n_features, high=100 / n_features, default=1 / n_features
            ),
        }
        super().__init__(features, labels, decoys)

    def model(self, settings: dict[str, float], seed: int) -> tuple[Any, Floats | float]:
        from sklearn.svm import SVC

        *scales, penalty, gamma = settings.values()
        return SVC(C=penalty, gamma=gamma, random_state=seed), np.array(scales)


class _BoostingTuning(Tuning):
    """Gradient-boosted trees, cut down to keep a round short.

    They only tell odd classes from even ones, as ten classes would take ten times the trees. There
    are at most 20 trees, where scikit-learn has 100. The other defaults are scikit-learn's.
    """

    hyperparameters = {  # noqa: RUF012
        "n_estimators": Hyperparameter(low=2, high=20, default=20, whole=True),
        "learning_rate": Hyperparameter(low=0.005, high=2, default=0.1),
        "max_depth": Hyperparameter(low=1, high=8, default=3, logarithmic=False, whole=True),
        "min_samples_split": Hyperparameter(low=2, high=50, default=2, whole=True),
        "min_samples_leaf": Hyperparameter(low=1, high=30, default=1, whole=True),
        "subsample": Hyperparameter(low=0.2, high=1.0, default=1.0, logarithmic=False),
        "max_features": Hyperparameter(low=0.05, high=1.0, default=1.0),
    }

    def __init__(self, features: Floats, labels: Floats, decoys: int) -> None:
        super().__init__(features, labels % 2, decoys)

    def model(self, settings: dict[str, float], seed: int) -> tuple[Any, Floats | float]:
        from sklearn.ensemble import GradientBoostingClassifier

        return GradientBoostingClassifier(**settings, random_state=seed), 1.0


MODELS: dict[str, type[Tuning]] = {"svc": _SVCTuning, "boosting": _BoostingTuning}
"""The trial of each `model`."""
