"""Weigh several models by how well their blend has predicted the rounds that came next.

This is stacking (Breiman, Stacked Regressions, 1996). Unlike posterior odds, it keeps two models in
play if both are wrong in different ways.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import dot
from hdbandit_gym.support.arrays import Bools, Floats


class Stacking(NamedTuple):
    """The weights, at least 0 and with a sum of 1, that have had the least squared error of late.

    Attributes
    ----------
    is_used : ndarray of bool, of shape (models,)
        Which models take part. The others keep a weight of 0.
    recency : float
        Round t weighs about tᵖ⁻¹ for this p, so that early misses fade.
    evenness : float
        How many rounds' worth of evidence draws the weights together.
    weights : ndarray of shape (models,)
        The weights.
    error_products : ndarray of shape (models, models)
        The mean product of every two models' errors.
    rounds : ndarray of shape (1,)
        How many rounds those count as.
    """

    is_used: Bools
    recency: float
    evenness: float
    weights: Floats
    error_products: Floats
    rounds: Floats

    @classmethod
    def even(cls, is_used: list[bool], *, recency: float, evenness: float) -> "Stacking":
        """Return equal weights.

        Parameters
        ----------
        is_used : list of bool
            Which models take part.
        recency, evenness : float
            As for the class.
        """
        return cls(
            is_used=np.array(is_used),
            recency=recency,
            evenness=evenness,
            weights=np.array(is_used) / sum(is_used),
            error_products=np.zeros((len(is_used), len(is_used))),
            rounds=np.zeros(1),
        )

    @kernel
    def error(self) -> float:
        """Return the root mean square of the errors that the present blend would have made."""
        squared = 0.0
        for i in range(len(self.weights)):
            squared += self.weights[i] * dot(self.error_products[i], self.weights)
        return math.sqrt(max(squared, 0.0))

    @long_kernel
    def add(self, errors: Floats) -> None:
        """Count a round, and move the weights toward the best ones.

        Parameters
        ----------
        errors : ndarray of shape (models,)
            The reward less each model's prediction, which it made before it had seen that round.
        """
        self.rounds[0] += 1
        share = self.recency / (self.rounds[0] + self.recency - 1)
        products = self.error_products
        for i in range(len(errors)):
            for k in range(len(errors)):
                products[i, k] += share * (errors[i] * errors[k] - products[i, k])

        penalty = self.evenness * share * self.error() ** 2
        for i in range(len(errors)):
            for k in range(i):
                if self.is_used[i] and self.is_used[k]:
                    self._trade(i, k, penalty)

    @kernel
    def _trade(self, i: int, k: int, penalty: float) -> None:
        """Move weight between two models, to the least squared error plus penalty · ‖weights‖²."""
        products = self.error_products
        weights = self.weights
        slope = dot(products[i], weights) - dot(products[k], weights)
        slope += penalty * (weights[i] - weights[k])
        curvature = products[i, i] + products[k, k] - 2 * products[i, k] + 2 * penalty
        if curvature > 0:
            move = min(max(-slope / curvature, -weights[i]), weights[k])
            weights[i] += move
            weights[k] -= move
