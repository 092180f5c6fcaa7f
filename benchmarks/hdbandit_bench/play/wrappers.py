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


def attribute(env: gym.Env[Any, Any], name: str) -> Any:
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None


def without_checkers(env: Any) -> Any:
    """Within the wrappers that `gym.make` adds, which change nothing."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker) and "step" not in vars(env):
        env = env.env
    return env


def stated_problem(env: gym.Env[Any, Any]) -> Problem | None:
    """Behind a wrapper with another box of actions, the problem is on that box."""
    wrappers, inner = _layers(env, stop_at_problem=True)
    if not isinstance(problem := getattr(inner, "problem", None), Problem):
        return None
    if _changes_rewards(env, inner):
        problem = replace(problem, reward_range=None)  # Agents would refuse what lies outside.
    wrappers = list(dropwhile(lambda each: not _is_bounded(each.action_space), wrappers))
    if not wrappers or wrappers[0].action_space == inner.action_space:
        return problem
    outer, actions = cube_of(wrappers[0].action_space), problem.action_set
    if isinstance(actions, Cube) and (inward := _inward(wrappers)) and outer.d == problem.d:
        share = (problem.start - actions.low) / (actions.high - actions.low)
        start = outer.project(outer.low + share * (outer.high - outer.low))
        images = [inward(point) for point in (outer.low, start, outer.high)]
        errors = np.subtract(images, [actions.low, problem.start, actions.high])
        if (abs(errors) < 1e-5 * (actions.high - actions.low)).all():  # It only rescales.
            structure = None if problem.structure == "linear" else problem.structure
            default = problem.default and start
            return replace(problem, action_set=outer, default=default, structure=structure)
    about_rewards = ("horizon", "noise_std", "reward_range", "adversarial")
    return Problem(outer, **{fact: getattr(problem, fact) for fact in about_rewards})


def as_played(env: gym.Env[Any, Any]) -> Transform | None:
    """What the innermost environment would play for an action. None if a wrapper hides that."""
    wrappers, inner = _layers(env)
    if not (inward := _inward(wrappers)):
        return None
    if not isinstance(problem := getattr(inner, "problem", None), Problem):
        return inward

    def projected(action: Any) -> Floats:
        rows = np.reshape(inward(action), (-1, problem.d))
        return np.reshape([problem.action_set.project(row) for row in rows], problem.action_shape)

    return projected


def cube_of(space: Any) -> Cube:
    if not _is_bounded(space):
        raise ValueError(
            "an environment needs unwrapped.problem, or else a bounded Box as its action space; "
            f"got {checks.brief(space)}"
        )
    return Cube(space.low.size, space.low.ravel(), space.high.ravel())


def _changes_rewards(env: Any, inner: Any) -> bool:
    while env is not inner:
        if isinstance(env, gym.RewardWrapper | NormalizeReward):
            return True
        env = env.env
    return False


def _is_bounded(space: gym.Space[Any]) -> bool:
    return isinstance(space, gym.spaces.Box) and space.is_bounded()


def _layers(env: Any, stop_at_problem: bool = False) -> tuple[list[Any], Any]:
    """The wrappers that act on actions, outermost first, and the environment within them."""
    wrappers = []
    while isinstance(env, gym.Wrapper) and not (stop_at_problem and hasattr(env, "problem")):
        if isinstance(env, gym.ActionWrapper) or env.action_space != env.env.action_space:
            wrappers.append(copy(env))  # As it is now, since it may keep a state.
        env = env.env
    return wrappers, env


def _inward(wrappers: list[Any]) -> Transform | None:
    def inward(action: Any) -> Floats:
        for wrapper in wrappers:
            with restored(generators_behind(wrapper.np_random)):
                action = copy(wrapper).action(np.reshape(action, wrapper.action_space.shape))
        return np.asarray(action, float)

    return inward if all(isinstance(each, gym.ActionWrapper) for each in wrappers) else None
