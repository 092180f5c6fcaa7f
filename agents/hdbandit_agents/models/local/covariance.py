"""The covariance of the mean rewards of arm a at x and of arm a′ at x′, at a distance r:

shared + B[a, a′] · (level + amplitude · exp(−sharpness · r² / 2)).

B is 1 for the same arm. Between two arms it runs from −1/(arms − 1), where they gain only at each
other's cost, to 1, where they move as one. Rewards are in units of half their range.
"""

import math
from typing import NamedTuple

from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import sigmoid
from hdbandit_gym.support.arrays import Floats

SHARED, LEVEL, AMPLITUDE, NOISE, SHARPNESS, AGREEMENT = range(6)
"""The places of the hyperparameters. The last is stored as log odds, and the others as logs."""


class Covariance(NamedTuple):
    """The covariance function, for some values of its hyperparameters.

    Attributes
    ----------
    shared, level, amplitude : float
        The variances of the formula.
    noise : float
        The variance of one reward around its mean.
    between_arms : float
        B[a, a′] for two different arms.
    """

    shared: float
    level: float
    amplitude: float
    noise: float
    between_arms: float

    @kernel
    def coupling(self, arm: int, other_arm: int) -> float:
        """Return B for two arms.

        Parameters
        ----------
        arm, other_arm : int
            The arms.
        """
        return 1.0 if arm == other_arm else self.between_arms

    @kernel
    def between(self, arm: int, other_arm: int, closeness: float) -> float:
        """Return the covariance of two mean rewards.

        Parameters
        ----------
        arm, other_arm : int
            Their arms.
        closeness : float
            The exponential in the formula.
        """
        own_part = self.level + self.amplitude * closeness
        return self.shared + self.coupling(arm, other_arm) * own_part


@kernel
def covariance_of(hyperparameters: Floats, n_arms: int) -> Covariance:
    """Return the covariance function that some hyperparameters stand for.

    Parameters
    ----------
    hyperparameters : ndarray of shape (6,)
        In the order and the form of this module's places.
    n_arms : int
        The number of arms.
    """
    least_coupling = -1 / (n_arms - 1)
    return Covariance(
        math.exp(hyperparameters[SHARED]),
        math.exp(hyperparameters[LEVEL]),
        math.exp(hyperparameters[AMPLITUDE]),
        math.exp(hyperparameters[NOISE]),
        least_coupling + (1 - least_coupling) * sigmoid(hyperparameters[AGREEMENT]),
    )
