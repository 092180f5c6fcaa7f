"""The kernels of a native vector environment: a single one's round, in a loop over sub-envs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.envs.round import Guard, Noise, Round
from hdbandit_gym.kernels import long_kernel, row
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

# The rows of a step's outcomes, which have a column for each sub-env.
REWARD = 0
REGRET = 1
DISTANCE = 2
N_OUTCOMES = 3


class Batch(NamedTuple):
    """The state of all sub-envs.

    Attributes
    ----------
    geometry, noise, guard
        The rules that all sub-envs share, as in `Round`.
    truths : Reward
        A `stack` of each sub-env's mean reward, or of the one that they all share.
    own_truths : bool
        Whether `truths` has a row for each sub-env.
    played : ndarray of shape (num_envs, *action_shape) or (1, *action_shape)
        The last actions, after projection. Where nothing shows them, all share one row.
    streams : Stream
        A `stack` of each sub-env's source of noise.
    user_rewards : ndarray of shape (num_envs, users)
        The last rewards.
    rounds : ndarray of shape (num_envs,)
        The number of rounds played in each sub-env's episode.
    cumulative_regret : ndarray of shape (num_envs,)
        The regret of each sub-env's episode so far.
    """

    geometry: Geometry
    noise: Noise
    guard: Guard | None
    truths: Any
    own_truths: bool
    played: Floats
    streams: Stream
    user_rewards: Floats
    rounds: Ints
    cumulative_regret: Floats

    @long_kernel
    def step(self, actions: Floats, resting: NDArray[np.bool_], outcomes: Floats) -> None:
        """Play a round in each sub-env.

        It writes to `outcomes`, and to `played` and all the fields after it.

        Parameters
        ----------
        actions : ndarray of shape (num_envs, *action_shape)
            Each sub-env's action, before projection.
        resting : ndarray of shape (num_envs,)
            Marks the sub-envs that are left as they are, because their episode is over.
        outcomes : ndarray of shape (N_OUTCOMES, num_envs)
            Receives each playing sub-env's reward, regret and projection distance.
        """
        for i in range(len(actions)):
            if resting[i]:
                continue
            played = self.played[min(i, len(self.played) - 1)]  # its own row, or the shared one
            rules = Round(self.geometry, self.noise, self.guard, played, self.user_rewards[i])
            truth = row(self.truths, i if self.own_truths else 0)
            stream = row(self.streams, i)
            reward, regret, distance = rules.step(truth, stream, actions[i], self.rounds[i])
            outcomes[REWARD, i] = reward
            outcomes[REGRET, i] = regret
            outcomes[DISTANCE, i] = distance
            self.rounds[i] += 1
            self.cumulative_regret[i] += regret


@long_kernel
def copy_and_check(out: Floats, values: NDArray[np.floating[Any]]) -> bool:
    """Copy numbers to float64, and return whether all are finite. It takes one pass for both.

    Parameters
    ----------
    out : ndarray of shape (n,)
        Receives the numbers.
    values : ndarray of shape (n,)
        The numbers, in float32 or float64.
    """
    finite = True
    for i in range(len(out)):
        out[i] = values[i]
        finite &= math.isfinite(values[i])
    return finite
