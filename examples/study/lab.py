"""An environment and an agent of your own. suite.toml, beside this file, compares them."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube

Point = NDArray[np.float64]
NOISE_STD = 0.02


class Beamline(gym.Env[Any, Point]):
    """Align d mirrors. The beam's power falls with the mean squared error of their angles.

    Parameters
    ----------
    d : int, default 8
        The number of mirrors.
    horizon : int, default 1000
        The rounds of an episode.
    instance_seed : int, default 0
        Fixes the right angles.
    """

    def __init__(self, d: int = 8, horizon: int = 1_000, instance_seed: int = 0) -> None:
        self.problem = Problem(
            Cube(d), horizon=horizon, noise_std=NOISE_STD, default=np.full(d, 0.5)
        )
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
        reward = power + self.np_random.normal(0, NOISE_STD)
        self.round += 1
        truncated = self.round == self.problem.horizon
        return 0, reward, False, truncated, {"regret": 1 - power}


class CoordinateSearch:
    """Probe one knob after another on both sides, and move it toward the better side.

    Parameters
    ----------
    problem : Problem
        What the agent may know.
    step : float, default 0.1
        How far to each side it probes.
    """

    def __init__(self, problem: Problem, step: float = 0.1) -> None:
        self.actions = problem.action_set
        self.center = problem.start
        self.step = step
        self.rounds = 0
        self.reward_above = 0.0

    def act(self, obs: object = None) -> Point:
        probes_above = self.rounds % 2 == 0
        return self._moved(self.step if probes_above else -self.step)

    def update(self, action: Point, reward: float, obs: object = None) -> None:
        if self.rounds % 2 == 0:
            self.reward_above = reward
        else:
            direction = np.sign(self.reward_above - reward)
            sweeps = self.rounds // (2 * len(self.center))
            self.center = self._moved(direction * 0.1 / (1 + sweeps / 4))  # ever smaller moves
        self.rounds += 1

    def _moved(self, by: float) -> Point:
        point = self.center.copy()
        knob = (self.rounds // 2) % len(point)
        point[knob] += by
        return self.actions.project(point)
