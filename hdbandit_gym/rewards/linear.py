"""Linear rewards ⟨x, θ⟩, for one user and for clusters of users."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import ActionSet, Geometry
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import dot
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.support.arrays import Floats, Ints
from hdbandit_gym.support.labels import label_by_first_appearance


class Linear(NamedTuple):
    """The `Reward` ⟨x, θ⟩.

    Attributes
    ----------
    theta : ndarray of shape (d,)
        The parameter θ.
    peak : float
        The largest reward on the action set.
    """

    theta: Floats
    peak: float

    @kernel
    def mean(self, x: Floats, t: int) -> float:
        return dot(self.theta, x)

    @kernel
    def best(self, t: int) -> float:
        return self.peak


def linear_truths(action_set: ActionSet, thetas: Floats) -> tuple[Linear, Floats]:
    """Return a `stack` of `Linear` rewards and their optimal actions, with no loop in Python.

    Parameters
    ----------
    action_set : ActionSet
        The set over which each reward's peak is found.
    thetas : ndarray of shape (rewards, d)
        The parameter of each reward.
    """
    peaks: Any = np.empty(len(thetas))
    optima = np.empty(thetas.shape)
    _find_peaks(action_set.geometry, thetas, optima, peaks)
    return Linear(thetas, peaks), optima


@long_kernel
def _find_peaks(geometry: Geometry, thetas: Floats, optima: Floats, peaks: Floats) -> None:
    """Write the best action under each row of `thetas` to `optima`, and its reward to `peaks`."""
    for i in range(len(thetas)):
        geometry.argmax(thetas[i], optima[i])
        peaks[i] = dot(thetas[i], optima[i])


@dataclass(frozen=True, eq=False)
class LinearInstance(Instance):
    """The hidden truth of a linear bandit.

    Attributes
    ----------
    theta : ndarray of shape (d,)
        The parameter θ of the mean reward ⟨x, θ⟩.
    """

    theta: Floats

    @classmethod
    def on(cls, action_set: ActionSet, theta: Floats) -> "LinearInstance":
        """Build the instance of a parameter, by finding its best action.

        Parameters
        ----------
        action_set : ActionSet
            The actions.
        theta : ndarray of shape (d,)
            The parameter. It is kept, and becomes read-only.
        """
        optimum = action_set.argmax(theta)
        peak = dot(theta, optimum)
        return cls(
            reward=Linear(theta, peak), optimal_action=optimum, optimal_value=peak, theta=theta
        )


@dataclass(frozen=True, eq=False)
class ClusteredInstance(Instance):
    """The hidden truth of many users' linear bandits.

    Actions have a row for each user, values are means over the users, and `reward` is a `stack`
    of the users' rewards.

    Attributes
    ----------
    thetas : ndarray of shape (users, d)
        Each user's parameter. Users with equal rows are a cluster.
    labels : ndarray of shape (users,)
        Each user's cluster. Clusters are numbered from 0, in order of first appearance.
    """

    thetas: Floats
    labels: Ints

    @classmethod
    def on(cls, action_set: ActionSet, thetas: Floats) -> "ClusteredInstance":
        """Build the instance of the users' parameters, by finding each user's best action.

        Parameters
        ----------
        action_set : ActionSet
            The actions of one user.
        thetas : ndarray of shape (users, d)
            Each user's parameter. The array is kept, and becomes read-only.
        """
        rewards, optima = linear_truths(action_set, thetas)
        peaks: Any = rewards.peak
        return cls(
            reward=rewards,
            optimal_action=optima,
            optimal_value=math.fsum(peaks) / len(thetas),
            thetas=thetas,
            labels=label_by_first_appearance(thetas),
        )

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        actions = checks.array("x", x, self.thetas.shape)
        total = np.vdot(actions, self.thetas)
        return float(total / len(self.thetas))
