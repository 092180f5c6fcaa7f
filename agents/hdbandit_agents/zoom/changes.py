"""Notice that the reward has changed: a run of blocks that fall short of their predictions.

This is Page's CUSUM test. Page, Continuous Inspection Schemes, Biometrika 41, 1954.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.zoom.constants import subspace as tuned
from hdbandit_agents.zoom.search import BatchUCB
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.support.arrays import Floats

_EVIDENCE, _SQUARED_ERROR = range(2)  # the slots of `ChangeTest.state`


class ChangeTest(NamedTuple):
    """The evidence of a change. It carries over from epoch to epoch.

    Attributes
    ----------
    state : ndarray of shape (2,)
        The sum of the excess surprises, and the recent mean of the squared errors. Errors are
        shares of the gain, which is what the leader pays over a typical point.
    """

    state: Floats

    @classmethod
    def fresh(cls) -> "ChangeTest":
        """Return a test that has seen no block, and so trusts no prediction yet."""
        return cls(np.array([0.0, tuned.FIRST_ERROR**2]))

    @kernel
    def has_changed(self) -> bool:
        """Say whether the evidence is enough."""
        return bool(self.state[_EVIDENCE] > tuned.CHANGE)

    @long_kernel
    def add(self, shortfall: float) -> None:
        """Count a block at a point that the search knows well.

        Parameters
        ----------
        shortfall : float
            Its prediction less its mean reward, as a share of the gain.
        """
        usual_error = max(math.sqrt(self.state[_SQUARED_ERROR]), tuned.LEAST_ERROR)
        surprise = max(
            min(shortfall / usual_error, tuned.LARGEST_SURPRISE), -tuned.LARGEST_SURPRISE
        )
        self.state[_EVIDENCE] = max(self.state[_EVIDENCE] + surprise - tuned.USUAL_SURPRISE, 0.0)
        step = (surprise * usual_error) ** 2 - self.state[_SQUARED_ERROR]
        self.state[_SQUARED_ERROR] += step / tuned.ERROR_MEMORY


class Watched(NamedTuple):
    """A policy that plays an epoch of the search, and ends it early if the reward has changed.

    Attributes
    ----------
    search : BatchUCB
        The epoch.
    gain : float
        What its leader pays over a typical point, in the pool's standard units.
    test : ChangeTest
        It gets each block at a point that is well known.
    """

    search: BatchUCB
    gain: float
    test: ChangeTest

    @kernel
    def act(self, out: Floats) -> None:
        self.search.act(out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        search = self.search
        block = search.block()
        arm = search.arms[block]
        predicted = search.pool.mean[arm]
        variance = abs(search.pool.covariance[arm, arm])
        search.update(action, reward)
        is_well_known = math.sqrt(variance) < tuned.WELL_KNOWN * self.gain
        if is_well_known and search.block() > block:
            shortfall = predicted - search.units.standardize_one(search.means[block])
            self.test.add(shortfall / self.gain)
        return self.test.has_changed()
