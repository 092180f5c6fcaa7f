"""What a model's spaces say of the wrappers that it was trained behind."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from hdbandit_agents.base import CannotPlay
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.observations import Observer
from hdbandit_gym.spaces import action_space

_BOUNDS_TOLERANCE = 1e-6  # relative, since one box may be in float32 and the other in float64


def is_rescaled(problem: Problem, trained: Any, stated: bool | None) -> bool:
    """Return whether a policy acts in [−1, 1], and not in the problem's own units.

    Parameters
    ----------
    problem : Problem
        What the policy is to play.
    trained : gymnasium.Space or None
        The policy's action space, if it has one.
    stated : bool or None
        What the user says. It decides only where the policy has no action space.

    Raises
    ------
    CannotPlay
        If the policy was trained to act in neither.
    ValueError
        If what the user says cannot be so.
    """
    own = action_space(problem)
    if stated is not None and checks.flag("rescaled", stated) and problem.n_arms:
        raise ValueError(f"rescaled=True is for a box of actions, got {problem.action_set}")
    if trained is None:
        return bool(stated)

    # Both of these hold if the problem's own box is [−1, 1].
    acts_in_own_space = False
    acts_in_symmetric_box = False
    if trained.shape == own.shape:
        if problem.n_arms:
            acts_in_own_space = trained == own
        else:
            acts_in_own_space = _have_same_bounds(trained, own)
            acts_in_symmetric_box = _have_same_bounds(trained, Box(-1, 1, own.shape))
    if not (acts_in_own_space or acts_in_symmetric_box):
        raise CannotPlay(f"the policy was trained to act in {trained}, and this problem has {own}")

    acts_as_stated = acts_in_symmetric_box if stated else acts_in_own_space
    if stated is not None and not acts_as_stated:
        raise ValueError(f"rescaled={stated} conflicts with the policy's action space, {trained}")
    return not acts_in_own_space


def takes_own_actions(problem: Problem, taken: Any) -> bool:
    """Return whether an environment reads actions in the problem's units, and rescales none.

    Parameters
    ----------
    problem : Problem
        What the agent plays.
    taken : gymnasium.Space
        The environment's action space. An unbounded one, as behind `ClipAction`, passes.
    """
    is_bounded_box = isinstance(taken, Box) and taken.is_bounded()
    if problem.n_arms or not is_bounded_box:
        return True
    return _have_same_bounds(action_space(problem), taken)


def can_observe(problem: Problem, trained: Box, shown: Box, *, history: bool) -> bool:
    """Return whether an environment can give a policy the observations that it was trained on.

    Parameters
    ----------
    problem : Problem
        What the agent plays.
    trained : Box
        The policy's observation space.
    shown : Box
        The environment's observation space.
    history : bool
        Whether the policy reads the last round.
    """
    if _have_same_bounds(trained, shown):
        return True
    if not problem.n_arms:
        # The agent makes its own observations, unless those shown have the policy's shape.
        own = observation_space(problem, history=history)
        return trained.shape != shown.shape and _have_same_bounds(trained, own)
    if not shown.is_bounded():
        return False

    # With a history or without, the last entry of an observation is a feature of the context.
    shown_range: Any = shown.low.flat[-1], shown.high.flat[-1]
    any_range = None  # A policy for any features can take bounded ones.
    for context_range in shown_range, any_range:
        own = observation_space(replace(problem, context_range=context_range), history=history)
        if _have_same_bounds(trained, own):
            return True
    return False


def observation_space(problem: Problem, *, history: bool) -> Box:
    """Return the observation space of an unwrapped environment for a problem.

    Parameters
    ----------
    problem : Problem
        Its horizon may be unknown.
    history : bool
        Whether observations show the last round.
    """
    with_a_horizon = replace(problem, horizon=1, hardness=None)  # Any gives the same space.
    return Observer(with_a_horizon, history).space()


def _have_same_bounds(first: Any, second: Any) -> bool:
    """Whether two boxes hold the same numbers, whatever their types, and flat or not."""
    if not (isinstance(first, Box) and isinstance(second, Box)):
        return False
    if first.low.size != second.low.size:
        return False
    first_ends = np.array([first.low.ravel(), first.high.ravel()], float)
    second_ends = np.array([second.low.ravel(), second.high.ravel()], float)
    return bool(np.allclose(first_ends, second_ends, rtol=_BOUNDS_TOLERANCE, atol=0))
