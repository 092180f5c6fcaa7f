"""An environment's problem as it looks from outside its wrappers, which may transform actions."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from itertools import dropwhile
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import NormalizeReward, OrderEnforcing, PassiveEnvChecker

from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.seeding import generators_behind, restored
from hdbandit_gym.support.arrays import Floats

Transform: TypeAlias = Callable[[Any], Floats]
"""Turns an action from outside some wrappers into the one that arrives within them."""

_RESCALING_TOLERANCE = 1e-5  # as a share of the cube's side, since wrappers may work in float32


def attribute(env: gym.Env[Any, Any], name: str) -> Any:
    """Return an attribute of the outermost layer of an environment that has it, or else None.

    Parameters
    ----------
    env : gymnasium.Env
        It may be wrapped.
    name : str
        The attribute's name.
    """
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


def without_checkers(env: Any) -> Any:
    """Return an environment without the outer wrappers that `gym.make` adds, which change nothing.

    Parameters
    ----------
    env : gymnasium.Env
        A wrapper whose `step` has been replaced is kept, as it may do anything.
    """
    while type(env) in (OrderEnforcing, PassiveEnvChecker) and "step" not in vars(env):
        env = env.env
    return env


def stated_problem(env: gym.Env[Any, Any]) -> Problem | None:
    """Return the problem that an agent faces outside an environment's wrappers, or None for none.

    Behind a wrapper with another box of actions, the problem is on that box. It keeps only the
    facts that still hold there.

    Parameters
    ----------
    env : gymnasium.Env
        The outermost layer that has a `problem` states it.
    """
    wrappers, inner = _action_wrappers(env, stop_at_problem=True)
    problem = getattr(inner, "problem", None)
    if not isinstance(problem, Problem):
        return None
    if _changes_rewards(env, inner):
        problem = replace(problem, reward_range=None)  # Agents would refuse what lies outside.

    # An outer wrapper without bounds, such as `ClipAction`, gives no box to play on.
    wrappers = list(dropwhile(lambda wrapper: not _is_bounded(wrapper.action_space), wrappers))
    if not wrappers or wrappers[0].action_space == inner.action_space:
        return problem
    outer_cube = cube_of(wrappers[0].action_space)
    rescaled = _rescaled_problem(problem, outer_cube, wrappers)
    if rescaled is not None:
        return rescaled
    # Nothing is known of how actions are mapped, so only the facts about rewards remain.
    return Problem(
        outer_cube,
        horizon=problem.horizon,
        noise_std=problem.noise_std,
        reward_range=problem.reward_range,
        adversarial=problem.adversarial,
    )


def as_played(env: gym.Env[Any, Any]) -> Transform | None:
    """Return a function from an action to what the innermost environment would play for it.

    Parameters
    ----------
    env : gymnasium.Env
        It may be wrapped. Calling the function does not change it.

    Returns
    -------
    callable or None
        It is None if a wrapper hides how it changes actions.
    """
    wrappers, inner = _action_wrappers(env)
    inward = _inward_transform(wrappers)
    if inward is None:
        return None
    problem = getattr(inner, "problem", None)
    if not isinstance(problem, Problem):
        return inward

    def inward_and_projected(action: Any) -> Floats:
        user_actions = np.reshape(inward(action), (-1, problem.d))
        projected = [problem.action_set.project(row) for row in user_actions]
        return np.reshape(projected, problem.action_shape)

    return inward_and_projected


def cube_of(space: Any) -> Cube:
    """Return an action space as a flat `Cube`.

    Parameters
    ----------
    space : gymnasium.Space
        Anything but a bounded `Box` raises a `ValueError`.
    """
    if not _is_bounded(space):
        raise ValueError(
            "an environment needs unwrapped.problem, or else a bounded Box as its action space; "
            f"got {checks.brief(space)}"
        )
    return Cube(space.low.size, space.low.ravel(), space.high.ravel())


def _rescaled_problem(problem: Problem, outer: Cube, wrappers: list[Any]) -> Problem | None:
    """Return the problem on the outer cube if the wrappers only rescale, and otherwise None."""
    inner = problem.action_set
    inward = _inward_transform(wrappers)
    if not isinstance(inner, Cube) or inward is None or outer.d != problem.d:
        return None
    inner_sides = inner.high - inner.low
    unit_start = (problem.start - inner.low) / inner_sides
    outer_start = outer.project(outer.low + unit_start * (outer.high - outer.low))

    # A rescaling takes the two corners and the start to their counterparts.
    images = [inward(point) for point in (outer.low, outer_start, outer.high)]
    errors = np.subtract(images, [inner.low, problem.start, inner.high])
    if not (abs(errors) < _RESCALING_TOLERANCE * inner_sides).all():
        return None

    default: Any = None if problem.default is None else outer_start
    # A shift of the actions makes a linear reward affine.
    structure = None if problem.structure == "linear" else problem.structure
    return replace(problem, action_set=outer, default=default, structure=structure)


def _changes_rewards(env: Any, inner: Any) -> bool:
    """Whether a wrapper between these two layers is of a kind that changes rewards."""
    while env is not inner:
        if isinstance(env, gym.RewardWrapper | NormalizeReward):
            return True
        env = env.env
    return False


def _is_bounded(space: gym.Space[Any]) -> bool:
    return isinstance(space, gym.spaces.Box) and space.is_bounded()


def _action_wrappers(env: Any, stop_at_problem: bool = False) -> tuple[list[Any], Any]:
    """Return the wrappers that act on actions, outermost first, and the environment within them.

    With `stop_at_problem`, a wrapper that has a `problem` counts as that environment.
    """
    wrappers = []
    while isinstance(env, gym.Wrapper):
        if stop_at_problem and hasattr(env, "problem"):
            break
        if isinstance(env, gym.ActionWrapper) or env.action_space != env.env.action_space:
            wrappers.append(copy(env))  # as it is at this moment, since it may keep a state
        env = env.env
    return wrappers, env


def _inward_transform(wrappers: list[Any]) -> Transform | None:
    """Chain the wrappers' `action` methods. Return None if one of them has no such method."""
    if not all(isinstance(wrapper, gym.ActionWrapper) for wrapper in wrappers):
        return None

    def inward(action: Any) -> Floats:
        for wrapper in wrappers:
            shaped = np.reshape(action, wrapper.action_space.shape)
            # A wrapper may keep a state or draw random numbers, and neither must show in the run.
            with restored(generators_behind(wrapper.np_random)):
                action = copy(wrapper).action(shaped)
        return np.asarray(action, float)

    return inward
