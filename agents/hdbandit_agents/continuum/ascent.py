"""Local ascent by pairs of probes. `SPSA` plays it, and so does `SparseZoom` on a dense reward."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.noise import MAX_STANDARD_UNITS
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
_LARGEST_GAP_PER_NOISE = 10  # More clips fewer honest gaps, and lets an outlier step farther.

_UNITS_ACROSS_BALL = 3  # So a unit is 1 in the usual ball, of radius 1.5.


def unit_lengths(actions: ActionSet) -> Floats:
    """Return the unit of length along each coordinate: a cube's side, or a third of a ball's width.

    Parameters
    ----------
    actions : ActionSet
        A cube or a ball.
    """
    widths = actions.high - actions.low
    if isinstance(actions, Ball):
        return widths / _UNITS_ACROSS_BALL
    return widths


class Climb(NamedTuple):
    """A policy that probes x ± s·z for random signs z, and steps along z by the difference.

    In pair t, s² = 0.3σ/√t, and the step size falls as 1/t. Lengths are in `units`, and σ and the
    rewards in units of `reward_scale`.

    Attributes
    ----------
    geometry : Geometry
        It projects every probe and step onto the action set.
    stream : Stream
        The source of the signs.
    units : ndarray of shape (d,)
        The unit of length along each coordinate. A coordinate with 0 stays where it is.
    n_moving : int
        How many units are not zero.
    noise : float
        σ, in units of `reward_scale`.
    reward_scale : float
        About how much mean rewards vary over the action set.
    position : ndarray of shape (d,)
        x, which `update` moves after each pair.
    signs : ndarray of shape (d,)
        The z of the present pair.
    first_reward : ndarray of shape (1,)
        What x + s·z earned in the present pair.
    played : ndarray of shape (1,)
        The number of rounds so far, two for each pair.
    scratch : ndarray of shape (d,)
        Space for a point before it is projected.
    """

    geometry: Geometry
    stream: Stream
    units: Floats
    n_moving: int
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
        *,
        position: Floats,
        noise_std: float,
        reward_scale: float,
        stream: Stream,
    ) -> "Climb":
        """Return a climb in all coordinates, before its first round.

        Parameters
        ----------
        actions : ActionSet
            A cube or a ball.
        position : ndarray of shape (d,)
            Where it starts. It is copied.
        noise_std : float
            The noise of one reward, in the rewards' units.
        reward_scale : float
            About how much mean rewards vary over the action set.
        stream : Stream
            The source of the signs.
        """
        d = actions.d
        noise = min(max(noise_std / reward_scale, _LEAST_NOISE), MAX_STANDARD_UNITS)
        return cls(
            geometry=actions.geometry,
            stream=stream,
            units=unit_lengths(actions),
            n_moving=d,
            noise=noise,
            reward_scale=reward_scale,
            position=position.copy(),
            signs=np.zeros(d),
            first_reward=np.zeros(1),
            played=np.zeros(1, np.int64),
            scratch=np.empty(d),
        )

    def restricted_to(self, coordinates: Ints) -> "Climb":
        """Return this climb with only some coordinates free to move. It shares the other arrays.

        Parameters
        ----------
        coordinates : ndarray of int
            The coordinates that move.
        """
        units = np.zeros(len(self.units))
        units[coordinates] = self.units[coordinates]
        return self._replace(units=units, n_moving=len(coordinates))

    def head_start(self, gradient_sum: Floats, count: int) -> None:
        """Move `position` by estimates of the gradient that were made before the climb.

        Parameters
        ----------
        gradient_sum : ndarray of shape (d,)
            The sum of the estimates, in reward for each unit of length.
        count : int
            How many there are. Each is taken to be as good as that of a pair.
        """
        step_size = 1 / (1 / self._step_size() + count / _GAIN)  # as after that many more pairs
        move = step_size * (gradient_sum / self.reward_scale) * self.units
        self.geometry.project(self.position + move, self.position)

    @kernel
    def act(self, out: Floats) -> None:
        side = -1.0
        if self.played[0] % 2 == 0:  # A pair begins.
            side = 1.0
            for i in range(len(out)):
                self.signs[i] = self.stream.sign()
        self._move_along_signs(side * self._spread(), out)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        if self.played[0] % 2 == 0:
            self.first_reward[0] = reward
        else:
            gap = (self.first_reward[0] - reward) / self.reward_scale
            # A gap past the whole scale, and past the noise, is no reason for a longer step.
            largest_gap = 1 + _LARGEST_GAP_PER_NOISE * self.noise
            gap = min(max(gap, -largest_gap), largest_gap)
            distance = self._step_size() * gap / (2 * self._spread())
            self._move_along_signs(distance, self.position)
        self.played[0] += 1
        return False

    @kernel
    def _step_size(self) -> float:
        """Return the factor on the estimated gradient. A warm-up keeps the first steps short."""
        pair = self.played[0] // 2 + 1
        dimensions = max(self.n_moving, _LEAST_WARM_UP)
        warm_up = _GAIN * dimensions * (1 + _WARM_UP_PER_NOISE * self.noise)
        return float(_GAIN / (pair + warm_up))

    @kernel
    def _spread(self) -> float:
        """Return s, the distance of a probe from the position along each coordinate."""
        pair = self.played[0] // 2 + 1
        return math.sqrt(_SPREAD * self.noise / math.sqrt(pair))

    @kernel
    def _move_along_signs(self, distance: float, out: Floats) -> None:
        """Write the projection of x + distance · z to `out`, which may be the position itself."""
        assign(self.scratch, self.position)
        for i in range(len(out)):
            self.scratch[i] += distance * self.signs[i] * self.units[i]
        self.geometry.project(self.scratch, out)
