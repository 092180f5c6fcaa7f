"""Data sets that come with scikit-learn. docs/environments.md credits their authors."""

import numpy as np

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

TRAINING_ROWS = 100
"""So few that the settings matter, and that a fit takes milliseconds."""


def bundled(name: str, extra: str) -> tuple[Floats, Floats]:
    """Features and target."""
    features, target = getattr(checks.extra("sklearn.datasets", extra), f"load_{name}")(
        return_X_y=True
    )
    return features, target


def standardized(values: Floats) -> Floats:
    standard: Floats = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
    return standard
