"""Local ascent by pairs of probes."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.noise import FARTHEST
from hdbandit_gym.action_sets import ActionSet, Ball, Geometry
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

# Each comment says what a higher value gains and costs.
_SPREAD = 0.3  # More stands out of the noise, and probes farther from the peak.
_LEAST_NOISE = 1e-3  # More sees past ripples where there is no noise, and costs likewise.
_GAIN = 0.6  # More arrives sooner, and then wanders more.
_LEAST_WARM_UP = 12  # Dimensions: more is steadier in few of them, and slower.
_WARM_UP_PER_NOISE = 20  # More is steadier under noise, and slower.


def unit_lengths(actions: ActionSet) -> Floats:
    """A unit is a cube's side, or the radius of the unit sphere within the ball of radius 1.5."""
    return (actions.high - actions.low) / (3 if isinstance(actions, Ball) else 1)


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
        units, d = unit_lengths(actions), actions.d
        noise = min(max(noise_std / reward_scale, _LEAST_NOISE), FARTHEST)
        state = position.copy(), np.zeros(d), np.zeros(1), np.zeros(1, np.int64), np.empty(d)
        return cls(actions.geometry, stream, units, d, noise, reward_scale, *state)

    def head_start(self, slopes: Floats, count: int) -> None:
        """Step along the sum of `count` estimates of the gradient, each as good as a pair's."""
        step_size = 1 / (1 / self._step_size() + count / _GAIN)
        move = step_size * (slopes / self.reward_scale) * self.units
        self.geometry.project(self.position + move, self.position)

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
            # A gap past the whole scale, and past the noise, is no reason for a longer step.
            most = 1 + 10 * self.noise
            gap = min(max((self.first_reward[0] - reward) / self.reward_scale, -most), most)
            self._move(self._step_size() * gap / (2 * self._spread()), self.position)
        self.played[0] += 1
        return False

    @kernel
    def _step_size(self) -> float:
        warm_up = _GAIN * max(self.free, _LEAST_WARM_UP) * (1 + _WARM_UP_PER_NOISE * self.noise)
        return float(_GAIN / (self.played[0] // 2 + 1 + warm_up))

    @kernel
    def _spread(self) -> float:
        return math.sqrt(_SPREAD * self.noise / math.sqrt(self.played[0] // 2 + 1))

    @kernel
    def _move(self, distance: float, out: Floats) -> None:
        assign(self.scratch, self.position)
        for i in range(len(out)):
            self.scratch[i] += distance * self.signs[i] * self.units[i]
        self.geometry.project(self.scratch, out)
