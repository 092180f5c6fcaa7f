"""The one compiled loop, which serves every synthetic environment and every policy."""

import math
from typing import Any, NamedTuple

import numpy as np

from hdbandit_agents.phases import Policy
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

# The slots of a tally. It is an array, so that it stands even if a user's reward raises.
ROUND = 0  # how many rounds of the episode have been played
REGRET, REWARD = 1, 2  # the episode's totals
LEARNT = 3  # how many rounds of this chunk the policy has learnt from
LOWEST_REWARD = 4  # the lowest reward among those


def new_tally(rounds: int, regret: float, reward: float) -> Floats:
    """Return the tally at the start of a chunk of rounds.

    Parameters
    ----------
    rounds : int
        How many rounds of the episode have been played.
    regret, reward : float
        Their totals.
    """
    return np.array([rounds, regret, reward, 0, math.inf])


class Match(NamedTuple):
    """An environment's kernels against a policy's.

    Attributes
    ----------
    rules : Round or ContextRound
        Its kernel `step` plays a round.
    truth : object
        The instance's reward, which the rules take.
    stream : Stream
        The environment's noise.
    policy : Policy
        What plays the agent's current phase.
    screen : RewardScreen
        Says which rounds the policy may learn from.
    """

    rules: Any
    truth: Any
    stream: Stream
    policy: Policy
    screen: RewardScreen

    @long_kernel
    def play(
        self,
        action: Floats,
        flat_action: Floats,
        user_rewards: Floats,
        log: Floats,
        stop: int,
        tally: Floats,
    ) -> bool:
        """Play rounds, and return whether the policy has ended its phase.

        Parameters
        ----------
        action, flat_action : ndarray
            Room for an action, and a flat view of the same.
        user_rewards : ndarray
            The environment's array of each user's reward. If the policy learns from the mean
            reward, it is any array with no axis.
        log : ndarray
            Gets a row for each round, unless it is empty.
        stop : int
            The round before which to stop. It stops sooner if an earlier reward proves wild.
        tally : ndarray
            From `new_tally`. It is kept up to date after every round.
        """
        t = int(tally[ROUND])
        done = False
        while t < stop and not (done or self.screen.has_retracted()):
            self.policy.act(action)
            reward, regret, distance = self.rules.step(self.truth, self.stream, action, t)
            if len(log):
                _write_row(log[t], flat_action, reward, regret, self.rules.user_rewards)
            if self.screen.admits(flat_action, reward):
                if user_rewards.ndim == 0:  # Numba compiles only the branch that applies.
                    done = self.policy.update(action, reward)
                else:
                    done = self.policy.update(action, user_rewards)
                tally[LEARNT] += 1
                tally[LOWEST_REWARD] = min(tally[LOWEST_REWARD], reward)
            t += 1
            tally[ROUND] = t
            # An action that is not finite shows in its distance from the set.
            tally[REGRET] += math.nan if math.isnan(distance) else regret
            tally[REWARD] += reward
        return done


@kernel
def _write_row(
    row: Floats, flat_action: Floats, reward: float, regret: float, user_rewards: Floats
) -> None:
    """In the order of `Log`."""
    size = len(flat_action)
    assign(row[:size], flat_action)
    row[size] = reward
    row[size + 1] = regret
    assign(row[size + 2 :], user_rewards)
