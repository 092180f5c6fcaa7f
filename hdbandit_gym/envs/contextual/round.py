"""One round of a contextual bandit, for the step loop, the compiled loop and vector envs."""

from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class ComingRound(NamedTuple):
    """The coming round of one episode."""

    stream: Stream  # Contexts have their own, so that they are the same under any noise.
    context: Floats  # one row, or a row for each arm
    means: Floats  # each arm's mean reward
    scratch: Floats

    @classmethod
    def blank(cls, problem: Problem, scratch: int, *leading: int) -> "ComingRound":
        shapes = (problem.context_rows, problem.d), (problem.n_arms,), (scratch,)
        words = np.zeros((*leading, 4), np.uint64)
        return cls(Stream(words), *(np.zeros((*leading, *shape)) for shape in shapes))


class ContextSource(Protocol):
    """An environment's kernels. `weights` is the part of it that depends on the instance."""

    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        """Write the context and the means of round t."""

    def pay(self, mean: float, stream: Stream) -> float: ...


class ContextRound(NamedTuple):
    source: ContextSource
    coming: ComingRound
    played: Floats  # The last round's rows: the arm, one-hot; the means; the first features.
    user_rewards: Floats  # The last reward, as that of the only user.

    @kernel
    def begin(self, weights: Floats, stream: Stream) -> None:
        for i in range(4):
            self.coming.stream.words[i] = stream.bits() | np.uint64(1)
        self.source.draw(weights, self.coming, 0)

    @kernel
    def step(
        self, weights: Floats, stream: Stream, action: Floats, t: int
    ) -> tuple[float, float, float]:
        """`play` in the form of `Round.step`, for the compiled loop. `action` holds the arm."""
        return self.play(weights, stream, int(action[0]), t)

    @long_kernel
    def play(self, weights: Floats, stream: Stream, arm: int, t: int) -> tuple[float, float, float]:
        """Play round t and draw the next. Returns the reward, the regret and a distance of 0."""
        reward, regret = self.pull(stream, arm)
        self.source.draw(weights, self.coming, t + 1)
        return reward, regret, 0.0

    @kernel
    def pull(self, stream: Stream, arm: int) -> tuple[float, float]:
        means, features = self.coming.means, self.coming.context[0]
        regret = 0.0
        for each in range(len(means)):
            regret = max(regret, means[each] - means[arm])
            self.played[0, each], self.played[1, each] = each == arm, means[each]
            self.played[2, each] = features[min(each, len(features) - 1)]
        reward = self.user_rewards[0] = self.source.pay(means[arm], stream)
        return reward, regret
