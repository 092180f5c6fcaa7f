"""Local ascent by pairs of probes."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.action_sets import ActionSet, Ball, Geometry
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints


class Climb(NamedTuple):
    """Probes x ± s·z for random signs z, and steps along z in proportion to the difference.

    After t pairs, s² = 0.3σ/√t, and the step size falls as 1/t. Lengths are in `units`, and σ and
    the rewards in units of `reward_scale`.
    """

    geometry: Geometry
    stream: Stream
    units: Floats
    free: int  # how many units are not zero
    noise: float
    reward_scale: float
    position: Floats
    signs: Floats
    first_reward: Floats
    played: Ints
    scratch: Floats

    @classmethod
    def start(
        cls,
        actions: ActionSet,
        position: Floats,
        noise_std: float,
        reward_scale: float,
        stream: Stream,
    ) -> "Climb":
        # A unit is a cube's side, or the radius of the unit sphere within the ball of radius 1.5.
        units = (actions.high - actions.low) / (3 if isinstance(actions, Ball) else 1)
        noise, d = max(noise_std / reward_scale, 1e-3), actions.d
        state = position.copy(), np.zeros(d), np.zeros(1), np.zeros(1, np.int64), np.empty(d)
        return cls(actions.geometry, stream, units, d, noise, reward_scale, *state)

    @kernel
    def act(self, out: Floats) -> None:
        if self.played[0] % 2 == 0:
            for i in range(len(out)):
                self.signs[i] = self.stream.sign()
        self._move(self._spread() * (1 - 2 * (self.played[0] % 2)), out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        if self.played[0] % 2 == 0:
            self.first_reward[0] = reward
        else:
            slope = (self.first_reward[0] - reward) / (2 * self._spread() * self.reward_scale)
            warm_up = 0.6 * max(self.free, 12) * (1 + 20 * self.noise)
            self._move(0.6 * slope / (self.played[0] // 2 + 1 + warm_up), self.position)
        self.played[0] += 1
        return False

    @kernel
    def _spread(self) -> float:
        return math.sqrt(0.3 * self.noise / math.sqrt(self.played[0] // 2 + 1))

    @kernel
    def _move(self, distance: float, out: Floats) -> None:
        assign(self.scratch, self.position)
        for i in range(len(out)):
            self.scratch[i] += distance * self.signs[i] * self.units[i]
        self.geometry.project(self.scratch, out)
