"""Data sets that come with scikit-learn. Each environment that uses one credits its authors."""

import numpy as np

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

TRAINING_ROWS = 100
"""A model is fitted to so few rows that its settings matter, and that a fit takes milliseconds."""

_LEAST_DEVIATION = 1e-12  # keeps a constant column from being divided by zero


def bundled(name: str, extra: str) -> tuple[Floats, Floats]:
    """Load a data set that comes with scikit-learn.

    Parameters
    ----------
    name : str
        What follows `load_` in scikit-learn's name for it, such as "wine".
    extra : str
        The extra that the error names if scikit-learn is not installed.

    Returns
    -------
    features : ndarray of shape (rows, columns)
        The features, in their own units.
    target : ndarray of shape (rows,)
        The class or the number to predict.
    """
    datasets = checks.extra("sklearn.datasets", extra)
    load = getattr(datasets, f"load_{name}")
    features, target = load(return_X_y=True)
    return features, target


def standardized(values: Floats) -> Floats:
    """Return a copy in which each column has mean 0 and, unless it is constant, variance 1.

    Parameters
    ----------
    values : ndarray of shape (rows,) or (rows, columns)
        A target, or a table of features.
    """
    deviations = np.maximum(values.std(axis=0), _LEAST_DEVIATION)
    standard: Floats = (values - values.mean(axis=0)) / deviations
    return standard
