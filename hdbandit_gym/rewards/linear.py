"""Linear rewards, for one user and for clusters of users."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import ActionSet, Geometry
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel, stack
from hdbandit_gym.kernels.arithmetic import dot
from hdbandit_gym.rewards.instance import Instance
from hdbandit_gym.support.arrays import Floats, Ints
from hdbandit_gym.support.labels import label_by_first_appearance


class Linear(NamedTuple):
    theta: Floats
    peak: float

    @kernel
    def mean(self, x: Floats, t: int) -> float:
        return dot(self.theta, x)

    @kernel
    def best(self, t: int) -> float:
        return self.peak


def linear_rewards(action_set: ActionSet, thetas: Floats) -> Any:
    """A stack, with a reward for each row."""
    peaks: Any = np.empty(len(thetas))
    _peaks(action_set.geometry, thetas, np.empty(action_set.d), peaks)
    return Linear(thetas, peaks)


@long_kernel
def _peaks(geometry: Geometry, thetas: Floats, optimum: Floats, out: Floats) -> None:
    for i in range(len(thetas)):
        geometry.argmax(thetas[i], optimum)
        out[i] = dot(thetas[i], optimum)


@dataclass(frozen=True, eq=False)
class LinearInstance(Instance):
    theta: Floats

    @classmethod
    def on(cls, action_set: ActionSet, theta: Floats) -> "LinearInstance":
        optimum = action_set.argmax(theta)
        peak = dot(theta, optimum)
        return cls(Linear(theta, peak), optimum, peak, theta)


@dataclass(frozen=True, eq=False)
class ClusteredInstance(Instance):
    """Actions have a row for each user, and values are means over the users."""

    thetas: Floats
    """A row for each user. Equal rows are a cluster."""
    labels: Ints

    @classmethod
    def on(cls, action_set: ActionSet, thetas: Floats) -> "ClusteredInstance":
        users = [LinearInstance.on(action_set, theta) for theta in thetas]
        return cls(
            stack([user.reward for user in users]),
            np.array([user.optimal_action for user in users]),
            math.fsum(user.optimal_value for user in users) / len(users),
            thetas,
            label_by_first_appearance(thetas),
        )

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        return float(
            np.vdot(checks.array("x", x, self.thetas.shape), self.thetas) / len(self.thetas)
        )
