"""Agents that do not learn. Any agent worth running beats them."""

from typing import NamedTuple

import numpy as np

from hdbandit_agents.contextual.baselines import DefaultArm, RandomArm
from hdbandit_agents.delegation import Delegator
from hdbandit_agents.phases import Agent, Phase
from hdbandit_agents.wild_values.rewards import RewardScreen, reward_fence
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_WILD_MARGIN = 300.0  # `Uniform` looks for the highest reward, so it doubts few.


class Uniform(Delegator):
    """Play at random, and recommend the action that drew the highest reward.

    With contexts, it recommends the arm with the highest mean reward.

    Parameters
    ----------
    problem : Problem
        Any problem.
    seed : int, optional
        Fixes the draws.

    Examples
    --------
    >>> from hdbandit_agents import Uniform
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Sphere
    >>> problem = Problem(Sphere(3))
    >>> action = Uniform(problem, seed=0).act()
    >>> print(problem.action_set.contains(action))
    True
    """

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem)
        if problem.n_arms:
            self.delegate = RandomArm(problem, seed=seed)
        else:
            self.delegate = RandomAction(problem, seed=seed)


class Center(Delegator):
    """Always play the point of the action set that is nearest to its center.

    Arms have no center, so with contexts it plays as `Default` does.

    Parameters
    ----------
    problem : Problem
        Any problem.
    seed : int, optional
        It is accepted as by every agent, and changes nothing.
    """

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem)
        if problem.n_arms:
            self.delegate = DefaultArm(problem, seed=seed)
        else:
            self.delegate = FixedAction(problem, self._point(), seed=seed)

    def _point(self) -> Floats:
        return _center(self.problem)


class Default(Center):  # numpydoc ignore=PR02
    """Do nothing: always play the problem's default, which every comparison should include.

    If the problem has no default, it plays the center, or with contexts arm 0.

    Parameters
    ----------
    problem : Problem
        Any problem.
    seed : int, optional
        It is accepted as by every agent, and changes nothing.

    Examples
    --------
    >>> from hdbandit_agents import Default
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> Default(Problem(Cube(2), default=[0.1, 0.9])).act()
    array([0.1, 0.9])
    """

    def _point(self) -> Floats:
        return self.problem.start


class RandomAction(Agent):
    """What plays for `Uniform` on an action set.

    Parameters
    ----------
    problem : Problem
        Any problem without contexts.
    seed : int, optional
        Fixes the draws.
    """

    learns_from_any_action = True
    _public_name = "Uniform"

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self._reward_screen = RewardScreen(reward_fence(_WILD_MARGIN))
        self._random_play = RandomPlay(
            geometry=problem.action_set.geometry,
            stream=self._new_stream(),
            best_action=np.full(problem.action_shape, _center(problem)),
            best_reward=np.array([-np.inf]),
        )

    def next_phase(self) -> Phase:
        return Phase(self._random_play)

    def recommend(self) -> Floats:
        return self._random_play.best_action.copy()


class FixedAction(Agent):
    """What plays for `Center` and `Default` on an action set.

    Parameters
    ----------
    problem : Problem
        Any problem without contexts.
    point : ndarray of shape (d,)
        What it plays, for every user.
    seed : int, optional
        It changes nothing.
    """

    learns_from_any_action = True

    def __init__(self, problem: Problem, point: Floats, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self._action = np.full(problem.action_shape, point)

    def next_phase(self) -> Phase:
        return Phase(FixedPlay(self._action))

    def recommend(self) -> Floats:
        return self._action.copy()


class RandomPlay(NamedTuple):
    """The policy that samples the action set.

    Attributes
    ----------
    geometry : Geometry
        The kernels of the action set.
    stream : Stream
        The source of the draws.
    best_action : ndarray
        The action with the highest reward so far.
    best_reward : ndarray of shape (1,)
        That reward.
    """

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
    """The policy that repeats one action.

    Attributes
    ----------
    action : ndarray
        That action.
    """

    action: Floats

    @kernel
    def act(self, out: Floats) -> None:
        _copy(out, self.action)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        return False


@kernel
def _copy(out: Floats, action: Floats) -> None:
    """Unlike `assign`, this takes an action with a row for each user too."""
    for i, value in enumerate(action.flat):
        out.flat[i] = value


def _center(problem: Problem) -> Floats:
    return problem.action_set.project(problem.action_set.center)
