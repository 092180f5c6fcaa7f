"""One round of a contextual bandit, for the step loop, the compiled loop and vector envs.

An agent sees a context before it acts. So each round ends by drawing the next one's.
"""

from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

# The rows of `ContextRound.played`. Only the pictures read the last two.
ARM_ROW = 0  # the arm played, as a one-hot vector
MEANS_ROW = 1  # each arm's mean reward
FEATURES_ROW = 2  # the first features of the context
PLAYED_ROWS = 3

_STREAM_WORDS = 4  # The state of a `Stream` is this many 64-bit words.


class ComingRound(NamedTuple):
    """The round that is about to be played.

    Attributes
    ----------
    stream : Stream
        The source of the contexts. It is apart from that of the noise, so that one seed shows the
        same contexts under any noise and any play.
    context : ndarray of shape (rows, d)
        The features, in one row for all arms or in a row for each.
    means : ndarray of shape (n_arms,)
        Each arm's mean reward in this context.
    scratch : ndarray
        Space for the `ContextSource`. It keeps its contents from round to round.
    """

    stream: Stream
    context: Floats
    means: Floats
    scratch: Floats

    @classmethod
    def blank(
        cls, problem: Problem, scratch_size: int, leading: tuple[int, ...] = ()
    ) -> "ComingRound":
        """Return one that is all zeros, for `ContextRound.begin` to fill.

        Parameters
        ----------
        problem : Problem
            It gives the shape of a context and the number of arms.
        scratch_size : int
            The length of `scratch`.
        leading : tuple of int, default ()
            Axes to put in front of every array. A vector environment passes `(num_envs,)`.
        """
        return cls(
            stream=Stream(np.zeros((*leading, _STREAM_WORDS), np.uint64)),
            context=np.zeros((*leading, problem.context_rows, problem.d)),
            means=np.zeros((*leading, problem.n_arms)),
            scratch=np.zeros((*leading, scratch_size)),
        )


class ContextSource(Protocol):
    """What tells one contextual environment from another: a NamedTuple with two kernels."""

    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        """Write a round's context to `coming.context`, and its mean rewards to `coming.means`.

        Parameters
        ----------
        weights : ndarray
            The instance's `reward`, which is all that may change with the instance.
        coming : ComingRound
            The round to fill. Random numbers come from its `stream`.
        t : int
            The number of that round, from 0.
        """

    def pay(self, mean: float, stream: Stream) -> float:
        """Return the reward of the arm played.

        Parameters
        ----------
        mean : float
            That arm's mean reward.
        stream : Stream
            The source of the noise.
        """


class ContextRound(NamedTuple):
    """The rules of a round, and the arrays that it writes to.

    Attributes
    ----------
    source : ContextSource
        Draws the contexts and pays the rewards.
    coming : ComingRound
        The round that is about to be played.
    played : ndarray of shape (3, n_arms)
        A record of the last round, in the rows `ARM_ROW`, `MEANS_ROW` and `FEATURES_ROW`.
    user_rewards : ndarray of shape (1,)
        The last reward, as that of the only user.
    """

    source: ContextSource
    coming: ComingRound
    played: Floats
    user_rewards: Floats

    @kernel
    def begin(self, weights: Floats, stream: Stream) -> None:
        """Start an episode: seed the stream of contexts, and write round 0 to `coming`.

        Parameters
        ----------
        weights : ndarray
            The instance's `reward`.
        stream : Stream
            The source of the noise, which gives the seed.
        """
        for i in range(_STREAM_WORDS):
            # PCG64 needs an odd increment.
            self.coming.stream.words[i] = stream.bits() | np.uint64(1)
        self.source.draw(weights, self.coming, 0)

    @kernel
    def step(
        self, weights: Floats, stream: Stream, action: Floats, t: int
    ) -> tuple[float, float, float]:
        """Call `play` with the arguments of `Round.step`, as the compiled loop passes them.

        Parameters
        ----------
        weights : ndarray
            The instance's `reward`.
        stream : Stream
            The source of the noise.
        action : ndarray of shape (1,)
            It holds the number of the arm.
        t : int
            The number of the round, from 0.
        """
        return self.play(weights, stream, int(action[0]), t)

    @long_kernel
    def play(self, weights: Floats, stream: Stream, arm: int, t: int) -> tuple[float, float, float]:
        """Play a round. Write it to `played` and `user_rewards`, and the next one to `coming`.

        Parameters
        ----------
        weights : ndarray
            The instance's `reward`.
        stream : Stream
            The source of the noise.
        arm : int
            The arm to play.
        t : int
            The number of the round, from 0.

        Returns
        -------
        reward : float
            What the arm paid.
        regret : float
            How far its mean lies below that of the round's best arm.
        distance : float
            It is 0, as an arm is never projected.
        """
        regret = self._record(arm)
        reward = self.source.pay(self.coming.means[arm], stream)
        self.user_rewards[0] = reward
        self.source.draw(weights, self.coming, t + 1)
        return reward, regret, 0.0

    def write_episode(self, weights: Floats, contexts: Floats, means: Floats) -> None:
        """Write down all the rounds of an episode that has just begun. Play changes none of them.

        Parameters
        ----------
        weights : ndarray
            The instance's `reward`.
        contexts : ndarray of shape (rounds, rows, d)
            Gets each round's context.
        means : ndarray of shape (rounds, n_arms)
            Gets each arm's mean reward in each round.
        """
        stream, *arrays = self.coming
        coming = ComingRound(Stream(stream.words.copy()), *map(np.copy, arrays))
        _write_rounds(self.source, weights, coming, contexts, means)

    @kernel
    def _record(self, arm: int) -> float:
        """Write the round to `played`, and return the arm's regret."""
        means = self.coming.means
        features = self.coming.context[0]
        last_feature = len(features) - 1  # There may be more arms than features.
        regret = 0.0
        for each in range(len(means)):
            regret = max(regret, means[each] - means[arm])
            self.played[ARM_ROW, each] = 0.0
            self.played[MEANS_ROW, each] = means[each]
            self.played[FEATURES_ROW, each] = features[min(each, last_feature)]
        self.played[ARM_ROW, arm] = 1.0
        return regret


@long_kernel
def _write_rounds(
    source: ContextSource, weights: Floats, coming: ComingRound, contexts: Floats, means: Floats
) -> None:
    for t in range(len(contexts)):
        if t > 0:
            source.draw(weights, coming, t)
        assign(means[t], coming.means)
        for i in range(len(coming.context)):
            assign(contexts[t, i], coming.context[i])
