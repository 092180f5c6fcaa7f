"""The exact Gaussian process on the few rows of a memory that lie nearest to a point."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.local.covariance import Covariance
from hdbandit_agents.models.local.memory import Memory
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_rows, dot, fill, multiply_lower, scale
from hdbandit_gym.support.arrays import Floats, Ints

_JITTER = 1e-9  # of a row's prior variance. It keeps the covariance matrix positive definite.


class Neighborhood(NamedTuple):
    """Up to m rows around a point, and what a prediction at that point needs of them.

    Attributes
    ----------
    size : ndarray of int, of shape (1,)
        How many rows it has. Past that, `root` and `coefficients` are zero.
    places : ndarray of int, of shape (m,)
        Where the memory has each.
    arms : ndarray of int, of shape (m,)
        Each row's arm.
    offsets : ndarray of shape (m, d)
        Each row's features less the point's, times the metric.
    squared_distances, closeness : ndarray of shape (m, m)
        The squared distance r² of every two rows, and exp(−r²/2).
    closeness_to_point : ndarray of shape (m,)
        The latter for each row and the point.
    targets : ndarray of shape (m,)
        Each row's mean reward, centered and in the model's unit.
    root : ndarray of shape (m, m)
        It is lower triangular, and rootᵀ · root is the inverse of the targets' covariance.
    coefficients : ndarray of shape (m,)
        That inverse times the targets.
    covariances, whitened : ndarray of shape (m,)
        Scratch space.
    """

    size: Ints
    places: Ints
    arms: Ints
    offsets: Floats
    squared_distances: Floats
    closeness: Floats
    closeness_to_point: Floats
    targets: Floats
    root: Floats
    coefficients: Floats
    covariances: Floats
    whitened: Floats

    @classmethod
    def empty(cls, d: int, m: int) -> "Neighborhood":
        """Return one that has no rows.

        Parameters
        ----------
        d : int
            The number of features.
        m : int
            The most rows that it takes.
        """
        return cls(
            size=np.zeros(1, np.int64),
            places=np.zeros(m, np.int64),
            arms=np.zeros(m, np.int64),
            offsets=np.zeros((m, d)),
            squared_distances=np.zeros((m, m)),
            closeness=np.zeros((m, m)),
            closeness_to_point=np.zeros(m),
            targets=np.zeros(m),
            root=np.zeros((m, m)),
            coefficients=np.zeros(m),
            covariances=np.zeros(m),
            whitened=np.zeros(m),
        )

    @long_kernel
    def gather(self, memory: Memory, x: Floats, metric: Floats) -> None:
        """Take the rows nearest to a point, and measure their distances.

        Parameters
        ----------
        memory : Memory
            All rows.
        x : ndarray of shape (d,)
            The point.
        metric : ndarray of shape (d,)
            What each feature is multiplied by.
        """
        self.size[0] = memory.find_nearest(self.places, x, metric)
        for j in range(len(x)):
            for i in range(self.size[0]):
                self.offsets[i, j] = (memory.features[j, self.places[i]] - x[j]) * metric[j]

        for i in range(self.size[0]):
            self.arms[i] = memory.arms[self.places[i]]
            to_point = memory.squared_distances[self.places[i]]
            self.closeness_to_point[i] = math.exp(-to_point / 2)
            for k in range(i + 1):
                both_to_point = to_point + memory.squared_distances[self.places[k]]
                squared = max(both_to_point - 2 * dot(self.offsets[i], self.offsets[k]), 0.0)
                self.squared_distances[i, k] = self.squared_distances[k, i] = squared
                self.closeness[i, k] = self.closeness[k, i] = math.exp(-squared / 2)

    @long_kernel
    def condition(self, memory: Memory, covariance: Covariance, center: float, unit: float) -> None:
        """After `gather`, write `targets`, `root` and `coefficients`.

        Parameters
        ----------
        memory : Memory
            It has the rows' rewards.
        covariance : Covariance
            The prior.
        center, unit : float
            The prior's mean, and its unit of rewards.
        """
        for i in range(len(self.root)):
            fill(self.root[i], 0.0)
        fill(self.targets, 0.0)
        fill(self.covariances, 0.0)
        for i in range(self.size[0]):
            place = self.places[i]
            self.targets[i] = (memory.means[place] - center) / unit
            self._extend_root(i, covariance, covariance.noise / memory.counts[place])

        multiply_lower(self.whitened, self.root, self.targets)
        fill(self.coefficients, 0.0)
        add_rows(self.coefficients, self.whitened, self.root)

    @long_kernel
    def posterior(self, covariance: Covariance, arm: int) -> tuple[float, float]:
        """After `condition`, return the mean and the variance of an arm's target at the point.

        Parameters
        ----------
        covariance : Covariance
            The prior.
        arm : int
            The arm.
        """
        for i in range(self.size[0]):
            self.covariances[i] = covariance.between(arm, self.arms[i], self.closeness_to_point[i])
        multiply_lower(self.whitened, self.root, self.covariances)
        variance = covariance.between(arm, arm, 1.0) - dot(self.whitened, self.whitened)
        return dot(self.covariances, self.coefficients), max(variance, 0.0)

    @kernel
    def _extend_root(self, i: int, covariance: Covariance, noise: float) -> None:
        """Write row i of `root`: that target less its prediction from earlier ones, scaled."""
        arm = self.arms[i]
        for k in range(i):
            self.covariances[k] = covariance.between(arm, self.arms[k], self.closeness[i, k])
        multiply_lower(self.whitened, self.root, self.covariances)
        prior_variance = covariance.between(arm, arm, 1.0)
        unexplained = max(prior_variance - dot(self.whitened, self.whitened), 0.0)

        root_row = self.root[i]
        add_rows(root_row, self.whitened, self.root[:i])
        root_row[i] = -1.0
        scale(root_row, -1 / math.sqrt(unexplained + noise + _JITTER * prior_variance))
