"""The hidden truth of a problem."""

from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen


class Reward(Protocol):
    """A reward's kernels. `t` is the round, from 0."""

    def mean(self, x: Floats, t: int) -> float: ...

    def best(self, t: int) -> float:
        """What the optimal action earns: regret is measured against this."""


@dataclass(frozen=True, eq=False)
class Instance(Frozen):
    """What an environment hides. It is for measuring agents, who must never see it."""

    reward: Reward
    optimal_action: Floats
    optimal_value: float

    def mean_reward(self, x: ArrayLike, t: int = 0) -> float:
        """The expected reward at x itself, which is not projected first."""
        point = checks.array("x", x, self.optimal_action.shape)
        return self.reward.mean(point, checks.integer("t", t, low=0))
