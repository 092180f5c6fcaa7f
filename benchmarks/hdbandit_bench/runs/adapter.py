"""Play any Gymnasium environment as a bandit, a step to a round."""

import math
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_bench.play.wrappers import attribute, cube_of, stated_problem
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.spaces import action_space


class AsBandit(gym.ActionWrapper[Any, Any, Any]):
    """`horizon` steps of `env`, which is reset whenever it ends sooner.

    One that states no `problem` is played on the cube of its Box. Regret is known if `info` has
    `regret` or `cumulative_regret`.
    """

    def __init__(self, env: gym.Env[Any, Any], horizon: int) -> None:
        super().__init__(env)
        problem = stated_problem(env) or Problem(cube_of(env.action_space))
        self.problem, self.horizon = replace(problem, horizon=horizon), horizon
        self._box: Any = None if problem is attribute(env, "problem") else env.action_space
        self.action_space = action_space(self.problem)
        self.regret_against = attribute(env, "regret_against") or "optimum"

    def action(self, action: Any) -> Any:
        if (box := self._box) is None:
            return action
        point = self.problem.action_set.project(action).reshape(box.shape)
        return (point if box.dtype.kind == "f" else np.rint(point)).astype(box.dtype)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._round, self._regret, self._regret_of_past_episodes = 0, 0.0, 0.0
        return self.env.reset(seed=seed, options=options)[0], {"cumulative_regret": 0.0}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = super().step(action)
        self._round += 1
        if "cumulative_regret" in info:
            self._regret = self._regret_of_past_episodes + float(info["cumulative_regret"])
        else:
            self._regret += float(info.get("regret", math.nan))
        if self._round == 1 and math.isnan(self._regret):
            self.regret_against = "nothing"
        over = self._round == self.horizon
        if (terminated or truncated) and not over:
            obs, self._regret_of_past_episodes = self.env.reset()[0], self._regret
        reward = checks.reward("the env's reward", reward)
        return obs, reward, False, over, {"cumulative_regret": self._regret}
