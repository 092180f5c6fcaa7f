"""The rounds so far, in a bounded number of rows. A row stands for like rounds of one arm."""

from typing import NamedTuple

import numpy as np

from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import fill
from hdbandit_gym.support.arrays import Floats, Ints


class Memory(NamedTuple):
    """Rows of features, each with an arm and the rewards that it had there.

    Attributes
    ----------
    size : ndarray of int, of shape (1,)
        How many rows are in use.
    features : ndarray of shape (d, capacity)
        Each row's mean features. A row is a column here, so that a search is vectorized.
    arms : ndarray of int, of shape (capacity,)
        Each row's arm.
    counts : ndarray of shape (capacity,)
        How many rounds each row counts as.
    means, variances : ndarray of shape (capacity,)
        The mean and the variance of the rewards of those rounds.
    squared_distances : ndarray of shape (capacity,)
        From each row to the point of the latest search.
    """

    size: Ints
    features: Floats
    arms: Ints
    counts: Floats
    means: Floats
    variances: Floats
    squared_distances: Floats

    @classmethod
    def empty(cls, d: int, capacity: int) -> "Memory":
        """Return a memory with no rows in use.

        Parameters
        ----------
        d : int
            The number of features.
        capacity : int
            The most rows that it can hold.
        """
        return cls(
            size=np.zeros(1, np.int64),
            features=np.zeros((d, capacity)),
            arms=np.zeros(capacity, np.int64),
            counts=np.zeros(capacity),
            means=np.zeros(capacity),
            variances=np.zeros(capacity),
            squared_distances=np.zeros(capacity),
        )

    @long_kernel
    def find_nearest(self, nearest: Ints, x: Floats, metric: Floats) -> int:
        """Write the places of the rows nearest to a point, and return how many there are.

        Parameters
        ----------
        nearest : ndarray of int
            It gets the places, the nearest first, for as long as there are rows.
        x : ndarray of shape (d,)
            The point.
        metric : ndarray of shape (d,)
            What each feature is multiplied by.
        """
        distances = self.squared_distances[: self.size[0]]
        fill(distances, 0.0)
        for j in range(len(x)):
            if metric[j] != 0:
                _add_squares(distances, self.features[j], x[j], metric[j])

        found = 0
        for place in range(len(distances)):
            if found < len(nearest):
                found += 1
            elif distances[place] >= distances[nearest[-1]]:
                continue
            rank = found - 1
            while rank > 0 and distances[nearest[rank - 1]] > distances[place]:
                nearest[rank] = nearest[rank - 1]
                rank -= 1
            nearest[rank] = place
        return found

    @kernel
    def holds(self, place: int, x: Floats, arm: int) -> bool:
        """Say whether a row has exactly these features and this arm.

        Parameters
        ----------
        place : int
            The row.
        x : ndarray of shape (d,)
            The features.
        arm : int
            The arm.
        """
        if self.squared_distances[place] != 0 or self.arms[place] != arm:
            return False
        is_equal = True
        for j in range(len(x)):
            is_equal &= self.features[j, place] == x[j]
        return is_equal

    @kernel
    def write(self, place: int, x: Floats, arm: int, reward: float) -> None:
        """Make a row hold one round, in place of what it held.

        Parameters
        ----------
        place : int
            A row in use, or the first that is not.
        x : ndarray of shape (d,)
            The round's features.
        arm : int
            The arm played.
        reward : float
            What it paid.
        """
        self.size[0] = max(self.size[0], place + 1)
        for j in range(len(x)):
            self.features[j, place] = x[j]
        self.arms[place] = arm
        self.counts[place] = 1.0
        self.means[place] = reward
        self.variances[place] = 0.0

    @kernel
    def pool(self, place: int, count: float, mean: float, variance: float) -> None:
        """Add rewards to a row.

        Parameters
        ----------
        place : int
            The row.
        count : float
            How many rounds they count as.
        mean, variance : float
            Their mean and variance.
        """
        self.counts[place] += count
        share = count / self.counts[place]
        difference = mean - self.means[place]
        self.means[place] += share * difference
        self.variances[place] += share * (variance - self.variances[place])
        self.variances[place] += share * (1 - share) * difference**2

    @kernel
    def merge(self, kept: int, freed: int) -> None:
        """Add one row to another, whose features become the mean of both.

        Parameters
        ----------
        kept, freed : int
            Two rows of one arm. The second may then be written over.
        """
        self.pool(kept, self.counts[freed], self.means[freed], self.variances[freed])
        share = self.counts[freed] / self.counts[kept]
        for j in range(len(self.features)):
            self.features[j, kept] += share * (self.features[j, freed] - self.features[j, kept])


@kernel
def _add_squares(totals: Floats, values: Floats, origin: float, factor: float) -> None:
    for i in range(len(totals)):
        totals[i] += ((values[i] - origin) * factor) ** 2
