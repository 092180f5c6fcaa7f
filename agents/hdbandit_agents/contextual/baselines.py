"""What plays for `Uniform`, `Center` and `Default` where there are contexts."""

from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.compiled import CompiledAgent
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class Blind(NamedTuple):
    """Plays an arm from `first` on, out of `choices`, and keeps each arm's mean reward."""

    first: int
    choices: int
    plays: Floats
    means: Floats
    stream: Stream

    @kernel
    def choose(self, context: Floats) -> int:
        return self.first + self.stream.below(self.choices)

    @kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        self.plays[arm] += 1
        self.means[arm] += (reward - self.means[arm]) / self.plays[arm]


class RandomArm(CompiledAgent):
    """Plays at random, and recommends the arm with the highest mean reward."""

    _public_name = "Uniform"

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self._plays, self._means = np.zeros(problem.n_arms), np.zeros(problem.n_arms)
        self._begin(Blind(*self._range(), self._plays, self._means, self._new_stream()))

    def scores(self, context: Floats) -> Floats:
        return np.where(self._plays, self._means, -np.inf)

    def _range(self) -> tuple[int, int]:
        return 0, self.problem.n_arms


class DefaultArm(RandomArm):
    """Always plays the problem's default arm, or else arm 0."""

    _public_name = "Default"

    def scores(self, context: Floats) -> Floats:
        return np.eye(1, self.problem.n_arms, int(self.problem.start)).ravel()

    def _range(self) -> tuple[int, int]:
        return int(self.problem.start), 1
