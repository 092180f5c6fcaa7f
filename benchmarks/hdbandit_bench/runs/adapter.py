"""Play any Gymnasium environment as a bandit, a step to a round."""

import math
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.spaces import action_box
from hdbandit_gym.support import checks


def stated_problem(env: gym.Env[Any, Any]) -> Problem | None:
    problem = env.get_wrapper_attr("problem") if env.has_wrapper_attr("problem") else None
    return problem if isinstance(problem, Problem) else None


class AsBandit(gym.Env[Any, Any]):
    """`horizon` steps of `env`, which is reset whenever it ends sooner.

    One that states no `problem` is played on the cube of its Box. Regret is known if `info` has
    `regret` or `cumulative_regret`.
    """

    def __init__(self, env: gym.Env[Any, Any], horizon: int) -> None:
        stated = stated_problem(env)
        self.env, self.horizon = env, horizon
        self._box = None if stated else _bounded_box(env.action_space)
        self.problem = replace(stated or Problem(_cube(self._box)), horizon=horizon)
        self.action_space, self.observation_space = action_box(self.problem), env.observation_space
        self.regret_against = getattr(env.unwrapped, "regret_against", "optimum")

    @property
    def instance(self) -> Any:
        return getattr(self.env.unwrapped, "instance", None)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._round, self._regret, self._regret_of_past_episodes = 0, 0.0, 0.0
        return self.env.reset(seed=seed, options=options)[0], {"cumulative_regret": 0.0}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(self._native(action))
        self._round += 1
        if "cumulative_regret" in info:
            self._regret = self._regret_of_past_episodes + float(info["cumulative_regret"])
        else:
            self._regret += float(info.get("regret", math.nan))
        if math.isnan(self._regret):
            self.regret_against = "nothing"
        over = self._round == self.horizon
        if (terminated or truncated) and not over:
            obs, self._regret_of_past_episodes = self.env.reset()[0], self._regret
        reward = checks.reward("the env's reward", reward)
        return obs, reward, False, over, {"cumulative_regret": self._regret}

    def close(self) -> None:
        self.env.close()

    def _native(self, action: Any) -> Any:
        if (box := self._box) is None:
            return action
        point = self.problem.action_set.project(action).reshape(box.shape)
        return (point if box.dtype.kind == "f" else np.rint(point)).astype(box.dtype)


def _bounded_box(space: gym.Space[Any]) -> Any:
    if not (isinstance(space, gym.spaces.Box) and space.is_bounded()):
        raise ValueError(
            "an environment needs unwrapped.problem, or else a bounded Box as its action space; "
            f"got {checks.brief(space)}"
        )
    return space


def _cube(box: Any) -> Cube:
    return Cube(box.low.size, box.low.ravel(), box.high.ravel())
