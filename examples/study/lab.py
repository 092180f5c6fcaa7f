"""An environment and an agent of your own. suite.toml, beside this file, compares them."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube

Point = NDArray[np.float64]


class Beamline(gym.Env[Any, Point]):
    """Align d mirrors. The beam's power falls with the mean squared error of their angles."""

    def __init__(self, d: int = 8, horizon: int = 1_000, instance_seed: int = 0) -> None:
        self.problem = Problem(Cube(d), horizon=horizon, noise_std=0.02, default=np.full(d, 0.5))
        self.action_space = gym.spaces.Box(0, 1, (d,), np.float64)
        self.observation_space = gym.spaces.Discrete(1)
        self.aligned = np.random.default_rng([instance_seed, d]).uniform(0.2, 0.8, d)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.round = 0
        return 0, {}

    def step(self, action: Point) -> tuple[int, float, bool, bool, dict[str, Any]]:
        power = float(np.exp(-10 * np.mean((action - self.aligned) ** 2)))
        reward = power + self.np_random.normal(0, 0.02)
        self.round += 1
        return 0, reward, False, self.round == self.problem.horizon, {"regret": 1 - power}


class CoordinateSearch:
    """Probe one knob after another on both sides, and move it toward the better side."""

    def __init__(self, problem: Problem, step: float = 0.1) -> None:
        self.actions, self.center, self.step = problem.action_set, problem.start, step
        self.rounds, self.reward_above = 0, 0.0

    def act(self, obs: object = None) -> Point:
        return self._moved(-self.step if self.rounds % 2 else self.step)

    def update(self, action: Point, reward: float, obs: object = None) -> None:
        if self.rounds % 2:
            sweeps = self.rounds // (2 * len(self.center))
            self.center = self._moved(np.sign(self.reward_above - reward) * 0.1 / (1 + sweeps / 4))
        self.rounds, self.reward_above = self.rounds + 1, reward

    def _moved(self, by: float) -> Point:
        point = self.center.copy()
        point[self.rounds // 2 % len(point)] += by
        return self.actions.project(point)
