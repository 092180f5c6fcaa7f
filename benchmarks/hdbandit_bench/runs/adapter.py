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
    """Make one episode of `horizon` steps out of an environment, which is reset if it ends sooner.

    Each step's `info` has only `cumulative_regret`. That is known if the environment's `info` has
    `regret` or `cumulative_regret`, and is NaN otherwise.

    Parameters
    ----------
    env : gymnasium.Env
        If it states no `problem`, its action space must be a bounded `Box`, which is played as a
        flat cube.
    horizon : int
        The rounds in the episode.

    Attributes
    ----------
    problem : Problem
        What agents may know, with this horizon.
    horizon : int
        As given.
    regret_against : str
        That of the environment, or else "optimum". It turns to "nothing" if the first step gives
        no regret.
    """

    def __init__(self, env: gym.Env[Any, Any], horizon: int) -> None:
        super().__init__(env)
        problem = stated_problem(env) or Problem(cube_of(env.action_space))
        self.problem = replace(problem, horizon=horizon)
        self.horizon = horizon
        self.action_space = action_space(self.problem)
        self.regret_against = attribute(env, "regret_against") or "optimum"
        # An environment takes the actions of its own problem as they are. If the problem was
        # derived from a box, actions have to be fitted to that box.
        self._box: Any = None
        if problem is not attribute(env, "problem"):
            self._box = env.action_space

    def action(self, action: Any) -> Any:
        box = self._box
        if box is None:
            return action
        point = self.problem.action_set.project(action).reshape(box.shape)
        if box.dtype.kind != "f":
            point = np.rint(point)
        return point.astype(box.dtype)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._round = 0
        self._regret = 0.0
        self._regret_of_past_episodes = 0.0
        obs, _ = self.env.reset(seed=seed, options=options)
        return obs, {"cumulative_regret": 0.0}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = super().step(action)
        self._round += 1
        self._count_regret(info)

        is_last_round = self._round == self.horizon
        if (terminated or truncated) and not is_last_round:
            obs, _ = self.env.reset()
            self._regret_of_past_episodes = self._regret
        reward = checks.reward("the env's reward", reward)
        return obs, reward, False, is_last_round, {"cumulative_regret": self._regret}

    def _count_regret(self, info: dict[str, Any]) -> None:
        if "cumulative_regret" in info:
            self._regret = self._regret_of_past_episodes + float(info["cumulative_regret"])
        else:
            self._regret += float(info.get("regret", math.nan))
        if self._round == 1 and math.isnan(self._regret):
            self.regret_against = "nothing"
