"""Agents that do not learn. Any agent worth running beats them."""

from typing import NamedTuple

import numpy as np

from hdbandit_agents.base import Agent, Phase, WithSibling
from hdbandit_agents.contextual import baselines as contextual
from hdbandit_agents.screens import RewardScreen, reward_fence
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_WILD_MARGIN = 300.0  # `Uniform` looks for the highest reward, so it doubts few.


@kernel
def _copy(out: Floats, action: Floats) -> None:
    for i, value in enumerate(action.flat):
        out.flat[i] = value


class RandomPlay(NamedTuple):
    geometry: Geometry
    stream: Stream
    best_action: Floats
    best_reward: Floats

    @kernel
    def act(self, out: Floats) -> None:
        if out.ndim == 1:
            self.geometry.sample(self.stream, out)
        else:
            for user in range(len(out)):
                self.geometry.sample(self.stream, out[user])

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        if reward > self.best_reward[0]:
            self.best_reward[0] = reward
            _copy(self.best_action, action)
        return False


class FixedPlay(NamedTuple):
    action: Floats

    @kernel
    def act(self, out: Floats) -> None:
        _copy(out, self.action)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        return False


class Uniform(Agent, WithSibling):
    """Plays at random, and recommends the action that drew the highest reward."""

    learns_from_any_action = True
    with_contexts = contextual.Uniform

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.screen = RewardScreen(reward_fence(_WILD_MARGIN))
        geometry, nothing_yet = problem.action_set.geometry, np.array([-np.inf])
        self._play = RandomPlay(geometry, self.new_stream(), _center(problem), nothing_yet)

    def next_phase(self) -> Phase:
        return Phase(self._play)

    def recommend(self) -> Floats:
        return self._play.best_action.copy()


class Center(Agent, WithSibling):
    """Always plays the projection of the action set's center."""

    learns_from_any_action = True
    with_contexts = contextual.Default

    def next_phase(self) -> Phase:
        return Phase(FixedPlay(self.recommend()))

    def recommend(self) -> Floats:
        return _center(self.problem)


class Default(Center):
    """Always plays the problem's default, or the center if it has none: doing nothing."""

    with_contexts = contextual.Default

    def recommend(self) -> Floats:
        return np.full(self.problem.action_shape, self.problem.start)


def _center(problem: Problem) -> Floats:
    return np.full(problem.action_shape, problem.action_set.project(problem.action_set.center))
